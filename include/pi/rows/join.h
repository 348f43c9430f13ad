/* Joins the columns of pi-ps to any row that has the pid of a live process. */
#pragma once

#include <pi/proc/proc.h>
#include <pi/table/column.h>

/* Offers each column of a process that @offered lacks, marked as joined. It must have a pid. */
void join_columns(struct columns *offered);

/*
 * Makes a join for a table that has @columns. With @opens_by_pid it opens the process that a row
 * names. Otherwise it knows only the process of join_visit(), so a pid from a file finds none.
 */
struct join *join_new(const struct columns *columns, bool opens_by_pid);
void join_free(struct join *join);
/* Makes @process the one that the coming rows are about. NULL ends the visit. */
void join_visit(struct join *join, struct process *process);
/* Takes a struct join. */
joined_field_fn join_field;
