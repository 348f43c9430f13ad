/* Sockets from the tables in /proc/PID/net, which anyone may read of any namespace. */
#include <netinet/tcp.h>

#include <pi/base/file.h>
#include <pi/base/number.h>

#include "internal.h"

enum { WORDS = 10 };

static uint64_t hex(struct str text)
{
	uint64_t value;

	return parse_hex(text, &value) ? value : 0;
}

static uint64_t dec(struct str text)
{
	uint64_t value;

	return parse_uint(text, &value) ? value : 0;
}

struct table {
	const char *file;
	enum socket_kind kind;
	int inode_word;
	void (*fill)(struct sockets *sockets, struct socket *socket, struct str *words,
		     struct str line);
};

/* The heading has no number for an inode, and so is passed over. */
static void read_table(struct sockets *sockets, struct process *process, const struct table *table)
{
	struct buf text = { 0 };

	file_read(process_memory_dir(process), table->file, &text);
	for (struct str rest = buf_str(&text); rest.len;) {
		struct str line = str_cut(&rest, '\n'), words[WORDS];
		struct socket *socket;
		uint64_t inode;

		for (int i = 0; i <= table->inode_word; i++)
			words[i] = str_word(&line);
		if (!parse_uint(words[table->inode_word], &inode))
			continue;
		socket = sockets_add(sockets, inode, table->kind);
		if (socket)
			table->fill(sockets, socket, words, line);
	}
	buf_free(&text);
}

static void fill_unix(struct sockets *sockets, struct socket *socket, struct str *words,
		      struct str rest)
{
	enum { FLAG_LISTENS = 1 << 16, STATE_CONNECTED = 3 };

	socket->protocol = (uint32_t)hex(words[4]);
	socket_set_state(socket, hex(words[3]) & FLAG_LISTENS	    ? TCP_LISTEN
				 : hex(words[5]) == STATE_CONNECTED ? TCP_ESTABLISHED
								    : TCP_CLOSE);
	str_strip_prefix(&rest, " ");
	socket->path = (struct str){ dict_intern(&sockets->paths, rest), rest.len };
}

void table_read_unix(struct sockets *sockets, struct process *process)
{
	read_table(sockets, process, &(struct table){ "net/unix", SOCKET_UNIX, 6, fill_unix });
}

/* An address is printed as 32-bit words, each as the CPU reads it. */
static struct endpoint parse_endpoint(struct str text, bool *is_ipv6)
{
	struct str digits = str_cut(&text, ':');
	uint32_t address[4] = { 0 };

	*is_ipv6 = digits.len > 8;
	for (size_t i = 0; i < ARRAY_SIZE(address) && 8 * (i + 1) <= digits.len; i++)
		address[i] = (uint32_t)hex((struct str){ digits.ptr + 8 * i, 8 });
	return endpoint_from(address, *is_ipv6, (uint16_t)hex(text));
}

static void fill_inet(struct sockets *sockets, struct socket *socket, struct str *words,
		      struct str rest)
{
	uint64_t unsent = hex(str_cut(&words[4], ':'));

	(void)sockets;
	(void)rest;
	socket->local = parse_endpoint(words[1], &socket->is_ipv6);
	socket->remote = parse_endpoint(words[2], &socket->is_ipv6);
	socket_set_state(socket, (unsigned int)hex(words[3]));
	socket_set_queues(socket, hex(words[4]), unsent);
	socket->has_uid = socket->inode;
	socket->uid = (uid_t)dec(words[7]);
}

void table_read_inet(struct sockets *sockets, struct process *process, enum socket_kind kind,
		     bool is_ipv6)
{
	struct buf file = { 0 };

	buf_printf(&file, "net/%s%s", socket_kind_name(kind), is_ipv6 ? "6" : "");
	read_table(sockets, process, &(struct table){ buf_text(&file), kind, 9, fill_inet });
	buf_free(&file);
}

static void fill_netlink(struct sockets *sockets, struct socket *socket, struct str *words,
			 struct str rest)
{
	(void)sockets;
	(void)rest;
	socket->protocol = (uint32_t)dec(words[1]);
	socket->port_id = (uint32_t)dec(words[2]);
	socket_set_queues(socket, dec(words[4]), dec(words[5]));
}

void table_read_netlink(struct sockets *sockets, struct process *process)
{
	read_table(sockets, process,
		   &(struct table){ "net/netlink", SOCKET_NETLINK, 9, fill_netlink });
}

static void fill_packet(struct sockets *sockets, struct socket *socket, struct str *words,
			struct str rest)
{
	(void)sockets;
	(void)rest;
	socket->protocol = (uint32_t)hex(words[3]);
	socket->interface = (uint32_t)dec(words[4]);
	socket_set_queues(socket, dec(words[6]), 0);
}

void table_read_packet(struct sockets *sockets, struct process *process)
{
	read_table(sockets, process,
		   &(struct table){ "net/packet", SOCKET_PACKET, 8, fill_packet });
}
