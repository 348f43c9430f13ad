/*
 * Putting together a record with paths in it.
 *
 * The verifier checks a global function once, but a static one at each turn of the loop that calls
 * it. So each step of a loop is global, and finds its state by a slot, as it can take no pointer.
 */
#pragma once

#include <pi/bpf/scope.bpf.h>

enum { DRAFT_MAX = 16 << 10, DRAFT_SLOTS = RECORD_ARGUMENTS, PATH_STEPS = 128 };
enum climb { CLIMB_ON, CLIMB_DONE, CLIMB_FAILED };

struct draft {
	void *node, *top; /* where a climb has got to, and its mount or its goal */
	__u64 len, serial;
	char bytes[DRAFT_MAX + NAME_SIZE];
};

/* One program can interrupt another, so each has a slot of its own. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, DRAFT_SLOTS);
	__type(key, __u32);
	__type(value, struct draft);
} drafts SEC(".maps");

static __always_inline struct draft *draft_in(__u32 slot)
{
	return bpf_map_lookup_elem(&drafts, &slot);
}

static __always_inline bool draft_add_name(struct draft *draft, const void *name)
{
	__u64 len = draft->len;
	long added;

	if (len > DRAFT_MAX)
		return false;
	added = bpf_probe_read_kernel_str(draft->bytes + len, NAME_SIZE, name);
	if (added > 0)
		draft->len += added;
	return added > 0;
}

/* Ends the path that began at @start, or takes it back. Returns its length. */
static __always_inline int draft_end_path(struct draft *draft, __u64 start, enum climb outcome)
{
	__u64 len = draft->len;

	if (outcome != CLIMB_DONE || len > DRAFT_MAX) {
		draft->len = start;
		return 0;
	}
	draft->bytes[len] = '\0';
	draft->len = len + 1;
	return (int)(draft->len - start);
}

static __always_inline void draft_send(struct draft *draft)
{
	__u64 len = draft->len;

	if (len > sizeof(draft->bytes) || bpf_ringbuf_output(&ring, draft->bytes, len, wake_flag()))
		__sync_fetch_and_add(&state.lost, 1);
}

/* Like a link in /proc, a path starts at the loader's root, or else at that of its namespace. */
__noinline int climb_dentry(__u32 slot)
{
	struct draft *draft = draft_in(slot);
	struct vfsmount *mounted;
	struct dentry *dentry;

	if (!draft)
		return CLIMB_FAILED;
	dentry = draft->node;
	mounted = draft->top;
	if ((__u64)dentry == state.root_dentry && (__u64)mounted == state.root_mount)
		return CLIMB_DONE;
	if (dentry == BPF_CORE_READ(mounted, mnt_root)) {
		struct mount *mount = CONTAINER_OF(mounted, struct mount, mnt);
		struct mount *parent = BPF_CORE_READ(mount, mnt_parent);

		draft->node = BPF_CORE_READ(mount, mnt_mountpoint);
		draft->top = &parent->mnt;
		return parent == mount ? CLIMB_DONE : CLIMB_ON;
	}
	if (!draft_add_name(draft, BPF_CORE_READ(dentry, d_name.name)))
		return CLIMB_FAILED;
	draft->node = BPF_CORE_READ(dentry, d_parent);
	/* A memfd and its like are in no directory. */
	return draft->node == dentry ? CLIMB_DONE : CLIMB_ON;
}

/* Returns the length of what it added. */
__noinline int draft_add_path(__u32 slot, __u64 path_address)
{
	struct path *path = (struct path *)path_address;
	struct draft *draft = draft_in(slot);
	enum climb outcome = CLIMB_ON;
	__u64 start;

	if (!draft)
		return 0;
	start = draft->len;
	draft->node = BPF_CORE_READ(path, dentry);
	draft->top = BPF_CORE_READ(path, mnt);
	for (int step = 0; step < PATH_STEPS && outcome == CLIMB_ON && draft->node; step++)
		outcome = climb_dentry(slot);
	return draft_end_path(draft, start, outcome);
}
