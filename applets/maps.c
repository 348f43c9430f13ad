/* pi-maps: a row for each mapping. */
#include <pi/cli.h>
#include <pi/escape.h>
#include <pi/maps.h>

struct row {
	struct writer *writer;
	struct maps maps;
	pid_t pid;
	const struct map *map;
};

static void columns(struct columns *offered)
{
	columns_add(offered, "pid start end size perms offset kind path", "");
}

static bool field(struct buf *out, int column, void *context)
{
	const struct row *row = context;
	const struct map *map = row->map;

	switch (column) {
	case COL_PID:
		put_int(out, row->pid);
		break;
	case COL_START:
		put_hex(out, map->start);
		break;
	case COL_END:
		put_hex(out, map->end);
		break;
	case COL_SIZE:
		put_uint(out, map->end - map->start);
		break;
	case COL_PERMS:
		buf_add(out, (struct str){ map->perms, sizeof(map->perms) });
		break;
	case COL_OFFSET:
		put_hex(out, map->offset);
		break;
	case COL_KIND:
		buf_add_text(out, map_kind_name(map->kind));
		break;
	case COL_PATH:
		put_text(out, map->name);
		break;
	}
	return true;
}

static int visit(struct process *process, void *context)
{
	struct row *row = context;
	int err = maps_read(&row->maps, process);

	row->pid = process->pid;
	vec_foreach(map, &row->maps) {
		row->map = map;
		writer_row(row->writer, field, row);
	}
	return err;
}

static void run(struct cli *cli)
{
	struct row row = { .writer = cli->writer };

	cli_each_target("mappings", visit, &row);
	maps_free(&row.maps);
}

const struct applet maps_applet = {
	.name = "maps",
	.summary = "list the memory mappings of processes",
	.synopsis = "[PID... | -]",
	.examples = "  pi-maps 4242                                  one process\n"
		    "  pi-ps --name postgres | pi-maps -w kind=lib   the libraries of many\n"
		    "  pi-maps 4242 | pi-top kind --sum size         address space by kind\n",
	.input = INPUT_TARGETS,
	.columns = columns,
	.run = run,
};
