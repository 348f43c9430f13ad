/* Reading each network namespace's sockets once, and joining those that are connected. */
#include <netinet/tcp.h>
#include <unistd.h>

#include "internal.h"

static const uint8_t ipv4_prefix[12] = { [10] = 0xff, [11] = 0xff };

struct sockets *sockets_new(void)
{
	return mem_zalloc(sizeof(struct sockets));
}

void sockets_free(struct sockets *sockets)
{
	vec_foreach(socket, &sockets->all) {
		vec_free(&(*socket)->peers);
		free(*socket);
	}
	vec_free(&sockets->all);
	idmap_clear(&sockets->by_inode, NULL);
	idmap_clear(&sockets->namespaces, NULL);
	dict_clear(&sockets->paths, NULL);
	vec_free(&sockets->fresh);
	free(sockets);
}

struct socket *sockets_add(struct sockets *sockets, uint64_t inode, enum socket_kind kind)
{
	bool may_be_loose = sockets->keeps_loose && (kind == SOCKET_TCP || kind == SOCKET_UDP);
	struct socket *socket;

	if ((!inode && !may_be_loose) || idmap_get(&sockets->by_inode, inode))
		return NULL;
	socket = mem_dup(
		&(struct socket){ .inode = inode, .namespace = sockets->namespace, .kind = kind },
		sizeof(*socket));
	vec_push(&sockets->all, socket);
	if (inode) {
		idmap_put(&sockets->by_inode, inode, socket);
		vec_push(&sockets->fresh, socket);
	}
	return socket;
}

const struct socket *sockets_at(const struct sockets *sockets, size_t index)
{
	return index < sockets->all.len ? sockets->all.at[index] : NULL;
}

struct endpoint endpoint_from(const void *address, bool is_ipv6, uint16_t port)
{
	struct endpoint endpoint = { .port = port };

	if (is_ipv6)
		memcpy(endpoint.address, address, sizeof(endpoint.address));
	else
		memcpy(mempcpy(endpoint.address, ipv4_prefix, sizeof(ipv4_prefix)), address, 4);
	return endpoint;
}

void socket_set_state(struct socket *socket, unsigned int state)
{
	static const char *const names[] = {
		[TCP_ESTABLISHED] = "ESTABLISHED", [TCP_SYN_SENT] = "SYN_SENT",
		[TCP_SYN_RECV] = "SYN_RECV",	   [TCP_FIN_WAIT1] = "FIN_WAIT1",
		[TCP_FIN_WAIT2] = "FIN_WAIT2",	   [TCP_TIME_WAIT] = "TIME_WAIT",
		[TCP_CLOSE] = "UNCONNECTED",	   [TCP_CLOSE_WAIT] = "CLOSE_WAIT",
		[TCP_LAST_ACK] = "LAST_ACK",	   [TCP_LISTEN] = "LISTEN",
		[TCP_CLOSING] = "CLOSING",
	};

	socket->state = state < ARRAY_SIZE(names) ? names[state] : NULL;
}

void socket_set_queues(struct socket *socket, uint64_t unread, uint64_t unsent)
{
	socket->has_queues = true;
	socket->recv_queue = unread;
	socket->send_queue = unsent;
}

/* A datagram socket may be connected to one that is not connected back. */
static void join(struct socket *socket, struct socket *peer, bool is_mutual)
{
	vec_push(&socket->peers, peer);
	if (!is_mutual)
		vec_push(&peer->peers, socket);
}

static void join_unix(struct sockets *sockets, struct socket *socket)
{
	const struct socket *listener = idmap_get(&sockets->listeners, socket->inode);
	struct socket *peer = idmap_get(&sockets->by_inode, socket->connected_to);

	if (listener) {
		socket->state = "PENDING";
		socket->remote_path = listener->path;
	}
	if (!peer || socket->remote_path.ptr)
		return;
	socket->remote_path = peer->path.ptr ? peer->path : STR("");
	join(socket, peer, peer->connected_to == socket->inode);
}

struct connection {
	struct endpoint local, remote;
	uint16_t kind;
};

static struct socket **connection_slot(struct dict *connections, enum socket_kind kind,
				       struct endpoint local, struct endpoint remote)
{
	struct connection key = { local, remote, (uint16_t)kind };

