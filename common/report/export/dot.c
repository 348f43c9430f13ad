/* Graphviz: processes, joined to their children or to those that they talk to. */
#include <sys/param.h>

#include <pi/base/escape.h>
#include <pi/report/document-kind.h>

/* Graphviz refuses a string of 16 KiB, and a character may become many bytes. */
enum { TEXT_MAX = 2000, QUOTED_MAX = 5 * TEXT_MAX };

struct node {
	uint32_t number, pid;
	const char *machine, *comm, *args;
	bool is_drawn; /* a parent that has no row of its own is not */
};

struct link {
	const struct node *from, *to;
	const char *type; /* of descriptor, or NULL from a parent to its child */
	uintptr_t is_two_way;
};

struct edge {
	struct link link;
	size_t connections;
};

struct dot {
	struct document document;
	struct {
		int machine, pid, ppid, comm, args, fd, mode, type, peer_pid, peer_fd, peer_comm;
	} at;
	struct dict texts, nodes, edges, connections;
	struct buf text;
};

static bool begin_table(struct document *document, const struct input *input)
{
	struct dot *dot = (struct dot *)document;

	dot->at.machine = find_column(input, COL_MACHINE);
	dot->at.comm = find_column(input, COL_COMM);
	dot->at.args = find_column(input, COL_ARGS);
	dot->at.fd = find_column(input, COL_FD);
	dot->at.mode = find_column(input, COL_MODE);
	dot->at.type = find_column(input, COL_TYPE);
	dot->at.peer_pid = find_column(input, COL_PEER_PID);
	dot->at.peer_fd = find_column(input, COL_PEER_FD);
	dot->at.peer_comm = find_column(input, COL_PEER_COMM);
	dot->at.ppid = find_column(input, COL_PPID);
	dot->at.pid = require_column(input, COL_PID);
	return dot->at.pid >= 0 &&
	       (dot->at.peer_pid >= 0 ||
		require_column(input, dot->at.fd >= 0 ? COL_PEER_PID : COL_PPID) >= 0);
}

static const char *intern_field(struct dot *dot, const struct input *input, int at)
{
	dot->text.len = 0;
	if (at == dot->at.args)
		put_shown_args(&dot->text, &dot->document, known_field(input, at));
	else
		put_shown(&dot->text, known_field(input, at));
	return dict_intern(&dot->texts, buf_str(&dot->text));
}

static struct node *find_node(struct dot *dot, const struct input *input, uint32_t pid)
{
	const char *machine = intern_field(dot, input, dot->at.machine);
	const uintptr_t key[] = { (uintptr_t)machine, pid };
	struct node *node =
		(struct node *)dict_enter(&dot->nodes, BYTES_OF(key), sizeof(*node))->value;

	if (!node->number)
		*node = (struct node){
			(uint32_t)dot->nodes.entries.len, pid, machine, "", "", false
		};
	return node;
}

/* The first name stays, since the rows of a process's other threads follow its own. */
static struct node *draw_node(struct dot *dot, const struct input *input, uint32_t pid, int comm_at)
{
	struct node *node = find_node(dot, input, pid);

	node->is_drawn = true;
	if (!*node->comm)
		node->comm = intern_field(dot, input, comm_at);
	if (!*node->args && comm_at == dot->at.comm)
		node->args = intern_field(dot, input, dot->at.args);
	return node;
}

static struct edge *find_edge(struct dot *dot, struct link link)
{
	struct edge *edge =
		(struct edge *)dict_enter(&dot->edges, BYTES_OF(link), sizeof(*edge))->value;

	edge->link = link;
	return edge;
}

/* Both ends of a connection may have a row, and must come to the same edge. */
static void add_connection(struct dot *dot, const struct input *input, uint32_t pid, uint32_t peer)
{
	const struct node *ends[] = { draw_node(dot, input, pid, dot->at.comm),
				      draw_node(dot, input, peer, dot->at.peer_comm) };
	struct str fds[] = { known_field(input, dot->at.fd), known_field(input, dot->at.peer_fd) };
	struct str mode = known_field(input, dot->at.mode);
	bool is_two_way = !str_is(mode, "r") && !str_is(mode, "w");
	bool is_backward = !is_two_way	 ? str_is(mode, "r")
			   : pid != peer ? pid > peer
					 : str_compare(fds[0], fds[1]) > 0;
	struct link link = { ends[is_backward], ends[!is_backward],
			     intern_field(dot, input, dot->at.type), is_two_way };
	size_t known = dot->connections.entries.len;

	dot->text.len = 0;
	buf_add(&dot->text, BYTES_OF(link));
	buf_printf(&dot->text, "%.*s\t%.*s", STR_ARG(fds[is_backward]), STR_ARG(fds[!is_backward]));
	dict_intern(&dot->connections, buf_str(&dot->text));
	find_edge(dot, link)->connections += dot->connections.entries.len - known;
}

