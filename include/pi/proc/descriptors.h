/* A process's open descriptors, and who holds their other ends. Failures are negative errnos. */
#pragma once

#include <pi/proc/files.h>
#include <pi/proc/sockets.h>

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

/* How a process holds a file. */
enum file_use {
	USE_FD,
	USE_CWD,
	USE_ROOT,
	USE_EXE,
	USE_MAP,
	USE_OPENING, /* it waits in open(), for a lease */
	USE_LOCK,    /* only /proc/locks tells, because the process may not be read */
};

/* At first only the link is known. The rest is read when a function below needs it. */
struct descriptor {
	int number; /* -1 for any use but USE_FD */
	enum file_use use;
	enum fd_type type;
	uint8_t mode; /* fd_mode bits */
	bool has_mode, was_examined, is_deleted;
	struct str name;
	struct file_facts file;
};

/* One table of descriptors. Empty when zeroed, and may be read into again. */
struct fd_table {
	struct descriptor *at;
	size_t len, cap;
	struct buf names;
};

/* Appends one thread for each table of descriptors in the process. Nearly always there is one. */
void process_descriptor_owners(struct process *process, struct pids *tids);
/* Appends one thread for each working directory and root in the process. */
void process_directory_owners(struct process *process, struct pids *tids);
/* Whether two threads have one table of descriptors. It is true if the kernel will not say. */
bool tasks_share_descriptors(pid_t a, pid_t b);
/* Opens the /proc directory of @tid's descriptors, which other functions take as @directory. */
int fd_directory_open(struct process *process, pid_t tid);
typedef int fd_directory_fn(struct process *process, pid_t tid, int directory, void *context);
/* Calls @visit for each of the process's tables of descriptors, until one gives an error. */
int process_each_fd_directory(struct process *process, fd_directory_fn *visit, void *context);
int fd_table_read(struct fd_table *table, int directory);
/* Reads only the descriptors that have these @numbers. */
int fd_table_read_some(struct fd_table *table, int directory, const struct pids *numbers);
void fd_table_free(struct fd_table *table);

struct sighting {
	int number, err;
	struct file_facts file;
};

/* The file behind each descriptor of a table, without its name. Empty when zeroed. */
struct survey {
	struct sighting *at;
	size_t len, cap;
};

/* Replaces the contents of @survey. A large table is shared out among threads. */
int survey_take(struct survey *survey, int directory);
/* Replaces the contents of @survey, using the calling thread alone. */
int survey_take_here(struct survey *survey, int directory);
/* Replaces the contents of @survey with those of these @numbers that are open. */
void survey_take_some(struct survey *survey, int directory, const struct pids *numbers);

/* Sets the mode. Returns false if the descriptor has been closed since. */
bool descriptor_read_mode(struct descriptor *descriptor, int directory);
/* Settles the descriptor's type, name and file, without asking any file server. */
void descriptor_examine(struct descriptor *descriptor, int directory);
/* Settles the type and name of one whose file is known. @root is its process's, below @dir. */
void descriptor_settle(struct descriptor *descriptor, int dir, const char *root);
/* Replaces the contents of @text with its fdinfo. */
bool descriptor_info(const struct descriptor *descriptor, int directory, struct buf *text);
/* Replaces the contents of @name with the kernel's name for a socket's protocol. */
bool descriptor_protocol(const struct descriptor *descriptor, int directory, struct buf *name);
enum fd_type fd_type_by_mode(mode_t mode);
const char *fd_type_name(enum fd_type type);
const char *file_use_name(enum file_use use);
/* Appends the names of the flags in @octal, the number that fdinfo gives. */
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

/* Finds who holds each pipe, FIFO and socket, by one scan of every process that we may read. */
struct peers *peers_new(struct sockets *sockets);
void peers_free(struct peers *peers);
/* How many processes the scan could not read. */
size_t peers_unreadable(const struct peers *peers);
/* Returns @tid's table as the scan read and examined it, or NULL. */
struct fd_table *peers_table(struct peers *peers, struct process *process, pid_t tid);
/*
 * Replaces the contents of @found with at most @limit holders of the other end, and returns how
 * many there are. @descriptor is @process's, and has been examined.
 */
size_t peers_find(struct peers *peers, struct process *process, const struct descriptor *descriptor,
		  size_t limit, struct holders *found);
