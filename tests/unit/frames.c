/* frames FILE: the frames that are read from a file's code are those that its unwind rules give. */
#include <pi/unwind/rules.h>

#include "unit.h"

enum { STACK = 0x100000, IN_FP = 0x1111, IN_LINK = 0x2222, STRIDE = 7 * sizeof(uint32_t) };

static const char *path;

/* A stack on which each word is its own address. */
static bool read_address(uint64_t address, void *to, size_t size, void *unused)
{
	(void)unused;
	memcpy(to, &address, size);
	return true;
}

static bool step_by_rules(struct elf_file *file, uint64_t address, struct registers *registers)
{
	const struct stack_copy stack = { .read_beyond = read_address };
	const struct arch *arch = arch_of_file(file);
	struct address_range function;
	int32_t offset;
	uint8_t base;

	registers_init(registers, arch);
	register_set(registers, arch->sp, STACK);
	register_set(registers, arch->fp, IN_FP);
	register_set(registers, arch->return_column, IN_LINK);
	return elf_file_frame_range(file, address, &function) &&
	       cfi_frame_address(file, arch, address, &base, &offset) && base == arch->sp &&
	       cfi_step(file, address, &stack, registers) == STEP_TO_CALLER;
}

/* A value that is both in its register and on the stack may be taken from either. */
static bool is_in_both_or_at(uint64_t value, uint64_t in_register, uint64_t top, int32_t slot)
{
	return !slot || value == in_register || value == top + (uint64_t)slot * sizeof(uint64_t);
}

TEST(code_and_rules_agree)
{
	size_t with_rules = 0, with_both = 0, differing = 0;
	const struct arch *arch;
	struct elf_file *file;

	assert_int_equal(elf_file_open_path(path, &file), 0);
	arch = arch_of_file(file);
	vec_foreach(segment, &file->segments) {
		for (uint64_t at = 0; segment->is_code && at < segment->file_size; at += STRIDE) {
			uint64_t address = segment->address + at, top;
			struct registers caller;
			struct frame_shape frame;

			if (!step_by_rules(file, address, &caller))
				continue;
			with_rules++;
			if (!arch->frame_at(file, address, &frame))
				continue;
			with_both++;
			top = STACK + frame.size;
			if (caller.value[arch->sp] == top &&
			    is_in_both_or_at(caller.value[arch->ip], IN_LINK, top,
					     frame.return_at) &&
			    is_in_both_or_at(caller.value[arch->fp], IN_FP, top, frame.fp_at))
				continue;
			differing++;
			print_message("they differ at %#llx\n", (unsigned long long)address);
		}
	}
	elf_file_close(file);
	print_message("%zu with rules, %zu with both, %zu differ\n", with_rules, with_both,
		      differing);
	assert_true(with_both > 10000 && with_both * 100 >= with_rules * 90);
	assert_true(differing * 1000 <= with_both);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(code_and_rules_agree) };

	path = argc > 1 ? argv[1] : "";
	return cmocka_run_group_tests(tests, NULL, NULL);
}
