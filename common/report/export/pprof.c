/* pprof's profile.proto, in gzip. A protocol buffer needs only two kinds of field here. */
#include <libdeflate.h>

#include <pi/base/diag.h>
#include <pi/base/varint.h>
#include <pi/source/units.h>

#include "profile.h"

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, GZIP_LEVEL = 1, MERGE_MIN = 1 << 16 };

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

/* Rows that have one stack and one set of labels. */
struct sample {
	uint32_t stack, labels;
	decimal count, weight;
};

struct pprof {
	struct document document;
	struct profile profile;
	struct key_columns labels;
	struct dict label_sets;	  /* each as the fields that it adds to a sample */
	struct dict label_fields; /* the number of a set, by the current table's fields */
	VEC(struct sample) samples;
	size_t merged; /* how many samples the last merge left */
	int event_at;
	bool has_waits;
	struct buf whole, message, part;
};

/* An absent field is 0. */
static void put_number(struct buf *out, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	put_varint(out, field << 3 | WIRE_NUMBER);
	put_varint(out, value);
}

static void put_bytes(struct buf *out, unsigned int field, struct str bytes)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, bytes.len);
	buf_add(out, bytes);
}

/* Empties @message. */
static void put_message(struct buf *out, unsigned int field, struct buf *message)
{
	put_bytes(out, field, buf_str(message));
	message->len = 0;
}

static bool begin_table(struct document *document, const struct input *input)
{
	struct pprof *pprof = (struct pprof *)document;

	dict_clear(&pprof->label_fields, NULL);
	pprof->event_at = find_column(input, COL_EVENT);
	return profile_begin_table(&pprof->profile, input) &&
	       key_columns_find(&pprof->labels, input, &document->options->by,
				"machine pid tid comm event op data_sym");
}

