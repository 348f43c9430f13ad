/* The notes of a core. But for the registers, their layouts depend only on the size of a word. */
#include <elf.h>
#include <signal.h>
#include <sys/param.h>

#include <pi/base/cursor.h>
#include <pi/base/file.h>

#include "internal.h"

/* The list of files is the largest note that we read, and the kernel keeps that below 16 MiB. */
enum { NOTE_SIZE_MAX = 256 << 20 };

static uint64_t take_word(const struct core_file *core, struct cursor *note)
{
	return take_uint(note, core->arch->word_size);
}

/* A struct elf_prstatus. The kernel and gdb both put first the thread that took the signal. */
static void take_thread(struct core_file *core, struct cursor *note)
{
	const size_t word = core->arch->word_size;
	struct core_thread thread;
	struct str registers;
	int signal;

	cursor_skip(note, 3 * sizeof(int32_t)); /* pr_info, which gdb leaves empty */
	signal = (uint16_t)take32(note);
	cursor_skip(note, 2 * word); /* the pending and the blocked signals */
	thread.tid = (pid_t)take32(note);
	cursor_skip(note, 3 * sizeof(int32_t) + 8 * word); /* other ids, and four times */
	registers = take_array(note, core->arch->ptrace_order.count, word);
	if (note->has_failed)
		return;
	registers_from_regset(&thread.registers, core->arch, registers);
	thread.syscall = regset_syscall(core->arch, registers);
	if (!core->threads.len)
		core->signal = signal;
	vec_push(&core->threads, thread);
}

/* A struct elf_prpsinfo. It is read from its end, since the width of its user ids varies. */
static void take_process(struct core_file *core, struct cursor *note)
{
	enum { IDS_SIZE = 16, NAME_SIZE = 16, ARGUMENTS_SIZE = 80 };
	struct cursor ids, name;

	cursor_skip(note, cursor_left(note) - (IDS_SIZE + NAME_SIZE + ARGUMENTS_SIZE));
	ids = take_part(note, IDS_SIZE);
	name = take_part(note, NAME_SIZE);
	core->pid = (pid_t)take32(&ids);
	str_copy(core->comm, sizeof(core->comm), take_padded_name(&name));
}

static bool is_fault(int signal, int code)
{
	return code > 0 && code < SI_KERNEL &&
	       (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE);
}

/* A siginfo_t. gdb writes one after each thread, and the kernel only after the first. */
static void take_signal(struct core_file *core, struct cursor *note)
{
	int signal = (int)take32(note), code;

	take32(note); /* si_errno */
	code = (int)take32(note);
	cursor_skip(note, core->arch->word_size - sizeof(int32_t));
	if (core->threads.len != 1 || signal != core->signal || !is_fault(signal, code))
		return;
	core->fault_address = take_word(core, note);
	core->has_fault_address = !note->has_failed;
}

static void take_auxiliary_vector(struct core_file *core, struct cursor *note)
{
	while (cursor_left(note)) {
		uint64_t type = take_word(core, note), value = take_word(core, note);

		if (type == AT_SYSINFO_EHDR)
			core->vdso = value;
		else if (type == AT_RANDOM)
			core->first_stack = value;
		else if (type == AT_PAGESZ && value >= PAGE_SIZE_MIN && powerof2(value))
			core->page_size = value;
	}
}

/* A count, the unit of the offsets, three words for each mapping, and then their paths. */
static void take_files(struct core_file *core, struct cursor *note)
{
	uint64_t count = take_word(core, note), unit = take_word(core, note);
	struct cursor table = cursor_of(take_array(note, count, 3 * (size_t)core->arch->word_size));
	struct str rest = cursor_rest(note);
	struct cursor paths;

	if (core->paths || note->has_failed)
		return;
	core->paths = str_dup(rest);
	paths = cursor_of((struct str){ core->paths, rest.len });
	while (cursor_left(&table)) {
		struct core_mapping mapping;

		mapping.start = take_word(core, &table);
		mapping.end = take_word(core, &table);
		mapping.offset = take_word(core, &table) * unit;
		mapping.path = take_c_string(&paths);
		if (!mapping.path)
			return;
		if (mapping.start < mapping.end)
			vec_push(&core->mappings, mapping);
	}
	core->lists_every_file = true;
}

typedef void note_taker(struct core_file *core, struct cursor *note);

static note_taker *taker_of(uint32_t type)
{
	switch (type) {
	case NT_PRSTATUS:
		return take_thread;
	case NT_PRPSINFO:
		return take_process;
	case NT_SIGINFO:
		return take_signal;
	case NT_AUXV:
		return take_auxiliary_vector;
	case NT_FILE:
		return take_files;
	default:
		return NULL;
	}
}

static uint64_t padded(uint32_t size)
{
	return roundup((uint64_t)size, sizeof(uint32_t));
}

void core_read_notes(struct core_file *core, uint64_t offset, uint64_t size)
{
	static const char owner[] = "CORE";
	uint64_t end = offset < core->size ? offset + MIN(size, core->size - offset) : 0;
	struct buf bytes = { 0 };
	struct {
		Elf32_Nhdr sizes; /* the same in a 64-bit file */
		char owner[8];
	} header;

	while (offset < end && file_read_at(core->fd, &header, sizeof(header), offset) &&
	       header.sizes.n_namesz) {
		note_taker *take = taker_of(header.sizes.n_type);
		size_t len;

		offset += sizeof(header.sizes) + padded(header.sizes.n_namesz);
		len = offset < end ? MIN(header.sizes.n_descsz, end - offset) : 0;
		if (take && !memcmp(header.owner, owner, sizeof(owner)) && len <= NOTE_SIZE_MAX &&
		    (len == header.sizes.n_descsz || take != take_process) &&
		    file_read_at(core->fd, buf_reserve(&bytes, len), len, offset)) {
			struct cursor note = cursor_of((struct str){ bytes.data, len });

			take(core, &note);
		}
		offset += padded(header.sizes.n_descsz);
	}
	buf_free(&bytes);
}
