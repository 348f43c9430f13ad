/*
 * Line tables. Each is a program, which is run once when an address first falls in its unit. Only a
 * few of its rows are kept, and a look-up runs on from the nearest.
 */
#include <sys/param.h>

#include "internal.h"

/* Rows are kept this many bytes of program apart, or further if there would be too many. */
enum { SPACING_LEAST = 32, KEPT_ROWS_MAX = 1 << 17 };

struct row {
	uint64_t address;
	uint32_t file, line;
	const uint8_t *next; /* where the program goes on */
};

struct path {
	const char *name; /* or NULL */
	uint64_t directory;
};

struct paths {
	struct path *at;
	size_t len, cap;
};

struct program {
	struct cursor code;
	struct encoding encoding;
	uint8_t address_step, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;
};

struct line_table {
	struct program program;
	struct paths directories, files;
	VEC(struct row) rows;	/* the first of each sequence, and some more */
	struct spans sequences; /* to the index of the first row, and above it their count */
	struct row recent;	/* the last answer, with the address that was asked */
};

/* Before DWARF 5 the lists count from 1, and directory 0 is that of the compilation. */
static void take_old_paths(struct cursor *header, struct line_table *table, const char *directory)
{
	const char *name;

	vec_push(&table->directories, (struct path){ directory, 0 });
	while ((name = take_c_string(header)) && *name)
		vec_push(&table->directories, (struct path){ name, 0 });
	vec_push(&table->files, (struct path){ 0 });
	while ((name = take_c_string(header)) && *name) {
		vec_push(&table->files, (struct path){ name, take_uleb(header) });
		take_uleb(header); /* its time */
		take_uleb(header); /* its size */
	}
}

static void take_paths(struct cursor *header, const struct unit *unit, struct encoding encoding,
		       struct paths *paths)
{
	struct {
		uint64_t content, form;
	} formats[UINT8_MAX];
	uint8_t format_count = take_byte(header);
	uint64_t count;

	for (size_t i = 0; i < format_count; i++) {
		formats[i].content = take_uleb(header);
		formats[i].form = take_uleb(header);
	}
	count = take_uleb(header);
	if (count > cursor_left(header))
		cursor_fail(header);
	for (; count && !header->has_failed; count--) {
		struct path path = { 0 };
		struct form_value value;

		for (size_t i = 0; i < format_count; i++) {
			take_form(header, encoding, formats[i].form, &value);
			if (formats[i].content == DW_LNCT_path)
				path.name = form_string(unit, &value);
			if (formats[i].content == DW_LNCT_directory_index)
				path.directory = value.number;
		}
		vec_push(paths, path);
	}
}

