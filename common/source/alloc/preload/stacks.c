/*
 * Capturing stacks, in three tiers.
 *
 * A memo lists the words of stack that an earlier walk depended on. If they are unchanged, so is
 * the stack. Otherwise we walk the stack by the rules in the channel. Where a rule is missing, we
 * send procinspect a copy of the rest. It unwinds that, and adds the rules for next time.
 */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "internal.h"

enum { MEMO_SET_BITS = 7, MEMO_WAYS = 4, MEMO_WORDS_MAX = 80, SENT_BITS = 16 };
/* Memos pay for their memory only if most blocks are recorded. */
enum { MEMO_PERIOD_MAX = 4096 };

struct memo {
	uintptr_t origin; /* the frame that the walk began in, or 0 if the memo is unused */
	uint64_t epoch, key;
	size_t count;
	struct {
		const uint64_t *at;
		uint64_t value;
	} words[MEMO_WORDS_MAX];
};

/* A thread's working memory, since its stack may be small. */
struct scratch {
	size_t turn; /* picks the memo to replace */
	uint64_t words[1 + FRAMES_MAX];
	struct memo memos[1 << MEMO_SET_BITS][MEMO_WAYS];
};

struct walk {
	uint64_t ip, sp, fp;
	const uint64_t *fp_from; /* where @fp was read, until a memo lists that */
	uint64_t top, epoch, hash;
	uint64_t *frames;
	size_t count;
};

/* The frame in which a walk begins. */
struct start {
	uint64_t ip, sp, fp;
	const uint64_t *fp_from;
};

enum walk_end { WALK_AT_ROOT, WALK_TRUNCATED, WALK_NEEDS_RULE };

extern void *__libc_stack_end;

static _Atomic uint64_t epoch;
/* The keys of stacks that procinspect has been sent, each mixed with the epoch. */
static _Atomic uint64_t sent[1 << SENT_BITS];

/* The last object in the loader's list, as it was when the mappings were last sent. */
static struct {
	const struct link_map *at;
	struct link_map copy;
	uint64_t epoch;
} last_object;

#ifdef __aarch64__
/* A frame's record does not say where that frame ends, so the walk begins in the frame itself. */
INLINE struct start start_here(const uint64_t *record)
{
	struct start start = { .fp = (uintptr_t)record };

	__asm__ volatile("adr %0, .; mov %1, sp" : "=r"(start.ip), "=r"(start.sp));
	return start;
}

/* Removes a return address's signature, by xpaclri. That does nothing on an older processor. */
INLINE uint64_t plain_address(uint64_t address)
{
	register uint64_t link __asm__("x30") = address;

	__asm__("hint 7" : "+r"(link));
	return link;
}
#else
/* A frame ends with its @record, so the walk can begin in the caller's. */
INLINE struct start start_here(const uint64_t *record)
{
	return (struct start){ record[1] - 1, (uintptr_t)__builtin_dwarf_cfa(), record[0], record };
}

INLINE uint64_t plain_address(uint64_t address)
{
	return address;
}
#endif

void stacks_forget(void)
{
	atomic_fetch_add(&epoch, 1);
}

/* Copies as much of our own memory as is readable, and returns how much that was. */
static size_t copy_safely(void *to, const void *from, size_t size)
{
	long tid = SYSCALL(SYS_gettid);
	long copied = SYSCALL(SYS_process_vm_readv, tid, &(struct iovec){ to, size }, 1L,
			      &(struct iovec){ (void *)from, size }, 1L, 0L);

	return copied < 0 ? 0 : (size_t)copied;
}

static bool send_maps(uint64_t *buffer, size_t size)
{
	long fd = SYSCALL(SYS_openat, (long)AT_FDCWD, "/proc/thread-self/maps",
			  (long)(O_RDONLY | O_CLOEXEC));
	char *text = (char *)(buffer + 1);
	bool is_sent = true;
	size_t length = 0;
	long got;

	/* Each record has whole lines, since another thread's may come between two of ours. */
	while (is_sent &&
	       (got = SYSCALL(SYS_read, fd, text + length, size - sizeof(*buffer) - length)) > 0) {
		length += (size_t)got;
		for (buffer[0] = length; buffer[0] && text[buffer[0] - 1] != '\n';)
			buffer[0]--;
		is_sent = record(RECORD_MAPS, buffer, 1 + howmany(buffer[0], sizeof(*buffer)));
		length -= buffer[0];
		memmove(text, text + buffer[0], length);
	}
	SYSCALL(SYS_close, fd);
	return is_sent;
}

