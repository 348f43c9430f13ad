/*
 * Looking up symbols in the loaded objects. dlsym() will not do: it allocates when it fails, takes
 * the loader's lock, overwrites dlerror(), and cannot see into a plug-in's private libraries.
 */
#include "internal.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

/* The loader makes the addresses in a dynamic section absolute, unless that is read-only. */
static const void *table_of(const struct link_map *object, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		uintptr_t address = entry->d_un.d_ptr;

		if (entry->d_tag == tag)
			return (void *)(address < object->l_addr ? address + object->l_addr
								 : address);
	}
	return NULL;
}

/* Returns symbol @index of @object if it is the default definition of @name, or else NULL. */
static const ElfW(Sym) * match(const struct link_map *object, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = (const ElfW(Sym) *)table_of(object, DT_SYMTAB) + index;
	const char *text = (const char *)table_of(object, DT_STRTAB) + symbol->st_name;
	const ElfW(Half) *versions = table_of(object, DT_VERSYM);

	if (symbol->st_shndx == SHN_UNDEF || (versions && versions[index] & VERSION_IS_HIDDEN))
		return NULL;
	/* Not strcmp(), which a sanitizer that has yet to start may have replaced. */
	for (; *text == *name; text++, name++)
		if (!*name)
			return symbol;
	return NULL;
}

static const ElfW(Sym) *
	find_by_gnu_hash(const struct link_map *object, const uint32_t *table, const char *name)
{
	uint32_t bucket_count = table[0], first_hashed = table[1], bloom_words = table[2];
	const uint32_t *buckets = table + 4 + bloom_words * (sizeof(ElfW(Addr)) / sizeof(*table));
	const ElfW(Sym) * symbol;
	uint32_t hash = 5381;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		uint32_t link = buckets[bucket_count + index - first_hashed];

		if ((link | 1) == (hash | 1) && (symbol = match(object, index, name)))
			return symbol;
		if (link & 1)
			break;
	}
	return NULL;
}

static const ElfW(Sym) * find_in(const struct link_map *object, const char *name)
{
	const uint32_t *table = table_of(object, DT_GNU_HASH);
	const ElfW(Sym) *symbol = NULL;

	if (table)
		return find_by_gnu_hash(object, table, name);
	/* The second word of the older kind of table is the number of symbols. */
	table = table_of(object, DT_HASH);
	for (uint32_t index = 1; table && index < table[1] && !symbol; index++)
		symbol = match(object, index, name);
	return symbol;
}

bool object_defines(const struct link_map *object, const char *name)
{
	return find_in(object, name);
}

bool object_has_code_at(const struct link_map *object, uintptr_t address)
{
	return address >= object->l_addr && address < (uintptr_t)object->l_ld;
}

static const struct link_map *own_object(void)
{
	const struct link_map *object = _r_debug.r_map;

	while (object->l_ld != _DYNAMIC)
		object = object->l_next;
	return object;
}

static struct definition find_from(const struct link_map *object, const char *name)
{
	for (; object; object = object->l_next) {
		const ElfW(Sym) *symbol = find_in(object, name);
		uintptr_t address;

		if (!symbol)
			continue;
		address = object->l_addr + symbol->st_value;
		/*
		 * On AArch64 a resolver is told the processor's features. None is the safe answer.
		 */
		if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
			address = ((uintptr_t(*)(uint64_t))address)(0);
		return (struct definition){ (any_function *)address, object };
	}
	return (struct definition){ 0 };
}

struct definition find_next(const char *name)
{
	return find_from(own_object()->l_next, name);
}

any_function *find_anywhere(const char *name)
{
	return find_from(_r_debug.r_map, name).function;
}

bool is_defined_ahead(const char *name)
{
	for (const struct link_map *object = own_object()->l_prev; object; object = object->l_prev)
		if (find_in(object, name))
			return true;
	return false;
}
