#include <arpa/inet.h>
#include <linux/magic.h>
#include <sys/stat.h>

#include <pi/base/old-libc.h>
#include <pi/bpf/probe.h>

#include "file.h"

static void put_endpoint(struct buf *out, int family, const void *address, uint16_t port)
{
	char text[INET6_ADDRSTRLEN];

	inet_ntop(family, address, text, sizeof(text));
	if (family == AF_INET6)
		buf_printf(out, "[%s]:%u", text, ntohs(port));
	else
		buf_printf(out, "%s:%u", text, ntohs(port));
}

static const char *describe_internet(const struct file_record *record, struct buf *name)
{
	bool is_udp = record->socket_type == SOCK_DGRAM && record->protocol == IPPROTO_UDP;
	bool is_tcp = record->socket_type == SOCK_STREAM &&
		      (record->protocol == IPPROTO_TCP || record->protocol == IPPROTO_MPTCP);

	if (!is_udp && !is_tcp)
		return "socket";
	put_endpoint(name, record->family, record->local, record->local_port);
	if (record->remote_port) {
		buf_add_text(name, "->");
		put_endpoint(name, record->family, record->remote, record->remote_port);
	}
	return is_tcp ? "tcp" : "udp";
}

static void put_unix_address(struct buf *out, const char *prefix, struct str address)
{
	if (!address.len)
		return;
	buf_add_text(out, prefix);
	if (address.ptr[0]) {
		buf_add(out, str_cut(&address, '\0'));
	} else {
		buf_add_char(out, '@');
		buf_add(out, str_skip(address, 1));
	}
}

static const char *describe_socket(const struct file_record *record, struct str addresses,
				   struct buf *name)
{
	switch (record->family) {
	case AF_UNIX:
		put_unix_address(name, "", (struct str){ addresses.ptr, record->own_address_len });
		put_unix_address(name, "->", str_skip(addresses, record->own_address_len));
		return "unix";
	case AF_INET:
	case AF_INET6:
		return describe_internet(record, name);
	case AF_NETLINK:
		return "netlink";
	case AF_PACKET:
		return "packet";
	default:
		return "socket";
	}
}

static const char *describe_anonymous(struct str kind, struct buf *name)
{
	buf_printf(name, "anon_inode:%.*s", STR_ARG(kind));
	return str_is(kind, "[eventfd]")     ? "eventfd"
	       : str_is(kind, "[eventpoll]") ? "epoll"
	       : str_is(kind, "[pidfd]")     ? "pidfd"
					     : "anon";
}

static const char *describe_path(const struct file_record *record, struct str names,
				 struct buf *name)
{
	bool is_in_memory = record->magic == TMPFS_MAGIC || record->magic == HUGETLBFS_MAGIC;
	struct str above = names;

	put_record_path(name, names);
	str_cut(&above, '\0');
	switch (record->mode & S_IFMT) {
	case S_IFREG:
		return is_in_memory && above.len == 1 && str_starts(names, "memfd:") ? "memfd"
										     : "file";
	case S_IFDIR:
		return "dir";
	case S_IFCHR:
		return "char";
	case S_IFBLK:
		return "block";
	case S_IFIFO:
		return "fifo";
	default:
		return "anon";
	}
}

const char *file_describe(const struct file_record *record, struct str text, struct buf *name)
{
	size_t start = name->len;
	const char *type;

	switch (record->magic) {
	case 0: /* another thread had closed the descriptor */
		return "";
	case PIPEFS_MAGIC:
		buf_printf(name, "pipe:[%llu]", record->inode);
		return "pipe";
	case SOCKFS_MAGIC:
		type = describe_socket(record, text, name);
		if (name->len == start)
			buf_printf(name, "socket:[%llu]", record->inode);
		return type;
	case ANON_INODE_FS_MAGIC:
		return describe_anonymous(str_cut(&text, '\0'), name);
	default:
		return describe_path(record, text, name);
	}
}
