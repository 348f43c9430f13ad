/* Processes as /proc shows them. Failures are negative errnos. */
#pragma once

#include <regex.h>
#include <stdint.h>
#include <sys/types.h>

#include <pi/str.h>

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
/* Our own pid as /proc counts, or 0 if it does not list us. */
pid_t proc_self(void);
/* Whether /proc is of our pid namespace, so that its pids mean the same to the kernel's calls. */
bool proc_is_ours(void);
/* Where we may not see other users' processes, or the kernel's addresses: the cause and the remedy.
 */
void proc_explain_others(struct buf *out);
void proc_explain_kallsyms(struct buf *out);
bool parse_pid(struct str text, pid_t *pid);

struct proc_stat {
	char comm[COMM_SIZE];
	char state;
	bool is_exiting, is_kernel_thread;
	pid_t ppid, pgid, session;
	uint32_t tty, policy, last_cpu;
	int priority, nice;
	uint64_t threads, minor_faults, major_faults;
	uint64_t cpu_ticks;
	uint64_t start_ticks; /* with the pid, the identity of the process */
};

bool proc_stat_parse(struct str text, struct proc_stat *stat);
int64_t ticks_to_ns(uint64_t ticks);
/* Unix time in nanoseconds. */
int64_t proc_start_time(const struct proc_stat *stat);
/* Nanoseconds since it began, whatever has happened to the wall clock. */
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

/*
 * One process, or one thread. Everything is read on first use, once, and through one descriptor, so
 * that it is never that of a later process with the same pid. Start from a zeroed struct;
 * process_open() may be called on it again and again, and process_free() releases it.
 */
struct process {
	pid_t pid, tid;
	bool is_thread;
	bool is_gone;		/* a read found that it had ended */
	bool is_guarded;	/* give up on a read that its mmap lock holds up; see jobs.h */
	bool is_stuck;		/* that has happened */
	int errors[PROC_FILES]; /* of the files that have been asked for */

	bool is_open;
	int dir, memory_dir;
	pid_t live_tid; /* whose directory memory_dir is */
	char live_state;
	unsigned int wanted, tried; /* a bit for each file */
	struct buf text[PROC_FILES];
	struct proc_stat stat;
};

/* -ESRCH if there is none. One that hidepid shields opens, but nothing of it can be read. */
int process_open(struct process *process, pid_t pid);
int process_open_thread(struct process *thread, const struct process *process, pid_t tid);
void process_free(struct process *process);

/*
 * Opens each of @pids in turn, guarded, until @visit returns false. @err is that of opening it.
 * Other threads read ahead, but @visit is always called from this one.
 */
void proc_scan(const struct pids *pids,
	       bool (*visit)(struct process *process, int err, void *context), void *context);
/* Reads the files whose bits are set, without counting them as wanted. */
void process_read_ahead(struct process *process, unsigned int files);

/* The file's text, or NULL. */
const struct buf *process_file(struct process *process, enum proc_file file);
/* The same, but empty where it cannot be read. */
struct str process_text(struct process *process, enum proc_file file);
/* Where maps, exe and the like are: in a live thread's directory if the first thread has exited. */
int process_memory_dir(struct process *process);
/* Turns the error of a failed read into -ESRCH, and notes that, if and only if it has gone. */
int process_check_error(struct process *process, int err);
/* Runs a job that takes its mmap lock. Returns false, and has said so, if job_wait() gave up. */
struct job;
bool process_run_guarded(struct process *process, struct job *job);

/* Whether @name leads to @inode, for us or below the link @root, which is relative to @dir. */
bool path_has_inode(int dir, const char *root, struct str name, uint64_t inode);
/* The value on the line that starts with "@key:". */
bool proc_find_value(struct str text, const char *key, struct str *value);

