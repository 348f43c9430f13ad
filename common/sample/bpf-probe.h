/* A BPF object at work: loading it, telling it the scope, and reading its ring. */
#pragma once

#include <bpf/libbpf.h>
#include <poll.h>

#include <pi/proc.h>

#include "bpf-records.h"

/* An object file, as bpf-embed.S lays it out. */
struct bpf_image {
	uint64_t size;
	char bytes[];
};

struct probe_options {
	const struct bpf_image *image;
	struct probe_config config; /* the scope and the ring's part of it are filled in */
	struct words unwanted;	    /* names of programs to leave out */
	size_t ring_size;	    /* 0 for the default */
	void (*take)(struct str record, void *context);
	void *context;
};

struct probe;

/* Loads it, or appends the cause and the remedy to @why and returns NULL. */
struct probe *probe_load(const struct scope *scope, const struct probe_options *options,
			 struct buf *why);
/* Attaches its programs, and then lets the scope's processes and their descendants in. */
bool probe_start(struct probe *probe, struct buf *why);
/* Detaches them. What they have written can still be read. */
void probe_stop(struct probe *probe);
void probe_free(struct probe *probe);

int probe_map_fd(const struct probe *probe, const char *name);
/* It wakes only when the ring is filling up. */
const struct pollfd *probe_pollfd(const struct probe *probe);
/* Takes at least the records written so far. Returns false if it left later ones. */
bool probe_drain(struct probe *probe);

/* Appends the processes that are in the scope now. */
void probe_list(const struct probe *probe, struct pids *pids);
bool probe_has_members(const struct probe *probe);
struct probe_state probe_state(const struct probe *probe);
/* How often the kernel skipped a program because it was running on that CPU already. */
uint64_t probe_skipped_runs(const struct probe *probe);

/* Whether any of its threads is not on its way out. */
bool process_is_running(struct process *process);
/* Appends a path that is in the form of a record, or nothing if that is not a whole one. */
void put_record_path(struct buf *out, struct str names);
