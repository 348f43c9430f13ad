/* Columns: the registry of their names and types, and the values that fields hold. */
#pragma once

#include <pi/number.h>
#include <pi/str.h>

enum column_type {
	TYPE_TEXT,
	TYPE_LOCATION,
	TYPE_STACK,
	TYPE_MIXED, /* a number where it reads as one; so is any column that we do not know */
	TYPE_ID,
	TYPE_COUNT,
	TYPE_REAL,
	TYPE_BOOL,
	TYPE_BYTES,
	TYPE_SECONDS,
	TYPE_TIME,
	TYPE_ADDRESS,
};

enum column_id {
	COL_NONE,
#define COLUMN(id, name, type, help) COL_##id,
#include <pi/columns.def>
#undef COLUMN
	/* Ids from here up are an applet's own, for columns that it finds at run time. */
	COL_DYNAMIC,
};

struct column {
	const char *name;
	const char *help;
	enum column_type type;
	int id;	    /* what the applet knows the column by */
	bool shown; /* without -o */
};

struct columns {
	struct column *at;
	size_t len, cap;
};

struct column column_by_id(enum column_id id);
/* Whatever its case. COL_NONE if the registry has no such name. */
enum column_id column_lookup(struct str name);
const char *column_type_name(enum column_type type);

static inline bool type_is_numeric(enum column_type type)
{
	return type > TYPE_MIXED;
}

/* Appends columns from the registry, by their names: the defaults, and any new ones for -o. */
void columns_add(struct columns *columns, const char *shown, const char *others);
/* The index of the first column with that name, whatever its case, or -1. */
int columns_find(const struct columns *columns, struct str name);
/* The same by the registry's id, for columns whose own ids say something else. */
int columns_find_id(const struct columns *columns, enum column_id id);
/* Reports that there is no column @name, and which there are. */
void columns_complain(const struct columns *columns, const char *flag, struct str name);

/* A field as it is compared. Numbers come before texts, and texts before the unknown. */
struct value {
	enum { VALUE_NUMBER, VALUE_TEXT, VALUE_UNKNOWN } kind;
	decimal number;
	struct str text; /* the field itself */
};

struct value value_parse(enum column_type type, struct str field);
int value_compare(const struct value *a, const struct value *b);

/*
 * Appends one field of @row, escaped, or nothing where it is unknown. Returns false to withdraw
 * the whole row, as when its process has just gone.
 */
typedef bool field_fn(struct buf *out, int column_id, void *row);
