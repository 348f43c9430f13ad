/* What the files of the plug-in host share. */
#pragma once

#include <pi/plugin/plugin.h>

enum answer { ANSWER_LOCATION, ANSWER_STACK, ANSWER_FIELD, ANSWER_SYMBOL, ANSWER_SOURCE, ANSWERS };

struct own_column {
	enum column_type type;
	struct buf field; /* in the next row */
};

struct host {
	struct pi_host services; /* first, so that the plug-in's pointer leads here */
	const struct plugin_setting *setting;
	bool is_in_sample, has_failed;

	struct columns columns;
	VEC(struct own_column) own;
	struct dict names;
	bool shows_samples, has_table;

	struct columns sample_columns;
	struct buf answers[ANSWERS], location, field, unescaped;
};

static inline struct host *host_of(const struct pi_host *services)
{
	return (struct host *)services;
}

/* Reports a call that the interface does not allow, which ends the run. */
PRINTF_LIKE(2, 3) void host_refuse(struct host *host, const char *format, ...);

/* rows.c */

void host_offer_rows(struct pi_host *services);
/* Begins the table of rows. The plug-in can add no column afterwards. */
void host_begin_table(struct host *host);
void host_clear_row(struct host *host);
void host_free_rows(struct host *host);

/* facts.c */

void host_offer_facts(struct pi_host *services);
void host_free_facts(struct host *host);
