/* Which file a path or a /proc link leads to. No function here waits for a file server. */
#pragma once

#include <pi/base/hash.h>
#include <pi/proc/proc.h>

/*
 * A file as the kernel last knew it. One that is only named by a table in /proc has no @mode and no
 * @mount, and its @device is then that of the superblock. stat() gives another on btrfs and
 * overlayfs.
 */
struct file_facts {
	dev_t device;
	uint64_t inode, size, allocated;
	uint32_t mount; /* the mount's id */
	uint16_t mode;
	bool has_name, is_mount_root;
};

/* Follows @path, which is relative to @dir. Returns 0 or a negative errno. */
int file_look(int dir, const char *path, struct file_facts *file);
/*
 * Finds a file by the name that /proc gives for it, below @process's root or ours. Unless @inode is
 * 0, the file must have that number.
 */
bool file_look_by_name(struct process *process, struct str name, uint64_t inode,
		       struct file_facts *file);

struct mount {
	dev_t device;  /* of the superblock, or 0 if the mount is not known */
	uint64_t tree; /* the same for the copies of a mount in other namespaces */
};

/* The mounts that have been asked for, of any namespace. Empty when zeroed. */
struct mounts {
	struct idmap by_id;
};

/* Finds a mount in our namespace, or else in that of @process, which may be NULL. */
struct mount mounts_find(struct mounts *mounts, struct process *process, uint32_t id);
void mounts_free(struct mounts *mounts);
