/* The lives of processes, put together from pi-watch's rows in whatever order they come. */
#pragma once

#include <pi/report/document-kind.h>

/* Texts are those that put_shown() makes, and empty where they are unknown. */
struct life {
	const char *comm, *args; /* the last that it had */
	const char *status;
	uint32_t machine, pid, ppid; /* ppid is the first that it had, or 0 */
	int64_t start, end;	     /* with no exit, the end is the time of the last row */
	bool has_exit;
	struct life *parent, *first_child, *next_sibling; /* by their starts */
};

/* In the order that they have when their times are equal. */
enum life_action { LIFE_FORK, LIFE_EXEC, LIFE_RENAME, LIFE_SIGNAL, LIFE_EXIT, LIFE_ACTIONS };
extern const char *const life_actions[LIFE_ACTIONS];

struct life_event {
	const char *comm, *args, *status;
	uint32_t machine, pid, ppid;
	enum life_action action;
	int64_t time, elapsed; /* elapsed is -1 if it is unknown */
};

/* Empty when zeroed. */
struct lives {
	struct {
		int machine, pid, time, action, ppid, comm, status, elapsed, args;
	} at;
	struct dict texts, machines;
	struct buf scratch;
	VEC(struct life_event) events;
	bool has_rows, has_starts; /* a start is any row other than an exit */
	int64_t first_time, last_time;

	/* From lives_settle(). */
	VEC(struct life) all;
	struct life *first_root;
};

bool lives_begin_table(struct lives *lives, const struct input *input);
/*
 * Fills in @event. Returns false for the row of an open or a failed exec, and for a bad row, which
 * it reports. A signal's sender may be 0.
 */
bool lives_add_row(struct lives *lives, const struct document *document, const struct input *input,
		   struct life_event *event);
void lives_settle(struct lives *lives);
/*
 * Returns the life after @life, parents before their children, or NULL after the last. Keeps @depth
 * up to date.
 */
struct life *life_next(const struct life *life, size_t *depth);
/* Returns the name of @machine, or an empty text if the rows have only one machine. */
struct str lives_machine(const struct lives *lives, uint32_t machine);
void lives_free(struct lives *lives);

static inline bool life_failed(const struct life *life)
{
	return *life->status && strcmp(life->status, "0") != 0;
}
