/* A record for each exec, exit, fork, rename and signal in the scope. */
#include <asm-generic/errno-base.h>

#include "cgroup.bpf.h"

enum { SIGCHLD = 17, SI_USER = 0, SI_QUEUE = -1, SI_TKILL = -6 };
/* What the kernel passes in place of a siginfo: from the current task, or from itself. */
enum { SEND_SIG_NOINFO, SEND_SIG_PRIV };
enum { THREAD_STEPS = 256 };

struct life {
	__u64 pid, start;
};

/* Threads that exit together can each find that none is left. The first to note it here reports. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct life);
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
						  .cpu_time = -1 };
	draft->len = sizeof(struct task_record);
	return draft;
}

static __always_inline void add_texts(struct draft *draft, enum task_record_kind kind,
				      struct task_struct *task)
{
	__u16 *len = record_of(draft)->text_len;

	if (config.wants_host &&
	    draft_add_name(draft, &BPF_CORE_READ(task, nsproxy, uts_ns)->name.nodename))
		len[TASK_HOST] = draft->len - sizeof(struct task_record);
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

static __always_inline bool is_first_to_report(struct signal_struct *process, struct life life)
{
	bool never_had_threads = BPF_CORE_READ(process, nr_threads) == 1 &&
				 !BPF_CORE_READ(process, sum_sched_runtime);

	return never_had_threads ||
	       bpf_map_update_elem(&ended, &life, &(bool){ true }, BPF_NOEXIST) != -EEXIST;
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
	if (!draft || !is_first_to_report(process, (struct life){ pid, start }))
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
