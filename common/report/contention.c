/*
 * Cache lines that threads contend for. A sample counts if another thread touched its line at about
 * the same time, and one of the two wrote. It is true sharing if one such touched its bytes too.
 *
 * Where "x++" is a load, an add and a store, some 99 timer samples in 100 fall on the load. So once
 * a thread's function is seen to store to some bytes, its loads of them stand for writes as well.
 *
 * Rows come in order of time, so only the lines that were touched lately are kept, and the totals
 * of those that proved to be contended.
 */
#include <inttypes.h>
#include <sys/param.h>

#include <pi/diag.h>
#include <pi/escape.h>

#include "view.h"

enum { LINE_BYTES = 64 };

/* How much two accesses have in common. */
enum overlap { SAME_LINE, SAME_BYTES, OVERLAPS };

struct moment {
	int64_t time;
	struct tally tally;
};

/* One thread's way of touching a line. It has no padding and its names are interned: it is a key.
 */
struct access {
	uint64_t tid;
	uint64_t bytes;		 /* a bit for each */
	const char *field, *sym; /* or NULL */
};

struct habit {
	struct access access;
	bool writes;
	VEC(struct moment) moments; /* its recent samples, of which there is at least one */
	size_t judged[OVERLAPS];    /* how many of those can count no further */
};

struct recent_line {
	VEC(struct habit) habits;
};

struct contender {
	struct access access;
	bool writes;
	decimal weight;
};

struct contended_line {
	struct tally tallies[OVERLAPS];
	struct dict contenders; /* by access */
};

/* Lines go by the query's key fields, the pid and the address, with a tab after each. */
struct contention {
	/* A line that has not moved from the older to the newer in time is forgotten. */
	struct dict newer, older;
	int64_t newer_since, latest;
	struct dict contended, names;
	struct buf key;
};

