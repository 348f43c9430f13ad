/* Mapping a ring for each CPU, within the limit on locked memory. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <pi/base/diag.h>

#include "rings.h"

static size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

static void unmap_all(struct rings *rings)
{
	while (rings->len) {
		const struct ring *ring = &rings->at[--rings->len];

		munmap(ring->control, page_size() + ring->size);
		close(rings->fds[rings->len].fd);
	}
}

/*
 * A ring belongs to an event. That is one on ourselves, which never fires: a target's would hang
 * up when its thread ended, and could no longer be waited for.
 */
static int map_all(struct rings *rings, size_t size, bool is_urgent, bool *is_too_large)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.disabled = 1;
	attr.watermark = 1;
	attr.wakeup_watermark = is_urgent ? 1 : (uint32_t)(size / 4);
	vec_foreach(cpu, &rings->cpus) {
		int fd = perf_open(&attr, 0, *cpu, -1), err;
		char *memory;

		if (fd < 0)
			return fd;
		memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (memory == MAP_FAILED) {
			err = -errno;
			*is_too_large = err == -EPERM || err == -ENOMEM;
			close(fd);
			return err;
		}
		rings->fds[rings->len] = (struct pollfd){ .fd = fd, .events = POLLIN };
		rings->at[rings->len++] =
			(struct ring){ (void *)memory, memory + page_size(), size };
	}
	return 0;
}

static void report(int err, bool is_too_large)
{
	struct refusal why = perf_refusal(err, 2);
	struct rlimit limit = { 0 };

	if (!is_too_large) {
		diag_refusal(&why, "cannot use perf events");
		return;
	}
	getrlimit(RLIMIT_MEMLOCK, &limit);
	refusal_write(why.cause, "kernel.perf_event_mlock_kb is %" PRId64 " and 'ulimit -l' is %ju",
		      perf_setting("mlock_kb", 0), (uintmax_t)limit.rlim_cur >> 10);
	refusal_write(why.remedy, "raise either, or end another profiler");
	diag_refusal(&why, "no locked memory is left for perf rings");
}

bool rings_open(struct rings *rings, size_t wanted, bool is_urgent)
{
	int err = cpus_online(&rings->cpus);
	size_t size = page_size();
	bool is_too_large;

	if (err) {
		const struct refusal why = refusal_of(strerror(-err), "is /sys mounted?");

		diag_refusal(&why, "cannot read the list of online CPUs");
		return false;
	}
	while (size < wanted)
		size *= 2;
	rings->fds = mem_zarray(rings->cpus.len, sizeof(*rings->fds));
	rings->at = mem_zarray(rings->cpus.len, sizeof(*rings->at));
	do {
		is_too_large = false;
		unmap_all(rings);
		err = map_all(rings, size, is_urgent, &is_too_large);
	} while (is_too_large && (size /= 2) >= page_size());
	if (err)
		report(err, is_too_large);
	else if (size < wanted)
		diag_hint("locked memory is short, so each ring has only %zu KiB", size >> 10);
	return !err;
}

void rings_close(struct rings *rings)
{
	unmap_all(rings);
	free(rings->fds);
	free(rings->at);
	vec_free(&rings->cpus);
}
