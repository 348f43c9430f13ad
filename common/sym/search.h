/* Trying the places where a file may be. Whether it is the right one is for the caller to say. */
#pragma once

#include <pi/base/hash.h>
#include <pi/sym/sym.h>

#define NO_ROOT (-1)

/* The places that every search has. */
struct search_roots {
	const struct words *debug_dirs;
	int root;		       /* of --root, or NO_ROOT */
	char *perf_cache;	       /* or NULL */
	struct debuginfod *debuginfod; /* or NULL */
	char *index_dir;	       /* or NULL */
};

/* Reports why if it cannot. */
bool search_roots_open(struct search_roots *roots, const struct sym_options *options);
void search_roots_close(struct search_roots *roots);

struct search {
	const struct search_roots *roots;
	int process_root;				      /* or NO_ROOT */
	const struct build_id *id;			      /* what the file must have, or NULL */
	bool (*accept)(struct elf_file *file, void *context); /* a further test, or NULL */
	void *context;

	struct elf_file *found; /* the caller's to close */
	const char *why_not;	/* of the first file that was there and would not do, or NULL */
};

/* Each of these does nothing once a file is found, and returns whether one is. */

/* For mapped_file_find(): takes @fd only if it returns true. */
bool search_descriptor(int fd, void *search);
/* Takes @file, which may be NULL. */
bool search_file(struct search *search, struct elf_file *file);
bool search_under(struct search *search, int root, const char *path);
/* Under the process's root, --root, and our own. */
PRINTF_LIKE(2, 3) bool search_path(struct search *search, const char *format, ...);
/* In each --debug-dir, with @path's directories and without them. */
bool search_debug_dirs(struct search *search, const char *path);
bool search_by_id(struct search *search);
bool search_debuginfod(struct search *search, bool wants_code);

/* debuginfod.c */

/* Reports why, and returns NULL, if it cannot. */
struct debuginfod *debuginfod_load(void);
void debuginfod_unload(struct debuginfod *debuginfod);
/* A descriptor, or a negative errno. */
int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id, bool wants_code);
