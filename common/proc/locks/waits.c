/*
 * Which lock a thread waits for. Its system call says so best. /proc/locks names no thread and no
 * descriptor, and in a pid namespace it leaves out every lock whose taker has ended.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include <pi/base/cursor.h>
#include <pi/base/file.h>
#include <pi/base/number.h>

#include "internal.h"

/* A system call that a thread is blocked in. */
struct call {
	const struct arch *arch;
	struct str name;
	uint64_t arguments[3];
};

static bool read_call(struct process *process, struct process *task, struct call *call)
{
	struct str text = process_text(task, PROC_SYSCALL);
	uint64_t number;

	if (!parse_uint(str_word(&text), &number) || !process_arch(process, &call->arch))
		return false;
	call->name = str_from(arch_syscall_name(call->arch, number));
	for (size_t i = 0; i < ARRAY_SIZE(call->arguments); i++)
		if (!parse_hex(str_word(&text), &call->arguments[i]))
			return false;
	return true;
}

static uint64_t position_of(const struct lock_user *user)
{
	struct buf text = { 0 };
	uint64_t position = 0;
	struct str value;
	char path[64];

	lock_user_path(path, user, "fdinfo");
	if (!file_read(AT_FDCWD, path, &text) && proc_find_value(buf_str(&text), "pos", &value))
		parse_uint(value, &position);
	buf_free(&text);
	return position;
}

/* What a struct flock says. */
struct request {
	uint64_t type, whence;
	int64_t start, length;
};

static int64_t take_offset(struct cursor *cursor, bool is_short)
{
	return is_short ? (int32_t)take32(cursor) : (int64_t)take64(cursor);
}

/* The offsets are aligned to a word. They are 32 bits wide only for F_SETLKW in 32-bit code. */
static bool read_request(struct process *process, const struct call *call, struct request *request)
{
	bool is_short =
		call->arch->word_size == sizeof(int32_t) && (int)call->arguments[1] == F_SETLKW;
	struct buf bytes = { 0 };
	struct cursor cursor;

	process_read_memory(process, call->arguments[2], sizeof(struct flock), &bytes);
	cursor = cursor_of(buf_str(&bytes));
	request->type = take_uint(&cursor, sizeof(int16_t));
	request->whence = take_uint(&cursor, sizeof(int16_t));
	cursor_skip(&cursor, call->arch->word_size - 2 * sizeof(int16_t));
	request->start = take_offset(&cursor, is_short);
	request->length = take_offset(&cursor, is_short);
	buf_free(&bytes);
	return !cursor.has_failed;
}

static void take_request(struct lock_wait *wait, const struct request *request, uint64_t file_size)
{
	struct file_lock *wanted = &wait->wanted;
	uint64_t start = request->start + (request->whence == SEEK_CUR ? position_of(&wait->waiter)
					   : request->whence == SEEK_END ? file_size
									 : 0);

	wanted->mode = request->type == F_WRLCK ? FILE_LOCK_WRITE : FILE_LOCK_READ;
	/* A negative length counts backwards, and 0 means all that follows. */
	wanted->first = request->length < 0 ? start + request->length : start;
	if (request->length)
		wanted->last = (request->length < 0 ? start : start + request->length) - 1;
}

static bool parse_kind(const struct call *call, enum file_lock_kind *kind)
{
	enum { SETLKW64 = 14 }; /* of 32-bit code */
	int command = (int)call->arguments[1];

	*kind = str_is(call->name, "flock") ? FILE_LOCK_FLOCK
		: command == F_OFD_SETLKW   ? FILE_LOCK_OFD
					    : FILE_LOCK_POSIX;
	if (*kind == FILE_LOCK_FLOCK)
		return command == LOCK_SH || command == LOCK_EX;
	return str_starts(call->name, "fcntl") &&
	       (command == F_SETLKW || command == SETLKW64 || command == F_OFD_SETLKW);
}

static dev_t superblock_of(struct locks *locks, struct process *process,
			   const struct file_facts *file)
{
	dev_t device = mounts_find(&locks->mounts, process, file->mount).device;

	return device ? device : file->device;
}

static bool find_wait_in_call(struct locks *locks, struct process *process, const struct call *call,
			      struct lock_wait *wait)
{
	struct request request;
	struct file_facts file;
	char path[64];

	wait->waiter.fd = (int)call->arguments[0];
	lock_user_path(path, &wait->waiter, "fd");
	if (file_look(AT_FDCWD, path, &file))
		return false;
	if (wait->wanted.kind == FILE_LOCK_FLOCK)
		wait->wanted.mode =
			(int)call->arguments[1] == LOCK_EX ? FILE_LOCK_WRITE : FILE_LOCK_READ;
	else if (read_request(process, call, &request))
		take_request(wait, &request, file.size);
	else
		return false;
	wait->wanted.inode = file.inode;
	wait->wanted.device = superblock_of(locks, process, &file);
	locks_find_blocker(locks, wait, file.device);
	return true;
}

