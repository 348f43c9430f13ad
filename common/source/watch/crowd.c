/*
 * SIGCHLD names a tracee that has news, but of several at once it names only the first. The others
 * are mostly those that we saw last. To be sure of missing none, a walk through all comes before
 * any long sleep, and now and then while we are busy.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/number.h>

#include "crowd.h"

enum {
	CROWD_MIN = 128,
	RECENT_MAX = 16,
	WALK_NS_PER_TRACEE = 100,
	PATIENCE_MAX = 64,
	TRACEES_PER_BUSY_WAIT = 8,
	/* A walk finds only one, so after this many finds in a row each tracee is asked in turn. */
	FINDS_BEFORE_ROLL_CALL = 4,
};

struct crowd {
	struct sigaction given_action;
	sigset_t given_mask;
	VEC(pid_t) suspects;
	pid_t recent[RECENT_MAX];
	size_t recent_count, waits_until_walk, finds;
	/* For how many walks' time a signal is awaited. It grows while walks find nothing. */
	int64_t patience;
	bool may_have_missed; /* a signal has come since a walk last found nothing */
};

/* A pipe of the ids that signals name. It stays open, as any thread may be in the handler. */
static int named[2];
static bool has_pipe;

/* What a full pipe loses, a walk finds. */
static void on_child(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)number, (void)context;
	(void)!write(named[1], &info->si_pid, sizeof(info->si_pid));
	errno = saved_errno;
}

static struct crowd *crowd_new(void)
{
	const struct sigaction action = { .sa_sigaction = on_child,
					  .sa_flags = SA_SIGINFO | SA_RESTART };
	struct crowd *crowd;
	sigset_t child;

	has_pipe = has_pipe || !pipe2(named, O_CLOEXEC | O_NONBLOCK);
	if (!has_pipe)
		return NULL;
	crowd = mem_zalloc(sizeof(*crowd));
	crowd->may_have_missed = true;
	sigaction(SIGCHLD, &action, &crowd->given_action);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	pthread_sigmask(SIG_UNBLOCK, &child, &crowd->given_mask);
	return crowd;
}

void crowd_free(struct crowd *crowd)
{
	if (!crowd)
		return;
	pthread_sigmask(SIG_SETMASK, &crowd->given_mask, NULL);
	sigaction(SIGCHLD, &crowd->given_action, NULL);
	/* In place of any that its own handler should have had. */
	kill(getpid(), SIGCHLD);
	vec_free(&crowd->suspects);
	free(crowd);
}

struct crowd *crowd_adjust(struct crowd *crowd, size_t tracees)
{
	if (!crowd)
		return tracees < CROWD_MIN ? NULL : crowd_new();
	if (tracees >= CROWD_MIN / 2)
		return crowd;
	crowd_free(crowd);
	return NULL;
}

void crowd_expect(struct crowd *crowd, pid_t tid)
{
	for (size_t i = 0; i < RECENT_MAX; i++)
		if (crowd->recent[i] == tid)
			return;
	crowd->recent[crowd->recent_count++ % RECENT_MAX] = tid;
}

static bool has_news(pid_t tid, siginfo_t *info)
{
	return tid > 0 && !waitid(P_PID, tid, info, PEEK | WNOHANG) && info->si_pid;
}

static bool read_named(struct crowd *crowd)
{
	pid_t tids[64];
	ssize_t got = read(named[0], tids, sizeof(tids));

	for (ssize_t i = got / (ssize_t)sizeof(*tids); i > 0; i--)
		vec_push(&crowd->suspects, tids[i - 1]);
	crowd->may_have_missed |= got > 0;
	return got > 0;
}

static bool ask_likely(struct crowd *crowd, siginfo_t *info)
{
	while (crowd->suspects.len || read_named(crowd))
		if (has_news(crowd->suspects.at[--crowd->suspects.len], info))
			return true;
	for (size_t i = 0; i < RECENT_MAX; i++)
		if (has_news(crowd->recent[i], info))
			return true;
	return false;
}

static int walk(struct crowd *crowd, const struct idmap *tracees, siginfo_t *info)
{
	if (waitid(P_ALL, 0, info, PEEK | WNOHANG))
		return -1;
	crowd->may_have_missed = info->si_pid;
	crowd->patience = info->si_pid ? 1 : MIN(2 * crowd->patience + 1, PATIENCE_MAX);
	crowd->finds = info->si_pid ? crowd->finds + 1 : 0;
	crowd->waits_until_walk = tracees->len / TRACEES_PER_BUSY_WAIT;
	if (crowd->finds < FINDS_BEFORE_ROLL_CALL)
		return 0;
	crowd->finds = crowd->suspects.len = 0;
	idmap_foreach(slot, tracees)
		vec_push(&crowd->suspects, (pid_t)slot->key);
	return 0;
}

int crowd_wait(struct crowd *crowd, const struct idmap *tracees, siginfo_t *info)
{
	info->si_pid = 0;
	if (crowd->waits_until_walk)
		crowd->waits_until_walk--;
	else if (walk(crowd, tracees, info))
		return -1;
	while (!info->si_pid && !ask_likely(crowd, info)) {
		int64_t ns = crowd->patience * (int64_t)tracees->len * WALK_NS_PER_TRACEE;
		struct timespec timeout = timespec_of(ns);
		int ready = ppoll(&(struct pollfd){ .fd = named[0], .events = POLLIN }, 1,
				  crowd->may_have_missed ? &timeout : NULL, NULL);

		if (ready < 0 || (!ready && walk(crowd, tracees, info)))
			return -1;
	}
	crowd_expect(crowd, info->si_pid);
	return 0;
}
