/* Callgrind's format: for each function, the costs of its instructions and of its calls. */
#include <ctype.h>

#include "profile.h"

#define NO_CALLEE UINT32_MAX
#define ROOT (UINT32_MAX - 1)

struct cost {
	uint32_t function, site, callee; /* the first two may be ROOT */
	uint64_t calls, count, weight;
};

struct function_notes {
	text_id file;
	uint64_t file_address; /* the site that the file is known from */
	size_t last_sample;    /* that it was on the stack of, from 1 */
};

/* A name is spelt out only where its number is first used. */
enum name_space { OBJECT_NAMES, FILE_NAMES, FUNCTION_NAMES, NAME_SPACES };

struct callgrind {
	struct document document;
	struct profile profile;
	struct idmap costs;
	struct function_notes *functions;
	bool (*is_spelt)[NAME_SPACES]; /* by text */
	text_id root_name, unknown_name;
};

static bool begin_table(struct document *document, const struct input *input)
{
	return profile_begin_table(&((struct callgrind *)document)->profile, input);
}

static void add_row(struct document *document, const struct input *input)
{
	profile_add_row(&((struct callgrind *)document)->profile, input);
}

static struct cost *cost_at(struct callgrind *callgrind, uint32_t site, uint32_t callee)
{
	uint64_t key = (uint64_t)site << 32 | callee;
	struct cost *cost = idmap_get(&callgrind->costs, key);

	if (cost)
		return cost;
	cost = mem_zalloc(sizeof(*cost));
	cost->function = site == ROOT ? ROOT : callgrind->profile.sites.at[site].function;
	cost->site = site;
	cost->callee = callee;
	idmap_put(&callgrind->costs, key, cost);
	return cost;
}

static void charge(struct cost *cost, const struct weighed_stack *sample)
{
	cost->count += sample->count;
	cost->weight += sample->weight;
}

/*
 * Readers take a function's inclusive cost to be that of the calls to it. So every stack hangs from
 * a root, and a call to a function that is on the stack already costs nothing.
 */
static void add_sample(struct callgrind *callgrind, const struct weighed_stack *sample)
{
	const struct profile *profile = &callgrind->profile;

	for (size_t i = 0; i < sample->depth && profile->has_stacks; i++) {
		uint32_t callee = profile->sites.at[sample->sites[i]].function;
		struct cost *call = cost_at(callgrind, i ? sample->sites[i - 1] : ROOT, callee);

		call->calls += sample->count;
		if (callgrind->functions[callee].last_sample != sample->next)
			charge(call, sample);
		callgrind->functions[callee].last_sample = sample->next;
	}
	charge(cost_at(callgrind, sample->sites[sample->depth - 1], NO_CALLEE), sample);
}

/* A function is known by its file too. Its first code is the least likely to be inlined. */
static void find_files(struct callgrind *callgrind)
{
	vec_foreach(site, &callgrind->profile.sites) {
		struct function_notes *function = &callgrind->functions[site->function];

		if (site->file && (!function->file || site->address < function->file_address)) {
			function->file = site->file;
			function->file_address = site->address;
		}
	}
}

static void put_named(struct callgrind *callgrind, const char *key, enum name_space space,
		      text_id text)
{
	struct buf *out = &callgrind->document.out;

	text = text ? text : callgrind->unknown_name;
	buf_printf(out, "%s=(%u)", key, text);
	if (!callgrind->is_spelt[text][space])
		buf_printf(out, " %.*s", STR_ARG(profile_text(&callgrind->profile, text)));
	callgrind->is_spelt[text][space] = true;
	buf_add_char(out, '\n');
}

static text_id file_of(const struct callgrind *callgrind, uint32_t function)
{
	return function == ROOT ? 0 : callgrind->functions[function].file;
}

static void put_function(struct callgrind *callgrind, uint32_t number, bool is_callee)
{
	const struct profile *profile = &callgrind->profile;
	struct profile_function function = { .name = callgrind->root_name };

	if (number != ROOT)
		function = profile->functions.at[number];
	put_named(callgrind, is_callee ? "cob" : "ob", OBJECT_NAMES,
		  profile->objects.at[function.object].path);
	put_named(callgrind, is_callee ? "cfi" : "fl", FILE_NAMES, file_of(callgrind, number));
	put_named(callgrind, is_callee ? "cfn" : "fn", FUNCTION_NAMES, function.name);
}

