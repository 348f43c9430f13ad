/* Loads and stores, from their bit fields. There is a function for each class of encodings. */
#include "transfer.h"

/* In most classes, two bits choose among these. */
enum indexing { UNSCALED, POST_INDEX, UNPRIVILEGED, PRE_INDEX };

static bool is_vector(uint32_t word)
{
	return bit(word, 26);
}

static void set_direction(struct transfer *transfer, bool loads)
{
	transfer->loads = loads;
	transfer->stores = !loads;
}

static void add_data(struct transfer *transfer, uint32_t word, unsigned int field)
{
	uint8_t reg = is_vector(word) ? REGISTER_NONE : register_or_none(word, field);

	transfer->data[transfer->count++] = reg;
	transfer->written |= transfer->loads ? bit_of_register(reg) : 0;
}

static void set_offset(struct transfer *transfer, int64_t offset, enum indexing indexing)
{
	transfer->offset = indexing == POST_INDEX ? 0 : (int32_t)offset;
	transfer->step = indexing == POST_INDEX || indexing == PRE_INDEX ? (int32_t)offset : 0;
}

/* What all forms of ldr, str and prfm share. Returns the logarithm of the size. */
static unsigned int take_one_register(uint32_t word, struct transfer *transfer)
{
	unsigned int size = bits(word, 31, 30), operation = bits(word, 23, 22);

	if (is_vector(word)) {
		size = operation & 2 ? 4 : size;
		set_direction(transfer, operation & 1);
	} else if (size == 3 && operation == 2) {
		return size;
	} else {
		set_direction(transfer, operation);
		transfer->is_signed = operation & 2;
	}
	transfer->width = (uint8_t)(1U << size);
	add_data(transfer, word, RT);
	return size;
}

static bool unsigned_offset(uint32_t word, struct transfer *transfer)
{
	transfer->offset = (int32_t)(bits(word, 21, 10) << take_one_register(word, transfer));
	return true;
}

static bool signed_offset(uint32_t word, struct transfer *transfer)
{
	take_one_register(word, transfer);
	set_offset(transfer, signed_bits(word, 20, 12), bits(word, 11, 10));
	return true;
}

static bool register_offset(uint32_t word, struct transfer *transfer)
{
	unsigned int size = take_one_register(word, transfer);

	transfer->index = register_or_none(word, RM);
	transfer->extension = (uint8_t)bits(word, 15, 13);
	transfer->shift = bit(word, 12) ? (uint8_t)size : 0;
	return bit(word, 14);
}

static bool literal(uint32_t word, struct transfer *transfer)
{
	unsigned int size = bits(word, 31, 30);

	transfer->addressing = AT_LITERAL;
	transfer->base = REGISTER_NONE;
	transfer->offset = (int32_t)signed_bits(word, 23, 5) * WORD_SIZE;
	if (size == 3)
		return !is_vector(word);
	transfer->loads = true;
	transfer->is_signed = !is_vector(word) && size == 2;
	transfer->width = (uint8_t)(transfer->is_signed ? 4 : 4 << size);
	add_data(transfer, word, RT);
	return true;
}

static bool pair(uint32_t word, struct transfer *transfer)
{
	unsigned int kind = bits(word, 31, 30), size = 4U << (is_vector(word) ? kind : kind / 2);
	bool is_odd = !is_vector(word) && kind == 1; /* ldpsw, or stgp, which counts granules */
	bool is_stgp = is_odd && !bit(word, 22);

	set_direction(transfer, bit(word, 22));
	transfer->is_signed = is_odd && !is_stgp;
	transfer->width = (uint8_t)(is_stgp ? 16 : 2 * size);
	set_offset(transfer, signed_bits(word, 21, 15) * (is_stgp ? 16 : size), bits(word, 24, 23));
	add_data(transfer, word, RT);
	add_data(transfer, word, RT2);
	return kind != 3;
}

static bool read_modify_write(struct transfer *transfer, unsigned int width, uint8_t result)
{
	transfer->loads = transfer->stores = transfer->is_locked = true;
	transfer->width = (uint8_t)width;
	transfer->written = bit_of_register(result);
	return true;
}

static bool compare_and_swap(uint32_t word, struct transfer *transfer)
{
	return read_modify_write(transfer, 1U << bits(word, 31, 30), register_or_none(word, RS));
}

static bool compare_and_swap_pair(uint32_t word, struct transfer *transfer)
{
	read_modify_write(transfer, 8U << bit(word, 30), register_or_none(word, RS));
	transfer->written |= bit_of_register(register_or_none(word | 1U << RS, RS));
	return true;
}

/* ldxr and stxr, their pairs, and ldar and stlr. */
static bool exclusive_or_ordered(uint32_t word, struct transfer *transfer)
{
	set_direction(transfer, bit(word, 22));
	transfer->is_locked = !bit(word, 23);
	add_data(transfer, word, RT);
	if (bit(word, 21))
		add_data(transfer, word, RT2);
	transfer->width = (uint8_t)(transfer->count << bits(word, 31, 30));
	if (transfer->is_locked && transfer->stores)
		transfer->written = bit_of_register(register_or_none(word, RS));
	return true;
}

/* ldadd and its like, swp, and ldapr. */
static bool atomic(uint32_t word, struct transfer *transfer)
{
	enum { SWAP = 8, LOAD = 12 };
	unsigned int operation = bits(word, 15, 12), width = 1U << bits(word, 31, 30);

	if (operation <= SWAP)
		return read_modify_write(transfer, width, register_or_none(word, RT));
	transfer->loads = true;
	transfer->width = (uint8_t)width;
	add_data(transfer, word, RT);
	return operation == LOAD;
}

