/*
 * What a row stands for. Its count is the count column, or 1. Its weight goes by the period column
 * if there is one.
 */
#pragma once

#include <pi/base/hash.h>
#include <pi/table/reader.h>

struct tally {
	decimal count, weight;
	/*
	 * The sums of the squares of the samples' weights, from which the sampling error follows.
	 * Waits are apart from the rest. Both are 0 unless the weigher wants them.
	 */
	double squares, wait_squares;
};

/* Where the current input table has what its rows are weighed by. */
struct weighing {
	int count, period;    /* or -1 */
	bool period_is_total; /* as after pi-top --sum period, rather than that of one row */
};

struct weighing weighing_find(const struct input *input);
/* Weighs the input's current row, or reports a field that is no number and returns false. */
bool weigh_row(const struct weighing *weighing, const struct input *input, struct tally *tally);

/* Weighs rows, and learns what the weights are of. Empty when zeroed. */
struct weigher {
	struct weighing weighing;
	int event_at, op_at, pid_at, time_at;
	struct buf event; /* that of the last row, where it has been judged */
	struct buf unit;
	bool is_mixed;
	bool has_loads, has_stores;
	bool has_each_block; /* a row of allocations is one sample, not all those of a stack */
	struct idmap snapshot_times; /* a hash of the last, by a hash of the pid */
	bool has_added_snapshots;
	bool keeps_times_apart; /* the caller adds up only rows of one time */
	bool ignores_units;	/* the caller has no use for the sum of the weights */
	bool wants_squares;
	double least_weight; /* of one sample, if it wants squares */
};

void weigher_begin_table(struct weigher *weigher, const struct input *input);
/* Reports a bad row, such as one that weighs less than nothing, and returns false. */
bool weigher_weigh(struct weigher *weigher, const struct input *input, struct tally *tally);
/* Notes if adding the row counts its process's memory twice. weigher_weigh() calls it too. */
void weigher_check_snapshot(struct weigher *weigher, const struct input *input);
/* Gives @tally, which is the current row's, the squares that its weight calls for. */
void weigher_square(struct weigher *weigher, const struct input *input, struct tally *tally);
/* Says that the rows from here on are of another run, and so are not added to those before. */
void weigher_begin_run(struct weigher *weigher);
/* Returns a plural, such as "nanoseconds" or "cycles", or NULL if rows weigh just their count. */
const char *weigher_unit(const struct weigher *weigher);
bool weigher_is_time(const struct weigher *weigher);
bool weigher_is_bytes(const struct weigher *weigher);
void weigher_free(struct weigher *weigher);

static inline void tally_add(struct tally *sum, struct tally more)
{
	sum->count += more.count;
	sum->weight += more.weight;
	sum->squares += more.squares;
	sum->wait_squares += more.wait_squares;
}

static inline double real_of(decimal value)
{
	return (double)value / NS_PER_SECOND;
}

/* Whether the current table may be one that pi-top saved, and so may have a row for the total. */
bool input_may_have_total(const struct input *input);
/*
 * Whether the current row of such a table is that for the total, which must not be counted again.
 */
bool input_is_total(const struct input *input);
