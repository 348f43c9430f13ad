/*
 * The frame pointers that lead from a thread's own stack to its goroutine's. A sample has a copy of
 * only the first of those stacks, so the chain has to come from elsewhere.
 */
#include <pi/base/clock.h>
#include <pi/base/cursor.h>

#include "internal.h"

enum {
	CHAIN_MAX = 4096,
	THREADS_MAX = 4096,
	/* Go counts each thread's calls to C within this much of its record of the thread. */
	THREAD_RECORD_SIZE = 640,
	THREAD_OWN_G =
		0, /* in that record: the address of one that describes the thread's own stack */
	/*
	 * Where AArch64's asmcgocall keeps how far it was below the top of the goroutine's stack.
	 */
	DEPTH_KEPT_AT = 8,
};

/* The frame in which a thread left its goroutine's stack. */
struct departure {
	uint64_t sp;
	int32_t size;
};

/* A span of time in which a thread began no call to C, and the chain that it had throughout. */
struct call {
	uint64_t since, until;
	uint64_t fp;
	uint64_t fingerprint; /* of the thread's record and the chain */
	struct returns chain;
};

/*
 * On AArch64 the saved frame pointers are not to be trusted: before Go 1.21 they go stale when a
 * stack grows. So a chain is followed by the sizes of its frames.
 */
static void follow_sizes(const struct go *go, const struct stack_copy *stack, struct departure from,
			 struct returns *chain)
{
	struct go_frame frame = { GO_FRAME_CALLED, from.size };
	uint64_t sp = from.sp;

	for (uint64_t caller; frame.kind == GO_FRAME_CALLED && frame.size &&
			      chain->len < CHAIN_MAX &&
			      stack_read_word(stack, go->arch, sp, &caller);) {
		vec_push(chain, caller);
		sp += (uint64_t)frame.size;
		if (!go_frame_at(go->file, caller - 1 - go->bias, &frame))
			break;
	}
}

static void follow(const struct stack_copy *stack, const struct arch *arch, uint64_t fp,
		   struct returns *chain)
{
	for (uint64_t caller; fp && chain->len < CHAIN_MAX &&
			      stack_read_word(stack, arch, fp + arch->word_size, &caller);) {
		vec_push(chain, caller);
		if (!stack_read_word(stack, arch, fp, &fp))
			break;
	}
}

/* The kernel followed the frame pointer at the sample. That serves if it came to @fp. */
static bool take_from_kernel(const struct stack_copy *stack, const struct arch *arch, uint64_t fp,
			     struct returns *chain)
{
	struct cursor returns = cursor_of(stack->chain);

	for (uint64_t at = stack->chain_fp; at != fp; take64(&returns))
		if (returns.has_failed || !stack_read_word(stack, arch, at, &at))
			return false;
	while (cursor_left(&returns))
		vec_push(chain, take64(&returns));
	return chain->len;
}

static bool read_late(uint64_t address, void *to, size_t size, void *remote)
{
	return remote_read(remote, address, to, size);
}

/* Returns BPF's copy of the goroutine's stack, which may be empty, and the sp that it had saved. */
static struct stack_copy captured_stack(struct str captured, uint64_t *saved_sp)
{
	struct cursor record = cursor_of(captured);
	struct stack_copy stack = { 0 };

	if (take32(&record) != GO_STACK)
		return stack;
	record = cursor_at(captured, sizeof(struct capture_head));
	stack.start = take64(&record);
	*saved_sp = take64(&record);
	stack.bytes = cursor_rest(&record);
	return stack;
}

static uint64_t thread_record(struct runtime_walk *walk, uint64_t fp)
{
	static const uint8_t places[] = { G_KEPT_AT, G_ONCE_KEPT_AT, G_KEPT_ON_ARM64_AT };
	const struct arch *arch = walk->registers->arch;
	struct remote *remote = &walk->remote;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		uint64_t g;

		if (stack_read_word(walk->stack, arch, walk->registers->value[arch->sp] + places[i],
				    &g) &&
		    remote_pointer(remote, g + G_STACK_LOW) <= fp &&
		    fp < remote_pointer(remote, g + G_STACK_HIGH))
			return remote_pointer(remote, g + G_THREAD);
	}
	return 0;
}

/* Reads the goroutine as it is now. That lengthens @call if nothing has changed, or starts anew. */
static void observe(const struct go *go, struct call *call, struct runtime_walk *walk, uint64_t fp)
{
	const struct stack_copy live = { .read_beyond = read_late, .context = &walk->remote };
	uint64_t before = (uint64_t)clock_ns(CLOCK_MONOTONIC), fingerprint;
	struct buf seen = { 0 };
	struct go_frame frame;

	call->chain.len = 0;
	if (!go->arch->has_link_register)
		follow(&live, go->arch, fp, &call->chain);
	else if (go_frame_at(go->file, walk->place->value, &frame))
		follow_sizes(go, &live, (struct departure){ fp + go->arch->word_size, frame.size },
			     &call->chain);
	if (!remote_append(&walk->remote, thread_record(walk, fp), THREAD_RECORD_SIZE, &seen))
		call->chain.len = 0;
	buf_add(&seen, (struct str){ (const char *)call->chain.at,
				     call->chain.len * sizeof(*call->chain.at) });
	fingerprint = hash_bytes(buf_str(&seen));
	if (fingerprint != call->fingerprint || fp != call->fp)
		call->since = (uint64_t)clock_ns(CLOCK_MONOTONIC);
	call->until = before;
	call->fp = fp;
	call->fingerprint = fingerprint;
	buf_free(&seen);
}

