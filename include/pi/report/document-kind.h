/* What the kinds of document share: taking fields from rows, and weighing samples. */
#pragma once

#include <pi/report/calltree.h>
#include <pi/report/document.h>

/* The bytes of @object, to serve as the key of a dict. @object must have no padding. */
#define BYTES_OF(object) ((struct str){ (const char *)&(object), sizeof(object) })

/* document.c */

/* Writes document->out, if enough has gathered there. */
void document_spill(struct document *document);

/* Returns the index of a column, or -1. */
int find_column(const struct input *input, enum column_id id);
/* Returns the index of a column. If it is missing, reports what adds it and returns -1. */
int require_column(const struct input *input, enum column_id id);
int require_named_column(const struct input *input, const char *name);

/* Columns whose fields together name something. */
struct key_columns {
	int *at;
	size_t len, cap;
};

/*
 * Finds the columns called @names, and reports one that is missing. If @names is empty, it finds
 * those of the words in @defaults that the input has.
 */
bool key_columns_find(struct key_columns *key, const struct input *input, const struct words *names,
		      const char *defaults);
/* Appends the key's known fields, with blanks between them. An id follows its name: "pid 7". */
void put_key(struct buf *out, const struct key_columns *key, const struct input *input);

/* Returns field @at of the current row, or an empty text if it is unknown or @at is -1. */
struct str known_field(const struct input *input, int at);
/* Reads field @at as nanoseconds. Reports a field that is not a time, and returns false. */
bool read_time(const struct input *input, int at, int64_t *time);
/* Reads field @at as an id. Reports a field that is not a whole number, and returns false. */
bool read_id(const struct input *input, int at, uint32_t *id);

/* Whether @path looks like that of a shared library. */
bool is_library(struct str path);

/* Whether @text starts with U+FFFE or U+FFFF. They are shown as the escapes of their bytes. */
static inline bool is_forbidden_in_xml(struct str text)
{
	return text.ptr[0] == '\xef' &&
	       (str_starts(text, "\xef\xbf\xbe") || str_starts(text, "\xef\xbf\xbf"));
}

/* Appends the text that a field stands for, with only what cannot be printed left escaped. */
void put_shown(struct buf *out, struct str field);
/* Appends a frame's name as put_shown() does, and turns each coded semicolon back into one. */
void put_shown_frame(struct buf *out, struct str name);
/* Appends a command line as put_shown() does, with its secrets masked if the options ask. */
void put_shown_args(struct buf *out, const struct document *document, struct str field);

/* stacks.c: the stack column, under a frame for each column of --by. Empty when zeroed. */

struct stacks {
	struct weigher weigher;
	struct key_columns by;
	/* Columns whose fields follow the innermost frame, where known. The owner finds them. */
	struct key_columns leaf;
	size_t leaf_count; /* how many frames those added to the last row */
	int stack_at;
	/* The stack that the last good row went to, and what it weighed. */
	size_t last_stack;
	struct tally last_tally;
	struct buf scratch;
};

bool stacks_begin_table(struct stacks *stacks, const struct input *input, const struct words *by);
/* Adds the current row to @tree, or reports why not and returns false. */
bool stacks_add_row(struct stacks *stacks, const struct input *input, struct calltree *tree);
void stacks_free(struct stacks *stacks);
