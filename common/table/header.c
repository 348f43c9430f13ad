#include <ctype.h>

#include "header.h"

enum { COLUMNS_MAX = 1024 };

/* Ours are lower-case words; ps adds the likes of %CPU, TIME+ and NI/PRI. */
static bool is_name(struct str text)
{
	if (!text.len || text.len > 64 ||
	    !(isalpha((uint8_t)text.ptr[0]) || strchr("_%", text.ptr[0])))
		return false;
	for (size_t i = 0; i < text.len; i++)
		if (!isalnum((uint8_t)text.ptr[i]) && !strchr("_%+-/.() ", text.ptr[i]))
			return false;
	return true;
}

static bool is_key(struct str name, const char *const *keys)
{
	for (; keys && *keys; keys++)
		if (str_is_nocase(name, *keys))
			return true;
	return str_is_nocase(name, "pid");
}

bool has_lower_case(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (islower((uint8_t)text.ptr[i]))
			return true;
	return false;
}

bool header_take(struct header *header, struct str line)
{
	struct fields *names = &header->names;

	line = str_trim(line);
	header->is_blank_separated = !str_has(line, '\t') && str_has(line, ' ');
	header->known = 0;
	header->has_key = false;
	if (header->is_blank_separated)
		split_at_blanks(names, line, SIZE_MAX);
	else
		split_at_tabs(names, line);
	vec_foreach(name, names)
		*name = str_trim(*name);
	return names->len <= COLUMNS_MAX;
}

bool header_parse(struct header *header, struct str line, const char *const *keys)
{
	const struct fields *names = &header->names;

	if (!header_take(header, line))
		return false;
	vec_foreach(name, names) {
		if (!is_name(*name))
			return false;
		for (const struct str *earlier = names->at;
		     earlier < name && !header->is_blank_separated; earlier++)
			if (str_equal(*earlier, *name))
				return false;
	}
	vec_foreach(name, names) {
		header->has_key |= is_key(*name, keys);
		header->known += is_key(*name, keys) || column_lookup(*name) != COL_NONE;
	}
	/* Words with blanks between may be a title or a command line, so they need more proof. */
	if (header->is_blank_separated)
		return has_lower_case(line) ? header->known == names->len : header->known > 0;
	return header->has_key || header->known * 2 > names->len;
}

bool header_has(const struct header *header, const char *name)
{
	vec_foreach(each, &header->names)
		if (str_is_nocase(*each, name))
			return true;
	return false;
}

static enum column_type type_of(struct str name)
{
	return column_by_id(column_lookup(name)).type;
}

enum evidence header_evidence(const struct header *header, struct str line, struct fields *scratch)
{
	enum evidence evidence = EVIDENCE_NONE;

	if (header->is_blank_separated)
		split_at_blanks(scratch, line, header->names.len);
	else
		split_at_tabs(scratch, line);
	for (size_t i = 0; i < scratch->len && scratch->len == header->names.len; i++) {
		struct str name = header->names.at[i], field = str_trim(scratch->at[i]);
		enum column_type type = type_of(name);

		if (!type_is_numeric(type) || type == TYPE_BOOL || !field.len)
			continue;
		/* ps, whose names are in capitals, has words below UID and STARTED. */
		if (is_digit(field.ptr[0]) || value_parse(type, field).kind == VALUE_NUMBER)
			return EVIDENCE_FOR;
		if (isalpha((uint8_t)field.ptr[0]) && has_lower_case(name))
			evidence = EVIDENCE_AGAINST;
	}
	return evidence;
}

bool header_is_doubtful(const struct header *header)
{
	vec_foreach(name, &header->names)
		if (str_is_nocase(*name, "pid") || type_of(*name) == TYPE_LOCATION ||
		    type_of(*name) == TYPE_STACK)
			return false;
	return header->names.len <= 2;
}

bool header_is_rearranged(const struct header *header, const struct columns *columns)
{
	vec_foreach(column, columns)
		if (!header_has(header, column->name))
			return false;
	return header->names.len == columns->len;
}

bool header_is_same(const struct header *header, const struct columns *columns)
{
	if (header->names.len != columns->len)
		return false;
	for (size_t i = 0; i < columns->len; i++)
		if (!str_is_nocase(header->names.at[i], columns->at[i].name))
			return false;
	return true;
}

bool columns_have_number(const struct columns *columns)
{
	vec_foreach(column, columns)
		if (type_is_numeric(column->type))
			return true;
	return false;
}

bool header_interrupts(const struct header *header, const struct input *input)
{
	/* One text a line may be anything: there are commands named "time" and "size". */
	if (input->columns.len == 1 && !input->has_header &&
	    (header->names.len == 1 || header->is_blank_separated))
		return header->has_key;
	if (header->names.len != input->columns.len)
		return true;
	if (columns_have_number(&input->columns))
		return true;
	/* Any texts fit a table of texts, and a target chooses many of them. */
	return header->has_key && (!input->has_header || header->known == header->names.len);
}

void header_find_headings(struct headings *headings, struct str line, const struct columns *columns)
{
	static const char *const texts[] = { "command", "cmd", "comm", "exe", NULL };
	struct str rest = line;
	bool are_needed = false;

	vec_foreach(column, columns) {
		struct str name = str_word(&rest);
		bool is_text = is_key(name, texts) && column->type != TYPE_ID;

		vec_push(
			headings,
			(struct heading){ name.ptr - line.ptr, rest.ptr - line.ptr, is_text,
					  column->type == TYPE_ID && !str_is_nocase(name, "uid") });
		are_needed |=
			headings->len < columns->len && (is_text || str_is_nocase(name, "started"));
	}
	if (!are_needed)
		headings->len = 0;
}

static void add_column(struct columns *columns, struct dict *names, struct buf *name,
		       enum column_id known_as)
{
	struct column column = { .help = "from the input", .type = TYPE_MIXED };

	if (known_as != COL_NONE)
		column = column_by_id(known_as);
	column.name = dict_intern(names, buf_str(name));
	column.id = COL_DYNAMIC + (int)columns->len;
	column.shown = true;
	vec_push(columns, column);
	name->len = 0;
}

void columns_from_header(struct columns *columns, struct dict *names, const struct header *header)
{
	struct buf lower = { 0 };

	columns->len = 0;
	dict_clear(names, NULL);
	vec_foreach(name, &header->names) {
		enum column_id id = column_lookup(*name);

		/*
		 * ps has names of ours with other meanings: its RSS is in KiB, its TIME a duration.
		 */
		if (header->is_blank_separated && id != COL_NONE &&
		    column_by_id(id).type > TYPE_ID && column_by_id(id).type != TYPE_ADDRESS)
			id = COL_NONE;
		for (size_t i = 0; i < name->len; i++)
			buf_add_char(&lower, (char)tolower((uint8_t)name->ptr[i]));
		add_column(columns, names, &lower, id);
	}
	buf_free(&lower);
}

void columns_by_number(struct columns *columns, struct dict *names, size_t count)
{
	struct buf number = { 0 };

	columns->len = 0;
	dict_clear(names, NULL);
	while (columns->len < count) {
		put_uint(&number, columns->len + 1);
		add_column(columns, names, &number, COL_NONE);
	}
	buf_free(&number);
}
