/* What the parts of a symbolizer share. */
#pragma once

#include <pi/space/space.h>

#include "module.h"

/* A note stands for a text in a buffer of them, and is never 0. */
uint32_t note_add(struct buf *notes, struct str text);

static inline struct str note_text(const struct buf *notes, uint32_t note)
{
	uint32_t len;

	memcpy(&len, notes->data + note - sizeof(len), sizeof(len));
	return (struct str){ notes->data + note, len };
}

/* What the memo can be asked, beyond the facts. */
enum { ASK_FRAME = FACTS, ASK_DEMANGLED, ASK_TRAITS, QUESTIONS };

/* Fields that have been worked out before. Empty when zeroed. */
struct memo {
	struct memo_set *sets;
	struct buf text;
};

struct memo_key {
	uint64_t subject, serial;
};

/* The answer is good until the next memo_store(). */
bool memo_recall(const struct memo *memo, struct memo_key key, int question, struct str *answer);
void memo_store(struct memo *memo, struct memo_key key, int question, struct str answer);
void memo_free(struct memo *memo);

/* Where the answers about an address are in the text. It has none if the text was full. */
struct foreseen {
	uint64_t address;
	uint32_t start, end;
};

/* What symbolizer_foresee() has worked out. Empty when zeroed. */
struct foresight {
	uint64_t serial; /* of the module */
	unsigned int facts;
	VEC(struct foreseen) items; /* in the order in which they will be asked for */
	size_t next;
	struct buf text;
};

bool foresight_recall(struct foresight *foresight, const struct spot *spot, int question,
		      struct str *answer);
void foresight_free(struct foresight *foresight);

struct known_process {
	struct space space;
	struct maps maps;
	const char *obstacle; /* why it has no mappings, or NULL */
	uint64_t start_ticks;
	int64_t started;
	uint64_t checked_in;
	bool has_warned;
};

struct symbolizer {
	const struct sym_options *options;
	struct search_roots roots;
	uint64_t epoch; /* within one, files and processes are taken not to change */
	uint64_t clock; /* counts uses, and gives serial numbers */
	struct idmap modules, processes;
	size_t modules_max; /* by the descriptors that they take */
	size_t arrivals;    /* modules since the cache was last measured */
	struct module *recent;
	struct objects *objects;
	struct memo memo;
	struct foresight foresight;
	struct inline_chain chain;
	struct buf key, text, demangled, traits;
};

/* cache.c */

/* The module for @key. A new one has no path. */
struct module *cached_module(struct symbolizer *symbolizer, struct str key);
/* Whether it is still to be checked in this epoch. The caller must then do so. */
bool module_is_due(struct symbolizer *symbolizer, struct module *module);
void module_renew(struct symbolizer *symbolizer, struct module *module);
struct known_process *cached_process(struct symbolizer *symbolizer, pid_t pid);

/* names.c */

/* Appends the answer to @question, which is a fact or an ASK_. The memo keeps it. */
void put_answer(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot,
		int question);
/* Works out and appends that answer, without the memo. @spot must be in an object. */
void put_new_answer(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot,
		    int question);

/* Appends, by @put, a name such as "[libfoo.so+0x1230]" for @value in the module of @spot. */
void put_unnamed(struct buf *out, const struct spot *spot, uint64_t value,
		 void (*put)(struct buf *, struct str));

/* Works out and appends the answer to one question. */
typedef void answerer(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot);

/* lines.c */

answerer put_file, put_line, put_sym_file, put_sym_line, put_inlined_at;
/*
 * Leaves the calls inlined at @spot in the symbolizer's chain. Returns false if they are unknown.
 */
bool find_inlines(struct symbolizer *symbolizer, const struct spot *spot);
/* Why one of the @facts of @spot's source is missing, or NULL if none is. */
const char *why_no_source(struct symbolizer *symbolizer, const struct spot *spot,
			  unsigned int facts);

/* fields.c */

answerer put_field, put_data_type, put_field_offset, put_traits;

/* source.c */

/* The spot of a source location. All of one language share a module, which has no file. */
struct spot spot_in_source(struct symbolizer *symbolizer, const struct location *location);
/* Appends the answer to @question for such a spot. */
void put_source_answer(struct buf *out, const struct spot *spot, int question);

/* spots.c */

/* The module of a file that @pid has mapped. */
struct module *module_of_object(struct symbolizer *symbolizer, const struct object *object,
				pid_t pid);
