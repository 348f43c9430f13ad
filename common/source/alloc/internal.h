/* What the files of the allocation source share. */
#pragma once

#include <poll.h>

#include <pi/base/refusal.h>
#include <pi/source/alloc/inbox.h>

/* blocks.c */

static inline size_t blocks_home(const struct block_table *table, uint64_t address)
{
	/* One multiplication leaves evenly spaced addresses in clumps, for some multipliers. */
	uint64_t mixed = address * table->multiplier;

	return (mixed ^ mixed >> 32) * table->multiplier >> table->shift;
}

/*
 * Returns the slot that has @address, or the free one where it would go. The table must have slots.
 */
static inline struct block *blocks_slot(const struct block_table *table, uint64_t address)
{
	size_t at = blocks_home(table, address);

	while (table->slots[at].address && table->slots[at].address != address)
		at = (at + 1) & (table->cap - 1);
	return &table->slots[at];
}

/* Resizes the table if need be, so that it suits its blocks and has room for @extra more. */
void blocks_make_room(struct block_table *table, size_t extra);
/* Empties @slot, which moves other blocks. */
void blocks_remove(struct block_table *table, struct block *slot);

/* unwinding.c */

/* Adds the mappings in @text, which has whole lines of /proc/PID/maps. */
void inbox_add_maps(struct inbox *inbox, struct str text);
/* Returns the number of the stack that is in the inbox's frames. */
uint32_t inbox_name_stack(struct inbox *inbox);
/* Adds to the inbox's frames those in @bytes, and gives the program the rules for them. */
void inbox_unwind(struct inbox *inbox, const struct stack_remainder *remainder, struct str bytes);

/* library.c */

/* Puts the library in a file, and returns its path, which the caller frees. Or reports why not. */
char *library_install(void);
/* Sets our environment, so that the commands that we launch load @library and have @settings. */
void library_preload(const char *library, const uint64_t settings[static SETTINGS]);

/* obstacles.c */

/* Why some or all of a program's memory cannot be seen. */
struct obstacle {
	const char *why; /* to follow the program's name, or NULL if there is no obstacle */
	bool is_total;	 /* the library is not loaded at all */
};

/* Replaces the contents of @file with the path of what @launch would run. False if nothing. */
bool launch_find_file(const struct launch *launch, struct buf *file);
/* Examines the program at @path, or its interpreter if it is a script. */
struct obstacle obstacle_of(const char *path);

/* listener.c */

struct listener {
	struct pollfd socket;
	uint64_t secret;
	size_t channel_size;
	VEC(int) callers; /* connections whose hello has not come yet */
	size_t in_a_row;  /* hellos taken since there was last none */
	bool was_swamped; /* so many were waiting that others may have been turned away */
};

struct arrival {
	struct hello hello;
	pid_t pid;
	int file;		 /* of our own, so it does not share the program's lock */
	struct channel *channel; /* or NULL if the program has none that we can use */
};

/* Starts to listen, and fills in the socket and the secret of @settings. Or reports why not. */
bool listener_open(struct listener *listener, uint64_t settings[static SETTINGS]);
/* Takes the next hello, if there is one. The caller releases the file and the channel. */
bool listener_take(struct listener *listener, struct arrival *arrival);
void listener_close(struct listener *listener);
