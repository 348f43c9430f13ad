/* Which rows a process's descriptors, and its other uses of files, give. */
#include <unistd.h>

#include <pi/proc/uses.h>
#include <pi/rows/descriptor.h>

static struct search *search_of(const struct descriptor_rows *rows)
{
	struct search *search = &rows->options->search;

	return search_is_empty(search) ? NULL : search;
}

static bool filters_by_peer(const struct writer *writer)
{
	return writer_was_asked_for(writer, COL_PEER_PID) ||
	       writer_was_asked_for(writer, COL_PEER_COMM);
}

static void list_with_peers(struct descriptor_rows *rows)
{
	uint64_t matches = writer_matches(rows->writer), max_peers = rows->options->max_peers;

	descriptor_examine(rows->descriptor, rows->directory);
	descriptor_read_mode(rows->descriptor, rows->directory);
	rows->peer_count =
		peers_find(rows->peers, rows->process, rows->descriptor, max_peers, &rows->holders);
	rows->peer = NULL;
	if (!rows->holders.len)
		writer_row(rows->writer, descriptor_field, rows);
	vec_foreach(holder, &rows->holders) {
		rows->peer = holder;
		writer_row(rows->writer, descriptor_field, rows);
	}
	/*
	 * Unless -w has passed over the whole descriptor, the rows left out may have been wanted.
	 */
	rows->cut_short +=
		rows->peer_count > max_peers &&
		(writer_matches(rows->writer) != matches || filters_by_peer(rows->writer));
}

/* Returns the flag that says whether the row's file has been listed, or NULL if none is kept. */
static bool *listed_flag(struct descriptor_rows *rows)
{
	const struct file_facts *file = &rows->descriptor->file;
	uint64_t key[2];

	if (!rows->options->wants_each_once)
		return NULL;
	descriptor_examine(rows->descriptor, rows->directory);
	if (!file->inode)
		return NULL;
	key[0] = file->device;
	key[1] = file->inode;
	return (bool *)dict_enter(&rows->listed, (struct str){ (const char *)key, sizeof(key) },
				  sizeof(bool))
		->value;
}

static void list_descriptor(struct descriptor *descriptor, pid_t tid, void *context)
{
	struct descriptor_rows *rows = context;
	uint64_t matches = writer_matches(rows->writer);
	bool *is_listed;

	rows->descriptor = descriptor;
	rows->tid = tid;
	is_listed = listed_flag(rows);
	if (is_listed && *is_listed)
		return;
	if (rows->peers)
		list_with_peers(rows);
	else
		writer_row(rows->writer, descriptor_field, rows);
	if (is_listed)
		*is_listed = writer_matches(rows->writer) != matches;
}

static int list_table(struct process *process, pid_t tid, int directory, void *context)
{
	struct descriptor_rows *rows = context;
	struct search *search = search_of(rows);
	struct fd_table *known =
		rows->peers && !search ? peers_table(rows->peers, process, tid) : NULL;
	struct fd_table *table = known ? known : &rows->table;
	int err = known ? 0
		  : search
			  ? search_read_table(search, rows->sockets, process, tid, directory, table)
			  : fd_table_read(table, directory);

	rows->directory = directory;
	for (size_t i = 0; !err && i < table->len && !writer_is_done(rows->writer); i++)
		list_descriptor(&table->at[i], tid, rows);
	return err;
}

/* Reads the descriptor of @holder into @table, and examines it. */
static bool read_descriptor_of(const struct lock_user *holder, struct fd_table *table)
{
	struct process process = { 0 };
	int number = holder->fd;
	int directory = number < 0 || process_open(&process, holder->pid)
				? -1
				: fd_directory_open(&process, holder->tid);

	table->len = 0;
	if (directory >= 0) {
		fd_table_read_some(table, directory, &(struct pids){ .at = &number, .len = 1 });
		vec_foreach(descriptor, table)
			descriptor_examine(descriptor, directory);
		close(directory);
	}
	process_free(&process);
	return table->len;
}

/*
 * Lists a wait that has no descriptor. That of the lock's holder, if it is known, tells the file.
 */
static void list_wait(struct descriptor_rows *rows, const struct lock_wait *wait)
{
	struct descriptor use = { .file = { .device = wait->wanted.device,
					    .inode = wait->wanted.inode },
				  .was_examined = true };

	if (read_descriptor_of(&wait->blocker, &rows->table))
		use = rows->table.at[0];
	use.use = wait->wanted.kind == FILE_LOCK_LEASE && !wait->is_over ? USE_OPENING : USE_LOCK;
	use.number = -1;
	use.mode = 0;
	use.has_mode = true;
	rows->wait = wait;
	if (!search_of(rows) || search_has_file(search_of(rows), rows->process, &use.file))
		list_descriptor(&use, wait->waiter.tid, rows);
	rows->wait = NULL;
}

bool descriptor_rows_need_waits(const struct descriptor_rows *rows)
{
	return writer_needs(rows->writer, COL_LOCK) || writer_needs(rows->writer, COL_BLOCKED_BY);
}

int descriptor_rows_write(struct descriptor_rows *rows, struct process *process)
{
	int err;

	rows->process = process;
	if (descriptor_rows_need_waits(rows)) {
		if (!rows->locks)
			rows->locks = locks_new();
		locks_list_waits(rows->locks, process, &rows->waits);
	}
	err = process_each_fd_directory(process, list_table, rows);
	if (is_denial(err) && rows->locks)
		locks_list_unseen(rows->locks, process, &rows->waits);
	vec_foreach(wait, &rows->waits)
		if (wait->waiter.fd < 0)
			list_wait(rows, wait);
	return err;
}

int descriptor_rows_write_uses(struct descriptor_rows *rows, struct process *process)
{
	rows->process = process;
	return process_each_use(process, search_of(rows), list_descriptor, rows);
}

/* A connection in TIME_WAIT outlives its server, so it is listed only for a filter on the state. */
static void list_unheld(const struct socket *socket, void *context)
{
	struct descriptor_rows *rows = context;

	if (str_is(str_from(socket->state), "TIME_WAIT") &&
	    writer_admits(rows->writer, COL_STATE, STR("-")))
		rows->time_waits++;
	else
		writer_row(rows->writer, unheld_socket_field, (void *)socket);
}

void descriptor_rows_write_unheld(struct descriptor_rows *rows)
{
	search_each_unheld(&rows->options->search, rows->sockets, list_unheld, rows);
}

void descriptor_rows_free(struct descriptor_rows *rows)
{
	peers_free(rows->peers);
	sockets_free(rows->sockets);
	locks_free(rows->locks);
	fd_table_free(&rows->table);
	vec_free(&rows->holders);
	vec_free(&rows->waits);
	dict_clear(&rows->listed, NULL);
	buf_free(&rows->scratch);
}
