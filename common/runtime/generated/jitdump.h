/* A jitdump: the records in which a JIT tells of each function as it makes or moves it. */
#pragma once

#include <bsd/sys/tree.h>

#include <pi/runtime/generated.h>

/* The code that a dump's records have left in place so far. It is empty when zeroed. */
struct jitdump {
	struct buf unread; /* its owner appends the dump's bytes here, as they come */
	size_t taken;	   /* how many of those have been applied */
	bool has_header, is_of_v8, has_other_clock, is_damaged;
	struct buf next_lines; /* the record of lines for the function that is to follow */
	RB_HEAD(jitted_tree, jitted) functions;
	size_t size; /* of their memory */
	struct buf label;
};

/*
 * Applies the records that were written by @time, in nanoseconds of CLOCK_MONOTONIC. Returns false
 * if it ran out of bytes first. A damaged dump forgets all, since its later records are lost.
 */
bool jitdump_advance(struct jitdump *dump, uint64_t time);
bool jitdump_find(struct jitdump *dump, uint64_t address, struct generated_function *found);
void jitdump_free(struct jitdump *dump);

/* A function of JavaScript. Its name is empty if it has none. */
struct js_name {
	struct str name, script;
	uint64_t line;
};

/* Returns false for any other kind of V8's code. */
bool js_name_parse(struct str text, struct js_name *parsed);
/* Appends it as put_source_function() does. An empty @file stands for its script. */
void put_js_function(struct buf *out, const struct js_name *parsed, struct str file);

/* A dump that its process is still writing. */
struct dump_file {
	int fd;
	uint64_t known;	  /* how many of its bytes have been read */
	uint64_t read_at; /* all that was written by this time is among them */
	uint64_t stream;  /* the address of the process's FILE for it, or 0 */
	struct jitdump dump;
};

/* Opens the dump that @space has mapped, or returns NULL. */
struct dump_file *dump_file_open(struct space *space);
/* Brings the dump of @file up to the time of @thread. */
void dump_file_follow(struct dump_file *file, struct space *space,
		      const struct runtime_thread *thread);
void dump_file_close(struct dump_file *file);
