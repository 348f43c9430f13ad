/* A process's open descriptors, and who holds their other ends. Failures are negative errnos. */
#pragma once

#include <pi/sockets.h>

enum fd_type {
	FD_UNKNOWN, /* a path that cannot be looked at */
	FD_FILE,
	FD_DIR,
	FD_CHAR,
	FD_BLOCK,
	FD_LINK,
	FD_PIPE,
	FD_FIFO,
	FD_SOCKET,
	FD_EVENTFD,
	FD_EPOLL,
	FD_PIDFD,
	FD_MEMFD,
	FD_ANON,
};

enum fd_mode { FD_READS = 1, FD_WRITES = 2 };

/* At first only the link is known. The rest is read when a function below needs it. */
struct descriptor {
	int number;
	enum fd_type type;
	struct str name;
	uint64_t inode, size;
	dev_t device;
	uint8_t mode; /* fd_mode bits */
	bool has_mode, was_examined, is_deleted;
};

/* One table of descriptors. Empty when zeroed, and may be read into again. */
struct fd_table {
	struct descriptor *at;
	size_t len, cap;
	struct buf names;
};

/* Appends a thread for each table that the process has. Nearly always there is one. */
void process_descriptor_owners(struct process *process, struct pids *tids);
/* Returns the descriptor of a directory, for the functions below. */
int fd_directory_open(struct process *process, pid_t tid);
int fd_table_read(struct fd_table *table, int directory);
void fd_table_free(struct fd_table *table);

/* Sets the mode. Returns false if the descriptor has been closed since. */
bool descriptor_read_mode(struct descriptor *descriptor, int directory);
/* Settles its type, name, inode, device and size, without asking any file server. */
void descriptor_examine(struct descriptor *descriptor, int directory);
/* Replaces the contents of @text with its fdinfo. */
bool descriptor_info(const struct descriptor *descriptor, int directory, struct buf *text);
/* Replaces the contents of @name with the kernel's name for a socket's protocol. */
bool descriptor_protocol(const struct descriptor *descriptor, int directory, struct buf *name);
const char *fd_type_name(enum fd_type type);
/* From the octal number in fdinfo. */
void put_open_flags(struct buf *out, struct str octal);

struct holder {
	pid_t pid;
	int fd;
	const char *comm;
};

struct holders {
	struct holder *at;
	size_t len, cap;
};

/* Who holds each pipe, FIFO and socket, by one scan of every process that we may read. */
struct peers *peers_new(struct sockets *sockets);
void peers_free(struct peers *peers);
/* How many processes the scan could not read. */
size_t peers_unreadable(const struct peers *peers);
/* The table as the scan read it, examined already, or NULL. */
struct fd_table *peers_table(struct peers *peers, struct process *process, pid_t tid);
/*
 * Replaces the contents of @found with at most @limit holders of the other end, and returns how
 * many there are. @descriptor is @process's, and has been examined.
 */
size_t peers_find(struct peers *peers, struct process *process, const struct descriptor *descriptor,
		  size_t limit, struct holders *found);
