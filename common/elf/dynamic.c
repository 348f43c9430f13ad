/* The tables that the dynamic loader uses. It needs no section headers to find them. */
#include <sys/param.h>

#include <pi/base/old-libc.h>
#include <pi/elf/pointers.h>

#include "internal.h"

enum { DYNAMIC_SIZE_MAX = 64 << 10 };

static bool dynamic_entry(const struct elf_file *file, int64_t tag, GElf_Dyn *entry)
{
	GElf_Phdr header;
	Elf_Data *entries = program_header_of_type(file, PT_DYNAMIC, &header)
				    ? table_at(file, header.p_vaddr,
					       MIN(header.p_filesz, DYNAMIC_SIZE_MAX), ELF_T_DYN)
				    : NULL;

	for (int i = 0; gelf_getdyn(entries, i, entry) && entry->d_tag != DT_NULL; i++)
		if (entry->d_tag == tag)
			return true;
	return false;
}

/* Returns 0 if the dynamic segment has no entry with @tag. */
static uint64_t dynamic_value(const struct elf_file *file, int64_t tag)
{
	GElf_Dyn entry;

	return dynamic_entry(file, tag, &entry) ? entry.d_un.d_val : 0;
}

bool elf_file_has_text_relocations(const struct elf_file *file)
{
	GElf_Dyn entry;

	return dynamic_entry(file, DT_TEXTREL, &entry) ||
	       (dynamic_value(file, DT_FLAGS) & DF_TEXTREL);
}

static Elf_Data *dynamic_table(const struct elf_file *file, int64_t tag, uint64_t size,
			       Elf_Type type)
{
	uint64_t address = dynamic_value(file, tag);

	return address ? table_at(file, address, size, type) : NULL;
}

/* An entry starts with the address of its word. In DT_RELR an odd one is a bitmap of later words.
 */
static bool relocates_unaligned(const struct elf_file *file, int64_t tag, int64_t size_tag)
{
	size_t word = file->is_64bit ? 8 : 4, stride = tag == DT_REL ? 2 * word : word;
	uint64_t size = dynamic_value(file, size_tag);
	const Elf_Data *table = dynamic_table(file, tag, size, ELF_T_BYTE);

	for (size_t at = 0; table && at < table->d_size; at += stride) {
		uint8_t low = ((const uint8_t *)table->d_buf)[at];

		if (low % word && (tag == DT_REL || low % 2 == 0))
			return true;
	}
	return size && !table;
}

bool elf_file_has_unaligned_pointers(const struct elf_file *file)
{
	return relocates_unaligned(file, DT_REL, DT_RELSZ) ||
	       relocates_unaligned(file, DT_RELR, DT_RELRSZ);
}

/* The symbols are in order of bucket, and a set low bit marks the last hash of each bucket. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t address)
{
	enum { CHAIN_MAX = 1 << 16 };
	struct {
		uint32_t buckets, first_symbol, filter_words, shift;
	} header;
	uint32_t last = 0, hash;
	Elf_Data *buckets;

	if (elf_file_read(file, address, &header, sizeof(header)) != sizeof(header))
		return 0;
	address += sizeof(header) + (uint64_t)header.filter_words * (file->is_64bit ? 8 : 4);
	buckets = table_at(file, address, header.buckets * sizeof(hash), ELF_T_WORD);
	for (size_t i = 0; buckets && i < header.buckets; i++)
		last = MAX(last, ((const uint32_t *)buckets->d_buf)[i]);
	if (last < header.first_symbol)
		return 0;
	address += ((uint64_t)header.buckets + last - header.first_symbol) * sizeof(hash);
	for (uint64_t i = 0; i < CHAIN_MAX; i++, address += sizeof(hash)) {
		if (elf_file_read(file, address, &hash, sizeof(hash)) != sizeof(hash))
			break;
		if (hash & 1)
			return last + i + 1;
	}
	return 0;
}

/* Only a hash table tells how many there are. The older kind has the number in its second word. */
static uint64_t count_symbols(const struct elf_file *file)
{
	Elf_Data *hash = dynamic_table(file, DT_HASH, 2 * sizeof(uint32_t), ELF_T_WORD);
	uint64_t gnu_hash = dynamic_value(file, DT_GNU_HASH);

	if (hash)
		return ((const uint32_t *)hash->d_buf)[1];
	return gnu_hash ? count_by_gnu_hash(file, gnu_hash) : 0;
}

struct symbol_table dynamic_symbols(const struct elf_file *file)
{
	Elf_Data *strings =
		dynamic_table(file, DT_STRTAB, dynamic_value(file, DT_STRSZ), ELF_T_BYTE);
	uint64_t count = count_symbols(file);

	if (!strings)
		return (struct symbol_table){ 0 };
	return (struct symbol_table){
		.entries = dynamic_table(file, DT_SYMTAB,
					 gelf_fsize(file->elf, ELF_T_SYM, count, EV_CURRENT),
					 ELF_T_SYM),
		.versions = dynamic_table(file, DT_VERSYM, count * sizeof(GElf_Versym), ELF_T_HALF),
		.strings = { .bytes = str_dup((struct str){ strings->d_buf, strings->d_size }),
			     .size = strings->d_size },
	};
}

Elf_Data *dynamic_relocations(const struct elf_file *file)
{
	return dynamic_table(file, DT_RELA, dynamic_value(file, DT_RELASZ), ELF_T_RELA);
}
