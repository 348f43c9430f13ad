#include <ctype.h>

#include "metrics.h"

static enum column_type type_of(const struct column *column)
{
	return column->type == TYPE_MIXED ? column_type_of_measure(str_from(column->name))
					  : column->type;
}

enum column_role role_of_column(const struct column *column)
{
	switch (column_lookup(str_from(column->name))) {
	case COL_TIME:
		return column->type == TYPE_TIME ? ROLE_NONE
						 : ROLE_UNDECIDED; /* ps has a TIME too */
	case COL_STATUS:
		return ROLE_LABEL;
	case COL_VALUE:
		return ROLE_METRIC;
	default:
		break;
	}
	/* The largest pid of a group is a number, though a pid is not. */
	if (column->type == TYPE_MIXED)
		return type_of(column) == TYPE_MIXED ? ROLE_UNDECIDED : ROLE_METRIC;
	return type_is_numeric(column->type) && column->type != TYPE_ID &&
			       column->type != TYPE_ADDRESS
		       ? ROLE_METRIC
		       : ROLE_LABEL;
}

enum combination combination_of_column(const struct column *column)
{
	static const enum column_id levels[] = {
		COL_ELAPSED,  COL_DEPTH,  COL_NICE,	COL_PRIORITY,	COL_OOM_SCORE,
		COL_POSITION, COL_WIDTH,  COL_LATENCY,	COL_RUNNING,	COL_FIELD_OFFSET,
		COL_MONO,     COL_MARGIN, COL_LIFETIME, COL_ALLOC_SIZE,
	};
	struct str name = str_from(column->name);

	if (str_starts(name, "min_"))
		return COMBINE_LEAST;
	if (str_starts(name, "max_"))
		return COMBINE_GREATEST;
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (column_lookup(name) == levels[i])
			return COMBINE_IF_EQUAL;
	return column->type == TYPE_TIME || str_starts(name, "avg_") ||
			       str_starts(name, "distinct_")
		       ? COMBINE_IF_EQUAL
		       : COMBINE_SUM;
}

/* Appends @name with only the characters that Prometheus allows. ps has names such as %CPU. */
static void put_plain_name(struct buf *out, struct str name)
{
	bool is_percent = str_strip_prefix(&name, "%");

	for (size_t i = 0; i < name.len; i++)
		buf_add_char(out, isalnum((uint8_t)name.ptr[i]) ? name.ptr[i] : '_');
	buf_add_text(out, is_percent ? "_percent" : NULL);
}

void put_label_name(struct buf *out, const struct column *column)
{
	struct str name = str_from(column->name);

	/*
	 * Histograms and summaries own the first two names, and Prometheus those that start "__".
	 */
	if (str_is(name, "le") || str_is(name, "quantile") ||
	    !(isalpha((uint8_t)*column->name) || *column->name == '%'))
		buf_add_text(out, "column_");
	put_plain_name(out, name);
}

void put_metric_name(struct buf *out, const char *prefix, const struct column *column)
{
	struct str name = str_from(column->name);
	const char *unit = NULL;

	buf_add_text(out, prefix);
	buf_fill(out, '_', !str_ends(str_from(prefix), "_"));
	/* These endings belong to counters and histograms, and all of ours are gauges. */
	if (str_is(name, "count") || str_ends(name, "_count")) {
		name.len -= strlen("count");
		unit = "rows";
	}
	put_plain_name(out, name);
	if (type_of(column) == TYPE_BYTES)
		unit = str_ends(name, "_rate") ? "_bytes_per_second" : "_bytes";
	else if (type_of(column) == TYPE_SECONDS)
		unit = "_seconds";
	else if (type_of(column) == TYPE_TIME)
		unit = "_timestamp_seconds";
	else if (str_ends(buf_str(out), "_total") || str_ends(buf_str(out), "_sum") ||
		 str_ends(buf_str(out), "_bucket"))
		unit = "_value";
	if (unit && !str_ends(buf_str(out), unit))
		buf_add_text(out, unit);
}
