/* A feed: a live source that has been opened, as the loop that observes it sees it. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A source embeds this in its own state, and finds that again with CONTAINER_OF(). */
struct feed {
	/* The descriptors to wait on between steps. The wait is short even if none wakes. */
	const struct pollfd *fds;
	size_t fd_count;
	/*
	 * Optional. Called once a launched command has been released. Returns false to refuse the
	 * command, which must then still be held before its first instruction.
	 */
	bool (*begin)(struct feed *feed);
	/* Emits what is ready, or with @is_last everything. Returns false if no more can come. */
	bool (*step)(struct feed *feed, bool is_last);
	/* Optional. Returns the time of the next step that cannot wait, by CLOCK_MONOTONIC. */
	int64_t (*due)(const struct feed *feed);
	/* Reports what was lost, and frees the source with its feed. */
	void (*close)(struct feed *feed);
};
