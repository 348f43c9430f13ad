/*
 * Where a function's indirect jumps can lead. Two kinds are proven:
 *
 * - A jump to a word that was loaded, passed in or returned. That is a label only if the file holds
 *   the label's address, and so it is among the entrances.
 * - A jump to a case of a switch, in a form whose table the decoder can read.
 *
 * A jump to any other result of arithmetic may lead anywhere. So may every jump of a function that
 * takes the address of one of its labels, since it can add to that and store the sum.
 */
#include <pi/arch/flow/flow.h>

/* A function that takes more work than this is not proven. */
enum { ROUNDS_MAX = 64 };

struct proof {
	struct sweep *sweep;
	const struct elf_file *file;
	const struct entrances *entrances;
	struct idmap slots; /* those of the frame that may hold a result of arithmetic */
	uint32_t at_jumps;  /* the registers that may be computed at any indirect jump */
	bool has_changed;
};

/* Whether the word that is @skip bytes into the slot of @step may be a result of arithmetic. */
static bool slot_is_computed(const struct proof *proof, const struct step *step, uint32_t skip)
{
	return step->has_slot && idmap_get(&proof->slots, (uint32_t)step->displacement + skip);
}

static void note_store(struct proof *proof, const struct step *step, uint8_t reg, uint32_t skip)
{
	if (step->computed >> reg & 1)
		proof->has_changed |=
			!idmap_put(&proof->slots, (uint32_t)step->displacement + skip, proof);
}

/* The registers that may hold a result of arithmetic once @step has run. */
static uint32_t computed_after(const struct proof *proof, const struct step *step)
{
	uint32_t before = step->computed, after = before | step->written;
	bool is_computed;

	if (step->move == MOVES_COPY)
		is_computed = before >> step->from & 1;
	else if (step->move == MOVES_EITHER)
		is_computed = (before >> step->from | before >> step->to) & 1;
	else if (step->move == MOVES_WORD || (step->move == MOVES_ENTRY && !proof->file->is_64bit))
		is_computed = slot_is_computed(proof, step, 0);
	else
		return after;
	if (step->is_pair && !slot_is_computed(proof, step, sizeof(uint64_t)))
		after &= ~(1U << step->other);
	return is_computed ? after : after & ~(1U << step->to);
}

static void merge(struct proof *proof, uint32_t *registers, uint32_t more)
{
	proof->has_changed |= (more & ~*registers) != 0;
	*registers |= more;
}

/* Carries results of arithmetic along each edge once. Returns false if one reaches a jump. */
static bool spread_results(struct proof *proof)
{
	const uint32_t return_value = 1U << arch_of_file(proof->file)->calls->result;
	struct step *steps = proof->sweep->steps.at, *end = steps + proof->sweep->steps.len;

	for (struct step *step = steps; step < end; step++) {
		struct step *target = sweep_target(proof->sweep, step);
		uint32_t after;

		if (step->is_table_target || (step != steps && !step->is_direct_target &&
					      entrances_have(proof->entrances, step->address)))
			step->computed |= proof->at_jumps;
		after = computed_after(proof, step);
		if (step->move == MOVES_TO_SLOT) {
			note_store(proof, step, step->from, 0);
			if (step->is_pair)
				note_store(proof, step, step->other, sizeof(uint64_t));
		}
		if (step->passage == PASSES_BY_POINTER) {
			if (step->from == REGISTER_NONE ? slot_is_computed(proof, step, 0)
							: after >> step->from & 1)
				return false;
			merge(proof, &proof->at_jumps, after);
		}
		/* A function that calls itself starts afresh. */
		if (target && !(target == steps && step->passage == PASSES_BY_CALL))
			merge(proof, &target->computed, after);
		if (step_can_go_on(step) && step + 1 < end &&
		    step[1].address == step->address + step->length)
			step[1].computed |=
				step->passage == PASSES_BY_CALL ? after & ~return_value : after;
	}
	return true;
}

static bool prove(struct proof *proof, const struct flow_rules *rules)
{
	struct sweep *sweep = proof->sweep;

	sweep_index(sweep);
	if (!rules->accept_switches(sweep, proof->file))
		return false;
	vec_foreach(mention, &sweep->mentions)
		if (*mention != sweep->steps.at[0].address && idmap_get(&sweep->index, *mention))
			return false;
	for (int round = 0; round < ROUNDS_MAX; round++) {
		proof->has_changed = false;
		if (!spread_results(proof))
			return false;
		if (!proof->has_changed)
			return true;
	}
	return false;
}

bool prove_indirect_jumps(struct sweep *sweep, const struct flow *flow)
{
	struct proof proof = { .sweep = sweep, .file = flow->file, .entrances = flow->entrances };
	bool has_jump = false, is_proven;

	vec_foreach(step, &sweep->steps)
		has_jump |= step->passage == PASSES_BY_POINTER;
	is_proven = !has_jump || prove(&proof, flow->rules);
	idmap_clear(&proof.slots, NULL);
	return is_proven;
}