static void put_label(struct pprof *pprof, const struct column *column, struct str field)
{
	text_id key = profile_intern(&pprof->profile, str_from(column->name));
	int64_t number;

	put_number(&pprof->part, LABEL_KEY, key);
	/* pprof takes a number in a filter to mean a numeric label, and drops a 0 with no unit. */
	if (type_is_numeric(column->type) && parse_int(field, &number)) {
		put_number(&pprof->part, LABEL_NUMBER, (uint64_t)number);
		put_number(&pprof->part, LABEL_UNIT,
			   column->type == TYPE_BYTES
				   ? profile_intern(&pprof->profile, STR("bytes"))
				   : key);
	} else {
		put_number(&pprof->part, LABEL_TEXT, profile_intern(&pprof->profile, field));
	}
	put_message(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

static uint32_t number_labels(struct pprof *pprof, const struct input *input)
{
	size_t known = pprof->label_fields.entries.len;
	uint32_t *number;

	vec_foreach(at, &pprof->labels) {
		put_varint(&pprof->part, input->fields[*at].len);
		buf_add(&pprof->part, input->fields[*at]);
	}
	number =
		(uint32_t *)dict_enter(&pprof->label_fields, buf_str(&pprof->part), sizeof(*number))
			->value;
	pprof->part.len = 0;
	if (pprof->label_fields.entries.len == known)
		return *number;
	vec_foreach(at, &pprof->labels)
		if (known_field(input, *at).len)
			put_label(pprof, &input->columns.at[*at], input->fields[*at]);
	*number = dict_number(&pprof->label_sets, buf_str(&pprof->message));
	pprof->message.len = 0;
	return *number;
}

/* A counting sort, by stack. */
static struct sample *sorted_samples(const struct pprof *pprof)
{
	size_t stacks = calltree_stack_count(&pprof->profile.samples);
	size_t *starts = mem_zarray(stacks + 1, sizeof(*starts));
	struct sample *sorted = mem_resize(NULL, pprof->samples.len, sizeof(*sorted));

	vec_foreach(sample, &pprof->samples)
		starts[sample->stack + 1]++;
	for (size_t i = 1; i < stacks; i++)
		starts[i] += starts[i - 1];
	vec_foreach(sample, &pprof->samples)
		sorted[starts[sample->stack]++] = *sample;
	free(starts);
	return sorted;
}

/*
 * Leaves the samples distinct, and in order of stack. To do so now and then waits less for memory
 * than to look each row's up.
 */
static void merge_samples(struct pprof *pprof)
{
	struct sample *sorted = sorted_samples(pprof), *merged = pprof->samples.at;
	size_t *latest = mem_zarray(pprof->label_sets.entries.len, sizeof(*latest));
	size_t count = 0;

	for (const struct sample *sample = sorted; sample < sorted + pprof->samples.len; sample++) {
		size_t at = latest[sample->labels];

		if (at < count && merged[at].stack == sample->stack &&
		    merged[at].labels == sample->labels) {
			merged[at].count += sample->count;
			merged[at].weight += sample->weight;
		} else {
			latest[sample->labels] = count;
			merged[count++] = *sample;
		}
	}
	pprof->samples.len = pprof->merged = count;
	free(latest);
	free(sorted);
}

static void add_row(struct document *document, const struct input *input)
{
	struct pprof *pprof = (struct pprof *)document;
	struct profile *profile = &pprof->profile;
	uint32_t labels;

	if (!profile_add_row(profile, input))
		return;
	pprof->has_waits |= event_is_wait(known_field(input, pprof->event_at));
	labels = number_labels(pprof, input);
	vec_push(&pprof->samples,
		 (struct sample){ (uint32_t)profile->last_stack, labels, profile->last_tally.count,
				  profile->last_tally.weight });
	if (pprof->samples.len > 3 * pprof->merged + MERGE_MIN)
		merge_samples(pprof);
}

static void put_value_type(struct pprof *pprof, unsigned int field, const char *type,
			   const char *unit)
{
	put_number(&pprof->message, VALUE_TYPE, profile_intern(&pprof->profile, str_from(type)));
	put_number(&pprof->message, VALUE_UNIT, profile_intern(&pprof->profile, str_from(unit)));
	put_message(&pprof->whole, field, &pprof->message);
}

/* The last type is the one that pprof shows. */
static void put_types(struct pprof *pprof)
{
	const struct profile *profile = &pprof->profile;
	const char *type = weigher_unit(&profile->weigher), *unit = "count";
	struct tally total = profile->total;

	put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", unit);
	if (!type)
		return;
	if (weigher_is_time(&profile->weigher)) {
		unit = type;
		type = pprof->has_waits ? "wall" : "cpu";
	} else if (weigher_is_bytes(&profile->weigher)) {
		unit = type;
		type = str_is(buf_str(&profile->weigher.event), "alloc") ? "alloc_space"
									 : "inuse_space";
	}
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, type, unit);
	put_value_type(pprof, PROFILE_PERIOD_TYPE, type, unit);
	put_number(&pprof->whole, PROFILE_PERIOD,
		   total.count ? (uint64_t)(total.weight / total.count) : 0);
}

/* Those of one stack come together, so that it is encoded once and compresses to little. */
static void put_samples(struct pprof *pprof)
{
	bool has_weights = weigher_unit(&pprof->profile.weigher);
	struct tally so_far = { 0 };
	size_t at = 0;

	merge_samples(pprof);
	for (struct weighed_stack stack = { 0 }; profile_next_stack(&pprof->profile, &stack);) {
		size_t stack_size;

		for (size_t i = stack.depth; i--;)
			put_varint(&pprof->part, stack.sites[i] + 1);
		put_message(&pprof->message, SAMPLE_LOCATIONS, &pprof->part);
		stack_size = pprof->message.len;
		for (; at < pprof->samples.len && pprof->samples.at[at].stack < stack.next; at++) {
			const struct sample *sample = &pprof->samples.at[at];

			put_varint(&pprof->part, add_rounded(&so_far.count, sample->count));
			if (has_weights)
				put_varint(&pprof->part,
					   add_rounded(&so_far.weight, sample->weight));
			put_message(&pprof->message, SAMPLE_VALUES, &pprof->part);
			buf_add(&pprof->message, pprof->label_sets.entries.at[sample->labels]->key);
			put_bytes(&pprof->whole, PROFILE_SAMPLE, buf_str(&pprof->message));
			pprof->message.len = stack_size;
		}
		pprof->message.len = 0;
	}
}

/* A mapping of the whole address space tells pprof that addresses are those of the file. */
static void put_mapping(struct pprof *pprof, uint32_t object, bool is_named, bool has_lines)
{
	put_number(&pprof->message, MAPPING_ID, object);
	put_number(&pprof->message, MAPPING_LIMIT, UINT64_MAX);
	put_number(&pprof->message, MAPPING_FILE, pprof->profile.objects.at[object].path);
	put_number(&pprof->message, MAPPING_BUILD_ID, pprof->profile.objects.at[object].build_id);
	put_number(&pprof->message, MAPPING_HAS_FUNCTIONS, is_named);
	put_number(&pprof->message, MAPPING_HAS_FILES, has_lines);
	put_number(&pprof->message, MAPPING_HAS_LINES, has_lines);
	put_message(&pprof->whole, PROFILE_MAPPING, &pprof->message);
}

/* pprof takes the first for the program, and looks up the names of any that lacks them. */
static void put_mappings(struct pprof *pprof)
{
	const struct profile *profile = &pprof->profile;
	uint32_t program = profile_main_object(profile);
	struct {
		bool lacks_names, has_lines;
	} *facts = mem_zarray(profile->objects.len, sizeof(*facts));

	vec_foreach(site, &profile->sites) {
		facts[site->object].lacks_names |= !profile->functions.at[site->function].is_named;
		facts[site->object].has_lines |= site->line != 0;
	}
	if (program)
		put_mapping(pprof, program, !facts[program].lacks_names, facts[program].has_lines);
	for (uint32_t i = 1; i < profile->objects.len; i++)
		if (i != program)
			put_mapping(pprof, i, !facts[i].lacks_names, facts[i].has_lines);
	free(facts);
}

/*
 * To pprof the file is the function's, so ours is one function for each file that it has code from.
 */
static uint64_t enter_function(struct pprof *pprof, struct dict *functions,
			       const struct profile_site *site)
{
	const text_id key[] = { pprof->profile.functions.at[site->function].name, site->file };
	size_t count = functions->entries.len;
	uint64_t id = dict_number(functions, BYTES_OF(key)) + 1;

	if (id > count) {
		/* With a system name too, it would demangle the name again and cut it short. */
		put_number(&pprof->message, FUNCTION_ID, id);
		put_number(&pprof->message, FUNCTION_NAME, key[0]);
		put_number(&pprof->message, FUNCTION_FILE, key[1]);
		put_message(&pprof->whole, PROFILE_FUNCTION, &pprof->message);
	}
	return id;
}

static void put_locations(struct pprof *pprof)
{
	const struct profile *profile = &pprof->profile;
	struct dict functions = { 0 };

	for (size_t i = 0; i < profile->sites.len; i++) {
		const struct profile_site *site = &profile->sites.at[i];

		put_number(&pprof->part, LINE_FUNCTION, enter_function(pprof, &functions, site));
		put_number(&pprof->part, LINE_NUMBER, site->line);
		put_number(&pprof->message, LOCATION_ID, i + 1);
		put_number(&pprof->message, LOCATION_MAPPING, site->object);
		put_number(&pprof->message, LOCATION_ADDRESS, site->address);
		put_message(&pprof->message, LOCATION_LINE, &pprof->part);
		put_message(&pprof->whole, PROFILE_LOCATION, &pprof->message);
	}
	dict_clear(&functions, NULL);
}

static void put_gzip(struct buf *out, struct str bytes)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	size_t room;

	if (!compressor) {
		diag_error("cannot compress: out of memory");
		return;
	}
	room = libdeflate_gzip_compress_bound(compressor, bytes.len);
	out->len += libdeflate_gzip_compress(compressor, bytes.ptr, bytes.len,
					     buf_reserve(out, room), room);
	libdeflate_free_compressor(compressor);
}

