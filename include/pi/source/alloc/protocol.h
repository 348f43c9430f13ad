/*
 * What the preloaded library and procinspect say to each other.
 *
 * Each program that loads the library makes a channel, which is a file in memory, and passes it to
 * our socket with a hello. Its threads write records to the channel's ring, so what they wrote
 * outlives a crash. The library's mapping keeps a lock on the file until the program exits or
 * execs.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* The variable that holds the settings, each as 16 hexadecimal digits. */
#define SETTINGS_VARIABLE "PROCINSPECT_ALLOC"
/* The abstract name of our socket is this, and then the digits of SETTING_SOCKET. */
#define SOCKET_PREFIX "procinspect-alloc-"

enum setting {
	SETTING_SOCKET,
	SETTING_SECRET,	    /* anyone can connect to the socket, so a hello must repeat this */
	SETTING_PERIOD,	    /* the mean bytes between samples, or 1 for every block */
	SETTING_RING_WORDS, /* a power of two */
	SETTING_WANTS,
	SETTINGS,
};

enum { SETTING_DIGITS = 16 };
enum { WANTS_TIMES = 1, WANTS_FREE_TIMES = 2, WANTS_FORKS = 4 };

/* A hello with no channel attached says that the program could not make one. */
struct hello {
	uint64_t secret;
	uint64_t time;
	uint64_t fork_id; /* from the parent's RECORD_FORK, or 0 */
	int32_t pid;	  /* in the program's own namespace */
	uint32_t is_forked;
	char comm[16];
};

/*
 * A record is a header, a time by CLOCK_MONOTONIC or 0, and the words listed here. A block is
 * recorded after the allocator returns it and before the allocator takes it back, so the ring has
 * the uses of one address in their true order.
 */
enum record_kind {
	RECORD_ALLOCATE, /* address, size, tid, stack key */
	RECORD_MAP,	 /* address, size, tid, stack key */
	RECORD_REMAP,	 /* address, size, tid, stack key: where a moving mapping went */
	RECORD_FREE,	 /* address */
	RECORD_UNMAP,	 /* address, size */
	RECORD_MOVING,	 /* address, size of a mapping or 0, tid: it is about to be resized */
	RECORD_MOVED,	 /* address, 0, tid: the old block is gone */
	RECORD_STAYED,	 /* address, 0, tid: the resizing failed */
	RECORD_FORK,	 /* an id that the child repeats */
	RECORD_STACK,	 /* stack key, then frames from the innermost */
	RECORD_COPY,	 /* a struct stack_remainder, its frames, and its bytes of stack */
	RECORD_MAPS,	 /* a length, and that many bytes of whole lines from /proc/self/maps */
	RECORD_EXEC,	 /* EXEC_ flags, then the directory, PATH and the name as C strings */
	RECORD_EXEC_FAILED,
};

enum { EXEC_REPLACES_US = 1, EXEC_KEEPS_LIBRARY = 2 };

/* A stack key is a hash of the frames with this bit set, or else the tid of a RECORD_COPY. */
#define STACK_KEY_IS_HASH (1ULL << 63)
#define STACK_KEY_IS_TRUNCATED 1ULL

/* Where the library's rules gave out. procinspect unwinds the rest, and supplies the rules. */
struct stack_remainder {
	uint64_t tid, epoch;
	uint64_t ip, sp, fp;
	uint64_t frame_count, byte_count;
};

enum {
	FRAMES_MAX = 1024,
	COPY_BYTES_MAX = 128 << 10,
	RECORD_PREFIX_WORDS = 2,
	RECORD_WORDS_MAX = COPY_BYTES_MAX / 8 + FRAMES_MAX + 16,
	RING_WORDS_MIN = 1 << 16,
};

/*
 * The header is written last. Its upper half comes from the record's position, which tells it from
 * whatever an earlier lap of the ring left there.
 */
static inline uint32_t record_stamp(uint64_t position)
{
	return (uint32_t)position ^ 0xa110ca7e;
}

static inline uint64_t record_heading(uint64_t position, enum record_kind kind, size_t words)
{
	return (uint64_t)record_stamp(position) << 32 | (uint64_t)words << 8 | kind;
}

/* How to step from a frame to its caller's. The two slots are in words from the frame's top. */
union frame_rule {
	__extension__ struct {
		int64_t top_offset : 24; /* the canonical frame address, less the base register */
		uint64_t is_root : 1, is_based_on_fp : 1;
		int64_t return_at : 19,
			fp_at : 19; /* fp_at is 0 if the frame pointer is unchanged */
	};
	uint64_t word;
};

enum { RULE_SLOT_BITS = 15, RULE_PROBES = 4 };

struct rule_slot {
	_Atomic uint64_t key, rule;
};

/* The epoch counts the times that code may have been unloaded, which voids all earlier rules. */
static inline uint64_t rule_key(uint64_t address, uint64_t epoch)
{
	return address ^ epoch << 48;
}

/* The first of RULE_PROBES slots that may hold the rule for @address. */
static inline size_t rule_home(uint64_t address)
{
	return (address ^ address >> RULE_SLOT_BITS) & ((1 << RULE_SLOT_BITS) - 1);
}

/* Positions count words since the start, and never wrap. */
struct channel {
	/* The library writes these. */
	_Alignas(128) _Atomic uint64_t head;
	_Alignas(128) _Atomic uint64_t lost;
	_Atomic uint64_t lost_at; /* the head when a record was last dropped */
	/* procinspect writes these. */
	_Alignas(128) _Atomic uint64_t tail;
	_Atomic uint64_t is_closed;
	_Alignas(128) struct rule_slot rules[(1 << RULE_SLOT_BITS) + RULE_PROBES];
	/* A record that starts near the end runs on into spare words, and is never split. */
	_Alignas(128) uint64_t ring[];
};

static inline size_t channel_size(size_t ring_words)
{
	return sizeof(struct channel) + (ring_words + RECORD_WORDS_MAX) * sizeof(uint64_t);
}
