/*
 * Cache lines that threads contend for. A sample counts if another thread touched its line at about
 * the same time, while both were running on different CPUs, and one of the two wrote. It is true
 * sharing if one such touched its bytes too.
 *
 * Where "x++" is a load, an add and a store, some 99 timer samples in 100 fall on the load. So once
 * a thread's function is seen to store to some bytes, its loads of them stand for writes as well.
 *
 * Rows come in order of time, so only the lines that were touched lately are kept, and the totals
 * of those that proved to be contended.
 */
#include <inttypes.h>
#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/source/units.h>

#include "habits.h"

enum { LINE_BYTES = 64, WIDTH_MAX = 64 * LINE_BYTES };

#define UNKNOWN_CPU UINT64_MAX

/* The part of a row's access that lies in one line. */
struct sample {
	struct contact access;
	struct moment moment;
	const struct presence *thread;
	const char *field; /* or NULL */
	struct holder block;
	uint64_t cpu;
	bool is_store;
};

struct contention {
	/* A line that has not moved from the older to the newer in time is forgotten. */
	struct dict newer, older;
	int64_t newer_since, latest;
	struct dict contended, names;
	struct idmap threads; /* of struct presence */
	uint64_t first_pid;
	bool has_met_on_one_cpu;
	struct buf key;
};

static void release_recent_line(void *value)
{
	habits_clear(value);
}

static void release_contended_line(void *value)
{
	dict_clear(&((struct contended_line *)value)->contenders, NULL);
}

static void release(void *state)
{
	struct contention *contention = state;

	dict_clear(&contention->newer, release_recent_line);
	dict_clear(&contention->older, release_recent_line);
	dict_clear(&contention->contended, release_contended_line);
	dict_clear(&contention->names, NULL);
	idmap_clear(&contention->threads, free);
	buf_free(&contention->key);
}

static bool are_near(int64_t a, int64_t b, const struct query *query)
{
	return imaxabs(a - b) <= query->within;
}

static void advance(struct contention *contention, struct query *query, const struct input *input,
		    int64_t time)
{
	if (time < contention->latest - query->within && !query->has_reported_disorder) {
		diag_loss(
			"line %ju: time goes back, so sharing may be missed; 'pi-sym -s time' sorts rows",
			(uintmax_t)input->line_number);
		query->has_reported_disorder = true;
	}
	contention->latest = MAX(contention->latest, time);
	if (are_near(time, contention->newer_since, query))
		return;
	dict_clear(&contention->older, release_recent_line);
	contention->older = contention->newer;
	contention->newer = (struct dict){ 0 };
	contention->newer_since = time;
}

static struct habits *recent_line(struct contention *contention)
{
	struct str key = buf_str(&contention->key);
	struct habits *line =
		(struct habits *)dict_enter(&contention->newer, key, sizeof(*line))->value;
	struct habits *older = line->cohorts ? NULL : dict_get(&contention->older, key);

	if (older) {
		*line = *older;
		*older = (struct habits){ 0 };
	}
	return line;
}

static struct str key_of(const struct contact *access)
{
	return (struct str){ (const char *)access, sizeof(*access) };
}

static void note_contender(struct contended_line *line, const struct habit *habit, decimal weight)
{
	struct dict_entry *entry =
		dict_enter(&line->contenders, key_of(&habit->access), sizeof(struct contender));
	struct contender *contender = (struct contender *)entry->value;

	contender->access = habit->access;
	if (habit->field)
		contender->field = habit->field;
	if (habit->block.site)
		contender->site = habit->block.site;
	contender->writes |= habit->writes;
	contender->weight += weight;
}

/* Counts the samples of @habit that were near a conflicting access at @time. */
static void judge(struct contended_line *line, struct habit *habit, enum overlap overlap,
		  int64_t time, const struct query *query)
{
	size_t *judged = &habit->judged[overlap];
	struct tally tally = { 0 };

	for (; *judged < habit->moments.len; ++*judged)
		if (are_near(habit->moments.at[*judged].time, time, query))
			tally_add(&tally, habit->moments.at[*judged].tally);
	tally_add(&line->tallies[overlap], tally);
	if (overlap == SAME_LINE && tally.count)
		note_contender(line, habit, tally.weight);
}

/* Whether @other, which is on the line that @own has just touched, was there beside it. */
static bool met(struct contention *contention, const struct habit *own, const struct habit *other,
		const struct query *query)
{
	if (other->access.tid == own->access.tid || !ran_together(own->thread, other->thread) ||
	    !are_near(habit_last_time(other), habit_last_time(own), query))
		return false;
	if (own->cpu != other->cpu || own->cpu == UNKNOWN_CPU)
		return true;
	contention->has_met_on_one_cpu = true;
	return false;
}

/* Of those in @cohort that @own met, returns the one that was sampled longest ago, or NULL. */
static const struct habit *first_met(struct contention *contention, const struct habit *own,
				     const struct cohort *cohort, const struct query *query)
{
	const struct habit *other;

	TAILQ_FOREACH(other, &cohort->by_age, by_age)
		if (met(contention, own, other, query))
			break;
	return other;
}

