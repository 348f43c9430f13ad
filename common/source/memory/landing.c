/* Finding out where a timer's interrupt lands, by sampling a loop of our own. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include <pi/arch/arm64/arm64.h>
#include <pi/arch/decoder.h>
#include <pi/arch/flow/flow.h>
#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/ring/pmu.h>
#include <pi/ring/ring.h>
#include <pi/source/memory/landing.h>

enum {
	PERIOD_NS = 100 * 1000,
	SAMPLES_MIN = 8,
	SAMPLES_WANTED = 48,
	/* A virtual CPU that is paused gets no interrupts, though its time may go on. */
	TRIAL_NS_MAX = 50 * 1000 * 1000,
};

/* With no better knowledge: an access that is still to be made has all of its registers. */
#define LANDING_FALLBACK LANDING_ON

const char *const landing_names[] = { "auto", "on", "after", NULL };

static const struct perf_event_attr timer = {
	.type = PERF_TYPE_SOFTWARE,
	.size = sizeof(timer),
	.config = PERF_COUNT_SW_CPU_CLOCK,
	.sample_period = PERIOD_NS,
	.sample_type = PERF_SAMPLE_IP,
	.exclude_kernel = 1,
	.exclude_hv = 1,
};

struct counting {
	struct slow_loads code;
	struct landing_trial trial;
};

bool landing_varies(void)
{
	return arch_native()->decoder && arch_native()->decoder->access_at;
}

static void count_sample(struct str bytes, void *context)
{
	struct counting *counting = context;
	const struct slow_loads *code = &counting->code;
	struct record record;

	if (!record_decode(&timer, bytes, &record) || record.type != PERF_RECORD_SAMPLE)
		return;
	counting->trial.on += record.sample.ip == code->load;
	counting->trial.after += record.sample.ip == code->next;
	counting->trial.in_loop += range_holds(code->loop, record.sample.ip);
}

static struct landing_trial sample_loop(const struct ring *ring)
{
	char *memory = mem_zalloc(SLOW_LOADS_SIZE);
	int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + TRIAL_NS_MAX;
	struct counting counting = { 0 };
	struct buf scratch = { 0 };

	do {
		counting.code = arm64_run_slow_loads(memory);
		ring_drain(ring, &scratch, count_sample, &counting);
	} while (counting.trial.in_loop < SAMPLES_WANTED &&
		 clock_ns(CLOCK_THREAD_CPUTIME_ID) < end);
	buf_free(&scratch);
	free(memory);
	return counting.trial;
}

struct landing_trial landing_try(void)
{
	size_t page = (size_t)getpagesize();
	int fd = perf_open(&timer, 0, -1, -1);
	struct landing_trial trial;
	char *pages;

	if (fd < 0)
		return (struct landing_trial){ .err = fd };
	pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED) {
		trial = (struct landing_trial){ .err = errno == EPERM ? -ENOMEM : -errno };
	} else {
		trial = sample_loop(&(struct ring){ (void *)pages, pages + page, page });
		munmap(pages, 2 * page);
	}
	close(fd);
	return trial;
}

enum landing landing_shown(const struct landing_trial *trial)
{
	if (trial->in_loop < SAMPLES_MIN)
		return LANDING_AUTO;
	if (2 * trial->on > trial->in_loop)
		return LANDING_ON;
	return 2 * trial->after > trial->in_loop ? LANDING_AFTER : LANDING_AUTO;
}

enum landing landing_choose(enum landing asked)
{
	struct landing_trial trial;

	if (asked || !landing_varies())
		return asked ? asked : LANDING_AFTER;
	trial = landing_try();
	if (landing_shown(&trial))
		return landing_shown(&trial);
	if (!trial.err)
		diag_hint("interrupts here land neither on a slow load nor just after it, "
			  "so the ranks may not show what the program waits for");
	return LANDING_FALLBACK;
}

struct refusal landing_refusal(const struct landing_trial *trial, enum landing landing)
{
	enum landing shown = landing_shown(trial);
	struct refusal why = { 0 };

	if (trial->err)
		return perf_refusal(trial->err, 2);
	if (shown == landing)
		return why;
	refusal_write(
		why.cause,
		"of the interrupts in a loop, %u landed on its slow load, %u just after it and %u elsewhere",
		trial->on, trial->after, trial->in_loop - trial->on - trial->after);
	refusal_write(why.remedy,
		      shown ? "none is needed: pi-ibs goes by --landing %s"
			    : "pi-ibs goes by --landing %s; its addresses are true, "
			      "but its ranks may not show waiting",
		      landing_names[shown ? shown : LANDING_FALLBACK]);
	return why;
}
