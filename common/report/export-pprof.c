/* pprof's profile.proto, in gzip. A protocol buffer needs only two kinds of field here. */
#include <libdeflate.h>

#include <pi/diag.h>
#include <pi/varint.h>

#include "profile.h"

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, GZIP_LEVEL = 4 };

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

struct pprof {
	struct document document;
	struct profile profile;
	struct key_columns labels;
	struct dict label_sets; /* each as the fields that it adds to a sample */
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

static void add_row(struct document *document, const struct input *input)
{
	struct pprof *pprof = (struct pprof *)document;

	vec_foreach(at, &pprof->labels)
		if (known_field(input, *at).len)
			put_label(pprof, &input->columns.at[*at], input->fields[*at]);
	if (profile_add_row(&pprof->profile, input,
			    dict_number(&pprof->label_sets, buf_str(&pprof->message))))
		pprof->has_waits |= str_is(known_field(input, pprof->event_at), "off-cpu");
	pprof->message.len = 0;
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
	const char *type = meter_unit(&profile->meter), *unit = "count";
	struct tally total = profile->samples.total;

	put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", unit);
	if (!type)
		return;
	if (meter_is_time(&profile->meter)) {
		unit = type;
		type = pprof->has_waits ? "wall" : "cpu";
	}
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, type, unit);
	put_value_type(pprof, PROFILE_PERIOD_TYPE, type, unit);
	put_number(&pprof->whole, PROFILE_PERIOD,
		   total.count ? (uint64_t)(total.weight / total.count) : 0);
}

static void put_samples(struct pprof *pprof)
{
	for (struct profile_sample sample = { 0 }; profile_next_sample(&pprof->profile, &sample);) {
		for (size_t i = sample.depth; i--;)
			put_varint(&pprof->part, sample.places[i] + 1);
		put_message(&pprof->message, SAMPLE_LOCATIONS, &pprof->part);
		put_varint(&pprof->part, sample.count);
		if (meter_unit(&pprof->profile.meter))
			put_varint(&pprof->part, sample.weight);
		put_message(&pprof->message, SAMPLE_VALUES, &pprof->part);
		buf_add(&pprof->message, pprof->label_sets.entries.at[sample.group]->key);
		put_message(&pprof->whole, PROFILE_SAMPLE, &pprof->message);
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

	vec_foreach(place, &profile->places) {
		facts[place->object].lacks_names |=
			!profile->functions.at[place->function].is_named;
		facts[place->object].has_lines |= place->line != 0;
	}
	if (program)
		put_mapping(pprof, program, !facts[program].lacks_names, facts[program].has_lines);
	for (uint32_t i = 1; i < profile->objects.len; i++)
		if (i != program)
			put_mapping(pprof, i, !facts[i].lacks_names, facts[i].has_lines);
	free(facts);
}

/* To pprof the file is the function's, so ours is one function for each file that it has code from.
 */
static uint64_t enter_function(struct pprof *pprof, struct dict *functions,
			       const struct profile_place *place)
{
	const text_id key[] = { pprof->profile.functions.at[place->function].name, place->file };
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

	for (size_t i = 0; i < profile->places.len; i++) {
		const struct profile_place *place = &profile->places.at[i];

		put_number(&pprof->part, LINE_FUNCTION, enter_function(pprof, &functions, place));
		put_number(&pprof->part, LINE_NUMBER, place->line);
		put_number(&pprof->message, LOCATION_ID, i + 1);
		put_number(&pprof->message, LOCATION_MAPPING, place->object);
		put_number(&pprof->message, LOCATION_ADDRESS, place->address);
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
