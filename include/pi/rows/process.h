/* The columns of a running process or thread, which any applet that has one open can offer. */
#pragma once

#include <pi/proc/rates.h>
#include <pi/table/writer.h>

/* The caller sets the first two members, and zeroes the rest. */
struct process_row {
	struct process *process;
	struct process *task; /* one of its threads, or the process again */

	const char *lacks; /* the privilege for want of which the last field is unknown, or NULL */
	struct pids numbers;
	struct buf scratch;
};

/* Offers, for -o, each column of a process that @offered does not have yet. */
void process_columns(struct columns *offered);
/* Takes a struct process_row. Withdraws the row if the process or the thread has gone. */
field_fn process_field;
void process_row_free(struct process_row *row);

/* Offers, for -o, each column of a change that @offered does not have yet. */
void rate_columns(struct columns *offered);
/* Has @rates measure the gauges whose columns @writer needs. */
void rates_choose(struct rates *rates, const struct writer *writer);
/* Appends a field of @change in @task, such as cpu_percent. Returns false if @column is no rate. */
bool put_rate_field(struct buf *out, int column, struct process *task, const struct change *change);
