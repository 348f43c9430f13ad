/* The columns that pi-sym adds to the rows that it reads. */
#pragma once

#include <pi/sym/sym.h>
#include <pi/table/reader.h>
#include <pi/table/writer.h>

/* What is to be named. */
struct naming_subject {
	/* What bare addresses are in: a file, a process, or with neither, each row's own pid. */
	const char *path;
	pid_t pid;
	bool omits_kernel; /* a sample in the kernel is named by the user code that entered it */
};

struct naming;

/* Names the rows that @input shows. The arguments must outlive the result. Release with free(). */
struct naming *naming_new(struct symbolizer *symbolizer, const struct input *input,
			  const struct naming_subject *subject);
/* Turns to the input's new table. Returns false if that has nothing to name. */
bool naming_begin_table(struct naming *naming);
/* Whether the table is a list of addresses, which gets a header though it had none. */
bool naming_adds_header(const struct naming *naming);
/* Appends the input's columns and ours. Of the optional ones, those in @facts are shown. */
void naming_columns(const struct naming *naming, unsigned int facts, struct columns *offered);
/* Learns which of the @offered columns @writer needs. Sets in @options what they take. */
void naming_fit_writer(struct naming *naming, const struct columns *offered,
		       const struct writer *writer, struct sym_options *options);

/*
 * Turns to the input's new row. A bad line keeps its place, with no names. @ahead is the text that
 * follows it, as far as that has come.
 */
void naming_begin_row(struct naming *naming, bool is_bad, struct str ahead);
field_fn naming_field;
/* Like naming_field(), but names have no parameters and no template arguments. */
field_fn naming_short_field;
/* After the last row: if most rows got no name, says why and what would help. */
void naming_finish(struct naming *naming);
/* What the row's access is to. It is good until the next call of any of these. */
struct touch naming_touch(struct naming *naming);
