/*
 * A target's memory, as a runtime reads it. Nothing in it is to be trusted. Each read is paid for
 * from a budget, so that a cycle of pointers or a huge length cannot hold us up.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include <pi/base/str.h>

/* Reads exactly @size bytes at @address, or returns false. */
typedef bool remote_reader(uint64_t address, void *to, size_t size, void *context);

struct remote {
	remote_reader *read; /* NULL if the process has gone */
	void *context;
	size_t budget; /* bytes that are left. A read costs REMOTE_READ_COST more than its size */
};

enum { REMOTE_READ_COST = 256, REMOTE_BUDGET = 16 << 20 };

/*
 * The memory of a live process, with a full budget. Its first thread or thread @tid may have ended.
 */
struct remote remote_of_thread(pid_t pid, pid_t tid);

/* Reads exactly @size bytes, or zeroes them and returns false. */
bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size);
/* Reads a little-endian number of @size bytes, at most 8. Returns 0 if it cannot. */
uint64_t remote_number(struct remote *remote, uint64_t address, size_t size);
/* Appends exactly @size bytes to @out, or nothing. */
bool remote_append(struct remote *remote, uint64_t address, size_t size, struct buf *out);
/* Appends the C string at @address to @out. Appends nothing if it is longer than @max. */
bool remote_append_text(struct remote *remote, uint64_t address, size_t max, struct buf *out);

/*
 * Makes a cache of the pages of @remote, for many small reads while what they read cannot change.
 * @remote must outlive it.
 */
struct remote_cache *remote_cache_new(struct remote *remote);
/* The memory as it is read through @cache. */
struct remote *remote_cached(struct remote_cache *cache);
void remote_cache_free(struct remote_cache *cache);

/* Reads a pointer of a 64-bit process. Returns 0 if it cannot. */
static inline uint64_t remote_pointer(struct remote *remote, uint64_t address)
{
	return remote_number(remote, address, sizeof(uint64_t));
}
