/* Reading one program's channel. The program can write anything there, at any time. */
#pragma once

#include <pi/source/alloc/heap.h>
#include <pi/source/alloc/stacks.h>
#include <pi/unwind/unwind.h>

/* A program that is about to be run. The texts are valid only during the call that gets it. */
struct launch {
	const char *name;
	const char *directory; /* the working directory, or empty */
	const char *path;      /* the directories to search, or empty */
	bool keeps_library;
	struct inbox *replaced; /* that of the program whose place it takes, or NULL */
};

/* What the inboxes of one run share. */
struct inbox_setup {
	size_t ring_words;
	const char *library; /* the path of our library, whose frames are left out */
	struct objects *objects;
	struct alloc_stacks stacks;
	void (*on_launch)(const struct launch *launch, struct inbox_setup *setup);
	uint64_t lost, malformed; /* records */
	uint64_t copies;	  /* how many stacks we had to unwind */
};

/* A change that no record has: records are missing from here on. */
#define RECORD_GAP ((enum record_kind)(RECORD_EXEC_FAILED + 1))

struct inbox {
	struct inbox_setup *setup;
	struct channel *channel;
	uint64_t tail;
	/* What has been read and not yet taken. A RECORD_EXEC here replaces this very program. */
	VEC(struct heap_change) changes;
	bool is_blocked; /* by a record that a thread has begun and not finished */
	bool is_broken;	 /* the ring made no sense, and is no longer read */
	uint64_t lost;

	struct tracked process;
	int64_t maps_read_at;
	struct idmap stack_by_key, frame_by_address; /* each holds a number plus one */
	struct backtrace frames;
};

/* @channel stays the caller's. @pid is 0 if /proc is not to be asked. */
void inbox_open(struct inbox *inbox, struct inbox_setup *setup, struct channel *channel, pid_t pid);
/*
 * Reads records until there are @limit changes. With @is_dead, no thread is left to finish a
 * record, so an unfinished one is skipped. Returns false if it stopped at the limit.
 */
bool inbox_read(struct inbox *inbox, size_t limit, bool is_dead);
void inbox_close(struct inbox *inbox);
