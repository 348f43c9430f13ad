/* gprof's gmon.out: histograms of one program's addresses, and the arcs of its calls. */
#include <sys/gmon_out.h>
#include <sys/param.h>

#include <pi/base/diag.h>

#include "profile.h"

/* gprof tells addresses apart by twos. Only blocks that have samples are written. */
enum { BIN_SIZE = 2, BINS = 512, BLOCK_SIZE = BINS * BIN_SIZE };

struct block {
	uint64_t address;
	uint32_t ticks[BINS];
};

struct arc {
	uint64_t from, to;
	uint64_t ticks;
};

struct gmon {
	struct document document;
	struct profile profile;
	struct dict blocks, arcs;
	bool *is_program; /* by object */
	uint32_t rate;	  /* ticks in a second, or 1 where they are no time */
	long double ticks_per_weight;
};

static bool begin_table(struct document *document, const struct input *input)
{
	struct profile *profile = &((struct gmon *)document)->profile;

	if (!profile_begin_table(profile, input))
		return false;
	/* Names are gprof's own business, and those of inlined calls would hide the locations. */
	profile->at.names = profile->at.locations;
	return true;
}

static void add_row(struct document *document, const struct input *input)
{
	profile_add_row(&((struct gmon *)document)->profile, input);
}

static bool is_named_program(const struct gmon *gmon, const struct profile_object *object)
{
	const struct profiled_program *program = &gmon->document.options->program;
	struct build_id id;

	return build_id_parse(profile_text(&gmon->profile, object->build_id), &id) &&
	       build_id_equal(&id, &program->id) &&
	       (id.len || str_is(profile_text(&gmon->profile, object->path), program->path));
}

static bool choose_program(struct gmon *gmon)
{
	const struct profile *profile = &gmon->profile;
	const char *path = gmon->document.options->program.path;
	uint32_t likeliest = profile_main_object(profile);
	bool is_found = false;

	gmon->is_program = mem_zarray(profile->objects.len, sizeof(bool));
	for (uint32_t i = 1; i < profile->objects.len; i++) {
		gmon->is_program[i] =
			path ? is_named_program(gmon, &profile->objects.at[i]) : i == likeliest;
		is_found |= gmon->is_program[i];
	}
	if (is_found && !path)
		diag_hint("this is for %s",
			  profile_text(profile, profile->objects.at[likeliest].path).ptr);
	if (is_found || !profile->sites.len)
		return true;
	if (profile->objects.len == 1)
		diag_error(
			"the input has no locations; keep the column 'loc' or 'stack_loc', as pi-prof and pi-sym give them");
	else if (path)
		diag_error("no sample is in %s, or in this build of it", path);
	else
		diag_error("no sample is in a program; name the library to profile");
	return false;
}

/* A tick is the mean sample, so a bin's 16 bits go far. gprof adds bins up in an int. */
static void choose_tick(struct gmon *gmon)
{
	struct tally total = gmon->profile.total;
	long double ticks = MIN((long double)total.count / NS_PER_SECOND, INT32_MAX / 2);
	long double weight = (long double)total.weight / NS_PER_SECOND;

	gmon->ticks_per_weight = weight > 0 ? ticks / weight : 0;
	gmon->rate = 1;
	if (!weigher_is_time(&gmon->profile.weigher))
		return;
	gmon->rate = (uint32_t)MAX(MIN(gmon->ticks_per_weight, 1) * NS_PER_SECOND + 0.5L, 1);
	gmon->ticks_per_weight = (long double)gmon->rate / NS_PER_SECOND;
}

static void add_ticks(struct gmon *gmon, uint64_t address, uint64_t ticks)
{
	uint64_t start = address / BLOCK_SIZE * BLOCK_SIZE;
	struct block *block =
		(struct block *)dict_enter(&gmon->blocks, BYTES_OF(start), sizeof(*block))->value;

	block->address = start;
	block->ticks[address % BLOCK_SIZE / BIN_SIZE] += (uint32_t)ticks;
}

static void add_arc(struct gmon *gmon, uint64_t from, uint64_t to, uint64_t ticks)
{
	const uint64_t key[] = { from, to };
	struct arc *arc = (struct arc *)dict_enter(&gmon->arcs, BYTES_OF(key), sizeof(*arc))->value;

	*arc = (struct arc){ from, to, arc->ticks + ticks };
}

