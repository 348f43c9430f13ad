/* The analysis of types on any code and any DWARF, and the layouts of what it finds. */
#include <pi/base/short-names.h>
#include <pi/types/layout.h>

#include "fuzz.h"

enum { FUNCTIONS_TRIED = 32, BYTES_TRIED = 512 };

static struct buf text;

static void find_nothing(const struct companion *wanted, void *context)
{
	(void)wanted;
	(void)context;
}

static void try_function(struct typing *typing, const struct symbol *function,
			 struct layouts *layouts)
{
	struct layout_sample sample = { .count = DECIMAL_ONE, .weight = DECIMAL_ONE };

	for (uint64_t at = 0; at < MIN(function->size, BYTES_TRIED); at += 3) {
		sample.touch = typing_touch(typing, function->address + at, function);
		assert(!sample.touch.field.type != !sample.touch.why);
		if (!sample.touch.field.type)
			continue;
		text.len = 0;
		put_field_path(&text, &sample.touch.field);
		shorten_names(&text, 0);
		sample.is_store = sample.touch.stores;
		sample.thread = 1 + at % 2;
		sample.address = 0x1000 + sample.touch.field.offset;
		layouts_add(layouts, &sample);
	}
}

/* A suggestion must have every member once, and no two in one place. */
static void try_layout(const struct layout *layout)
{
	struct arrangement declared = { 0 }, better = { 0 };
	uint64_t end = 0;

	arrange_as_declared(layout, &declared);
	if (arrange_better(layout, &declared, &better)) {
		assert(better.parts.len == declared.parts.len);
		vec_foreach(placed, &better.parts) {
			assert(placed->offset >= end);
			end = placed->offset + placed->part->size;
		}
	}
	vec_free(&declared.parts);
	vec_free(&better.parts);
}

static void fuzz(struct str input)
{
	struct elf_file *file = elf_file_open(file_of(input));
	struct layouts layouts = { 0 };
	const struct symbols *symbols;
	struct typing *typing;
	struct debug *debug;
	size_t tried = 0;

	if (!file)
		return;
	debug = elf_file_has_debug(file)
			? debug_open(file, DEBUG_WITH_VARIABLES, find_nothing, NULL)
			: NULL;
	typing = typing_new(file, debug, 0);
	symbols = elf_file_symbols(file);
	for (size_t i = 0; symbols && i < symbols->all.len && tried < FUNCTIONS_TRIED; i++)
		if (symbols->all.at[i].is_code && symbols->all.at[i].size && ++tried)
			try_function(typing, &symbols->all.at[i], &layouts);
	vec_foreach(layout, &layouts.all)
		try_layout(*layout);
	layouts_free(&layouts);
	typing_free(typing);
	debug_close(debug);
	elf_file_give_back(file);
}