static void judge_cohort(struct contention *contention, struct contended_line *line,
			 const struct habit *own, struct cohort *cohort, enum overlap overlap,
			 const struct query *query)
{
	for (struct habit *other = LIST_FIRST(&cohort->unjudged[overlap]), *next; other;
	     other = next) {
		next = LIST_NEXT(other, unjudged[overlap]);
		if (!met(contention, own, other, query))
			continue;
		judge(line, other, overlap, habit_last_time(own), query);
		LIST_REMOVE(other, unjudged[overlap]);
	}
}

static void compare_blocks(struct contended_line *line, const struct habit *own,
			   const struct cohort *cohort)
{
	if (!own->block.start || !cohort->has_block)
		return;
	if (own->access.line - own->block.start == cohort->into_block)
		line->within_block += cohort->size;
	else
		line->between_blocks += cohort->size;
}

/* Counts the samples of @own and of those that it conflicts with. @line is NULL if it is new. */
static void find_conflicts(struct contention *contention, struct contended_line *line,
			   struct habit *own, const struct habits *recent,
			   const struct query *query)
{
	/* The earliest conflict is near the most of its own samples. */
	int64_t earliest[OVERLAPS] = { INT64_MAX, INT64_MAX };

	for (struct cohort *cohort = recent->cohorts; cohort; cohort = cohort->next) {
		enum overlap most = cohort->bytes & own->access.bytes ? SAME_BYTES : SAME_LINE;
		const struct habit *other = own->writes || cohort->writes
						    ? first_met(contention, own, cohort, query)
						    : NULL;

		if (!other)
			continue;
		if (!line)
			line = (void *)dict_enter(&contention->contended, buf_str(&contention->key),
						  sizeof(*line))
				       ->value;
		if (most == SAME_LINE)
			compare_blocks(line, own, cohort);
		for (enum overlap overlap = 0; overlap <= most; overlap++) {
			judge_cohort(contention, line, own, cohort, overlap, query);
			earliest[overlap] = MIN(earliest[overlap], habit_last_time(other));
		}
	}
	for (enum overlap overlap = 0; line && overlap < OVERLAPS; overlap++)
		if (earliest[overlap] != INT64_MAX)
			judge(line, own, overlap, earliest[overlap], query);
}

static void touch(struct contention *contention, const struct sample *sample,
		  const struct query *query)
{
	const struct contact *access = &sample->access;
	struct habits *recent = recent_line(contention);
	struct habit *own = habits_take(recent, access, sample->moment, query->within);
	struct contended_line *line = dict_get(&contention->contended, buf_str(&contention->key));
	const struct contender *known = line ? dict_get(&line->contenders, key_of(access)) : NULL;

	if (sample->field)
		own->field = sample->field;
	own->thread = sample->thread;
	own->cpu = sample->cpu;
	own->block = sample->block;
	own->writes |= sample->is_store || (known && known->writes);
	find_conflicts(contention, line, own, recent, query);
	habits_put_back(recent, own);
}

static const char *read_name(struct contention *contention, const struct query *query,
			     const struct input *input, enum column_id id)
{
	struct str name = query_field(query, input, id);

	return field_is_unknown(name) ? NULL : dict_intern(&contention->names, name);
}

/* Moves @line to the row's place in shared memory, if it has one. Reports a field that is bad. */
static bool read_shared(struct contention *contention, const struct query *query,
			const struct input *input, struct line_id *line)
{
	struct str field = query_field(query, input, COL_SHARED);
	const char *plus;
	size_t len;

	if (field_is_unknown(field))
		return true;
	field = str_trim(field);
	plus = memrchr(field.ptr, '+', field.len);
	len = plus ? (size_t)(plus - field.ptr) : 0;
	if (!len || !parse_hex(str_skip(field, len + 1), &line->start)) {
		input_complain(input, query->at[COL_SHARED], "a place in shared memory");
		return false;
	}
	line->memory = dict_intern(&contention->names, (struct str){ field.ptr, len });
	line->pid = 0;
	return true;
}

static const struct presence *see_thread(struct contention *contention, const struct query *query,
					 const struct input *input, const struct sample *sample)
{
	struct str source = query_field(query, input, COL_SOURCE);
	struct glimpse glimpse = { .time = sample->moment.time,
				   .has_source = !field_is_unknown(source),
				   .has_cpu = sample->cpu != UNKNOWN_CPU };
	uint64_t key = sample->access.pid << 32 ^ sample->access.tid;
	struct presence *thread;

	if (query->at[COL_MACHINE] >= 0)
		key ^= hash_bytes(query_field(query, input, COL_MACHINE));
	thread = idmap_get(&contention->threads, key);
	if (!thread) {
		thread = mem_zalloc(sizeof(*thread));
		idmap_put(&contention->threads, key, thread);
	}
	if (query->at[COL_PERIOD] >= 0 && event_is_clock(source))
		glimpse.period = (int64_t)MIN(MAX(sample->moment.tally.weight / DECIMAL_ONE, 0),
					      (decimal)NS_PER_SECOND);
	presence_add(thread, glimpse, query->within);
	return thread;
}

