/*
 * Getting the embedded library into a command.
 *
 * The loader needs a path, and needs it at every exec of every descendant: after we have gone, with
 * all descriptors closed, and perhaps as another user. Only a real file will do. It is named by its
 * contents, and is left for the next run.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>

#include "internal.h"

extern const struct {
	uint64_t size;
	char bytes[];
} preload_image;

/* Opens @path as a directory that only we can write to, making it if need be. Else returns -1. */
static int open_own_directory(const char *path)
{
	struct statvfs filesystem;
	struct stat info;
	int dir;

	mkdir(path, 0755);
	dir = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir < 0)
		return -1;
	if (!fstat(dir, &info) && info.st_uid == geteuid() &&
	    !(info.st_mode & (S_IWGRP | S_IWOTH)) && !fstatvfs(dir, &filesystem) &&
	    !(filesystem.f_flag & ST_NOEXEC) && !fchmod(dir, 0755))
		return dir;
	close(dir);
	return -1;
}

/* Runs that start together each write a file of their own, and the first to be named wins. */
static bool write_library(int dir, const char *path)
{
	const struct str image = { preload_image.bytes, preload_image.size };
	struct buf text = { 0 };
	bool is_there;
	int fd;

	flock(dir, LOCK_SH | LOCK_NB);
	is_there = !file_read(AT_FDCWD, path, &text) && str_equal(buf_str(&text), image);
	if (!is_there) {
		if (text.len)
			unlink(path);
		text.len = 0;
		buf_printf(&text, "%s.XXXXXX", path);
		fd = mkostemp(text.data, O_CLOEXEC);
		is_there = fd >= 0 && !file_write_all(fd, image) && !fchmod(fd, 0644) &&
			   (!link(text.data, path) || errno == EEXIST);
		if (fd >= 0) {
			unlink(text.data);
			close(fd);
		}
	}
	buf_free(&text);
	return is_there;
}

char *library_install(void)
{
	const char *const places[] = { getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm" };
	struct buf path = { 0 };
	char place[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		int dir;

		/* The loader splits LD_PRELOAD at the first two, and expands the third. */
		if (!places[i] || !realpath(places[i], place) || strpbrk(place, ": $\n"))
			continue;
		path.len = 0;
		buf_printf(&path, "%s/procinspect-%u", place[1] ? place : "", geteuid());
		dir = open_own_directory(buf_text(&path));
		if (dir < 0)
			continue;
		buf_printf(&path, "/alloc-%016" PRIx64 ".so",
			   (uint64_t)XXH3_64bits(preload_image.bytes, preload_image.size));
		/*
		 * The directory stays open: its lock keeps systemd from cleaning it while we run.
		 */
		if (write_library(dir, buf_text(&path)))
			return path.data;
		close(dir);
	}
	buf_free(&path);
	diag_refusal(
		&(struct refusal){
			.cause = "no temporary directory can hold the library to preload",
			.remedy = "set TMPDIR to one that is writable and not mounted noexec" },
		"cannot observe allocations");
	return NULL;
}

/* Puts @first at the start of the list in variable @name. */
static void prepend(const char *name, const char *first)
{
	const char *rest = getenv(name);
	struct buf list = { 0 };

	buf_printf(&list, rest && *rest ? "%s:%s" : "%s", first, rest);
	setenv(name, buf_text(&list), true);
	buf_free(&list);
}

void library_preload(const char *library, const uint64_t settings[static SETTINGS])
{
	char text[SETTINGS * SETTING_DIGITS + 1];

	for (size_t i = 0; i < SETTINGS; i++)
		snprintf(text + i * SETTING_DIGITS, SETTING_DIGITS + 1, "%016" PRIx64, settings[i]);
	setenv(SETTINGS_VARIABLE, text, true);
	prepend("LD_PRELOAD", library);
	/* AddressSanitizer refuses to run behind another library, but ours passes every call on. */
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}
