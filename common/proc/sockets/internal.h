/* What the socket files share: the two ways to read a namespace's tables, and what they fill. */
#pragma once

#include <pi/proc/sockets.h>

struct sockets {
	VEC(struct socket *) all;
	struct idmap by_inode;
	struct idmap namespaces; /* those that have been read */
	struct dict paths;
	VEC(struct socket *) fresh; /* from the namespace that is being read */
	struct idmap listeners; /* there too: the one that each unaccepted Unix client waits for */
	uint64_t namespace;	/* the one that is being read */
	bool has_read_all, keeps_loose;
};

/* Adds a socket. Returns NULL if it is known already, or has no inode and is not to be kept. */
struct socket *sockets_add(struct sockets *sockets, uint64_t inode, enum socket_kind kind);
struct endpoint endpoint_from(const void *address, bool is_ipv6, uint16_t port);
void socket_set_queues(struct socket *socket, uint64_t unread, uint64_t unsent);
/* @state is one of TCP's states, which the kernel uses for other sockets too. */
void socket_set_state(struct socket *socket, unsigned int state);

/* Returns a sock_diag socket in @process's network namespace, or -1. */
int diag_open(struct process *process);
/* These return false where the kernel lacks the module, and the text file must serve. */
bool diag_read_unix(struct sockets *sockets, int diag);
bool diag_read_inet(struct sockets *sockets, int diag, enum socket_kind kind, bool is_ipv6);

/* From the files in /proc/PID/net. */
void table_read_unix(struct sockets *sockets, struct process *process);
void table_read_inet(struct sockets *sockets, struct process *process, enum socket_kind kind,
		     bool is_ipv6);
void table_read_netlink(struct sockets *sockets, struct process *process);
void table_read_packet(struct sockets *sockets, struct process *process);
