#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/proc/descriptors.h>

#define DELETED " (deleted)"

struct number_text {
	char text[16];
};

static struct number_text name_of(int number)
{
	struct number_text name;

	snprintf(name.text, sizeof(name.text), "%d", number);
	return name;
}

int fd_directory_open(struct process *process, pid_t tid)
{
	int dir = process_memory_dir(process), fd;
	char path[32] = "fd";

	if (tid != process->live_tid) {
		dir = process->dir;
		snprintf(path, sizeof(path), "task/%d/fd", tid);
	}
	fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? process_check_error(process, -errno) : fd;
}

int process_each_fd_directory(struct process *process, fd_directory_fn *visit, void *context)
{
	struct pids tids = { 0 };
	int err = 0;

	process_descriptor_owners(process, &tids);
	for (size_t i = 0; i < tids.len && !err; i++) {
		int directory = fd_directory_open(process, tids.at[i]);

		err = directory;
		if (directory >= 0) {
			err = process_check_error(process,
						  visit(process, tids.at[i], directory, context));
			close(directory);
		}
		/* A thread may exit, and leave its process. */
		if (err == -ENOENT)
			err = 0;
	}
	vec_free(&tids);
	return err;
}

static void classify(struct descriptor *descriptor)
{
	static const struct {
		const char *prefix;
		enum fd_type type;
	} types[] = {
		{ "pipe:[", FD_PIPE },
		{ "socket:[", FD_SOCKET },
		{ "anon_inode:[eventfd]", FD_EVENTFD },
		{ "anon_inode:[eventpoll]", FD_EPOLL },
		{ "anon_inode:[pidfd]", FD_PIDFD },
		{ "pidfd:", FD_PIDFD },
		{ "/", FD_UNKNOWN },
		{ "", FD_ANON },
	};
	struct str rest = descriptor->name;
	size_t i = 0;

	while (!str_strip_prefix(&rest, types[i].prefix))
		i++;
	descriptor->type = types[i].type;
	if (descriptor->type == FD_PIPE || descriptor->type == FD_SOCKET)
		parse_uint(str_cut(&rest, ']'), &descriptor->file.inode);
	descriptor->was_examined = descriptor->type != FD_UNKNOWN;
}

int fd_table_read_some(struct fd_table *table, int directory, const struct pids *numbers)
{
	struct buf link = { 0 };
	size_t at = 0;
	int err = 0;

	table->len = table->names.len = 0;
	for (size_t i = 0; i < numbers->len && !err; i++) {
		err = file_read_link(directory, name_of(numbers->at[i]).text, &link);
		/* One has been closed; another has a path that is too long to tell. */
		if (!err || err == -ENAMETOOLONG)
			vec_push(table, (struct descriptor){ .number = numbers->at[i],
							     .name.len = link.len });
		if (err == -ENOENT || err == -ENAMETOOLONG)
			err = 0;
		buf_add(&table->names, buf_str(&link));
	}
	vec_foreach(descriptor, table) {
		descriptor->name.ptr = buf_str(&table->names).ptr + at;
		at += descriptor->name.len;
		if (descriptor->name.len)
			classify(descriptor);
	}
	buf_free(&link);
	return err;
}

int fd_table_read(struct fd_table *table, int directory)
{
	struct pids numbers = { 0 };
	int err = proc_list_numbers(directory, ".", &numbers);

	table->len = 0;
	if (!err)
		err = fd_table_read_some(table, directory, &numbers);
	vec_free(&numbers);
	return err;
}

void fd_table_free(struct fd_table *table)
{
	vec_free(table);
	buf_free(&table->names);
}

/* The permissions of the link itself tell, at a third of the cost of fdinfo. */
bool descriptor_read_mode(struct descriptor *descriptor, int directory)
{
	struct stat link = { .st_mode = S_IRUSR | S_IWUSR };

	if (descriptor->has_mode)
		return true;
	if (descriptor->type != FD_SOCKET &&
	    fstatat(directory, name_of(descriptor->number).text, &link, AT_SYMLINK_NOFOLLOW))
		return false;
	descriptor->mode =
		(link.st_mode & S_IRUSR ? FD_READS : 0) | (link.st_mode & S_IWUSR ? FD_WRITES : 0);
	descriptor->has_mode = true;
	return true;
}

