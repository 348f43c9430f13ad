#include <unistd.h>

#include <pi/base/escape.h>
#include <pi/rows/mapping.h>

static const enum column_id usage_columns[USAGE_KINDS] = {
	[USAGE_RSS] = COL_RSS,	       [USAGE_PSS] = COL_PSS,	[USAGE_PRIVATE] = COL_PRIVATE,
	[USAGE_DIRTY] = COL_DIRTY,     [USAGE_SWAP] = COL_SWAP, [USAGE_HUGE] = COL_HUGE,
	[USAGE_HUGETLB] = COL_HUGETLB,
};

void mapping_columns(struct columns *offered, enum mapping_unit unit)
{
	if (unit == BY_PROCESS) {
		columns_add(offered, "pid size rss pss private dirty swap huge hugetlb comm",
			    "same_as");
		return;
	}
	columns_add(offered, "pid start end size perms offset kind path", "");
	columns_add(offered, unit == BY_PAGE_RUN ? "pages" : "",
		    unit == BY_PAGE_RUN ? "" : "rss pss private dirty swap huge hugetlb");
	columns_add(offered, "", "flags device inode deleted build_id comm");
}

struct mapping_rows {
	struct writer *writer;
	const struct mapping_options *options;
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

static void put_build_id(struct buf *out, struct mapping_rows *rows)
{
	const struct map *code = maps_code_of(&rows->maps, rows->map);
	struct place place;

	if (!code)
		return;
	if (!rows->space.snapshots)
		space_add_snapshot(&rows->space, &rows->maps, NULL, NULL);
	/* The middle, since a mapping's first page may begin with the end of another segment. */
	space_locate(&rows->space, code->start + (code->end - code->start) / 2, &place);
	if (place.mapped && place.mapped->file)
		put_hex_bytes(out, place.mapped->file->id.bytes, place.mapped->file->id.len);
}

static void put_map_field(struct buf *out, int column, struct mapping_rows *rows)
{
	const struct map *map = rows->map;

	switch (column) {
	case COL_START:
		put_hex(out, rows->range.start);
		break;
	case COL_END:
		put_hex(out, rows->range.end);
		break;
	case COL_PAGES:
		buf_add_text(out, rows->range.is_swapped ? "swapped" : "resident");
		break;
	case COL_PERMS:
		buf_add(out, (struct str){ map->perms, sizeof(map->perms) });
		break;
	case COL_OFFSET:
		put_hex(out, map->offset + (map->inode ? rows->range.start - map->start : 0));
		break;
	case COL_KIND:
		buf_add_text(out, map_kind_name(map->kind));
		break;
	case COL_PATH:
		put_text(out, map->name);
		break;
	case COL_FLAGS:
		put_name(out, rows->maps.details.at[map - rows->maps.at].flags);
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
		put_build_id(out, rows);
		break;
	default:
		break;
	}
}

static bool field(struct buf *out, int column, void *context)
{
	struct mapping_rows *rows = context;

	switch (column) {
	case COL_PID:
		put_int(out, rows->process->pid);
		break;
	case COL_COMM:
		if (process_stat(rows->process))
			put_name(out, rows->process->stat.comm);
		break;
	case COL_SIZE:
		if (rows->range.end)
			put_uint(out, rows->range.end - rows->range.start);
		break;
	case COL_SAME_AS:
		if (rows->same_as)
			put_int(out, rows->same_as);
		break;
	default:
		for (int kind = 0; kind < USAGE_KINDS && rows->usage; kind++)
			if ((int)usage_columns[kind] == column)
				put_uint(out, rows->usage->bytes[kind]);
		if (rows->map)
			put_map_field(out, column, rows);
	}
	return true;
}

static int write_total(struct mapping_rows *rows, struct process *process)
{
	struct usage usage;
	int err = process_usage(process, &usage);

	rows->process = process;
	/* Memory that two processes have as one counts for the first, so that totals add up. */
	rows->same_as = err ? 0 : sharers_add(&rows->sharers, process);
	rows->usage = err || rows->same_as ? NULL : &usage;
	if (!rows->usage || !process_vsz(process, &rows->range.end))
		rows->range.end = 0;
	if (!process->is_gone)
		writer_row(rows->writer, field, rows);
	rows->usage = NULL;
	return err;
}

static void write_range(const struct page_run *range, void *context)
{
	struct mapping_rows *rows = context;
	bool is_wanted = !rows->options->addresses.len;

	vec_foreach(address, &rows->options->addresses)
		is_wanted |= *address >= range->start && *address < range->end;
	if (!is_wanted)
		return;
	rows->range = *range;
	rows->has_found = true;
	writer_row(rows->writer, field, rows);
}

static int write_ranges(struct mapping_rows *rows, struct process *process)
{
	const bool wants_pages = rows->options->unit == BY_PAGE_RUN;
	int err = maps_read(&rows->maps, process), pagemap = -1;

	if (!err && wants_pages && rows->maps.len) {
		pagemap = pages_open(process);
		err = pagemap < 0 ? pagemap : 0;
	}
	rows->process = process;
	rows->space.pid = process->pid;
	for (size_t i = 0; i < rows->maps.len && !err && !writer_is_done(rows->writer); i++) {
		const struct map *map = rows->map = &rows->maps.at[i];

		rows->usage = rows->maps.wants_details ? &rows->maps.details.at[i].usage : NULL;
		if (wants_pages)
			err = process_check_error(
				process,
				pages_each_run(pagemap, map->start, map->end, write_range, rows));
		else
			write_range(&(struct page_run){ map->start, map->end, false }, rows);
	}
	if (pagemap >= 0)
		close(pagemap);
	space_clear(&rows->space);
	return err;
}

struct mapping_rows *mapping_rows_new(struct writer *writer, const struct mapping_options *options)
{
	struct mapping_rows *rows = mem_zalloc(sizeof(*rows));

	rows->writer = writer;
	rows->options = options;
	rows->maps.wants_details = writer_needs(writer, COL_FLAGS);
	for (int kind = 0; kind < USAGE_KINDS; kind++)
		rows->maps.wants_details |= writer_needs(writer, usage_columns[kind]);
	rows->space.objects = objects_new(NULL);
	return rows;
}

int mapping_rows_write(struct process *process, void *context)
{
	struct mapping_rows *rows = context;

	return rows->options->unit == BY_PROCESS ? write_total(rows, process)
						 : write_ranges(rows, process);
}

bool mapping_rows_found(const struct mapping_rows *rows)
{
	return rows->has_found;
}

void mapping_rows_free(struct mapping_rows *rows)
{
	objects_free(rows->space.objects);
	sharers_free(&rows->sharers);
	maps_free(&rows->maps);
	free(rows);
}
