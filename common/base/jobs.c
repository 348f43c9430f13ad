#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/file.h>
#include <pi/base/jobs.h>
#include <pi/base/number.h>

enum { WIDTH_MAX = 8, STACK_SIZE = 256 << 10, LOOKS_BEFORE_GIVING_UP = 4 };
#define LOOK_INTERVAL_NS (250 * NS_PER_MS)
/* Idle workers leave: with threads, each growth of our descriptor table waits for the others. */
#define LINGER_NS (20 * NS_PER_MS)

struct worker {
	clockid_t cpu_clock;
	pid_t tid;
	bool is_abandoned;
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_result;
	STAILQ_HEAD(, job) queue;
	unsigned int workers, unfinished;
} pool = { PTHREAD_MUTEX_INITIALIZER,
	   PTHREAD_COND_INITIALIZER,
	   PTHREAD_COND_INITIALIZER,
	   STAILQ_HEAD_INITIALIZER(pool.queue),
	   0,
	   0 };

unsigned int jobs_width(void)
{
	static unsigned int width;
	cpu_set_t allowed;

	if (!width)
		width = sched_getaffinity(0, sizeof(allowed), &allowed)
				? WIDTH_MAX
				: MIN(CPU_COUNT(&allowed), WIDTH_MAX);
	return width;
}

/* The pool must be locked. Returns false if @condition was not signalled in time. */
static bool wait_for(pthread_cond_t *condition, int64_t nanoseconds)
{
	const struct timespec until = timespec_of(clock_ns(CLOCK_MONOTONIC) + nanoseconds);

	return !pthread_cond_clockwait(condition, &pool.lock, CLOCK_MONOTONIC, &until);
}

static void *work(void *unused)
{
	struct worker self = { .tid = gettid() };

	pthread_getcpuclockid(pthread_self(), &self.cpu_clock);
	pthread_mutex_lock(&pool.lock);
	while (!self.is_abandoned) {
		struct job *job = STAILQ_FIRST(&pool.queue);

		if (!job) {
			if (wait_for(&pool.has_work, LINGER_NS) || !STAILQ_EMPTY(&pool.queue))
				continue;
			pool.workers--;
			break;
		}
		STAILQ_REMOVE_HEAD(&pool.queue, queue);
		job->worker = &self;
		pthread_mutex_unlock(&pool.lock);
		job->run(job);
		pthread_mutex_lock(&pool.lock);
		job->worker = NULL;
		job->is_done = true;
		pool.unfinished -= !self.is_abandoned;
		pthread_cond_signal(&pool.has_result);
	}
	pthread_mutex_unlock(&pool.lock);
	return unused;
}

/* Signals stay with the main thread, whose waits they must end. */
static bool add_worker(void)
{
	pthread_attr_t attr;
	pthread_t thread;
	sigset_t all, own;
	bool started;

	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_sigmask(SIG_SETMASK, &all, &own);
	started = !pthread_create(&thread, &attr, work, NULL);
	pthread_sigmask(SIG_SETMASK, &own, NULL);
	pthread_attr_destroy(&attr);
	pool.workers += started;
	return started;
}

void job_start(struct job *job)
{
	job->is_done = false;
	job->worker = NULL;
	pthread_mutex_lock(&pool.lock);
	STAILQ_INSERT_TAIL(&pool.queue, job, queue);
	if (++pool.unfinished > pool.workers && pool.workers < jobs_width())
		add_worker();
	pthread_mutex_unlock(&pool.lock);
	pthread_cond_signal(&pool.has_work);
}

/* On a busy machine a thread can go without the CPU for long, but it is then runnable. */
static bool is_runnable(const struct worker *worker)
{
	struct buf text = { 0 };
	char path[64];
	bool runnable;

	snprintf(path, sizeof(path), "/proc/self/task/%d/status", worker->tid);
	runnable = !file_read(AT_FDCWD, path, &text) && strstr(buf_text(&text), "\nState:\tR");
	buf_free(&text);
	return runnable;
}

static bool await(struct job *job, bool may_give_up)
{
	int64_t cpu_time = -1;
	int idle_looks = 0;
	bool is_done;

	pthread_mutex_lock(&pool.lock);
	while (!job->is_done && idle_looks < LOOKS_BEFORE_GIVING_UP - 1) {
		int64_t before = cpu_time;

		if (!job->worker && !pool.workers) {
			STAILQ_REMOVE(&pool.queue, job, job, queue);
			pool.unfinished--;
			job->run(job);
			job->is_done = true;
		} else if (wait_for(&pool.has_result, LOOK_INTERVAL_NS) || job->is_done) {
			continue;
		} else if (!job->worker) {
			add_worker(); /* the others may all be stuck */
		} else if (may_give_up) {
			cpu_time = clock_ns(job->worker->cpu_clock);
			idle_looks = cpu_time == before && !is_runnable(job->worker)
					     ? idle_looks + 1
					     : 0;
		}
	}
	is_done = job->is_done;
	if (!is_done) {
		job->worker->is_abandoned = true;
		pool.workers--;
		pool.unfinished--;
	}
	pthread_mutex_unlock(&pool.lock);
	return is_done;
}

void job_finish(struct job *job)
{
	await(job, false);
}

bool job_wait(struct job *job)
{
	return await(job, true);
}
