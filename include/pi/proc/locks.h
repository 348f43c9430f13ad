/* Locks on files: who holds them, who waits for them, and for whom. */
#pragma once

#include <pi/proc/descriptors.h>

enum file_lock_kind { FILE_LOCK_FLOCK, FILE_LOCK_POSIX, FILE_LOCK_OFD, FILE_LOCK_LEASE };
/* A lease is breaking while its holder has been asked to give it up. */
enum file_lock_mode { FILE_LOCK_READ, FILE_LOCK_WRITE, FILE_LOCK_BREAKING };

struct file_lock {
	enum file_lock_kind kind;
	enum file_lock_mode mode;
	pid_t pid;    /* who took it, or 0. That process may have passed it on, and ended */
	dev_t device; /* of the superblock */
	uint64_t inode;
	uint64_t first, last; /* bytes */
};

/* A descriptor of some process. Its number is -1 if only the process is known. */
struct lock_user {
	pid_t pid, tid;
	int fd;
};

struct lock_wait {
	struct file_lock wanted;
	struct lock_user waiter;  /* one who waits in open() for a lease has no descriptor */
	struct lock_user blocker; /* its pid is 0 if it is not known */
	bool is_over;		  /* the waiter has the lock */
};

struct lock_waits {
	struct lock_wait *at;
	size_t len, cap;
};

/* What is known of the machine's locks. Nothing is read until some thread is found to wait. */
struct locks *locks_new(void);
void locks_free(struct locks *locks);
/* Whether @task, a thread of @process, waits for a lock on a file. If so, fills in @wait. */
bool locks_find_wait(struct locks *locks, struct process *process, struct process *task,
		     struct lock_wait *wait);
/* Replaces the contents of @waits with those of all the threads of @process. */
void locks_list_waits(struct locks *locks, struct process *process, struct lock_waits *waits);
/*
 * Appends to @waits what /proc/locks says of a process whose descriptors may not be read: the locks
 * that it waits for, and those that it took. None of them has a descriptor.
 */
void locks_list_unseen(struct locks *locks, struct process *process, struct lock_waits *waits);

/* Appends a name such as "flock:write". */
void put_file_lock(struct buf *out, const struct file_lock *lock);
/* Appends the name of each sort of lock in a descriptor's @fdinfo, with blanks between them. */
void put_held_locks(struct buf *out, struct str fdinfo);
