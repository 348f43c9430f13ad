/* The tables in which libjvm describes its own structs, for the sake of debuggers. */
#include <errno.h>
#include <sys/param.h>

#include "internal.h"

enum {
	VERSION_OLDEST = 11,
	VERSION_NEWEST = 25,
	ENTRIES_MAX = 8192,
	NAME_SIZE_MAX = 256,
	STRUCT_SIZE_MAX = 4096,
	HEAPS_MAX = 8,
	SEGMENT_BITS_MAX = 16,
};

enum table_symbol {
	STRUCTS,
	STRUCT_STRIDE,
	STRUCT_TYPE,
	STRUCT_NAME,
	STRUCT_MEMBER_TYPE,
	STRUCT_IS_STATIC,
	STRUCT_OFFSET,
	STRUCT_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
};

static const char *const symbol_names[TABLE_SYMBOLS] = {
	[STRUCTS] = "gHotSpotVMStructs",
	[STRUCT_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[STRUCT_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[STRUCT_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[STRUCT_MEMBER_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
	[STRUCT_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[STRUCT_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[STRUCT_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[TYPES] = "gHotSpotVMTypes",
	[TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

static const struct wanted {
	const char *names;
	bool is_required;
} wanted[MEMBERS] = {
#define REQUIRED(id, names) [id] = { names, true },
#define OPTIONAL(id, names) [id] = { names, false },
#include "members.def"
};

struct reading {
	struct remote *remote;
	uint64_t values[TABLE_SYMBOLS];
	struct dict entries; /* the address of each, by "Type" or by "Type::member" */
	struct buf name;
};

bool tables_find(uint64_t *symbols, const struct runtime_load *load)
{
	struct address_range extent;

	for (size_t i = 0; i < TABLE_SYMBOLS; i++) {
		if (elf_file_export(load->file, symbol_names[i], &extent))
			symbols[i] = extent.start + load->bias;
		else if (i == STRUCTS)
			return false;
	}
	return true;
}

static uint64_t column_of(struct reading *reading, uint64_t entry, enum table_symbol column)
{
	return remote_pointer(reading->remote, entry + reading->values[column]);
}

static bool append_name(struct reading *reading, uint64_t entry, enum table_symbol column)
{
	return remote_append_text(reading->remote, column_of(reading, entry, column), NAME_SIZE_MAX,
				  &reading->name);
}

/* An entry with no name ends a table. */
static void index_table(struct reading *reading, bool is_of_types)
{
	uint64_t entry = reading->values[is_of_types ? TYPES : STRUCTS];

	for (size_t i = 0; i < ENTRIES_MAX; i++) {
		reading->name.len = 0;
		if (!append_name(reading, entry, is_of_types ? TYPE_NAME : STRUCT_TYPE))
			break;
		if (!is_of_types) {
			buf_add(&reading->name, STR("::"));
			append_name(reading, entry, STRUCT_NAME);
		}
		memcpy(dict_enter(&reading->entries, buf_str(&reading->name), sizeof(entry))->value,
		       &entry, sizeof(entry));
		entry += reading->values[is_of_types ? TYPE_STRIDE : STRUCT_STRIDE];
	}
}

/* Returns 0 for a type that is missing, or too large to be one that we want. */
static uint64_t size_of_type(struct reading *reading, struct str name)
{
	const uint64_t *entry = dict_get(&reading->entries, name);
	uint64_t size = entry ? column_of(reading, *entry, TYPE_SIZE) : 0;

	return str_ends(name, "*") ? WORD : size <= STRUCT_SIZE_MAX ? size : 0;
}

static struct member find_member(struct reading *reading, struct str name)
{
	const uint64_t *entry = dict_get(&reading->entries, name);
	uint64_t size;
	bool is_static;

	if (!str_has(name, ':')) {
		size = size_of_type(reading, name);
		return (struct member){ size, size != 0 };
	}
	if (!entry)
		return (struct member){ 0 };
	/* A pointer to anything may be listed with no type. */
	reading->name.len = 0;
	size = append_name(reading, *entry, STRUCT_MEMBER_TYPE)
		       ? size_of_type(reading, buf_str(&reading->name))
		       : WORD;
	is_static = (uint32_t)column_of(reading, *entry, STRUCT_IS_STATIC);
	return (struct member){ column_of(reading, *entry,
					  is_static ? STRUCT_ADDRESS : STRUCT_OFFSET),
				(uint8_t)MIN(size, WORD) };
}

/* Returns the names of a member that is required and missing, or NULL. */
static const char *read_tables(struct jvm *jvm)
{
	struct reading reading = { .remote = jvm->remote };
	const char *missing = NULL;

	for (size_t i = 0; i < TABLE_SYMBOLS; i++)
		reading.values[i] = remote_pointer(jvm->remote, jvm->table_symbols[i]);
	index_table(&reading, true);
	index_table(&reading, false);
	for (enum member_id id = 0; id < MEMBERS; id++) {
		for (struct str names = str_from(wanted[id].names);
		     names.len && !has_member(jvm, id);)
			jvm->members[id] = find_member(&reading, str_word(&names));
		if (!missing && wanted[id].is_required && !has_member(jvm, id))
			missing = wanted[id].names;
	}
	dict_clear(&reading.entries, NULL);
	buf_free(&reading.name);
	return missing;
}

static bool is_readable(struct jvm *jvm)
{
	uint64_t word;

	errno = 0;
	if (remote_read(jvm->remote, jvm->table_symbols[STRUCTS], &word, sizeof(word)))
		return true;
	if (errno == EPERM) {
		runtime_note_once(
			"no Java frames: reading a JVM takes the right to ptrace it; see procinspect-access(7)");
		jvm->state = JVM_UNKNOWN;
	}
	return false;
}

static void learn_layout(struct jvm *jvm)
{
	const char *missing = read_tables(jvm);
	struct str names = str_from(missing);

	/* Tables that were cut short by the end of the process say nothing of its layout. */
	if (!is_readable(jvm)) {
		memset(jvm->members, 0, sizeof(jvm->members));
		return;
	}
	jvm->state = missing ? JVM_UNKNOWN : JVM_STARTING;
	names = str_word(&names);
	if (missing)
		runtime_note_once(
			"no Java frames: %s lacks %.*s, so it is not HotSpot %d to %d as we know it",
			jvm->path, STR_ARG(names), VERSION_OLDEST, VERSION_NEWEST);
}

/* The JVM makes all its heaps before it runs any generated code. */
static void find_heaps(struct jvm *jvm)
{
	uint64_t list = read_member(jvm, 0, CODE_HEAPS);
	uint64_t items = read_member(jvm, list, ARRAY_ITEMS);
	uint64_t count = read_member(jvm, list, ARRAY_LENGTH);

	for (size_t i = 0; i < MIN(count, HEAPS_MAX); i++) {
		uint64_t heap = remote_pointer(jvm->remote, items + i * WORD);
		uint64_t memory = heap + layout_of(jvm, HEAP_MEMORY);
		uint64_t bits = read_member(jvm, heap, HEAP_SEGMENT_BITS);

		vec_push(&jvm->heaps,
			 (struct code_heap){ read_member(jvm, memory, SPACE_START),
					     read_member(jvm, memory, SPACE_END),
					     read_member(jvm,
							 heap + layout_of(jvm, HEAP_SEGMENT_MAP),
							 SPACE_START),
					     (uint8_t)MIN(bits, SEGMENT_BITS_MAX) });
	}
}

static bool flag_is_set(const struct jvm *jvm, const char *wanted_name)
{
	uint64_t flag = read_member(jvm, 0, FLAGS), count = read_member(jvm, 0, FLAG_COUNT);
	struct buf name = { 0 };
	bool is_set = false;

	for (size_t i = 0; i < MIN(count, ENTRIES_MAX); i++, flag += layout_of(jvm, SIZEOF_FLAG)) {
		name.len = 0;
		remote_append_text(jvm->remote, read_member(jvm, flag, FLAG_NAME), NAME_SIZE_MAX,
				   &name);
		if (str_is(buf_str(&name), wanted_name)) {
			is_set = remote_number(jvm->remote, read_member(jvm, flag, FLAG_VALUE), 1);
			break;
		}
	}
	buf_free(&name);
	return is_set;
}

static void await_start(struct jvm *jvm)
{
	jvm->version = (uint32_t)read_member(jvm, 0, VERSION);
	if (!jvm->version)
		return;
	if (jvm->version < VERSION_OLDEST || jvm->version > VERSION_NEWEST) {
		runtime_note_once("no Java frames: %s is HotSpot %u, and we know %d to %d",
				  jvm->path, jvm->version, VERSION_OLDEST, VERSION_NEWEST);
		jvm->state = JVM_UNKNOWN;
		return;
	}
	find_heaps(jvm);
	if (!jvm->heaps.len)
		return;
	jvm->records_all_points = flag_is_set(jvm, "DebugNonSafepoints");
	jvm->state = JVM_READY;
}

bool jvm_is_ready(struct jvm *jvm)
{
	if (jvm->state == JVM_UNREAD && is_readable(jvm))
		learn_layout(jvm);
	if (jvm->state == JVM_STARTING)
		await_start(jvm);
	return jvm->state == JVM_READY;
}
