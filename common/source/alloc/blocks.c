/* A hash table that holds the blocks themselves, since millions come and go each second. */
#include <pi/base/large.h>

#include "internal.h"

enum { SLOT_BITS_MIN = 8 };

void blocks_make_room(struct block_table *table, size_t extra)
{
	const struct block_table old = *table;
	size_t wanted = table->len + extra;
	unsigned int bits = SLOT_BITS_MIN;

	/* It is kept between a sixteenth and a half full, unless it is small. */
	if (wanted * 2 < table->cap && (wanted * 16 > table->cap || table->cap <= 1 << 14))
		return;
	while (wanted * 2 >= 1ULL << bits)
		bits++;
	table->cap = 1ULL << bits;
	table->shift = 64 - bits;
	/* The multiplier differs from run to run, so a program cannot choose addresses that
	 * collide. */
	table->multiplier =
		hash_bytes((struct str){ (const char *)&table->cap, sizeof(table->cap) }) | 1;
	table->slots = memset(mem_large(table->cap, sizeof(struct block)), 0,
			      table->cap * sizeof(struct block));
	for (size_t i = 0; i < old.cap; i++)
		if (old.slots[i].address)
			*blocks_slot(table, old.slots[i].address) = old.slots[i];
	free(old.slots);
}

void blocks_remove(struct block_table *table, struct block *slot)
{
	size_t mask = table->cap - 1, hole = (size_t)(slot - table->slots);

	/* Each later block of the run moves into the hole, unless its home lies after the hole. */
	for (size_t at = (hole + 1) & mask; table->slots[at].address; at = (at + 1) & mask) {
		size_t home = blocks_home(table, table->slots[at].address);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole].address = 0;
	table->len--;
}
