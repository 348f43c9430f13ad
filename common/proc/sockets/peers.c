/* Who holds the other end of a pipe or socket. */
#include <errno.h>

#include <pi/proc/descriptors.h>

/* The holders of one pipe, FIFO or socket. */
struct ends {
	struct holders by_mode[(FD_READS | FD_WRITES) + 1];
};

/* Kept, so that listing a process does not read its links again. */
struct scanned {
	uint64_t start_ticks;
	struct fd_table table;
};

struct peers {
	struct sockets *sockets;
	struct dict ends, comms;
	size_t unreadable;
	struct idmap scanned; /* by thread */
};

static void free_scanned(void *scanned)
{
	if (scanned)
		fd_table_free(&((struct scanned *)scanned)->table);
	free(scanned);
}

static struct ends *ends_of(struct peers *peers, dev_t device, uint64_t inode, bool adds)
{
	const uint64_t key[] = { device, inode };
	struct str bytes = { (const char *)key, sizeof(key) };

	return adds ? (void *)dict_enter(&peers->ends, bytes, sizeof(struct ends))->value
		    : dict_get(&peers->ends, bytes);
}

/* Pipes and sockets take their inode numbers from one counter, and have no device here. */
static void add_descriptor(struct peers *peers, struct descriptor *descriptor, int directory,
			   struct holder holder)
{
	struct holders *holders;

	descriptor_examine(descriptor, directory);
	if ((descriptor->type != FD_PIPE && descriptor->type != FD_FIFO &&
	     descriptor->type != FD_SOCKET) ||
	    !descriptor_read_mode(descriptor, directory))
		return;
	holders = &ends_of(peers, descriptor->file.device, descriptor->file.inode, true)
			   ->by_mode[descriptor->mode];
	/* Most have one holder, and there may be a million of them. */
	if (!holders->cap)
		*holders = (struct holders){ mem_zalloc(sizeof(holder)), 0, 1 };
	vec_push(holders, holder);
}

static int add_table(struct process *process, pid_t tid, int directory, void *context)
{
	struct scanned *scanned = mem_zalloc(sizeof(*scanned));
	struct peers *peers = context;
	const char *comm;
	int err;

	scanned->start_ticks = process->stat.start_ticks;
	comm = dict_intern(&peers->comms, str_from(process->stat.comm));
	err = fd_table_read(&scanned->table, directory);
	vec_foreach(descriptor, &scanned->table)
		add_descriptor(peers, descriptor, directory,
			       (struct holder){ process->pid, descriptor->number, comm });
	free_scanned(err ? scanned : idmap_put(&peers->scanned, tid, scanned));
	return err;
}

static bool add_process(struct process *process, int err, void *context)
{
	struct peers *peers = context;

	if (!err && process_stat(process))
		err = process_each_fd_directory(process, add_table, peers);
	peers->unreadable += err == -EACCES || err == -EPERM;
	return true;
}

struct peers *peers_new(struct sockets *sockets)
{
	struct peers *peers = mem_zalloc(sizeof(*peers));

	peers->sockets = sockets;
	proc_scan_all(add_process, peers);
	return peers;
}

static void free_ends(void *value)
{
	struct ends *ends = value;

	for (size_t mode = 0; mode < ARRAY_SIZE(ends->by_mode); mode++)
		vec_free(&ends->by_mode[mode]);
}

void peers_free(struct peers *peers)
{
	if (!peers)
		return;
	dict_clear(&peers->ends, free_ends);
	dict_clear(&peers->comms, NULL);
	idmap_clear(&peers->scanned, free_scanned);
	free(peers);
}

size_t peers_unreadable(const struct peers *peers)
{
	return peers->unreadable;
}

struct fd_table *peers_table(struct peers *peers, struct process *process, pid_t tid)
{
	struct scanned *scanned = idmap_get(&peers->scanned, tid);
	const struct proc_stat *stat = process_stat(process);

	return scanned && stat && scanned->start_ticks == stat->start_ticks ? &scanned->table
									    : NULL;
}

/* Returns how many there are. @self, if given, is among them and does not count. */
static size_t take(struct holders *found, const struct holders *from, size_t limit,
		   const struct holder *self)
{
	for (size_t i = 0; i < from->len && found->len < limit; i++)
		if (!self || from->at[i].pid != self->pid || from->at[i].fd != self->fd)
			vec_push(found, from->at[i]);
	return from->len - (self && from->len);
}

size_t peers_find(struct peers *peers, struct process *process, const struct descriptor *descriptor,
		  size_t limit, struct holders *found)
{
	const struct socket *socket;
	const struct ends *ends;
	size_t count = 0;

	found->len = 0;
	if (descriptor->type == FD_SOCKET) {
		socket = sockets_find(peers->sockets, process, descriptor->file.inode);
		for (size_t i = 0; socket && i < socket->peers.len; i++) {
			ends = ends_of(peers, 0, socket->peers.at[i]->inode, false);
			count += ends ? take(found, &ends->by_mode[FD_READS | FD_WRITES], limit,
					     NULL)
				      : 0;
		}
		return count;
	}
	if (descriptor->type != FD_PIPE && descriptor->type != FD_FIFO)
		return 0;
	ends = ends_of(peers, descriptor->file.device, descriptor->file.inode, false);
	/* A FIFO that is open both ways is the other end of every other holder. */
	for (uint8_t mode = FD_READS; ends && descriptor->mode && mode <= (FD_READS | FD_WRITES);
	     mode++) {
		if (mode != descriptor->mode)
			count += take(found, &ends->by_mode[mode], limit, NULL);
		else if (mode == (FD_READS | FD_WRITES))
			count += take(found, &ends->by_mode[mode], limit,
				      &(struct holder){ process->pid, descriptor->number, NULL });
	}
	return count;
}
