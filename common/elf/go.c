/* The names of Go functions, from the table that the runtime needs and so stripping leaves. */
#include "internal.h"
#include "scan.h"

#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

/* The words of the header, which follow its first 8 bytes. */
enum { WORD_COUNT = 0, WORD_TEXT = 2, WORD_NAMES = 3, WORD_FUNCTIONS = 7, WORDS };

void add_go_symbols(struct symbols *symbols, struct elf_file *file)
{
	struct contents contents = elf_file_load_named(file, ".gopclntab");
	uint64_t magic, words[WORDS], start;
	struct scan header, functions;
	struct str table;

	if (!contents.bytes)
		contents = elf_file_load_named(file, ".data.rel.ro.gopclntab");
	vec_push(&symbols->texts, contents.bytes);
	table = (struct str){ contents.bytes, contents.size };
	header = scan_from(table, 0);
	magic = scan_uint(&header, 4);
	scan_skip(&header, 4);
	for (size_t i = 0; i < WORDS; i++)
		words[i] = scan_uint(&header, file->is_64bit ? 8 : 4);
	if (header.has_failed || (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) ||
	    !words[WORD_TEXT])
		return;

	/* Pairs of a function's start and its record, and then the end of the last. */
	functions = scan_from(table, words[WORD_FUNCTIONS]);
	start = scan_uint(&functions, 4);
	for (uint64_t i = 0; i < words[WORD_COUNT] && !functions.has_failed; i++) {
		uint64_t record = words[WORD_FUNCTIONS] + scan_uint(&functions, 4), name_at;
		uint64_t end = scan_uint(&functions, 4);
		struct scan name;

		if (end < start || !table_entry(table, record, 1, 4, &name_at))
			return;
		name = scan_from(table, words[WORD_NAMES] + name_at);
		symbols_add(symbols, &(struct symbol){ .address = words[WORD_TEXT] + start,
						       .size = end - start,
						       .name = str_from(scan_string(&name)),
						       .is_code = true });
		start = end;
	}
}
