/* Line tables, each decoded when an address first falls in its unit. */
#include "dwarf-internal.h"

struct row {
	uint64_t address;
	uint32_t file, line;
};

struct path {
	const char *name; /* or NULL */
	uint64_t directory;
};

struct paths {
	struct path *at;
	size_t len, cap;
};

struct line_table {
	struct paths directories, files;
	VEC(struct row) rows;
	struct spans sequences; /* to the index of the first row, and above it their count */
};

struct program {
	struct scan code;
	struct encoding encoding;
	uint8_t address_step, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;
};

/* Before DWARF 5 the lists count from 1, and directory 0 is that of the compilation. */
static void scan_old_paths(struct scan *header, struct line_table *table, const char *directory)
{
	const char *name;

	vec_push(&table->directories, (struct path){ directory, 0 });
	while ((name = scan_string(header)) && *name)
		vec_push(&table->directories, (struct path){ name, 0 });
	vec_push(&table->files, (struct path){ 0 });
	while ((name = scan_string(header)) && *name) {
		vec_push(&table->files, (struct path){ name, scan_uleb(header) });
		scan_uleb(header); /* its time */
		scan_uleb(header); /* its size */
	}
}

static void scan_paths(struct scan *header, const struct unit *unit, struct encoding encoding,
		       struct paths *paths)
{
	struct {
		uint64_t content, form;
	} formats[UINT8_MAX];
	uint8_t format_count = scan_byte(header);
	uint64_t count;

	for (size_t i = 0; i < format_count; i++) {
		formats[i].content = scan_uleb(header);
		formats[i].form = scan_uleb(header);
	}
	count = scan_uleb(header);
	if (count > scan_left(header))
		scan_fail(header);
	for (; count && !header->has_failed; count--) {
		struct path path = { 0 };
		struct form_value value;

		for (size_t i = 0; i < format_count; i++) {
			scan_form(header, encoding, formats[i].form, &value);
			if (formats[i].content == DW_LNCT_path)
				path.name = form_string(unit, &value);
			if (formats[i].content == DW_LNCT_directory_index)
				path.directory = value.number;
		}
		vec_push(paths, path);
	}
}