/* Each of these returns NULL or false where the fact cannot be had. */
const struct proc_stat *process_stat(struct process *process);
bool process_status(struct process *process, const char *key, struct str *value);
/* Word @index of the value of @key, or with no key of the file. One in kB comes as bytes. */
bool process_number(struct process *process, enum proc_file file, const char *key, int index,
		    uint64_t *number);
/* That of a live thread if the first has exited, or 0. */
char process_state(struct process *process);
bool process_uid(struct process *process, uid_t *uid);
bool process_vsz(struct process *process, uint64_t *bytes);
bool process_rss(struct process *process, uint64_t *bytes);
/* NUL-separated. Empty for a kernel thread or a zombie. */
bool process_arguments(struct process *process, struct str *arguments);
/* Replaces the contents of @name with the host name of its UTS namespace. */
bool process_host(struct process *process, struct buf *name);
/* Replaces the contents of @target with where "exe" or "cwd" leads. */
bool process_link(struct process *process, const char *name, struct buf *target);
/* Calls @look from inside its namespace of that @kind, such as "net". */
bool process_enter(struct process *process, const char *kind, void (*look)(void *context),
		   void *context);
/* Its id as its own pid namespace counts: the process's, and the thread's. */
bool process_nspid(struct process *process, pid_t *pid);
bool process_inner_tid(struct process *task, pid_t *tid);
bool process_is_32bit(struct process *process, bool *is_32bit);

struct switches {
	uint64_t voluntary, involuntary;
};

/* For a process, those of the threads that it still has. */
bool process_switches(struct process *process, struct switches *switches);

/* Replaces the contents of @bytes with as many of @size, above 0, as there are at @address. */
int process_read_memory(struct process *process, uint64_t address, size_t size, struct buf *bytes);
int process_namespace(struct process *process, const char *kind, uint64_t *id);
/* Appends its open descriptors, which being small numbers share the type of pids. */
int process_descriptor_numbers(struct process *process, struct pids *fds);
/* Appends its threads' ids. */
int process_threads(struct process *process, struct pids *tids);
bool process_thread_stat(struct process *process, pid_t tid, struct proc_stat *stat);
/* Appends the children of all its threads. */
int process_children(struct process *process, struct pids *children);

/* Where a process is, by the text of /proc/PID/cgroup. Each points into it, or is empty. */
struct cgroup_place {
	struct str path;      /* in the unified hierarchy, or where that says nothing in another */
	struct str container; /* the whole id of the innermost one */
	struct str unit;      /* the innermost systemd unit that is no slice */
};

struct cgroup_place cgroup_parse(struct str text);
/* The same for a single path, such as "/system.slice/cron.service". */
struct cgroup_place cgroup_parse_path(struct str path);

/* These append nothing where there is none. A terminal's @device is as stat has it. */
void put_tty(struct buf *out, uint32_t device);
void put_device(struct buf *out, dev_t device);
void put_policy(struct buf *out, uint32_t policy);
/* The call that it is blocked in. */
void put_syscall(struct buf *out, struct process *task);
/* The same from the text of its syscall file. */
void put_syscall_of(struct buf *out, struct str text, bool is_32bit);
void put_wchan(struct buf *out, struct process *task);
/* NULL for one that is newer than the headers that we were built with. */
const char *syscall_name(uint64_t number, bool is_32bit);

/* Such as SIGSEGV or SIGRTMIN+2. */
void put_signal(struct buf *out, int number);
/* The exit code, or the signal that ended the process. */
void put_wait_status(struct buf *out, int status);

/* The name, or the number where there is none. Looked up once, and kept for good. */
const char *user_name(uid_t uid);
const char *group_name(gid_t gid);
/* Those in /etc/passwd, since a directory service may have millions. */
void user_each_name(void (*visit)(const char *name, void *context), void *context);
/* From a name or a number. */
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
void selection_free(struct selection *selection);

/* What to observe over time. Threads and children that come later are part of it. */
struct scope {
	struct pids pids;
	bool is_machine;     /* every process; @pids is empty */
	bool starts_at_exec; /* the one pid is a command that is held before its exec */
};
