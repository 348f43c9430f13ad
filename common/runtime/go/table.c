/* What Go's table says of an address: its function, line, inlined calls and frame. */
#include <pi/base/cursor.h>

#include "table.h"

/* The 32-bit words of a function's record. Go 1.20 put another before the last. */
enum {
	RECORD_NAME = 1,
	RECORD_FRAME_SIZES = 4,
	RECORD_FILES,
	RECORD_LINES,
	RECORD_STREAM_COUNT,
	RECORD_UNIT,
	RECORD_WORDS,
};

enum { FLAG_IS_ROOT = 1, FLAG_WRITES_SP = 2 };
/* A record ends with the offsets of further streams and of data. These two tell of inlining. */
enum { STREAM_INLINED_CALL = 2, DATA_INLINED_CALLS = 3 };

struct function {
	const struct go_table *table;
	uint64_t start, end;
	uint32_t words[RECORD_WORDS];
	uint8_t flags, data_count;
	struct str offsets;
};

static void free_table(void *data)
{
	struct go_table *table = data;

	symbols_free(table->symbols);
	free(table->bytes);
	free(table);
}

/* Returns NULL if @file has none. */
static struct go_table *table_of(struct elf_file *file)
{
	struct go_table *table = file->go_cache.data;

	if (!table) {
		table = mem_zalloc(sizeof(*table));
		file->go_cache = (struct elf_cache){ table, free_table };
		if (!go_table_find(file, table)) {
			free(table->bytes);
			*table = (struct go_table){ 0 };
		}
	}
	return table->count ? table : NULL;
}

size_t go_table_size(const struct elf_file *file)
{
	const struct go_table *table = file->go_cache.data;

	return table ? table->size + symbols_size(table->symbols) : 0;
}

/* Returns UINT32_MAX, which is also Go's mark for "none", if @words are too few. */
static uint32_t word_at(struct str words, uint64_t index)
{
	uint64_t word;

	return table_entry(words, 0, index, sizeof(uint32_t), &word) ? (uint32_t)word : UINT32_MAX;
}

/* Returns NULL unless a string starts at @offset. */
static const char *string_at(struct str strings, uint32_t offset)
{
	struct cursor cursor = cursor_at(strings, offset);

	return cursor.has_failed || (offset && strings.ptr[offset - 1]) ? NULL
									: take_c_string(&cursor);
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
	return table->text + word_at(table->functions, 2 * index);
}

static bool read_function(const struct go_table *table, uint64_t index, struct function *function)
{
	struct cursor record =
		cursor_at(table->functions, word_at(table->functions, 2 * index + 1));

	function->table = table;
	function->start = start_of(table, index);
	function->end = start_of(table, index + 1);
	for (size_t i = 0; i < RECORD_WORDS; i++)
		function->words[i] = take32(&record);
	cursor_skip(&record, table->is_before_1_20 ? 1 : 5); /* its first line, and its id */
	function->flags = take_byte(&record);
	cursor_skip(&record, 1);
	function->data_count = take_byte(&record);
	function->offsets = cursor_rest(&record);
	return !record.has_failed && function->start <= function->end;
}

static bool find_function(struct elf_file *file, uint64_t address, struct function *function)
{
	const struct go_table *table = table_of(file);
	uint64_t low = 0, high;

	if (!table || address < start_of(table, 0) || address >= start_of(table, table->count))
		return false;
	for (high = table->count; high - low > 1;) {
		uint64_t middle = low + (high - low) / 2;

		*(start_of(table, middle) <= address ? &low : &high) = middle;
	}
	return read_function(table, low, function);
}

/*
 * A stream gives a value for each address of a function, as pairs of a change and a length of
 * code. Returns a negative number if it has none for @address.
 */
