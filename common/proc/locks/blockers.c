/*
 * Who holds the lock that another waits for. /proc/locks alone cannot tell: it has no pid for an
 * OFD lock, and for a flock it has the process that took it. After "exec 9>f; flock 9" that has
 * ended, and the shell is the holder. So the answer comes from the fdinfo of all who have the file
 * open.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/proc/maps.h>

#include "internal.h"

/* Targets may come on stdin for hours, and each must be judged by the locks of its own time. */
#define FRESH_NS (200 * NS_PER_MS)
/* So much of /proc/locks surely came in one read. */
enum { SHORT_LIST_SIZE = 2048 };

struct opener {
	struct lock_user user;
	dev_t device;
	bool is_read;
	struct lock_list held;
};

struct openers {
	struct opener *at;
	size_t len, cap;
};

struct locks *locks_new(void)
{
	return mem_zalloc(sizeof(struct locks));
}

static void free_openers(void *value)
{
	struct openers *openers = value;

	vec_foreach(opener, openers)
		vec_free(&opener->held);
	vec_free(openers);
	free(openers);
}

static void forget(struct locks *locks)
{
	vec_free(&locks->list);
	idmap_clear(&locks->openers, free_openers);
	idmap_clear(&locks->unreadable, NULL);
	mounts_free(&locks->mounts);
	*locks = (struct locks){ 0 };
}

void locks_free(struct locks *locks)
{
	if (locks)
		forget(locks);
	free(locks);
}

void locks_expire(struct locks *locks)
{
	if (locks->read_at && clock_ns(CLOCK_MONOTONIC) - locks->read_at > FRESH_NS)
		forget(locks);
}

static void drop_repeats(struct lock_list *list)
{
	struct dict seen = { 0 };
	size_t count = 0;

	vec_foreach(each, list) {
		const struct file_lock *lock = &each->lock;
		const uint64_t key[] = { each->is_awaited, lock->kind,	lock->mode,  lock->pid,
					 lock->device,	   lock->inode, lock->first, lock->last };

		if (dict_number(&seen, (struct str){ (const char *)key, sizeof(key) }) == count)
			list->at[count++] = *each;
	}
	list->len = count;
	dict_clear(&seen, NULL);
}

/*
 * Each read() gives at most a page, and goes on by position in a list that may have changed. So a
 * lock that is taken meanwhile repeats a line, and one that is released hides a line of a long
 * list. A long list is therefore read twice, and has each lock that either reading saw.
 */
const struct lock_list *locks_listed(struct locks *locks)
{
	struct buf text = { 0 };

	if (locks->has_list)
		return &locks->list;
	for (int pass = 0; pass < 2; pass++) {
		file_read(AT_FDCWD, "/proc/locks", &text);
		lock_list_parse(&locks->list, buf_str(&text));
		if (text.len < SHORT_LIST_SIZE)
			break;
	}
	drop_repeats(&locks->list);
	buf_free(&text);
	locks->has_list = true;
	locks->read_at = clock_ns(CLOCK_MONOTONIC);
	return &locks->list;
}

void lock_user_path(char path[static 64], const struct lock_user *user, const char *folder)
{
	snprintf(path, 64, "/proc/%d/task/%d/%s/%d", user->pid, user->tid, folder, user->fd);
}

static int add_table(struct process *process, pid_t tid, int directory, void *context)
{
	struct locks *locks = context;
	struct survey survey = { 0 };
	int err = survey_take(&survey, directory);

	vec_foreach(each, &survey) {
		struct openers *openers;

		if (each->err)
			err = each->err;
		/* There may be a million sockets, and nobody locks one. */
		if (each->err || S_ISSOCK(each->file.mode))
			continue;
		openers = idmap_get(&locks->openers, each->file.inode);
		if (!openers) {
			openers = mem_zalloc(sizeof(*openers));
			idmap_put(&locks->openers, each->file.inode, openers);
		}
		vec_push(openers, (struct opener){ .user = { process->pid, tid, each->number },
						   .device = each->file.device });
	}
	vec_free(&survey);
	return err;
}

static bool add_process(struct process *process, int err, void *context)
{
	struct locks *locks = context;

	if (!err)
		err = process_each_fd_directory(process, add_table, locks);
	if (is_denial(err))
		idmap_put(&locks->unreadable, process->pid, locks);
	return true;
}

static struct openers *openers_of(struct locks *locks, uint64_t inode)
{
	static struct openers none;
	struct openers *openers;

