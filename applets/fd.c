/* pi-fd: a row for each open descriptor, or for each descriptor and peer. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include <pi/cli.h>
#include <pi/descriptors.h>
#include <pi/diag.h>
#include <pi/escape.h>

static bool wants_peers;
static uint64_t max_peers = 16;

static const struct flag flags[] = {
	{ 0, "peers", NULL, flag_bool, &wants_peers, "a row for each holder of the other end" },
	{ 0, "max-peers", "N", flag_positive, &max_peers,
	  "at most N such rows for a descriptor (16)" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	columns_add(offered, "pid comm fd mode type name", "");
	if (wants_peers)
		columns_add(offered, "peer_pid peer_fd peer_comm", "peers");
	columns_add(
		offered, "",
		"tid position size flags deleted device inode protocol state local_addr local_port "
		"remote_addr remote_port recv_queue send_queue target");
}

struct row {
	struct writer *writer;
	struct sockets *sockets;
	uint64_t sockets_read_at;
	struct peers *peers;
	struct process *process;
	pid_t tid;
	int directory;
	struct fd_table table;
	struct descriptor *descriptor;
	struct holders holders;
	const struct holder *peer;
	size_t peer_count, cut_short;
	bool filters_by_peer;
	struct buf scratch;
};

static const struct socket *socket_of(struct row *row)
{
	const struct descriptor *descriptor = row->descriptor;

	return descriptor->type == FD_SOCKET
		       ? sockets_find(row->sockets, row->process, descriptor->inode)
		       : NULL;
}

static void put_type(struct buf *out, struct row *row)
{
	const struct socket *socket = socket_of(row);
	enum socket_kind kind;

	if (socket)
		buf_add_text(out, socket_kind_name(socket->kind));
	else if (row->descriptor->type == FD_SOCKET &&
		 descriptor_protocol(row->descriptor, row->directory, &row->scratch) &&
		 socket_kind_by_protocol(buf_str(&row->scratch), &kind))
		buf_add_text(out, socket_kind_name(kind));
	else
		buf_add_text(out, fd_type_name(row->descriptor->type));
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
	}
}

static bool find_in_info(struct row *row, const char *key, struct str *value)
{
	return descriptor_info(row->descriptor, row->directory, &row->scratch) &&
	       proc_find_value(buf_str(&row->scratch), key, value);
}

static void put_examined_field(struct buf *out, int column, struct row *row)
{
	const struct descriptor *descriptor = row->descriptor;
	bool has_contents = descriptor->type == FD_FILE || descriptor->type == FD_MEMFD;
	size_t start = out->len;
	struct str value;
	pid_t pid;

	switch (column) {
	case COL_TYPE:
		put_type(out, row);
		break;
	case COL_NAME:
		if (socket_of(row))
			put_socket_name(out, socket_of(row));
		if (out->len == start)
			put_text(out, descriptor->name);
		break;
	case COL_SIZE:
		if (has_contents)
			put_uint(out, descriptor->size);
		break;
	case COL_POSITION:
		if ((has_contents || descriptor->type == FD_BLOCK) &&
		    find_in_info(row, "pos", &value))
			put_text(out, value);
		break;
	case COL_FLAGS:
		if (find_in_info(row, "flags", &value))
			put_open_flags(out, value);
		break;
	case COL_TARGET:
		if (descriptor->type == FD_PIDFD && find_in_info(row, "Pid", &value) &&
		    parse_pid(value, &pid))
			put_int(out, pid);
		break;
	case COL_DELETED:
		if (descriptor->type != FD_UNKNOWN)
			put_uint(out, descriptor->is_deleted);
		break;
	case COL_DEVICE:
		put_device(out, descriptor->device);
		break;
	case COL_INODE:
		if (descriptor->inode)
			put_uint(out, descriptor->inode);
		break;
	}
}

static bool field(struct buf *out, int column, void *context)
{
	static const char *const modes[] = {
		[FD_READS] = "r", [FD_WRITES] = "w", [FD_READS | FD_WRITES] = "rw"
	};
	struct row *row = context;

	switch (column) {
	case COL_PID:
		put_int(out, row->process->pid);
		break;
	case COL_TID:
		put_int(out, row->tid);
		break;
	case COL_COMM:
		if (process_stat(row->process))
			put_name(out, row->process->stat.comm);
		break;
	case COL_FD:
		put_int(out, row->descriptor->number);
		break;
	case COL_MODE:
		if (!descriptor_read_mode(row->descriptor, row->directory))
			return false;
		buf_add_text(out, modes[row->descriptor->mode]);
		break;
	case COL_PEERS:
		put_uint(out, row->peer_count);
		break;
	case COL_PEER_PID:
	case COL_PEER_FD:
		if (row->peer)
			put_int(out, column == COL_PEER_PID ? row->peer->pid : row->peer->fd);
		break;
	case COL_PEER_COMM:
		put_name(out, row->peer ? row->peer->comm : NULL);
		break;
	case COL_PROTOCOL:
	case COL_STATE:
	case COL_LOCAL_ADDR:
	case COL_REMOTE_ADDR:
	case COL_LOCAL_PORT:
	case COL_REMOTE_PORT:
	case COL_RECV_QUEUE:
	case COL_SEND_QUEUE:
		if (socket_of(row))
			put_socket_field(out, column, socket_of(row));
		break;
	default:
		descriptor_examine(row->descriptor, row->directory);
		put_examined_field(out, column, row);
	}
	return true;
}

static void list_with_peers(struct row *row)
{
	uint64_t matches = writer_matches(row->writer);

	row->peer_count =
		peers_find(row->peers, row->process, row->descriptor, max_peers, &row->holders);
	row->peer = NULL;
	if (!row->holders.len)
		writer_row(row->writer, field, row);
	vec_foreach(holder, &row->holders) {
		row->peer = holder;
		writer_row(row->writer, field, row);
	}
	/* Unless -w has passed over the whole descriptor, the rows left out may have been wanted.
	 */
	row->cut_short += row->peer_count > max_peers &&
			  (writer_matches(row->writer) != matches || row->filters_by_peer);
}

