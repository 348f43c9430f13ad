/* Locks as the kernel lists them, and as we name them. */
#include <sys/sysmacros.h>

#include <pi/base/number.h>

#include "internal.h"

static const struct {
	const char *kernel, *ours;
	enum file_lock_kind kind;
} kinds[] = {
	[FILE_LOCK_FLOCK] = { "FLOCK", "flock", FILE_LOCK_FLOCK },
	[FILE_LOCK_POSIX] = { "POSIX", "posix", FILE_LOCK_POSIX },
	[FILE_LOCK_OFD] = { "OFDLCK", "ofd", FILE_LOCK_OFD },
	[FILE_LOCK_LEASE] = { "LEASE", "lease", FILE_LOCK_LEASE },
	{ "DELEG", "lease", FILE_LOCK_LEASE }, /* the NFS server's */
};

static bool parse_kind(struct str word, enum file_lock_kind *kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		*kind = kinds[i].kind;
		if (str_is(word, kinds[i].kernel))
			return true;
	}
	return false;
}

static bool parse_file(struct str word, struct file_lock *lock)
{
	uint64_t major, minor;

	if (!parse_hex(str_cut(&word, ':'), &major) || !parse_hex(str_cut(&word, ':'), &minor))
		return false;
	lock->device = makedev((unsigned int)major, (unsigned int)minor);
	return parse_uint(word, &lock->inode);
}

/* "1: POSIX ADVISORY WRITE 4242 fe:00:1234 0 EOF", with "->" after the colon for a waiter. */
static void add_line(struct lock_list *list, struct str line)
{
	struct listed_lock listed = { .lock.last = UINT64_MAX };
	struct file_lock *lock = &listed.lock;
	struct str word;

	str_strip_prefix(&line, "lock:");
	str_word(&line);
	word = str_word(&line);
	listed.is_awaited = str_is(word, "->");
	if (!parse_kind(listed.is_awaited ? str_word(&line) : word, &lock->kind))
		return;
	word = str_word(&line);
	lock->mode = str_is(str_word(&line), "WRITE") ? FILE_LOCK_WRITE : FILE_LOCK_READ;
	if (str_is(word, "BREAKING"))
		lock->mode = FILE_LOCK_BREAKING;
	parse_pid(str_word(&line), &lock->pid);
	/* One who waits for a lease is listed with no file, below that lease. */
	if (!parse_file(str_word(&line), lock)) {
		if (!listed.is_awaited || !list->len)
			return;
		lock->device = list->at[list->len - 1].lock.device;
		lock->inode = list->at[list->len - 1].lock.inode;
	}
	parse_uint(str_word(&line), &lock->first);
	word = str_word(&line);
	if (!str_is(word, "EOF"))
		parse_uint(word, &lock->last);
	vec_push(list, listed);
}

void lock_list_parse(struct lock_list *list, struct str text)
{
	while (text.len)
		add_line(list, str_cut(&text, '\n'));
}

void put_file_lock(struct buf *out, const struct file_lock *lock)
{
	static const char *const modes[] = { [FILE_LOCK_READ] = "read",
					     [FILE_LOCK_WRITE] = "write",
					     [FILE_LOCK_BREAKING] = "breaking" };

	buf_printf(out, "%s:%s", kinds[lock->kind].ours, modes[lock->mode]);
}

void put_held_locks(struct buf *out, struct str fdinfo)
{
	bool is_named[FILE_LOCK_LEASE + 1][FILE_LOCK_BREAKING + 1] = { 0 };
	struct lock_list list = { 0 };
	size_t start = out->len;

	lock_list_parse(&list, fdinfo);
	vec_foreach(each, &list) {
		if (is_named[each->lock.kind][each->lock.mode])
			continue;
		is_named[each->lock.kind][each->lock.mode] = true;
		buf_fill(out, ' ', out->len > start);
		put_file_lock(out, &each->lock);
	}
	vec_free(&list);
}
