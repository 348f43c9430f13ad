#include <sys/param.h>

#include <pi/base/escape.h>

#include "bands.h"

enum { WORD_BITS = 3, MICROSECOND_BITS = 10 };

bool heat_begin_table(struct heat *heat, const struct input *input, const struct words *by)
{
	weigher_begin_table(&heat->weigher, input);
	heat->at.op = find_column(input, COL_OP);
	heat->at.data_sym = find_column(input, COL_DATA_SYM);
	heat->at.data_type = find_column(input, COL_DATA_TYPE);
	heat->at.alloc_site = find_column(input, COL_ALLOC_SITE);
	heat->at.region = find_column(input, COL_REGION);
	key_columns_find(&heat->process, input, &(struct words){ 0 }, "machine pid");
	return (heat->at.addr = require_column(input, COL_ADDR)) >= 0 &&
	       (heat->at.time = require_column(input, COL_TIME)) >= 0 &&
	       key_columns_find(&heat->by, input, by, "");
}

static int compare_cells(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->time, b->time);
}

static size_t count_rows(const struct band *band, unsigned int bits)
{
	size_t rows = band->cells.len != 0;

	for (size_t i = 1; i < band->cells.len; i++)
		rows += (band->cells.at[i].address ^ band->cells.at[i - 1].address) >> bits != 0;
	return rows;
}

static void merge_cells(const struct heat *heat, struct band *band)
{
	size_t kept = 0;

	vec_foreach(cell, &band->cells) {
		cell->address = cell->address >> band->address_bits << band->address_bits;
		cell->time = cell->time >> heat->time_bits << heat->time_bits;
	}
	vec_sort(&band->cells, compare_cells);
	vec_foreach(cell, &band->cells) {
		if (!kept || compare_cells(cell, &band->cells.at[kept - 1]))
			band->cells.at[kept++] = *cell;
		else
			for (enum access_kind kind = 0; kind < ACCESS_KINDS; kind++)
				band->cells.at[kept - 1].weights[kind] += cell->weights[kind];
	}
	band->cells.len = band->settled_cells = kept;
}

void heat_settle_band(const struct heat *heat, struct band *band, size_t most_rows)
{
	unsigned int bits = band->address_bits;

	merge_cells(heat, band);
	while ((band->rows = count_rows(band, band->address_bits)) > MAX(most_rows, 2))
		band->address_bits++;
	if (band->address_bits != bits)
		merge_cells(heat, band);
}

/* The most telling name that the row has for its memory. */
static struct str band_name(const struct heat *heat, const struct input *input)
{
	struct str name = known_field(input, heat->at.data_sym);

	if (!name.len)
		name = known_field(input, heat->at.alloc_site);
	if (!name.len)
		name = known_field(input, heat->at.data_type);
	return name.len ? name : known_field(input, heat->at.region);
}

static void add_name_to_key(struct heat *heat, const struct input *input)
{
	if (heat->by.len)
		put_key(&heat->key, &heat->by, input);
	else
		buf_add(&heat->key, band_name(heat, input));
}

static void add_undrawn(struct heat *heat, const struct input *input, struct tally tally)
{
	heat->key.len = 0;
	add_name_to_key(heat, input);
	if (heat->key.len)
		tally_add((struct tally *)dict_enter(&heat->undrawn, buf_str(&heat->key),
						     sizeof(tally))
				  ->value,
			  tally);
}

/* Equal addresses in different processes are not the same memory. */
static struct band *find_band(struct heat *heat, const struct input *input)
{
	struct dict_entry *entry;
	struct band *band;

	heat->key.len = 0;
	put_key(&heat->key, &heat->process, input);
	buf_add_char(&heat->key, '\t');
	add_name_to_key(heat, input);
	entry = dict_enter(&heat->bands, buf_str(&heat->key), sizeof(*band));
	band = (struct band *)entry->value;
	if (!band->address_bits) {
		*band = (struct band){ .name = entry->key,
				       .lowest = UINT64_MAX,
				       .address_bits = WORD_BITS };
		band->process = str_cut(&band->name, '\t');
	}
	return band;
}

static void note_time(struct heat *heat, int64_t time)
{
	heat->first_time = heat->time_bits ? MIN(heat->first_time, time) : time;
	heat->last_time = MAX(heat->last_time, time);
	heat->time_bits = MAX(heat->time_bits, MICROSECOND_BITS);
	while ((heat->last_time >> heat->time_bits) - (heat->first_time >> heat->time_bits) >=
	       HEAT_COLUMNS_MAX)
		heat->time_bits++;
}

static enum access_kind kind_of_op(struct str op)
{
	op = str_trim(op);
	if (str_is_nocase(op, "store"))
		return ACCESS_STORE;
	return str_is_nocase(op, "load") ? ACCESS_LOAD : ACCESS_OTHER;
}

void heat_add_row(struct heat *heat, const struct input *input)
{
	struct str address = known_field(input, heat->at.addr);
	struct cell cell = { 0 };
	struct tally tally;
	struct band *band;

	if (address.len && !parse_hex(str_trim(address), &cell.address)) {
		input_complain(input, heat->at.addr, "an address");
		return;
	}
	if (!read_time(input, heat->at.time, &cell.time) ||
	    !weigher_weigh(&heat->weigher, input, &tally))
		return;
	note_time(heat, cell.time);
	tally_add(address.len ? &heat->total : &heat->without_address, tally);
	if (!address.len) {
		add_undrawn(heat, input, tally);
		return;
	}
	cell.weights[kind_of_op(known_field(input, heat->at.op))] =
		(double)tally.weight / NS_PER_SECOND;
	band = find_band(heat, input);
	tally_add(&band->total, tally);
	band->lowest = MIN(band->lowest, cell.address);
	band->highest = MAX(band->highest, cell.address);
	vec_push(&band->cells, cell);
	if (band->cells.len >= 2 * band->settled_cells + HEAT_COLUMNS_MAX)
		heat_settle_band(heat, band, HEAT_ROWS_MAX);
}

static void release_band(void *band)
{
	vec_free(&((struct band *)band)->cells);
}

void heat_free(struct heat *heat)
{
	weigher_free(&heat->weigher);
	vec_free(&heat->process);
	vec_free(&heat->by);
	dict_clear(&heat->bands, release_band);
	dict_clear(&heat->undrawn, NULL);
	buf_free(&heat->key);
}