static bool take_header(const struct unit *unit, struct program *program, struct line_table *table)
{
	struct cursor section = cursor_at(unit->debug->sections[DEBUG_LINE], unit->lines_offset);
	struct encoding *encoding = &program->encoding;
	struct cursor *code = &program->code, header;
	uint64_t version;

	*encoding = unit->encoding;
	*code = take_unit(&section, &encoding->offset_size);
	version = take_uint(code, 2);
	if (version < 2 || version > 5 || !debug_spend(unit->debug, cursor_left(code)))
		return false;
	cursor_skip(code, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	header = take_part(code, take_uint(code, encoding->offset_size));
	program->address_step = take_byte(&header);
	cursor_skip(&header, version >= 4 ? 2 : 1); /* operations to an instruction, and is_stmt */
	program->line_base = (int8_t)take_byte(&header);
	program->line_range = take_byte(&header);
	program->opcode_base = take_byte(&header);
	program->operand_counts = header.at;
	cursor_skip(&header, (uint64_t)program->opcode_base - 1);
	if (version >= 5) {
		take_paths(&header, unit, *encoding, &table->directories);
		take_paths(&header, unit, *encoding, &table->files);
	} else {
		take_old_paths(&header, table, unit->directory);
	}
	return !header.has_failed && program->line_range;
}

/* Returns false at the end of the sequence. */
static bool run_extended(struct cursor *code, struct row *row)
{
	struct cursor operation = take_part(code, take_uleb(code));
	uint8_t opcode = take_byte(&operation);

	if (opcode == DW_LNE_set_address && cursor_left(&operation) <= sizeof(row->address))
		row->address = take_uint(&operation, cursor_left(&operation));
	return opcode != DW_LNE_end_sequence && !code->has_failed;
}

/* Steps @row to the next of its sequence. At the end, leaves it the last address and fails. */
static inline bool next_row(const struct program *program, struct cursor *code, struct row *row)
{
	for (;;) {
		unsigned int opcode = take_byte(code), special = opcode - program->opcode_base;

		if (opcode >= program->opcode_base) {
			row->address += special / program->line_range * program->address_step;
			row->line += program->line_base + special % program->line_range;
			return true;
		}
		switch (opcode) {
		case 0:
			if (!run_extended(code, row))
				return false;
			break;
		case DW_LNS_copy:
			return true;
		case DW_LNS_advance_pc:
			row->address += take_uleb(code) * program->address_step;
			break;
		case DW_LNS_advance_line:
			row->line += (uint32_t)take_leb(code, true);
			break;
		case DW_LNS_set_file:
			row->file = (uint32_t)take_uleb(code);
			break;
		case DW_LNS_const_add_pc:
			row->address += (UINT8_MAX - program->opcode_base) / program->line_range *
					program->address_step;
			break;
		case DW_LNS_fixed_advance_pc:
			row->address += take_uint(code, 2);
			break;
		default:
			for (size_t i = 0; i < program->operand_counts[opcode - 1]; i++)
				take_uleb(code);
		}
	}
}

static struct cursor code_after(const struct line_table *table, const struct row *row)
{
	return (struct cursor){ row->next, table->program.code.end, false };
}

/* Runs the sequence that starts at @code, and returns the code that follows it. */
static struct cursor add_sequence(struct line_table *table, struct cursor code,
				  const struct debug *debug)
{
	size_t spacing = MAX(SPACING_LEAST, debug->sections[DEBUG_LINE].len / KEPT_ROWS_MAX);
	struct row row = { .file = 1, .line = 1 };
	size_t first = table->rows.len;
	const uint8_t *kept = NULL;
	uint64_t highest = 0;

	while (next_row(&table->program, &code, &row)) {
		if (row.address >= highest && (!kept || (size_t)(code.at - kept) >= spacing)) {
			kept = code.at;
			vec_push(&table->rows,
				 (struct row){ row.address, row.file, row.line, kept });
		}
		highest = MAX(highest, row.address);
	}
	if (kept && !code.has_failed && debug_is_live(debug, table->rows.at[first].address))
		spans_add(&table->sequences, table->rows.at[first].address, row.address,
			  (uint64_t)(table->rows.len - first) << 32 | first);
	else
		table->rows.len = first;
	return code;
}

void unit_open_lines(struct unit *unit)
{
	unit->lines = mem_zalloc(sizeof(*unit->lines));
	if (!unit->has_lines || !take_header(unit, &unit->lines->program, unit->lines))
		unit->lines->program.code = cursor_of(STR(""));
	vec_trim(&unit->lines->files);
}

void unit_run_lines(const struct unit *unit)
{
	struct line_table *table = unit->lines;

	for (struct cursor code = table->program.code; cursor_left(&code);)
		code = add_sequence(table, code, unit->debug);
	vec_trim(&table->rows);
	vec_trim(&table->sequences);
	spans_sort(&table->sequences, NULL, NULL);
}

static struct line_table *lines_of(struct unit *unit)
{
	if (!unit->lines) {
		unit_open_lines(unit);
		unit_run_lines(unit);
	}
	return unit->lines;
}

static const struct row *first_row(const struct line_table *table, const struct span *sequence)
{
	return &table->rows.at[(uint32_t)sequence->value];
}

/* The last row of @sequence that is at or below @address. One that goes backwards is ignored. */
static struct row row_at(const struct line_table *table, const struct span *sequence,
			 uint64_t address)
{
	const struct row *kept = first_row(table, sequence);
	struct row best, row;
	struct cursor code;

	best = kept[count_at_or_below(kept, sequence->value >> 32, sizeof(*kept), address) - 1];
	code = code_after(table, &best);
	for (row = best; next_row(&table->program, &code, &row) && row.address <= address;)
		if (row.address >= best.address)
			best = row;
	return best;
}

void unit_add_line_boundaries(struct unit *unit, struct addresses *boundaries)
{
	const struct line_table *table = lines_of(unit);

	spans_add_boundaries(&table->sequences, boundaries);
	vec_foreach(sequence, &table->sequences) {
		struct row row = *first_row(table, sequence), last = row;
		struct cursor code = code_after(table, &row);

		for (; next_row(&table->program, &code, &row); last = row)
			if (row.address != boundaries->at[boundaries->len - 1] &&
			    (row.line != last.line || row.file != last.file ||
			     row.address < last.address))
				vec_push(boundaries, row.address);
	}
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

static bool put_path(struct buf *path, const struct line_table *table, uint64_t index)
{
	const struct path *file = index < table->files.len ? &table->files.at[index] : NULL;
	size_t start = path ? path->len : 0;

	if (!file || !file->name || file->directory >= table->directories.len)
		return false;
	if (!path)
		return true;
	if (file->directory)
		join(path, start, table->directories.at[0].name);
	join(path, start, table->directories.at[file->directory].name);
	join(path, start, file->name);
	return true;
}

/* A file can be listed twice. */
static bool is_same_file(const struct line_table *table, uint64_t a, uint64_t b)
{
	return a < table->files.len && b < table->files.len &&
	       str_equal(str_from(table->files.at[a].name), str_from(table->files.at[b].name));
}

static bool is_folded_with_previous(const struct line_table *table, const struct span *sequence)
{
	return sequence > table->sequences.at && sequence[-1].start == sequence->start &&
	       sequence[-1].end == sequence->end;
}

/*
 * Functions that a linker has folded each keep their lines. Of the sequences that end with @last,
 * this returns the one that opens nearest to the declaration of the function at that address.
 */
static const struct span *choose_sequence(const struct unit *unit, const struct span *last)
{
	const struct line_table *table = unit->lines;
	uint64_t line, file = 0, least = UINT64_MAX;
	const struct span *best = last;
	struct die function, of_file;

	if (!function_entry_at(unit->debug, last->start, &function))
		return last;
	of_file = function;
	if (!die_inherit(&function, AT_DECL_LINE) || !die_number(&function, AT_DECL_LINE, &line))
		return last;
	if (die_inherit(&of_file, AT_DECL_FILE))
		die_number(&of_file, AT_DECL_FILE, &file);
	for (const struct span *sequence = last;; sequence--) {
		/* A sequence opens in the function itself, and not in an inlined one. */
		const struct row *opening = first_row(table, sequence);
		uint64_t distance = (uint32_t)(opening->line - line) +
				    ((uint64_t)!is_same_file(table, opening->file, file) << 32);

		if (distance <= least) {
			least = distance;
			best = sequence;
		}
		if (!is_folded_with_previous(table, sequence))
			return best;
	}
}

bool debug_file_name(struct debug *debug, uint64_t address, uint64_t number, struct buf *path)
{
	struct unit *unit = debug_unit_of_code(debug, address);

	return unit && put_path(path, lines_of(unit), number);
}

bool debug_line(struct debug *debug, uint64_t address, struct buf *path, uint32_t *line)
{
	struct unit *unit = debug_unit_of_code(debug, address);
	struct line_table *table = unit ? lines_of(unit) : NULL;

	if (!table)
		return false;
	if (!table->recent.next || table->recent.address != address) {
		const struct span *sequence = spans_find(&table->sequences, address, NULL);

		if (!sequence)
			return false;
		if (is_folded_with_previous(table, sequence))
			sequence = choose_sequence(unit, sequence);
		table->recent = row_at(table, sequence, address);
		table->recent.address = address;
	}
	*line = table->recent.line;
	return put_path(path, table, table->recent.file);
}