	/* No remote end has two forms, 0.0.0.0 and "::". */
	if (!remote.port)
		key.remote = (struct endpoint){ 0 };
	return (void *)dict_enter(connections, (struct str){ (const char *)&key, sizeof(key) },
				  sizeof(struct socket *))
		->value;
}

/* The unconnected socket that gets what @client sends, if that stays on this host. */
static struct socket *find_udp_server(struct dict *connections, const struct socket *client)
{
	static const uint8_t any[16];
	const uint8_t *address = client->remote.address;
	bool is_ipv4 = !memcmp(address, ipv4_prefix, sizeof(ipv4_prefix));
	bool is_local = (is_ipv4 && address[12] == 127) ||
			!memcmp(address, client->local.address, sizeof(any));
	const struct endpoint none = { 0 };
	struct socket *server = *connection_slot(connections, SOCKET_UDP, client->remote, none);

	if (!server && is_local && is_ipv4)
		server = *connection_slot(connections, SOCKET_UDP,
					  endpoint_from(any, false, client->remote.port), none);
	if (!server && is_local)
		server = *connection_slot(connections, SOCKET_UDP,
					  endpoint_from(any, true, client->remote.port), none);
	return server;
}

/* Only among the sockets of one namespace: each has a loopback of its own. */
static void join_fresh(struct sockets *sockets)
{
	struct dict connections = { 0 };

	vec_foreach(each, &sockets->fresh)
		if ((*each)->kind == SOCKET_TCP || (*each)->kind == SOCKET_UDP)
			*connection_slot(&connections, (*each)->kind, (*each)->local,
					 (*each)->remote) = *each;
	vec_foreach(each, &sockets->fresh) {
		struct socket *socket = *each, *peer;

		if (socket->kind == SOCKET_UNIX)
			join_unix(sockets, socket);
		if (!socket->remote.port)
			continue;
		peer = *connection_slot(&connections, socket->kind, socket->remote, socket->local);
		if (peer)
			join(socket, peer, true);
		else if (socket->kind == SOCKET_UDP &&
			 (peer = find_udp_server(&connections, socket)))
			join(socket, peer, false);
	}
	dict_clear(&connections, NULL);
	idmap_clear(&sockets->listeners, NULL);
	sockets->fresh.len = 0;
}

static bool read_namespace(struct process *process, int err, void *context)
{
	struct sockets *sockets = context;
	uint64_t namespace;
	int diag;

	if (err || process_namespace(process, "net", &namespace) ||
	    idmap_put(&sockets->namespaces, namespace, sockets))
		return true;
	sockets->namespace = namespace;
	diag = diag_open(process);
	if (!diag_read_unix(sockets, diag))
		table_read_unix(sockets, process);
	for (enum socket_kind kind = SOCKET_TCP; kind <= SOCKET_RAW; kind++)
		for (int is_ipv6 = 0; is_ipv6 < 2; is_ipv6++)
			if (!diag_read_inet(sockets, diag, kind, is_ipv6))
				table_read_inet(sockets, process, kind, is_ipv6);
	if (diag >= 0)
		close(diag);
	table_read_netlink(sockets, process);
	table_read_packet(sockets, process);
	join_fresh(sockets);
	return true;
}

void sockets_read_all(struct sockets *sockets, bool keeps_loose)
{
	if (sockets->has_read_all)
		return;
	sockets->has_read_all = true;
	sockets->keeps_loose = keeps_loose;
	proc_scan_all(read_namespace, sockets);
}

const struct socket *sockets_find(struct sockets *sockets, struct process *owner, uint64_t inode)
{
	struct socket *socket = idmap_get(&sockets->by_inode, inode);

	if (!socket && !sockets->has_read_all) {
		read_namespace(owner, 0, sockets);
		/*
		 * A socket stays in the namespace where it was made, wherever its holder has gone.
		 */
		if (!idmap_get(&sockets->by_inode, inode))
			sockets_read_all(sockets, false);
		socket = idmap_get(&sockets->by_inode, inode);
	}
	/* A Unix socket's peer may be in another namespace. */
	if (socket && socket->connected_to && !socket->remote_path.ptr) {
		if (!idmap_get(&sockets->by_inode, socket->connected_to))
			sockets_read_all(sockets, false);
		join_unix(sockets, socket);
	}
	return socket;
}
