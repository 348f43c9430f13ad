/* pi-maps: a row for each mapping, run of pages or process. */
#include <unistd.h>

#include <pi/cli.h>
#include <pi/escape.h>
#include <pi/space.h>

static bool wants_total, wants_pages;
static VEC(uint64_t) addresses;

static const char *parse_address(const char *argument, void *to)
{
	uint64_t address;

	(void)to;
	if (!parse_hex(str_from(argument), &address))
		return "a hexadecimal address";
	vec_push(&addresses, address);
	return NULL;
}

static const struct flag flags[] = {
	{ 0, "total", NULL, flag_bool, &wants_total, "one row of totals for each process" },
	{ 0, "at", "ADDRESS", parse_address, NULL, "only the mapping that holds this address" },
	{ 0, "pages", NULL, flag_bool, &wants_pages,
	  "a row for each run of resident or swapped pages" },
	{ 0 },
};

static const enum column_id usage_columns[USAGE_KINDS] = {
	[USAGE_RSS] = COL_RSS,	       [USAGE_PSS] = COL_PSS,	[USAGE_PRIVATE] = COL_PRIVATE,
	[USAGE_DIRTY] = COL_DIRTY,     [USAGE_SWAP] = COL_SWAP, [USAGE_HUGE] = COL_HUGE,
	[USAGE_HUGETLB] = COL_HUGETLB,
};

static void columns(struct columns *offered)
{
	if (wants_total) {
		columns_add(offered, "pid size rss pss private dirty swap huge hugetlb comm",
			    "same_as");
		return;
	}
	columns_add(offered, "pid start end size perms offset kind path", "");
	columns_add(offered, wants_pages ? "pages" : "",
		    wants_pages ? "" : "rss pss private dirty swap huge hugetlb");
	columns_add(offered, "", "flags device inode deleted build_id comm");
}

struct row {
	struct writer *writer;
	struct process *process;
	struct maps maps;
	const struct map *map; /* NULL in a total */
	struct page_run range; /* the mapping, or a part of it */
	const struct usage *usage;
	struct space space; /* for build ids, and empty until one is wanted */
	struct sharers sharers;
	pid_t same_as;
	bool has_found;
};

static void put_build_id(struct buf *out, struct row *row)
{
	const struct map *code = maps_code_of(&row->maps, row->map);
	struct place place;

	if (!code)
		return;
	if (!row->space.snapshots)
		space_add_snapshot(&row->space, &row->maps, NULL, NULL);
	/* The middle, since a mapping's first page may begin with the end of another segment. */
	space_locate(&row->space, code->start + (code->end - code->start) / 2, &place);
	if (place.mapped && place.mapped->file)
		put_hex_bytes(out, place.mapped->file->id.bytes, place.mapped->file->id.len);
}

static void put_map_field(struct buf *out, int column, struct row *row)
{
	const struct map *map = row->map;

	switch (column) {
	case COL_START:
		put_hex(out, row->range.start);
		break;
	case COL_END:
		put_hex(out, row->range.end);
		break;
	case COL_PAGES:
		buf_add_text(out, row->range.is_swapped ? "swapped" : "resident");
		break;
	case COL_PERMS:
		buf_add(out, (struct str){ map->perms, sizeof(map->perms) });
		break;
	case COL_OFFSET:
		put_hex(out, map->offset + (map->inode ? row->range.start - map->start : 0));
		break;
	case COL_KIND:
		buf_add_text(out, map_kind_name(map->kind));
		break;
	case COL_PATH:
		put_text(out, map->name);
		break;
	case COL_FLAGS:
		put_name(out, row->maps.details.at[map - row->maps.at].flags);
		break;
	case COL_DEVICE:
		put_device(out, map->device);
		break;
	case COL_INODE:
		if (map->inode)
			put_uint(out, map->inode);
		break;
	case COL_DELETED:
		put_uint(out, map->is_deleted);
		break;
	case COL_BUILD_ID:
		put_build_id(out, row);
		break;
	default:
		break;
	}
}

