/* Which pages of a process are resident or swapped. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/proc/maps.h>

/* PAGEMAP_SCAN of Linux 6.7, which steps over empty space at no cost. Older headers lack it. */
struct scan_request {
	uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
	uint64_t inverted, all_of, any_of, returned;
};

struct scan_region {
	uint64_t start, end, categories;
};

#define SCAN_PAGES _IOWR('f', 16, struct scan_request)
enum { CATEGORY_PRESENT = 1 << 3, CATEGORY_SWAPPED = 1 << 4 };

/* Bits of an entry in the file. */
enum { ENTRY_SWAPPED = 62, ENTRY_PRESENT = 63 };

struct joiner {
	struct page_run run;
	void (*visit)(const struct page_run *run, void *context);
	void *context;
};

static void add_run(struct joiner *joiner, struct page_run run)
{
	if (joiner->run.end == run.start && joiner->run.is_swapped == run.is_swapped) {
		joiner->run.end = run.end;
		return;
	}
	if (joiner->run.start != joiner->run.end)
		joiner->visit(&joiner->run, joiner->context);
	joiner->run = run;
}

/* Returns how far it got. */
static uint64_t scan(int pagemap, uint64_t start, uint64_t end, struct joiner *joiner)
{
	struct scan_region regions[256] = { { 0 } };

	while (start < end) {
		struct scan_request request = {
			.size = sizeof(request),
			.start = start,
			.end = end,
			.regions = (uintptr_t)regions,
			.region_count = ARRAY_SIZE(regions),
			.any_of = CATEGORY_PRESENT | CATEGORY_SWAPPED,
			.returned = CATEGORY_PRESENT | CATEGORY_SWAPPED,
		};
		int count = ioctl(pagemap, SCAN_PAGES, &request);

		if (count < 0)
			break;
		for (int i = 0; i < count; i++)
			add_run(joiner,
				(struct page_run){ regions[i].start, regions[i].end,
						   !(regions[i].categories & CATEGORY_PRESENT) });
		start = count ? MAX(request.walk_end, regions[count - 1].end) : end;
	}
	return start;
}

static int read_entries(int pagemap, uint64_t start, uint64_t end, struct joiner *joiner)
{
	const uint64_t page = sysconf(_SC_PAGESIZE);
	uint64_t entries[8192];

	while (start < end) {
		ssize_t got =
			pread(pagemap, entries,
			      MIN(ARRAY_SIZE(entries), (end - start) / page) * sizeof(*entries),
			      (off_t)(start / page * sizeof(*entries)));

		if (got <= 0)
			return got ? -errno : 0;
		for (size_t i = 0; i < got / sizeof(*entries); i++, start += page)
			if (entries[i] >> ENTRY_SWAPPED)
				add_run(joiner,
					(struct page_run){ start, start + page,
							   !(entries[i] >> ENTRY_PRESENT) });
	}
	return 0;
}

int pages_open(struct process *process)
{
	int fd = openat(process_memory_dir(process), "pagemap", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? process_check_error(process, -errno) : fd;
}

int pages_each_run(int pagemap, uint64_t start, uint64_t end,
		   void (*visit)(const struct page_run *run, void *context), void *context)
{
	struct joiner joiner = { { start, start, false }, visit, context };
	int err = read_entries(pagemap, scan(pagemap, start, end, &joiner), end, &joiner);

	add_run(&joiner, (struct page_run){ 0 });
	return err;
}
