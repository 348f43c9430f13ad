/* The conditions of -w. */
#pragma once

#include <pi/column.h>

/* Conditions that must all hold. Empty when zeroed; where_free() releases it. */
struct where {
	VEC(struct condition *) conditions;
	struct buf field, scratch;
};

/* The column that @expression names. */
struct str where_column(const char *expression);
/* Adds "COL OP VALUE", or reports what is wrong with it. */
bool where_add(struct where *where, const char *expression, const struct columns *columns);
bool where_uses(const struct where *where, int column_id);
bool where_matches(struct where *where, field_fn *field, void *row);
/* Whether a row with @field in that column could match. */
bool where_admits(struct where *where, int column_id, struct str field);
void where_free(struct where *where);
