/* What the parts of a symbolizer share. */
#pragma once

#include <pi/space.h>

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
enum { ASK_FRAME = FACTS, ASK_DEMANGLED, QUESTIONS };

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
	struct places places;
	uint64_t epoch; /* within one, files and processes are taken not to change */
	uint64_t clock; /* counts uses, and gives serial numbers */
	struct idmap modules, processes;
	struct module *recent;
	struct objects *objects;
	struct memo memo;
	struct inline_chain chain;
	struct buf key, text, demangled;
};

/* cache.c */

/* The module for @key. A new one has no path. */
struct module *cached_module(struct symbolizer *symbolizer, struct str key);
/* Whether it is still to be checked in this epoch. The caller must then do so. */
bool module_is_due(struct symbolizer *symbolizer, struct module *module);
void module_renew(struct symbolizer *symbolizer, struct module *module);
struct known_process *cached_process(struct symbolizer *symbolizer, pid_t pid);

/* spots.c */

/* The module of a file that @pid has mapped. */
struct module *module_of_object(struct symbolizer *symbolizer, const struct object *object,
				pid_t pid);
