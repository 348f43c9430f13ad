/* Sockets by inode, in whichever network namespace they are. */
#pragma once

#include <pi/base/hash.h>
#include <pi/proc/proc.h>

enum socket_kind { SOCKET_UNIX, SOCKET_TCP, SOCKET_UDP, SOCKET_RAW, SOCKET_NETLINK, SOCKET_PACKET };

struct endpoint {
	uint8_t address[16]; /* IPv4 in its IPv6 form */
	uint16_t port;
};

struct socket {
	uint64_t inode; /* 0 if no descriptor can refer to it */
	uint64_t namespace;
	enum socket_kind kind;
	bool is_ipv6, has_queues, has_backlog, has_uid;
	uint32_t protocol; /* unix: the type; netlink and packet: the protocol */
	const char *state; /* or NULL */
	uint64_t recv_queue, send_queue, backlog;
	uid_t uid; /* who made it */
	struct endpoint local, remote;
	uint32_t port_id;	      /* netlink */
	uint32_t interface;	      /* packet: its index, or 0 for all */
	struct str path, remote_path; /* unix: with "@" for the NUL that starts an abstract name */
	uint64_t connected_to;	      /* unix: the inode, or 0 */
	dev_t file_device; /* unix: the superblock of the file that it is bound to, or 0 */
	uint32_t file_inode;
	VEC(const struct socket *) peers;
};

struct sockets *sockets_new(void);
void sockets_free(struct sockets *sockets);
/* Finds a socket in @owner's namespace, or else in any other. Returns NULL if no table has it. */
const struct socket *sockets_find(struct sockets *sockets, struct process *owner, uint64_t inode);
/*
 * Reads every namespace that some process is in. With @keeps_loose it keeps the TCP and UDP sockets
 * that have no inode too: the kernel's own, and connections not yet accepted or already closed.
 */
void sockets_read_all(struct sockets *sockets, bool keeps_loose);
/* Returns the sockets that have been read, one for each @index from 0, and then NULL. */
const struct socket *sockets_at(const struct sockets *sockets, size_t index);

const char *socket_kind_name(enum socket_kind kind);
/* The kind of a socket that is in no table, by the kernel's name for its protocol. */
bool socket_kind_by_protocol(struct str protocol, enum socket_kind *kind);
/* Each put_socket_ function appends nothing if the socket has no such thing. */
void put_socket_protocol(struct buf *out, const struct socket *socket);
void put_socket_address(struct buf *out, const struct socket *socket, bool is_remote);
void put_socket_port(struct buf *out, const struct socket *socket, bool is_remote);
/* Appends a name such as "127.0.0.1:40312->127.0.0.1:80" or "/run/app.sock". */
void put_socket_name(struct buf *out, const struct socket *socket);
