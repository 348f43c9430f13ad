/* Telling from a program's file whether the library can see its memory. */
#include <fcntl.h>
#include <limits.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/elf/sections.h>

#include "internal.h"

enum { INTERPRETERS_MAX = 4, FIRST_LINE_MAX = 256 };

bool launch_find_file(const struct launch *launch, struct buf *file)
{
	struct str places = str_from(strchr(launch->name, '/') ? "" : launch->path);
	struct stat info;

	do {
		struct str place = str_cut(&places, ':');

		file->len = 0;
		if (*launch->directory && (place.len ? *place.ptr : *launch->name) != '/')
			buf_printf(file, "%s/", launch->directory);
		if (place.len)
			buf_printf(file, "%.*s/", STR_ARG(place));
		buf_add_text(file, launch->name);
		if (!stat(buf_text(file), &info) && S_ISREG(info.st_mode) && info.st_mode & 0111)
			return true;
	} while (places.len);
	return false;
}

/* The loader ignores LD_PRELOAD in a program that gains privileges. */
static bool gains_privileges(const char *path)
{
	struct statvfs filesystem;
	struct stat info;

	if (stat(path, &info) || statvfs(path, &filesystem) || filesystem.f_flag & ST_NOSUID)
		return false;
	return (info.st_mode & S_ISUID && info.st_uid != getuid()) ||
	       (info.st_mode & S_ISGID && info.st_gid != getgid()) ||
	       (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool has_segment(const struct elf_file *file, uint32_t type)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == type)
			return true;
	return false;
}

/* Whether @file defines any of @names, which end with NULL. */
static bool defines_any(struct elf_file *file, const char *const *names)
{
	const struct symbols *symbols = elf_file_symbols(file);

	for (size_t i = 0; symbols && i < symbols->all.len; i++)
		for (const char *const *name = names; *name; name++)
			if (str_is(symbols->all.at[i].name, *name))
				return true;
	return false;
}

static struct obstacle obstacle_in(struct elf_file *file)
{
	static const char *const allocators[] = { "malloc",    "je_malloc", "_rjem_malloc",
						  "tc_malloc", "mi_malloc", NULL };
	bool is_go = elf_file_has_section(file, ".go.buildinfo");
	/* The loader can be run as a program, and has no interpreter either. */
	bool is_static = !has_segment(file, PT_INTERP) &&
			 !defines_any(file, (const char *const[]){ "_rtld_global", NULL });

	if (is_go)
		return (struct obstacle){ "is a Go program, whose heap does not come from malloc",
					  is_static };
	if (is_static)
		return (struct obstacle){ "is linked statically, so it loads no library", true };
	if (arch_of_file(file) != arch_native())
		return (struct obstacle){ "is 32-bit or for another processor, unlike our library",
					  true };
	if (defines_any(file, allocators))
		return (struct obstacle){ "has an allocator built in, whose blocks cannot be seen",
					  false };
	return (struct obstacle){ 0 };
}

/* Replaces @path with the interpreter of the script that it names. False if it is no script. */
static bool find_interpreter(char path[static PATH_MAX])
{
	int fd = file_open_regular(AT_FDCWD, path);
	char start[FIRST_LINE_MAX];
	ssize_t length = fd < 0 ? 0 : read(fd, start, sizeof(start));
	struct str line = { start, length < 0 ? 0 : (size_t)length };

	if (fd >= 0)
		close(fd);
	if (!str_strip_prefix(&line, "#!"))
		return false;
	str_copy(path, PATH_MAX, str_word(&line));
	return true;
}

struct obstacle obstacle_of(const char *path)
{
	struct obstacle obstacle = { 0 };
	struct elf_file *file;
	char program[PATH_MAX];

	str_copy(program, sizeof(program), str_from(path));
	for (int i = 0; i < INTERPRETERS_MAX && find_interpreter(program); i++)
		;
	if (gains_privileges(program))
		return (struct obstacle){
			"is set-uid or otherwise gains privileges, so it preloads no library", true
		};
	if (!elf_file_open_path(program, &file)) {
		obstacle = obstacle_in(file);
		elf_file_close(file);
	}
	return obstacle;
}
