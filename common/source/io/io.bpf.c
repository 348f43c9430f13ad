/* Sums the calls and bytes of each process on each file, and names the file when a sum begins. */
#include <pi/bpf/calls.bpf.h>
#include <pi/bpf/draft.bpf.h>

enum { S_IFMT = 0170000, S_IFSOCK = 0140000, FMODE_WRITE = 2 };
enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, MSG_PEEK = 2 };
enum { MESSAGES_MAX = 1024, FILE_SLOT = 0, CPU_BITS = 16 };

struct sums {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TRAFFIC_SUMS_MAX);
	__uint(key_size, sizeof(struct traffic_key));
	__uint(value_size, sizeof(struct traffic_sum));
} even_sums SEC(".maps"), odd_sums SEC(".maps");

/* The loader puts each table here in turn. That waits until no program still has the other. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct sums);
} current_sums SEC(".maps") = { .values = { &even_sums } };

static __always_inline bool is_open_for_writing(__u32 fd)
{
	struct file *file = file_of(current_task(), fd);

	return BPF_CORE_READ(file, f_mode) & FMODE_WRITE;
}

static __always_inline void add_unix_address(struct draft *draft, struct unix_sock *sock)
{
	struct unix_address *address = BPF_CORE_READ(sock, addr);
	void *path =
		(void *)address + bpf_core_field_offset(struct unix_address, name) + sizeof(__u16);
	__u64 len = BPF_CORE_READ(address, len) - sizeof(__u16), end = draft->len;

	if (len < NAME_SIZE && end <= DRAFT_MAX &&
	    !bpf_probe_read_kernel(draft->bytes + end, len, path))
		draft->len += len;
}

static __always_inline void add_socket(struct draft *draft, struct socket *socket)
{
	struct sock *sock = BPF_CORE_READ(socket, sk);
	struct file_record *record = (struct file_record *)draft->bytes;
	struct sock_common *common = &sock->__sk_common;

	record->family = BPF_CORE_READ(common, skc_family);
	record->protocol = BPF_CORE_READ(sock, sk_protocol);
	record->socket_type = BPF_CORE_READ(sock, sk_type);
	if (record->family == AF_UNIX && bpf_core_type_exists(struct unix_sock)) {
		struct unix_sock *own = (struct unix_sock *)sock;

		add_unix_address(draft, own);
		record->own_address_len = draft->len - sizeof(*record);
		add_unix_address(draft, (struct unix_sock *)BPF_CORE_READ(own, peer));
		return;
	}
	if (record->family == AF_INET) {
		bpf_core_read(record->local, sizeof(__be32), &common->skc_rcv_saddr);
		bpf_core_read(record->remote, sizeof(__be32), &common->skc_daddr);
	} else if (record->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(record->local, sizeof(record->local), &common->skc_v6_rcv_saddr);
		bpf_core_read(record->remote, sizeof(record->remote), &common->skc_v6_daddr);
	} else {
		return;
	}
	/* Unlike skc_num, this outlasts the connection. */
	record->local_port = BPF_CORE_READ((struct inet_sock *)sock, inet_sport);
	record->remote_port = BPF_CORE_READ(common, skc_dport);
}

static __always_inline void send_file(struct draft *draft, struct file *file, __u64 id)
{
	struct file_record *record = (struct file_record *)draft->bytes;
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	*record = (struct file_record){ .id = id };
	record->inode = BPF_CORE_READ(inode, i_ino);
	record->magic = BPF_CORE_READ(inode, i_sb, s_magic);
	record->mode = BPF_CORE_READ(inode, i_mode);
	draft->len = sizeof(*record);
	if ((record->mode & S_IFMT) == S_IFSOCK)
		add_socket(draft, BPF_CORE_READ(file, private_data));
	else
		draft_add_path(FILE_SLOT, (__u64)&file->f_path);
	draft_send(draft);
}

static __always_inline struct traffic_sum *begin_sum(void *sums, const struct traffic_key *key,
						     struct file *file)
{
	struct draft *draft = draft_in(FILE_SLOT);
	struct traffic_sum sum = { 0 };

	if (!draft)
		return NULL;
	sum.file_id = ++draft->serial << CPU_BITS | bpf_get_smp_processor_id();
	if (!bpf_map_update_elem(sums, key, &sum, BPF_NOEXIST))
		send_file(draft, file, sum.file_id);
	return bpf_map_lookup_elem(sums, key);
}

