/*
 * A saved index, with no checksum to protect it. An ELF file is indexed first, and its last bytes
 * then say where that index is damaged, and how.
 */
#include "../../common/sym/module.h"
#include "fuzz.h"

enum { DAMAGES = 8, DAMAGE_SIZE = 4, ADDRESSES_TRIED = 64 };

static void look_up(struct index *index, uint64_t address, bool as_linked)
{
	struct inline_chain chain = { 0 };
	struct index_holder holder;
	struct buf text = { 0 };
	uint32_t line;

	if (index_holder(index, address, as_linked, &holder)) {
		put_name(&text, holder.name);
		put_name(&text, holder.described_name);
	}
	index_line(index, address, &text, &line);
	index_covers(index, address);
	index_inlines(index, address, as_linked, &chain);
	vec_foreach(call, &chain) {
		put_name(&text, call->names.in_source);
		index_file_name(index, call->file, &text);
	}
	vec_free(&chain);
	buf_free(&text);
}

/* Reads a copy, so that the sanitizer knows where it ends. */
static void read_index(struct str bytes)
{
	char *copy = memcpy(mem_resize(NULL, bytes.len, 1), bytes.ptr, bytes.len);
	struct index *index = index_of_bytes((struct str){ copy, bytes.len });
	struct elf_file *outline = index ? index_outline(index) : NULL;

	for (size_t i = 0; outline && outline->segments.len && i < ADDRESSES_TRIED; i++) {
		const struct elf_segment *segment =
			&outline->segments.at[i % outline->segments.len];

		look_up(index, segment->address + segment->memory_size / ADDRESSES_TRIED * i,
			i & 2);
	}
	elf_file_close(outline);
	index_close(index);
	free(copy);
}

static void damage(struct buf *bytes, struct str input)
{
	input = str_skip(input, input.len - MIN(input.len, (size_t)DAMAGES * DAMAGE_SIZE));
	while (input.len) {
		size_t at = take_number(&input, DAMAGE_SIZE - 1) % bytes->len;

		bytes->data[at] = (char)(bytes->data[at] ^ take_number(&input, 1));
		read_index(buf_str(bytes));
	}
}

static void fuzz(struct str input)
{
	static const struct sym_options options;
	const struct search_roots roots = { .debug_dirs = &options.debug_dirs, .root = NO_ROOT };
	struct module module = { .path = (char[]){ "/nonexistent" },
				 .roots = &roots,
				 .options = &options,
				 .process_root = NO_ROOT };
	struct search search = { .process_root = NO_ROOT,
				 .found = elf_file_open_image(mem_dup(input.ptr, input.len),
							      input.len) };
	struct buf bytes = { 0 };

	read_index(input);
	module_adopt(&module, &search);
	if (!module.obstacle) {
		module_make_index(&module, &bytes);
		read_index(buf_str(&bytes));
		damage(&bytes, input);
	}
	module_reset(&module);
	buf_free(&bytes);
}
