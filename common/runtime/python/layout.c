/* The offsets in CPython's 64-bit structures: from 3.13 its own, and before that ours. */
#include <elf.h>
#include <sys/param.h>

#include "internal.h"

/* What is the same from 3.9 to 3.12. */
static const struct python_layout constants = {
	.next_thread = 8,
	.gil_holder = 8,
	.gil_locked = 16,
	.bytes_length = 16,
	.bytes_data = 32,
	.str_length = 16,
	.str_state = 32,
	.str_kind_shift = 2,
};

/* Sets the sizes that cover the members which are read. Returns whether they are plausible. */
static bool settle_sizes(struct python_layout *layout)
{
	enum { READ_MAX = 248, STR_HEADER_MAX = 128 };

	layout->frame_size =
		MAX(MAX(layout->older_frame, layout->frame_code), layout->position) + 8;
	layout->frame_size =
		MAX(layout->frame_size, MAX(layout->entry_mark, layout->copy_index + 3) + 1);
	layout->code_size =
		MAX(MAX(layout->name, layout->file), MAX(layout->lines, layout->first_line));
	layout->code_size = MAX(layout->code_size, layout->bytecode_copies) + 8;
	/* A str that is not ASCII has its UTF-8 copy too, and up to 3.11 a wide length. */
	layout->unicode_data = layout->ascii_data + (layout->minor <= 11 ? 24 : 16);
	return MAX(layout->frame_size, layout->code_size) <= READ_MAX &&
	       MAX(layout->str_state, layout->ascii_data) <= STR_HEADER_MAX;
}

bool python_layout_by_version(struct python_layout *layout, uint32_t minor)
{
	enum { FIRST = 9, LAST = 12 };
#define AT(member) offsetof(struct python_layout, member)
	static const struct {
		size_t member;
		uint32_t by_version[LAST - FIRST + 1];
	} offsets[] = {
		{ AT(first_interpreter), { 32, 32, 40, 40 } },
		{ AT(first_thread), { 8, 8, 16, 72 } },
		{ AT(gil), { 352, 352, 360, 384 } },
		{ AT(pthread), { 176, 176, 152, 136 } },
		{ AT(tid), { 0, 0, 160, 144 } },
		{ AT(newest_frame), { 24, 24, 56, 56 } },
		{ AT(older_frame), { 24, 24, 48, 8 } },
		{ AT(frame_code), { 32, 32, 32, 0 } },
		{ AT(position), { 104, 96, 56, 56 } },
		{ AT(entry_mark), { 0, 0, 68, 70 } },
		{ AT(first_line), { 40, 40, 72, 68 } },
		{ AT(name), { 112, 112, 128, 128 } },
		{ AT(file), { 104, 104, 112, 112 } },
		{ AT(lines), { 120, 120, 136, 136 } },
		{ AT(bytecode), { 0, 0, 184, 192 } },
		{ AT(ascii_data), { 48, 48, 48, 40 } },
	};

	if (minor < FIRST || minor > LAST)
		return false;
	*layout = constants;
	layout->minor = minor;
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		memcpy((char *)layout + offsets[i].member, &offsets[i].by_version[minor - FIRST],
		       sizeof(uint32_t));
	return settle_sizes(layout);
}

/* The word at @at in _Py_DebugOffsets, kept small enough to add to. */
static uint32_t table_word(struct str table, size_t at)
{
	uint64_t word;

	memcpy(&word, table.ptr + at, sizeof(word));
	return (uint32_t)MIN(word, INT32_MAX);
}

bool python_layout_by_table(struct python_layout *layout, struct str table)
{
	enum { FIRST = 13, LAST = 14, VERSION_AT = 8, IS_FREE_THREADED_AT = 16 };
	/* Where the table has each offset, or 0 if it lacks it. */
	static const struct {
		size_t member;
		uint16_t by_version[LAST - FIRST + 1];
	} places[] = {
		{ AT(first_interpreter), { 40, 40 } },
		{ AT(next_interpreter), { 64, 64 } },
		{ AT(first_thread), { 72, 72 } },
		{ AT(gil), { 112, 120 } },
		{ AT(gil_locked), { 136, 144 } },
		{ AT(gil_holder), { 144, 152 } },
		{ AT(next_thread), { 168, 192 } },
		{ AT(newest_frame), { 184, 208 } },
		{ AT(pthread), { 192, 216 } },
		{ AT(tid), { 200, 224 } },
		{ AT(older_frame), { 232, 256 } },
		{ AT(frame_code), { 240, 264 } },
		{ AT(position), { 248, 272 } },
		{ AT(entry_mark), { 264, 288 } },
		{ AT(copy_index), { 0, 304 } },
		{ AT(file), { 280, 320 } },
		{ AT(name), { 296, 336 } },
		{ AT(lines), { 304, 344 } },
		{ AT(first_line), { 312, 352 } },
		{ AT(bytecode), { 344, 384 } },
		{ AT(bytecode_copies), { 0, 392 } },
		{ AT(bytes_length), { 520, 600 } },
		{ AT(bytes_data), { 528, 608 } },
		{ AT(str_state), { 544, 624 } },
		{ AT(str_length), { 552, 632 } },
		{ AT(ascii_data), { 560, 640 } },
	};
	uint32_t version, minor, own_gil;

	if (table.len < PYTHON_TABLE_SIZE || !str_starts(table, PYTHON_TABLE_COOKIE))
		return false;
	version = table_word(table, VERSION_AT);
	minor = python_minor_of(version);
	if (minor < FIRST || minor > LAST)
		return false;
	*layout = (struct python_layout){ .minor = minor,
					  .str_kind_shift = constants.str_kind_shift };
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		size_t at = places[i].by_version[minor - FIRST];

		memcpy((char *)layout + places[i].member,
		       &(uint32_t){ at ? table_word(table, at) : 0 }, sizeof(uint32_t));
	}
	/*
	 * The table has these two as they lie in an interpreter's own lock, which it may not use.
	 */
	own_gil = table_word(table, minor == 13 ? 120 : 128);
	layout->gil_holder -= own_gil;
	layout->gil_locked -= own_gil;
	/* There a whole byte says whether the str is interned. */
	if (minor >= 14 && table_word(table, IS_FREE_THREADED_AT))
		layout->str_kind_shift = 8;
	return settle_sizes(layout);
}

bool python_layout_of_threads(struct python_layout *layout, const struct elf_file *file)
{
	static const struct {
		uint16_t machine;
		uint32_t tid_in_glibc, tid_in_musl;
	} machines[] = { { EM_X86_64, 720, 48 }, { EM_AARCH64, 208, 32 } };

	for (size_t i = 0; file->is_64bit && i < ARRAY_SIZE(machines); i++) {
		if (machines[i].machine != file->machine)
			continue;
		layout->tid_in_glibc = machines[i].tid_in_glibc;
		layout->tid_in_musl = machines[i].tid_in_musl;
		return true;
	}
	return false;
}
