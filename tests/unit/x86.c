/* What a timer's sample means at each kind of instruction, in code that is part of this program. */
#include <asm/perf_regs.h>
#include <inttypes.h>
#include <unistd.h>

#include <pi/arch/decoder.h>
#include <pi/arch/x86/x86.h>
#include <pi/space/space.h>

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
	"	.quad 7b - ., 8b\n"
	"	.popsection\n"
	".endm\n"
	".macro function name\n"
	"	.type \\name, @function\n"
	"\\name:\n"
	".endm\n"
	".macro end name\n"
	"	ret\n"
	"	.size \\name, . - \\name\n"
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
	/* A fence stands for the store that it waits for, and for nothing else. */
	"	mov %eax, (%rbx); lock addl $0, -64(%rsp); at \"store 4 0x2000 8\"\n"
	"	mov (%rbx), %eax; lock addl $0, -64(%rsp); at \"locked store 4 0x7fc0 6\"\n"
	"	mov %eax, (%rbx); lock addl $1, -64(%rsp); at \"locked store 4 0x7fc0 6\"\n"
	/* The address is gone, or was never in sight. */
	"	mov (%rax), %rax;		at \"load 8 0 3\"\n"
	"	mov (%rbx,%rcx), %cl;		at \"load 1 0 3\"\n"
	"	lock xadd %rbx, (%rbx);		at \"locked store 8 0 5\"\n"
	"	lock cmpxchg %rbx, (%rax);	at \"locked store 8 0 5\"\n"
	"	mulq (%rdx);			at \"load 8 0 3\"\n"
	"	mov %fs:0x28, %rax;		at \"load 8 0 9\"\n"
	"	bt %eax, (%rbx);		at \"load 4 0 3\"\n"
	"	vpgatherdd %xmm2, (%rbx,%xmm1), %xmm0; at \"load 4 0 6\"\n"
	/* A mask decides how much is touched. */
	"	vmovdqu8 (%rsi), %zmm0{%k1}{z};	at \"load 0 0x5000 6\"\n"
	"	vmovups %ymm0, 64(%rdi){%k2};	at \"store 0 0x6040 7\"\n"
	"	vpcompressd %zmm0, (%rdi){%k1};	at \"store 0 0x6000 6\"\n"
	"	vpmaskmovd (%rsi), %ymm1, %ymm0; at \"load 0 0x5000 5\"\n"
	"	xsavec (%rbx);			at \"store 0 0x2000 3\"\n"
	"	vmovdqu8 (%rsi), %zmm0;		at \"load 64 0x5000 6\"\n"
	/* Only a scaled index is gone. */
	"	mov (%rbx,%rax,4), %eax;	at \"load 4 0 3 base 0x2000\"\n"
	"	add -8(%r9,%rcx,8), %rcx;	at \"load 8 0 5 base 0x11ff8\"\n"
	"	mov 0x1234(,%rax,4), %eax;	at \"load 4 0 7 base 0x1234\"\n"
	"	mov -0x3000(%ebx,%eax,4), %eax;	at \"load 4 0 8 base 0xfffff000\"\n"
	"	mov (%rax,%rax,4), %eax;	at \"load 4 0 3\"\n"
	"	mov %fs:(%rbx,%rax,4), %eax;	at \"load 4 0 4\"\n"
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
	"	nop;				at \"untold\"\n"	/* where an exception may land */
	"	lea 3f(%rip), %rdx; movslq (%rdx,%rax,4), %rax; add %rdx, %rax\n"
	"	jmp *%rax;			at \"untold\"\n"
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
	/* A pointer leads to a label only if the file holds its address. */
	"function by_pointer\n"
	"	mov (%rbx), %eax; 5:		at \"untold\"\n"
	"	mov (%rbx), %rax;		at \"load 8 0x2000 3\"\n"
	"	jmp *%rax\n"
	"end by_pointer\n"
	/* These may jump anywhere. */
	"function by_arithmetic\n"
	"	mov (%rbx), %rax;		at \"untold\"\n"
	"	1: mov %rcx, %rdx; lea (%rax,%rsi,8), %rcx; jne 1b; jmp *%rdx\n"
	"end by_arithmetic\n"
	"function by_stored_sum\n"
	"	mov (%rbx), %rax;		at \"untold\"\n"
	"	1: lea 1b(%rip), %rax; add %rax, (%rbx); jmp *(%rbx)\n"
	"end by_stored_sum\n"
	"function by_return\n"
	"	mov (%rbx), %rax;		at \"untold\"\n"
	"	add %rcx, %rax; push %rax\n"
	"end by_return\n"
	"function by_unknown_code\n"
	"	mov (%rbx), %rax;		at \"untold\"\n"
	"	nop; .byte 0x06\n"
	"end by_unknown_code\n"
	/* Other functions jump into this one, which never jumps to them. */
	"function entered\n"
	"	mov (%rbx), %eax; .Lnear:	at \"untold\"\n"
	"	mov (%rbx), %eax; .Lfar:	at \"untold\"\n"
	"	je 1f; lock; 1: incl (%rbx);	at \"untold\"\n"
	"	mov (%rbx), %eax;		at \"load 4 0x2000 2\"\n"
	"end entered\n"
	"function near; jmp .Lnear; end near\n"
	"	.skip 200\n"
	"function far; jmp .Lfar; end far\n"
	".data\n"
	"	.balign 8; .quad 5b\n"
	".section .rodata\n"
	"3:	.long 2b - 3b\n"
	".popsection\n");
/* clang-format on */

struct specimen {
	intptr_t distance; /* to the place; a pointer would make that the target of a jump */
	const char *expected;
};

extern const struct specimen __start_cases[], __stop_cases[];

static void describe(struct buf *out, const struct decoded_access *access, uint64_t ip)
{
	bool is_near_ip = access->addr - ip < 0x100;

	buf_printf(out, "%s%s %u %s%#" PRIx64 " %" PRIu64, access->is_locked ? "locked " : "",
		   access->is_store ? "store" : "load", access->width, is_near_ip ? "ip+" : "",
		   access->addr - (is_near_ip ? ip : 0), ip - access->ip);
	if (access->base)
		buf_printf(out, " base %#" PRIx64, access->base);
}

TEST(each_specimen)
{
	struct space space = { .objects = objects_new(NULL), .pid = getpid() };
	uint64_t words[PERF_REG_X86_64_MAX];
	struct process self = { 0 };
	struct maps maps = { 0 };
	struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = (i + 1) * 0x1000;
	assert_int_equal(process_open(&self, getpid()), 0);
	assert_int_equal(maps_read(&maps, &self), 0);
	space_add_snapshot(&space, &maps, NULL, NULL);
	assert_true((uintptr_t)__stop_cases - (uintptr_t)__start_cases >
		    40 * sizeof(struct specimen));
	for (const struct specimen *each = __start_cases; each != __stop_cases; each++) {
		uint64_t ip = (uintptr_t)each + each->distance;
		struct decoded_access access;
		struct registers registers;
		enum finding found;
		struct place place;

		words[PERF_REG_X86_IP] = ip;
		registers_from_perf(&registers, &arch_x86_64, (1ULL << ARRAY_SIZE(words)) - 1,
				    (struct str){ (const char *)words, sizeof(words) });
		assert_true(space_locate(&space, ip, &place) && place.object);
		found = arch_x86_64.decoder->access_before(place.object->file, place.value,
							   &registers, &access);
		if (found == FOUND_ACCESS)
			describe(&text, &access, ip);
		else
			buf_add_text(&text, found == FOUND_NO_ACCESS ? "none" : "untold");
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