	if (!locks->has_openers) {
		proc_scan_all(add_process, locks);
		locks->has_openers = true;
		locks->read_at = clock_ns(CLOCK_MONOTONIC);
	}
	openers = idmap_get(&locks->openers, inode);
	return openers ? openers : &none;
}

static const struct lock_list *locks_of(struct opener *opener)
{
	struct buf text = { 0 };
	char path[64];

	if (opener->is_read)
		return &opener->held;
	opener->is_read = true;
	lock_user_path(path, &opener->user, "fdinfo");
	file_read(AT_FDCWD, path, &text);
	lock_list_parse(&opener->held, buf_str(&text));
	buf_free(&text);
	return &opener->held;
}

static bool is_on_bytes(const struct file_lock *lock)
{
	return lock->kind == FILE_LOCK_POSIX || lock->kind == FILE_LOCK_OFD;
}

static bool conflicts(const struct file_lock *wanted, const struct file_lock *held)
{
	if (is_on_bytes(wanted) ? !is_on_bytes(held) : wanted->kind != held->kind)
		return false;
	return held->first <= wanted->last && wanted->first <= held->last &&
	       (wanted->mode != FILE_LOCK_READ || held->mode != FILE_LOCK_READ);
}

/* Nobody waits for a lock of their own. A POSIX lock is a process's, and others an open file's. */
static bool is_own(const struct lock_wait *wait, const struct file_lock *held,
		   const struct lock_user *holder)
{
	const struct lock_user *waiter = &wait->waiter;

	if (held->kind != wait->wanted.kind || held->kind == FILE_LOCK_LEASE)
		return false;
	if (holder->pid == waiter->pid &&
	    (held->kind == FILE_LOCK_POSIX || holder->fd == waiter->fd))
		return true;
	return held->kind != FILE_LOCK_POSIX && proc_is_ours() &&
	       !syscall(SYS_kcmp, waiter->tid, holder->tid, KCMP_FILE, waiter->fd, holder->fd);
}

/* Children share a lock with their parent. The one that took it is the best to name. */
enum holder_rank { RANK_NONE, RANK_WAITER, RANK_HEIR, RANK_TAKER };

static void find_among_openers(struct locks *locks, struct lock_wait *wait, dev_t device)
{
	enum holder_rank best = RANK_NONE;

	vec_foreach(opener, openers_of(locks, wait->wanted.inode)) {
		if (device && opener->device != device)
			continue;
		vec_foreach(each, locks_of(opener)) {
			enum holder_rank rank = opener->user.pid == each->lock.pid     ? RANK_TAKER
						: opener->user.pid == wait->waiter.pid ? RANK_WAITER
										       : RANK_HEIR;

			if (rank > best && (device || each->lock.device == wait->wanted.device) &&
			    conflicts(&wait->wanted, &each->lock) &&
			    !is_own(wait, &each->lock, &opener->user)) {
				best = rank;
				wait->blocker = opener->user;
			}
		}
	}
}

/* A mapping keeps a flock alive after its descriptor is closed. */
static bool maps_inode(pid_t pid, uint64_t inode)
{
	struct process process = { .is_guarded = true };
	struct maps maps = { 0 };
	bool is_mapped = false;

	if (!process_open(&process, pid))
		maps_read(&maps, &process);
	vec_foreach(map, &maps)
		is_mapped |= map->inode == inode;
	maps_free(&maps);
	process_free(&process);
	return is_mapped;
}

/* The kernel's word is taken where the taker's descriptors cannot disprove it. */
static void find_in_list(struct locks *locks, struct lock_wait *wait)
{
	vec_foreach(each, locks_listed(locks)) {
		const struct file_lock *held = &each->lock;

		if (each->is_awaited || !held->pid || held->pid == wait->waiter.pid ||
		    held->inode != wait->wanted.inode || held->device != wait->wanted.device ||
		    !conflicts(&wait->wanted, held))
			continue;
		if (held->kind == FILE_LOCK_POSIX || idmap_get(&locks->unreadable, held->pid) ||
		    maps_inode(held->pid, held->inode)) {
			wait->blocker.pid = held->pid;
			return;
		}
	}
}

void locks_find_blocker(struct locks *locks, struct lock_wait *wait, dev_t device)
{
	wait->blocker = (struct lock_user){ .fd = -1 };
	find_among_openers(locks, wait, device);
	if (!wait->blocker.pid)
		find_in_list(locks, wait);
}
