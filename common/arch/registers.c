/* Registers from the orders in which perf and ptrace give them. */
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <pi/arch/registers.h>
#include <pi/base/cursor.h>

enum { PTRACE_WORDS_MAX = 64 };

uint64_t registers_perf_mask(const struct arch *arch)
{
	uint64_t mask = 0;

	for (unsigned int i = 0; i < arch->perf_order.count; i++)
		mask |= (uint64_t)(arch->perf_order.numbers[i] != REGISTER_NONE) << i;
	return mask;
}

/* Where the registers are in the samples of one event. */
struct perf_layout {
	const struct arch *arch;
	uint64_t mask, known;
	size_t count;
	struct {
		uint16_t number, offset;
	} places[REGISTERS_MAX];
};

static void lay_out(struct perf_layout *layout, const struct arch *arch, uint64_t mask)
{
	uint16_t offset = 0;

	*layout = (struct perf_layout){ .arch = arch, .mask = mask };
	for (unsigned int i = 0; i < arch->perf_order.count; i++) {
		uint8_t number = arch->perf_order.numbers[i];

		if (!(mask >> i & 1))
			continue;
		if (number != REGISTER_NONE) {
			layout->places[layout->count].number = number;
			layout->places[layout->count++].offset = offset;
			layout->known |= 1ULL << number;
		}
		offset += sizeof(uint64_t);
	}
}

void registers_from_perf(struct registers *registers, const struct arch *arch, uint64_t mask,
			 struct str words)
{
	/* Nearly every sample is laid out as the one before it. */
	static _Thread_local struct perf_layout layout;
	uint64_t value;

	registers_init(registers, arch);
	if (!words.len)
		return;
	if (layout.arch != arch || layout.mask != mask)
		lay_out(&layout, arch, mask);
	for (size_t i = layout.count; i--;) {
		memcpy(&value, words.ptr + layout.places[i].offset, sizeof(value));
		registers->value[layout.places[i].number] = value & registers->word_mask;
	}
	registers->known = layout.known;
}

void registers_from_regset(struct registers *registers, const struct arch *arch, struct str regset)
{
	struct cursor words = cursor_of(regset);

	registers_init(registers, arch);
	for (size_t i = 0; i < arch->ptrace_order.count; i++) {
		uint64_t value = take_uint(&words, arch->word_size);

		if (arch->ptrace_order.numbers[i] != REGISTER_NONE)
			register_set(registers, arch->ptrace_order.numbers[i], value);
	}
}

int64_t regset_syscall(const struct arch *arch, struct str regset)
{
	uint64_t number;

	return table_entry(regset, 0, arch->syscalls.number_at, arch->word_size, &number)
		       ? (int32_t)number
		       : -1;
}

static size_t ptrace_size(const struct arch *arch)
{
	return (size_t)arch->ptrace_order.count * arch->word_size;
}

bool registers_from_tracee(struct registers *registers, pid_t tid)
{
	const struct arch *arch = arch_native();
	char words[PTRACE_WORDS_MAX * sizeof(uint64_t)];
	struct iovec block = { words, sizeof(words) };

	if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &block))
		return false;
	/* The kernel uses the layout of the thread's own arch, which the size then tells. */
	if (block.iov_len != ptrace_size(arch))
		arch = arch->sibling;
	if (!arch || block.iov_len != ptrace_size(arch))
		return false;
	registers_from_regset(registers, arch, (struct str){ words, block.iov_len });
	return true;
}