/* Time in a library or the kernel goes to the program's innermost frame. False if it has none. */
static bool add_sample(struct gmon *gmon, const struct weighed_stack *sample, uint64_t ticks)
{
	uint64_t caller = 0;

	for (size_t i = 0; i < sample->depth; i++) {
		const struct profile_site *site = &gmon->profile.sites.at[sample->sites[i]];

		if (!gmon->is_program[site->object] || !site->address)
			continue;
		if (caller && ticks)
			add_arc(gmon, caller, site->address, ticks);
		caller = site->address;
	}
	if (caller)
		add_ticks(gmon, caller, ticks);
	return caller;
}

static void add_samples(struct gmon *gmon)
{
	uint64_t weight = 0, ticks = 0, count = 0, elsewhere = 0;

	for (struct weighed_stack sample = { 0 }; profile_next_stack(&gmon->profile, &sample);) {
		uint64_t due = (uint64_t)((weight + sample.weight) * gmon->ticks_per_weight + 0.5L);

		count += sample.count;
		if (add_sample(gmon, &sample, due - ticks)) {
			weight += sample.weight;
			ticks = due;
		} else {
			elsewhere += sample.count;
		}
	}
	if (elsewhere)
		diag_loss("%ju of %ju samples have no frame in the program, and are left out",
			  (uintmax_t)elsewhere, (uintmax_t)count);
}

/* In the program's order of bytes, which for all that we sample is the lowest first. */
static void put_word(struct buf *out, uint64_t value, size_t size)
{
	for (; size--; value >>= 8)
		buf_add_char(out, (char)value);
}

static void put_address(struct gmon *gmon, uint64_t address)
{
	const struct profiled_program *program = &gmon->document.options->program;

	put_word(&gmon->document.out, address,
		 program->path ? program->word_size : sizeof(address));
}

/* Takes from each bin what fits in a record. gprof adds up records of the same addresses. */
static bool put_histogram(struct gmon *gmon, struct block *block)
{
	const char *unit = weigher_is_time(&gmon->profile.weigher) ? "seconds" : "samples";
	struct buf *out = &gmon->document.out;
	bool has_more = false;

	buf_add_char(out, GMON_TAG_TIME_HIST);
	put_address(gmon, block->address);
	put_address(gmon, block->address + BLOCK_SIZE);
	put_word(out, BINS, 4);
	put_word(out, gmon->rate, 4);
	buf_add_text(out, unit);
	buf_fill(out, '\0', sizeof((struct gmon_hist_hdr){ 0 }.dimen) - strlen(unit));
	buf_add_char(out, unit[0]);
	for (size_t bin = 0; bin < BINS; bin++) {
		uint32_t ticks = MIN(block->ticks[bin], UINT16_MAX);

		put_word(out, ticks, 2);
		block->ticks[bin] -= ticks;
		has_more |= block->ticks[bin] != 0;
	}
	document_spill(&gmon->document);
	return has_more;
}

static void put_arc(struct gmon *gmon, const struct arc *arc)
{
	buf_add_char(&gmon->document.out, GMON_TAG_CG_ARC);
	put_address(gmon, arc->from);
	put_address(gmon, arc->to);
	put_word(&gmon->document.out, MIN(arc->ticks, UINT32_MAX), 4);
}

static void write_gmon(struct document *document)
{
	struct gmon *gmon = (struct gmon *)document;

	profile_finish(&gmon->profile);
	if (!choose_program(gmon))
		return;
	choose_tick(gmon);
	add_samples(gmon);
	buf_add_text(&document->out, GMON_MAGIC);
	put_word(&document->out, GMON_VERSION, 4);
	buf_fill(&document->out, '\0', sizeof((struct gmon_hdr){ 0 }.spare));
	if (!gmon->blocks.entries.len)
		add_ticks(gmon, 0, 0);
	vec_foreach(entry, &gmon->blocks.entries)
		while (put_histogram(gmon, (struct block *)(*entry)->value))
			;
	vec_foreach(entry, &gmon->arcs.entries)
		put_arc(gmon, (struct arc *)(*entry)->value);
	/* Without any, gprof refuses to run unless it is given -p. */
	if (!gmon->arcs.entries.len)
		put_arc(gmon, &(struct arc){ 0 });
}

static void release(struct document *document)
{
	struct gmon *gmon = (struct gmon *)document;

	profile_free(&gmon->profile);
	dict_clear(&gmon->blocks, NULL);
	dict_clear(&gmon->arcs, NULL);
	free(gmon->is_program);
}

const struct document_kind gmon_export = {
	.name = "gmon",
	.takes = TAKES_PROGRAM,
	.key = "loc",
	.size = sizeof(struct gmon),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_gmon,
	.release = release,
};
