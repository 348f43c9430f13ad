/* The conditions of -w. */
#pragma once

#include <pi/table/column.h>

/* Conditions that must all hold. Empty when zeroed; where_free() releases it. */
struct where {
	VEC(struct condition *) conditions;
	struct buf field, scratch, plain;
};

/* Returns the name of the column that @expression tests. */
struct str where_column(const char *expression);
/* Adds "COL OP VALUE", or reports what is wrong with it. */
bool where_add(struct where *where, const char *expression, const struct columns *columns);
bool where_uses(const struct where *where, int column_id);
bool where_matches(struct where *where, field_fn *field, void *row);
/* Whether a row with @field in that column could match. */
bool where_admits(struct where *where, int column_id, struct str field);
/*
 * For a field_fn: says that the field which it leaves unknown could not be read of the process
 * @pid, for lack of @privilege. That text must last.
 */
void where_note_unreadable(int pid, const char *privilege);
/* Reports each condition that has passed over processes because their field could not be read. */
void where_report_unreadable(struct where *where);
/*
 * Releases the conditions. It reports one whose value the input's column has proved unable to hold.
 */
void where_free(struct where *where);
