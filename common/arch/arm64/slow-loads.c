/* A loop that spends nearly all of its time waiting for one load. */
#include <pi/arch/arm64/arm64.h>

#ifdef __aarch64__
enum { LINKS = 1024, LINK_SIZE = SLOW_LOADS_SIZE / LINKS };

/* Each link has the offset of the next, in an order that visits them all and has no stride. */
static void lay_chain(char *memory)
{
	for (uint64_t i = 0; i < LINKS; i++) {
		uint64_t next = (i * 165 + 1) % LINKS * LINK_SIZE;

		memcpy(memory + i * LINK_SIZE, &next, sizeof(next));
		__asm__ volatile("dc civac, %0" : : "r"(memory + i * LINK_SIZE) : "memory");
	}
	__asm__ volatile("dsb sy" : : : "memory");
}

struct slow_loads arm64_run_slow_loads(char *memory)
{
	struct slow_loads code;
	uint64_t offset = 0;

	lay_chain(memory);
	/*
	 * An emulator takes any interrupt at a branch or a page's end, so the load is near neither.
	 */
	__asm__ volatile("	adr %[start], 1f\n"
			 "	adr %[load], 2f\n"
			 "	adr %[end], 3f\n"
			 "	.balign 64\n"
			 "1:	nop; nop; nop; nop\n"
			 "2:	ldr %[offset], [%[memory], %[offset]]\n"
			 "	and %[offset], %[offset], -8\n"
			 "	nop; nop; nop; nop\n"
			 "	cbnz %[offset], 1b\n"
			 "3:"
			 : [start] "=&r"(code.loop.start), [load] "=&r"(code.load),
			   [end] "=&r"(code.loop.end), [offset] "+&r"(offset)
			 : [memory] "r"(memory)
			 : "memory");
	code.next = code.load + sizeof(uint32_t);
	return code;
}
#else
/* NOLINTNEXTLINE(readability-non-const-parameter) */
struct slow_loads arm64_run_slow_loads(char *memory)
{
	(void)memory;
	return (struct slow_loads){ 0 };
}
#endif
