/* Processes as /proc shows them. Failures are negative errnos. */
#pragma once

#include <errno.h>
#include <regex.h>
#include <stdint.h>
#include <sys/types.h>

#include <pi/arch/arch.h>
#include <pi/base/jobs.h>
#include <pi/base/refusal.h>

/* Kernel threads have longer names than the 15 bytes of other tasks. */
#define COMM_SIZE 64

struct pids {
	pid_t *at;
	size_t len, cap;
};

/* Appends every process that /proc lists, in rising order. */
int proc_list(struct pids *pids);
/* Appends the entries of a directory that are numbers. */
int proc_list_numbers(int parent, const char *path, struct pids *numbers);
/* Appends the entries that are numbers, from where the open @directory stands. */
int proc_read_numbers(int directory, struct pids *numbers);
/* Returns our own pid as /proc counts, or 0 if /proc does not list us. */
pid_t proc_self(void);
/* Whether /proc is of our pid namespace, so that its pids mean the same to the kernel's calls. */
bool proc_is_ours(void);
/* Whether we have @capability, such as CAP_BPF, in our user namespace. */
bool has_capability(int capability);
/*
 * Names what we lack to read another user's process, such as "CAP_SYS_PTRACE". @is_private is for
 * the files that only their owner may open, such as fd, environ and io.
 */
const char *proc_missing_privilege(bool is_private);
/* Returns why we may not see the details of other users' processes, or a zeroed refusal. */
struct refusal proc_check_others(void);
/* Returns why we may not see the kernel's addresses, or a zeroed refusal. */
struct refusal proc_check_kallsyms(void);
bool parse_pid(struct str text, pid_t *pid);

static inline bool is_denial(int err)
{
	return err == -EACCES || err == -EPERM;
}

struct proc_stat {
	char comm[COMM_SIZE];
	char state;
	bool is_exiting, is_kernel_thread;
	bool is_before_exec; /* it is still a copy of its parent */
	pid_t ppid, pgid, session;
	uint32_t tty, policy, last_cpu;
	int priority, nice;
	uint64_t threads, minor_faults, major_faults;
	uint64_t cpu_ticks;
	uint64_t start_ticks; /* with the pid, the identity of the process */
};

bool proc_stat_parse(struct str text, struct proc_stat *stat);
int64_t ticks_to_ns(uint64_t ticks);
/* Returns when the process began, as Unix time in nanoseconds. */
int64_t proc_start_time(const struct proc_stat *stat);
/* Returns the nanoseconds since the process began, whatever has happened to the wall clock. */
int64_t proc_age(const struct proc_stat *stat);

enum proc_file {
	PROC_STAT,
	PROC_STATM,
	PROC_STATUS,
	PROC_CMDLINE,
	PROC_ENVIRON,
	PROC_ROLLUP,
	PROC_AUXV,
	PROC_CGROUP,
	PROC_IO,
	PROC_LIMITS,
	PROC_OOM_SCORE,
	PROC_SCHEDSTAT,
	PROC_SYSCALL,
	PROC_WCHAN,
	PROC_FILES,
};

enum { PROC_OWNER_BIT = 1u << PROC_FILES };

/*
 * One process, or one thread. Everything is read on first use, once, and through one descriptor, so
 * that it is never that of a later process with the same pid. Start from a zeroed struct;
 * process_open() may be called on it again and again, and process_free() releases it.
 */
struct process {
	pid_t pid, tid;
	bool is_thread;
	bool is_gone;		/* a read found that it had ended */
	bool was_denied;	/* a read has been refused; whoever wants to know clears it first */
	bool is_guarded;	/* give up on a read that its mmap lock holds up; see job_wait() */
	bool is_stuck;		/* that has happened */
	int errors[PROC_FILES]; /* of the files that have been asked for */

	bool is_open;
	int dir, memory_dir;
	pid_t live_tid; /* whose directory memory_dir is */
	char live_state;
	unsigned int wanted, tried; /* a bit for each file, and PROC_OWNER_BIT */
	uid_t owner;		    /* of the directory, if that has been tried */
	struct buf text[PROC_FILES];
	struct proc_stat stat;
};

/*
 * Returns -ESRCH if there is no such process. One that hidepid shields can be opened, but nothing
 * of it can be read.
 */
int process_open(struct process *process, pid_t pid);
int process_open_thread(struct process *thread, const struct process *process, pid_t tid);
void process_free(struct process *process);

/*
 * Opens each of @pids in turn, guarded, until @visit returns false. @err is that of opening it.
 * Other threads read ahead, but @visit is always called from this one.
 */
void proc_scan(const struct pids *pids,
	       bool (*visit)(struct process *process, int err, void *context), void *context);
/* Scans every process that /proc lists, as proc_scan() does. */
void proc_scan_all(bool (*visit)(struct process *process, int err, void *context), void *context);
/* Reads the files whose bits are in @files, without counting them as wanted. */
void process_read_ahead(struct process *process, unsigned int files);

/* Returns the text of one of the process's files, or NULL if it cannot be read. */
const struct buf *process_file(struct process *process, enum proc_file file);
/* Returns the text of one of the process's files, or an empty text if it cannot be read. */
struct str process_text(struct process *process, enum proc_file file);
/*
 * Returns the directory that has the process's maps, exe and the like. It is a live thread's if the
 * first thread has exited.
 */
int process_memory_dir(struct process *process);
/* Returns the error @err of a read, or -ESRCH if the process has gone, which sets is_gone. */
int process_check_error(struct process *process, int err);
/*
 * Runs a job that takes the process's mmap lock. Returns false, having reported it, if the job is
 * stuck.
 */
bool process_run_guarded(struct process *process, struct job *job);

