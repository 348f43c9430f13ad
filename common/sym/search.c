#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/sym/index.h>

#include "search.h"

bool search_roots_open(struct search_roots *roots, const struct sym_options *options)
{
	const char *home = getenv("HOME");
	struct buf cache = { 0 };

	if (home)
		buf_printf(&cache, "%s/.debug", home);
	*roots = (struct search_roots){ &options->debug_dirs, NO_ROOT, cache.data, NULL, NULL };
	roots->index_dir = options->index_dir ? str_dup(str_from(options->index_dir))
					      : index_cache_directory();
	if (options->saves_index && !roots->index_dir) {
		diag_error(
			"cannot save an index: neither XDG_CACHE_HOME nor HOME is set; give --index-dir");
		return false;
	}
	vec_foreach(dir, roots->debug_dirs) {
		int fd = open(*dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

		/* A sampler at the head of the pipeline may be about to make it. */
		if (fd >= 0)
			close(fd);
		else if (errno == ENOENT)
			diag_hint("--debug-dir %s does not exist", *dir);
		else
			diag_error("cannot use --debug-dir %s: %s", *dir, strerror(errno));
	}
	if (options->root) {
		roots->root = open(options->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (roots->root < 0) {
			diag_error("cannot use --root %s: %s", options->root, strerror(errno));
			return false;
		}
	}
	if (options->uses_debuginfod)
		roots->debuginfod = debuginfod_load();
	return roots->debuginfod || !options->uses_debuginfod;
}

void search_roots_close(struct search_roots *roots)
{
	if (roots->root != NO_ROOT)
		close(roots->root);
	free(roots->perf_cache);
	free(roots->index_dir);
	debuginfod_unload(roots->debuginfod);
}

static bool refuse(struct search *search, const char *why)
{
	if (!search->why_not)
		search->why_not = why;
	return false;
}

static bool judge(struct search *search, struct elf_file *file)
{
	if (search->id && !build_id_equal(&file->id, search->id))
		return refuse(search, !file->id.len && elf_file_is_damaged(file)
					      ? "damaged file"
					      : "another build id");
	if (search->accept && !search->accept(file, search->context))
		return false;
	search->found = file;
	return true;
}

bool search_descriptor(int fd, void *context)
{
	struct search *search = context;
	struct elf_file *file = elf_file_open(fd);

	if (!file)
		return refuse(search, "not an ELF file");
	if (!judge(search, file))
		elf_file_give_back(file);
	return search->found;
}

bool search_file(struct search *search, struct elf_file *file)
{
	if (file && (search->found || !judge(search, file)))
		elf_file_close(file);
	return search->found;
}

/* @fd may be a negative errno. */
static bool take_opened(struct search *search, int fd)
{
	if (fd == -EINVAL)
		refuse(search, "not a regular file");
	else if (fd == -EACCES || fd == -EPERM)
		refuse(search, "permission denied");
	else if (fd >= 0 && !search_descriptor(fd, search))
		close(fd);
	return search->found;
}

bool search_under(struct search *search, int root, const char *path)
{
	if (search->found || root == NO_ROOT)
		return search->found;
	return take_opened(search, file_open_regular(root, path));
}

bool search_path(struct search *search, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (len < 0 || len >= PATH_MAX)
		return search->found;
	return search_under(search, search->process_root, path) ||
	       search_under(search, search->roots->root, path) ||
	       search_under(search, AT_FDCWD, path);
}

/* A cache is no place where the file ought to be, so what is wrong there explains nothing. */
static bool search_cache(struct search *search, const char *dir, const char *name,
			 const char *suffix)
{
	const char *why_not = search->why_not;
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/%s%s", dir, name, suffix) < PATH_MAX)
		search_under(search, AT_FDCWD, path);
	search->why_not = why_not;
	return search->found;
}

bool search_debug_dirs(struct search *search, const char *path)
{
	vec_foreach(dir, search->roots->debug_dirs) {
		search_cache(search, *dir, path, "");
		search_cache(search, *dir, str_basename(str_from(path)).ptr, "");
	}
	return search->found;
}

static void search_id_tree(struct search *search, const char *dir, const char *name)
{
	/* The last three are perf's. */
	static const char *const suffixes[] = { "", ".debug", "/elf", "/debug", "/vdso" };

	for (size_t i = 0; dir && i < ARRAY_SIZE(suffixes); i++)
		search_cache(search, dir, name, suffixes[i]);
}

bool search_by_id(struct search *search)
{
	const char *why_not = search->why_not;
	struct buf name = { 0 };

	if (search->found || !search->id)
		return search->found;
	put_build_id_path(&name, search->id);
	vec_foreach(dir, search->roots->debug_dirs)
		search_id_tree(search, *dir, buf_text(&name));
	search_path(search, "/usr/lib/%s", buf_text(&name));
	search_path(search, "/usr/lib/debug/%s.debug", buf_text(&name));
	search_id_tree(search, search->roots->perf_cache, buf_text(&name));
	search->why_not = why_not;
	buf_free(&name);
	return search->found;
}

bool search_debuginfod(struct search *search, bool wants_code)
{
	if (search->found || !search->id || !search->roots->debuginfod)
		return search->found;
	return take_opened(search,
			   debuginfod_fetch(search->roots->debuginfod, search->id, wants_code));
}
