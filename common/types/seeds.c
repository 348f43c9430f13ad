/* Where the analysis starts from: the registers that DWARF says hold typed pointers. */
#include "analysis.h"

enum { SEEDS_MAX = 1 << 20, STEPS_MAX = 1 << 25, LOOK_BACK_MAX = 64 };

struct gathering {
	struct analysis *analysis;
	uint64_t *written; /* for each instruction, the registers that may be new just before it */
	size_t steps;
};

/* Whether all that @operation does to @reg is to copy another register to it, plus a constant. */
static const struct sum *copy_into(const struct arch *arch, const struct operation *operation,
				   uint8_t reg)
{
	const struct effect *effect = &operation->effects[0];
	const struct sum *sum = &effect->sum;

	return operation->effect_count == 1 && effect->kind == EFFECT_SUM && effect->reg == reg &&
			       effect->width == arch->word_size && sum->base != REGISTER_NONE &&
			       sum->base != arch->sp && sum->index == REGISTER_NONE
		       ? sum
		       : NULL;
}

/*
 * A variable's location often starts well after its value was made, or in a copy. Within one block
 * nothing can have tested the object's type since, so it had that type all along.
 */
static void plant_earlier(struct gathering *gathering, struct seed seed)
{
	struct analysis *analysis = gathering->analysis;
	uint32_t first = analysis->blocks.at[analysis->block_of[seed.at]].first, start = seed.at;

	for (; start - seed.at < LOOK_BACK_MAX; seed.at--) {
		const struct sum *copy;

		if (seed.at > first && !(gathering->written[seed.at] & REGISTER_BIT(seed.reg)))
			continue;
		if (seed.at < start)
			vec_push(&analysis->seeds, seed);
		copy = seed.at > first ? copy_into(analysis->arch, &analysis->code.at[seed.at - 1],
						   seed.reg)
				       : NULL;
		if (!copy || __builtin_sub_overflow(seed.pointee.offset, copy->displacement,
						    &seed.pointee.offset))
			return;
		seed.reg = copy->base;
		seed.pointee.is_lone |= copy->displacement != 0;
	}
}

/* Plants @pointee at the start of @code, and again wherever the flow may have lost it. */
static void plant(struct gathering *gathering, struct address_range code, uint8_t reg,
		  struct pointee pointee)
{
	struct analysis *analysis = gathering->analysis;
	uint32_t first = instruction_from(analysis, code.start);

	for (uint32_t at = first; at < analysis->code.len && analysis->seeds.len < SEEDS_MAX &&
				  gathering->steps++ < STEPS_MAX;
	     at++) {
		uint64_t address = analysis->code.at[at].address;

		if (address >= code.end && (address != code.start || code.end < code.start))
			break;
		if (at == first || (gathering->written[at] & REGISTER_BIT(reg)))
			vec_push(&analysis->seeds, (struct seed){ at, reg, pointee });
		if (at == first)
			plant_earlier(gathering, (struct seed){ at, reg, pointee });
	}
}

static void plant_local(struct gathering *gathering, const struct local *local)
{
	const struct arch *arch = gathering->analysis->arch;
	uint64_t size = local->piece_size ? local->piece_size : local->type->size;
	struct pointees pointees = { 0 };

	if (local->reg >= arch->register_count || local->reg == arch->sp || local->reg == arch->ip)
		return;
	/* gcc also says that a word is in memory when something there merely has the same value. */
	if (local->is_in_memory && !local->piece_size && size > arch->word_size)
		pointees.at[pointees.count++] = (struct pointee){ local->type, .is_lone = true };
	else if (!local->is_in_memory && size == arch->word_size)
		pointees_at(local->type, local->piece_offset, arch->word_size, &pointees);
	for (size_t i = 0; i < pointees.count && local->offset != INT32_MIN; i++) {
		/*
		 * A pointer at a distance from a register is often to a member, and so is "this".
		 */
		pointees.at[i].is_lone |= local->offset || str_is(str_from(local->name), "this");
		pointees.at[i].offset = -local->offset;
		plant(gathering, local->code, local->reg, pointees.at[i]);
	}
}

static void plant_goroutine(struct gathering *gathering)
{
	const struct analysis *analysis = gathering->analysis;
	struct type *type = debug_type_named(analysis->typing->debug, STR("runtime.g"));
	uint8_t reg = analysis->arch->calls->goroutine;

	/* Functions written in assembly have no variables, and may use the register freely. */
	if (type && reg != REGISTER_NONE && analysis->info.locals.len)
		plant(gathering, (struct address_range){ 0, UINT64_MAX }, reg,
		      (struct pointee){ type, .is_lone = true });
}

/* Sorts the seeds by instruction. Those of one keep their order, so inner scopes come last. */
static void index_seeds(struct analysis *analysis)
{
	struct seed *sorted = mem_zarray(analysis->seeds.len + 1, sizeof(*sorted));
	uint32_t *first = mem_zarray(analysis->code.len + 2, sizeof(*first));

	vec_foreach(seed, &analysis->seeds)
		first[seed->at + 2]++;
	for (size_t at = 2; at < analysis->code.len + 2; at++)
		first[at] += first[at - 1];
	vec_foreach(seed, &analysis->seeds)
		sorted[first[seed->at + 1]++] = *seed;
	free(analysis->seeds.at);
	analysis->seeds.at = sorted;
	analysis->seeds.cap = analysis->seeds.len;
	analysis->first_seed = first;
}

void seeds_gather(struct analysis *analysis)
{
	struct gathering gathering = { analysis, mem_zarray(analysis->code.len, sizeof(uint64_t)),
				       0 };

	for (uint32_t at = 0; at < analysis->code.len; at++)
		gathering.written[at] = analysis->blocks.at[analysis->block_of[at]].first == at
						? UINT64_MAX
						: registers_written(analysis, at - 1);
	vec_foreach(local, &analysis->info.locals) {
		plant_local(&gathering, local);
		if (local->is_in_memory)
			spans_add(&analysis->in_memory, local->code.start, local->code.end,
				  local - analysis->info.locals.at);
	}
	if (analysis->info.language == LANGUAGE_GO)
		plant_goroutine(&gathering);
	spans_sort(&analysis->in_memory, NULL, NULL);
	index_seeds(analysis);
	free(gathering.written);
}
