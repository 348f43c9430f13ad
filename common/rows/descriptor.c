/* The fields of a descriptor, or of another use of a file. */
#include <pi/base/escape.h>
#include <pi/rows/descriptor.h>
#include <pi/rows/process.h>

void descriptor_columns(struct columns *offered, const struct descriptor_options *options)
{
	columns_add(offered, descriptor_options_want_uses(options) ? "pid comm use" : "pid comm",
		    "");
	columns_add(offered,
		    options->search.ports.len ? "fd mode type state name" : "fd mode type name",
		    "");
	if (options->wants_peers)
		columns_add(offered, "peer_pid peer_fd peer_comm", "peers");
	columns_add(
		offered, "",
		"tid use position size allocated flags deleted device inode lock blocked_by protocol state "
		"local_addr local_port remote_addr remote_port recv_queue send_queue backlog target "
		"uid user net_ns");
}

static const struct socket *socket_of(struct descriptor_rows *rows)
{
	const struct descriptor *descriptor = rows->descriptor;

	return descriptor->type == FD_SOCKET
		       ? sockets_find(rows->sockets, rows->process, descriptor->file.inode)
		       : NULL;
}

static void put_type(struct buf *out, struct descriptor_rows *rows)
{
	const struct socket *socket = socket_of(rows);
	enum socket_kind kind;

	if (socket)
		buf_add_text(out, socket_kind_name(socket->kind));
	else if (rows->descriptor->type == FD_SOCKET &&
		 descriptor_protocol(rows->descriptor, rows->directory, &rows->scratch) &&
		 socket_kind_by_protocol(buf_str(&rows->scratch), &kind))
		buf_add_text(out, socket_kind_name(kind));
	else
		buf_add_text(out, fd_type_name(rows->descriptor->type));
}

static void put_socket_field(struct buf *out, int column, const struct socket *socket)
{
	switch (column) {
	case COL_PROTOCOL:
		put_socket_protocol(out, socket);
		break;
	case COL_STATE:
		buf_add_text(out, socket->state);
		break;
	case COL_LOCAL_ADDR:
	case COL_REMOTE_ADDR:
		put_socket_address(out, socket, column == COL_REMOTE_ADDR);
		break;
	case COL_LOCAL_PORT:
	case COL_REMOTE_PORT:
		put_socket_port(out, socket, column == COL_REMOTE_PORT);
		break;
	case COL_RECV_QUEUE:
	case COL_SEND_QUEUE:
		if (socket->has_queues)
			put_uint(out, column == COL_RECV_QUEUE ? socket->recv_queue
							       : socket->send_queue);
		break;
	case COL_BACKLOG:
		if (socket->has_backlog)
			put_uint(out, socket->backlog);
		break;
	}
}

bool unheld_socket_field(struct buf *out, int column, void *row)
{
	const struct socket *socket = row;

	if (column == COL_TYPE)
		buf_add_text(out, socket_kind_name(socket->kind));
	else if (column == COL_NAME)
		put_socket_name(out, socket);
	else if (column == COL_INODE && socket->inode)
		put_uint(out, socket->inode);
	else if (column == COL_UID && socket->has_uid)
		put_uint(out, socket->uid);
	else if (column == COL_USER && socket->has_uid)
		put_name(out, user_name(socket->uid));
	else if (column == COL_NET_NS)
		put_uint(out, socket->namespace);
	else
		put_socket_field(out, column, socket);
	return true;
}

static bool read_info(struct descriptor_rows *rows)
{
	return rows->descriptor->use == USE_FD &&
	       descriptor_info(rows->descriptor, rows->directory, &rows->scratch);
}

/* Returns the first wait for a lock on the row's descriptor, or NULL. */
static const struct lock_wait *wait_of(const struct descriptor_rows *rows)
{
	if (rows->descriptor->use != USE_FD)
		return rows->wait;
	vec_foreach(wait, &rows->waits)
		if (wait->waiter.fd == rows->descriptor->number &&
		    tasks_share_descriptors(wait->waiter.tid, rows->tid))
			return wait;
	return NULL;
}

static void put_lock_field(struct buf *out, int column, struct descriptor_rows *rows)
{
	const struct lock_wait *wait = wait_of(rows);
	size_t start = out->len;

	if (column == COL_BLOCKED_BY) {
		if (wait && wait->blocker.pid)
			put_int(out, wait->blocker.pid);
		return;
	}
	if (read_info(rows))
		put_held_locks(out, buf_str(&rows->scratch));
	if (wait) {
		buf_fill(out, ' ', out->len > start);
		buf_add_text(out, wait->is_over ? "" : "waiting:");
		put_file_lock(out, &wait->wanted);
	}
}

