/* PLT stubs, each named after the relocation of the slot that it jumps through. */
#include <pi/hash.h>

#include "internal.h"
#include "scan.h"

struct stub {
	uint64_t address, size;
};

/* The slot that a stub's first real instruction jumps through, or 0. */
static uint64_t slot_of(const struct elf_file *file, struct str code, uint64_t address,
			uint64_t got)
{
	struct str rest = code;
	uint64_t operand;
	bool is_from_ebx;

	str_strip_prefix(&rest,
			 file->is_64bit ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb"); /* endbr */
	str_strip_prefix(&rest, "\xf2");					    /* bnd */
	is_from_ebx = file->machine == EM_386 && str_strip_prefix(&rest, "\xff\xa3");
	if ((!is_from_ebx && !str_strip_prefix(&rest, "\xff\x25")) ||
	    !table_entry(rest, 0, 0, 4, &operand))
		return 0;
	if (file->machine == EM_386)
		return (uint32_t)(operand + (is_from_ebx ? got : 0));
	return address + (uint64_t)(rest.ptr + 4 - code.ptr) + (uint64_t)(int32_t)operand;
}

static void find_stubs(const struct elf_file *file, const char *name, uint64_t got,
		       struct idmap *by_slot)
{
	struct contents code = elf_file_load_named(file, name);
	GElf_Shdr header;
	size_t size;

	/* sh_entsize is unreliable. A short stub is a jump and a two-byte nop. */
	size = code.size >= 8 && !memcmp(code.bytes + 6, "\x66\x90", 2) ? 8 : 16;
	for (size_t at = 0; at + size <= code.size && gelf_getshdr(code.section, &header);
	     at += size) {
		struct stub stub = { header.sh_addr + at, size };
		uint64_t slot =
			slot_of(file, (struct str){ code.bytes + at, size }, stub.address, got);

		if (slot)
			free(idmap_put(by_slot, slot, mem_dup(&stub, sizeof(stub))));
	}
	free(code.bytes);
}

static bool get_relocation(const struct elf_file *file, Elf_Data *table, int index, GElf_Rela *rela)
{
	uint32_t addend = 0;
	GElf_Rel rel;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, rela);
	if (!gelf_getrel(table, index, &rel))
		return false;
	if (GELF_R_TYPE(rel.r_info) == R_386_IRELATIVE)
		elf_file_read(file, rel.r_offset, &addend, sizeof(addend));
	*rela = (GElf_Rela){ rel.r_offset, rel.r_info, addend };
	return true;
}

static struct str target_name(struct elf_file *file, const GElf_Shdr *table, const GElf_Rela *rela)
{
	Elf_Scn *section = elf_getscn(file->elf, table->sh_link);
	struct symbol chooser;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (GELF_R_TYPE(rela->r_info) ==
	    (file->machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE))
		return elf_file_symbol(file, rela->r_addend, &chooser) ? chooser.name : STR("");
	if (!gelf_getshdr(section, &header) ||
	    !gelf_getsym(section_table(section), (int)GELF_R_SYM(rela->r_info), &symbol))
		return STR("");
	return str_from(elf_strptr(file->elf, header.sh_link, symbol.st_name));
}

static void name_stubs(struct symbols *symbols, struct elf_file *file, Elf_Scn *section,
		       const GElf_Shdr *header, struct idmap *by_slot)
{
	enum { NAME_MAX_BYTES = 4096 };
	Elf_Data *table = section_table(section);
	GElf_Rela rela;

	for (int i = 0; table && by_slot->len && get_relocation(file, table, i, &rela); i++) {
		/* Nearly all are of this type, which is the same number on i386, and names nothing.
		 */
		bool is_relative = GELF_R_TYPE(rela.r_info) == R_X86_64_RELATIVE;
		struct stub *stub = is_relative ? NULL : idmap_remove(by_slot, rela.r_offset);
		struct str target = stub ? target_name(file, header, &rela) : STR("");
		struct buf name = { 0 };

		if (stub && target.len && target.len <= NAME_MAX_BYTES) {
			buf_printf(&name, "%.*s@plt", STR_ARG(target));
			vec_push(&symbols->texts, name.data);
			symbols_add(symbols, &(struct symbol){ .address = stub->address,
							       .size = stub->size,
							       .name = buf_str(&name),
							       .is_code = true });
		}
		free(stub);
	}
}

void add_plt_symbols(struct symbols *symbols, struct elf_file *file)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct idmap by_slot = { 0 };
	GElf_Shdr header;
	uint64_t got = 0;

	if (file->machine != EM_X86_64 && file->machine != EM_386)
		return;
	if (elf_file_section(file, ".got.plt", &header) || elf_file_section(file, ".got", &header))
		got = header.sh_addr;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		find_stubs(file, names[i], got, &by_slot);
	for (Elf_Scn *section = NULL; by_slot.len && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			name_stubs(symbols, file, section, &header, &by_slot);
	idmap_clear(&by_slot, free);
}
