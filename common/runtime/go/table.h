/* The parts of Go's table of functions. */
#pragma once

#include <pi/runtime/go.h>

struct go_table {
	char *bytes; /* what the parts point into */
	size_t size;
	struct str names, units, files, values;
	/* Pairs of a function's start and its record, the end of the last, and then the records. */
	struct str functions;
	uint64_t count;
	uint64_t text, function_data; /* the addresses that the records' offsets count from */
	uint8_t address_step;
	bool is_before_1_20;
	struct symbols *symbols; /* made on first use */
};

/* Finds the table of @file and reads it into @table, whose bytes are then the caller's to free. */
bool go_table_find(const struct elf_file *file, struct go_table *table);
