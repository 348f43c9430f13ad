/* What every BPF object has: its settings, its ring, and which processes it is about. */
#pragma once

#include <pi/bpf/kernel.bpf.h>
#include <pi/bpf/records.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct probe_config config SEC(".rodata.config");
struct probe_state state SEC(".data.state");

/* The loader sets the sizes of these two. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u32);
} members SEC(".maps");

static __always_inline __u64 wake_flag(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < config.wake_at ? BPF_RB_NO_WAKEUP
									    : BPF_RB_FORCE_WAKEUP;
}

static __always_inline struct pid *process_id(struct task_struct *task)
{
	return BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]);
}

static __always_inline struct upid *id_at_level(struct pid *id, __u32 level)
{
	return (void *)id + bpf_core_field_offset(struct pid, numbers) +
	       level * (__u64)bpf_core_type_size(struct upid);
}

static __always_inline struct upid *innermost_id(struct task_struct *task)
{
	struct pid *id = process_id(task);

	return id_at_level(id, BPF_CORE_READ(id, level));
}

/* The number that @id has in the loader's namespace, or 0 if it is outside. */
static __always_inline __u32 visible_number(struct pid *id)
{
	struct upid *ours = id_at_level(id, state.pid_level);

	if (BPF_CORE_READ(id, level) < state.pid_level ||
	    (__u64)BPF_CORE_READ(ours, ns) != state.pid_namespace)
		return 0;
	return BPF_CORE_READ(ours, nr);
}

/* The pid of the task's process in the loader's namespace, or 0 if it is outside. */
static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return state.pid_level ? visible_number(process_id(task))
			       : (__u32)BPF_CORE_READ(task, tgid);
}

/* The helpers are cheaper than reading, but know nothing of a namespace inside the loader's. */
static __always_inline __u32 current_pid(void)
{
	struct bpf_pidns_info ids;

	if (!state.pid_level)
		return bpf_get_current_pid_tgid() >> 32;
	if (!bpf_get_ns_current_pid_tgid(config.namespace_device, config.namespace_inode, &ids,
					 sizeof(ids)))
		return ids.tgid;
	return visible_pid(current_task());
}

static __always_inline bool is_in_scope(__u32 pid)
{
	__u32 *membership;

	if (!pid || pid == state.pid)
		return false;
	if (config.is_machine)
		return true;
	membership = bpf_map_lookup_elem(&members, &pid);
	return membership && *membership == MEMBER_RUNNING;
}

/* These three keep the scope up to date, and return the process's pid if it is part of it. */

static __always_inline __u32 scope_fork(__u32 creator, struct task_struct *child)
{
	__u32 pid = is_leader(child) ? visible_pid(child) : 0, running = MEMBER_RUNNING;

	if (!pid || config.is_machine)
		return pid;
	if (!is_in_scope(creator))
		return 0;
	if (!bpf_map_update_elem(&members, &pid, &running, BPF_ANY))
		return pid;
	__sync_fetch_and_add(&state.unfollowed, 1);
	return 0;
}

static __always_inline __u32 scope_exec(void)
{
	__u32 pid = current_pid(), *membership = bpf_map_lookup_elem(&members, &pid);

	if (membership)
		*membership = MEMBER_RUNNING;
	return is_in_scope(pid) ? pid : 0;
}

/* Only for the last thread. The caller removes the member, which may end the observation. */
static __always_inline __u32 scope_exit(void)
{
	__u32 pid = current_pid();

	return is_in_scope(pid) && !BPF_CORE_READ(current_task(), signal, live.counter) ? pid : 0;
}

/* Attached to nothing: the loader runs it once, and so is the current task. */
SEC("raw_tp")
int meet_loader(void)
{
	struct task_struct *task = current_task();
	struct pid *id = process_id(task);
	struct upid *own = innermost_id(task);

	state.pid_level = BPF_CORE_READ(id, level);
	state.pid = BPF_CORE_READ(own, nr);
	state.pid_namespace = (__u64)BPF_CORE_READ(own, ns);
	state.root_mount = (__u64)BPF_CORE_READ(task, fs, root.mnt);
	state.root_dentry = (__u64)BPF_CORE_READ(task, fs, root.dentry);
	if (config.wants_cgroup)
		state.root_cgroups = (__u64)BPF_CORE_READ(task, nsproxy, cgroup_ns, root_cset);
	return 0;
}