/*
 * Sends the mappings if objects have come or gone, and returns whether it used @scratch for that.
 * We do not hold the loader's lock, so its list may be freed under us, and is read with care.
 */
static bool update_maps(struct scratch *scratch, uint64_t now)
{
	enum { OBJECTS_MAX = 1 << 14 };
	const struct link_map *at = _r_debug.r_map;
	struct link_map copy = { 0 };

	if (last_object.epoch == now) {
		copy_safely(&copy, last_object.at, sizeof(copy));
		if (!memcmp(&copy, &last_object.copy, sizeof(copy)))
			return false;
	}
	for (int i = 0; i < OBJECTS_MAX && copy_safely(&copy, at, sizeof(copy)) && copy.l_next; i++)
		at = copy.l_next;
	if (send_maps(scratch->words, sizeof(scratch->words))) {
		last_object.at = at;
		last_object.copy = copy;
		last_object.epoch = now;
	}
	return true;
}

/* No frame is at or above the result. A thread's own data is at the top of its stack. */
static uint64_t stack_top(uint64_t sp)
{
	uint64_t of_thread = (uintptr_t)thread_pointer();
	uint64_t of_process = (uintptr_t)__libc_stack_end;

	return MIN(of_thread > sp ? of_thread : UINT64_MAX,
		   of_process > sp ? of_process : UINT64_MAX);
}

INLINE bool find_rule(struct channel *channel, const struct walk *walk, union frame_rule *rule)
{
	struct rule_slot *slot = &channel->rules[rule_home(walk->ip)];
	uint64_t key = rule_key(walk->ip, walk->epoch);

	for (int i = 0; i < RULE_PROBES; i++, slot++) {
		if (atomic_load_explicit(&slot->key, memory_order_acquire) != key)
			continue;
		/* The slot may be given to another rule while we read it. */
		rule->word = atomic_load_explicit(&slot->rule, memory_order_acquire);
		return atomic_load_explicit(&slot->key, RELAXED) == key;
	}
	return false;
}

INLINE void memo_add(struct memo *memo, size_t *count, const uint64_t *word)
{
	if (*count < MEMO_WORDS_MAX) {
		memo->words[*count].at = word;
		memo->words[*count].value = *word;
	}
	++*count;
}

INLINE bool is_in_frame(const uint64_t *word, uint64_t sp, uint64_t frame_top)
{
	return (uintptr_t)word >= sp && (uintptr_t)word < frame_top;
}

/* Follows the rules as far as they go, and lists in @memo the words that decided the way. */
INLINE enum walk_end follow_rules(struct channel *channel, struct walk *walk, struct memo *memo)
{
	size_t used = memo->count;
	union frame_rule rule;

	while (walk->count < FRAMES_MAX) {
		const uint64_t *top;

		if (!find_rule(channel, walk, &rule))
			return WALK_NEEDS_RULE;
		top = (uint64_t *)((rule.is_based_on_fp ? walk->fp : walk->sp) + rule.top_offset);
		if (!rule.is_root &&
		    ((uintptr_t)top > walk->top ||
		     !is_in_frame(top + rule.return_at, walk->sp, (uintptr_t)top) ||
		     (rule.fp_at && !is_in_frame(top + rule.fp_at, walk->sp, (uintptr_t)top))))
			return WALK_NEEDS_RULE;
		walk->frames[walk->count++] = walk->ip;
		walk->hash = ((walk->hash << 29 | walk->hash >> 35) ^ walk->ip) * GOLDEN_RATIO;
		if (rule.is_root)
			break;
		if (rule.is_based_on_fp && walk->fp_from) {
			memo_add(memo, &used, walk->fp_from);
			walk->fp_from = NULL;
		}
		if (rule.fp_at) {
			walk->fp_from = top + rule.fp_at;
			walk->fp = *walk->fp_from;
		}
		memo_add(memo, &used, top + rule.return_at);
		walk->ip = plain_address(top[rule.return_at]) - 1;
		walk->sp = (uintptr_t)top;
	}
	memo->count = used;
	return walk->count < FRAMES_MAX ? WALK_AT_ROOT : WALK_TRUNCATED;
}

