/* The names in .symtab and .dynsym. */
#include <pi/base/large.h>

#include "internal.h"

/* Marks a version of a symbol that only old programs link to, such as cfree beside free. */
enum { VERSION_HIDDEN = 0x8000 };

static bool names_memory(const GElf_Sym *symbol, const struct elf_segment *segment)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || !segment ||
	    symbol->st_value - segment->address >= segment->memory_size ||
	    symbol->st_size > segment->memory_size - (symbol->st_value - segment->address))
		return false;
	/* Assembly often gives no type. In data, those with no size are the linker's marks. */
	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT ||
	       (type == STT_NOTYPE && (segment->is_code || symbol->st_size));
}

/* The value of such a symbol is an offset in its section, which can pass for an address. */
static bool is_in_unloaded_section(const struct elf_file *file, const GElf_Sym *symbol)
{
	GElf_Shdr section;

	return symbol->st_shndx < SHN_LORESERVE &&
	       gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) &&
	       !(section.sh_flags & SHF_ALLOC) && symbol->st_value < section.sh_size;
}

/*
 * On AArch64, "$x" marks where code starts and "$d" where data does. Either may have a ".suffix".
 * 32-bit ARM has "$a" and "$t" for its two kinds of code.
 */
static bool is_mapping_symbol(const struct elf_file *file, const char *name)
{
	const char *kinds = file->machine == EM_AARCH64 ? "xd"
			    : file->machine == EM_ARM	? "atd"
							: "";

	return name[0] == '$' && name[1] && strchr(kinds, name[1]) && (!name[2] || name[2] == '.');
}

/* Takes over the strings of @table. */
static void add_table(struct symbols *symbols, const struct elf_file *file,
		      const struct symbol_table *table)
{
	struct contents strings = table->strings;
	struct elf_segment placed;
	GElf_Shdr section;
	GElf_Sym symbol;

	vec_push(&symbols->texts, strings.bytes);
	for (int i = 1; file->is_laid_out ? placed_symbol(file, table, i, &symbol, &section)
					  : gelf_getsym(table->entries, i, &symbol) != NULL;
	     i++) {
		const struct elf_segment *segment = &placed;
		GElf_Versym version = 0;
		const char *name, *end;

		/* The low bit says that the code is Thumb, and is no part of the address. */
		if (file->machine == EM_ARM && (GELF_ST_TYPE(symbol.st_info) == STT_FUNC ||
						GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC))
			symbol.st_value &= ~1ULL;
		if (file->is_laid_out)
			placed = segment_of_section(&section);
		else
			segment = elf_file_segment(file, symbol.st_value);
		if (symbol.st_name >= strings.size || !names_memory(&symbol, segment) ||
		    is_in_unloaded_section(file, &symbol))
			continue;
		name = strings.bytes + symbol.st_name;
		if (is_mapping_symbol(file, name))
			continue;
		end = strchrnul(name, '@');
		gelf_getversym(table->versions, i, &version);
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

static struct symbol_table read_table(const struct elf_file *file, uint32_t type)
{
	GElf_Shdr header, other;
	struct symbol_table table = { .entries =
					      section_table(section_of_type(file, type, &header)) };

	if (!table.entries)
		return table;
	table.strings.section = elf_getscn(file->elf, header.sh_link);
	elf_file_load(file, &table.strings, 1);
	if (type == SHT_DYNSYM)
		table.versions = section_table(elf_file_section(file, ".gnu.version", &other));
	if (file->is_laid_out)
		table.section_numbers =
			section_table(section_of_type(file, SHT_SYMTAB_SHNDX, &other));
	return table;
}

static struct symbol_table read_exports(const struct elf_file *file)
{
	return elf_file_has_sections(file) ? read_table(file, SHT_DYNSYM) : dynamic_symbols(file);
}

bool elf_file_export(const struct elf_file *file, const char *name, struct address_range *extent)
{
	struct symbol_table table = read_exports(file);
	bool is_found = false;
	GElf_Sym symbol;

	for (int i = 1; !is_found && gelf_getsym(table.entries, i, &symbol); i++)
		is_found = symbol.st_shndx != SHN_UNDEF && symbol.st_name < table.strings.size &&
			   !strcmp(table.strings.bytes + symbol.st_name, name);
	if (is_found)
		*extent =
			(struct address_range){ symbol.st_value, symbol.st_value + symbol.st_size };
	free(table.strings.bytes);
	return is_found;
}

static void add_tables(struct symbols *symbols, const struct elf_file *file)
{
	const struct symbol_table tables[] = {
		read_exports(file),
		read_table(file, SHT_SYMTAB),
	};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (tables[i].entries)
			count += tables[i].entries->d_size /
				 gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	vec_reserve_large(&symbols->all, count);
	vec_reserve_large(&symbols->index, count);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		add_table(symbols, file, &tables[i]);
}

void elf_file_finish_symbols(const struct elf_file *file, struct symbols *symbols)
{
	/* What was read from a file that changed meanwhile may be of two files. */
	if (elf_file_has_changed(file))
		symbols->all.len = symbols->index.len = 0;
	symbols_sort(symbols);
}

const struct symbols *elf_file_symbols(struct elf_file *file)
{
	if (!file->symbols) {
		file->symbols = symbols_new();
		add_tables(file->symbols, file);
		elf_file_finish_symbols(file, file->symbols);
	}
	return file->symbols;
}

struct symbols *elf_file_take_symbols(struct elf_file *file)
{
	struct symbols *symbols;

	if (!file)
		return NULL;
	elf_file_symbols(file);
	symbols = file->symbols;
	file->symbols = NULL;
	elf_file_close(file);
	return symbols;
}

bool elf_file_symbol(struct elf_file *file, uint64_t address, struct symbol *symbol)
{
	const struct symbol *found = symbols_find(elf_file_symbols(file), address);

	if (found)
		*symbol = *found;
	return found;
}
