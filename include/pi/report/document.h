/*
 * Documents are what is made from rows but is not rows: pictures, and the formats of other tools.
 */
#pragma once

#include <pi/base/location.h>
#include <pi/table/reader.h>
#include <pi/table/writer.h>

/* The file that a gmon.out is for. */
struct profiled_program {
	const char *path; /* or NULL, to take the likeliest in the rows */
	struct build_id id;
	size_t word_size;
};

struct document_options {
	struct words where;    /* tests of the input's rows */
	struct words by;       /* names of columns */
	struct words leaf;     /* names of columns that give the last frames of a stack */
	const char *title;     /* or NULL */
	const char *column;    /* the one to chart */
	uint64_t width;	       /* in pixels */
	uint64_t limit;	       /* 0 for the kind's own */
	decimal least_percent; /* of a box that is drawn */
	const char *prefix;    /* of the names of metrics, or NULL */
	bool reverses, compares, redacts;
	bool is_absolute; /* the comparison is of weights, and not of shares */
	struct profiled_program program;
};

/* Each kind's own state begins with this. */
struct document {
	const struct document_kind *kind;
	const struct document_options *options;
	struct writer *writer;
	struct buf out;	      /* what is yet to be written */
	bool is_baseline;     /* the rows now being read are those to compare with */
	size_t baseline_runs; /* how many inputs have been read to compare with */
	uint64_t row_count;   /* of the input that was last read, after the tests */
};

/* The options that only some kinds take. */
enum {
	TAKES_BY = 1 << 0,
	TAKES_LIMIT = 1 << 1,
	TAKES_REVERSE = 1 << 2,
	TAKES_DIFF = 1 << 3,
	TAKES_COLUMN = 1 << 4,
	TAKES_PROGRAM = 1 << 5,
	TAKES_MIN_PERCENT = 1 << 6,
	TAKES_LEAF = 1 << 7,
	TAKES_PREFIX = 1 << 8,
};

struct document_kind {
	const char *name;
	unsigned int takes;
	const char *key; /* a column that marks its input's header, wherever sort has put that */
	bool reads_folded;
	bool is_legible; /* on a terminal */

	size_t size; /* of its state, which starts out zeroed */
	/* Reports a column that is missing, and returns false. */
	bool (*begin_table)(struct document *document, const struct input *input);
	void (*add_row)(struct document *document, const struct input *input);
	void (*write)(struct document *document);
	void (*release)(struct document *document);
};

extern const struct document_kind flame_plot, heat_plot, timeline_plot, chart_plot;
extern const struct document_kind folded_export, pprof_export, callgrind_export, gmon_export,
	trace_export, dot_export, prometheus_export;

enum document_input {
	DOCUMENT_READ,
	DOCUMENT_NO_TABLE,    /* the input was empty, or was reported as foreign */
	DOCUMENT_WRONG_TABLE, /* its first table lacks a column, which has been reported */
};

/* @options and @writer stay the caller's, and must outlive the document. */
struct document *document_new(const struct document_kind *kind,
			      const struct document_options *options, struct writer *writer);
enum document_input document_read(struct document *document, struct reader *reader);
void document_write(struct document *document);
void document_free(struct document *document);