/* ldraa and ldrab. Which bits of the base are its signature, the registers do not say. */
static bool authenticated(uint32_t word, struct transfer *transfer)
{
	transfer->addressing = AT_UNTOLD;
	transfer->loads = true;
	transfer->width = 8;
	transfer->written = bit_of_register(register_or_none(word, RT)) |
			    (bit(word, 11) ? REGISTER_BIT(transfer->base) : 0);
	return true;
}

static bool take_structures(uint32_t word, struct transfer *transfer, unsigned int width)
{
	set_direction(transfer, bit(word, 22));
	transfer->width = (uint8_t)width;
	if (bit(word, 23)) {
		transfer->stepper = register_or_none(word, RM);
		transfer->step = transfer->stepper == REGISTER_NONE ? (int32_t)width : 0;
	}
	return width;
}

/* ld1 to ld4 and st1 to st4, of whole registers. */
static bool multiple_structures(uint32_t word, struct transfer *transfer)
{
	static const uint8_t registers[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };

	return take_structures(word, transfer, registers[bits(word, 15, 12)] * 8U << bit(word, 30));
}

/* ld1 to ld4 and st1 to st4 of one lane, and ld1r to ld4r. */
static bool single_structure(uint32_t word, struct transfer *transfer)
{
	unsigned int elements = 2U * bit(word, 13) + bit(word, 21) + 1, size = bits(word, 15, 14);

	if (size == 3)
		size = bits(word, 11, 10);
	else if (size == 2)
		size += bit(word, 10);
	return take_structures(word, transfer, elements << size);
}

/* Memory tags. Only stzg, stz2g and stzgm touch data too. */
static bool tags(uint32_t word, struct transfer *transfer)
{
	bool is_odd = bit(word, 22);

	if (bits(word, 11, 10)) {
		set_offset(transfer, signed_bits(word, 20, 12) * 16, bits(word, 11, 10));
		transfer->stores = is_odd;
		transfer->width = (uint8_t)(is_odd ? 16 << bit(word, 23) : 0);
	} else if (is_odd) {
		transfer->written = bit_of_register(register_or_none(word, RT));
	} else if (!bit(word, 23)) {
		transfer->addressing = AT_BLOCK;
		transfer->stores = true;
	}
	return true;
}

/* dc zva and dc gzva. */
static bool zero_block(uint32_t word, struct transfer *transfer)
{
	transfer->addressing = AT_BLOCK;
	transfer->base = register_or_none(word, RT);
	transfer->stores = true;
	return true;
}

/* cpy and set. Each processor has its own way to keep their progress in the registers. */
static bool copy_or_set(uint32_t word, struct transfer *transfer)
{
	transfer->addressing = AT_UNTOLD;
	transfer->base = register_or_none(word, RD);
	transfer->loads = bits(word, 23, 22) != 3;
	transfer->stores = true;
	transfer->written = bit_of_register(transfer->base) |
			    bit_of_register(register_or_none(word, RN)) |
			    (transfer->loads ? bit_of_register(register_or_none(word, RS)) : 0);
	return true;
}

static bool scalable_prefetch(uint32_t word, struct transfer *transfer)
{
	(void)word;
	transfer->addressing = AT_UNTOLD;
	return true;
}

/* SVE. A sample has neither the length of a vector nor the predicate that picks its elements. */
static bool scalable(uint32_t word, struct transfer *transfer)
{
	transfer->addressing = AT_UNTOLD;
	set_direction(transfer, bits(word, 31, 29) != 7);
	return true;
}

/* The first that matches counts. */
static const struct {
	uint32_t mask, value;
	bool (*decode)(uint32_t word, struct transfer *transfer);
} classes[] = {
	{ 0x3b000000, 0x39000000, unsigned_offset },
	{ 0x3a000000, 0x28000000, pair },
	{ 0x3b200000, 0x38000000, signed_offset },
	{ 0x3b200c00, 0x38200800, register_offset },
	{ 0x3b000000, 0x18000000, literal },
	{ 0x3fa00000, 0x08a00000, compare_and_swap },
	{ 0xbfa00000, 0x08200000, compare_and_swap_pair },
	{ 0x3f000000, 0x08000000, exclusive_or_ordered },
	{ 0x3f200c00, 0x38200000, atomic },
	{ 0x3f200c00, 0x19000000, signed_offset }, /* ldapur and stlur */
	{ 0xff200400, 0xf8200400, authenticated },
	{ 0xbf200000, 0x0c000000, multiple_structures },
	{ 0xbf000000, 0x0d000000, single_structure },
	{ 0xff200000, 0xd9200000, tags },
	{ 0xffffffe0, 0xd50b7420, zero_block },
	{ 0xffffffe0, 0xd50b7480, zero_block },
	{ 0xfb200c00, 0x19000400, copy_or_set },
	{ 0xbfa08000, 0x84200000, scalable_prefetch },
	{ 0xffc08000, 0x85c00000, scalable_prefetch },
	{ 0xfe60c000, 0x8400c000, scalable_prefetch },
	{ 0xffe08000, 0xc4608000, scalable_prefetch },
	{ 0xfe60e000, 0xc400e000, scalable_prefetch },
	{ 0x9e000000, 0x84000000, scalable },
};

bool arm64_transfer(uint32_t word, struct transfer *transfer)
{
	*transfer = (struct transfer){ .base = register_or_sp(word, RN),
				       .index = REGISTER_NONE,
				       .stepper = REGISTER_NONE };
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		if (matches(word, classes[i].mask, classes[i].value))
			return classes[i].decode(word, transfer);
	return false;
}