/* Notes the columns that the input lacks, once they could have changed the answer. */
static void note_unchecked(struct contention *contention, struct query *query, uint64_t pid)
{
	if (!contention->first_pid)
		contention->first_pid = pid;
	query->unchecked.one_cpu =
		contention->has_met_on_one_cpu && !contention->contended.entries.len;
	query->unchecked.shared |= query->at[COL_SHARED] < 0 && pid != contention->first_pid;
	query->unchecked.cpu |= query->at[COL_CPU] < 0 && contention->contended.entries.len;
	query->unchecked.width |= query->at[COL_WIDTH] < 0 && contention->threads.len > 1;
}

void query_report_unchecked(const struct query *query)
{
	struct buf text = { 0 };

	if (query->unchecked.shared)
		buf_add_text(&text, "without 'shared', memory that processes share; ");
	if (query->unchecked.cpu)
		buf_add_text(&text, "without 'cpu', whether threads took turns on one CPU; ");
	if (query->unchecked.width)
		buf_add_text(&text, "without 'width', all but the first byte of an access; ");
	if (text.len)
		diag_note("not checked: %spi-ibs --sharing adds what it takes", buf_text(&text));
	if (query->unchecked.one_cpu)
		diag_hint("threads used the same lines, but on one CPU; on two they could contend");
	buf_free(&text);
}

/* Touches each line that has some of the @width bytes at @addr, which @line also stands for. */
static void touch_lines(struct contention *contention, const struct query *query,
			const struct input *input, struct sample *sample, struct line_id line,
			uint64_t addr, uint64_t width)
{
	uint64_t offset = addr % LINE_BYTES;

	sample->access.line = addr - offset;
	line.start -= line.start % LINE_BYTES;
	while (width) {
		uint64_t here = MIN(width, LINE_BYTES - offset);

		sample->access.bytes = (here < LINE_BYTES ? (1ULL << here) - 1 : UINT64_MAX)
				       << offset;
		contention->key.len = 0;
		buf_add(&contention->key, (struct str){ (const char *)&line, sizeof(line) });
		query_put_key(&contention->key, query, input);
		touch(contention, sample, query);
		sample->access.line += LINE_BYTES;
		line.start += LINE_BYTES;
		width -= here;
		offset = 0;
	}
}

static bool add(void *state, struct query *query, const struct input *input, struct tally *row)
{
	struct str op = str_trim(query_field(query, input, COL_OP));
	bool is_load = str_is_nocase(op, "load");
	struct contention *contention = state;
	struct sample sample = { .moment.tally = *row,
				 .cpu = UNKNOWN_CPU,
				 .is_store = !is_load && str_is_nocase(op, "store") };
	struct contact *access = &sample.access;
	uint64_t addr = 0, width = 1, into_block = UINT64_MAX;
	struct line_id line;

	if (!query_read_number(query, input, COL_PID, &access->pid) ||
	    !query_read_number(query, input, COL_TID, &access->tid) ||
	    !query_read_number(query, input, COL_ADDR, &addr) ||
	    !query_read_number(query, input, COL_WIDTH, &width) ||
	    !query_read_number(query, input, COL_ALLOC_OFFSET, &into_block) ||
	    !query_read_number(query, input, COL_CPU, &sample.cpu) ||
	    !query_read_time(query, input, &sample.moment.time))
		return false;
	if (!sample.is_store && !is_load && !str_is_nocase(op, "prefetch") &&
	    !field_is_unknown(op)) {
		input_complain(input, query->at[COL_OP], "load, store or prefetch");
		return false;
	}
	line = (struct line_id){ .pid = access->pid, .start = addr };
	if (!read_shared(contention, query, input, &line))
		return false;
	if (!access->pid || !access->tid)
		return true;
	sample.thread = see_thread(contention, query, input, &sample);
	if (!addr || !(sample.is_store || is_load))
		return true;
	access->sym = read_name(contention, query, input, COL_SYM);
	sample.field = read_name(contention, query, input, COL_FIELD);
	sample.block = (struct holder){ into_block < addr ? addr - into_block : 0,
					read_name(contention, query, input, COL_ALLOC_SITE) };
	advance(contention, query, input, sample.moment.time);
	touch_lines(contention, query, input, &sample, line, addr, MIN(MAX(width, 1), WIDTH_MAX));
	note_unchecked(contention, query, access->pid);
	return true;
}

static void list(void *state, const struct query *query, struct listing *listing)
{
	(void)query;
	contended_lines_list(&((struct contention *)state)->contended, listing);
}

const struct view view_sharing = {
	.needs = "addr op pid tid time",
	.keys = "pid cacheline sharing threads fields syms",
	.other_keys = "tids offsets pids shared between alloc_sites",
	.other_numbers = "true_percent",
	.state_size = sizeof(struct contention),
	.add = add,
	.list = list,
	.release = release,
};
