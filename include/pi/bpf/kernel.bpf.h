/*
 * The members of the kernel's structures that we read. libbpf finds each one's place in the running
 * kernel by its name, so neither their order nor what is left out matters.
 */
#pragma once

#if defined(__BPF_CPU_VERSION__) && __BPF_CPU_VERSION__ > 2
#error "Linux 5.10 refuses the atomic instructions of this -mcpu"
#endif

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* Makes the compiler forget what it knows of a value, so that it keeps the test of its bounds. */
#define HIDE(value) __asm__ volatile("" : "+r"(value))

#define KERNEL_TYPE __attribute__((preserve_access_index))
#define CONTAINER_OF(pointer, type, member) \
	((type *)((char *)(pointer)-bpf_core_field_offset(type, member)))

enum { PIDTYPE_TGID = 1, SIGNAL_GROUP_EXIT = 4, PF_FORKNOEXEC = 0x40, NAME_SIZE = 256 };

typedef struct {
	int counter;
} KERNEL_TYPE atomic_t;

typedef struct {
	__u32 val;
} KERNEL_TYPE kuid_t;

struct list_head {
	struct list_head *next;
} KERNEL_TYPE;

/* Files */

struct super_block {
	unsigned long s_magic;
} KERNEL_TYPE;

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	__u32 i_generation;
	struct super_block *i_sb;
} KERNEL_TYPE;

struct qstr {
	__u64 hash_len;
	const unsigned char *name;
} KERNEL_TYPE;

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
} KERNEL_TYPE;

struct vfsmount {
	struct dentry *mnt_root;
} KERNEL_TYPE;

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
} KERNEL_TYPE;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
} KERNEL_TYPE;

struct file {
	struct path f_path;
	struct inode *f_inode;
	const struct file_operations *f_op;
	unsigned int f_mode;
	void *private_data;
} KERNEL_TYPE;

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
} KERNEL_TYPE;

struct files_struct {
	struct fdtable *fdt;
} KERNEL_TYPE;

struct fs_struct {
	struct path root, pwd;
} KERNEL_TYPE;

/* Sockets */

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	unsigned short skc_family;
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
} KERNEL_TYPE;

struct sock {
	struct sock_common __sk_common;
	__u16 sk_protocol, sk_type;
	struct socket *sk_socket;
} KERNEL_TYPE;

struct inet_sock {
	__be16 inet_sport;
} KERNEL_TYPE;

struct sockaddr_un {
	unsigned short sun_family;
};

struct unix_address {
	int len;
	struct sockaddr_un name[];
} KERNEL_TYPE;

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
} KERNEL_TYPE;

struct socket {
	struct file *file;
	struct sock *sk;
} KERNEL_TYPE;

/* Control groups */

struct kernfs_node {
	const char *name;
	struct kernfs_node *__parent;
} KERNEL_TYPE;

struct kernfs_node___before_6_15 {
	struct kernfs_node *parent;
} KERNEL_TYPE;

struct cgroup_root {
	int hierarchy_id;
	char name[64];
} KERNEL_TYPE;

struct cgroup {
	struct kernfs_node *kn;
	struct cgroup_root *root;
} KERNEL_TYPE;

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
} KERNEL_TYPE;

struct css_set {
	struct list_head cgrp_links;
} KERNEL_TYPE;

/* Namespaces */

struct cgroup_namespace {
	struct css_set *root_cset;
} KERNEL_TYPE;

struct new_utsname {
	char nodename[65];
} KERNEL_TYPE;

struct uts_namespace {
	struct new_utsname name;
} KERNEL_TYPE;

struct nsproxy {
	struct uts_namespace *uts_ns;
	struct cgroup_namespace *cgroup_ns;
} KERNEL_TYPE;

struct upid {
	int nr;
	struct pid_namespace *ns;
} KERNEL_TYPE;

struct pid {
	unsigned int level;
	struct upid numbers[];
} KERNEL_TYPE;

/* Tasks */

struct cred {
	kuid_t euid;
} KERNEL_TYPE;

struct mm_struct {
	unsigned long start_stack, arg_start, arg_end;
	struct file *exe_file;
} KERNEL_TYPE;

struct kernel_siginfo {
	int si_code;
} KERNEL_TYPE;

struct signal_struct {
	atomic_t live;
	unsigned int flags;
	int nr_threads, group_exit_code;
	struct list_head thread_head;
	struct pid *pids[4];
	unsigned long maxrss;
	unsigned long long sum_sched_runtime;
} KERNEL_TYPE;

struct rq {
	__u64 clock;
} KERNEL_TYPE;

struct cfs_rq {
	struct rq *rq;
} KERNEL_TYPE;

struct sched_info {
	unsigned long long run_delay, last_arrival, last_queued;
} KERNEL_TYPE;

struct sched_entity {
	struct cfs_rq *cfs_rq;
	__u64 sum_exec_runtime;
} KERNEL_TYPE;

struct thread_info {
	__u32 status;
} KERNEL_TYPE;

struct task_struct {
	struct thread_info thread_info;
	int pid, tgid, exit_code;
	unsigned int flags;
	unsigned int in_execve : 1;
	struct pid *thread_pid;
	char comm[16];
	__u64 start_boottime;
	unsigned int __state;
	struct sched_entity se;
	struct sched_info sched_info;
	struct list_head thread_node;
	struct task_struct *real_parent, *group_leader;
	const struct cred *real_cred;
	struct mm_struct *mm;
	struct fs_struct *fs;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	struct css_set *cgroups;
} KERNEL_TYPE;

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static __always_inline bool is_leader(struct task_struct *task)
{
	return BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid);
}

static __always_inline struct file *file_of(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	return file;
}
