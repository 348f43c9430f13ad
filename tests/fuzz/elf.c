/* An ELF file's symbols, links, lines, inlines and types. */
#include <pi/arch/decoder.h>
#include <pi/runtime/go.h>
#include <pi/types/field.h>

#include "fuzz.h"

enum { SYMBOLS_TRIED = 24 };

static struct buf text;

static void find_nothing(const struct companion *wanted, void *context)
{
	(void)wanted;
	(void)context;
}

static void look_up(struct elf_file *file, struct debug *debug, const struct symbol *symbol)
{
	uint64_t address = symbol->address + symbol->size / 2, target;
	struct inline_chain chain = { 0 };
	struct symbol found;
	struct address_range range;
	struct go_frame frame;
	struct field field;
	struct str path;
	uint32_t line;

	text.len = 0;
	if (elf_file_symbol(file, address, &found))
		put_text(&text, found.name);
	disassemble_in_file(file, symbol->address, address, &text, &target);
	elf_file_frame_range(file, address, &range);
	go_frame_at(file, address, &frame);
	if (go_line(file, address, &path, &line))
		put_text(&text, path);
	target = address;
	buf_add_text(&text, go_leave_inlined(file, &target));
	if (!debug)
		return;
	debug_line(debug, address, &text, &line);
	if (field_of_variable(debug, symbol->address, symbol->size / 2, &field))
		put_field_path(&text, &field);
	debug_inlines(debug, address, &chain);
	vec_foreach(call, &chain) {
		buf_add_text(&text, call->names.in_source);
		buf_add_text(&text, call->names.for_linker);
		debug_file_name(debug, address, call->file, &text);
	}
	vec_free(&chain);
}

static void look_up_some(struct elf_file *file, struct debug *debug, const struct symbols *symbols)
{
	for (size_t i = 0; symbols && i < MIN(symbols->all.len, SYMBOLS_TRIED); i++)
		look_up(file, debug, &symbols->all.at[symbols->all.len - 1 - i]);
}

static void fuzz(struct str input)
{
	struct elf_file *file = elf_file_open(file_of(input));
	struct addresses boundaries = { 0 };
	struct debug *debug;
	uint32_t crc;

	if (!file)
		return;
	elf_file_lay_out(file);
	elf_file_is_damaged(file);
	elf_file_debuglink(file, &text, &crc);
	symbols_free(elf_file_take_symbols(elf_file_open_mini(file)));
	debug = elf_file_has_debug(file)
			? debug_open(file, DEBUG_WITHOUT_VARIABLES, find_nothing, NULL)
			: NULL;
	look_up_some(file, debug, elf_file_symbols(file));
	look_up_some(file, debug, go_symbols(file));
	look_up_some(file, debug, plt_symbols(file));
	if (debug)
		debug_boundaries(debug, &boundaries, &boundaries);
	vec_free(&boundaries);
	debug_close(debug);
	elf_file_give_back(file);
}
