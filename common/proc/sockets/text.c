/* Sockets in words and numbers. No name is ever looked up. */
#include <arpa/inet.h>

#include <pi/base/escape.h>
#include <pi/base/number.h>
#include <pi/proc/sockets.h>

static const char *const kind_names[] = {
	[SOCKET_UNIX] = "unix", [SOCKET_TCP] = "tcp",	      [SOCKET_UDP] = "udp",
	[SOCKET_RAW] = "raw",	[SOCKET_NETLINK] = "netlink", [SOCKET_PACKET] = "packet",
};

const char *socket_kind_name(enum socket_kind kind)
{
	return kind_names[kind];
}

bool socket_kind_by_protocol(struct str protocol, enum socket_kind *kind)
{
	/* Such as TCPv6 and UNIX-STREAM. */
	if (!str_strip_suffix(&protocol, "v6"))
		str_strip_suffix(&protocol, "-STREAM");
	for (*kind = 0; *kind < ARRAY_SIZE(kind_names); ++*kind)
		if (str_is_nocase(protocol, kind_names[*kind]))
			return true;
	return false;
}

static bool is_inet(const struct socket *socket)
{
	return socket->kind == SOCKET_TCP || socket->kind == SOCKET_UDP ||
	       socket->kind == SOCKET_RAW;
}

void put_socket_protocol(struct buf *out, const struct socket *socket)
{
	static const char *const unix_types[] = {
		[SOCK_STREAM] = "stream", [SOCK_DGRAM] = "dgram", [SOCK_SEQPACKET] = "seqpacket"
	};
	static const char *const netlink_families[] = {
		[0] = "route",	    [2] = "usersock", [4] = "sock_diag",   [6] = "xfrm",
		[7] = "selinux",    [9] = "audit",    [10] = "fib_lookup", [11] = "connector",
		[12] = "netfilter", [15] = "uevent",  [16] = "generic",	   [20] = "rdma",
		[21] = "crypto",
	};

	if (socket->kind == SOCKET_UNIX) {
		put_name_or_number(out, unix_types, ARRAY_SIZE(unix_types), socket->protocol);
	} else if (socket->kind == SOCKET_NETLINK) {
		put_name_or_number(out, netlink_families, ARRAY_SIZE(netlink_families),
				   socket->protocol);
	} else if (socket->kind == SOCKET_PACKET) {
		put_hex(out, socket->protocol);
	} else {
		buf_add_text(out, kind_names[socket->kind]);
		buf_fill(out, '6', socket->is_ipv6);
	}
}

static bool has_remote(const struct socket *socket)
{
	return socket->remote.port;
}

void put_socket_address(struct buf *out, const struct socket *socket, bool is_remote)
{
	const uint8_t *address = is_remote ? socket->remote.address : socket->local.address;
	char text[INET6_ADDRSTRLEN];

	if (socket->kind == SOCKET_UNIX)
		put_text(out, is_remote ? socket->remote_path : socket->path);
	else if (socket->kind == SOCKET_PACKET && !is_remote && socket->interface)
		buf_printf(out, "if%u", socket->interface);
	else if (is_inet(socket) && (!is_remote || has_remote(socket)))
		buf_add_text(out,
			     inet_ntop(socket->is_ipv6 ? AF_INET6 : AF_INET,
				       address + (socket->is_ipv6 ? 0 : 12), text, sizeof(text)));
}

void put_socket_port(struct buf *out, const struct socket *socket, bool is_remote)
{
	uint32_t port = is_remote			 ? socket->remote.port
			: socket->kind == SOCKET_NETLINK ? socket->port_id
							 : socket->local.port;

	/* What a raw socket shows as its port is its protocol. */
	if (port && socket->kind != SOCKET_RAW)
		put_uint(out, port);
}

static void put_endpoint(struct buf *out, const struct socket *socket, bool is_remote)
{
	buf_fill(out, '[', socket->is_ipv6);
	put_socket_address(out, socket, is_remote);
	buf_add_text(out, socket->is_ipv6 ? "]:" : ":");
	put_uint(out, is_remote ? socket->remote.port : socket->local.port);
}

void put_socket_name(struct buf *out, const struct socket *socket)
{
	if (is_inet(socket))
		put_endpoint(out, socket, false);
	else
		put_text(out, socket->path);
	if (!has_remote(socket) && !socket->remote_path.len)
		return;
	buf_add(out, STR("->"));
	if (is_inet(socket))
		put_endpoint(out, socket, true);
	else
		put_escaped(out, socket->remote_path);
}
