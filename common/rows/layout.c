#include <sys/param.h>

#include <pi/base/escape.h>
#include <pi/proc/proc.h>
#include <pi/report/summary/results.h>
#include <pi/rows/layout.h>

enum { BAR_WIDTH = 10 };

struct layout_input layout_input_of(const struct input *input)
{
	const struct columns *columns = &input->columns;

	return (struct layout_input){
		.input = input,
		.weighing = weighing_find(input),
		.machine = columns_find_id(columns, COL_MACHINE),
		.pid = columns_find_id(columns, COL_PID),
		.tid = columns_find_id(columns, COL_TID),
		.time = columns_find_id(columns, COL_TIME),
		.op = columns_find_id(columns, COL_OP),
		.addr = columns_find_id(columns, COL_ADDR),
	};
}

static struct str text_at(const struct layout_input *from, int at)
{
	return at < 0 ? STR("") : from->input->fields[at];
}

bool layout_read_sample(const struct layout_input *from, struct naming *naming,
			struct layout_sample *sample)
{
	uint64_t machine = from->machine < 0 ? 0 : hash_bytes(text_at(from, from->machine)) << 32;
	struct tally tally;
	decimal time;
	pid_t id;

	if (!weigh_row(&from->weighing, from->input, &tally))
		return false;
	*sample = (struct layout_sample){ .touch = naming_touch(naming),
					  .count = tally.count,
					  .weight = tally.weight,
					  .is_store = str_is(text_at(from, from->op), "store") };
	if (from->op < 0)
		sample->is_store = sample->touch.stores;
	if (parse_pid(text_at(from, from->pid), &id))
		sample->process = machine + id;
	if (parse_pid(text_at(from, from->tid), &id))
		sample->thread = machine + id;
	if (parse_decimal(text_at(from, from->time), &time) && time > 0 && time <= INT64_MAX)
		sample->time = (int64_t)time;
	if (!parse_hex(text_at(from, from->addr), &sample->address))
		sample->address = 0;
	return true;
}

void layout_columns(struct columns *offered, bool suggests, bool has_bars)
{
	/* With a bar, the rest would not fit 80 columns. */
	if (has_bars)
		columns_add(offered, "field field_offset size percent store_percent",
			    "data_type count");
	else
		columns_add(offered,
			    "data_type field field_offset size count percent store_percent", "");
	if (suggests)
		columns_add(offered, has_bars ? "" : "lines_before lines_after",
			    "lines_before lines_after");
	if (has_bars)
		vec_push(offered, bar_column);
}

struct layout_row {
	const struct layout_table *table;
	const struct layout *layout;
	const struct arrangement *declared, *shown;
	decimal hottest; /* the weight of the type's hottest member, which gets a whole bar */

	const struct part *part; /* or NULL for a gap or a boundary */
	const char *label;	 /* of one of those */
	uint64_t offset, size;
};

static void put_heat(struct buf *out, int column, const struct layout_row *row)
{
	const struct heat *heat = &row->part->heat, *total = &row->table->layouts->total;

	if (column == COL_COUNT)
		put_decimal_exact(out, heat->count);
	else if (column == COL_PERCENT)
		put_decimal(out, percent_of(heat->weight, total->weight), 2);
	else if (column == COL_STORE_PERCENT)
		put_decimal(out, percent_of(heat->store_weight, total->store_weight), 2);
}

static bool layout_field(struct buf *out, int column, void *context)
{
	const struct layout_row *row = context;

	switch (column) {
	case COL_DATA_TYPE:
		put_name(out, row->layout->name);
		break;
	case COL_FIELD:
		if (row->part) {
			put_name(out, row->layout->name);
			buf_add_char(out, '.');
		}
		put_escaped(out, str_from(row->part ? row->part->name : row->label));
		break;
	case COL_FIELD_OFFSET:
		put_uint(out, row->offset);
		break;
	case COL_SIZE:
		put_uint(out, row->size);
		break;
	case COL_LINES_BEFORE:
	case COL_LINES_AFTER:
		put_uint(out, (column == COL_LINES_BEFORE ? row->declared : row->shown)->hot_lines);
		break;
	default:
		if (column == bar_column.id)
			put_bar(out,
				percent_of(row->part ? row->part->heat.weight : 0, row->hottest),
				BAR_WIDTH, row->table->has_blocks);
		else if (row->part)
			put_heat(out, column, row);
	}
	return true;
}

static void write_label(struct layout_row row, const char *label, uint64_t offset, uint64_t size)
{
	row.part = NULL;
	row.label = label;
	row.offset = offset;
	row.size = size;
	writer_row(row.table->writer, layout_field, &row);
}

/* Marks the start of the line that @offset is in, unless the last row started in it too. */
static void write_boundary(const struct layout_row *row, uint64_t offset, uint64_t *line)
{
	if (offset / CACHE_LINE_BYTES > *line)
		write_label(*row, "(cache line)", offset / CACHE_LINE_BYTES * CACHE_LINE_BYTES, 0);
	*line = offset / CACHE_LINE_BYTES;
}

/* A compiler leaves a hole by itself. Padding is a gap that the source has to declare. */
static void write_gap(const struct layout_row *row, uint64_t start, uint64_t end,
		      uint32_t alignment, uint64_t *line)
{
	bool is_meant = row->shown != row->declared && roundup(start, alignment) < end;

	if (start >= end)
		return;
	write_boundary(row, start, line);
	write_label(*row, is_meant ? "(padding)" : "(hole)", start, end - start);
}

void layout_write(const struct layout_table *table, const struct layout *layout,
		  const struct arrangement *declared, const struct arrangement *shown)
{
	struct layout_row row = {
		.table = table, .layout = layout, .declared = declared, .shown = shown
	};
	uint64_t end = 0, line = 0;

	vec_foreach(part, &layout->parts)
		row.hottest = MAX(row.hottest, part->heat.weight);
	vec_foreach(placed, &shown->parts) {
		write_gap(&row, end, placed->offset, placed->part->alignment, &line);
		write_boundary(&row, placed->offset, &line);
		row.part = placed->part;
		row.offset = placed->offset;
		row.size = placed->part->size;
		writer_row(table->writer, layout_field, &row);
		end = row.offset + row.size;
	}
	write_gap(&row, end, shown->size, layout->alignment, &line);
}
