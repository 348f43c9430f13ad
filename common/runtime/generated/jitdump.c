/* Applying a jitdump's records. Linux describes them in jitdump-specification.txt. */
#include <pi/base/cursor.h>
#include <pi/base/spans.h>

#include "jitdump.h"

#define MAGIC 0x4a695444
#define V8_PADDING 0xdeadbeef

enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES };

enum {
	HEADER_SIZE = 40,
	RECORD_HEAD_SIZE = 16,
	RECORD_SIZE_MAX = 64 << 20,
	FUNCTIONS_SIZE_MAX = 256 << 20,
	NAME_SIZE_MAX = 4096,
	FLAG_PROCESSOR_CLOCK = 1,
	/* perf puts an ELF header before the code, and V8 and LLVM add its size to their lines. */
	ELF_HEADER_SIZE = 64,
};

struct line {
	uint64_t offset; /* in the function, where this line starts */
	uint32_t number, file_at;
};

struct jitted {
	uint64_t start, end;
	RB_ENTRY(jitted) node;
	bool is_ambiguous; /* it replaced other code, and nothing says when */
	struct buf text;   /* its name, and then those of its files, each with a NUL */
	VEC(struct line) lines;
};

/* Functions never overlap, so one that overlaps the key is equal to it. */
static int compare_functions(const struct jitted *a, const struct jitted *b)
{
	return a->end <= b->start ? -1 : a->start >= b->end;
}

RB_GENERATE_INTERNAL(jitted_tree, jitted, node, compare_functions, __attribute__((unused)) static)

static struct jitted *overlapping(struct jitdump *dump, uint64_t start, uint64_t end)
{
	struct jitted key = { .start = start, .end = end };

	return start < end ? RB_FIND(jitted_tree, &dump->functions, &key) : NULL;
}

static size_t size_of(const struct jitted *function)
{
	return sizeof(*function) + function->text.cap + function->lines.cap * sizeof(struct line);
}

static void unlink_function(struct jitdump *dump, struct jitted *function)
{
	RB_REMOVE(jitted_tree, &dump->functions, function);
	dump->size -= size_of(function);
}

static void free_function(struct jitted *function)
{
	buf_free(&function->text);
	vec_free(&function->lines);
	free(function);
}

static bool remove_overlapping(struct jitdump *dump, uint64_t start, uint64_t end)
{
	bool has_removed = false;

	for (struct jitted *old; (old = overlapping(dump, start, end)); has_removed = true) {
		unlink_function(dump, old);
		free_function(old);
	}
	return has_removed;
}

/* Takes @function, and puts it in place of what it overlaps. */
static void place(struct jitdump *dump, struct jitted *function, uint64_t start, uint64_t size)
{
	function->start = start;
	function->end = start + size;
	function->is_ambiguous =
		remove_overlapping(dump, start, function->end) && dump->has_other_clock;
	if (function->end <= start || dump->size + size_of(function) > FUNCTIONS_SIZE_MAX) {
		free_function(function);
		return;
	}
	dump->size += size_of(function);
	RB_INSERT(jitted_tree, &dump->functions, function);
}

static uint32_t add_name(struct jitted *function, const char *name)
{
	uint32_t at = (uint32_t)function->text.len;

	buf_add(&function->text, (struct str){ name, strnlen(name, NAME_SIZE_MAX) });
	buf_add_char(&function->text, '\0');
	return at;
}

/*
 * Gives @function the lines that came before it, or none unless they all make sense. If
 * @skipped_size is not 0, each file's name has that size and is left out.
 */
static bool take_lines(const struct jitdump *dump, struct jitted *function, uint64_t start,
		       uint64_t size, size_t skipped_size)
{
	struct cursor record = cursor_of(buf_str(&dump->next_lines));
	struct line line = { 0 };
	const char *last_file = NULL;
	uint64_t count;

	if (take64(&record) != start)
		return false;
	for (count = take64(&record); count; count--) {
		uint64_t address = take64(&record), last_offset = line.offset;
		const char *file;

		if (!last_file && (dump->is_of_v8 || address == start + ELF_HEADER_SIZE))
			start += ELF_HEADER_SIZE;
		line.offset = address - start;
		line.number = take32(&record);
		take32(&record); /* its column */
		cursor_skip(&record, skipped_size);
		file = take_c_string(&record);
		if (!file || line.offset > size || line.offset < last_offset)
			break;
		/* The byte 0xff stands for the file of the line before. */
		if (!last_file || (strcmp(file, last_file) != 0 && strcmp(file, "\xff") != 0)) {
			line.file_at = add_name(function, file);
			last_file = file;
		}
		vec_push(&function->lines, line);
	}
	if (count || cursor_left(&record) >= sizeof(uint64_t))
		function->lines.len = 0;
	return function->lines.len;
}

