/* What the files about locks share. */
#pragma once

#include <pi/proc/locks.h>

struct listed_lock {
	struct file_lock lock;
	bool is_awaited;
};

struct lock_list {
	struct listed_lock *at;
	size_t len, cap;
};

struct locks {
	int64_t read_at; /* when the first of the rest was read, or 0 */
	bool has_list, has_openers;
	struct lock_list list;	 /* from /proc/locks */
	struct idmap openers;	 /* the descriptors of all processes, by inode */
	struct idmap unreadable; /* the processes whose descriptors are not among those */
	struct mounts mounts;
};

/* Appends the locks in @text, which is /proc/locks or an fdinfo. */
void lock_list_parse(struct lock_list *list, struct str text);

/* Returns /proc/locks. It is good until the next call of locks_expire(). */
const struct lock_list *locks_listed(struct locks *locks);
/* Forgets what has been read, if that is no longer fresh. */
void locks_expire(struct locks *locks);
/* Fills in the blocker of @wait. @device is the file's as stat() has it, or 0 if not known. */
void locks_find_blocker(struct locks *locks, struct lock_wait *wait, dev_t device);

/* Writes the path of @user's descriptor in @folder of /proc, which is "fd" or "fdinfo". */
void lock_user_path(char path[static 64], const struct lock_user *user, const char *folder);
