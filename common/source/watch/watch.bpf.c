/* A record for each exec, exit, fork, rename, signal, open and failed exec in the scope. */
#include <asm-generic/errno-base.h>

#include <pi/bpf/calls.bpf.h>
#include <pi/bpf/cgroup.bpf.h>

enum { SIGCHLD = 17, SI_USER = 0, SI_QUEUE = -1, SI_TKILL = -6 };
/* What the kernel passes in place of a siginfo: from the current task, or from itself. */
enum { SEND_SIG_NOINFO, SEND_SIG_PRIV };
enum { THREAD_STEPS = 256 };
enum { AT_FDCWD = -100, O_WRONLY = 1, PATH_MAX = 4096 };

struct exit_key {
	__u64 pid, start;
};

/* Threads that exit together can each find that none is left. The first to note it here reports. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct exit_key);
	__type(value, bool);
} ended SEC(".maps");

static __always_inline struct task_record *record_of(struct draft *draft)
{
	return (struct task_record *)draft->bytes;
}

static __always_inline struct draft *begin(enum task_record_kind kind)
{
	struct draft *draft = draft_in(kind);

	if (!draft)
		return NULL;
	*record_of(draft) = (struct task_record){ .kind = kind,
						  .lost = state.lost,
						  .time = bpf_ktime_get_ns(),
						  .elapsed = -1,
						  .cpu_time = -1,
						  .open_flags = -1 };
	draft->len = sizeof(struct task_record);
	return draft;
}

static __always_inline void add_texts(struct draft *draft, enum task_record_kind kind,
				      struct task_struct *task)
{
	__u16 *len = record_of(draft)->text_len;
	__u64 start = draft->len;

	if (config.wants_host &&
	    draft_add_name(draft, &BPF_CORE_READ(task, nsproxy, uts_ns)->name.nodename))
		len[TASK_HOST] = draft->len - start;
	if (config.wants_exe && kind == RECORD_EXEC)
		len[TASK_EXE] =
			draft_add_path(kind, (__u64)&BPF_CORE_READ(task, mm, exe_file)->f_path);
	if (config.wants_cwd)
		len[TASK_CWD] = draft_add_path(kind, (__u64)&BPF_CORE_READ(task, fs)->pwd);
	for (int text = TASK_CGROUP_UNIFIED; config.wants_cgroup && text < TASK_TEXTS; text++)
		len[text] = draft_add_cgroup(kind, (__u64)task, text);
}

static __always_inline void describe(struct draft *draft, enum task_record_kind kind,
				     struct task_struct *task, __u32 pid)
{
	struct task_struct *parent = BPF_CORE_READ(task, real_parent);
	struct task_record *record = record_of(draft);

	record->pid = pid;
	if (config.wants_nspid) {
		struct upid *innermost = innermost_id(task);

		record->nspid = BPF_CORE_READ(innermost, nr);
	}
	record->uid = BPF_CORE_READ(task, real_cred, euid.val);
	BPF_CORE_READ_INTO(&record->comm, task, group_leader, comm);
	record->ppid = visible_pid(parent);
	if (config.wants_parent_comm && record->ppid)
		BPF_CORE_READ_INTO(&record->parent_comm, parent, group_leader, comm);
	add_texts(draft, kind, task);
}

/* Room in the ring is reserved by a constant. Returns false if @room is too little. */
static __always_inline bool send_arguments_in(__u64 room, __u32 pid, const void *from, __u64 len)
{
	struct arguments_record *record;
	bool is_cut = len > room;

	if (is_cut && room < ARGUMENTS_MAX)
		return false;
	record = bpf_ringbuf_reserve(&ring, sizeof(*record) + room, 0);
	/* That is no lost event. The reader counts an exec that comes without its arguments. */
	if (!record)
		return true;
	/* So that the bound is checked on the register that is passed. */
	barrier_var(len);
	if (len > room)
		len = room;
	*record = (struct arguments_record){ RECORD_ARGUMENTS, pid, len, is_cut };
	if (bpf_probe_read_user(record + 1, len, from))
		record->len = 0;
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return true;
}

static __always_inline bool send_arguments(struct task_struct *task, __u32 pid)
{
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	const char *from = (const char *)BPF_CORE_READ(mm, arg_start);
	__u64 len = BPF_CORE_READ(mm, arg_end) - (__u64)from;

	return send_arguments_in(128, pid, from, len) || send_arguments_in(1024, pid, from, len) ||
	       send_arguments_in(4 << 10, pid, from, len) ||
	       send_arguments_in(32 << 10, pid, from, len) ||
	       send_arguments_in(ARGUMENTS_MAX, pid, from, len);
}

