/* The sources in starter/, which are built into the program so that it can write them out. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/plugin/plugin.h>

#define EMBED(name, path) \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" \
		".incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char name[]

EMBED(starter_c_header, "include/procinspect-plugin.h");
EMBED(starter_c_plugin, "common/plugin/starter/c/plugin.c");
EMBED(starter_c_makefile, "common/plugin/starter/c/Makefile");
EMBED(starter_rust_bindings, "common/plugin/starter/rust/procinspect.rs");
EMBED(starter_rust_plugin, "common/plugin/starter/rust/plugin.rs");
EMBED(starter_rust_makefile, "common/plugin/starter/rust/Makefile");

const char *const starter_languages[] = { "c", "rust", NULL };

static const struct starter_file {
	const char *language, *name, *text;
} files[] = {
	{ "c", "procinspect-plugin.h", starter_c_header },
	{ "c", "plugin.c", starter_c_plugin },
	{ "c", "Makefile", starter_c_makefile },
	{ "rust", "procinspect.rs", starter_rust_bindings },
	{ "rust", "plugin.rs", starter_rust_plugin },
	{ "rust", "Makefile", starter_rust_makefile },
};

typedef int file_step(int dir, const struct starter_file *file);

static int check_absent(int dir, const struct starter_file *file)
{
	return faccessat(dir, file->name, F_OK, 0) ? 0 : -EEXIST;
}

static int write_file(int dir, const struct starter_file *file)
{
	int fd = openat(dir, file->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	int err = fd < 0 ? -errno : file_write_all(fd, str_from(file->text));

	return fd >= 0 && close(fd) && !err ? -errno : err;
}

static bool each_file(file_step *step, const char *language, int dir, const char *directory)
{
	for (const struct starter_file *file = files; file < files + ARRAY_SIZE(files); file++) {
		int err = strcmp(file->language, language) != 0 ? 0 : step(dir, file);

		if (err) {
			diag_error("cannot write %s/%s: %s", directory, file->name, strerror(-err));
			return false;
		}
	}
	return true;
}

bool starter_write(const char *language, const char *directory)
{
	int dir = mkdir(directory, 0777) && errno != EEXIST
			  ? -1
			  : open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool is_written;

	if (dir < 0) {
		diag_error("cannot make the directory %s: %s", directory, strerror(errno));
		return false;
	}
	is_written = each_file(check_absent, language, dir, directory) &&
		     each_file(write_file, language, dir, directory);
	close(dir);
	return is_written;
}
