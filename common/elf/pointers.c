/* Some linkers leave a relocated word 0 in the file, so relocations come before the contents. */
#include <pi/elf/pointers.h>

#include "internal.h"

struct relocated {
	uint64_t address, value;
};

struct pointers {
	const struct elf_file *file;
	struct address_range got;
	VEC(struct relocated) words; /* in order of address */
};

static void add_table(struct pointers *pointers, Elf_Data *table, Elf_Data *symbols)
{
	GElf_Rela rela;

	for (int i = 0; table && gelf_getrela(table, i, &rela); i++) {
		struct relocated word = { rela.r_offset, rela.r_addend };
		GElf_Sym symbol;

		if (GELF_R_SYM(rela.r_info))
			word.value = gelf_getsym(symbols, (int)GELF_R_SYM(rela.r_info), &symbol) &&
						     symbol.st_shndx != SHN_UNDEF &&
						     GELF_ST_TYPE(symbol.st_info) != STT_TLS
					     ? symbol.st_value + rela.r_addend
					     : 0;
		vec_push(&pointers->words, word);
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct relocated *)a)->address,
		       ((const struct relocated *)b)->address);
}

struct pointers *pointers_read(const struct elf_file *file)
{
	struct pointers *pointers = mem_zalloc(sizeof(*pointers));
	GElf_Shdr header;
	Elf_Scn *table = elf_file_section(file, ".rela.dyn", &header);

	pointers->file = file;
	if (table)
		add_table(pointers, section_table(table),
			  section_table(elf_getscn(file->elf, header.sh_link)));
	else
		add_table(pointers, dynamic_relocations(file), NULL);
	vec_sort(&pointers->words, compare_addresses);
	if (elf_file_section(file, ".got", &header))
		pointers->got =
			(struct address_range){ header.sh_addr, header.sh_addr + header.sh_size };
	return pointers;
}

void pointers_free(struct pointers *pointers)
{
	if (pointers)
		vec_free(&pointers->words);
	free(pointers);
}

uint64_t pointers_at(const struct pointers *pointers, uint64_t address)
{
	size_t count = count_at_or_below(pointers->words.at, pointers->words.len,
					 sizeof(struct relocated), address);
	size_t size = pointers->file->is_64bit ? sizeof(uint64_t) : sizeof(uint32_t);
	uint64_t value = 0;

	if (count && pointers->words.at[count - 1].address == address)
		return pointers->words.at[count - 1].value;
	return elf_file_read(pointers->file, address, &value, size) == size ? value : 0;
}

bool pointers_is_fixed(const struct pointers *pointers, uint64_t address)
{
	return address >= pointers->got.start && address < pointers->got.end;
}
