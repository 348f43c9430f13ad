#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/hash.h>
#include <pi/cli/saved.h>

#include "internal.h"

void saved_protect(const struct words *paths)
{
	struct stat in;

	vec_foreach(path, paths)
		if (!(strcmp(*path, "-") ? stat(*path, &in) : fstat(STDIN_FILENO, &in)))
			stream_expect(&in);
}

bool saved_read(const char *path, struct reader_options options,
		bool (*read)(struct reader *reader, void *context), void *context)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct reader *reader;
	bool result;

	if (fd < 0) {
		diag_error("cannot read %s: %s", path, strerror(errno));
		return false;
	}
	reader = cli_reader_of(fd, options);
	diag_set_subject(path);
	result = read(reader, context);
	diag_set_subject(NULL);
	reader_free(reader);
	close(fd);
	return result;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

const char *flag_runs(const char *argument, void *to)
{
	static struct dict paths;
	struct str directory = str_from(argument);
	struct dirent **entries;
	struct buf path = { 0 };
	int count = scandir(argument, &entries, is_visible, alphasort);

	if (count < 0)
		return flag_words(argument, to);
	str_strip_suffix(&directory, "/");
	for (int i = 0; i < count; i++) {
		path.len = 0;
		buf_printf(&path, "%.*s/%s", STR_ARG(directory), entries[i]->d_name);
		flag_words(dict_intern(&paths, buf_str(&path)), to);
		free(entries[i]);
	}
	free(entries);
	buf_free(&path);
	return count ? NULL : "a file of rows, or a directory that has some";
}

void saved_keep_last_run(struct words *runs)
{
	if (runs->len < 2)
		return;
	runs->at[0] = runs->at[runs->len - 1];
	runs->len = 1;
	diag_note("only %s is compared with; several earlier runs take --absolute", runs->at[0]);
}
