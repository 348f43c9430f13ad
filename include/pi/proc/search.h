/* The files, file systems and ports whose holders are wanted. */
#pragma once

#include <pi/proc/descriptors.h>

struct sought_file {
	struct file_facts file;
	struct mount mount;
	bool is_file_system;
};

/* Empty when zeroed. */
struct search {
	VEC(struct sought_file) files;
	VEC(uint16_t) ports;
	bool may_find_sockets;

	struct mounts mounts;
	struct survey survey;
	struct idmap sifted; /* by thread, the only numbers in its table that may be sought */
	struct idmap held;   /* the sockets that it has found a holder for, by inode */
};

static inline bool search_is_empty(const struct search *search)
{
	return !search->files.len && !search->ports.len;
}

/*
 * Seeks the file at @path or, if a file system is mounted there, every file of that. Returns 0 or a
 * negative errno, which is -ETIMEDOUT if a file server does not answer.
 */
int search_add_path(struct search *search, const char *path);
/* Seeks the TCP and UDP sockets that have this local port. */
void search_add_port(struct search *search, uint16_t port);
void search_free(struct search *search);

/*
 * Removes from @pids most processes that hold no sought file, sorts the rest, and makes the search
 * of those quick. It is for a search that cannot find sockets.
 */
void search_sift(struct search *search, struct pids *pids);
/* Whether @file, which @process uses, is sought. */
bool search_has_file(struct search *search, struct process *process, const struct file_facts *file);
/* Whether a file with this inode number could be sought. */
bool search_may_have_inode(const struct search *search, uint64_t inode);
/* Reads into @table those of thread @tid's descriptors in @directory that are sought. */
int search_read_table(struct search *search, struct sockets *sockets, struct process *process,
		      pid_t tid, int directory, struct fd_table *table);
/*
 * Calls @visit for each sought socket in @sockets that no table has had a descriptor for, and that
 * has not been closed meanwhile.
 */
void search_each_unheld(struct search *search, const struct sockets *sockets,
			void (*visit)(const struct socket *socket, void *context), void *context);
