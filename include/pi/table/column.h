/* Columns: the registry of their names and types, and the values that fields hold. */
#pragma once

#include <pi/base/number.h>
#include <pi/base/str.h>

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
	TYPE_NANOSECONDS, /* no column of the registry: a weight that has turned out to be time */
	TYPE_TIME,
	TYPE_ADDRESS,
};

enum column_id {
	COL_NONE,
#define COLUMN(id, name, type, help) COL_##id,
#include <pi/table/columns.def>
#undef COLUMN
	/* Ids from here up are an applet's own, for columns that it finds at run time. */
	COL_DYNAMIC,
};

struct column {
	const char *name;
	const char *help;
	enum column_type type;
	int id;		/* what the applet knows the column by */
	bool shown;	/* without -o */
	bool is_joined; /* its fields do not come from the row; see writer_join() */
};

struct columns {
	struct column *at;
	size_t len, cap;
};

struct column column_by_id(enum column_id id);
/* Returns the id of the column @name, in any case, or COL_NONE if the registry lacks it. */
enum column_id column_lookup(struct str name);
/*
 * Returns the type of a column that pi-top names after another, such as max_rss, or TYPE_MIXED if
 * @name is no such name.
 */
enum column_type column_type_of_measure(struct str name);
const char *column_type_name(enum column_type type);

/* Whether the column holds names of functions, variables or types from a program's source. */
bool column_has_names(enum column_id id);

static inline bool type_is_numeric(enum column_type type)
{
	return type > TYPE_MIXED;
}

/*
 * Appends columns from the registry. Both lists are names with blanks between them. @shown are
 * printed by default. @others are there for -o, and are skipped if @columns has them already.
 */
void columns_add(struct columns *columns, const char *shown, const char *others);
/* Returns the index of the first column called @name, in any case, or -1. */
int columns_find(const struct columns *columns, struct str name);
/*
 * Returns the index of the column that has the registry's name for @id, or -1. It goes by name,
 * since the columns of an input have ids of their own.
 */
int columns_find_id(const struct columns *columns, enum column_id id);
/* Reports that there is no column @name, with our spelling of it or else all that there are. */
void columns_complain(const struct columns *columns, const char *flag, struct str name);

/* The name of a mapping as people read it. The kernel calls shared anonymous memory /dev/zero. */
static inline struct str region_for_people(struct str region)
{
	return str_is(region, "/dev/zero") ? STR("[shm]") : region;
}

/* What pi-top's row for the total has in place of a key. */
#define TOTAL_MARK "[total]"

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
/* Appends a joined field of @row, whose own fields @field gives. */
typedef void joined_field_fn(struct buf *out, int column_id, field_fn *field, void *row,
			     void *context);
