#include <assert.h>

#include <pi/base/escape.h>
#include <pi/table/column.h>

static const struct column registry[COL_DYNAMIC] = {
#define COLUMN(ID, NAME, TYPE, HELP) \
	[COL_##ID] = { .name = (NAME), .help = (HELP), .type = TYPE_##TYPE, .id = COL_##ID },
#include <pi/table/columns.def>
#undef COLUMN
};

struct column column_by_id(enum column_id id)
{
	return registry[id];
}

enum column_id column_lookup(struct str name)
{
	/* A reader asks this of every row that could be a header. */
	static const uint8_t lengths[COL_DYNAMIC] = {
#define COLUMN(ID, NAME, TYPE, HELP) [COL_##ID] = sizeof(NAME) - 1,
#include <pi/table/columns.def>
#undef COLUMN
	};

	if (!name.len || name.len > UINT8_MAX)
		return COL_NONE;
	for (const uint8_t *at = lengths;
	     (at = memchr(at, (int)name.len, lengths + COL_DYNAMIC - at)); at++) {
		const char *known = registry[at - lengths].name;

		if ((name.ptr[0] | 0x20) == known[0] && str_is_nocase(name, known))
			return (enum column_id)(at - lengths);
	}
	return COL_NONE;
}

enum column_type column_type_of_measure(struct str name)
{
	struct str kind = str_cut(&name, '_');
	enum column_type type = registry[column_lookup(name)].type;

	if (str_is(kind, "distinct") && name.len)
		return TYPE_COUNT;
	if ((str_is(kind, "avg") || str_is(kind, "min") || str_is(kind, "max")) &&
	    type_is_numeric(type))
		return type;
	return TYPE_MIXED;
}

const char *column_type_name(enum column_type type)
{
	static const char *const names[] = {
		[TYPE_TEXT] = "text",
		[TYPE_LOCATION] = "location",
		[TYPE_STACK] = "stack",
		[TYPE_MIXED] = "mixed",
		[TYPE_ID] = "id",
		[TYPE_COUNT] = "count",
		[TYPE_REAL] = "number",
		[TYPE_BOOL] = "truth",
		[TYPE_BYTES] = "bytes",
		[TYPE_SECONDS] = "seconds",
		[TYPE_TIME] = "time",
		[TYPE_ADDRESS] = "address",
		[TYPE_NANOSECONDS] = "number",
	};

	return names[type];
}

static void add_by_name(struct columns *columns, struct str names, bool shown)
{
	for (struct str name; (name = str_word(&names)).len;) {
		struct column column = registry[column_lookup(name)];

		assert(column.name);
		column.shown = shown;
		if (shown || columns_find(columns, name) < 0)
			vec_push(columns, column);
	}
}

void columns_add(struct columns *columns, const char *shown, const char *others)
{
	add_by_name(columns, str_from(shown), true);
	add_by_name(columns, str_from(others), false);
}

int columns_find(const struct columns *columns, struct str name)
{
	for (size_t i = 0; i < columns->len; i++)
		if (str_is_nocase(name, columns->at[i].name))
			return (int)i;
	return -1;
}

int columns_find_id(const struct columns *columns, enum column_id id)
{
	return columns_find(columns, str_from(registry[id].name));
}

struct value value_parse(enum column_type type, struct str field)
{
	struct value value = { .kind = VALUE_TEXT, .text = field };
	uint64_t address;

	if (!field.len || field_is_unknown(field)) {
		value.kind = VALUE_UNKNOWN;
	} else if (type == TYPE_ADDRESS || (type == TYPE_MIXED && str_starts(field, "0x"))) {
		if (parse_hex(field, &address)) {
			value.kind = VALUE_NUMBER;
			value.number = address * DECIMAL_ONE;
		}
	} else if (type >= TYPE_MIXED && parse_decimal(field, &value.number)) {
		value.kind = VALUE_NUMBER;
	}
	return value;
}

int value_compare(const struct value *a, const struct value *b)
{
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->kind == VALUE_NUMBER ? COMPARE(a->number, b->number)
				       : str_compare(a->text, b->text);
}

bool column_has_names(enum column_id id)
{
	switch (id) {
	case COL_SYM:
	case COL_SYMS:
	case COL_DATA_SYM:
	case COL_INLINED:
	case COL_STACK:
	case COL_ALLOC_STACK:
	case COL_ALLOC_SITE:
	case COL_ALLOC_SITES:
	case COL_FIELD:
	case COL_FIELDS:
	case COL_DATA_TYPE:
		return true;
	default:
		return false;
	}
}
