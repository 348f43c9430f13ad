/*
 * Files that have not been linked: .o files and the kernel's modules. Each of their sections starts
 * at address 0, so we give them addresses apart, as a linker would.
 */
#include <sys/param.h>

#include "internal.h"

/* The sections that are moved lie far above any address that nm prints. */
enum { MOVED_START = 0x40000000, MOVED_ALIGNMENT = 16 };

static bool is_loaded(const GElf_Shdr *section)
{
	return (section->sh_flags & SHF_ALLOC) && section->sh_size &&
	       section->sh_size < MOVED_START;
}

struct elf_segment segment_of_section(const GElf_Shdr *section)
{
	return (struct elf_segment){
		.address = section->sh_addr,
		.offset = section->sh_offset,
		.file_size = section->sh_type == SHT_NOBITS ? 0 : section->sh_size,
		.memory_size = is_loaded(section) ? section->sh_size : 0,
		.is_code = section->sh_flags & SHF_EXECINSTR,
	};
}

/* The section that a plain address means: .text, or else the only one with code. May be NULL. */
static Elf_Scn *main_section(const struct elf_file *file)
{
	size_t names = 0, count = 0;
	Elf_Scn *last = NULL;
	GElf_Shdr header;

	elf_getshdrstrndx(file->elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || !is_loaded(&header) ||
		    !(header.sh_flags & SHF_EXECINSTR))
			continue;
		if (str_is(str_from(elf_strptr(file->elf, names, header.sh_name)), ".text"))
			return section;
		last = section;
		count++;
	}
	return count == 1 ? last : NULL;
}

void elf_file_lay_out(struct elf_file *file)
{
	uint64_t next = MOVED_START;
	GElf_Shdr header;
	Elf_Scn *unmoved;
	GElf_Ehdr top;

	if (file->segments.len || !gelf_getehdr(file->elf, &top) || top.e_type != ET_REL)
		return;
	file->is_laid_out = true;
	unmoved = main_section(file);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
			continue;
		/* This changes libelf's copy of the header, and not the file. */
		header.sh_addr = section == unmoved ? 0 : next;
		if (!gelf_update_shdr(section, &header) || !is_loaded(&header))
			continue;
		vec_push(&file->segments, segment_of_section(&header));
		if (section != unmoved)
			next += roundup(header.sh_size + 1, MOVED_ALIGNMENT);
	}
}

bool placed_symbol(const struct elf_file *file, const struct symbol_table *table, int index,
		   GElf_Sym *symbol, GElf_Shdr *section)
{
	Elf32_Word number = 0;

	if (!gelf_getsymshndx(table->entries, table->section_numbers, index, symbol, &number))
		return false;
	if (symbol->st_shndx != SHN_XINDEX)
		number = symbol->st_shndx < SHN_LORESERVE ? symbol->st_shndx : SHN_UNDEF;
	if (number == SHN_UNDEF || !gelf_getshdr(elf_getscn(file->elf, number), section))
		*section = (GElf_Shdr){ 0 };
	symbol->st_value += section->sh_addr;
	return true;
}

/*
 * The size of what a relocation of @type sets to a symbol's address. That is 0 for other types,
 * which in DWARF are those of thread-local variables, and -1 if we do not know the processor.
 */
static int address_size(uint16_t machine, uint64_t type)
{
	static const struct {
		uint16_t machine, of_4_bytes, of_8_bytes;
	} types[] = {
		{ EM_X86_64, R_X86_64_32, R_X86_64_64 },
		{ EM_386, R_386_32, UINT16_MAX },
		{ EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (types[i].machine == machine)
			return type == types[i].of_4_bytes   ? 4
			       : type == types[i].of_8_bytes ? 8
							     : 0;
	return -1;
}

static bool read_relocation(Elf_Data *table, int index, GElf_Rela *rela)
{
	GElf_Rel rel;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, rela);
	if (!gelf_getrel(table, index, &rel))
		return false;
	*rela = (GElf_Rela){ rel.r_offset, rel.r_info, 0 };
	return true;
}

/* Before DWARF 5, a list of ranges or locations ends with a pair of zeros. */
static bool has_lists_of_pairs(const struct elf_file *file, Elf_Scn *section)
{
	size_t names = 0;
	GElf_Shdr header;
	struct str name;

	if (elf_getshdrstrndx(file->elf, &names) || !gelf_getshdr(section, &header))
		return false;
	name = str_from(elf_strptr(file->elf, names, header.sh_name));
	return str_ends(name, "debug_ranges") || str_ends(name, "debug_loc");
}

static bool apply_table(const struct elf_file *file, Elf_Data *table,
			const struct symbol_table *symbols, const struct contents *contents)
{
	bool has_pairs = has_lists_of_pairs(file, contents->section);
	uint64_t last_zero = UINT64_MAX;
	GElf_Rela rela;

	for (int i = 0; read_relocation(table, i, &rela); i++) {
		int size = address_size(file->machine, GELF_R_TYPE(rela.r_info));
		uint64_t value = (uint64_t)rela.r_addend;
		GElf_Shdr section;
		GElf_Sym symbol;

		if (size < 0 || rela.r_offset > contents->size ||
		    contents->size - rela.r_offset < (size_t)size ||
		    !placed_symbol(file, symbols, (int)GELF_R_SYM(rela.r_info), &symbol, &section))
			return false;
		/* A table with no addends has them in the section. */
		if (table->d_type == ELF_T_REL)
			memcpy(&value, contents->bytes + rela.r_offset, (size_t)size);
		value += symbol.st_value;
		/* An empty range at address 0 must not end its list, so it is moved to 1. */
		if (has_pairs && !value && last_zero < rela.r_offset &&
		    rela.r_offset - last_zero == (size_t)size) {
			value = 1;
			memcpy(contents->bytes + last_zero, &value, (size_t)size);
		}
		last_zero = value ? UINT64_MAX : rela.r_offset;
		memcpy(contents->bytes + rela.r_offset, &value, (size_t)size);
	}
	return true;
}

bool relocate(const struct elf_file *file, const struct contents *contents)
{
	struct symbol_table symbols = { 0 };
	GElf_Shdr header, other;
	Elf_Data *table;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
		    header.sh_info != elf_ndxscn(contents->section))
			continue;
		symbols.entries = section_table(elf_getscn(file->elf, header.sh_link));
		symbols.section_numbers =
			section_table(section_of_type(file, SHT_SYMTAB_SHNDX, &other));
		table = section_table(section);
		return table && apply_table(file, table, &symbols, contents);
	}
	return true;
}