static bool find_in_info(struct descriptor_rows *rows, const char *key, struct str *value)
{
	return read_info(rows) && proc_find_value(buf_str(&rows->scratch), key, value);
}

static void put_examined_field(struct buf *out, int column, struct descriptor_rows *rows)
{
	const struct descriptor *descriptor = rows->descriptor;
	bool has_contents = descriptor->type == FD_FILE || descriptor->type == FD_MEMFD;
	size_t start = out->len;
	struct str value;
	pid_t pid;

	switch (column) {
	case COL_TYPE:
		put_type(out, rows);
		break;
	case COL_NAME:
		if (socket_of(rows))
			put_socket_name(out, socket_of(rows));
		if (out->len == start)
			put_text(out, descriptor->name);
		break;
	case COL_SIZE:
	case COL_ALLOCATED:
		if (has_contents && descriptor->file.mode)
			put_uint(out, column == COL_SIZE ? descriptor->file.size
							 : descriptor->file.allocated);
		else if (has_contents)
			rows->lacks_sizes = true;
		break;
	case COL_POSITION:
		if ((has_contents || descriptor->type == FD_BLOCK) &&
		    find_in_info(rows, "pos", &value))
			put_text(out, value);
		break;
	case COL_FLAGS:
		if (find_in_info(rows, "flags", &value))
			put_open_flags(out, value);
		break;
	case COL_TARGET:
		if (descriptor->type == FD_PIDFD && find_in_info(rows, "Pid", &value) &&
		    parse_pid(value, &pid))
			put_int(out, pid);
		break;
	case COL_DELETED:
		if (descriptor->type != FD_UNKNOWN)
			put_uint(out, descriptor->is_deleted);
		break;
	case COL_DEVICE:
		put_device(out, descriptor->file.device);
		break;
	case COL_INODE:
		if (descriptor->file.inode)
			put_uint(out, descriptor->file.inode);
		break;
	}
}

bool descriptor_field(struct buf *out, int column, void *context)
{
	static const char *const modes[] = {
		[FD_READS] = "r", [FD_WRITES] = "w", [FD_READS | FD_WRITES] = "rw"
	};
	struct descriptor_rows *rows = context;

	switch (column) {
	case COL_PID:
		put_int(out, rows->process->pid);
		break;
	case COL_TID:
		put_int(out, rows->tid);
		break;
	case COL_COMM:
		if (process_stat(rows->process))
			put_name(out, rows->process->stat.comm);
		break;
	case COL_UID:
	case COL_USER:
	case COL_NET_NS:
		/* These are not left to the join, because a socket with no holder has them too. */
		return process_field(
			out, column,
			&(struct process_row){ .process = rows->process, .task = rows->process });
	case COL_USE:
		buf_add_text(out, file_use_name(rows->descriptor->use));
		break;
	case COL_FD:
		if (rows->descriptor->use == USE_FD)
			put_int(out, rows->descriptor->number);
		break;
	case COL_LOCK:
	case COL_BLOCKED_BY:
		put_lock_field(out, column, rows);
		break;
	case COL_MODE:
		if (!descriptor_read_mode(rows->descriptor, rows->directory))
			return false;
		buf_add_text(out, modes[rows->descriptor->mode]);
		break;
	case COL_PEERS:
		put_uint(out, rows->peer_count);
		break;
	case COL_PEER_PID:
	case COL_PEER_FD:
		if (rows->peer)
			put_int(out, column == COL_PEER_PID ? rows->peer->pid : rows->peer->fd);
		break;
	case COL_PEER_COMM:
		put_name(out, rows->peer ? rows->peer->comm : NULL);
		break;
	case COL_PROTOCOL:
	case COL_STATE:
	case COL_LOCAL_ADDR:
	case COL_REMOTE_ADDR:
	case COL_LOCAL_PORT:
	case COL_REMOTE_PORT:
	case COL_RECV_QUEUE:
	case COL_SEND_QUEUE:
	case COL_BACKLOG:
		if (socket_of(rows))
			put_socket_field(out, column, socket_of(rows));
		break;
	default:
		descriptor_examine(rows->descriptor, rows->directory);
		put_examined_field(out, column, rows);
	}
	return true;
}
