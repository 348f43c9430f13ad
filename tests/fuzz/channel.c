/* What a command writes to its channel, through the inbox to a heap and its stacks. */
#include <pi/source/alloc/inbox.h>

#include "fuzz.h"

enum { RING_WORDS = 4096 };

static struct buf out;

static void ignore_launch(const struct launch *launch, struct inbox_setup *setup)
{
	(void)setup;
	assert(strlen(launch->name) + strlen(launch->path) + strlen(launch->directory) <
	       RING_WORDS * sizeof(uint64_t));
}

static void check_block(const struct block *block, uint64_t freed_at, void *stacks)
{
	(void)freed_at;
	put_alloc_stack(&out, stacks, block->stack);
	put_alloc_location(&out, stacks, block->stack);
	check_field(&out);
}

static void add_size(const struct block *block, uint64_t freed_at, void *bytes)
{
	(void)freed_at;
	*(uint64_t *)bytes += block->size;
}

/*
 * Chance would seldom find a record's stamp, so most are written here. A record is a byte for its
 * kind, one for its count of words, and the words. Those take a byte each unless the kind says so.
 */
static void write_record(struct channel *channel, struct str *input)
{
	enum { KIND_MASK = 15, IS_WIDE = 16, IS_RAW = 32, SPOILS_HEAD = 0xff };
	uint64_t form = take_number(input, 1), words = take_number(input, 1) % 64 + 2;
	uint64_t *start = &channel->ring[channel->head % RING_WORDS];

	start[0] = form & IS_RAW
			   ? take_number(input, 4) | (uint64_t)record_stamp(channel->head) << 32
			   : record_heading(channel->head, form & KIND_MASK, words);
	for (size_t i = 2; i < words; i++)
		start[i] = form & IS_WIDE ? take_number(input, 8) : take_number(input, 1) << 8;
	channel->head += words;
	if (form == SPOILS_HEAD) {
		channel->head += take_number(input, 2);
		channel->lost = take_number(input, 1);
		channel->lost_at = take_number(input, 2);
	}
}

static void fuzz(struct str input)
{
	struct channel *channel = mmap(NULL, channel_size(RING_WORDS), PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct inbox_setup setup = { .ring_words = RING_WORDS,
				     .library = "/library",
				     .objects = objects_new(NULL),
				     .on_launch = ignore_launch };
	struct heap heap = { .period = 1, .keeps_peak = true, .is_indexed = true }, copy = heap;
	uint64_t bytes = 0;
	struct inbox inbox;

	inbox_open(&inbox, &setup, channel, 0);
	while (input.len) {
		uint64_t address = take_number(&input, 2);
		const struct block *found;

		write_record(channel, &input);
		inbox_read(&inbox, SIZE_MAX, address & 1);
		heap_apply(&heap, inbox.changes.at, inbox.changes.len);
		inbox.changes.len = 0;
		found = heap_find(&heap, address);
		assert(!found || address - found->address < found->size);
	}
	heap_each(&heap, add_size, &bytes);
	assert(bytes == heap.bytes);
	heap_each_at_peak(&heap, check_block, &setup.stacks);
	heap_copy(&copy, &heap);
	heap_clear(&copy);
	heap_clear(&heap);
	inbox_close(&inbox);
	alloc_stacks_free(&setup.stacks);
	objects_free(setup.objects);
	munmap(channel, channel_size(RING_WORDS));
}
