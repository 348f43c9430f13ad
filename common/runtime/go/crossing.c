/*
 * Go runs its collector, its allocator's slow paths, the vDSO and all C on a stack of the thread's
 * own. Its table gives no way back from there, but its frame pointers do. On AArch64 they are cut
 * at the change, and the way back is what the goroutine has saved.
 */
#include "internal.h"

/*
 * The most bytes that a function takes to make its frame, and to drop it after its frame pointer.
 */
enum { PROLOGUE_SIZE_MAX = 24, EPILOGUE_SIZE_MAX = 4 };

static void *recognise(const struct runtime_load *load)
{
	struct go go = { .file = load->file, .arch = arch_of_file(load->file), .bias = load->bias };

	return go.arch && go.arch->go_has_frame_pointers && go_special_range(go.file, &go.special)
		       ? mem_dup(&go, sizeof(go))
		       : NULL;
}

static void release(void *state)
{
	struct go *go = state;

	idmap_clear(&go->callers, NULL);
	idmap_clear(&go->standings, NULL);
	go_forget_calls(go);
	free(go);
}

static int32_t frame_size_at(const struct go *go, uint64_t address)
{
	struct go_frame frame;

	return go_frame_at(go->file, address, &frame) ? frame.size : -1;
}

/* The ways out of a function that changes stacks. */
enum way_out { WAY_NONE, WAY_BY_SIZE, WAY_BY_CHAIN, WAY_BY_LINKED_CHAIN, WAY_BY_SAVED_CHAIN };

static bool has_frame(const struct go *go, const struct symbol *function)
{
	return frame_size_at(go, function->address + PROLOGUE_SIZE_MAX) > 0;
}

static bool saves_goroutine(const struct symbol *function)
{
	return str_is(function->name, "runtime.systemstack") ||
	       str_is(function->name, "runtime.asmcgocall");
}

/* The way out of the function at @address, given a link register. May correct its frame's @size. */
static enum way_out linked_way_out_of(struct go *go, uint64_t address, int32_t *size)
{
	struct symbol function;

	if (!go_function_at(go->file, address, &function) || !has_frame(go, &function))
		return WAY_NONE;
	switch (go_standing_at(go, &function, address)) {
	case STANDING_FRAMELESS:
		*size = 0;
		return WAY_BY_SIZE;
	case STANDING_AT_HOME:
		return WAY_BY_SIZE;
	case STANDING_AWAY:
		return WAY_BY_LINKED_CHAIN;
	case STANDING_SAVED:
		return saves_goroutine(&function) ? WAY_BY_SAVED_CHAIN : WAY_NONE;
	default:
		return WAY_NONE;
	}
}

static enum way_out way_out_of(const struct go *go, const struct runtime_walk *walk, int32_t size)
{
	const struct registers *registers = walk->registers;
	uint64_t address = walk->place->value;
	struct symbol function;

	if (!register_is_known(registers, go->arch->fp) ||
	    !go_function_at(go->file, address, &function))
		return WAY_NONE;
	/* Before Go 1.21 these two have no frame, and leave their caller's frame pointer alone. */
	if (!has_frame(go, &function))
		return saves_goroutine(&function) ? WAY_BY_CHAIN : WAY_NONE;
	if (walk->has_called || registers->value[go->arch->fp] + go->arch->word_size ==
					registers->value[go->arch->sp] + (uint64_t)size)
		return WAY_BY_CHAIN;
	/* While its frame is being made or dropped, it is on the stack of its caller. */
	return !size || address - function.address < PROLOGUE_SIZE_MAX ||
			       frame_size_at(go, address + EPILOGUE_SIZE_MAX) != size
		       ? WAY_BY_SIZE
		       : WAY_BY_CHAIN;
}

static enum step_result step_by_size(const struct go *go, struct runtime_walk *walk, int32_t size)
{
	uint64_t at = walk->registers->value[go->arch->sp] + (uint64_t)size, caller;

	if (go->arch->has_link_register)
		return go_step_linked((struct go_frame){ GO_FRAME_CALLED, size }, walk->stack,
				      walk->registers);
	if (!stack_read_word(walk->stack, go->arch, at, &caller))
		return STEP_NEEDS_STACK;
	register_set(walk->registers, go->arch->sp, at + go->arch->word_size);
	register_set(walk->registers, go->arch->ip, caller);
	return STEP_TO_CALLER;
}

