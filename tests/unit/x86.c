/* What a timer's sample means at each kind of instruction, in code that is part of this program. */
#include <asm/perf_regs.h>
#include <inttypes.h>
#include <unistd.h>

#include "../../common/sample/arch.h"
#include "unit.h"

/*
 * Each "at" notes a place and what a sample there should give: the op, width and address, and how
 * many bytes back the instruction began. Every register holds its number plus one, times 0x1000:
 * rax 0x1000, rbx 0x2000, rcx 0x3000, rdx 0x4000, rsi 0x5000, rdi 0x6000, rbp 0x7000, rsp 0x8000.
 */
/* clang-format off */
__asm__(
	".macro at text\n"
	"7:	.pushsection .rodata\n"
	"8:	.asciz \"\\text\"\n"
	"	.section cases, \"aw\"\n"
	"	.quad 7b, 8b\n"
	"	.popsection\n"
	".endm\n"
	".pushsection .text\n"
	".type specimens, @function\n"
	"specimens: ;				at \"untold\"\n"
	"	mov 8(%rbx), %rax;		at \"load 8 0x2008 4\"\n"
	"	mov %ecx, -4(%rdi,%rsi,4);	at \"store 4 0x19ffc 4\"\n"
	"	movzbl (%r8), %eax;		at \"load 1 0x11000 4\"\n"
	"	vmovdqu (%rsi), %ymm0;		at \"load 32 0x5000 4\"\n"
	"	mov 0x1234, %eax;		at \"load 4 0x1234 7\"\n"
	"	mov 0x10(%rip), %eax;		at \"load 4 ip+0x10 6\"\n"
	"	mov -0x3000(%ebx), %eax;	at \"load 4 0xfffff000 7\"\n"
	"	add %rax, (%rbx);		at \"store 8 0x2000 3\"\n"
	"	lock xadd %eax, (%rbx);		at \"locked store 4 0x2000 4\"\n"
	"	xchg %rax, (%rbx);		at \"locked store 8 0x2000 3\"\n"
	/* The address is gone, or was never in sight. */
	"	mov (%rax), %rax;		at \"load 8 0 3\"\n"
	"	mov (%rbx,%rcx), %cl;		at \"load 1 0 3\"\n"
	"	lock xadd %rbx, (%rbx);		at \"locked store 8 0 5\"\n"
	"	lock cmpxchg %rbx, (%rax);	at \"locked store 8 0 5\"\n"
	"	mulq (%rdx);			at \"load 8 0 3\"\n"
	"	mov %fs:0x28, %rax;		at \"load 8 0 9\"\n"
	"	bt %eax, (%rbx);		at \"load 4 0 3\"\n"
	"	vpgatherdd %xmm2, (%rbx,%xmm1), %xmm0; at \"load 4 0 6\"\n"
	/* These touch nothing. */
	"	lea 8(%rbx), %rax;		at \"none\"\n"
	"	nopl 8(%rbx);			at \"none\"\n"
	"	prefetcht0 (%rbx);		at \"none\"\n"
	"	add %rbx, %rax;			at \"none\"\n"
	/* The stack */
	"	push %rax;			at \"store 8 0x8000 1\"\n"
	"	pop %rax;			at \"load 8 0x7ff8 1\"\n"
	"	pop %rsp;			at \"load 8 0 1\"\n"
	"	push 16(%rsp);			at \"load 8 0x8018 4\"\n"
	"	pop (%rbx);			at \"store 8 0x2000 2\"\n"
	"	leave;				at \"load 8 0x7ff8 1\"\n"
	/* Strings */
	"	stosq;				at \"store 8 0x5ff8 2\"\n"
	"	lodsb;				at \"load 1 0x4fff 1\"\n"
	"	nop;				at \"store 8 0x6000 0\"\n"
	"	rep stosq;			at \"store 8 0 3\"\n"
	/* Control flow */
	"	cmp (%rbx), %eax; jne 1f;	at \"load 4 0x2000 4\"\n"
	"	mov (%rbx), %eax; 1:		at \"untold\"\n"
	"	mov (%rbx), %eax; jne 1b;	at \"none\"\n"
	"	call *(%rbx);			at \"untold\"\n"
	"	lea 3f(%rip), %rax; jmp *%rax;	at \"untold\"\n"
	"	mov (%rbx), %eax; 2:		at \"untold\"\n"	/* a case of the switch */
	"	mov (%rbx), %eax; jne cold\n"
	"	mov (%rbx), %eax; 4:		at \"untold\"\n"	/* where the cold part returns */
	"	mov (%rbx), %eax;		at \"load 4 0x2000 2\"\n"
	"	ret\n"
	".size specimens, . - specimens\n"
	".type cold, @function\n"
	"cold:	jmp 4b\n"
	".size cold, . - cold\n"
	/* No symbol and no frame says where this begins. */
	"	mov (%rbx), %eax;		at \"untold\"\n"
	"	ret\n"
	".section .rodata\n"
	"3:	.long 2b - 3b\n"
	".popsection\n");
/* clang-format on */

struct specimen {
	uintptr_t ip;
	const char *expected;
};

extern const struct specimen __start_cases[], __stop_cases[];

static void describe(struct buf *out, const struct access *access, uint64_t ip)
{
	bool is_near_ip = access->addr - ip < 0x100;

	if (access->op == ACCESS_NONE) {
		buf_add_text(out, "none");
		return;
	}
	buf_printf(out, "%s%s %u %s%#" PRIx64 " %" PRIu64,
		   access->lock == LOCK_HELD ? "locked " : "", access_op_name(access->op),
		   access->width, is_near_ip ? "ip+" : "", access->addr - (is_near_ip ? ip : 0),
		   ip - access->ip);
}

TEST(each_specimen)
{
	const struct perf_event_attr attr = { .sample_regs_user =
						      (1ULL << PERF_REG_X86_64_MAX) - 1 };
	struct space space = { .objects = objects_new(NULL), .pid = getpid() };
	uint64_t registers[PERF_REG_X86_64_MAX];
	struct process self = { 0 };
	struct maps maps = { 0 };
	struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		registers[i] = (i + 1) * 0x1000;
	assert_int_equal(process_open(&self, getpid()), 0);
	assert_int_equal(maps_read(&maps, &self), 0);
	space_add_snapshot(&space, &maps, NULL, NULL);
	assert_true((uintptr_t)__stop_cases - (uintptr_t)__start_cases >
		    40 * sizeof(struct specimen));
	for (const struct specimen *each = __start_cases; each != __stop_cases; each++) {
		const struct record record = {
			.attr = &attr,
			.sample = { .ip = each->ip,
				    .regs_abi = PERF_SAMPLE_REGS_ABI_64,
				    .regs = { (const char *)registers, sizeof(registers) } },
		};
		struct access access = { 0 };
		struct place place;

		assert_true(space_locate(&space, each->ip, &place) && place.object);
		if (arch_access_before(place.object, place.value, &record, &access))
			describe(&text, &access, each->ip);
		else
			buf_add_text(&text, "untold");
		assert_put(&text, each->expected);
	}
	space_clear(&space);
	objects_free(space.objects);
	process_free(&self);
	maps_free(&maps);
	buf_free(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(each_specimen) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