static void write_pprof(struct document *document)
{
	struct pprof *pprof = (struct pprof *)document;
	const struct profile *profile = &pprof->profile;

	profile_finish(&pprof->profile);
	put_types(pprof);
	put_samples(pprof);
	put_mappings(pprof);
	put_locations(pprof);
	vec_foreach(text, &profile->texts.entries)
		put_bytes(&pprof->whole, PROFILE_STRING, (*text)->key);
	put_number(&pprof->whole, PROFILE_TIME, profile->first_time);
	put_number(&pprof->whole, PROFILE_DURATION, profile->last_time - profile->first_time);
	put_gzip(&document->out, buf_str(&pprof->whole));
}

static void release(struct document *document)
{
	struct pprof *pprof = (struct pprof *)document;

	profile_free(&pprof->profile);
	vec_free(&pprof->labels);
	dict_clear(&pprof->label_sets, NULL);
	dict_clear(&pprof->label_fields, NULL);
	vec_free(&pprof->samples);
	buf_free(&pprof->whole);
	buf_free(&pprof->message);
	buf_free(&pprof->part);
}

const struct document_kind pprof_export = {
	.name = "pprof",
	.takes = TAKES_BY,
	.key = "stack",
	.reads_folded = true,
	.size = sizeof(struct pprof),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_pprof,
	.release = release,
};
