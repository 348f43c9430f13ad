/* From a channel's ring to changes. Each word is read once, and checked before it is used. */
#include <sys/param.h>

#include "internal.h"

/* No address or size has more bits than this, so their sums cannot overflow. */
#define ADDRESS_LIMIT (1ULL << 57)

/* The words of a record that follow its prefix. */
struct body {
	const volatile uint64_t *words;
	size_t count;
};

void inbox_open(struct inbox *inbox, struct inbox_setup *setup, struct channel *channel, pid_t pid)
{
	*inbox = (struct inbox){
		.setup = setup,
		.channel = channel,
		.process = { .pid = pid, .space = { .objects = setup->objects, .pid = pid } },
	};
}

static struct str bytes_of(struct body body, size_t first_word)
{
	return (struct str){ (const char *)(body.words + first_word),
			     (body.count - first_word) * sizeof(uint64_t) };
}

/* A key that we were never sent stands for a stack with no frames. */
static uint32_t stack_of(struct inbox *inbox, uint64_t key)
{
	void *known = key & STACK_KEY_IS_HASH ? idmap_get(&inbox->stack_by_key, key)
					      : idmap_remove(&inbox->stack_by_key, key);

	return known ? (uint32_t)((uintptr_t)known - 1)
		     : alloc_stacks_add(&inbox->setup->stacks, &(uint32_t){ FRAME_TRUNCATED }, 1);
}

static struct heap_change *add_change(struct inbox *inbox, enum record_kind kind, uint64_t time)
{
	if (inbox->changes.len == inbox->changes.cap)
		vec_reserve(&inbox->changes, inbox->changes.len + 1);
	inbox->changes.at[inbox->changes.len] = (struct heap_change){ kind, { .time = time } };
	return &inbox->changes.at[inbox->changes.len++];
}

static bool take_block(struct inbox *inbox, enum record_kind kind, uint64_t time, struct body body)
{
	static const uint8_t counts[] = {
		[RECORD_ALLOCATE] = 4, [RECORD_MAP] = 4,    [RECORD_REMAP] = 4,
		[RECORD_FREE] = 1,     [RECORD_UNMAP] = 2,  [RECORD_MOVING] = 3,
		[RECORD_MOVED] = 3,    [RECORD_STAYED] = 3, [RECORD_FORK] = 1
	};
	bool is_mapping = kind == RECORD_MAP || kind == RECORD_REMAP;
	uint64_t address, size;
	struct block *block;

	if (body.count != counts[kind])
		return false;
	address = body.words[0];
	size = body.count > 1 ? body.words[1] : 0;
	/* A program may unmap or free nonsense, but cannot have been given it. */
	if (kind != RECORD_FORK && (address | size) >= ADDRESS_LIMIT)
		return kind > RECORD_REMAP;
	if ((kind == RECORD_ALLOCATE && !address) || (is_mapping && !size))
		return false;
	block = &add_change(inbox, kind, time)->block;
	block->address = address;
	block->size = size;
	block->is_mapping = is_mapping;
	if (body.count > 2)
		block->tid = (pid_t)(body.words[2] & INT32_MAX);
	if (body.count > 3)
		block->stack = stack_of(inbox, body.words[3]);
	return true;
}

static void load_frames(struct inbox *inbox, const volatile uint64_t *frames, size_t count)
{
	inbox->frames.len = 0;
	for (size_t i = 0; i < count; i++)
		backtrace_add(&inbox->frames, frames[i], 0);
}

static void remember_stack(struct inbox *inbox, uint64_t key)
{
	idmap_put(&inbox->stack_by_key, key, (void *)((uintptr_t)inbox_name_stack(inbox) + 1));
}

static bool take_stack(struct inbox *inbox, struct body body)
{
	uint64_t key;

	if (!body.count || body.count > 1 + FRAMES_MAX)
		return false;
	key = body.words[0];
	load_frames(inbox, body.words + 1, body.count - 1);
	inbox->frames.is_truncated = key & STACK_KEY_IS_TRUNCATED;
	remember_stack(inbox, key);
	return true;
}

static bool take_copy(struct inbox *inbox, struct body body)
{
	enum { FIXED_WORDS = sizeof(struct stack_remainder) / sizeof(uint64_t) };
	struct stack_remainder remainder;
	struct str bytes;

	if (body.count < FIXED_WORDS)
		return false;
	remainder = *(const volatile struct stack_remainder *)body.words;
	if (remainder.frame_count > MIN(body.count - FIXED_WORDS, FRAMES_MAX))
		return false;
	bytes = bytes_of(body, FIXED_WORDS + remainder.frame_count);
	bytes.len = MIN(bytes.len, remainder.byte_count);
	load_frames(inbox, body.words + FIXED_WORDS, remainder.frame_count);
	inbox_unwind(inbox, &remainder, bytes);
	remember_stack(inbox, remainder.tid);
	inbox->setup->copies++;
	return true;
}