enum fd_type fd_type_by_mode(mode_t mode)
{
	switch (mode & S_IFMT) {
	case S_IFREG:
		return FD_FILE;
	case S_IFDIR:
		return FD_DIR;
	case S_IFCHR:
		return FD_CHAR;
	case S_IFBLK:
		return FD_BLOCK;
	case S_IFLNK:
		return FD_LINK;
	case S_IFIFO:
		return FD_FIFO;
	default:
		return FD_UNKNOWN;
	}
}

void descriptor_settle(struct descriptor *descriptor, int dir, const char *root)
{
	const struct file_facts *file = &descriptor->file;

	descriptor->was_examined = true;
	descriptor->type = fd_type_by_mode(file->mode);
	/* With links left, either its name really ends so, or it lives on under another. */
	if (!str_ends(descriptor->name, DELETED) ||
	    (file->has_name && path_has_inode(dir, root, descriptor->name, file->inode)))
		return;
	str_strip_suffix(&descriptor->name, DELETED);
	if (str_starts(descriptor->name, "/memfd:"))
		descriptor->type = FD_MEMFD;
	else
		descriptor->is_deleted = !file->has_name;
}

void descriptor_examine(struct descriptor *descriptor, int directory)
{
	if (descriptor->was_examined)
		return;
	descriptor->was_examined = true;
	if (!file_look(directory, name_of(descriptor->number).text, &descriptor->file))
		descriptor_settle(descriptor, directory, "../root");
}

bool descriptor_info(const struct descriptor *descriptor, int directory, struct buf *text)
{
	char path[32];

	snprintf(path, sizeof(path), "../fdinfo/%d", descriptor->number);
	return !file_read(directory, path, text);
}

bool descriptor_protocol(const struct descriptor *descriptor, int directory, struct buf *name)
{
	char path[64], value[64] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d/%d", directory, descriptor->number);
	name->len = 0;
	if (getxattr(path, "system.sockprotoname", value, sizeof(value) - 1) > 0)
		buf_add_text(name, value);
	return name->len;
}

const char *fd_type_name(enum fd_type type)
{
	static const char *const names[] = {
		[FD_FILE] = "file",   [FD_DIR] = "dir",	      [FD_CHAR] = "char",
		[FD_BLOCK] = "block", [FD_LINK] = "link",     [FD_PIPE] = "pipe",
		[FD_FIFO] = "fifo",   [FD_SOCKET] = "socket", [FD_EVENTFD] = "eventfd",
		[FD_EPOLL] = "epoll", [FD_PIDFD] = "pidfd",   [FD_MEMFD] = "memfd",
		[FD_ANON] = "anon",
	};

	return names[type];
}

const char *file_use_name(enum file_use use)
{
	static const char *const names[] = {
		[USE_FD] = "fd",     [USE_CWD] = "cwd", [USE_ROOT] = "root",
		[USE_EXE] = "exe",   [USE_MAP] = "map", [USE_OPENING] = "opening",
		[USE_LOCK] = "lock",
	};

	return names[use];
}

void put_open_flags(struct buf *out, struct str octal)
{
	static const struct {
		int bits;
		const char *name;
	} names[] = {
		{ O_APPEND, "append" },	  { O_NONBLOCK, "nonblock" },	{ O_CLOEXEC, "cloexec" },
		{ O_SYNC, "sync" },	  { O_DSYNC, "dsync" },		{ O_DIRECT, "direct" },
		{ O_ASYNC, "async" },	  { O_NOATIME, "noatime" },	{ O_PATH, "path" },
		{ O_TMPFILE, "tmpfile" }, { O_DIRECTORY, "directory" }, { O_NOFOLLOW, "nofollow" },
	};
	size_t start = out->len;
	unsigned int flags = 0;

	for (size_t i = 0; i < octal.len; i++)
		flags = flags << 3 | (octal.ptr[i] & 7);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (~flags & names[i].bits)
			continue;
		flags &= ~names[i].bits;
		buf_fill(out, ' ', out->len > start);
		buf_add_text(out, names[i].name);
	}
}