/*
 * A goroutine stands still while it calls C. So it can be read at another time, if the same call is
 * seen to be under way both before and after the sample.
 */
static void take_from_long_call(struct go *go, struct runtime_walk *walk, uint64_t fp,
				struct returns *chain)
{
	const struct runtime_thread *thread = walk->thread;
	struct call *call = idmap_get(&go->calls, thread->tid);

	if (!call) {
		if (go->calls.len == THREADS_MAX)
			go_forget_calls(go);
		call = mem_zalloc(sizeof(*call));
		idmap_put(&go->calls, thread->tid, call);
	}
	if (thread->time > call->until)
		observe(go, call, walk, fp);
	if (call->fp == fp && call->since <= thread->time && thread->time <= call->until)
		vec_foreach(address, &call->chain)
			vec_push(chain, *address);
}

static bool is_calling_c(const struct go *go, const struct runtime_walk *walk)
{
	struct symbol function;

	return walk->has_called && go_function_at(go->file, walk->place->value, &function) &&
	       str_is(function.name, "runtime.asmcgocall");
}

void go_find_chain(struct go *go, struct runtime_walk *walk, struct returns *chain)
{
	uint64_t fp = walk->registers->value[go->arch->fp], saved_sp;
	const struct stack_copy captured = captured_stack(walk->thread->captured, &saved_sp);

	if (take_from_kernel(walk->stack, go->arch, fp, chain))
		return;
	follow(&captured, go->arch, fp, chain);
	if (!chain->len)
		follow(walk->stack, go->arch, fp, chain);
	/* C may have another use for the frame pointer, and the kernel then finds nothing. */
	if (chain->len || !walk->thread->time || !is_calling_c(go, walk))
		return;
	go->missed_call = walk->registers->value[go->arch->sp];
	take_from_long_call(go, walk, fp, chain);
}

/* Returns the record of the thread of @g, if that thread's own stack is the one at @sp, or 0. */
static uint64_t thread_at(struct remote *remote, uint64_t g, uint64_t sp)
{
	uint64_t thread = g ? remote_pointer(remote, g + G_THREAD) : 0;
	uint64_t own = thread ? remote_pointer(remote, thread + THREAD_OWN_G) : 0;

	return own && remote_pointer(remote, own + G_STACK_LOW) <= sp &&
			       sp < remote_pointer(remote, own + G_STACK_HIGH)
		       ? thread
		       : 0;
}

/*
 * Returns the address of the word in which the thread keeps its goroutine, or 0. Tells BPF of it.
 */
static uint64_t find_running(struct go *go, struct runtime_walk *walk, uint64_t g)
{
	uint64_t thread = thread_at(
		&walk->remote, g ? g : register_get(walk->registers, go->arch->calls->goroutine),
		walk->registers->value[go->arch->sp]);

	if (thread && !go->has_tried_layout && !go_read_layout(go, &walk->remote, &go->layout))
		go->layout = (struct g_layout){ 0 };
	go->has_tried_layout |= thread != 0;
	return go->missed_call = thread && go->layout.running ? thread + go->layout.running : 0;
}

/* A frame's record starts a word below its stack pointer. */
void go_find_linked_chain(struct go *go, struct runtime_walk *walk, int32_t size,
			  struct returns *chain)
{
	uint64_t saved_sp, sp = walk->registers->value[go->arch->fp] + go->arch->word_size;
	const struct stack_copy captured = captured_stack(walk->thread->captured, &saved_sp);

	follow_sizes(go, walk->stack, (struct departure){ sp, size }, chain);
	if (chain->len)
		return;
	follow_sizes(go, &captured, (struct departure){ sp, size }, chain);
	find_running(go, walk, 0);
}

void go_find_saved_chain(struct go *go, struct runtime_walk *walk, int32_t size,
			 struct returns *chain)
{
	const struct arch *arch = go->arch;
	struct remote *remote = &walk->remote;
	uint64_t sp = walk->registers->value[arch->sp], g = 0, depth = 0, running;
	struct departure from = { .size = size };
	const struct stack_copy captured = captured_stack(walk->thread->captured, &from.sp);

	follow_sizes(go, &captured, from, chain);
	if (is_calling_c(go, walk)) {
		stack_read_word(walk->stack, arch, sp + G_KEPT_ON_ARM64_AT, &g);
		stack_read_word(walk->stack, arch, sp + DEPTH_KEPT_AT, &depth);
	}
	running = find_running(go, walk, g);
	if (chain->len || !running)
		return;
	if (walk->thread->is_at_rest) {
		from.sp = remote_pointer(remote, remote_pointer(remote, running) + G_SAVED_SP);
		follow_sizes(go, walk->stack, from, chain);
	} else if (g && walk->thread->time) {
		take_from_long_call(
			go, walk,
			remote_pointer(remote, g + G_STACK_HIGH) - depth - arch->word_size, chain);
	}
}

uint64_t go_missed_call(const struct space *space)
{
	struct go *go = runtime_state(space, &go_runtime);
	uint64_t sp = go ? go->missed_call : 0;

	if (go)
		go->missed_call = 0;
	return sp;
}

static void free_call(void *call)
{
	vec_free(&((struct call *)call)->chain);
	free(call);
}

void go_forget_calls(struct go *go)
{
	idmap_clear(&go->calls, free_call);
}