static bool field(struct buf *out, int column, void *context)
{
	struct row *row = context;

	switch (column) {
	case COL_PID:
		put_int(out, row->process->pid);
		break;
	case COL_COMM:
		if (process_stat(row->process))
			put_name(out, row->process->stat.comm);
		break;
	case COL_SIZE:
		if (row->range.end)
			put_uint(out, row->range.end - row->range.start);
		break;
	case COL_SAME_AS:
		if (row->same_as)
			put_int(out, row->same_as);
		break;
	default:
		for (int kind = 0; kind < USAGE_KINDS && row->usage; kind++)
			if ((int)usage_columns[kind] == column)
				put_uint(out, row->usage->bytes[kind]);
		if (row->map)
			put_map_field(out, column, row);
	}
	return true;
}

static int visit_total(struct process *process, void *context)
{
	struct row *row = context;
	struct usage usage;
	int err = process_usage(process, &usage);

	row->process = process;
	/* Memory that two processes have as one counts for the first, so that totals add up. */
	row->same_as = err ? 0 : sharers_add(&row->sharers, process);
	row->usage = err || row->same_as ? NULL : &usage;
	if (!row->usage || !process_vsz(process, &row->range.end))
		row->range.end = 0;
	if (!process->is_gone)
		writer_row(row->writer, field, row);
	row->usage = NULL;
	return err;
}

static void visit_range(const struct page_run *range, void *context)
{
	struct row *row = context;
	bool is_wanted = !addresses.len;

	vec_foreach(address, &addresses)
		is_wanted |= *address >= range->start && *address < range->end;
	if (!is_wanted)
		return;
	row->range = *range;
	row->has_found = true;
	writer_row(row->writer, field, row);
}

static int visit(struct process *process, void *context)
{
	struct row *row = context;
	int err = maps_read(&row->maps, process), pagemap = -1;

	if (!err && wants_pages && row->maps.len) {
		pagemap = pages_open(process);
		err = pagemap < 0 ? pagemap : 0;
	}
	row->process = process;
	row->space.pid = process->pid;
	for (size_t i = 0; i < row->maps.len && !err && !writer_is_done(row->writer); i++) {
		const struct map *map = row->map = &row->maps.at[i];

		row->usage = row->maps.wants_details ? &row->maps.details.at[i].usage : NULL;
		if (wants_pages)
			err = process_check_error(
				process,
				pages_each_run(pagemap, map->start, map->end, visit_range, row));
		else
			visit_range(&(struct page_run){ map->start, map->end, false }, row);
	}
	if (pagemap >= 0)
		close(pagemap);
	space_clear(&row->space);
	return err;
}

static void run(struct cli *cli)
{
	struct row row = { .writer = cli->writer,
			   .maps.wants_details = writer_needs(cli->writer, COL_FLAGS) };

	if (wants_total && (wants_pages || addresses.len))
		cli_usage_error("--total goes with neither --pages nor --at");
	for (int kind = 0; kind < USAGE_KINDS; kind++)
		row.maps.wants_details |= writer_needs(cli->writer, usage_columns[kind]);
	row.space.objects = objects_new(NULL);
	cli_each_target("mappings", wants_total ? visit_total : visit, &row);
	if (addresses.len && !row.has_found)
		cli_note_no_match();
	objects_free(row.space.objects);
	sharers_free(&row.sharers);
	maps_free(&row.maps);
}

const struct applet maps_applet = {
	.name = "maps",
	.summary = "list the memory mappings of processes",
	.synopsis = "[PID... | -]",
	.examples =
		"  pi-maps 4242 -o +rss -s -rss -n 5             its five fullest mappings\n"
		"  pi-maps -a -w deleted=1 | pi-top pid path     who still maps a replaced file\n"
		"  pi-maps --name postgres --total               memory, shared pages divided\n"
		"  pi-maps 4242 --at 0x7f3c1a29a2f0              what is at an address\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.columns = columns,
	.run = run,
};