/* The last of @frames has no frame pointer, and the chain goes on from it to @outer. */
static void add_missing_caller(struct go *go, struct backtrace *frames, uint64_t outer)
{
	const struct frame *last = &frames->at[frames->len - 1];
	uint64_t inner = frames->len > 1 ? last[-1].address - go->bias : 0;
	uint64_t missing = go_missing_caller(go, last->address - go->bias, inner, outer - go->bias);
	struct buf label = { 0 };
	struct symbol function;

	if (!go_function_at(go->file, missing, &function) || function.address != missing) {
		backtrace_add(frames, missing ? missing + go->bias - 1 : 0, 0);
		return;
	}
	/* Any address in it would claim a line. */
	put_source_function(&label, "go", function.name, STR(""));
	backtrace_add_source(frames, missing + go->bias, buf_str(&label), 0);
	buf_free(&label);
}

/*
 * Adds the callers of the last frame, which is @frame, as far as @chain can be believed. Returns
 * STEP_SWITCHED_STACK if the last of them is to be left by its saved chain.
 */
static enum step_result add_callers(struct go *go, struct backtrace *frames, struct go_frame frame,
				    const struct returns *chain)
{
	vec_foreach(outer, chain) {
		if (!frame.size)
			add_missing_caller(go, frames, *outer);
		if (!go_frame_at(go->file, *outer - 1 - go->bias, &frame))
			break;
		backtrace_add(frames, *outer - 1, 0);
		if (frame.kind == GO_FRAME_ROOT || frame.kind == GO_FRAME_GROWING)
			return STEP_AT_ROOT;
		if (frame.kind != GO_FRAME_CALLED && frame.kind != GO_FRAME_SWITCHING)
			break;
		if (frame.kind == GO_FRAME_SWITCHING && go->arch->has_link_register &&
		    linked_way_out_of(go, *outer - 1 - go->bias, &frame.size) == WAY_BY_SAVED_CHAIN)
			return STEP_SWITCHED_STACK;
	}
	return STEP_NEEDS_STACK;
}

static bool step(void *state, struct runtime_walk *walk, enum step_result *result)
{
	struct go *go = state;
	uint64_t address = walk->address - go->bias;
	struct returns chain = { 0 };
	struct go_frame frame;
	enum way_out way = WAY_NONE;

	if (address < go->special.start || address >= go->special.end ||
	    !go_frame_at(go->file, address, &frame))
		return false;
	if (frame.kind == GO_FRAME_SWITCHING)
		way = go->arch->has_link_register ? linked_way_out_of(go, address, &frame.size)
						  : way_out_of(go, walk, frame.size);
	if (way == WAY_BY_CHAIN)
		go_find_chain(go, walk, &chain);
	else if (way == WAY_BY_LINKED_CHAIN && register_is_known(walk->registers, go->arch->fp))
		go_find_linked_chain(go, walk, frame.size, &chain);
	else if (way == WAY_BY_SAVED_CHAIN)
		go_find_saved_chain(go, walk, frame.size, &chain);
	if (frame.kind != GO_FRAME_GROWING && way != WAY_BY_SIZE && !chain.len)
		return false;
	backtrace_add(walk->frames, walk->address, walk->registers->value[go->arch->sp]);
	*result = frame.kind == GO_FRAME_GROWING ? STEP_AT_ROOT
		  : way == WAY_BY_SIZE		 ? step_by_size(go, walk, frame.size)
						 : add_callers(go, walk->frames, frame, &chain);
	if (*result == STEP_SWITCHED_STACK) {
		frame.size = frame_size_at(go, walk->frames->at[walk->frames->len - 1].address -
						       go->bias);
		chain.len = 0;
		go_find_saved_chain(go, walk, frame.size, &chain);
		*result = add_callers(go, walk->frames, frame, &chain) == STEP_AT_ROOT
				  ? STEP_AT_ROOT
				  : STEP_NEEDS_STACK;
	}
	vec_free(&chain);
	return true;
}

const struct runtime go_runtime = {
	.is_urgent = true,
	.recognise = recognise,
	.release = release,
	.step = step,
};
