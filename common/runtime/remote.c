#include <errno.h>
#include <sys/param.h>
#include <sys/uio.h>

#include <pi/arch/arch.h>
#include <pi/runtime/remote.h>

static bool read_through(pid_t tid, uint64_t address, void *to, size_t size)
{
	return process_vm_readv(tid, &(struct iovec){ to, size }, 1,
				&(struct iovec){ (void *)(uintptr_t)address, size }, 1,
				0) == (ssize_t)size;
}

/* @ids has the pid in its high half, and the tid in its low one. */
static bool read_live(uint64_t address, void *to, size_t size, void *ids)
{
	return read_through((pid_t)((uintptr_t)ids >> 32), address, to, size) ||
	       (errno == ESRCH && read_through((pid_t)(uintptr_t)ids, address, to, size));
}

struct remote remote_of_thread(pid_t pid, pid_t tid)
{
	return (struct remote){ read_live, (void *)((uintptr_t)pid << 32 | (uint32_t)tid),
				REMOTE_BUDGET };
}

static bool can_afford(const struct remote *remote, size_t size)
{
	return remote->read && remote->budget >= REMOTE_READ_COST &&
	       size <= remote->budget - REMOTE_READ_COST;
}

bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size)
{
	if (can_afford(remote, size)) {
		remote->budget -= REMOTE_READ_COST + size;
		if (remote->read(address, to, size, remote->context))
			return true;
	}
	memset(to, 0, size);
	return false;
}

uint64_t remote_number(struct remote *remote, uint64_t address, size_t size)
{
	uint64_t number = 0;

	remote_read(remote, address, &number, MIN(size, sizeof(number)));
	return number;
}

bool remote_append(struct remote *remote, uint64_t address, size_t size, struct buf *out)
{
	if (!can_afford(remote, size) ||
	    !remote_read(remote, address, buf_reserve(out, size), size))
		return false;
	out->len += size;
	return true;
}

bool remote_append_text(struct remote *remote, uint64_t address, size_t max, struct buf *out)
{
	/* It divides a page, so that no piece runs on into one that is not mapped. */
	enum { PIECE = 128 };
	size_t start = out->len, size = PIECE - address % PIECE;
	const char *end = NULL;

	for (; !end && out->len - start <= max && remote_append(remote, address, size, out);
	     address += size, size = PIECE)
		end = memchr(out->data + out->len - size, '\0', size);
	if (end && (size_t)(end - out->data) - start > max)
		end = NULL;
	out->len = end ? (size_t)(end - out->data) : start;
	return end;
}

/* A system call costs as much as copying several times this many bytes. */
enum { CACHE_LINE = 1024, CACHE_LINES = 64 };

struct remote_cache {
	struct remote cached, *behind;
	uint64_t ends[CACHE_LINES]; /* the address after each line, or 0 if it is empty */
	char lines[CACHE_LINES][CACHE_LINE];
};

static bool read_cached(uint64_t address, void *to, size_t size, void *context)
{
	struct remote_cache *cache = context;
	size_t index = address / CACHE_LINE % CACHE_LINES, at = address % CACHE_LINE;
	uint64_t start = address - at, end = start + CACHE_LINE;

	if (size > CACHE_LINE - at || !end)
		return remote_read(cache->behind, address, to, size);
	if (cache->ends[index] != end)
		cache->ends[index] =
			remote_read(cache->behind, start, cache->lines[index], CACHE_LINE) ? end
											   : 0;
	memcpy(to, cache->lines[index] + at, size);
	return cache->ends[index];
}

struct remote_cache *remote_cache_new(struct remote *remote)
{
	struct remote_cache *cache = mem_resize(NULL, 1, sizeof(*cache));

	cache->cached = (struct remote){ read_cached, cache, 2 * remote->budget };
	cache->behind = remote;
	memset(cache->ends, 0, sizeof(cache->ends));
	return cache;
}

struct remote *remote_cached(struct remote_cache *cache)
{
	return &cache->cached;
}

void remote_cache_free(struct remote_cache *cache)
{
	free(cache);
}
