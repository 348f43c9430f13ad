/* How columns become Prometheus's metrics and labels. */
#pragma once

#include <pi/table/column.h>

enum column_role {
	ROLE_UNDECIDED, /* its first known field will tell whether it holds numbers */
	ROLE_LABEL,
	ROLE_METRIC,
	ROLE_NONE,
};

/* How a metric's value follows from several rows that have the same labels. */
enum combination { COMBINE_SUM, COMBINE_LEAST, COMBINE_GREATEST, COMBINE_IF_EQUAL };

/* Returns what @column is by its name and type alone. */
enum column_role role_of_column(const struct column *column);
enum combination combination_of_column(const struct column *column);
/* Appends the name of the label or the metric for @column, by Prometheus's conventions. */
void put_label_name(struct buf *out, const struct column *column);
void put_metric_name(struct buf *out, const char *prefix, const struct column *column);
