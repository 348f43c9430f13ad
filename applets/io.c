/* pi-io: a row for what each process read from or wrote to each file in an interval. */
#include <pi/base/escape.h>
#include <pi/cli/cli.h>
#include <pi/cli/observe.h>
#include <pi/source/io/traffic.h>

static struct meter_options options = { .interval = NS_PER_SECOND };

static const struct flag flags[] = {
	{ 'i', "interval", "SECONDS", flag_duration, &options.interval,
	  "print the sums this often; by default 1" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	columns_add(offered, "pid time comm type op calls bytes name", "");
}

static bool field(struct buf *out, int column, void *row)
{
	const struct traffic *traffic = row;

	switch (column) {
	case COL_PID:
		put_int(out, traffic->pid);
		break;
	case COL_TIME:
		put_seconds(out, traffic->time);
		break;
	case COL_COMM:
		put_text(out, traffic->comm);
		break;
	case COL_TYPE:
		buf_add(out, traffic->type);
		break;
	case COL_OP:
		buf_add_text(out, traffic->is_write ? "write" : "read");
		break;
	case COL_CALLS:
		put_uint(out, traffic->calls);
		break;
	case COL_BYTES:
		put_uint(out, traffic->bytes);
		break;
	case COL_NAME:
		put_text(out, traffic->name);
		break;
	}
	return true;
}

static void emit(const struct traffic *traffic, void *writer)
{
	writer_row(writer, field, (void *)traffic);
}

static void run(struct cli *cli)
{
	const struct scope *scope = cli_scope();

	options.emit = emit;
	options.context = cli->writer;
	if (scope)
		cli_observe(meter_open(scope, &options));
}

const struct applet io_applet = {
	.name = "io",
	.summary = "count what processes read and write, by file, pipe and socket",
	.synopsis = "[PID... | - | -- COMMAND...]",
	.examples = "  pi-io -p 4242                            a server's traffic, each second\n"
		    "  pi-io -i 1h -s -bytes -n 10 -- make      a build's ten busiest files\n"
		    "  pi-io -a -w op=write -w type=file        who is filling the disk\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.observes = true,
	.columns = columns,
	.run = run,
};