static __always_inline void add_ends(struct traffic_key *key, struct socket *socket)
{
	struct sock *sock = BPF_CORE_READ(socket, sk);
	struct sock_common *common = &sock->__sk_common;
	__u16 family = BPF_CORE_READ(common, skc_family);

	if (family == AF_UNIX && bpf_core_type_exists(struct unix_sock)) {
		struct sock *peer = BPF_CORE_READ((struct unix_sock *)sock, peer);

		/* A new peer may have the memory of the last, but not its inode. */
		key->peer[0] = (__u64)peer;
		key->peer[1] = BPF_CORE_READ(peer, sk_socket, file, f_inode, i_ino);
		return;
	}
	if (family == AF_INET)
		bpf_core_read(key->peer, sizeof(__be32), &common->skc_daddr);
	else if (family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr))
		bpf_core_read(key->peer, sizeof(key->peer), &common->skc_v6_daddr);
	else
		return;
	key->local_address = BPF_CORE_READ(common, skc_rcv_saddr);
	key->local_port = BPF_CORE_READ((struct inet_sock *)sock, inet_sport);
	key->peer_port = BPF_CORE_READ(common, skc_dport);
}

__noinline int count(__u32 pid, __u32 fd, __u32 is_write, __u64 bytes)
{
	void *sums = bpf_map_lookup_elem(&current_sums, &(__u32){ 0 });
	struct traffic_key key = { .pid = pid, .is_write = is_write };
	struct task_struct *task = current_task();
	struct file *file = file_of(task, fd);
	struct traffic_sum *sum;

	if (!sums)
		return 0;
	BPF_CORE_READ_INTO(&key.comm, task, group_leader, comm);
	if (file) {
		struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
		struct inode *inode = BPF_CORE_READ(file, f_inode);

		key.dentry = (__u64)dentry;
		key.name_hash = BPF_CORE_READ(dentry, d_name.hash_len);
		key.operations = (__u64)BPF_CORE_READ(file, f_op);
		key.inode = BPF_CORE_READ(inode, i_ino);
		key.generation = BPF_CORE_READ(inode, i_generation);
		if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFSOCK)
			add_ends(&key, BPF_CORE_READ(file, private_data));
	}
	sum = bpf_map_lookup_elem(sums, &key);
	if (!sum)
		sum = begin_sum(sums, &key, file);
	if (!sum) {
		__sync_fetch_and_add(&state.uncounted, 1);
		return 0;
	}
	__sync_fetch_and_add(&sum->calls, 1);
	__sync_fetch_and_add(&sum->bytes, bytes);
	return 0;
}

/* A struct mmsghdr is eight words, of which the last starts with the length. */
__noinline int message_bytes(__u64 messages, __u64 count, __u64 word_size)
{
	__u32 total = 0, len;

	for (__u64 i = 0; i < count && i < MESSAGES_MAX; i++) {
		bpf_probe_read_user(&len, sizeof(len),
				    (void *)(messages + (8 * i + 7) * word_size));
		total += len;
	}
	return (int)total;
}

SEC("raw_tp/sys_exit")
int on_return(struct bpf_raw_tracepoint_args *context)
{
	__s64 result = (__s64)context->args[1];
	struct transfer call;
	const __u64 *args = call.args;
	__u32 pid = current_pid();

	/* Every call on the machine comes here, so most must leave at once. */
	if (result < 0 || !is_in_scope(pid))
		return 0;
	call = transfer_of((const void *)context->args[0]);
	if (!call.kind)
		return 0;
	if (call.kind == TRANSFER_RECVMMSG || call.kind == TRANSFER_SENDMMSG)
		result = (__u32)message_bytes(args[1], result, call.is_32_bit ? 4 : 8);
	switch (call.kind) {
	case TRANSFER_READ:
		return count(pid, args[0], false, result);
	case TRANSFER_RECV:
	case TRANSFER_RECVMMSG:
		return count(pid, args[0], false, args[3] & MSG_PEEK ? 0 : result);
	case TRANSFER_RECVMSG:
		return count(pid, args[0], false, args[2] & MSG_PEEK ? 0 : result);
	case TRANSFER_SENDFILE:
		count(pid, args[1], false, result);
		return count(pid, args[0], true, result);
	case TRANSFER_SPLICE:
		count(pid, args[0], false, result);
		return count(pid, args[2], true, result);
	case TRANSFER_VMSPLICE:
		return count(pid, args[0], is_open_for_writing(args[0]), result);
	default:
		return count(pid, args[0], true, result);
	}
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	scope_fork(current_pid(), (struct task_struct *)context->args[1]);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(void)
{
	scope_exec();
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void)
{
	__u32 pid = scope_exit();

	bpf_map_delete_elem(&members, &pid);
	return 0;
}
