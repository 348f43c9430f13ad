/* The settings, opening a channel to procinspect, and writing records to its ring. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "internal.h"

/*
 * A full ring is waited for in naps, for about a second. They are counted and not timed, so that it
 * is no stall if both we and procinspect are stopped, as by Ctrl-Z.
 */
enum { NAP_NS = 200 * 1000, NAPS_BEFORE_DOUBT = 100, NAPS_MAX = 4000 };
enum { PREFETCH_WORDS = 128 };

/* The kernel zeroes this in a child, however that was forked. The child then opens its own. */
struct connection {
	_Atomic(struct channel *) channel;
	atomic_bool was_tried;
	pid_t pid;
	_Atomic uint64_t stalled_at; /* one more than the tail at which we gave up waiting, or 0 */
};

uint64_t settings[SETTINGS];
unsigned int generation = 1;
static char settings_text[SETTINGS * SETTING_DIGITS];
static struct connection *connection;
/* The vDSO's own, since a program may have replaced the C library's, as libfaketime does. */
static __typeof__(clock_gettime) *read_clock;
static pid_t first_pid; /* the process that loaded us */

uint64_t time_now(void)
{
	struct timespec now;

	if (!read_clock || read_clock(CLOCK_MONOTONIC, &now))
		SYSCALL(SYS_clock_gettime, (long)CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void *map_private(size_t size)
{
	long address = SYSCALL(SYS_mmap, 0L, size, (long)(PROT_READ | PROT_WRITE),
			       (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);

	return address == -1 ? NULL : (void *)address;
}

const char *environment_get(char *const *environment, const char *name)
{
	for (; environment && *environment; environment++) {
		const char *text = *environment, *wanted = name;

		while (*wanted && *text == *wanted)
			text++, wanted++;
		if (!*wanted && *text == '=')
			return text + 1;
	}
	return NULL;
}

bool environment_keeps_library(char *const *environment)
{
	const char *preloads = environment_get(environment, "LD_PRELOAD");

	return environment_get(environment, SETTINGS_VARIABLE) && preloads &&
	       strstr(preloads, "/procinspect-");
}

bool settings_read(void)
{
	const char *text = environment_get(environ, SETTINGS_VARIABLE);
	struct connection *fresh;
	size_t i;

	if (connection || !text)
		return connection;
	for (i = 0; i < sizeof(settings_text) && text[i]; i++) {
		uint64_t *setting = &settings[i / SETTING_DIGITS];

		settings_text[i] = text[i];
		*setting = *setting << 4 | (text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10);
	}
	/* Its name is one or the other, by the processor. */
	read_clock = (__typeof__(read_clock))find_anywhere("__vdso_clock_gettime");
	if (!read_clock)
		read_clock = (__typeof__(read_clock))find_anywhere("__kernel_clock_gettime");
	threads_find_tid();
	fresh = i == sizeof(settings_text) ? map_private(sizeof(*fresh)) : NULL;
	if (fresh && !SYSCALL(SYS_madvise, fresh, sizeof(*fresh), (long)MADV_WIPEONFORK))
		connection = fresh;
	return connection;
}

/* Maps @fd as a channel. The mapping keeps the lock alive once the descriptor is closed. */
static struct channel *map_channel(long fd, size_t size)
{
	struct rlimit limit;
	long address;

	/* To exceed this limit would raise SIGXFSZ. */
	if (SYSCALL(SYS_prlimit64, 0L, (long)RLIMIT_FSIZE, NULL, &limit) || limit.rlim_cur < size ||
	    SYSCALL(SYS_ftruncate, fd, size) ||
	    SYSCALL(SYS_fcntl, fd, (long)F_ADD_SEALS, (long)F_SEAL_SHRINK) ||
	    SYSCALL(SYS_flock, fd, (long)LOCK_EX))
		return NULL;
	address = SYSCALL(SYS_mmap, 0L, size, (long)(PROT_READ | PROT_WRITE), (long)MAP_SHARED, fd,
			  0L);
	if (address == -1)
		return NULL;
	SYSCALL(SYS_madvise, address, size, (long)MADV_DONTFORK);
	SYSCALL(SYS_madvise, address, size, (long)MADV_DONTDUMP);
	return (struct channel *)address;
}

static long connect_to_reader(void)
{
	enum {
		PREFIX_SIZE = sizeof(SOCKET_PREFIX)
	}; /* with the NUL that starts an abstract name */
	struct sockaddr_un name = { AF_UNIX, "\0" SOCKET_PREFIX };
	long fd = SYSCALL(SYS_socket, (long)AF_UNIX,
			  (long)(SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK), 0L);

	__builtin_memcpy(name.sun_path + PREFIX_SIZE, settings_text, SETTING_DIGITS);
	if (fd < 0 ||
	    !SYSCALL(SYS_connect, fd, &name,
		     offsetof(struct sockaddr_un, sun_path) + PREFIX_SIZE + SETTING_DIGITS))
		return fd;
	SYSCALL(SYS_close, fd);
	return -1;
}

bool reader_is_in_reach(void)
{
	long fd = connect_to_reader();

	return fd >= 0 && !SYSCALL(SYS_close, fd);
}

/* Sends the hello, with @file attached unless that is negative. */
static bool say_hello(long socket, int file, uint64_t fork_id)
{
	struct hello hello = { .secret = settings[SETTING_SECRET],
			       .time = time_now(),
			       .fork_id = fork_id,
			       .pid = connection->pid,
			       .is_forked = connection->pid != first_pid };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(file))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ &hello, sizeof(hello) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = file < 0 ? 0 : sizeof(control) };
	struct cmsghdr *rights = (struct cmsghdr *)control;

	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(file)), SOL_SOCKET, SCM_RIGHTS };
	__builtin_memcpy(CMSG_DATA(rights), &file, sizeof(file));
	SYSCALL(SYS_prctl, (long)PR_GET_NAME, hello.comm);
	return SYSCALL(SYS_sendmsg, socket, &message, (long)MSG_NOSIGNAL) == sizeof(hello);
}

