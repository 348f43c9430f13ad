/* A task's control groups, as /proc/PID/cgroup would show them to the loader. */
#pragma once

#include <pi/bpf/draft.bpf.h>

enum { HIERARCHIES_MAX = 20, CGROUP_STEPS = 32 };

static __always_inline struct cgroup *linked_cgroup(struct list_head *link)
{
	struct cgrp_cset_link *entry = CONTAINER_OF(link, struct cgrp_cset_link, cgrp_link);

	return BPF_CORE_READ(entry, cgrp);
}

static __always_inline struct kernfs_node *kernfs_parent(struct kernfs_node *node)
{
	struct kernfs_node___before_6_15 *old = (void *)node;

	if (bpf_core_field_exists(old->parent))
		return BPF_CORE_READ(old, parent);
	return BPF_CORE_READ(node, __parent);
}

__noinline int climb_cgroup(__u32 slot)
{
	struct draft *draft = draft_in(slot);
	struct kernfs_node *node;

	if (!draft || !draft->node)
		return CLIMB_FAILED;
	node = draft->node;
	if (node == draft->top)
		return CLIMB_DONE;
	draft->node = kernfs_parent(node);
	return draft_add_name(draft, BPF_CORE_READ(node, name)) ? CLIMB_ON : CLIMB_FAILED;
}

/* Sets the goal of a climb: the root of the loader's cgroup namespace in that hierarchy. */
__noinline int aim_at_root(__u32 slot, __u64 hierarchy)
{
	struct list_head *head = &((struct css_set *)state.root_cgroups)->cgrp_links, *link = head;
	struct draft *draft = draft_in(slot);

	for (int i = 0; draft && i < HIERARCHIES_MAX; i++) {
		struct cgroup *cgroup;

		link = BPF_CORE_READ(link, next);
		if (link == head)
			break;
		cgroup = linked_cgroup(link);
		if ((__u64)BPF_CORE_READ(cgroup, root) == hierarchy) {
			draft->top = BPF_CORE_READ(cgroup, kn);
			return true;
		}
	}
	return false;
}

static __always_inline enum task_text hierarchy_text(struct cgroup_root *hierarchy)
{
	static const char systemd[sizeof(__u64)] = "systemd";
	__u64 name = 0;

	if (!BPF_CORE_READ(hierarchy, hierarchy_id))
		return TASK_CGROUP_UNIFIED;
	bpf_core_read(&name, sizeof(name), &hierarchy->name);
	return name == *(const __u64 *)systemd ? TASK_CGROUP_SYSTEMD : TASK_CGROUP_OTHER;
}

/* Adds the cgroup if its hierarchy is of the kind @text. Of the others, a root says nothing. */
__noinline int draft_add_cgroup_if(__u32 slot, __u64 cgroup_address, __u32 text)
{
	struct cgroup *cgroup = (struct cgroup *)cgroup_address;
	struct cgroup_root *hierarchy = BPF_CORE_READ(cgroup, root);
	struct draft *draft = draft_in(slot);
	enum climb outcome = CLIMB_ON;
	__u64 start;

	if (!draft || hierarchy_text(hierarchy) != text || !aim_at_root(slot, (__u64)hierarchy))
		return 0;
	start = draft->len;
	draft->node = BPF_CORE_READ(cgroup, kn);
	if (text == TASK_CGROUP_OTHER && draft->node == draft->top)
		return 0;
	for (int step = 0; step < CGROUP_STEPS && outcome == CLIMB_ON; step++)
		outcome = climb_cgroup(slot);
	return draft_end_path(draft, start, outcome);
}

/* Returns the length of what it added. */
__noinline int draft_add_cgroup(__u32 slot, __u64 task_address, __u32 text)
{
	struct css_set *set = BPF_CORE_READ((struct task_struct *)task_address, cgroups);
	struct list_head *head = &set->cgrp_links, *link = head;
	int len = 0;

	for (int i = 0; i < HIERARCHIES_MAX && !len; i++) {
		link = BPF_CORE_READ(link, next);
		if (link == head)
			break;
		len = draft_add_cgroup_if(slot, (__u64)linked_cgroup(link), text);
	}
	return len;
}
