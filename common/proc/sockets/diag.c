/* Sockets from sock_diag, which alone tells a Unix socket's peer and its exact name. */
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "internal.h"

static void open_diag(void *fd)
{
	*(int *)fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

int diag_open(struct process *process)
{
	int fd = -1;

	process_enter(process, "net", open_diag, &fd);
	return fd;
}

typedef void reply_fn(struct sockets *sockets, struct str reply, int context);

/* Takes one length-prefixed item, a message or an attribute, and returns its body. */
static struct str take_item(struct str *rest, size_t len, size_t header_size)
{
	struct str item = { rest->ptr, len };

	if (len < header_size || len > rest->len)
		return *rest = STR("");
	*rest = str_skip(*rest, NLMSG_ALIGN(len) < rest->len ? NLMSG_ALIGN(len) : rest->len);
	return str_skip(item, header_size);
}

static bool dump(struct sockets *sockets, int diag, struct nlmsghdr *request, size_t size,
		 reply_fn *take, int context)
{
	_Alignas(struct nlmsghdr) char replies[32 << 10];
	ssize_t got;

	*request = (struct nlmsghdr){ .nlmsg_len = (uint32_t)size,
				      .nlmsg_type = SOCK_DIAG_BY_FAMILY,
				      .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP };
	if (diag < 0 || send(diag, request, size, 0) < 0)
		return false;
	while ((got = recv(diag, replies, sizeof(replies), 0)) > 0) {
		for (struct str rest = { replies, got }; rest.len >= NLMSG_HDRLEN;) {
			const struct nlmsghdr *header = (const void *)rest.ptr;
			struct str body = take_item(&rest, header->nlmsg_len, NLMSG_HDRLEN);

			/* Both of these end with an errno. */
			if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR)
				return body.len >= sizeof(int) &&
				       !*(const int *)(const void *)body.ptr;
			take(sockets, body, context);
		}
	}
	return false;
}

static void set_path(struct sockets *sockets, struct socket *socket, struct str name)
{
	struct buf path = { 0 };

	buf_add(&path, name.len && name.ptr[0] ? str_cut(&name, '\0') : name);
	if (path.len && !path.data[0])
		path.data[0] = '@';
	socket->path = (struct str){ dict_intern(&sockets->paths, buf_str(&path)), path.len };
	buf_free(&path);
}

/* A listener's second figure is no queue, but the size of its backlog. */
static void set_queues(struct socket *socket, uint8_t state, uint32_t first, uint32_t second)
{
	socket->has_backlog = state == TCP_LISTEN;
	socket->backlog = second;
	socket_set_queues(socket, first, socket->has_backlog ? 0 : second);
}

/* The device comes in the kernel's inner form. */
static void set_file(struct socket *socket, const struct unix_diag_vfs *file)
{
	enum { MINOR_BITS = 20 };

	socket->file_inode = file->udiag_vfs_ino;
	socket->file_device = makedev(file->udiag_vfs_dev >> MINOR_BITS,
				      file->udiag_vfs_dev & ((1u << MINOR_BITS) - 1));
}

static void take_unix(struct sockets *sockets, struct str reply, int unused)
{
	const struct unix_diag_msg *message = (const void *)reply.ptr;
	struct socket *socket = reply.len < sizeof(*message)
					? NULL
					: sockets_add(sockets, message->udiag_ino, SOCKET_UNIX);

	(void)unused;
	if (!socket)
		return;
	socket->protocol = message->udiag_type;
	socket_set_state(socket, message->udiag_state);
	for (reply = str_skip(reply, sizeof(*message)); reply.len >= sizeof(struct rtattr);) {
		const struct rtattr *attribute = (const void *)reply.ptr;
		struct str body = take_item(&reply, attribute->rta_len, sizeof(*attribute));
		const uint32_t *numbers = (const void *)body.ptr;
		size_t count = body.len / sizeof(*numbers);

		if (attribute->rta_type == UNIX_DIAG_NAME)
			set_path(sockets, socket, body);
		if (attribute->rta_type == UNIX_DIAG_PEER && count)
			socket->connected_to = numbers[0];
		for (size_t i = 0; attribute->rta_type == UNIX_DIAG_ICONS && i < count; i++)
			idmap_put(&sockets->listeners, numbers[i], socket);
		if (attribute->rta_type == UNIX_DIAG_RQLEN && count >= 2)
			set_queues(socket, message->udiag_state, numbers[0], numbers[1]);
		if (attribute->rta_type == UNIX_DIAG_VFS && count >= 2)
			set_file(socket, (const void *)numbers);
		if (attribute->rta_type == UNIX_DIAG_UID && count) {
			socket->has_uid = true;
			socket->uid = numbers[0];
		}
	}
}

bool diag_read_unix(struct sockets *sockets, int diag)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = { .body = { .sdiag_family = AF_UNIX,
				.udiag_states = ~0u,
				.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS |
					      UDIAG_SHOW_RQLEN | UDIAG_SHOW_VFS |
					      UDIAG_SHOW_UID } };

	return dump(sockets, diag, &request.header, sizeof(request), take_unix, 0);
}

static void take_inet(struct sockets *sockets, struct str reply, int kind)
{
	const struct inet_diag_msg *message = (const void *)reply.ptr;
	struct socket *socket = reply.len < sizeof(*message)
					? NULL
					: sockets_add(sockets, message->idiag_inode, kind);

	if (!socket)
		return;
	socket->is_ipv6 = message->idiag_family == AF_INET6;
	socket->local = endpoint_from(message->id.idiag_src, socket->is_ipv6,
				      ntohs(message->id.idiag_sport));
	socket->remote = endpoint_from(message->id.idiag_dst, socket->is_ipv6,
				       ntohs(message->id.idiag_dport));
	socket_set_state(socket, message->idiag_state);
	set_queues(socket, message->idiag_state, message->idiag_rqueue, message->idiag_wqueue);
	socket->has_uid = socket->inode;
	socket->uid = message->idiag_uid;
}

bool diag_read_inet(struct sockets *sockets, int diag, enum socket_kind kind, bool is_ipv6)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { .body = { .sdiag_family = is_ipv6 ? AF_INET6 : AF_INET,
				.sdiag_protocol = kind == SOCKET_TCP ? IPPROTO_TCP : IPPROTO_UDP,
				.idiag_states =
					sockets->keeps_loose ? ~0u : ~(1u << TCP_TIME_WAIT) } };

	return kind != SOCKET_RAW &&
	       dump(sockets, diag, &request.header, sizeof(request), take_inet, (int)kind);
}
