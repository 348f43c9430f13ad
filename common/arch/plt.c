/* PLT stubs, each named after the relocation of the slot that it jumps through. */
#include <pi/arch/arch.h>
#include <pi/base/hash.h>
#include <pi/elf/sections.h>

struct plt {
	struct elf_file *file;
	const struct plt_format *format;
	struct idmap stubs; /* those that have no name yet, by their slots */
	struct symbols *symbols;
};

static void find_stubs(struct plt *plt, const char *section, uint64_t got)
{
	struct contents code = elf_file_load_named(plt->file, section);
	struct plt_stub stub;
	GElf_Shdr header;

	for (size_t at = 0; at < code.size && gelf_getshdr(code.section, &header);
	     at += stub.size) {
		stub = plt->format->stub_at((struct str){ code.bytes, code.size }, at,
					    header.sh_addr, got);
		if (stub.slot && stub.size <= code.size - at)
			free(idmap_put(&plt->stubs, stub.slot, mem_dup(&stub, sizeof(stub))));
	}
	free(code.bytes);
}

static bool get_relocation(const struct plt *plt, Elf_Data *table, int index, GElf_Rela *rela)
{
	uint32_t addend = 0;
	GElf_Rel rel;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, rela);
	if (!gelf_getrel(table, index, &rel))
		return false;
	if (GELF_R_TYPE(rel.r_info) == plt->format->ifunc_type)
		elf_file_read(plt->file, rel.r_offset, &addend, sizeof(addend));
	*rela = (GElf_Rela){ rel.r_offset, rel.r_info, addend };
	return true;
}

static struct str target_name(const struct plt *plt, const GElf_Shdr *table, const GElf_Rela *rela)
{
	struct elf_file *file = plt->file;
	Elf_Scn *section = elf_getscn(file->elf, table->sh_link);
	struct symbol chooser;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (GELF_R_TYPE(rela->r_info) == plt->format->ifunc_type)
		return elf_file_symbol(file, rela->r_addend, &chooser) ? chooser.name : STR("");
	if (!gelf_getshdr(section, &header) ||
	    !gelf_getsym(section_table(section), (int)GELF_R_SYM(rela->r_info), &symbol))
		return STR("");
	return str_from(elf_strptr(file->elf, header.sh_link, symbol.st_name));
}

static void name_stubs(struct plt *plt, Elf_Scn *section, const GElf_Shdr *header)
{
	enum { NAME_MAX_BYTES = 4096 };
	Elf_Data *table = section_table(section);
	GElf_Rela rela;

	for (int i = 0; table && plt->stubs.len && get_relocation(plt, table, i, &rela); i++) {
		/* Nearly all relocations are of this type, which names nothing. */
		bool is_relative = GELF_R_TYPE(rela.r_info) == plt->format->relative_type;
		struct plt_stub *stub =
			is_relative ? NULL : idmap_remove(&plt->stubs, rela.r_offset);
		struct str target = stub ? target_name(plt, header, &rela) : STR("");
		struct buf name = { 0 };

		if (stub && target.len && target.len <= NAME_MAX_BYTES) {
			buf_printf(&name, "%.*s@plt", STR_ARG(target));
			vec_push(&plt->symbols->texts, name.data);
			symbols_add(plt->symbols, &(struct symbol){ .address = stub->address,
								    .size = stub->size,
								    .name = buf_str(&name),
								    .is_code = true });
		}
		free(stub);
	}
}

static void add_stubs(struct plt *plt)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct elf_file *file = plt->file;
	GElf_Shdr header;
	uint64_t got = 0;

	if (elf_file_section(file, ".got.plt", &header) || elf_file_section(file, ".got", &header))
		got = header.sh_addr;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		find_stubs(plt, names[i], got);
	for (Elf_Scn *section = NULL;
	     plt->stubs.len && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			name_stubs(plt, section, &header);
	idmap_clear(&plt->stubs, free);
}

const struct symbols *plt_symbols(struct elf_file *file)
{
	const struct arch *arch;

	if (file->plt_symbols)
		return file->plt_symbols;
	file->plt_symbols = symbols_new();
	arch = arch_of_file(file);
	if (arch)
		add_stubs(&(struct plt){
			.file = file, .format = &arch->plt, .symbols = file->plt_symbols });
	elf_file_finish_symbols(file, file->plt_symbols);
	return file->plt_symbols;
}
