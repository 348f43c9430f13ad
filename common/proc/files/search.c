#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <pi/proc/search.h>

struct path_job {
	struct job job;
	const char *path;
	struct file_facts file;
	int err;
};

static void look_at_path(struct job *job)
{
	struct path_job *looking = CONTAINER_OF(job, struct path_job, job);

	looking->err = file_look(AT_FDCWD, looking->path, &looking->file);
}

int search_add_path(struct search *search, const char *path)
{
	struct path_job *looking = mem_dup(
		&(struct path_job){ .job.run = look_at_path, .path = path }, sizeof(*looking));
	struct sought_file sought;
	int err;

	/* Following a path may need an answer from each file server on the way. */
	job_start(&looking->job);
	if (!job_wait(&looking->job))
		return -ETIMEDOUT;
	sought.file = looking->file;
	err = looking->err;
	free(looking);
	if (err)
		return err;
	/* A single file can be mounted too, as a container's /etc/hosts is. */
	sought.is_file_system =
		sought.file.is_mount_root && (S_ISDIR(sought.file.mode) || !sought.file.mode);
	if (!sought.is_file_system && !sought.file.mode)
		return -EACCES;
	sought.mount = mounts_find(&search->mounts, NULL, sought.file.mount);
	search->may_find_sockets |= sought.is_file_system || S_ISSOCK(sought.file.mode);
	vec_push(&search->files, sought);
	return 0;
}

void search_add_port(struct search *search, uint16_t port)
{
	search->may_find_sockets = true;
	vec_push(&search->ports, port);
}

static void free_numbers(void *numbers)
{
	vec_free((struct pids *)numbers);
	free(numbers);
}

void search_free(struct search *search)
{
	vec_free(&search->files);
	vec_free(&search->ports);
	mounts_free(&search->mounts);
	vec_free(&search->survey);
	idmap_clear(&search->sifted, free_numbers);
	idmap_clear(&search->held, NULL);
}

static bool has_device(const struct sought_file *sought, const struct file_facts *file)
{
	return file->device == sought->file.device ||
	       (!file->mount && file->device == sought->mount.device);
}

/* One file system has many devices where there are btrfs subvolumes, or layers of an overlay. */
static bool is_in_file_system(struct search *search, struct process *process,
			      const struct sought_file *sought, const struct file_facts *file)
{
	return has_device(sought, file) || file->mount == sought->file.mount ||
	       (file->mount && sought->mount.device &&
		mounts_find(&search->mounts, process, file->mount).tree == sought->mount.tree);
}

bool search_has_file(struct search *search, struct process *process, const struct file_facts *file)
{
	vec_foreach(sought, &search->files)
		if (sought->is_file_system
			    ? is_in_file_system(search, process, sought, file)
			    : file->inode == sought->file.inode && has_device(sought, file))
			return true;
	return false;
}

/* overlayfs may put a layer's number in the upper half, and sock_diag has only the lower. */
static bool inodes_agree(uint64_t a, uint64_t b)
{
	return (uint32_t)a == (uint32_t)b;
}

bool search_may_have_inode(const struct search *search, uint64_t inode)
{
	vec_foreach(sought, &search->files)
		if (sought->is_file_system || inodes_agree(inode, sought->file.inode))
			return true;
	return false;
}

static bool has_unix_socket(struct search *search, struct process *holder,
			    const struct socket *socket)
{
	struct file_facts file = { .device = socket->file_device, .inode = socket->file_inode };

	/* Without sock_diag there is only the path to go by. */
	if (!file.device)
		return holder && str_starts(socket->path, "/") &&
		       file_look_by_name(holder, socket->path, 0, &file) && S_ISSOCK(file.mode) &&
		       search_has_file(search, holder, &file);
	vec_foreach(sought, &search->files)
		if (has_device(sought, &file) &&
		    (sought->is_file_system || inodes_agree(file.inode, sought->file.inode)))
			return true;
	return false;
}

static bool has_socket(struct search *search, struct process *holder, const struct socket *socket)
{
	if (socket->kind == SOCKET_UNIX)
		return search->files.len && has_unix_socket(search, holder, socket);
	vec_foreach(port, &search->ports)
		if (socket->local.port == *port && socket->kind != SOCKET_RAW)
			return true;
	return false;
}

static bool has_descriptor(struct search *search, struct sockets *sockets, struct process *process,
			   const struct file_facts *file)
{
	const struct socket *socket;

	if (search_has_file(search, process, file))
		return true;
	/* A socket itself is in no mount of ours, unlike the file that it is bound to. */
	if (!search->may_find_sockets || !S_ISSOCK(file->mode) ||
	    mounts_find(&search->mounts, process, file->mount).device)
		return false;
	socket = sockets_find(sockets, process, file->inode);
	if (!socket || !has_socket(search, process, socket))
		return false;
	idmap_put(&search->held, socket->inode, search);
	return true;
}

int search_read_table(struct search *search, struct sockets *sockets, struct process *process,
		      pid_t tid, int directory, struct fd_table *table)
{
	struct pids numbers = { 0 };
	const struct pids *sifted = idmap_get(&search->sifted, tid);
	int err = 0;

	/* What the sieve kept is looked at again, since a number may have been reused meanwhile. */
	if (sifted)
		survey_take_some(&search->survey, directory, sifted);
	else
		err = survey_take(&search->survey, directory);
	vec_foreach(each, &search->survey) {
		if (is_denial(each->err))
			err = each->err;
		else if (!each->err && has_descriptor(search, sockets, process, &each->file))
			vec_push(&numbers, each->number);
	}
	table->len = 0;
	/* A refusal of single files leaves the others good. */
	if (numbers.len)
		err = fd_table_read_some(table, directory, &numbers);
	vec_free(&numbers);
	return err;
}

void search_each_unheld(struct search *search, const struct sockets *sockets,
			void (*visit)(const struct socket *socket, void *context), void *context)
{
	struct sockets *now = NULL;
	const struct socket *socket;

	for (size_t i = 0; (socket = sockets_at(sockets, i)); i++) {
		if (!has_socket(search, NULL, socket) || idmap_get(&search->held, socket->inode))
			continue;
		if (socket->inode && !now) {
			now = sockets_new();
			sockets_read_all(now, false);
		}
		if (!socket->inode || sockets_find(now, NULL, socket->inode))
			visit(socket, context);
	}
	if (now)
		sockets_free(now);
}
