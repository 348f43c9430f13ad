/* Finding one's way among the steps of a function. */
#include <pi/arch/flow/flow.h>

struct step *sweep_target(const struct sweep *sweep, const struct step *step)
{
	return step_has_direct_target(step) ? idmap_get(&sweep->index, step->target) : NULL;
}

void sweep_index(struct sweep *sweep)
{
	/* Where parts overlap, the function's own steps count. */
	for (size_t i = sweep->steps.len; i--;)
		idmap_put(&sweep->index, sweep->steps.at[i].address, &sweep->steps.at[i]);
	vec_foreach(step, &sweep->steps) {
		struct step *target = sweep_target(sweep, step);

		if (target)
			target->is_direct_target = true;
	}
}

void sweep_free(struct sweep *sweep)
{
	vec_free(&sweep->steps);
	vec_free(&sweep->anchors);
	vec_free(&sweep->mentions);
	vec_free(&sweep->words);
	idmap_clear(&sweep->index, NULL);
}