static bool is_awaited_by(const struct listed_lock *listed, const struct process *process)
{
	return listed->is_awaited && listed->lock.pid == process->pid;
}

/* If several threads wait for leases, nothing says which waits for which file. */
static bool find_wait_for_lease(struct locks *locks, struct process *process,
				struct lock_wait *wait)
{
	bool is_found = false;

	vec_foreach(each, locks_listed(locks)) {
		if (!is_awaited_by(each, process) || each->lock.kind != FILE_LOCK_LEASE)
			continue;
		if (is_found && each->lock.inode != wait->wanted.inode)
			return false;
		is_found = true;
		wait->wanted = each->lock;
	}
	if (is_found)
		locks_find_blocker(locks, wait, 0);
	return is_found;
}

/* open() can also wait for a FIFO or a disk. Without a wchan, only a lone thread is sure. */
static bool may_wait_for_lease(struct process *process, struct process *task, struct str call)
{
	struct str wchan;

	if (!str_starts(call, "open") && !str_is(call, "creat") && !str_starts(call, "truncate"))
		return false;
	wchan = process_text(task, PROC_WCHAN);
	return str_starts(wchan, "__break_lease") ||
	       (process_stat(process) && process->stat.threads == 1);
}

bool locks_find_wait(struct locks *locks, struct process *process, struct process *task,
		     struct lock_wait *wait)
{
	struct call call;

	if (!read_call(process, task, &call))
		return false;
	locks_expire(locks);
	*wait = (struct lock_wait){ .wanted = { .pid = process->pid, .last = UINT64_MAX },
				    .waiter = { process->pid, task->tid, -1 } };
	if (parse_kind(&call, &wait->wanted.kind))
		return find_wait_in_call(locks, process, &call, wait);
	return may_wait_for_lease(process, task, call.name) &&
	       find_wait_for_lease(locks, process, wait);
}

struct listed_waits {
	struct locks *locks;
	struct lock_wait wait;
	struct lock_waits *found;
};

static int add_wait_to_table(struct process *process, pid_t tid, int directory, void *context)
{
	struct listed_waits *listed = context;
	struct lock_wait *wait = &listed->wait;
	struct survey survey = { 0 };

	survey_take(&survey, directory);
	vec_foreach(each, &survey) {
		if (each->err || each->file.inode != wait->wanted.inode ||
		    superblock_of(listed->locks, process, &each->file) != wait->wanted.device)
			continue;
		wait->waiter = (struct lock_user){ process->pid, tid, each->number };
		locks_find_blocker(listed->locks, wait, each->file.device);
		vec_push(listed->found, *wait);
	}
	vec_free(&survey);
	return 0;
}

/*
 * Adds the waits for leases from /proc/locks and, with @all_kinds, the others too. Each of those
 * goes to every descriptor that the process has for the file.
 */
static void add_listed_waits(struct locks *locks, struct process *process, bool all_kinds,
			     struct lock_waits *waits)
{
	locks_expire(locks);
	vec_foreach(each, locks_listed(locks)) {
		struct listed_waits listed = { locks,
					       { .wanted = each->lock,
						 .waiter = { process->pid, process->pid, -1 } },
					       waits };

		if (!is_awaited_by(each, process))
			continue;
		if (each->lock.kind == FILE_LOCK_LEASE) {
			locks_find_blocker(locks, &listed.wait, 0);
			vec_push(waits, listed.wait);
		} else if (all_kinds) {
			process_each_fd_directory(process, add_wait_to_table, &listed);
		}
	}
}

void locks_list_waits(struct locks *locks, struct process *process, struct lock_waits *waits)
{
	struct process thread = { 0 };
	struct pids tids = { 0 };
	struct lock_wait wait;
	bool is_refused = false;

	waits->len = 0;
	process_threads(process, &tids);
	/* Yama lets an ordinary user see the calls of its descendants only. */
	for (size_t i = 0; i < tids.len && !is_refused; i++) {
		if (process_open_thread(&thread, process, tids.at[i]))
			continue;
		if (locks_find_wait(locks, process, &thread, &wait) && wait.waiter.fd >= 0)
			vec_push(waits, wait);
		is_refused = is_denial(thread.errors[PROC_SYSCALL]);
	}
	add_listed_waits(locks, process, is_refused, waits);
	process_free(&thread);
	vec_free(&tids);
}

void locks_list_unseen(struct locks *locks, struct process *process, struct lock_waits *waits)
{
	vec_foreach(each, locks_listed(locks)) {
		struct lock_wait wait = { .wanted = each->lock,
					  .waiter = { process->pid, process->pid, -1 },
					  .blocker.fd = -1,
					  .is_over = !each->is_awaited };

		/* A wait for a lease never has a descriptor, so locks_list_waits() has found it. */
		if (each->lock.pid != process->pid ||
		    (each->is_awaited && each->lock.kind == FILE_LOCK_LEASE))
			continue;
		if (each->is_awaited)
			locks_find_blocker(locks, &wait, 0);
		vec_push(waits, wait);
	}
}
