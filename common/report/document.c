/* Feeding rows to a document. */
#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/base/secrets.h>
#include <pi/report/document-kind.h>
#include <pi/report/missing.h>
#include <pi/table/where.h>

enum { SPILL_SIZE = 64 << 10 };

struct document *document_new(const struct document_kind *kind,
			      const struct document_options *options, struct writer *writer)
{
	struct document *document = mem_zalloc(kind->size);

	*document = (struct document){ .kind = kind, .options = options, .writer = writer };
	return document;
}

void document_free(struct document *document)
{
	document->kind->release(document);
	buf_free(&document->out);
	free(document);
}

static bool begin_table(struct document *document, const struct input *input, struct where *where)
{
	where_free(where);
	if (!document->kind->begin_table(document, input))
		return false;
	vec_foreach(test, &document->options->where)
		if (!where_add(where, *test, &input->columns))
			return false;
	return true;
}

enum document_input document_read(struct document *document, struct reader *reader)
{
	const struct input *input = reader_input(reader);
	enum document_input outcome = DOCUMENT_NO_TABLE;
	struct where where = { 0 };
	enum read_result result;
	bool is_usable = false, may_have_total = false;

	document->row_count = 0;
	while (outcome != DOCUMENT_WRONG_TABLE && (result = reader_next(reader)) != READ_END) {
		if (result == READ_TABLE) {
			may_have_total = input_may_have_total(input);
			is_usable = begin_table(document, input, &where);
			if (outcome == DOCUMENT_NO_TABLE)
				outcome = is_usable ? DOCUMENT_READ : DOCUMENT_WRONG_TABLE;
		} else if (result == READ_ROW && is_usable &&
			   !(may_have_total && input_is_total(input)) &&
			   where_matches(&where, input_field, (void *)input)) {
			document->row_count++;
			document->kind->add_row(document, input);
		}
	}
	where_free(&where);
	return outcome;
}

void document_spill(struct document *document)
{
	if (document->out.len < SPILL_SIZE)
		return;
	writer_bytes(document->writer, buf_str(&document->out));
	document->out.len = 0;
}

void document_write(struct document *document)
{
	document->kind->write(document);
	if (document->out.len)
		writer_bytes(document->writer, buf_str(&document->out));
}

int find_column(const struct input *input, enum column_id id)
{
	return columns_find_id(&input->columns, id);
}

int require_named_column(const struct input *input, const char *name)
{
	int at = columns_find(&input->columns, str_from(name));

	if (at < 0 && !input->has_header)
		diag_error(
			"the input has no header, and so no column '%s'; leave out -H, or state its form with --input",
			name);
	else if (at < 0)
		input_complain_of_missing(input, str_from(name));
	return at;
}

int require_column(const struct input *input, enum column_id id)
{
	return require_named_column(input, column_by_id(id).name);
}

bool key_columns_find(struct key_columns *key, const struct input *input, const struct words *names,
		      const char *defaults)
{
	key->len = 0;
	vec_foreach(name, names) {
		int at = require_named_column(input, *name);

		if (at < 0)
			return false;
		vec_push(key, at);
	}
	for (struct str rest = str_from(names->len ? "" : defaults); rest.len;) {
		int at = columns_find(&input->columns, str_word(&rest));

		if (at >= 0)
			vec_push(key, at);
	}
	return true;
}

static void put_key_field(struct buf *out, const struct input *input, int at)
{
	bool is_id = input->columns.at[at].type == TYPE_ID;

	if (is_id) {
		buf_add_text(out, input->columns.at[at].name);
		buf_add_char(out, ' ');
	}
	buf_add(out, is_id ? str_trim(input->fields[at]) : input->fields[at]);
}

void put_key(struct buf *out, const struct key_columns *key, const struct input *input)
{
	size_t start = out->len;

	vec_foreach(at, key) {
		if (field_is_unknown(input->fields[*at]))
			continue;
		if (out->len > start)
			buf_add_char(out, ' ');
		put_key_field(out, input, *at);
	}
}

struct str known_field(const struct input *input, int at)
{
	return at < 0 || field_is_unknown(input->fields[at]) ? STR("") : input->fields[at];
}

bool read_time(const struct input *input, int at, int64_t *time)
{
	decimal value;

	/* Half the range, so that two can be added. */
	if (parse_decimal(str_trim(input->fields[at]), &value) && value >= 0 &&
	    value <= INT64_MAX / 2) {
		*time = (int64_t)value;
		return true;
	}
	input_complain(input, at, "a time in seconds");
	return false;
}

bool read_id(const struct input *input, int at, uint32_t *id)
{
	uint64_t value;

	if (parse_uint(str_trim(input->fields[at]), &value) && value <= INT32_MAX) {
		*id = (uint32_t)value;
		return true;
	}
	input_complain(input, at, "a whole number");
	return false;
}

bool is_library(struct str path)
{
	struct str file = str_basename(path);

	return str_is(path, "[vdso]") || str_ends(file, ".so") ||
	       memmem(file.ptr, file.len, ".so.", 4);
}

void put_shown(struct buf *out, struct str field)
{
	struct buf scratch = { 0 };

	put_printable(out, unescape(field, &scratch));
	buf_free(&scratch);
}

void put_shown_frame(struct buf *out, struct str name)
{
	for (const char *coded; (coded = memmem(name.ptr, name.len, "%3B", 3));) {
		put_shown(out, str_between(name.ptr, coded));
		buf_add_char(out, ';');
		name = str_between(coded + 3, str_end(name));
	}
	put_shown(out, name);
}

void put_shown_args(struct buf *out, const struct document *document, struct str field)
{
	struct buf args = { 0 };

	buf_add(&args, field);
	if (document->options->redacts)
		redact_arguments_field(&args, 0);
	put_shown(out, buf_str(&args));
	buf_free(&args);
}
