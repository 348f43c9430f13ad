/*
 * What the BPF programs and their loaders agree on.
 *
 * A path in a record is its names from last to first, each with a NUL, and then an empty name. A
 * path that could not be read whole takes no bytes.
 */
#pragma once

#include <linux/types.h>

#define TASK_COMM_SIZE 16

/* Fixed before the programs are verified, so that code which it rules out costs nothing. */
struct probe_config {
	__u64 wake_at; /* bytes in the ring; below this the reader comes by the clock */
	__u64 namespace_device, namespace_inode; /* of the loader's pid namespace, or 0 */
	__u32 stack_size;			 /* how much of a stack to copy */
	__u8 is_machine;
	__u8 wants_forks, wants_arguments, wants_host, wants_exe, wants_cwd, wants_cgroup;
	__u8 wants_cpu_time, wants_nspid, wants_parent_comm;
	__u8 wants_opens, wants_good_opens, wants_exec_errors, wants_dir;
};

struct probe_state {
	__u64 lost;	  /* records that the ring had no room for */
	__u64 uncounted;  /* calls or stacks that found no room in the sums or the ring */
	__u64 unfollowed; /* children that the table of members had no room for */

	/* The loader's view of the machine. The addresses are only compared and read from. */
	__u64 pid_namespace, root_mount, root_dentry, root_cgroups;
	__u32 pid_level, pid;
};

/* The value for each process of the scope. */
enum membership { MEMBER_HELD, MEMBER_RUNNING };

enum task_record_kind {
	RECORD_EXEC,
	RECORD_EXIT,
	RECORD_FORK,
	RECORD_RENAME,
	RECORD_SIGNAL,
	RECORD_OPEN,
	RECORD_EXEC_ERROR,
	RECORD_ARGUMENTS,
};

enum task_text {
	TASK_PATH, /* as a call was given it, with a NUL */
	TASK_DIR,
	TASK_HOST,
	TASK_EXE,
	TASK_CWD,
	TASK_CGROUP_UNIFIED,
	TASK_CGROUP_SYSTEMD,
	TASK_CGROUP_OTHER,
	TASK_TEXTS,
};

/* Pids are those of the loader's namespace, or 0. The texts follow. */
struct task_record {
	__u32 kind, pid;
	__u64 lost; /* as the state had it, which places a loss among the records */
	__u64 time;
	__s64 elapsed, cpu_time, open_flags;
	__u64 peak_pages;
	__u32 ppid, creator, nspid, uid, status, signal, target, error;
	char comm[TASK_COMM_SIZE], parent_comm[TASK_COMM_SIZE], target_comm[TASK_COMM_SIZE];
	__u16 text_len[TASK_TEXTS];
};

#define ARGUMENTS_MAX (128 << 10)

/* Comes before the record of its exec. The bytes follow. */
struct arguments_record {
	__u32 kind, pid;
	__u32 len, is_cut;
};

/* The kernel reuses a closed file's memory and its inode number, but not all of these at once. */
struct traffic_key {
	__u64 dentry, name_hash, operations, inode;
	__u32 generation, pid, is_write, padding;
	/* A socket can be connected again, and then has another name. */
	__u64 peer[2];
	__u32 local_address;
	__u16 local_port, peer_port;
	char comm[TASK_COMM_SIZE];
};

struct traffic_sum {
	__u64 calls, bytes;
	__u64 file_id;
};

#define TRAFFIC_SUMS_MAX 32768

/* Sent when a sum begins. A path follows, or a Unix socket's address and then its peer's. */
struct file_record {
	__u64 id, inode;
	__u32 magic; /* of the file system */
	__u16 mode;
	__u16 family, protocol, socket_type, own_address_len;
	__be16 local_port, remote_port;
	__u8 local[16], remote[16];
};