static bool scan_header(const struct unit *unit, struct program *program, struct line_table *table)
{
	struct scan section = scan_from(unit->debug->sections[DEBUG_LINE], unit->lines_offset);
	struct encoding *encoding = &program->encoding;
	struct scan *code = &program->code, header;
	uint64_t version;

	*encoding = unit->encoding;
	*code = scan_unit(&section, &encoding->offset_size);
	version = scan_uint(code, 2);
	if (version < 2 || version > 5 || !debug_spend(unit->debug, scan_left(code)))
		return false;
	scan_skip(code, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	header = scan_part(code, scan_uint(code, encoding->offset_size));
	program->address_step = scan_byte(&header);
	scan_skip(&header, version >= 4 ? 2 : 1); /* operations to an instruction, and is_stmt */
	program->line_base = (int8_t)scan_byte(&header);
	program->line_range = scan_byte(&header);
	program->opcode_base = scan_byte(&header);
	program->operand_counts = header.at;
	scan_skip(&header, (uint64_t)program->opcode_base - 1);
	if (version >= 5) {
		scan_paths(&header, unit, *encoding, &table->directories);
		scan_paths(&header, unit, *encoding, &table->files);
	} else {
		scan_old_paths(&header, table, unit->directory);
	}
	return !header.has_failed && program->line_range;
}

/* Keeps only what changes an answer: the last row at an address, and only if it differs. */
static void add_row(struct line_table *table, size_t first, struct row row)
{
	const struct row *last;

	if (table->rows.len > first && table->rows.at[table->rows.len - 1].address == row.address)
		table->rows.len--;
	last = table->rows.len > first ? &table->rows.at[table->rows.len - 1] : NULL;
	if (last &&
	    (row.address < last->address || (last->file == row.file && last->line == row.line)))
		return;
	if (table->rows.len == table->rows.cap)
		vec_reserve(&table->rows, table->rows.len + 1);
	table->rows.at[table->rows.len++] = row;
}

/* Returns false at the end of the sequence. */
static bool run_extended(struct scan *code, struct row *row)
{
	struct scan operation = scan_part(code, scan_uleb(code));
	uint8_t opcode = scan_byte(&operation);

	if (opcode == DW_LNE_set_address && scan_left(&operation) <= sizeof(row->address))
		row->address = scan_uint(&operation, scan_left(&operation));
	return opcode != DW_LNE_end_sequence && !code->has_failed;
}

/* Adds the rows of one sequence, and returns the address at which it ends. */
static uint64_t run_sequence(struct program *program, struct line_table *table)
{
	struct row row = { .file = 1, .line = 1 };
	struct scan *code = &program->code;
	size_t first = table->rows.len;

	for (;;) {
		unsigned int opcode = scan_byte(code), special = opcode - program->opcode_base;

		if (opcode >= program->opcode_base) {
			row.address += special / program->line_range * program->address_step;
			row.line += program->line_base + special % program->line_range;
			add_row(table, first, row);
			continue;
		}
		switch (opcode) {
		case 0:
			if (!run_extended(code, &row))
				return row.address;
			break;
		case DW_LNS_copy:
			add_row(table, first, row);
			break;
		case DW_LNS_advance_pc:
			row.address += scan_uleb(code) * program->address_step;
			break;
		case DW_LNS_advance_line:
			row.line += (uint32_t)scan_leb(code, true);
			break;
		case DW_LNS_set_file:
			row.file = (uint32_t)scan_uleb(code);
			break;
		case DW_LNS_const_add_pc:
			row.address += (UINT8_MAX - program->opcode_base) / program->line_range *
				       program->address_step;
			break;
		case DW_LNS_fixed_advance_pc:
			row.address += scan_uint(code, 2);
			break;
		default:
			for (size_t i = 0; i < program->operand_counts[opcode - 1]; i++)
				scan_uleb(code);
		}
	}
}

static struct line_table *decode_table(const struct unit *unit)
{
	struct line_table *table = mem_zalloc(sizeof(*table));
	struct program program;

	if (!unit->has_lines || !scan_header(unit, &program, table))
		return table;
	while (scan_left(&program.code)) {
		size_t first = table->rows.len;
		uint64_t end = run_sequence(&program, table), count = table->rows.len - first;

		if (count && !program.code.has_failed &&
		    debug_is_live(unit->debug, table->rows.at[first].address))
			spans_add(&table->sequences, table->rows.at[first].address, end,
				  count << 32 | first);
		else
			table->rows.len = first;
	}
	spans_sort(&table->sequences, NULL, NULL);
	return table;
}

void line_table_free(struct line_table *table)
{
	if (!table)
		return;
	vec_free(&table->directories);
	vec_free(&table->files);
	vec_free(&table->rows);
	spans_free(&table->sequences);
	free(table);
}

/* Goes on from the part of @path after @start, unless @part is absolute. */
static void join(struct buf *path, size_t start, const char *part)
{
	struct str rest = str_from(part);

	if (str_starts(rest, "/"))
		path->len = start;
	if (path->len > start) {
		str_strip_prefix(&rest, "./");
		if (!rest.len || str_is(rest, "."))
			return;
		buf_fill(path, '/', path->data[path->len - 1] != '/');
	}
	buf_add(path, rest);
}

static bool put_path(struct buf *path, const struct line_table *table, uint32_t index)
{
	const struct path *file = index < table->files.len ? &table->files.at[index] : NULL;
	size_t start = path->len;

	if (!file || !file->name || file->directory >= table->directories.len)
		return false;
	if (file->directory)
		join(path, start, table->directories.at[0].name);
	join(path, start, table->directories.at[file->directory].name);
	join(path, start, file->name);
	return true;
}

bool debug_line(struct debug *debug, uint64_t address, struct buf *path, uint32_t *line)
{
	struct unit *unit = debug_unit_of_code(debug, address);
	const struct span *sequence;
	const struct row *rows;

	if (!unit)
		return false;
	if (!unit->lines)
		unit->lines = decode_table(unit);
	sequence = spans_find(&unit->lines->sequences, address, NULL);
	if (!sequence)
		return false;
	rows = &unit->lines->rows.at[(uint32_t)sequence->value];
	rows += count_at_or_below(rows, sequence->value >> 32, sizeof(*rows), address) - 1;
	*line = rows->line;
	return put_path(path, unit->lines, rows->file);
}