static void put_figures(struct callgrind *callgrind, const struct cost *cost)
{
	if (weigher_unit(&callgrind->profile.weigher))
		buf_printf(&callgrind->document.out, " %ju", (uintmax_t)cost->weight);
	buf_printf(&callgrind->document.out, " %ju\n", (uintmax_t)cost->count);
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = *(struct cost *const *)left, *b = *(struct cost *const *)right;

	if (a->function != b->function)
		return COMPARE(a->function, b->function);
	return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->callee, b->callee);
}

static void put_costs(struct callgrind *callgrind)
{
	struct buf *out = &callgrind->document.out;
	VEC(struct cost *) costs = { 0 };
	text_id file = 0;

	idmap_foreach(slot, &callgrind->costs)
		vec_push(&costs, slot->value);
	vec_sort(&costs, compare_costs);
	for (size_t i = 0; i < costs.len; i++) {
		const struct cost *cost = costs.at[i];
		struct profile_site site = { 0 };

		if (cost->site != ROOT)
			site = callgrind->profile.sites.at[cost->site];
		if (!i || cost->function != costs.at[i - 1]->function) {
			buf_add_char(out, '\n');
			put_function(callgrind, cost->function, false);
			file = file_of(callgrind, cost->function);
		}
		if (!site.file)
			site.file = file_of(callgrind, cost->function);
		if (site.file != file)
			put_named(callgrind, "fi", FILE_NAMES, file = site.file);
		if (cost->callee != NO_CALLEE) {
			put_function(callgrind, cost->callee, true);
			/* After calls=0, the cost would be taken as the caller's own. */
			buf_printf(out, "calls=%ju 0 0\n",
				   (uintmax_t)(cost->calls ? cost->calls : 1));
		}
		buf_printf(out, "%#jx %u", (uintmax_t)site.address, site.line);
		put_figures(callgrind, cost);
		document_spill(&callgrind->document);
	}
	vec_free(&costs);
}

static void write_callgrind(struct document *document)
{
	struct callgrind *callgrind = (struct callgrind *)document;
	struct profile *profile = &callgrind->profile;
	const char *unit = weigher_unit(&profile->weigher);
	struct buf *out = &document->out;
	struct cost total = { 0 };
	uint32_t program;

	profile_finish(profile);
	program = profile_main_object(profile);
	callgrind->root_name = profile_intern(profile, STR("[all]"));
	callgrind->unknown_name = profile_intern(profile, STR("???"));
	callgrind->is_spelt = mem_zarray(profile->texts.entries.len, sizeof(*callgrind->is_spelt));
	callgrind->functions = mem_zarray(profile->functions.len, sizeof(*callgrind->functions));
	find_files(callgrind);
	for (struct weighed_stack sample = { 0 }; profile_next_stack(profile, &sample);) {
		add_sample(callgrind, &sample);
		charge(&total, &sample);
	}
	buf_add_text(out, "# callgrind format\nversion: 1\ncreator: pi-export\n");
	if (program)
		buf_printf(out, "cmd: %s\n",
			   profile_text(profile, profile->objects.at[program].path).ptr);
	buf_add_text(out, "positions: instr line\nevents: ");
	for (const char *letter = unit; letter && *letter; letter++)
		buf_add_char(out, isalnum((uint8_t)*letter) ? *letter : '_');
	buf_printf(out, "%ssamples\nsummary:", unit ? " " : "");
	put_figures(callgrind, &total);
	put_costs(callgrind);
}

static void release(struct document *document)
{
	struct callgrind *callgrind = (struct callgrind *)document;

	profile_free(&callgrind->profile);
	idmap_clear(&callgrind->costs, free);
	free(callgrind->functions);
	free(callgrind->is_spelt);
}

const struct document_kind callgrind_export = {
	.name = "callgrind",
	.key = "stack",
	.reads_folded = true,
	.is_legible = true,
	.size = sizeof(struct callgrind),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_callgrind,
	.release = release,
};
