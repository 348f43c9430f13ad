/* The rows of a snapshot of threads: one for each thread, register or goroutine. */
#pragma once

#include <pi/source/threads/snapshot.h>
#include <pi/table/writer.h>

void thread_columns(struct columns *offered, bool of_registers, bool of_cores);
/* Writes the row of @thread, or with @of_registers a row for each of its known registers. */
void thread_rows_write(struct writer *writer, const struct snapshot *snapshot,
		       const struct thread_shot *thread, bool of_registers);

void goroutine_columns(struct columns *offered);
void goroutine_row_write(struct writer *writer, struct goroutine_shot shot);
