/* The files that a process holds without a descriptor. */
#pragma once

#include <pi/proc/search.h>

/* @use is examined already and has no number. @tid is a thread that has it. */
typedef void use_fn(struct descriptor *use, pid_t tid, void *context);

/*
 * Calls @visit for the working directories, roots and program of @process, and once for each other
 * file that it maps. Unless @search is NULL, only for those that are sought. Returns 0 or a
 * negative errno.
 */
int process_each_use(struct process *process, struct search *search, use_fn *visit, void *context);
