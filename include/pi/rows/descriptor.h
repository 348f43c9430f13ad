/* The rows of a process's open descriptors, and of the other ways in which it holds a file. */
#pragma once

#include <pi/proc/locks.h>
#include <pi/proc/search.h>
#include <pi/table/writer.h>

struct descriptor_options {
	struct search search; /* if it is empty, every file is wanted */
	bool wants_uses;      /* besides descriptors */
	bool wants_each_once;
	bool wants_peers;
	uint64_t max_peers; /* for one descriptor */
};

/* A search for a path always looks at every use. */
static inline bool descriptor_options_want_uses(const struct descriptor_options *options)
{
	return options->wants_uses || options->search.files.len;
}

/* The caller fills in the first group, and zeroes the rest. */
struct descriptor_rows {
	struct writer *writer;
	struct descriptor_options *options;
	struct sockets *sockets;
	struct peers *peers; /* NULL unless there is to be a row for each peer */

	/* For the caller to report. */
	size_t cut_short;  /* descriptors of which max_peers may have left out a wanted row */
	size_t time_waits; /* sought connections that are left out because they are in TIME_WAIT */
	bool lacks_sizes;  /* the size of a mapped file was wanted, and could not be had */

	struct process *process;
	pid_t tid;
	int directory;
	struct fd_table table;
	struct descriptor *descriptor;
	struct holders holders;
	const struct holder *peer;
	size_t peer_count;
	struct locks *locks;
	struct lock_waits waits;      /* of the process */
	const struct lock_wait *wait; /* the one that a row with no descriptor is about, or NULL */
	struct dict listed;	      /* the files that have had their one row */
	struct buf scratch;
};

void descriptor_columns(struct columns *offered, const struct descriptor_options *options);
/* Takes a struct descriptor_rows. */
field_fn descriptor_field;
/* Takes a struct socket that has no known holder. */
field_fn unheld_socket_field;

/* Whether the rows need the waits for locks, which a process can have with no descriptor. */
bool descriptor_rows_need_waits(const struct descriptor_rows *rows);
/* Writes the rows of @process's descriptors. Returns 0 or a negative errno. */
int descriptor_rows_write(struct descriptor_rows *rows, struct process *process);
/*
 * Writes the rows of @process's directories, program and mappings. Returns 0 or a negative errno.
 */
int descriptor_rows_write_uses(struct descriptor_rows *rows, struct process *process);
/* Writes a row for each sought socket that none of the processes so far has held. */
void descriptor_rows_write_unheld(struct descriptor_rows *rows);
/* Frees all that @rows holds, its sockets and peers too. */
void descriptor_rows_free(struct descriptor_rows *rows);
