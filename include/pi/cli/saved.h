/* Rows that were saved in files. */
#pragma once

#include <pi/cli/cli.h>

/* It is a usage error if one of @paths is the file that the rows go to. "-" is stdin. */
void saved_protect(const struct words *paths);
/*
 * Calls @read with a reader of the file at @path. Meanwhile, messages name that file. Returns what
 * @read does, or reports that the file cannot be opened and returns false.
 */
bool saved_read(const char *path, struct reader_options options,
		bool (*read)(struct reader *reader, void *context), void *context);

/*
 * Appends to a struct words the file of an earlier run. A directory stands for all the files in it
 * whose names do not start with a dot.
 */
flag_parser flag_runs;
/* Shares are compared with one run. This leaves only the last of @runs, and says so. */
void saved_keep_last_run(struct words *runs);
