/* A BPF object at work: loading it, telling it the scope, and reading its ring. */
#pragma once

#include <poll.h>

#include <pi/bpf/records.h>
#include <pi/proc/proc.h>

/* An object file, as embed.S lays it out. */
struct bpf_image {
	uint64_t size;
	char bytes[];
};

struct probe;

struct probe_options {
	const struct bpf_image *image;
	struct probe_config config; /* the scope and the ring's part of it are filled in */
	struct words unwanted;	    /* names of programs to leave out */
	size_t ring_size;	    /* 0 for the default */
	/* Optional, as "5.15". It only explains a refusal, since vendors add to old kernels. */
	const char *least_linux;
	/* Optional. Changes the object before it is loaded. */
	void (*prepare)(struct probe *probe, const struct probe_config *config, void *context);
	void (*take)(struct str record, void *context);
	void *context;
};

/* Loads the object. On failure, fills in @why and returns NULL. */
struct probe *probe_load(const struct scope *scope, const struct probe_options *options,
			 struct refusal *why);
/*
 * Attaches the programs, and has them follow the scope's processes and their descendants. On
 * failure, fills in @why and returns false.
 */
bool probe_start(struct probe *probe, struct refusal *why);
/* Detaches the programs. What they have written can still be read. */
void probe_stop(struct probe *probe);
void probe_free(struct probe *probe);

/* These three are for prepare(). */
bool probe_has_tracepoint(const struct probe *probe, const char *name);
void probe_leave_out(struct probe *probe, const char *program);
/* Sets the size of a map's values, and if @is_by_cpu gives it an entry for each possible CPU. */
void probe_size_map(struct probe *probe, const char *map, uint32_t value_size, bool is_by_cpu);

/* Stores @value under @key. Returns 0 or a negative errno. */
int probe_store(const struct probe *probe, const char *map, const void *key, const void *value);
/*
 * Moves up to *@count entries out of a map, and sets *@count to their number. *@position starts at
 * 0. Returns 0, -ENOENT with the last entries, or another negative errno.
 */
int probe_remove_batch(const struct probe *probe, const char *map, uint32_t *position, void *keys,
		       void *values, uint32_t *count);
int probe_map_fd(const struct probe *probe, const char *name);
int probe_program_fd(const struct probe *probe, const char *name);
/* Runs the iterator @name to its end, and replaces the contents of @output with what it wrote. */
void probe_iterate(const struct probe *probe, const char *name, struct buf *output);
/* Returns the ring's descriptor, which wakes only when the ring is filling up. */
const struct pollfd *probe_pollfd(const struct probe *probe);
/* Passes to take() at least the records written so far. Returns false if it left later ones. */
bool probe_drain(struct probe *probe);

/* Appends the processes that are in the scope now. */
void probe_list(const struct probe *probe, struct pids *pids);
bool probe_has_members(const struct probe *probe);
struct probe_state probe_state(const struct probe *probe);
/* Counts the times that the kernel skipped a program because it was already running on that CPU. */
uint64_t probe_skipped_runs(const struct probe *probe);

/* Whether any thread of @process is not exiting. */
bool process_is_running(struct process *process);
/*
 * Appends the path that @names spell, in the form that records.h describes. Appends nothing if they
 * do not make a whole path.
 */
void put_record_path(struct buf *out, struct str names);