static void release_recent_line(void *value)
{
	struct recent_line *line = value;

	vec_foreach(habit, &line->habits)
		vec_free(&habit->moments);
	vec_free(&line->habits);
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

static struct recent_line *recent_line(struct contention *contention)
{
	struct str key = buf_str(&contention->key);
	struct recent_line *line =
		(struct recent_line *)dict_enter(&contention->newer, key, sizeof(*line))->value;
	struct recent_line *older = line->habits.len ? NULL : dict_get(&contention->older, key);

	if (older) {
		*line = *older;
		*older = (struct recent_line){ 0 };
	}
	return line;
}

static struct str key_of(const struct access *access)
{
	return (struct str){ (const char *)access, sizeof(*access) };
}

static int64_t last_time(const struct habit *habit)
{
	return habit->moments.at[habit->moments.len - 1].time;
}

/* Drops old moments, but only once they are half of all, so that each is moved but once or twice.
 */
static void forget_moments(struct habit *habit, int64_t now, const struct query *query)
{
	size_t half = habit->moments.len / 2;

	if (!half || are_near(habit->moments.at[half - 1].time, now, query))
		return;
	habit->moments.len -= half;
	memmove(habit->moments.at, habit->moments.at + half,
		habit->moments.len * sizeof(*habit->moments.at));
	for (enum overlap overlap = 0; overlap < OVERLAPS; overlap++)
		habit->judged[overlap] -= MIN(habit->judged[overlap], half);
}

/* Leaves only the habits that are recent, and returns the sample's own. */
static struct habit *record(struct recent_line *line, const struct access *access,
			    struct moment moment, const struct query *query)
{
	struct habit *own = NULL, *kept = line->habits.at;
	size_t count = 0;

	vec_foreach(habit, &line->habits) {
		if (!are_near(last_time(habit), moment.time, query)) {
			vec_free(&habit->moments);
			continue;
		}
		if (str_equal(key_of(&habit->access), key_of(access)))
			own = &kept[count];
		kept[count++] = *habit;
	}
	line->habits.len = count;
	if (!own) {
		vec_push(&line->habits, (struct habit){ .access = *access });
		own = &line->habits.at[count];
	}
	forget_moments(own, moment.time, query);
	vec_push(&own->moments, moment);
	return own;
}

static void note_contender(struct contended_line *line, const struct habit *habit, decimal weight)
{
	struct dict_entry *entry =
		dict_enter(&line->contenders, key_of(&habit->access), sizeof(struct contender));
	struct contender *contender = (struct contender *)entry->value;

	contender->access = habit->access;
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

static void touch(struct contention *contention, const struct access *access, bool is_store,
		  struct moment moment, const struct query *query)
{
	struct recent_line *recent = recent_line(contention);
	struct habit *own = record(recent, access, moment, query);
	struct str key = buf_str(&contention->key);
	struct contended_line *line = dict_get(&contention->contended, key);
	const struct contender *known = line ? dict_get(&line->contenders, key_of(access)) : NULL;

	own->writes |= is_store || (known && known->writes);
	vec_foreach(other, &recent->habits) {
		enum overlap most = other->access.bytes & access->bytes ? SAME_BYTES : SAME_LINE;

		if (other->access.tid == access->tid || !(other->writes || own->writes))
			continue;
		if (!line)
			line = (void *)dict_enter(&contention->contended, key, sizeof(*line))
				       ->value;
		for (enum overlap overlap = 0; overlap <= most; overlap++) {
			judge(line, other, overlap, moment.time, query);
			judge(line, own, overlap, last_time(other), query);
		}
	}
}

/* Leaves @number alone where the field is unknown. */
static bool read_number(const struct query *query, const struct input *input, enum column_id id,
			uint64_t *number)
{
	struct str field = str_trim(query_field(query, input, id));

	if (field_is_unknown(field) || (id == COL_ADDR ? parse_hex : parse_uint)(field, number))
		return true;
	input_complain(input, query->at[id], id == COL_ADDR ? "an address" : "a whole number");
	return false;
}

static const char *read_name(struct contention *contention, const struct query *query,
			     const struct input *input, enum column_id id)
{
	struct str name = query_field(query, input, id);

	return field_is_unknown(name) ? NULL : dict_intern(&contention->names, name);
}

static bool add(void *state, struct query *query, const struct input *input, struct tally *row)
{
	struct str op = str_trim(query_field(query, input, COL_OP));
	bool is_store = str_is_nocase(op, "store"), is_load = str_is_nocase(op, "load");
	struct access access = { 0 };
	struct contention *contention = state;
	struct moment moment = { .tally = *row };
	uint64_t pid = 0, addr = 0, width = 1;

	if (!read_number(query, input, COL_PID, &pid) ||
	    !read_number(query, input, COL_TID, &access.tid) ||
	    !read_number(query, input, COL_ADDR, &addr) ||
	    !read_number(query, input, COL_WIDTH, &width) ||
	    !query_read_time(query, input, &moment.time))
		return false;
	if (!is_store && !is_load && !str_is_nocase(op, "prefetch") && !field_is_unknown(op)) {
		input_complain(input, query->at[COL_OP], "load, store or prefetch");
		return false;
	}
	if (!pid || !access.tid || !addr || !(is_store || is_load))
		return true;
	access.bytes = UINT64_MAX >> (LINE_BYTES - MIN(MAX(width, 1), LINE_BYTES))
					     << addr % LINE_BYTES;
	access.sym = read_name(contention, query, input, COL_SYM);
	access.field = read_name(contention, query, input, COL_FIELD);
	contention->key.len = 0;
	query_put_key(&contention->key, query, input);
	put_uint(&contention->key, pid);
	buf_add_char(&contention->key, '\t');
	put_hex(&contention->key, addr - addr % LINE_BYTES);
	buf_add_char(&contention->key, '\t');
	advance(contention, query, input, moment.time);
	touch(contention, &access, is_store, moment, query);
	return true;
}

/* The lists of a line's row: each a dict of texts, whose values give their order. */
struct lists {
	struct dict tids, fields, syms, offsets;
	struct buf text;
};

/* Takes lists->text as an item, and returns its place. */
static decimal *enter_item(struct lists *lists, struct dict *list)
{
	struct dict_entry *entry = dict_enter(list, buf_str(&lists->text), sizeof(decimal));

	lists->text.len = 0;
	return (decimal *)entry->value;
}

/* The elements of an array have one name, so there the offsets tell them apart. */
static void enter_field(struct lists *lists, struct str name, uint64_t offsets)
{
	bool needs_offset = !name.len || offsets & (offsets - 1);

	for (; offsets; offsets &= offsets - 1) {
		buf_add(&lists->text, name);
		if (needs_offset)
			buf_printf(&lists->text, "%s+%d", name.len ? "@" : "",
				   __builtin_ctzll(offsets));
		*enter_item(lists, &lists->fields) = __builtin_ctzll(offsets);
	}
}

static void fill_lists(struct lists *lists, const struct contended_line *line)
{
	struct dict offsets_by_field = { 0 };

	vec_foreach(entry, &line->contenders.entries) {
		const struct contender *contender = (struct contender *)(*entry)->value;
		const struct access *access = &contender->access;
		int offset = __builtin_ctzll(access->bytes);

		put_uint(&lists->text, access->tid);
		*enter_item(lists, &lists->tids) = access->tid;
		buf_printf(&lists->text, "+%d", offset);
		*enter_item(lists, &lists->offsets) = offset;
		buf_add_text(&lists->text, access->sym);
		if (access->sym)
			*enter_item(lists, &lists->syms) -= contender->weight;
		*(uint64_t *)dict_enter(&offsets_by_field, str_from(access->field),
					sizeof(uint64_t))
			 ->value |= 1ULL << offset;
	}
	vec_foreach(entry, &offsets_by_field.entries)
		enter_field(lists, (*entry)->key, *(uint64_t *)(*entry)->value);
	dict_clear(&offsets_by_field, NULL);
}

static int compare_items(const struct dict_entry *a, const struct dict_entry *b)
{
	int order = COMPARE(*(const decimal *)a->value, *(const decimal *)b->value);

	return order ? order : str_compare(a->key, b->key);
}

/* Appends the items as a field, with commas between them, and empties the list. */
static void put_list(struct buf *out, struct dict *list)
{
	dict_sort(list, compare_items);
	for (size_t i = 0; i < list->entries.len; i++) {
		buf_fill(out, ',', i > 0);
		buf_add(out, list->entries.at[i]->key);
	}
	buf_add_char(out, '\t');
	dict_clear(list, NULL);
}

/* One passing reader of a counter does not make its false sharing true, so weight decides. */
static bool is_true_sharing(const struct contended_line *line)
{
	struct tally all = line->tallies[SAME_LINE], same_bytes = line->tallies[SAME_BYTES];

	return all.weight ? same_bytes.weight * 2 >= all.weight : same_bytes.count * 2 >= all.count;
}

static void list(void *state, const struct query *query, struct listing *listing)
{
	struct contention *contention = state;
	struct buf *key = &contention->key;
	struct lists lists = { 0 };
	struct dict ranking = { 0 };

	(void)query;
	vec_foreach(entry, &contention->contended.entries) {
		const struct contended_line *line = (struct contended_line *)(*entry)->value;
		struct result *result;

		fill_lists(&lists, line);
		key->len = 0;
		buf_add(key, (*entry)->key);
		buf_printf(key, "%s\t%zu\t", is_true_sharing(line) ? "true" : "false",
			   lists.tids.entries.len);
		put_list(key, &lists.fields);
		put_list(key, &lists.syms);
		put_list(key, &lists.tids);
		put_list(key, &lists.offsets);
		result = ranking_enter(&ranking, buf_str(key));
		result->tally = line->tallies[SAME_LINE];
		result->part = line->tallies[SAME_BYTES];
	}
	buf_free(&lists.text);
	ranking_drain(&ranking, listing, heaviest_first);
}

const struct view view_sharing = {
	.needs = "addr op pid tid time",
	.keys = "pid cacheline sharing threads fields syms",
	.other_keys = "tids offsets",
	.other_numbers = "true_percent",
	.state_size = sizeof(struct contention),
	.add = add,
	.list = list,
	.release = release,
};