SEC("raw_tp/sched_process_exec")
int on_exec(void)
{
	struct task_struct *task = current_task();
	__u32 pid = scope_exec();
	struct draft *draft;

	if (!pid)
		return 0;
	if (config.wants_arguments)
		send_arguments(task, pid);
	draft = begin(RECORD_EXEC);
	if (draft) {
		describe(draft, RECORD_EXEC, task, pid);
		draft_send(draft);
	}
	return 0;
}

/* A thread's time joins its process's total when it is released. Start again if one just was. */
static __always_inline __s64 cpu_time(struct signal_struct *process)
{
	struct list_head *head = &process->thread_head, *link = head;
	__u64 released = BPF_CORE_READ(process, sum_sched_runtime), sum = 0;

	for (int step = 0; step < THREAD_STEPS; step++) {
		struct task_struct *thread;
		__u64 now_released;

		link = BPF_CORE_READ(link, next);
		thread = CONTAINER_OF(link, struct task_struct, thread_node);
		if (link != head) {
			sum += BPF_CORE_READ(thread, se.sum_exec_runtime);
			continue;
		}
		now_released = BPF_CORE_READ(process, sum_sched_runtime);
		if (now_released == released)
			return (__s64)(released + sum);
		released = now_released;
		sum = 0;
	}
	return -1;
}

static __always_inline bool is_first_to_report(struct signal_struct *process, struct exit_key life)
{
	/* No thread can come after the only one, so that need leave no note. */
	if (BPF_CORE_READ(process, nr_threads) == 1)
		return !bpf_map_lookup_elem(&ended, &life);
	/* Before Linux 6.4, only the low 32 bits of the result are set. */
	return (int)bpf_map_update_elem(&ended, &life, &(bool){ true }, BPF_NOEXIST) != -EEXIST;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void)
{
	struct task_struct *task = current_task();
	struct signal_struct *process = BPF_CORE_READ(task, signal);
	__u32 pid = scope_exit();
	struct task_record *record;
	struct draft *draft;
	__u64 start;

	if (!pid)
		return 0;
	start = BPF_CORE_READ(task, group_leader, start_boottime);
	draft = begin(RECORD_EXIT);
	if (!draft || !is_first_to_report(process, (struct exit_key){ pid, start }))
		return 0;
	record = record_of(draft);
	record->status = BPF_CORE_READ(process, flags) & SIGNAL_GROUP_EXIT
				 ? BPF_CORE_READ(process, group_exit_code)
				 : BPF_CORE_READ(task, group_leader, exit_code);
	record->elapsed = (__s64)(bpf_ktime_get_boot_ns() - start);
	record->peak_pages = BPF_CORE_READ(process, maxrss);
	if (config.wants_cpu_time)
		record->cpu_time = cpu_time(process);
	describe(draft, RECORD_EXIT, task, pid);
	draft_send(draft);
	bpf_map_delete_elem(&members, &pid);
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *child = (struct task_struct *)context->args[1];
	__u32 creator = current_pid(), pid = scope_fork(creator, child);
	struct draft *draft = pid ? begin(RECORD_FORK) : NULL;

	if (!draft)
		return 0;
	/* Even with no row of its own, a fork tells whose arguments the child has. */
	if (config.wants_forks) {
		describe(draft, RECORD_FORK, child, pid);
	} else {
		record_of(draft)->pid = pid;
		record_of(draft)->ppid = visible_pid(BPF_CORE_READ(child, real_parent));
	}
	record_of(draft)->creator = creator;
	draft_send(draft);
	return 0;
}

