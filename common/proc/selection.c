#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <pi/proc/proc.h>

/* The kernel cuts the name of a program to this length. */
enum { COMM_CUT = 15 };

bool selection_is_empty(const struct selection *selection)
{
	return !selection->by_name && !selection->users.len && !selection->cgroup &&
	       !selection->container;
}

/* How much of @path names the mount point of a cgroup hierarchy; 0 if it is not in one. */
static size_t mount_point_length(const char *path)
{
	char *prefix = str_dup(str_from(path));
	size_t len = strlen(prefix), found = 0;
	struct statfs info;

	while (len) {
		prefix[len] = '\0';
		if (!statfs(prefix, &info) &&
		    (info.f_type == CGROUP2_SUPER_MAGIC || info.f_type == CGROUP_SUPER_MAGIC))
			found = len;
		while (len && prefix[--len] != '/')
			;
	}
	free(prefix);
	return found;
}

void selection_set_cgroup(struct selection *selection, const char *path)
{
	struct str inner = str_from(path + (path[0] == '/' ? mount_point_length(path) : 0));

	while (str_strip_prefix(&inner, "/") || str_strip_suffix(&inner, "/"))
		;
	free(selection->cgroup);
	selection->cgroup = str_dup(inner);
}

static bool name_matches(const regex_t *name, struct process *process)
{
	const struct proc_stat *stat = process_stat(process);
	struct str arguments, program;
	char whole[256];

	if (!stat)
		return false;
	if (!regexec(name, stat->comm, 0, NULL, 0))
		return true;
	if (strlen(stat->comm) != COMM_CUT || !process_arguments(process, &arguments))
		return false;
	/* The whole of a name that was cut is the first argument or, for a script, the second. */
	for (int i = 0; i < 2; i++) {
		program = str_basename(str_cut(&arguments, '\0'));
		str_copy(whole, sizeof(whole), program);
		if (str_starts(program, stat->comm))
			return !regexec(name, whole, 0, NULL, 0);
	}
	return false;
}

static bool user_matches(const struct selection *selection, struct process *process)
{
	uid_t uid;

	if (process_uid(process, &uid))
		vec_foreach(user, &selection->users)
			if (*user == uid)
				return true;
	return false;
}

/* In any hierarchy, at @cgroup or below it. */
static bool cgroup_matches(const char *cgroup, struct process *process)
{
	for (struct str rest = process_text(process, PROC_CGROUP); rest.len;) {
		struct str path = str_cut(&rest, '\n');

		str_cut(&path, '/');
		if (!*cgroup ||
		    (str_strip_prefix(&path, cgroup) && (!path.len || path.ptr[0] == '/')))
			return true;
	}
	return false;
}

bool selection_matches(const struct selection *selection, struct process *process)
{
	return (!selection->users.len || user_matches(selection, process)) &&
	       (!selection->by_name || name_matches(&selection->name, process)) &&
	       (!selection->cgroup || cgroup_matches(selection->cgroup, process)) &&
	       (!selection->container ||
		str_starts(cgroup_parse(process_text(process, PROC_CGROUP)).container,
			   selection->container));
}