static bool take_maps(struct inbox *inbox, struct body body)
{
	uint64_t length = body.count ? body.words[0] : 0;
	struct buf text = { 0 };

	if (!body.count || length > bytes_of(body, 1).len)
		return false;
	buf_add(&text, (struct str){ bytes_of(body, 1).ptr, length });
	inbox_add_maps(inbox, buf_str(&text));
	buf_free(&text);
	return true;
}

static bool take_exec(struct inbox *inbox, uint64_t time, struct body body)
{
	struct launch launch;
	struct buf text = { 0 };
	uint64_t flags;

	if (!body.count)
		return false;
	flags = body.words[0];
	buf_add(&text, bytes_of(body, 1));
	buf_fill(&text, '\0', 3);
	launch.directory = text.data;
	launch.path = strchr(launch.directory, '\0') + 1;
	launch.name = strchr(launch.path, '\0') + 1;
	launch.keeps_library = flags & EXEC_KEEPS_LIBRARY;
	launch.replaced = flags & EXEC_REPLACES_US ? inbox : NULL;
	inbox->setup->on_launch(&launch, inbox->setup);
	buf_free(&text);
	if (launch.replaced)
		add_change(inbox, RECORD_EXEC, time);
	return true;
}

/* Returns false if the record is malformed. */
static bool take_record(struct inbox *inbox, uint8_t kind, uint64_t time, struct body body)
{
	if (kind <= RECORD_FORK)
		return take_block(inbox, kind, time, body);
	switch (kind) {
	case RECORD_STACK:
		return take_stack(inbox, body);
	case RECORD_COPY:
		return take_copy(inbox, body);
	case RECORD_MAPS:
		return take_maps(inbox, body);
	case RECORD_EXEC:
		return take_exec(inbox, time, body);
	case RECORD_EXEC_FAILED:
		return add_change(inbox, RECORD_EXEC_FAILED, time);
	default:
		return false;
	}
}

static void add_gap(struct inbox *inbox)
{
	size_t count = inbox->changes.len;

	add_change(inbox, RECORD_GAP, count ? inbox->changes.at[count - 1].block.time : 0);
}

/* Reads up to @head, and returns false if it stopped at the limit. */
static bool read_until(struct inbox *inbox, uint64_t head, size_t limit, bool is_dead)
{
	const size_t mask = inbox->setup->ring_words - 1;
	bool is_skipping = false;

	while (inbox->tail != head && inbox->changes.len < limit) {
		const uint64_t *start = &inbox->channel->ring[inbox->tail & mask];
		uint64_t header =
			atomic_load_explicit((const _Atomic uint64_t *)start, memory_order_acquire);
		size_t words = (uint32_t)header >> 8;
		bool is_finished = header >> 32 == record_stamp(inbox->tail);

		if (!is_finished && !is_dead) {
			inbox->is_blocked = true;
			return true;
		}
		if (!is_finished || words < RECORD_PREFIX_WORDS ||
		    words > MIN(head - inbox->tail, RECORD_WORDS_MAX)) {
			/* The call that began an unfinished record never returned, so it is no
			 * loss. */
			inbox->setup->malformed += is_finished && !is_skipping;
			is_skipping = true;
			inbox->tail++;
			continue;
		}
		is_skipping = false;
		__builtin_prefetch(start + 64);
		inbox->setup->malformed += !take_record(
			inbox, (uint8_t)header, *(const volatile uint64_t *)(start + 1),
			(struct body){ start + RECORD_PREFIX_WORDS, words - RECORD_PREFIX_WORDS });
		inbox->tail += words;
	}
	return inbox->tail == head;
}

bool inbox_read(struct inbox *inbox, size_t limit, bool is_dead)
{
	struct channel *channel = inbox->channel;
	uint64_t lost = atomic_load(&channel->lost), lost_at = atomic_load(&channel->lost_at);
	uint64_t head = atomic_load(&channel->head), old_tail = inbox->tail;
	bool is_done = true;

	if (!inbox->is_broken && head - inbox->tail > inbox->setup->ring_words) {
		inbox->is_broken = true;
		inbox->setup->malformed++;
		atomic_store(&channel->is_closed, true);
		add_gap(inbox);
	}
	inbox->is_blocked = false;
	if (inbox->is_broken)
		return true;
	if (lost > inbox->lost) {
		if (lost_at - inbox->tail <= head - inbox->tail)
			is_done = read_until(inbox, lost_at, limit, is_dead);
		if (is_done) {
			inbox->setup->lost += lost - inbox->lost;
			inbox->lost = lost;
			add_gap(inbox);
		}
	}
	is_done = is_done && read_until(inbox, head, limit, is_dead);
	if (inbox->tail != old_tail)
		atomic_store_explicit(&channel->tail, inbox->tail, memory_order_release);
	return is_done;
}

void inbox_close(struct inbox *inbox)
{
	space_clear(&inbox->process.space);
	idmap_clear(&inbox->stack_by_key, NULL);
	idmap_clear(&inbox->frame_by_address, NULL);
	vec_free(&inbox->frames);
	vec_free(&inbox->changes);
}