static void add_row(struct document *document, const struct input *input)
{
	struct dot *dot = (struct dot *)document;
	int other_at = dot->at.peer_pid >= 0 ? dot->at.peer_pid : dot->at.ppid;
	bool has_other = known_field(input, other_at).len;
	const struct node *child;
	uint32_t pid, other;

	if (!read_id(input, dot->at.pid, &pid) || (has_other && !read_id(input, other_at, &other)))
		return;
	if (dot->at.peer_pid >= 0) {
		if (has_other)
			add_connection(dot, input, pid, other);
		return;
	}
	child = draw_node(dot, input, pid, dot->at.comm);
	if (has_other)
		find_edge(dot, (struct link){ .from = find_node(dot, input, other), .to = child });
}

/* Within a quoted label, where Graphviz also reads HTML's entities. */
static void put_quoted(struct buf *out, const char *text)
{
	struct str rest = str_from(text);
	size_t start = out->len;

	for (size_t count = 0; rest.len && count < TEXT_MAX && out->len - start < QUOTED_MAX;
	     count++) {
		size_t len = MAX(utf8_length(rest), 1);

		buf_fill(out, '\\', rest.ptr[0] == '"' || rest.ptr[0] == '\\');
		if (is_forbidden_in_xml(rest))
			buf_printf(out, "\\\\xef\\\\xbf\\\\x%x", (uint8_t)rest.ptr[2]);
		else
			buf_add(out,
				rest.ptr[0] == '&' ? STR("&amp;") : (struct str){ rest.ptr, len });
		rest = str_skip(rest, len);
	}
	buf_add_text(out, rest.len ? "..." : "");
}

static void put_node(struct buf *out, const struct node *node)
{
	buf_printf(out, "\tp%u [label=\"", node->number);
	put_quoted(out, node->comm);
	buf_add_text(out, *node->comm ? "\\n" : "");
	put_quoted(out, node->machine);
	buf_printf(out, "%s%u\"", *node->machine ? " " : "", node->pid);
	if (*node->args) {
		buf_add_text(out, ", tooltip=\"");
		put_quoted(out, node->args);
		buf_add_char(out, '"');
	}
	buf_add_text(out, "];\n");
}

static void put_edge(struct buf *out, const struct edge *edge)
{
	buf_printf(out, "\tp%u -> p%u", edge->link.from->number, edge->link.to->number);
	if (edge->link.type) {
		buf_add_text(out, " [label=\"");
		put_quoted(out, edge->link.type);
		if (edge->connections > 1)
			buf_printf(out, " \u00d7%zu", edge->connections);
		buf_add_text(out, edge->link.is_two_way ? "\", dir=both]" : "\"]");
	}
	buf_add_text(out, ";\n");
}

static void write_dot(struct document *document)
{
	const struct dot *dot = (struct dot *)document;

	buf_add_text(&document->out, "digraph processes {\n"
				     "\trankdir=LR;\n"
				     "\tnode [shape=box, style=rounded, fontname=monospace];\n"
				     "\tedge [fontname=monospace];\n");
	vec_foreach(entry, &dot->nodes.entries) {
		const struct node *node = (struct node *)(*entry)->value;

		if (node->is_drawn)
			put_node(&document->out, node);
	}
	vec_foreach(entry, &dot->edges.entries) {
		const struct edge *edge = (struct edge *)(*entry)->value;

		if (edge->link.from->is_drawn)
			put_edge(&document->out, edge);
	}
	buf_add_text(&document->out, "}\n");
}

static void release(struct document *document)
{
	struct dot *dot = (struct dot *)document;

	dict_clear(&dot->texts, NULL);
	dict_clear(&dot->nodes, NULL);
	dict_clear(&dot->edges, NULL);
	dict_clear(&dot->connections, NULL);
	buf_free(&dot->text);
}

const struct document_kind dot_export = {
	.name = "dot",
	.key = "pid",
	.is_legible = true,
	.size = sizeof(struct dot),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_dot,
	.release = release,
};
