/* The names in .symtab and .dynsym. */
#include <pi/large.h>

#include "internal.h"

/* Marks a version of a symbol that only old programs link to, such as cfree beside free. */
enum { VERSION_HIDDEN = 0x8000 };

static bool names_memory(const GElf_Sym *symbol, const struct elf_segment *segment)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || !segment ||
	    symbol->st_size > segment->memory_size - (symbol->st_value - segment->address))
		return false;
	/* Assembly often gives no type. In data, those with no size are the linker's marks. */
	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT ||
	       (type == STT_NOTYPE && (segment->is_code || symbol->st_size));
}

static void add_table(struct symbols *symbols, const struct elf_file *file, Elf_Data *table,
		      const GElf_Shdr *header)
{
	struct contents strings = { .section = elf_getscn(file->elf, header->sh_link) };
	Elf_Data *versions = NULL;
	GElf_Shdr versions_header;
	GElf_Sym symbol;

	if (!elf_file_load(file, &strings, 1))
		return;
	vec_push(&symbols->texts, strings.bytes);
	if (header->sh_type == SHT_DYNSYM)
		versions = section_table(elf_file_section(file, ".gnu.version", &versions_header));
	for (int i = 1; gelf_getsym(table, i, &symbol); i++) {
		const struct elf_segment *segment = elf_file_segment(file, symbol.st_value);
		GElf_Versym version = 0;
		const char *name, *end;

		if (symbol.st_name >= strings.size || !names_memory(&symbol, segment))
			continue;
		name = strings.bytes + symbol.st_name;
		end = strchrnul(name, '@');
		gelf_getversym(versions, i, &version);
		symbols_add(symbols,
			    &(struct symbol){
				    .address = symbol.st_value,
				    .size = symbol.st_size,
				    .name = str_between(name, end),
				    .is_code = GELF_ST_TYPE(symbol.st_info) != STT_OBJECT &&
					       segment->is_code,
				    .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
				    .is_old_version =
					    (version & VERSION_HIDDEN) || (*end && end[1] != '@'),
			    });
	}
}

static Elf_Scn *first_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

static void add_linker_symbols(struct symbols *symbols, struct elf_file *file)
{
	static const uint32_t types[] = { SHT_DYNSYM, SHT_SYMTAB };
	Elf_Data *tables[ARRAY_SIZE(types)];
	GElf_Shdr headers[ARRAY_SIZE(types)] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		tables[i] = section_table(first_of_type(file, types[i], &headers[i]));
		if (tables[i])
			count +=
				tables[i]->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	}
	vec_reserve_large(&symbols->all, count);
	vec_reserve_large(&symbols->index, count);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (tables[i])
			add_table(symbols, file, tables[i], &headers[i]);
}

const struct symbols *elf_file_symbols(struct elf_file *file, enum symbol_source source)
{
	static void (*const add[SYMBOL_SOURCES])(struct symbols *, struct elf_file *) = {
		[SYMBOLS_OF_LINKER] = add_linker_symbols,
		[SYMBOLS_OF_PLT] = add_plt_symbols,
		[SYMBOLS_OF_GO] = add_go_symbols,
	};
	struct symbols *symbols = file->symbols[source];

	if (symbols)
		return symbols;
	symbols = file->symbols[source] = symbols_new();
	add[source](symbols, file);
	/* What was read from a file that changed meanwhile may be of two files. */
	if (elf_file_has_changed(file))
		symbols->all.len = symbols->index.len = 0;
	symbols_sort(symbols);
	return symbols;
}

struct symbols *elf_file_take_symbols(struct elf_file *file)
{
	struct symbols *symbols;

	if (!file)
		return NULL;
	elf_file_symbols(file, SYMBOLS_OF_LINKER);
	symbols = file->symbols[SYMBOLS_OF_LINKER];
	file->symbols[SYMBOLS_OF_LINKER] = NULL;
	elf_file_close(file);
	return symbols;
}

bool elf_file_symbol(struct elf_file *file, uint64_t address, struct symbol *symbol)
{
	const struct symbol *found =
		symbols_find(elf_file_symbols(file, SYMBOLS_OF_LINKER), address);

	if (found)
		*symbol = *found;
	return found;
}
