#include <assert.h>

#include <pi/column.h>
#include <pi/diag.h>
#include <pi/escape.h>

static const struct column registry[COL_DYNAMIC] = {
#define COLUMN(ID, NAME, TYPE, HELP) \
	[COL_##ID] = { .name = (NAME), .help = (HELP), .type = TYPE_##TYPE, .id = COL_##ID },
#include <pi/columns.def>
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
#include <pi/columns.def>
#undef COLUMN
	};

	for (enum column_id id = COL_NONE + 1; id < COL_DYNAMIC; id++)
		if (lengths[id] == name.len && str_is_nocase(name, registry[id].name))
			return id;
	return COL_NONE;
}

const char *column_type_name(enum column_type type)
{
	static const char *const names[] = {
		[TYPE_TEXT] = "text",	[TYPE_LOCATION] = "location",
		[TYPE_STACK] = "stack", [TYPE_MIXED] = "mixed",
		[TYPE_ID] = "id",	[TYPE_COUNT] = "count",
		[TYPE_REAL] = "number", [TYPE_BOOL] = "truth",
		[TYPE_BYTES] = "bytes", [TYPE_SECONDS] = "seconds",
		[TYPE_TIME] = "time",	[TYPE_ADDRESS] = "address",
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

void columns_complain(const struct columns *columns, const char *flag, struct str name)
{
	struct buf names = { 0 };

	vec_foreach(column, columns)
		buf_printf(&names, " %s", column->name);
	diag_error("%s: no column '%.*s'; the columns are%s", flag, STR_ARG(name),
		   buf_text(&names));
	buf_free(&names);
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
