#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/source/alloc/census.h>
#include <pi/space/keep.h>

enum {
	MEBIBYTE = 1 << 20,
	/* Resident memory is worth a hint if it is this large, and so many times what is held. */
	RESIDENT_MIN = 32 * MEBIBYTE,
	RESIDENT_FACTOR = 3,
	/* Threads come and go, so the sums of what was allocated are printed when they are many. */
	SUMS_MAX = 1 << 20,
};

#define WEIGHING_NS (100 * NS_PER_MS)

const char *const census_event_names[] = { "live", "peak", "alloc", NULL };

/* The blocks of one thread and stack. */
struct sum {
	struct block first;
	double bytes, blocks;
};

/* What the census keeps for each program. */
struct account {
	struct census *census;
	struct program *program;
	struct idmap sums;
	uint64_t now, row_time;	 /* of the rows that are being made */
	uint64_t resident, held; /* when /proc was last asked */
};

struct census {
	struct feed feed;
	const struct census_options *options;
	struct heaps *heaps;
	int64_t to_wall, next_interval, next_weighing;
	uint64_t rows, truncated;
	struct {
		pid_t pid;
		uint64_t resident, held;
	} least_explained;
};

static struct account *account_of(struct heap *heap)
{
	return CONTAINER_OF(heap, struct program, heap)->data;
}

static void emit(struct account *account, const struct sum *sum, uint64_t time, uint64_t until)
{
	struct census *census = account->census;
	const struct census_sample sample = {
		.program = account->program,
		.event = census->options->event,
		.time = (int64_t)(time + (uint64_t)census->to_wall),
		.block = &sum->first,
		.bytes = sum->bytes,
		.blocks = sum->blocks,
		.lifetime = (int64_t)(until - MIN(sum->first.time, until)),
	};

	census->rows++;
	census->truncated +=
		alloc_stacks_is_truncated(heaps_stacks(census->heaps), sum->first.stack);
	census->options->emit(&sample, census->options->context);
}

static void emit_sums(struct account *account)
{
	idmap_foreach(slot, &account->sums)
		emit(account, slot->value, account->row_time, 0);
	idmap_clear(&account->sums, free);
}

/* Each block is weighed before it is added, since small ones stand for more than large ones. */
static void count_block(const struct block *block, uint64_t freed_at, void *context)
{
	struct account *account = context;
	const struct census_options *options = account->census->options;
	double scale = heap_scale(&account->program->heap, block);
	struct sum one = { *block, (double)block->size * scale, scale }, *sum;
	uint64_t key = (uint64_t)block->tid << 32 | block->stack;

	if (options->wants_each_block) {
		emit(account, &one,
		     options->event == CENSUS_ALLOC ? block->time : account->row_time,
		     freed_at ? freed_at : account->now);
	} else if ((sum = idmap_get(&account->sums, key))) {
		sum->bytes += one.bytes;
		sum->blocks += one.blocks;
	} else {
		idmap_put(&account->sums, key, mem_dup(&one, sizeof(one)));
	}
}

static void count_allocated(struct heap *heap, const struct block *block)
{
	count_block(block, 0, account_of(heap));
}

static void count_freed(struct heap *heap, const struct block *block, uint64_t time)
{
	count_block(block, time, account_of(heap));
}

static void report(struct account *account, uint64_t now, bool is_last)
{
	const struct census_options *options = account->census->options;
	const struct program *program = account->program;

	account->now = account->row_time = now;
	if (options->event == CENSUS_PEAK && is_last) {
		account->row_time = program->heap.peak_time;
		heap_each_at_peak(&program->heap, count_block, account);
	} else if (options->event == CENSUS_LIVE ? !program->is_replaced
						 : is_last && options->wants_lifetimes) {
		heap_each(&program->heap, count_block, account);
	}
	emit_sums(account);
}

static void start_program(struct program *program, void *context)
{
	struct census *census = context;
	const struct census_options *options = census->options;

	program->data = mem_dup(&(struct account){ .census = census, .program = program },
				sizeof(struct account));
	program->heap.keeps_peak = options->event == CENSUS_PEAK;
	if (options->event == CENSUS_ALLOC && options->wants_lifetimes)
		program->heap.on_free = count_freed;
	else if (options->event == CENSUS_ALLOC)
		program->heap.on_allocate = count_allocated;
}

