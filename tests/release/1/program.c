/*
 * The program that the saved rows are of. It uses no library, so that its kept copy is small.
 * It works briefly, prints a line and exits. With an argument, it skips the work and never exits.
 */
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { ENTRIES = 1 << 22 };

struct entry {
	uint64_t key, value;
};

volatile struct entry table[ENTRIES];
volatile struct {
	uint64_t rounds, sum;
} totals;

static long call_kernel(long number, long first, long second, long third)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
	return number;
}

static inline __attribute__((always_inline)) uint64_t value_at(uint32_t index)
{
	return table[index % ENTRIES].value;
}

__attribute__((noinline)) static void fill(void)
{
	for (uint32_t i = 0; i < ENTRIES; i++)
		table[i * 4099 % ENTRIES].key = i;
}

__attribute__((noinline)) static void scan(void)
{
	for (uint32_t i = 0; i < ENTRIES; i++)
		totals.sum += value_at(i * 4099);
}

__attribute__((used)) static void run(int argc)
{
	for (; argc == 1 && totals.rounds < 2; totals.rounds++) {
		fill();
		scan();
	}
	call_kernel(SYS_prctl, PR_SET_PTRACER, (long)PR_SET_PTRACER_ANY, 0);
	call_kernel(SYS_write, 1, (long)"ready\n", 6);
	if (argc > 1)
		call_kernel(SYS_pause, 0, 0, 0);
	call_kernel(SYS_exit_group, 0, 0, 0);
}

__asm__(".text; .globl _start; .type _start, @function; _start:"
	".cfi_startproc; .cfi_undefined rip;"
	"xor %ebp, %ebp; mov (%rsp), %edi; call run;"
	".cfi_endproc; .size _start, . - _start");