static int list_table(struct row *row)
{
	struct fd_table *known =
		row->peers ? peers_table(row->peers, row->process, row->tid) : NULL;
	struct fd_table *table = known ? known : &row->table;
	int err =
		known ? 0 : process_check_error(row->process, fd_table_read(table, row->directory));

	for (size_t i = 0; !err && i < table->len && !writer_is_done(row->writer); i++) {
		row->descriptor = &table->at[i];
		if (row->peers)
			list_with_peers(row);
		else
			writer_row(row->writer, field, row);
	}
	return err;
}

static int visit(struct process *process, void *context)
{
	struct row *row = context;
	struct pids tids = { 0 };
	int err = 0;

	if (!row->peers && row->sockets_read_at != cli_input_reads()) {
		row->sockets_read_at = cli_input_reads();
		sockets_free(row->sockets);
		row->sockets = sockets_new();
	}
	row->process = process;
	process_descriptor_owners(process, &tids);
	for (size_t i = 0; i < tids.len && !err; i++) {
		row->tid = tids.at[i];
		row->directory = fd_directory_open(process, row->tid);
		err = row->directory < 0 ? row->directory : list_table(row);
		if (row->directory >= 0)
			close(row->directory);
		/* A thread may exit, and leave its process. */
		if (err == -ENOENT)
			err = 0;
	}
	vec_free(&tids);
	return err;
}

static void run(struct cli *cli)
{
	struct row row = { .writer = cli->writer, .sockets = sockets_new() };
	struct pids targets = { 0 };

	if (wants_peers) {
		/* The scan for peers is of one moment, so it comes once the targets are known. */
		cli_list_targets(&targets);
		row.peers = targets.len ? peers_new(row.sockets) : NULL;
		row.filters_by_peer = writer_was_asked_for(cli->writer, COL_PEER_PID) ||
				      writer_was_asked_for(cli->writer, COL_PEER_COMM);
	}
	if (wants_peers)
		cli_each_pid(&targets, "descriptors", visit, &row);
	else
		cli_each_target("descriptors", visit, &row);
	if (row.cut_short)
		diag_skip(
			"listed only %" PRIu64
			" peers for %zu descriptor%s; --max-peers gives more, and -o +peers counts them",
			max_peers, row.cut_short, plural(row.cut_short));
	if (row.peers && peers_unreadable(row.peers))
		diag_hint(
			"peers are not seen among the %zu processes that take CAP_SYS_PTRACE to read",
			peers_unreadable(row.peers));
	peers_free(row.peers);
	sockets_free(row.sockets);
	fd_table_free(&row.table);
	vec_free(&row.holders);
	vec_free(&targets);
	buf_free(&row.scratch);
}

const struct applet fd_applet = {
	.name = "fd",
	.summary = "list open files, pipes and sockets, and who holds their other ends",
	.synopsis = "[PID... | -]",
	.examples = "  pi-fd 4242 --peers -w fd=1              who reads its output\n"
		    "  pi-fd -a -w local_port=8080             who has this port\n"
		    "  pi-fd -a -w name=/var/log/app.log       who has this file open\n"
		    "  pi-fd -a -w deleted=1 -o +size -s -size   what fills the disk unseen\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.columns = columns,
	.run = run,
};
