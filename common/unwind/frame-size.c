/*
 * The size of a frame, from its function's code. Unwind rules stop following the stack pointer once
 * a function has set its frame pointer, but most frames still have one size at each instruction.
 */
#include <pi/arch/decoder.h>

#include "internal.h"

/* A size is the canonical frame address less the stack pointer, or one of these. */
enum { UNREACHED = 0, VARIES = -1 };

enum { CODE_SIZE_MAX = 64 << 10, PASSES_MAX = 32 };

struct analysis {
	const struct arch *arch;
	struct address_range function;
	int32_t size_at_fp;
	VEC(struct operation) operations;
	int32_t *sizes;		/* before the instruction at each byte of the function */
	int32_t size_at_switch; /* at the computed jumps, other than tail calls */
	bool has_changed;
};

static int32_t *size_at(const struct analysis *analysis, uint64_t address)
{
	const struct address_range *function = &analysis->function;

	return address >= function->start && address < function->end
		       ? &analysis->sizes[address - function->start]
		       : NULL;
}

static void merge(struct analysis *analysis, int32_t *known, int32_t size)
{
	if (!known || size == UNREACHED || *known == size || *known == VARIES)
		return;
	*known = *known == UNREACHED ? size : VARIES;
	analysis->has_changed = true;
}

static int32_t size_after(const struct analysis *analysis, const struct operation *operation,
			  int64_t size)
{
	const struct arch *arch = analysis->arch;

	if (operation->erased & REGISTER_BIT(arch->sp))
		return VARIES;
	for (size_t i = 0; i < operation->effect_count; i++) {
		const struct effect *effect = &operation->effects[i];
		const struct sum *sum = &effect->sum;

		if (effect->reg != arch->sp || effect->kind == EFFECT_STORE)
			continue;
		if (effect->kind != EFFECT_SUM || sum->index != REGISTER_NONE ||
		    sum->displacement != (int32_t)sum->displacement)
			return VARIES;
		if (sum->base == arch->fp)
			size = analysis->size_at_fp;
		else if (sum->base != arch->sp || size == VARIES)
			return VARIES;
		size -= sum->displacement;
		if (size <= 0 || size > FRAME_SIZE_MAX)
			return VARIES;
	}
	return (int32_t)size;
}

static void follow(struct analysis *analysis, const struct operation *operation)
{
	int32_t size = *size_at(analysis, operation->address);
	enum control control = operation->control;

	if (size == UNREACHED || control == CONTROL_END)
		return;
	size = size_after(analysis, operation, size);
	if (control == CONTROL_BRANCH || control == CONTROL_JUMP)
		merge(analysis, size_at(analysis, operation->target), size);
	if (control != CONTROL_JUMP && control != CONTROL_COMPUTED_JUMP)
		merge(analysis, size_at(analysis, operation->address + operation->length), size);
	if (control == CONTROL_COMPUTED_JUMP && size != -analysis->arch->calls->stack_at_entry)
		merge(analysis, &analysis->size_at_switch, size);
}

/* Carries sizes along every path. Returns false if they have not settled in time. */
static bool settle(struct analysis *analysis)
{
	for (int pass = 0; pass < PASSES_MAX; pass++) {
		analysis->has_changed = false;
		vec_foreach(operation, &analysis->operations)
			follow(analysis, operation);
		if (!analysis->has_changed)
			return true;
	}
	return false;
}

/* Code that no direct path reaches is taken for the cases of the function's switches. */
static bool settle_cases(struct analysis *analysis)
{
	int32_t size = analysis->size_at_switch;

	vec_foreach(operation, &analysis->operations) {
		int32_t *known = size_at(analysis, operation->address);

		if (*known == UNREACHED && operation->control != CONTROL_PADDING)
			*known = size;
		follow(analysis, operation);
	}
	return settle(analysis) && analysis->size_at_switch == size;
}

static bool decode(struct analysis *analysis, const struct elf_file *file, size_t size)
{
	const struct arch *arch = analysis->arch;
	uint64_t start = analysis->function.start;
	struct operation operation;
	struct buf code = { 0 };
	size_t at = 0;

	code.len = elf_file_read(file, start, buf_reserve(&code, size), size);
	for (; at < code.len &&
	       arch->decoder->describe(arch, str_skip(buf_str(&code), at), start + at, &operation);
	     at += operation.length)
		vec_push(&analysis->operations, operation);
	buf_free(&code);
	return at == size;
}

/* A function's cold part has an extent of its own, but starts with the frame already made. */
static bool is_entry(struct elf_file *file, const struct arch *arch, uint64_t address)
{
	int32_t offset;
	uint8_t reg;

	return cfi_frame_address(file, arch, address, &reg, &offset) && reg == arch->sp &&
	       offset == -arch->calls->stack_at_entry;
}

int32_t frame_size_at(struct elf_file *file, const struct arch *arch, uint64_t address,
		      int32_t size_at_fp)
{
	struct analysis analysis = { .arch = arch, .size_at_fp = size_at_fp };
	struct address_range *function = &analysis.function;
	int32_t size = VARIES;

	/* In 32-bit code a function may pop what its caller pushed. */
	if (!arch->decoder || arch->word_size != sizeof(uint64_t) ||
	    !elf_file_function_range(file, address - 1, function) ||
	    function->end - function->start > CODE_SIZE_MAX || address < function->start ||
	    address >= function->end || !is_entry(file, arch, function->start))
		return 0;
	analysis.sizes = mem_zalloc((function->end - function->start) * sizeof(*analysis.sizes));
	analysis.sizes[0] = -arch->calls->stack_at_entry;
	if (decode(&analysis, file, function->end - function->start) && settle(&analysis) &&
	    settle_cases(&analysis))
		size = *size_at(&analysis, address);
	free(analysis.sizes);
	vec_free(&analysis.operations);
	return size == VARIES ? 0 : size;
}
