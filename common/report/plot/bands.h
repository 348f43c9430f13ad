/*
 * Memory accesses, added up in cells of address and time. Cells double in size as they fill, so
 * their number is bounded, and the order of the rows makes no difference to them.
 */
#pragma once

#include <pi/report/document-kind.h>

enum { HEAT_ROWS_MAX = 128, HEAT_COLUMNS_MAX = 256 };

enum access_kind { ACCESS_LOAD, ACCESS_STORE, ACCESS_OTHER, ACCESS_KINDS };

struct cell {
	uint64_t address; /* its first */
	int64_t time;
	double weights[ACCESS_KINDS];
};

/* A variable, an allocation site, a type or a mapping of one process. */
struct band {
	struct str process, name; /* still escaped */
	struct tally total;
	uint64_t lowest, highest;  /* of the addresses */
	unsigned int address_bits; /* that the addresses of one row may differ in */
	VEC(struct cell) cells;
	size_t settled_cells, rows;
};

/* Empty when zeroed. */
struct heat {
	struct weigher weigher;
	struct key_columns process, by;
	struct {
		int time, addr, op, data_sym, alloc_site, data_type, region;
	} at;
	struct dict bands;   /* of struct band */
	struct dict undrawn; /* by the name of a band, the tally of its rows with no address */
	struct buf key;
	struct tally total, without_address;
	int64_t first_time, last_time;
	unsigned int time_bits;
};

bool heat_begin_table(struct heat *heat, const struct input *input, const struct words *by);
void heat_add_row(struct heat *heat, const struct input *input);
/* Leaves the band's cells distinct, by address and then time, in at most so many rows. */
void heat_settle_band(const struct heat *heat, struct band *band, size_t most_rows);
void heat_free(struct heat *heat);