static bool send_remainder(struct channel *channel, const struct walk *walk, pid_t tid)
{
	size_t size = MIN(walk->top - walk->sp, COPY_BYTES_MAX) / sizeof(uint64_t);
	struct draft draft =
		draft_begin(channel, RECORD_COPY,
			    sizeof(struct stack_remainder) / sizeof(uint64_t) + walk->count + size);
	struct stack_remainder *remainder = (struct stack_remainder *)draft.words;
	uint64_t *frames;

	if (!remainder)
		return false;
	frames = (uint64_t *)(remainder + 1);
	memcpy(frames, walk->frames, walk->count * sizeof(*frames));
	*remainder = (struct stack_remainder){
		.tid = (uint64_t)tid,
		.epoch = walk->epoch,
		.ip = walk->ip,
		.sp = walk->sp,
		.fp = walk->fp,
		.frame_count = walk->count,
		.byte_count = copy_safely(frames + walk->count, (void *)walk->sp,
					  size * sizeof(uint64_t)),
	};
	draft_commit(draft);
	return true;
}

/*
 * Walks the stack from @start, for the function whose frame record is at @origin. Returns the
 * stack's key once procinspect has been sent it, or else 0.
 */
static NOINLINE uint64_t walk_stack(struct channel *channel, struct thread *thread,
				    const uint64_t *origin, struct start start, struct memo *memo)
{
	struct scratch *scratch = thread->scratch;
	_Atomic uint64_t *mark;
	enum walk_end end;
	struct walk walk;
	uint64_t key;

	for (bool has_maps = false;; has_maps = true) {
		walk = (struct walk){ .ip = start.ip,
				      .sp = start.sp,
				      .fp = start.fp,
				      .fp_from = start.fp_from,
				      .top = stack_top(start.sp),
				      .epoch = atomic_load_explicit(&epoch, RELAXED),
				      .frames = scratch->words + 1 };
		memo->origin = memo->count = 0;
		memo_add(memo, &memo->count, origin + 1);
		end = follow_rules(channel, &walk, memo);
		if (end != WALK_NEEDS_RULE)
			break;
		if (has_maps || !update_maps(scratch, walk.epoch))
			return send_remainder(channel, &walk, thread->tid) ? (uint64_t)thread->tid
									   : 0;
	}
	key = walk.hash ^ walk.hash >> 32;
	key = (key & ~STACK_KEY_IS_TRUNCATED) | STACK_KEY_IS_HASH | (end == WALK_TRUNCATED);
	mark = &sent[(key >> 1) % (1 << SENT_BITS)];
	if (atomic_load_explicit(mark, memory_order_acquire) != key + walk.epoch) {
		scratch->words[0] = key;
		if (!record(RECORD_STACK, scratch->words, 1 + walk.count))
			return 0;
		atomic_store_explicit(mark, key + walk.epoch, memory_order_release);
	}
	memo->key = key;
	memo->epoch = walk.epoch;
	memo->origin = memo->count <= MEMO_WORDS_MAX ? (uintptr_t)origin : 0;
	return key;
}

/* The words are compared in the order of the walk, so that only those of live frames are read. */
INLINE bool memo_holds(const struct memo *memo, const uint64_t *origin)
{
	if (memo->origin != (uintptr_t)origin ||
	    memo->epoch != atomic_load_explicit(&epoch, RELAXED))
		return false;
#pragma GCC unroll 4
	for (size_t i = 0; i < memo->count; i++)
		if (*memo->words[i].at != memo->words[i].value)
			return false;
	return true;
}

/* To ask for the frame's address makes the compiler keep a frame record, on every processor. */
NOINLINE void record_with_stack(struct thread *thread, enum record_kind kind, const void *address,
				size_t size, uintptr_t caller)
{
	const uint64_t *origin = __builtin_frame_address(0);
	struct channel *channel = channel_get();
	struct memo *set;
	uint64_t key = 0;
	pid_t tid;

	if (!channel || channel_drops(channel))
		return;
	tid = thread_id(thread);
	if (!thread->scratch)
		thread->scratch = map_private(sizeof(*thread->scratch));
	if (thread->scratch) {
		bool uses_memos = settings[SETTING_PERIOD] <= MEMO_PERIOD_MAX;

		set = thread->scratch
			      ->memos[uses_memos ? (caller + (uintptr_t)origin) * GOLDEN_RATIO >>
							   (64 - MEMO_SET_BITS)
						 : 0];
		for (int way = 0; way < MEMO_WAYS && !key; way++)
			key = memo_holds(&set[way], origin) ? set[way].key : 0;
		if (!key)
			key = walk_stack(channel, thread, origin, start_here(origin),
					 &set[thread->scratch->turn++ % MEMO_WAYS]);
	}
	RECORD(kind, (uintptr_t)address, size, (uint64_t)tid, key);
}
