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

/* One thread's way of touching a line. Its names are interned. */
struct access {
	uint64_t tid;
	uint64_t bytes;		 /* a bit for each */
	const char *field, *sym; /* or NULL */
	bool writes;		 /* no part of its identity */
};

struct habit {
	struct access access;
	VEC(struct moment) moments; /* its recent samples, of which there is at least one */
	size_t judged[OVERLAPS];    /* how many of those can count no further */
};

struct recent_line {
	VEC(struct habit) habits;
};

struct contender {
	struct access access;
	decimal weight;
};

struct contended_line {
	struct tally tallies[OVERLAPS];
	VEC(struct contender) contenders;
};

/* Lines go by the pid, the address and the query's key fields, with a tab after each. */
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
	vec_free(&((struct contended_line *)value)->contenders);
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

static bool is_same_access(const struct access *a, const struct access *b)
{
	return a->tid == b->tid && a->bytes == b->bytes && a->field == b->field && a->sym == b->sym;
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
		if (is_same_access(&habit->access, access))
			own = &kept[count];
		kept[count++] = *habit;
	}
	line->habits.len = count;
	if (!own) {
		vec_push(&line->habits, (struct habit){ .access = *access });
		own = &line->habits.at[count];
	}
	own->access.writes |= access->writes;
	forget_moments(own, moment.time, query);
	vec_push(&own->moments, moment);
	return own;
}

static struct contender *find_contender(const struct contended_line *line,
					const struct access *access)
{
	vec_foreach(contender, &line->contenders)
		if (is_same_access(&contender->access, access))
			return contender;
	return NULL;
}

static void note_contender(struct contended_line *line, const struct access *access, decimal weight)
{
	struct contender *contender = find_contender(line, access);

	if (contender) {
		contender->weight += weight;
		contender->access.writes |= access->writes;
	} else {
		vec_push(&line->contenders, (struct contender){ *access, weight });
	}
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
		note_contender(line, &habit->access, tally.weight);
}

static void touch(struct contention *contention, const struct access *access, struct moment moment,
		  const struct query *query)
{
	struct recent_line *recent = recent_line(contention);
	struct habit *own = record(recent, access, moment, query);
	struct str key = buf_str(&contention->key);
	struct contended_line *line = dict_get(&contention->contended, key);
	const struct contender *known = line ? find_contender(line, access) : NULL;

	own->access.writes |= known && known->access.writes;
	vec_foreach(other, &recent->habits) {
		enum overlap most = other->access.bytes & access->bytes ? SAME_BYTES : SAME_LINE;

		if (other->access.tid == access->tid ||
		    !(other->access.writes || own->access.writes))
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
	struct access access = { .writes = str_is_nocase(op, "store") };
	struct contention *contention = state;
	struct moment moment = { .tally = *row };
	uint64_t pid = 0, addr = 0, width = 1;

	if (!read_number(query, input, COL_PID, &pid) ||
	    !read_number(query, input, COL_TID, &access.tid) ||
	    !read_number(query, input, COL_ADDR, &addr) ||
	    !read_number(query, input, COL_WIDTH, &width) ||
	    !query_read_time(query, input, &moment.time))
		return false;
	if (!pid || !access.tid || !addr || !(access.writes || str_is_nocase(op, "load")))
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
	touch(contention, &access, moment, query);
	return true;
}

static unsigned int offset_of(const struct access *access)
{
	return __builtin_ctzll(access->bytes);
}

/* Each appends what one of the lists of a line says of an access, and returns its place there. */
typedef decimal item_fn(struct buf *out, const struct contender *contender,
			const struct contended_line *line);

static decimal put_tid(struct buf *out, const struct contender *contender,
		       const struct contended_line *line)
{
	(void)line;
	put_uint(out, contender->access.tid);
	return contender->access.tid;
}

static decimal put_offset(struct buf *out, const struct contender *contender,
			  const struct contended_line *line)
{
	(void)line;
	buf_add_char(out, '+');
	put_uint(out, offset_of(&contender->access));
	return offset_of(&contender->access);
}

/* The elements of an array have one name, so there the offset tells them apart. */
static decimal put_member(struct buf *out, const struct contender *contender,
			  const struct contended_line *line)
{
	const struct access *access = &contender->access;
	bool needs_offset = !access->field;

	vec_foreach(other, &line->contenders)
		needs_offset |= other->access.field == access->field &&
				offset_of(&other->access) != offset_of(access);
	buf_add_text(out, access->field);
	if (needs_offset) {
		buf_fill(out, '@', access->field != NULL);
		put_offset(out, contender, line);
	}
	return offset_of(access);
}

static decimal put_function(struct buf *out, const struct contender *contender,
			    const struct contended_line *line)
{
	decimal weight = 0;

	vec_foreach(other, &line->contenders)
		if (other->access.sym == contender->access.sym)
			weight += other->weight;
	buf_add_text(out, contender->access.sym);
	return -weight;
}

static int compare_items(const struct dict_entry *a, const struct dict_entry *b)
{
	int order = COMPARE(*(const decimal *)a->value, *(const decimal *)b->value);

	return order ? order : str_compare(a->key, b->key);
}

/* Appends a field of the distinct items, with commas between, and returns their number. */
static size_t put_list(struct buf *out, const struct contended_line *line, item_fn *put_item)
{
	struct dict items = { 0 };
	struct buf text = { 0 };
	size_t count;

	vec_foreach(contender, &line->contenders) {
		decimal place = put_item(&text, contender, line);

		if (text.len)
			*(decimal *)dict_enter(&items, buf_str(&text), sizeof(place))->value =
				place;
		text.len = 0;
	}
	dict_sort(&items, compare_items);
	count = items.entries.len;
	for (size_t i = 0; i < count; i++) {
		buf_fill(out, ',', i > 0);
		buf_add(out, items.entries.at[i]->key);
	}
	buf_add_char(out, '\t');
	dict_clear(&items, NULL);
	buf_free(&text);
	return count;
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
	struct buf *key = &contention->key, tids = { 0 };
	struct dict ranking = { 0 };

	(void)query;
	vec_foreach(entry, &contention->contended.entries) {
		const struct contended_line *line = (struct contended_line *)(*entry)->value;
		struct result *result;

		key->len = tids.len = 0;
		buf_add(key, (*entry)->key);
		buf_printf(key, "%s\t%zu\t", is_true_sharing(line) ? "true" : "false",
			   put_list(&tids, line, put_tid));
		put_list(key, line, put_member);
		put_list(key, line, put_function);
		buf_add(key, buf_str(&tids));
		put_list(key, line, put_offset);
		result = ranking_enter(&ranking, buf_str(key));
		result->tally = line->tallies[SAME_LINE];
		result->part = line->tallies[SAME_BYTES];
	}
	buf_free(&tids);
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
