/* pi-info: a row for each fact about a process. */
#include <errno.h>

#include <pi/base/escape.h>
#include <pi/cli/cli.h>
#include <pi/proc/info.h>

static VEC(enum info_section) sections;
static bool wants_threads, reveals;

static const struct flag flags[] = {
	{ 'T', "threads", NULL, flag_bool, &wants_threads,
	  "also each thread's pending and blocked signals" },
	{ 0, "reveal", NULL, flag_bool, &reveals, "show values that look like secrets" },
	{ 0 },
};

static void take_section(const char *operand)
{
	struct choice section = { info_section_names, 0 };
	const char *expected = flag_choice(operand, &section);

	if (expected)
		cli_usage_error("'%s': expected a pid or %s", operand, expected);
	vec_push(&sections, (enum info_section)section.chosen);
}

static void columns(struct columns *offered)
{
	columns_add(offered, wants_threads ? "pid tid section key value" : "pid section key value",
		    "comm");
}

struct row {
	struct writer *writer;
	struct process *task;
	enum info_section section;
	struct str key, value;
};

static bool field(struct buf *out, int column, void *context)
{
	const struct row *row = context;

	switch (column) {
	case COL_PID:
		put_int(out, row->task->pid);
		break;
	case COL_TID:
		if (row->task->is_thread)
			put_int(out, row->task->tid);
		break;
	case COL_COMM:
		if (process_stat(row->task))
			put_name(out, row->task->stat.comm);
		break;
	case COL_SECTION:
		buf_add_text(out, info_section_names[row->section]);
		break;
	case COL_KEY:
		put_text(out, row->key);
		break;
	case COL_VALUE:
		put_text(out, row->value);
		break;
	}
	return true;
}

static void take_fact(struct str key, struct str value, void *context)
{
	struct row *row = context;

	row->key = key;
	row->value = value;
	writer_row(row->writer, field, row);
}

static int list_section(struct row *row, struct process *task)
{
	row->task = task;
	return info_read(task, row->section, &(struct info_sink){ take_fact, row, reveals });
}

static void list_threads(struct row *row, struct process *process)
{
	struct process thread = { 0 };
	struct pids tids = { 0 };

	process_threads(process, &tids);
	vec_foreach(tid, &tids)
		if (!process_open_thread(&thread, process, *tid))
			list_section(row, &thread);
	process_free(&thread);
	vec_free(&tids);
}

/* A section that may not be read costs no other. */
static int visit(struct process *process, void *writer)
{
	int worst = 0;

	vec_foreach(section, &sections) {
		struct row row = { .writer = writer, .section = *section };
		int err = list_section(&row, process);

		if (err && err != -ENODATA)
			worst = err;
		if (wants_threads && *section == INFO_SIGNALS)
			list_threads(&row, process);
	}
	return worst;
}

static void run(struct cli *cli)
{
	if (!sections.len)
		for (enum info_section section = 0; section < INFO_SECTIONS; section++)
			vec_push(&sections, section);
	cli_each_target("private facts", visit, cli->writer);
}

const struct applet info_applet = {
	.name = "info",
	.summary =
		"show a process's environment, auxv, signals, limits, namespaces and capabilities",
	.synopsis = "[env|auxv|signals|limits|ns|caps]... [PID... | -]",
	.examples =
		"  pi-info signals -p 4242 -w key=ignored        which signals it ignores\n"
		"  pi-info env --name java -w key=JAVA_HOME      one variable of many processes\n"
		"  pi-info limits -a -w key=nofile_soft -s value   who has few descriptors\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.take_operand = take_section,
	.columns = columns,
	.run = run,
};
