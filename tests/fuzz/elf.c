/* An ELF file's symbols, links, lines, inlines and types. */
#include <pi/debug.h>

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
	uint32_t line;

	text.len = 0;
	if (elf_file_symbol(file, address, &found))
		put_text(&text, found.name);
	elf_file_disassemble(file, symbol->address, address, &text, &target);
	if (!debug)
		return;
	debug_line(debug, address, &text, &line);
	debug_field(debug, symbol->address, symbol->size / 2, &text);
	debug_inlines(debug, address, &chain);
	vec_foreach(names, &chain) {
		buf_add_text(&text, names->in_source);
		buf_add_text(&text, names->for_linker);
	}
	vec_free(&chain);
}

static void fuzz(struct str input)
{
	struct elf_file *file = elf_file_open(file_of(input));
	struct debug *debug;
	uint32_t crc;

	if (!file)
		return;
	elf_file_is_damaged(file);
	elf_file_debuglink(file, &text, &crc);
	symbols_free(elf_file_take_symbols(elf_file_open_mini(file)));
	debug = elf_file_has_debug(file) ? debug_open(file, find_nothing, NULL) : NULL;
	for (enum symbol_source source = 0; source < SYMBOL_SOURCES; source++) {
		const struct symbols *symbols = elf_file_symbols(file, source);

		for (size_t i = 0; symbols && i < MIN(symbols->all.len, SYMBOLS_TRIED); i++)
			look_up(file, debug, &symbols->all.at[symbols->all.len - 1 - i]);
	}
	debug_close(debug);
	elf_file_give_back(file);
}
