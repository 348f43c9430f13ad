/*
 * The interface between pi-script(1) and a plug-in, which is a shared library that defines
 * procinspect_plugin. There is nothing to link with.
 *
 * Each structure starts with its size, and gains fields only at its end. So a plug-in works with
 * every later host of the same PI_PLUGIN_ABI, and can test for a late field with PI_HAS().
 *
 * All calls, both ways, are made on one thread. Pointers from the host are good until the callback
 * returns, unless a comment says otherwise. What is unknown is NULL or 0.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef PROCINSPECT_PLUGIN_H
#define PROCINSPECT_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PI_PLUGIN_ABI 1

#define PI_HAS(pointer, field) \
	((size_t)((const char *)(&(pointer)->field + 1) - (const char *)(pointer)) <= \
	 (pointer)->size)

/* What a callback returns. */
enum {
	PI_FAIL = -1, /* as PI_STOP, and the exit status is 3 */
	PI_CONTINUE,
	PI_DROP, /* see each callback; where none is said, the same as PI_CONTINUE */
	PI_STOP	 /* read no more, and call end */
};

/* The types of columns, by which -w compares, -s sorts and --json quotes. */
enum {
	PI_TEXT,
	PI_COUNT,
	PI_REAL,
	PI_BYTES,
	PI_ADDRESS,
	PI_SECONDS, /* for this and the next, an integer is in nanoseconds */
	PI_TIME,
	PI_LOCATION,
	PI_STACK
};

struct pi_header {
	uint32_t size;
	uint32_t cpus;
	const char *host, *kernel, *arch, *cpu, *cpuid, *perf_version;
	uint32_t event_count;
	uint32_t has_wall_clock; /* so that a sample's time is Unix time */
};

/* Good until end has returned. */
struct pi_event {
	uint32_t size;
	uint32_t index; /* from 0 */
	const char *name, *pmu;
	uint64_t config, sample_type;
	uint32_t type;
	uint32_t attr_size;
	const void *attr; /* the struct perf_event_attr as it was recorded */
};

struct pi_record {
	uint32_t size;
	uint32_t type; /* a PERF_RECORD_ number */
	uint32_t misc;
	uint32_t length;
	const void *bytes;	      /* all of it, with its header, aligned to 8 */
	const struct pi_event *event; /* NULL for the types that perf adds, from 64 */
	uint64_t mono;		      /* nanoseconds by the recording's own clock */
	int32_t pid, tid;
};

struct pi_branch {
	uint64_t from, to;
	uint64_t flags; /* those of struct perf_branch_entry */
};

/* The event's sample_type says which of these were recorded. */
struct pi_sample {
	uint32_t size;
	uint32_t misc;
	const struct pi_event *event;
	const char *comm;
	int64_t time; /* nanoseconds, as pi-read's column has them */
	uint64_t mono;
	uint64_t ip, period, addr, phys, weight, data_source;
	int32_t pid, tid;
	uint32_t cpu;
	uint32_t chain_length, branch_count, raw_size;
	const uint64_t *chain; /* as the kernel gave it: innermost first, with its markers */
	const struct pi_branch *branches;
	const void *raw;
};

/* Good until end has returned. */
struct pi_host {
	uint32_t size;
	uint32_t abi;

	/* Prints a line on stderr, and makes the exit status 3. */
	void (*error)(const struct pi_host *host, const char *message);

	/*
	 * In begin: adds a column and returns its number, which counts from 0. The name is of
	 * lower-case letters, digits and "_". One that procinspect knows keeps the type it has
	 * there.
	 */
	int (*column)(const struct pi_host *host, const char *name, int type);
	/*
	 * In begin, before any column: makes the plug-in a filter. Each sample that it does not
	 * drop is printed with pi-read's columns, and then its own.
	 */
	void (*show_samples)(const struct pi_host *host);
	/* These fill in the next row, in which all else is unknown. The text is copied. */
	void (*set_text)(const struct pi_host *host, int column, const char *text);
	void (*set_int)(const struct pi_host *host, int column, int64_t value);
	void (*set_uint)(const struct pi_host *host, int column, uint64_t value);
	void (*set_real)(const struct pi_host *host, int column, double value);
	void (*emit)(const struct pi_host *host);

	/*
	 * Facts about the sample of the present callback, which cost nothing unless they are asked
	 * for. Each text is good until that function is next called.
	 */
	const char *(*location)(const struct pi_host *host);
	/* Outermost frame first, with ";" between them: names if @is_named, and else locations. */
	const char *(*stack)(const struct pi_host *host, int is_named);
	/* Any column of pi-read or pi-read --mem, such as "level" or "data". */
	const char *(*field)(const struct pi_host *host, const char *name);
	/* @number is a PERF_REG_ number. Returns whether it was recorded. */
	int (*user_register)(const struct pi_host *host, uint32_t number, uint64_t *value);

	/* These take a location, in any callback; or NULL for that of the sample. */
	const char *(*symbol)(const struct pi_host *host, const char *location);
	/* Returns the source file, and sets @line. */
	const char *(*source)(const struct pi_host *host, const char *location, uint32_t *line);
};

/* Any callback may be NULL. They come in this order, and then record and sample in that of time. */
struct pi_plugin {
	uint32_t size; /* sizeof(struct pi_plugin) */
	uint32_t abi;  /* PI_PLUGIN_ABI */

	/* @argv has the text of each --arg, and is good until end. The others are given *@state. */
	int (*begin)(const struct pi_host *host, void **state, int argc, const char *const *argv);
	int (*header)(const struct pi_host *host, void *state, const struct pi_header *header);
	/* PI_DROP keeps all of the event's samples from both of the next two. */
	int (*event)(const struct pi_host *host, void *state, const struct pi_event *event);
	/* PI_DROP keeps the record from the next. */
	int (*record)(const struct pi_host *host, void *state, const struct pi_record *record);
	/* PI_DROP keeps the sample from being printed, after show_samples(). */
	int (*sample)(const struct pi_host *host, void *state, const struct pi_sample *sample);
	/* Called however the reading ended, unless begin failed. */
	int (*end)(const struct pi_host *host, void *state);
};

#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
extern const struct pi_plugin procinspect_plugin;

#ifdef __cplusplus
}
#endif

#endif