SEC("raw_tp/task_rename")
int on_rename(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (struct task_struct *)context->args[0];
	__u32 pid = visible_pid(task);
	struct draft *draft;

	if (!is_in_scope(pid) || !is_leader(task) || BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		return 0;
	draft = begin(RECORD_RENAME);
	if (!draft)
		return 0;
	describe(draft, RECORD_RENAME, task, pid);
	bpf_probe_read_kernel_str(record_of(draft)->comm, TASK_COMM_SIZE,
				  (const char *)context->args[1]);
	draft_send(draft);
	return 0;
}

/* For a timer, a key or a fault, the current task is only the one that the kernel interrupted. */
static __always_inline bool is_from_current(struct kernel_siginfo *info)
{
	int code;

	if ((__u64)info <= SEND_SIG_PRIV)
		return (__u64)info == SEND_SIG_NOINFO;
	code = BPF_CORE_READ(info, si_code);
	return code == SI_USER || code == SI_QUEUE || code == SI_TKILL;
}

SEC("raw_tp/signal_generate")
int on_signal(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *target = (struct task_struct *)context->args[2];
	bool has_sender = is_from_current((struct kernel_siginfo *)context->args[1]);
	__u32 sender = has_sender ? current_pid() : 0, pid = visible_pid(target);
	__u32 signal = context->args[0];
	struct task_record *record;
	struct draft *draft;

	if ((signal == SIGCHLD && !has_sender) || (!is_in_scope(sender) && !is_in_scope(pid)))
		return 0;
	draft = begin(RECORD_SIGNAL);
	if (!draft)
		return 0;
	record = record_of(draft);
	record->signal = signal;
	record->target = pid;
	if (pid)
		BPF_CORE_READ_INTO(&record->target_comm, target, group_leader, comm);
	if (sender)
		describe(draft, RECORD_SIGNAL, current_task(), sender);
	draft_send(draft);
	return 0;
}

/* The kernel has just read the path, so its pages are there. Returns whether it is absolute. */
static __always_inline bool add_given_path(struct draft *draft, __u64 address)
{
	char *to = draft->bytes + sizeof(struct task_record);
	long len = bpf_probe_read_user_str(to, PATH_MAX + 1, (const void *)address);

	if (len <= 0)
		return false;
	record_of(draft)->text_len[TASK_PATH] = len;
	draft->len += len;
	return *to == '/';
}

static __always_inline void add_directory(struct draft *draft, enum task_record_kind kind, int fd)
{
	struct task_struct *task = current_task();
	struct file *file = fd == AT_FDCWD ? NULL : file_of(task, fd);
	__u16 *len = &record_of(draft)->text_len[TASK_DIR];

	if (fd == AT_FDCWD)
		*len = draft_add_path(kind, (__u64)&BPF_CORE_READ(task, fs)->pwd);
	else if (file)
		*len = draft_add_path(kind, (__u64)&file->f_path);
}

static __always_inline __s64 open_flags_of(const struct path_call *call)
{
	__u32 flags;

	switch (call->kind) {
	case CALL_OPEN:
		return (__u32)call->args[1];
	case CALL_OPENAT:
		return (__u32)call->args[2];
	case CALL_CREAT:
		return O_WRONLY;
	case CALL_OPENAT2:
		if (bpf_probe_read_user(&flags, sizeof(flags), (const void *)call->args[2]))
			return -1;
		return flags;
	default:
		return -1;
	}
}

SEC("raw_tp/sys_exit")
int on_return(struct bpf_raw_tracepoint_args *context)
{
	__s64 result = (__s64)context->args[1];
	bool is_exec, has_directory;
	enum task_record_kind kind;
	struct path_call call;
	struct draft *draft;
	__u32 pid;

	/* Every call on the machine comes here, so most must leave at once. */
	if (result >= 0 && !config.wants_good_opens)
		return 0;
	pid = current_pid();
	if (!is_in_scope(pid))
		return 0;
	call = path_call_of((const void *)context->args[0]);
	is_exec = call.kind == CALL_EXECVE || call.kind == CALL_EXECVEAT;
	if (!call.kind ||
	    (is_exec ? result >= 0 || !config.wants_exec_errors : !config.wants_opens))
		return 0;
	kind = is_exec ? RECORD_EXEC_ERROR : RECORD_OPEN;
	draft = begin(kind);
	if (!draft)
		return 0;
	record_of(draft)->error = result < 0 ? -result : 0;
	record_of(draft)->open_flags = open_flags_of(&call);
	has_directory =
		call.kind == CALL_OPENAT || call.kind == CALL_OPENAT2 || call.kind == CALL_EXECVEAT;
	if (!add_given_path(draft, has_directory ? call.args[1] : call.args[0]) && config.wants_dir)
		add_directory(draft, kind, has_directory ? (int)call.args[0] : AT_FDCWD);
	describe(draft, kind, current_task(), pid);
	draft_send(draft);
	return 0;
}
