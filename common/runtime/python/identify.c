/*
 * Telling from a file whether it is CPython, and which. The process need not have started it yet.
 */
#include <sys/param.h>

#include <pi/elf/sections.h>

#include "internal.h"

#define RUNTIME_SECTION ".PyRuntime"

/* A program that embeds CPython need not export it. Its section says when to look further. */
static bool find_symbol(struct elf_file *file, const char *name, struct address_range *extent)
{
	if (elf_file_export(file, name, extent))
		return true;
	if (!elf_file_has_section(file, RUNTIME_SECTION))
		return false;
	vec_foreach(symbol, &elf_file_symbols(file)->all) {
		if (str_is(symbol->name, name)) {
			*extent = (struct address_range){ symbol->address,
							  symbol->address + symbol->size };
			return true;
		}
	}
	return false;
}

static bool has_symbol(struct elf_file *file, const char *name)
{
	return find_symbol(file, name, &(struct address_range){ 0 });
}

/* Returns PY_VERSION_HEX, or 0. Before 3.11 only the functions that a version added tell it. */
static uint32_t find_version(struct elf_file *file, struct str table)
{
	struct address_range symbol;
	uint32_t version = 0;

	if (table.len == PYTHON_TABLE_SIZE && str_starts(table, PYTHON_TABLE_COOKIE))
		memcpy(&version, table.ptr + strlen(PYTHON_TABLE_COOKIE), sizeof(version));
	else if (find_symbol(file, "Py_Version", &symbol))
		elf_file_read(file, symbol.start, &version, sizeof(version));
	else if (!has_symbol(file, "PyType_GetQualName"))
		version = has_symbol(file, "PyGC_Enable")     ? 0x030a00f0
			  : has_symbol(file, "PyCMethod_New") ? 0x030900f0
							      : 0;
	return version;
}

/*
 * On x86 a compiler moves a function's rare paths away from it, and stripping takes their name.
 * They are the function that most of its conditional jumps to the outside lead into.
 */
static struct address_range find_cold_part(struct elf_file *file, struct address_range hot)
{
	enum { SIZE_MAX_READ = 1 << 20, JUMP_SIZE = 6, LEAD_MIN = 16 };
	size_t size = MIN(hot.end - hot.start, SIZE_MAX_READ), lead = 0;
	struct address_range leader = { 0 }, function;
	uint8_t *code = mem_zalloc(size + 1);

	size = file->machine == EM_X86_64 ? elf_file_read(file, hot.start, code, size) : 0;
	for (size_t at = 0; at + JUMP_SIZE <= size; at++) {
		int32_t distance;
		uint64_t target;

		if (code[at] != 0x0f || code[at + 1] >> 4 != 8)
			continue;
		memcpy(&distance, code + at + 2, sizeof(distance));
		target = hot.start + at + JUMP_SIZE + distance;
		if (range_has(hot, target) || !elf_file_frame_range(file, target, &function))
			continue;
		if (!lead)
			leader = function;
		lead += function.start == leader.start ? 1 : -1;
	}
	free(code);
	return lead >= LEAD_MIN ? leader : (struct address_range){ 0 };
}

static struct address_range shifted(struct address_range range, uint64_t bias)
{
	return (struct address_range){ range.start + bias, range.end + bias };
}

static struct interpreter_code find_code(const struct runtime_load *load, struct address_range loop)
{
	struct str name = str_basename(str_from(load->path));
	struct address_range object = { UINT64_MAX, 0 };

	vec_foreach(segment, &load->file->segments) {
		object.start = MIN(object.start, segment->address);
		object.end = MAX(object.end, segment->address + segment->memory_size);
	}
	str_strip_prefix(&name, "lib");
	return (struct interpreter_code){
		.object = shifted(object, load->bias),
		.loop = shifted(loop, load->bias),
		.cold_loop = shifted(find_cold_part(load->file, loop), load->bias),
		.is_embedded = !str_starts(name, "python"),
	};
}

static void note_unknown(const struct runtime_load *load, uint32_t version)
{
	const char *known = "CPython 3.9 to 3.14 on x86-64 or AArch64";

	if (version)
		runtime_note_once(
			"Python %u.%u.%u in %s gets native frames only: it is no release of %s",
			version >> 24, version >> 16 & 0xff, version >> 8 & 0xff, load->path,
			known);
	else
		runtime_note_once(
			"the Python in %s gets native frames only: it is not known to be %s",
			load->path, known);
}

bool python_identify(struct python *python, const struct runtime_load *load)
{
	struct str name = str_basename(str_from(load->path)), table;
	struct address_range runtime = { 0 }, loop = { 0 };
	struct elf_file *file = load->file;
	char bytes[PYTHON_TABLE_SIZE];
	GElf_Shdr section;
	uint32_t version;

	if (elf_file_section(file, RUNTIME_SECTION, &section))
		runtime.start = section.sh_addr;
	else if ((str_starts(name, "lib") && !str_starts(name, "libpython")) ||
		 !has_symbol(file, "Py_IsInitialized"))
		return false;
	find_symbol(file, "_PyRuntime", &runtime);
	find_symbol(file, "_PyEval_EvalFrameDefault", &loop);
	table = (struct str){ bytes, elf_file_read(file, runtime.start, bytes, sizeof(bytes)) };
	version = find_version(file, table);
	if (!runtime.start ||
	    !(python_layout_by_table(&python->layout, table) ||
	      python_layout_by_version(&python->layout, python_minor_of(version))) ||
	    !python_layout_of_threads(&python->layout, file)) {
		note_unknown(load, version);
		return false;
	}
	python->layout.runtime = runtime.start + load->bias;
	python->code = find_code(load, loop);
	return true;
}
