/*
 * Which instruction ran before another. Each function is swept once from its start. An instruction
 * has a known predecessor only if nothing else can lead to it.
 */
#include <sys/param.h>

#include <pi/arch/flow/flow.h>
#include <pi/elf/pointers.h>

enum {
	FUNCTION_SIZE_MAX = 4 << 20,
	NEIGHBOURS_SIZE_MAX = 8 << 20, /* together */
};

struct function {
	struct address_range range;
	/* For each byte, how far back the only instruction that leads to it starts, or 0. */
	uint8_t distances[];
};

struct survey {
	struct elf_file *file;
	const struct flow_rules *rules;
	struct address_range range;
	struct sweep sweep;
	size_t own_steps;
	VEC(uint64_t) targets;	 /* where direct jumps lead in the function */
	struct idmap neighbours; /* those that have been swept, by their starts */
	uint64_t neighbours_size;
};

static bool find_range(struct elf_file *file, uint64_t address, struct address_range *range)
{
	return elf_file_function_range(file, address, range) &&
	       range->end - range->start <= FUNCTION_SIZE_MAX;
}

/* Returns whether @sweep jumps past the start of the function. */
static bool note_targets(struct survey *survey, const struct sweep *sweep)
{
	bool enters = false;

	vec_foreach(step, &sweep->steps) {
		if (step_has_direct_target(step) && range_holds(survey->range, step->target)) {
			vec_push(&survey->targets, step->target);
			enters |= step->target != survey->range.start;
		}
	}
	return enters;
}

/*
 * Sweeps the function around @address, and returns where it ends. It is a part of the surveyed one
 * if either jumps into the middle of the other, as the cold paths that a compiler moves away do.
 */
static uint64_t visit_neighbour(struct survey *survey, uint64_t address, bool is_jumped_to)
{
	struct address_range range;
	struct sweep other = { 0 };
	bool enters;

	if (!find_range(survey->file, address, &range))
		return address + 1;
	if (range.start == survey->range.start || survey->neighbours_size > NEIGHBOURS_SIZE_MAX ||
	    idmap_put(&survey->neighbours, range.start, survey))
		return range.end;
	survey->neighbours_size += range.end - range.start;
	survey->rules->sweep(&other, survey->file, range);
	enters = note_targets(survey, &other);
	if (enters || (is_jumped_to && (address != range.start || other.has_thunk)))
		survey->rules->sweep(&survey->sweep, survey->file, range);
	sweep_free(&other);
	return range.end;
}

static void visit_neighbours(struct survey *survey)
{
	struct address_range range = survey->range;
	uint64_t reach = survey->rules->short_jump_reach;

	for (size_t i = 0; i < survey->own_steps; i++) {
		struct step step = survey->sweep.steps.at[i];

		if (step_has_direct_target(&step) && step.passage != PASSES_BY_CALL &&
		    !range_holds(range, step.target))
			visit_neighbour(survey, step.target, true);
	}
	/* The entrances leave out short jumps, which only the nearest functions can make. */
	for (uint64_t at = range.start - MIN(range.start, reach); at < range.start;)
		at = MAX(visit_neighbour(survey, at, false), at + 1);
	for (uint64_t at = range.end; at - range.end < reach;)
		at = MAX(visit_neighbour(survey, at, false), at + 1);
}

static void distrust(struct function *function, uint64_t address)
{
	if (range_holds(function->range, address))
		function->distances[address - function->range.start] = 0;
}

/*
 * A jump into the middle of an instruction skips a prefix, or shows that the sweep took data for
 * code. The sweep is wrong until the instructions from there fall into step with it again.
 */
static void distrust_stray_path(struct function *function, const struct survey *survey,
				bool *is_visited, uint64_t address)
{
	size_t length;

	while (survey->rules->length_at && range_holds(function->range, address) &&
	       !is_visited[address - function->range.start] &&
	       (length = survey->rules->length_at(survey->file, address))) {
		is_visited[address - function->range.start] = true;
		while (length--)
			distrust(function, ++address);
	}
}

static void find_predecessors(struct function *function, const struct survey *survey,
			      const struct entrances *entrances)
{
	uint64_t start = function->range.start;
	bool *is_visited = mem_zarray(function->range.end - start, sizeof(*is_visited));
	const struct step *steps = survey->sweep.steps.at;
	bool is_in_gap = false;

	for (size_t i = 0; i < survey->own_steps; i++)
		is_visited[steps[i].address - start] = true;
	for (size_t i = 1; i < survey->own_steps; i++) {
		const struct step *previous = &steps[i - 1];

		/* What follows a call and its padding may be where an exception lands. */
		is_in_gap = !step_can_go_on(previous) || previous->passage == PASSES_BY_CALL ||
			    (is_in_gap && previous->passage == PASSES_ON_IDLY);
		if (!is_in_gap && !steps[i].is_table_target &&
		    !entrances_have(entrances, steps[i].address))
			function->distances[steps[i].address - start] = previous->length;
	}
	vec_foreach(mention, &survey->sweep.mentions)
		distrust(function, *mention);
	vec_foreach(target, &survey->targets) {
		distrust(function, *target);
		distrust_stray_path(function, survey, is_visited, *target);
	}
	free(is_visited);
}

static struct function *survey_function(const struct flow *flow, struct address_range range)
{
	struct function *function = mem_zalloc(sizeof(*function) + (range.end - range.start));
	struct survey survey = { .file = flow->file, .rules = flow->rules, .range = range };

	function->range = range;
	/* Behind bytes that are no instruction there may be a jump to anywhere. */
	if (flow->rules->sweep(&survey.sweep, flow->file, range)) {
		survey.own_steps = survey.sweep.steps.len;
		note_targets(&survey, &survey.sweep);
		visit_neighbours(&survey);
		if (survey.neighbours_size <= NEIGHBOURS_SIZE_MAX &&
		    prove_indirect_jumps(&survey.sweep, flow))
			find_predecessors(function, &survey, flow->entrances);
	}
	sweep_free(&survey.sweep);
	vec_free(&survey.targets);
	idmap_clear(&survey.neighbours, NULL);
	return function;
}

bool flow_predecessor(struct flow *flow, uint64_t address, uint64_t *previous)
{
	struct function *function;
	struct address_range range;

	if (!find_range(flow->file, address, &range) || address == range.start)
		return false;
	if (!flow->entrances)
		flow->entrances = entrances_find(flow->file, flow->rules);
	function = idmap_get(&flow->functions, range.start);
	if (!function || !range_holds(function->range, address)) {
		function = survey_function(flow, range);
		free(idmap_put(&flow->functions, range.start, function));
	}
	*previous = address - function->distances[address - range.start];
	return *previous != address;
}

static void free_flow(void *data)
{
	struct flow *flow = data;

	idmap_clear(&flow->functions, free);
	idmap_clear(&flow->sites, free);
	free(flow->entrances);
	free(flow);
}

struct flow *flow_of(struct elf_file *file, const struct flow_rules *rules)
{
	struct flow fresh = { .file = file, .rules = rules };

	if (!file->code_cache.data) {
		fresh.has_text_relocations = elf_file_has_text_relocations(file);
		file->code_cache = (struct elf_cache){ mem_dup(&fresh, sizeof(fresh)), free_flow };
	}
	return file->code_cache.data;
}