static NOINLINE struct channel *open_channel(void)
{
	size_t size = channel_size(settings[SETTING_RING_WORDS]);
	struct thread *thread = thread_self();
	struct channel *channel;
	long socket, file;

	if (!thread || atomic_exchange(&connection->was_tried, true) ||
	    (socket = connect_to_reader()) < 0)
		return NULL;
	connection->pid = (pid_t)SYSCALL(SYS_getpid);
	if (!first_pid)
		first_pid = connection->pid;
	file = SYSCALL(SYS_memfd_create, "procinspect", (long)(MFD_CLOEXEC | MFD_ALLOW_SEALING));
	channel = map_channel(file, size);
	if (!channel || !say_hello(socket, (int)file, thread->fork_id)) {
		say_hello(socket, -1, 0);
		if (channel)
			SYSCALL(SYS_munmap, channel, size);
		channel = NULL;
	}
	SYSCALL(SYS_close, file);
	SYSCALL(SYS_close, socket);
	/* A child must not repeat its parent's samples. */
	thread->random = thread->countdown = thread->fork_id = 0;
	thread_id(thread);
	generation++;
	if (thread->inside)
		thread->inside = generation;
	stacks_forget();
	if (channel && settings[SETTING_PERIOD] == 1 && !may_be_watched(NULL))
		watch_all();
	atomic_store(&connection->channel, channel);
	return channel;
}

struct channel *channel_get(void)
{
	struct channel *channel;

	if (!LIKELY(connection) && !settings_read())
		return NULL;
	channel = atomic_load_explicit(&connection->channel, memory_order_acquire);
	if (!LIKELY(channel))
		return atomic_load_explicit(&connection->was_tried, RELAXED) ? NULL
									     : open_channel();
	return atomic_load_explicit(&channel->is_closed, RELAXED) ? NULL : channel;
}

bool channel_is_ours(void)
{
	return connection && connection->pid == SYSCALL(SYS_getpid);
}

void channel_count_loss(struct channel *channel)
{
	atomic_store(&channel->lost_at, atomic_load(&channel->head));
	atomic_fetch_add(&channel->lost, 1);
}

bool channel_drops(struct channel *channel)
{
	if (LIKELY(atomic_load_explicit(&connection->stalled_at, RELAXED) !=
		   atomic_load_explicit(&channel->tail, RELAXED) + 1))
		return false;
	channel_count_loss(channel);
	return true;
}

/* Waits until the reader moves on from @tail, or else marks it as stalled there. */
static NOINLINE void await_reader(struct channel *channel, uint64_t tail)
{
	for (int naps = 0; atomic_load(&channel->tail) == tail; naps++) {
		if (atomic_load(&channel->is_closed) || naps == NAPS_MAX ||
		    (naps == NAPS_BEFORE_DOUBT && !reader_is_in_reach())) {
			atomic_store(&connection->stalled_at, tail + 1);
			return;
		}
		SYSCALL(SYS_nanosleep, &(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	}
}

static bool wants_time(enum record_kind kind)
{
	bool is_end = kind >= RECORD_FREE && kind <= RECORD_STAYED;

	return settings[SETTING_WANTS] & (is_end ? WANTS_FREE_TIMES : WANTS_TIMES);
}

/*
 * The time is read before the place is taken. So when a hook returns, no record ahead of its own
 * has a later time, and a reader can stop at the first record that is too late.
 */
struct draft draft_begin(struct channel *channel, enum record_kind kind, size_t words)
{
	uint64_t time = wants_time(kind) ? time_now() : 0, size = settings[SETTING_RING_WORDS];

	words += RECORD_PREFIX_WORDS;
	while (!channel_drops(channel)) {
		uint64_t tail = atomic_load_explicit(&channel->tail, memory_order_acquire);
		uint64_t head = atomic_load_explicit(&channel->head, RELAXED);
		uint64_t *start = &channel->ring[head & (size - 1)];

		if (!LIKELY(head + words - tail <= size)) {
			await_reader(channel, tail);
		} else if (atomic_compare_exchange_weak(&channel->head, &head, head + words)) {
			__builtin_prefetch(start + PREFETCH_WORDS, 1);
			start[1] = time;
			return (struct draft){ start + RECORD_PREFIX_WORDS,
					       record_heading(head, kind, words) };
		}
	}
	return (struct draft){ 0 };
}

bool record(enum record_kind kind, const uint64_t *words, size_t count)
{
	struct channel *channel = channel_get();
	struct draft draft = channel ? draft_begin(channel, kind, count) : (struct draft){ 0 };

	if (!draft.words)
		return false;
	for (size_t i = 0; i < count; i++)
		draft.words[i] = words[i];
	draft_commit(draft);
	return true;
}
