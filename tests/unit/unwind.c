/* Unwinding where a call leaves the return address in a register, whatever runs this. */
#include <pi/unwind/rules.h>

#include "unit.h"

enum { FP = 6, SP = 7, LINK = 12, STACK = 0x7000, IN_LINK = 0x1111 };

/* clang-format off */
__asm__(
	".pushsection .text\n"
	"	.cfi_startproc simple; .cfi_return_column 12; .cfi_def_cfa 7, 0; .cfi_same_value 12\n"
	"in_leaf: nop\n"
	/* The same CFA as an expression, DW_OP_breg7 0, which no cached rule can hold. */
	"	.cfi_escape 0x0f, 2, 0x77, 0\n"
	"in_odd_leaf: nop\n"
	"	.cfi_def_cfa 7, 32; .cfi_offset 6, -32; .cfi_offset 12, -24\n"
	"in_frame: nop\n"
	"	.cfi_escape 0x0f, 2, 0x77, 32\n"
	"in_odd_frame: nop\n"
	"	.cfi_def_cfa 7, 32; .cfi_undefined 12\n"
	"in_root: nop\n"
	"	.cfi_endproc\n"
	".popsection\n");
/* clang-format on */

__attribute__((visibility("hidden"))) extern const char in_leaf[], in_odd_leaf[], in_frame[],
	in_odd_frame[], in_root[];

static const uint64_t saved[] = { 0x7100, 0x2222, 0, 0 };
static struct arch arch;

/* Steps from @code, with the link register known or not. */
static enum step_result step_from(const char *code, bool knows_link, struct registers *registers)
{
	const struct stack_copy stack = { .start = STACK,
					  .bytes = { (const char *)saved, sizeof(saved) } };
	struct elf_file *file;
	enum step_result result;
	uint64_t address = 0;

	arch = *arch_native();
	arch.fp = arch.loader_frame_register = FP;
	arch.sp = SP;
	arch.return_column = LINK;
	arch.has_link_register = true;
	registers_init(registers, &arch);
	register_set(registers, SP, STACK);
	if (knows_link)
		register_set(registers, LINK, IN_LINK);
	assert_int_equal(elf_file_open_path("/proc/self/exe", &file), 0);
	vec_foreach(symbol, &elf_file_symbols(file)->all)
		if (str_is(symbol->name, "in_leaf"))
			address = symbol->address + (uintptr_t)code - (uintptr_t)in_leaf;
	assert_true(address);
	result = cfi_step(file, address, &stack, registers);
	elf_file_close(file);
	return result;
}

TEST(a_leaf_returns_by_the_link_register)
{
	const char *const places[] = { in_leaf, in_odd_leaf };
	struct registers registers;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		assert_int_equal(step_from(places[i], true, &registers), STEP_TO_CALLER);
		assert_int_equal(register_get(&registers, arch.ip), IN_LINK);
		assert_int_equal(register_get(&registers, SP), STACK);
		assert_false(register_is_known(&registers, LINK));
		assert_int_equal(step_from(places[i], false, &registers), STEP_NEEDS_REGISTER);
	}
}

TEST(a_saved_return_address_may_be_anywhere_in_the_frame)
{
	const char *const places[] = { in_frame, in_odd_frame };
	struct registers registers;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		assert_int_equal(step_from(places[i], true, &registers), STEP_TO_CALLER);
		assert_int_equal(register_get(&registers, arch.ip), saved[1]);
		assert_int_equal(register_get(&registers, FP), saved[0]);
		assert_int_equal(register_get(&registers, SP), STACK + 32);
		assert_false(register_is_known(&registers, LINK));
	}
}

TEST(an_undefined_link_register_marks_the_root)
{
	struct registers registers;

	assert_int_equal(step_from(in_root, true, &registers), STEP_AT_ROOT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leaf_returns_by_the_link_register),
		cmocka_unit_test(a_saved_return_address_may_be_anywhere_in_the_frame),
		cmocka_unit_test(an_undefined_link_register_marks_the_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
