/* Sockets by inode, in whichever network namespace they are. */
#pragma once

#include <pi/hash.h>
#include <pi/proc.h>

enum socket_kind { SOCKET_UNIX, SOCKET_TCP, SOCKET_UDP, SOCKET_RAW, SOCKET_NETLINK, SOCKET_PACKET };

struct endpoint {
	uint8_t address[16]; /* IPv4 in its IPv6 form */
	uint16_t port;
};

struct socket {
	uint64_t inode;
	enum socket_kind kind;
	bool is_ipv6, has_queues;
	uint32_t protocol; /* unix: the type; netlink and packet: the protocol */
	const char *state; /* or NULL */
	uint64_t recv_queue, send_queue;
	struct endpoint local, remote;
	uint32_t port_id;	      /* netlink */
	uint32_t interface;	      /* packet: its index, or 0 for all */
	struct str path, remote_path; /* unix: with "@" for the NUL that starts an abstract name */
	uint64_t connected_to;	      /* unix: the inode, or 0 */
	VEC(const struct socket *) peers;
};

struct sockets *sockets_new(void);
void sockets_free(struct sockets *sockets);
/* Looks in @owner's namespace, then in all others. NULL for a socket that is in no table. */
const struct socket *sockets_find(struct sockets *sockets, struct process *owner, uint64_t inode);

const char *socket_kind_name(enum socket_kind kind);
/* The kind of a socket that is in no table, by the kernel's name for its protocol. */
bool socket_kind_by_protocol(struct str protocol, enum socket_kind *kind);
/* These append nothing where there is no such thing. */
void put_socket_protocol(struct buf *out, const struct socket *socket);
void put_socket_address(struct buf *out, const struct socket *socket, bool is_remote);
void put_socket_port(struct buf *out, const struct socket *socket, bool is_remote);
/* Such as "127.0.0.1:40312->127.0.0.1:80" or "/run/app.sock". */
void put_socket_name(struct buf *out, const struct socket *socket);
