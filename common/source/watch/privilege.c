/* Telling when tracing has cost a program its privilege. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <pi/base/diag.h>
#include <pi/base/number.h>

#include "tracer.h"

static bool holds_other_id(struct process *process, const char *key, uint64_t id)
{
	uint64_t effective;
	struct str ids;

	if (!process_status(process, key, &ids))
		return false;
	str_word(&ids);
	return parse_uint(str_word(&ids), &effective) && effective != id;
}

static bool lacks_file_capabilities(struct process *process, const char *exe)
{
	struct str field;
	uint64_t permitted;

	return getxattr(exe, "security.capability", NULL, 0) > 0 &&
	       process_status(process, "CapPrm", &field) && parse_hex(field, &permitted) &&
	       !permitted;
}

bool has_forsworn_privilege(struct process *process)
{
	struct str field;

	return process_status(process, "NoNewPrivs", &field) && str_is(field, "1");
}

static bool mount_grants_privilege(const char *exe)
{
	struct statvfs mount;

	return !statvfs(exe, &mount) && !(mount.f_flag & ST_NOSUID);
}

static const char *comm_of(struct process *process)
{
	return process_stat(process) ? process->stat.comm : "";
}

/* The kernel grants nothing to a program whose tracer could not have traced it afterwards. */
void warn_of_lost_privilege(struct process *process, bool made_it_forswear)
{
	const mode_t set_gid = S_ISGID | S_IXGRP;
	struct stat file;
	char exe[32];

	snprintf(exe, sizeof(exe), "/proc/%d/exe", process->pid);
	if (stat(exe, &file)) {
		if (errno == EACCES)
			diag_skip(
				"%s (pid %d) is unreadable; if it is set-uid, it runs without its "
				"privilege under ptrace",
				comm_of(process), process->pid);
		return;
	}
	if (((file.st_mode & S_ISUID && holds_other_id(process, "Uid", file.st_uid)) ||
	     ((file.st_mode & set_gid) == set_gid && holds_other_id(process, "Gid", file.st_gid)) ||
	     lacks_file_capabilities(process, exe)) &&
	    mount_grants_privilege(exe) && (made_it_forswear || !has_forsworn_privilege(process)))
		diag_skip("%s (pid %d) is set-uid or the like, and runs without its privilege "
			  "under ptrace; --source perf or bpf would leave it that",
			  comm_of(process), process->pid);
}
