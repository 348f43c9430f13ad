/* Go's memory: a type, a goroutine and a chain of frames. The input is also each copy of them. */
#include "../../common/runtime/go/internal.h"
#include "fuzz.h"

enum { BUDGET = 32 << 10 };

static void follow_chain(struct go *go, struct str input, struct remote remote)
{
	const struct runtime_thread thread = { .time = 1, .captured = input };
	const struct stack_copy stack = { .bytes = input,
					  .chain = input,
					  .chain_fp = take_number(&input, 1) };
	struct registers registers;
	struct runtime_walk walk = { .registers = &registers,
				     .stack = &stack,
				     .thread = &thread,
				     .remote = remote,
				     .place = &(struct place){ 0 },
				     .has_called = true };
	struct returns chain = { 0 };

	registers_init(&registers, go->arch);
	register_set(&registers, go->arch->sp, 0);
	register_set(&registers, go->arch->fp, take_number(&input, 8));
	go_find_chain(go, &walk, &chain);
	vec_free(&chain);
}

static void fuzz(struct str input)
{
	static struct go go;
	struct listing listing = { .go = &go, .remote = { read_repeating, &input, BUDGET } };
	struct goroutine goroutine;

	if (!go.file)
		go = (struct go){ .file = elf_file_open_vdso(), .arch = arch_native() };
	follow_chain(&go, input, listing.remote);
	listing.reasons = take_number(&input, 1);
	if (!go_read_type(&listing.remote, 0, &listing.layout))
		listing.layout = (struct g_layout){ 192, 56, 112, 120, 144, 152, 176, 40, 192 };
	if (go_read_goroutine(&listing, 0, &goroutine) && goroutine.ip)
		assert(goroutine.copy.start >= goroutine.stack.start &&
		       goroutine.copy.bytes.len <= goroutine.stack.end - goroutine.copy.start);
	go_free_listing(&listing);
}
