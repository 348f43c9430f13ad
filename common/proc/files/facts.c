#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/base/old-libc.h>
#include <pi/proc/files.h>

int file_look(int dir, const char *path, struct file_facts *file)
{
	enum { BLOCK_BYTES = 512 };
	const int flags = AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT | (*path ? 0 : AT_EMPTY_PATH);
	const unsigned int wanted =
		STATX_TYPE | STATX_NLINK | STATX_INO | STATX_SIZE | STATX_BLOCKS | STATX_MNT_ID;
	struct statx info;

	/*
	 * Another user's FUSE mount refuses even root, but tells its device if asked for nothing.
	 */
	if (statx(dir, path, flags, wanted, &info) &&
	    (errno != EACCES || statx(dir, path, flags, 0, &info)))
		return -errno;
	*file = (struct file_facts){
		.device = makedev(info.stx_dev_major, info.stx_dev_minor),
		.inode = info.stx_ino,
		.size = info.stx_size,
		.allocated = info.stx_blocks * BLOCK_BYTES,
		.mount = (uint32_t)info.stx_mnt_id,
		.mode = info.stx_mode,
		.has_name = info.stx_nlink || !info.stx_mode,
		.is_mount_root = info.stx_attributes & STATX_ATTR_MOUNT_ROOT,
	};
	return 0;
}

/* Only through the kernel's cache of names, which has every file that is in use. */
static bool look_below(int parent, const char *root, const char *name, struct file_facts *file)
{
	enum { FROM_CACHE = 0x20 }; /* RESOLVE_CACHED, since Linux 5.12 */
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | FROM_CACHE };
	int dir = openat(parent, root, O_PATH | O_CLOEXEC), fd;
	bool is_found;

	if (dir < 0)
		return false;
	fd = (int)syscall(SYS_openat2, dir, name, &how, sizeof(how));
	if (fd < 0 && errno == EINVAL) {
		how.resolve = RESOLVE_IN_ROOT;
		fd = (int)syscall(SYS_openat2, dir, name, &how, sizeof(how));
	}
	is_found = fd >= 0 && !file_look(fd, "", file);
	if (fd >= 0)
		close(fd);
	close(dir);
	return is_found;
}

bool file_look_by_name(struct process *process, struct str name, uint64_t inode,
		       struct file_facts *file)
{
	static const char *const roots[] = { "root", "/" };
	char *path = str_dup(name);
	struct file_facts found = { 0 };
	bool is_found = false;

	for (size_t i = 0; i < ARRAY_SIZE(roots) && !is_found; i++)
		is_found = look_below(process_memory_dir(process), roots[i], path, &found) &&
			   (!inode || found.inode == inode);
	if (is_found)
		*file = found;
	free(path);
	return is_found;
}

/* A line starts "ID PARENT MAJOR:MINOR ROOT", where ROOT is the directory that is mounted. */
static void read_mounts(struct mounts *mounts, int dir, const char *path)
{
	struct buf text = { 0 };

	file_read(dir, path, &text);
	for (struct str rest = buf_str(&text); rest.len;) {
		struct str line = str_cut(&rest, '\n'), id_text = str_word(&line), device;
		uint64_t id, major, minor;
		struct mount mount;

		str_word(&line);
		device = str_word(&line);
		mount.tree = hash_bytes(str_between(device.ptr, str_end(str_word(&line))));
		if (!parse_uint(id_text, &id) || !parse_uint(str_cut(&device, ':'), &major) ||
		    !parse_uint(device, &minor))
			continue;
		mount.device = makedev((unsigned int)major, (unsigned int)minor);
		free(idmap_put(&mounts->by_id, id, mem_dup(&mount, sizeof(mount))));
	}
	buf_free(&text);
}

struct mount mounts_find(struct mounts *mounts, struct process *process, uint32_t id)
{
	if (!mounts->by_id.len)
		read_mounts(mounts, AT_FDCWD, "/proc/self/mountinfo");
	if (!idmap_get(&mounts->by_id, id) && process) {
		read_mounts(mounts, process_memory_dir(process), "mountinfo");
		/* No table has the kernel's own mounts, such as that of pipes. */
		if (!idmap_get(&mounts->by_id, id))
			idmap_put(&mounts->by_id, id, mem_zalloc(sizeof(struct mount)));
	}
	const struct mount *mount = idmap_get(&mounts->by_id, id);

	return mount ? *mount : (struct mount){ 0 };
}

void mounts_free(struct mounts *mounts)
{
	idmap_clear(&mounts->by_id, free);
}