static void end_program(struct program *program, void *context)
{
	struct account *account = program->data;
	struct census *census = context;

	report(account, program->ended ? program->ended : (uint64_t)clock_ns(CLOCK_MONOTONIC),
	       true);
	if (account->resident > MAX(RESIDENT_MIN, census->least_explained.resident) &&
	    account->resident / RESIDENT_FACTOR > account->held) {
		census->least_explained.pid = program->pid;
		census->least_explained.resident = account->resident;
		census->least_explained.held = account->held;
	}
	free(account);
}

static void report_interval(struct program *program, void *now)
{
	report(program->data, *(const int64_t *)now, false);
}

static void weigh_program(struct program *program, void *now)
{
	struct account *account = program->data;
	struct process process = { 0 };
	uint64_t pages, shared;

	if (account->sums.len > SUMS_MAX)
		report_interval(program, now);
	if (program->inbox.process.pid && !program->is_replaced &&
	    !process_open(&process, program->pid) &&
	    process_number(&process, PROC_STATM, NULL, 1, &pages) && pages &&
	    process_number(&process, PROC_STATM, NULL, 2, &shared) && !program->is_forked) {
		account->resident = (pages - shared) * (uint64_t)getpagesize();
		account->held = program->heap.bytes;
	}
	process_free(&process);
}

static bool census_step(struct feed *feed, bool is_last)
{
	struct census *census = CONTAINER_OF(feed, struct census, feed);
	const struct census_options *options = census->options;
	int64_t now;

	heaps_step(census->heaps, UINT64_MAX);
	now = clock_ns(CLOCK_MONOTONIC);
	if (is_last) {
		heaps_finish(census->heaps);
	} else if (now >= census->next_interval) {
		heaps_each(census->heaps, report_interval, &now);
		options->end_batch(options->context);
		census->next_interval +=
			((now - census->next_interval) / options->interval + 1) * options->interval;
	} else if (now >= census->next_weighing) {
		int64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		heaps_each(census->heaps, weigh_program, &now);
		/* With many processes, this must not take more than a small part of our time. */
		census->next_weighing =
			now + MAX(WEIGHING_NS, (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used) * 100);
	}
	return true;
}

static int64_t census_due(const struct feed *feed)
{
	const struct census *census = CONTAINER_OF(feed, struct census, feed);

	return MIN(heaps_due(census->heaps), census->next_interval);
}

static void census_close(struct feed *feed)
{
	struct census *census = CONTAINER_OF(feed, struct census, feed);

	heaps_close(census->heaps);
	keep_end();
	if (census->truncated)
		diag_loss("%" PRIu64 " of %" PRIu64
			  " stacks are truncated: too deep, or in code with no way to unwind it",
			  census->truncated, census->rows);
	if (census->least_explained.resident)
		diag_hint(
			"process %d held %" PRIu64 "M in blocks, but had %" PRIu64
			"M resident; the rest may be free memory that its allocator keeps, stacks or "
			"static data, which pi-maps tells apart",
			census->least_explained.pid, census->least_explained.held / MEBIBYTE,
			census->least_explained.resident / MEBIBYTE);
	if (!census->rows && census->options->period > 1 && !diag_counts().errors)
		diag_hint("no samples: one is taken every %" PRIu64
			  " bytes on average, and -c 1 counts every block",
			  census->options->period);
	free(census);
}

struct feed *census_open(char *const *command, const struct census_options *options)
{
	struct census *census = mem_zalloc(sizeof(*census));
	const struct heaps_options wanted = {
		.period = options->period,
		.ring_size = options->ring_size,
		.times_blocks = options->wants_lifetimes || options->event == CENSUS_PEAK ||
				(options->event == CENSUS_ALLOC && options->wants_each_block),
		.times_frees = options->wants_lifetimes,
		.on_start = start_program,
		.on_end = end_program,
		.context = census,
	};

	census->options = options;
	census->heaps = heaps_open(command, &wanted);
	if (!census->heaps || (options->keep_in && !keep_begin(options->keep_in))) {
		census_close(&census->feed);
		return NULL;
	}
	census->to_wall = clock_to_wall(CLOCK_MONOTONIC);
	census->next_interval =
		options->interval ? clock_ns(CLOCK_MONOTONIC) + options->interval : INT64_MAX;
	census->feed = (struct feed){ .fds = heaps_fd(census->heaps),
				      .fd_count = 1,
				      .step = census_step,
				      .due = census_due,
				      .close = census_close };
	return &census->feed;
}
