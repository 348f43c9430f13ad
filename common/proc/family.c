/* Processes by descent. */
#include <pi/proc/family.h>

struct member {
	pid_t pid, ppid;
	bool is_chosen, is_listed;
	struct member *children, *sibling;
};

static bool note_parent(struct process *process, int err, void *members)
{
	const struct proc_stat *stat = err ? NULL : process_stat(process);

	if (!process->is_gone)
		idmap_put(members, process->pid,
			  mem_dup(&(struct member){ .pid = process->pid,
						    .ppid = stat ? stat->ppid : 0 },
				  sizeof(struct member)));
	return true;
}

struct step {
	struct member *member;
	size_t depth;
};

/* Without recursion: a chain of children can be as long as there are pids. */
static void list_from(struct family *family, struct member *root, bool with_descendants)
{
	VEC(struct step) stack = { 0 };

	for (vec_push(&stack, (struct step){ root, 0 }); stack.len;) {
		struct step step = stack.at[--stack.len];

		if (step.member->is_listed)
			continue;
		step.member->is_listed = true;
		vec_push(&family->pids, step.member->pid);
		idmap_put(&family->depths, step.member->pid, (void *)(step.depth + 1));
		for (struct member *child = step.member->children; child; child = child->sibling)
			if (child->is_chosen || with_descendants)
				vec_push(&stack, (struct step){ child, step.depth + 1 });
	}
	vec_free(&stack);
}

static bool has_listed_ancestor(const struct idmap *members, const struct member *member,
				bool with_descendants)
{
	/* A pid that was reused while we read can close a loop. */
	for (size_t steps = with_descendants ? members->len : 1; steps; steps--) {
		member = idmap_get(members, member->ppid);
		if (!member || member->is_chosen)
			return member;
	}
	return false;
}

int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

void family_arrange(struct family *family, const struct pids *chosen, bool with_descendants)
{
	struct idmap members = { 0 };
	struct pids all = { 0 };

	family_free(family);
	if (with_descendants)
		proc_list(&all);
	else
		vec_foreach(pid, chosen)
			vec_push(&all, *pid);
	vec_sort(&all, compare_pids);
	proc_scan(&all, note_parent, &members);
	vec_foreach(pid, &all) {
		struct member *member = idmap_get(&members, *pid);
		struct member *parent = member ? idmap_get(&members, member->ppid) : NULL;

		if (parent) {
			member->sibling = parent->children;
			parent->children = member;
		}
	}
	/* First to mark them, then for the roots, and then for any that a loop has kept out. */
	for (int pass = 0; pass < 3; pass++) {
		vec_foreach(pid, chosen) {
			struct member *member = idmap_get(&members, *pid);

			if (member && !pass)
				member->is_chosen = true;
			else if (member && (pass == 2 || !has_listed_ancestor(&members, member,
									      with_descendants)))
				list_from(family, member, with_descendants);
		}
	}
	idmap_clear(&members, free);
	vec_free(&all);
}

size_t family_depth(const struct family *family, pid_t pid)
{
	return (size_t)idmap_get(&family->depths, pid) - 1;
}

void family_free(struct family *family)
{
	vec_free(&family->pids);
	idmap_clear(&family->depths, NULL);
}