/* Whether @name leads to @inode, for us or below the link @root, which is relative to @dir. */
bool path_has_inode(int dir, const char *root, struct str name, uint64_t inode);
/* Finds the value on the line of @text that starts with "@key:". */
bool proc_find_value(struct str text, const char *key, struct str *value);

/* Each of these returns NULL or false where the fact cannot be had. */
const struct proc_stat *process_stat(struct process *process);
bool process_status(struct process *process, const char *key, struct str *value);
/*
 * Reads word @index of the value of @key, or of the whole file if @key is NULL. A number in kB is
 * turned into bytes.
 */
bool process_number(struct process *process, enum proc_file file, const char *key, int index,
		    uint64_t *number);
/* Returns the state's letter, or 0. It is a live thread's if the first thread has exited. */
char process_state(struct process *process);
bool process_uid(struct process *process, uid_t *uid);
bool process_vsz(struct process *process, uint64_t *bytes);
bool process_rss(struct process *process, uint64_t *bytes);
/* Gives the arguments, separated by NULs. A kernel thread or a zombie has none. */
bool process_arguments(struct process *process, struct str *arguments);
/* Replaces the contents of @name with the host name of its UTS namespace. */
bool process_host(struct process *process, struct buf *name);
/* Replaces the contents of @target with where "exe" or "cwd" leads. */
bool process_link(struct process *process, const char *name, struct buf *target);
/* Calls @look from inside its namespace of that @kind, such as "net". */
bool process_enter(struct process *process, const char *kind, void (*look)(void *context),
		   void *context);
/* Gives the pid that the process has in its own pid namespace. */
bool process_nspid(struct process *process, pid_t *pid);
/* Gives the id that the thread has in its own pid namespace. */
bool process_inner_tid(struct process *task, pid_t *tid);
/* Sets @arch to that of its code. If that cannot be told, sets it to ours and returns false. */
bool process_arch(struct process *process, const struct arch **arch);
/* Whether the process is in a pid namespace below that of /proc. */
bool process_is_nested(struct process *process);

/*
 * Calls @visit with a thread, or with each thread that a process still has. Returns whether any
 * call returned true.
 */
bool process_each_thread(struct process *task, bool (*visit)(struct process *thread, void *context),
			 void *context);
/* Gives how long one thread has waited for a CPU, in nanoseconds. */
bool thread_run_wait(struct process *thread, uint64_t *nanoseconds);
/* Gives how long a thread, or the threads that a process still has, have waited for a CPU. */
bool process_run_wait(struct process *task, uint64_t *nanoseconds);

struct switches {
	uint64_t voluntary, involuntary;
};

/* Counts context switches. For a process, it adds up those of the threads that it still has. */
bool process_switches(struct process *process, struct switches *switches);

/*
 * Replaces the contents of @bytes with up to @size bytes from @address, or as many as are readable.
 * @size must be above 0.
 */
int process_read_memory(struct process *process, uint64_t address, size_t size, struct buf *bytes);
int process_namespace(struct process *process, const char *kind, uint64_t *id);
/* Appends the numbers of the process's open descriptors. struct pids serves as a list of ints. */
int process_descriptor_numbers(struct process *process, struct pids *fds);
/* Appends its threads' ids. */
int process_threads(struct process *process, struct pids *tids);
bool process_thread_stat(struct process *process, pid_t tid, struct proc_stat *stat);
/* Appends the children of all its threads. */
int process_children(struct process *process, struct pids *children);

/* What a process's cgroups say of it. Each member points into the parsed text, or is empty. */
struct cgroup_names {
	struct str path;      /* in the unified hierarchy, or where that says nothing in another */
	struct str container; /* the whole id of the innermost one */
	struct str unit;      /* the innermost systemd unit that is no slice */
};

/* Parses the text of /proc/PID/cgroup. */
struct cgroup_names cgroup_parse(struct str text);
/* Parses a single path, such as "/system.slice/cron.service". */
struct cgroup_names cgroup_parse_path(struct str path);

/* Appends the name of a terminal, or nothing if there is none. @device is as stat has it. */
void put_tty(struct buf *out, uint32_t device);
void put_device(struct buf *out, dev_t device);
void put_policy(struct buf *out, uint32_t policy);
/* Appends the name of a system call, or its number if it has none. */
void put_syscall_name(struct buf *out, const struct arch *arch, uint64_t number);
/* Appends the system call that @task is blocked in, if any. */
void put_syscall(struct buf *out, struct process *task);
/* Appends the system call that the text of a task's syscall file shows, if any. */
void put_syscall_of(struct buf *out, struct str text, const struct arch *arch);
void put_wchan(struct buf *out, struct process *task);

/* Returns the user's name, or the number if there is none. The text is kept for good. */
const char *user_name(uid_t uid);
/* Returns the group's name, or the number if there is none. The text is kept for good. */
const char *group_name(gid_t gid);
/* Calls @visit for each user in /etc/passwd only, since a directory service may have millions. */
void user_each_name(void (*visit)(const char *name, void *context), void *context);
/* Parses a user's name or number. */
bool user_parse(struct str text, uid_t *uid);

/* Criteria that a process must all meet. It selects everything when zeroed. */
struct selection {
	bool by_name;
	regex_t name;
	VEC(uid_t) users;
	char *cgroup;
	const char *container; /* an id, or the start of one */
};

bool selection_is_empty(const struct selection *selection);
/* Takes a path as /proc/PID/cgroup has it, or the cgroup's directory under /sys/fs/cgroup. */
void selection_set_cgroup(struct selection *selection, const char *path);
bool selection_matches(const struct selection *selection, struct process *process);

/* What to observe over time. Threads and children that come later are part of it. */
struct scope {
	struct pids pids;
	bool is_machine;     /* every process; @pids is empty */
	bool starts_at_exec; /* the one pid is a command that is held before its exec */
};