static bool apply_load(struct jitdump *dump, struct cursor record)
{
	struct jitted *function;
	struct js_name parsed;
	uint64_t start, size;
	const char *name;

	cursor_skip(&record, 2 * sizeof(uint64_t)); /* its process, thread and mapping */
	start = take64(&record);
	size = take64(&record);
	take64(&record); /* its serial number */
	name = take_c_string(&record);
	if (!name)
		return false;
	function = mem_zalloc(sizeof(*function));
	add_name(function, name);
	/* In place of the script's name, V8 often writes as many bytes of freed memory. */
	if (!take_lines(dump, function, start, size, 0) && dump->is_of_v8 &&
	    js_name_parse(str_from(name), &parsed))
		take_lines(dump, function, start, size, parsed.script.len);
	dump->next_lines.len = 0;
	place(dump, function, start, size);
	return true;
}

static bool apply_move(struct jitdump *dump, struct cursor record)
{
	struct jitted *function;
	uint64_t from, to, size;

	cursor_skip(&record, 2 * sizeof(uint64_t));
	from = take64(&record);
	to = take64(&record);
	size = take64(&record);
	if (record.has_failed)
		return false;
	function = overlapping(dump, from, from + 1);
	if (function && function->start == from && !function->is_ambiguous) {
		unlink_function(dump, function);
		place(dump, function, to, size);
	} else {
		remove_overlapping(dump, to, to + size);
	}
	return true;
}

static bool apply_record(struct jitdump *dump, uint32_t kind, struct cursor record)
{
	if (kind == RECORD_LINES) {
		dump->next_lines.len = 0;
		buf_add(&dump->next_lines, cursor_rest(&record));
	}
	return kind == RECORD_LOAD   ? apply_load(dump, record)
	       : kind == RECORD_MOVE ? apply_move(dump, record)
				     : true;
}

/* Returns false if it has not all come yet. */
static bool take_header(struct jitdump *dump)
{
	struct cursor header = cursor_of(buf_str(&dump->unread));
	uint32_t magic = take32(&header), size;

	take32(&header); /* its version */
	size = take32(&header);
	take32(&header); /* its machine */
	dump->is_of_v8 = take32(&header) == V8_PADDING;
	cursor_skip(&header, sizeof(uint32_t) + sizeof(uint64_t)); /* its process and time */
	dump->has_other_clock = take64(&header) & FLAG_PROCESSOR_CLOCK;
	if (header.has_failed)
		return false;
	dump->is_damaged = magic != MAGIC || size < HEADER_SIZE || size > RECORD_SIZE_MAX;
	dump->has_header = dump->is_damaged || size <= dump->unread.len;
	dump->taken = dump->has_header ? size : 0;
	return dump->has_header;
}

static void drop_taken(struct jitdump *dump)
{
	dump->unread.len -= dump->taken;
	memmove(dump->unread.data, dump->unread.data + dump->taken, dump->unread.len);
	dump->taken = 0;
}

bool jitdump_advance(struct jitdump *dump, uint64_t time)
{
	if (!dump->has_header && !take_header(dump))
		return false;
	while (!dump->is_damaged) {
		struct cursor rest = cursor_at(buf_str(&dump->unread), dump->taken), record;
		uint32_t kind = take32(&rest), size = take32(&rest);

		if (take64(&rest) > time && !dump->has_other_clock)
			return true;
		if (!rest.has_failed && (size < RECORD_HEAD_SIZE || size > RECORD_SIZE_MAX))
			break;
		record = take_part(&rest, size - RECORD_HEAD_SIZE);
		if (rest.has_failed) {
			drop_taken(dump);
			return false;
		}
		dump->taken += size;
		dump->is_damaged = !apply_record(dump, kind, record);
	}
	dump->is_damaged = true;
	remove_overlapping(dump, 0, UINT64_MAX);
	return true;
}

bool jitdump_find(struct jitdump *dump, uint64_t address, struct generated_function *found)
{
	const struct jitted *function = overlapping(dump, address, address + 1);
	const struct line *line;
	struct js_name parsed;
	struct str name, file;
	size_t count;

	if (!function || function->is_ambiguous)
		return false;
	count = count_at_or_below(function->lines.at, function->lines.len, sizeof(*line),
				  address - function->start);
	line = count ? &function->lines.at[count - 1] : NULL;
	name = str_from(function->text.data);
	file = str_from(line ? function->text.data + line->file_at : "");
	dump->label.len = 0;
	if (dump->is_of_v8 && js_name_parse(name, &parsed))
		put_js_function(&dump->label, &parsed, file);
	else
		put_source_function(&dump->label, "jit", name, file);
	*found = (struct generated_function){ .extent = { function->start, function->end },
					      .label = buf_str(&dump->label),
					      .line = line ? line->number : 0 };
	return true;
}

void jitdump_free(struct jitdump *dump)
{
	remove_overlapping(dump, 0, UINT64_MAX);
	buf_free(&dump->unread);
	buf_free(&dump->next_lines);
	buf_free(&dump->label);
}