static int32_t value_at(const struct function *function, uint32_t stream, uint64_t address)
{
	struct cursor pairs = cursor_at(function->table->values, stream);
	uint64_t end = function->start;
	uint32_t value = UINT32_MAX;

	for (bool is_first = true; stream; is_first = false) {
		uint32_t change = (uint32_t)take_uleb(&pairs);

		value += (change >> 1) ^ -(change & 1);
		end += take_uleb(&pairs) * function->table->address_step;
		if (pairs.has_failed || (!change && !is_first))
			break;
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

static struct str name_of(const struct function *function)
{
	return str_from(string_at(function->table->names, function->words[RECORD_NAME]));
}

static struct symbol symbol_of(const struct function *function)
{
	return (struct symbol){ .address = function->start,
				.size = function->end - function->start,
				.name = name_of(function),
				.is_code = true };
}

bool go_function_at(struct elf_file *file, uint64_t address, struct symbol *found)
{
	struct function function;

	if (!find_function(file, address, &function))
		return false;
	*found = symbol_of(&function);
	return true;
}

bool go_function_named(struct elf_file *file, struct str name, struct symbol *found)
{
	const struct go_table *table = table_of(file);
	struct function function;

	for (uint64_t i = 0; table && i < table->count && read_function(table, i, &function); i++) {
		*found = symbol_of(&function);
		if (str_equal(found->name, name))
			return true;
	}
	return false;
}

const struct symbols *go_symbols(struct elf_file *file)
{
	struct go_table *table = table_of(file);
	struct function function;

	if (!table || table->symbols)
		return table ? table->symbols : NULL;
	table->symbols = symbols_new();
	for (uint64_t i = 0; i < table->count && read_function(table, i, &function); i++) {
		const struct symbol symbol = symbol_of(&function);

		symbols_add(table->symbols, &symbol);
	}
	symbols_sort(table->symbols);
	return table->symbols;
}

bool go_line(struct elf_file *file, uint64_t address, struct str *path, uint32_t *line)
{
	struct function function;
	int32_t number, index;

	if (!find_function(file, address, &function))
		return false;
	number = value_at(&function, function.words[RECORD_LINES], address);
	index = value_at(&function, function.words[RECORD_FILES], address);
	if (number < 0 || index < 0)
		return false;
	*line = (uint32_t)number;
	*path = str_from(string_at(
		function.table->files,
		word_at(function.table->units, (uint64_t)function.words[RECORD_UNIT] + index)));
	return path->len;
}

const char *go_leave_inlined(struct elf_file *file, uint64_t *address)
{
	/*
	 * An inlined call is some 32-bit words: among them its name, and its place in the caller.
	 */
	static const struct call_format {
		uint8_t words, name, place;
	} old_format = { 5, 3, 4 }, new_format = { 4, 1, 2 };
	const struct call_format *format;
	uint32_t stream_count, calls, call[5];
	struct function function;
	int32_t index;
	size_t size;

	if (!find_function(file, *address, &function))
		return NULL;
	stream_count = function.words[RECORD_STREAM_COUNT];
	if (stream_count <= STREAM_INLINED_CALL || function.data_count <= DATA_INLINED_CALLS)
		return NULL;
	index = value_at(&function, word_at(function.offsets, STREAM_INLINED_CALL), *address);
	calls = word_at(function.offsets, (uint64_t)stream_count + DATA_INLINED_CALLS);
	format = function.table->is_before_1_20 ? &old_format : &new_format;
	size = format->words * sizeof(*call);
	if (index < 0 || calls == UINT32_MAX ||
	    elf_file_read(file, function.table->function_data + calls + (size_t)index * size, call,
			  size) != size)
		return NULL;
	*address = function.start + call[format->place];
	/*
	 * A call comes after the one that it is within, so a damaged table cannot lead in circles.
	 */
	if (value_at(&function, word_at(function.offsets, STREAM_INLINED_CALL), *address) >= index)
		return NULL;
	return string_at(function.table->names, call[format->name]);
}

static enum go_frame_kind kind_of(const struct function *function)
{
	static const struct {
		const char *name;
		enum go_frame_kind kind;
	} special[] = {
		{ "runtime.asyncPreempt", GO_FRAME_INJECTED },
		{ "runtime.sigpanic", GO_FRAME_INJECTED },
		/* It enters the scheduler, and never returns to the goroutine that called it. */
		{ "runtime.mcall", GO_FRAME_ROOT },
		{ "runtime.morestack", GO_FRAME_GROWING },
		{ "runtime.sigtramp", GO_FRAME_DETACHED },
		/* It rewrites its own frame, to look called by the goroutine that called C. */
		{ "runtime.cgocallback", GO_FRAME_DETACHED },
	};
	struct str name = name_of(function);

	for (size_t i = 0; i < ARRAY_SIZE(special); i++)
		if (str_is(name, special[i].name))
			return special[i].kind;
	if (function->flags & FLAG_IS_ROOT)
		return GO_FRAME_ROOT;
	return function->flags & FLAG_WRITES_SP ? GO_FRAME_SWITCHING : GO_FRAME_CALLED;
}

bool go_frame_at(struct elf_file *file, uint64_t address, struct go_frame *frame)
{
	struct function function;

	if (!find_function(file, address, &function))
		return false;
	*frame = (struct go_frame){
		kind_of(&function), value_at(&function, function.words[RECORD_FRAME_SIZES], address)
	};
	return frame->size >= 0;
}

bool go_special_range(struct elf_file *file, struct address_range *range)
{
	const struct go_table *table = table_of(file);
	struct function function;

	*range = (struct address_range){ 0 };
	for (uint64_t i = 0; table && i < table->count && read_function(table, i, &function); i++) {
		if (!(function.flags & FLAG_WRITES_SP))
			continue;
		range->start = range->end ? range->start : function.start;
		range->end = function.end;
	}
	return range->end;
}
