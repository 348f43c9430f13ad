/* A sorted index of .symtab and .dynsym. */
#include <sys/param.h>

#include "internal.h"

struct entry {
	uint64_t address, size;
	uint64_t reach; /* the furthest end of this entry and all before it */
	const char *name;
	uint8_t binding;
	bool is_code, is_old_version;
};

struct symbols {
	struct entry *at;
	size_t len, cap;
};

/* Marks a version of a symbol that only old programs link to, such as cfree beside free. */
enum { VERSION_HIDDEN = 0x8000 };

static Elf_Data *section_data(Elf *elf, size_t index)
{
	Elf_Data *data = elf_getdata(elf_getscn(elf, index), NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}

static bool names_memory(const struct elf_file *file, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	const struct elf_segment *segment;

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
	    symbol->st_value + symbol->st_size < symbol->st_value)
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT)
		return true;
	/* Assembly often gives no type. In data, those with no size are the linker's marks. */
	segment = type == STT_NOTYPE ? elf_file_segment(file, symbol->st_value) : NULL;
	return segment && (segment->is_code || symbol->st_size);
}

static void add_table(struct symbols *symbols, const struct elf_file *file, Elf_Scn *section,
		      const GElf_Shdr *header)
{
	Elf_Data *table = elf_getdata(section, NULL),
		 *strings = section_data(file->elf, header->sh_link);
	Elf_Data *versions = NULL;
	GElf_Shdr versions_header;
	GElf_Sym symbol;

	if (!table || !strings || ((const char *)strings->d_buf)[strings->d_size - 1])
		return;
	if (header->sh_type == SHT_DYNSYM)
		versions =
			elf_getdata(elf_file_section(file, ".gnu.version", &versions_header), NULL);
	for (int i = 1; gelf_getsym(table, i, &symbol); i++) {
		const struct elf_segment *segment;
		GElf_Versym version = 0;
		const char *name, *at;

		if (symbol.st_name >= strings->d_size || !names_memory(file, &symbol))
			continue;
		name = (const char *)strings->d_buf + symbol.st_name;
		if (!*name || *name == '@')
			continue;
		at = strchr(name, '@');
		segment = elf_file_segment(file, symbol.st_value);
		gelf_getversym(versions, i, &version);
		vec_push(symbols, (struct entry){
					  .address = symbol.st_value,
					  .size = symbol.st_size,
					  .name = name,
					  .binding = GELF_ST_BIND(symbol.st_info),
					  .is_code = GELF_ST_TYPE(symbol.st_info) != STT_OBJECT &&
						     segment && segment->is_code,
					  .is_old_version = (version & VERSION_HIDDEN) ||
							    (at && at[1] != '@'),
				  });
	}
}

static struct str plain_name(const struct entry *entry)
{
	return (struct str){ entry->name, strcspn(entry->name, "@") };
}

/* Below 0 if @a is the name that people would know the address by. */
static int compare_aliases(const struct entry *a, const struct entry *b)
{
	struct str name_a = plain_name(a), name_b = plain_name(b);
	int order = COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);

	if (!order)
		order = COMPARE(a->is_old_version, b->is_old_version);
	if (!order)
		order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = COMPARE(name_a.len, name_b.len);
	return order ? order : str_compare(name_a, name_b);
}

/* Of those at one address, the one to prefer comes last: the smallest that has a size. */
static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->size != b->size)
		return COMPARE(b->size - 1, a->size - 1);
	return compare_aliases(b, a);
}

static struct symbols *index_symbols(const struct elf_file *file)
{
	struct symbols *symbols = mem_zalloc(sizeof(*symbols));
	uint64_t reach = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			add_table(symbols, file, section, &header);
	vec_sort(symbols, compare_entries);
	vec_foreach(entry, symbols) {
		reach = MAX(reach, entry->address + MAX(entry->size, 1));
		entry->reach = reach;
	}
	/* What was read from a file that changed meanwhile may be of two files. */
	if (elf_file_has_changed(file))
		symbols->len = 0;
	return symbols;
}

bool elf_file_symbol(struct elf_file *file, uint64_t address, struct symbol *symbol)
{
	const struct entry *found = NULL;
	const struct symbols *symbols;

	if (!file->symbols)
		file->symbols = index_symbols(file);
	symbols = file->symbols;
	for (size_t i = count_at_or_below(symbols->at, symbols->len, sizeof(struct entry), address);
	     i && symbols->at[i - 1].reach > address && !(found && found->size); i--) {
		const struct entry *entry = &symbols->at[i - 1];

		/* One with no size names its own address alone, and only if nothing holds that. */
		if (address - entry->address < entry->size || (!found && entry->address == address))
			found = entry;
	}
	if (found)
		*symbol = (struct symbol){ found->address, found->size, plain_name(found),
					   found->is_code };
	return found;
}

void symbols_free(struct symbols *symbols)
{
	if (symbols)
		vec_free(symbols);
	free(symbols);
}
