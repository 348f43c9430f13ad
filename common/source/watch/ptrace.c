/*
 * Events from a tracer, which has a thread of its own. So the job never waits for a row to be
 * written; and when that thread ends the kernel detaches every tracee, whatever state it is in.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include <pi/base/number.h>

#include "tracer.h"

/* Ignored by default, and of no other use to us. */
#define WAKE_SIGNAL SIGURG

/* With this much unread the job does wait, and nothing is lost. */
enum { BACKLOG_MAX = 8 << 20 };

struct events {
	struct watch_event **at;
	size_t len, cap;
};

struct ptrace_watch {
	struct watch *watch;
	struct tracer_options options;
	struct refusal *why;
	pthread_t thread;
	sem_t has_tried;
	bool is_tracing;
	atomic_bool should_stop;

	pthread_mutex_t lock;
	pthread_cond_t has_room;
	struct events backlog;
	size_t backlog_size;
};

static bool must_stop(const struct ptrace_watch *ptrace)
{
	return ptrace->should_stop || mem_is_exhausted();
}

static void post(const struct watch_event *event, void *context)
{
	struct ptrace_watch *ptrace = context;

	pthread_mutex_lock(&ptrace->lock);
	while (ptrace->backlog_size > BACKLOG_MAX && !must_stop(ptrace))
		pthread_cond_timedwait(&ptrace->has_room, &ptrace->lock,
				       &(struct timespec){ .tv_sec = time(NULL) + 2 });
	vec_push(&ptrace->backlog, watch_event_dup(event));
	ptrace->backlog_size += watch_event_size(event);
	pthread_mutex_unlock(&ptrace->lock);
}

static struct events collect(struct ptrace_watch *ptrace)
{
	struct events events;

	pthread_mutex_lock(&ptrace->lock);
	events = ptrace->backlog;
	ptrace->backlog = (struct events){ 0 };
	ptrace->backlog_size = 0;
	pthread_cond_signal(&ptrace->has_room);
	pthread_mutex_unlock(&ptrace->lock);
	return events;
}

static void *trace(void *context)
{
	struct ptrace_watch *ptrace = context;
	struct tracer *tracer = tracer_seize(&ptrace->options, ptrace->why);

	ptrace->is_tracing = tracer;
	sem_post(&ptrace->has_tried);
	if (!tracer)
		return NULL;
	while (!must_stop(ptrace) && tracer_step(tracer))
		;
	tracer_finish(tracer);
	return NULL;
}

/* Its only job is to end a wait. */
static void on_wake(int number)
{
	(void)number;
}

static void start_tracing(struct ptrace_watch *ptrace)
{
	sigset_t others, previous;
	int err;

	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = on_wake }, NULL);
	sigfillset(&others);
	sigdelset(&others, WAKE_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &others, &previous);
	err = pthread_create(&ptrace->thread, NULL, trace, ptrace);
	sigaddset(&previous, WAKE_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	if (err) {
		refusal_write(ptrace->why->cause, "cannot start a thread: %s", strerror(err));
		return;
	}
	TEMP_FAILURE_RETRY(sem_wait(&ptrace->has_tried));
	if (!ptrace->is_tracing)
		pthread_join(ptrace->thread, NULL);
}

static void stop_tracing(struct ptrace_watch *ptrace)
{
	if (!ptrace->is_tracing)
		return;
	pthread_mutex_lock(&ptrace->lock);
	ptrace->should_stop = true;
	pthread_cond_signal(&ptrace->has_room);
	pthread_mutex_unlock(&ptrace->lock);
	/* A signal that comes just before the wait is wasted. */
	while (pthread_tryjoin_np(ptrace->thread, NULL)) {
		pthread_kill(ptrace->thread, WAKE_SIGNAL);
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	}
	ptrace->is_tracing = false;
}

static void ptrace_watch_close(void *state)
{
	struct ptrace_watch *ptrace = state;

	stop_tracing(ptrace);
	vec_foreach(event, &ptrace->backlog)
		free(*event);
	vec_free(&ptrace->backlog);
	sem_destroy(&ptrace->has_tried);
	free(ptrace);
}

static void *ptrace_watch_open(struct watch *watch, struct refusal *why)
{
	struct ptrace_watch *ptrace;

	if (!tracer_can_follow(watch->scope, why))
		return NULL;
	ptrace = mem_zalloc(sizeof(*ptrace));
	*ptrace = (struct ptrace_watch){
		.watch = watch,
		.options = tracer_options_of(watch),
		.why = why,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
	};
	ptrace->options.emit = post;
	ptrace->options.context = ptrace;
	sem_init(&ptrace->has_tried, 0, 0);
	start_tracing(ptrace);
	if (ptrace->is_tracing)
		return ptrace;
	ptrace_watch_close(ptrace);
	return NULL;
}

static bool ptrace_watch_step(void *state, bool is_last)
{
	struct ptrace_watch *ptrace = state;
	struct events events;

	if (is_last)
		stop_tracing(ptrace);
	events = collect(ptrace);
	vec_foreach(event, &events) {
		watch_deliver(ptrace->watch, *event);
		free(*event);
	}
	vec_free(&events);
	return true;
}

/* It is there from the command's start and loses nothing, so it has no resync. */
const struct watch_source watch_by_ptrace = {
	.name = "ptrace",
	.actions = ALL_ACTIONS,
	.open = ptrace_watch_open,
	.step = ptrace_watch_step,
	.close = ptrace_watch_close,
};
