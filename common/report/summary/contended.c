/* The row of a contended cache line. */
#include <inttypes.h>

#include <pi/base/escape.h>

#include "contended.h"

/* The lists of a line's row: each a dict of texts, whose values give their order. */
struct lists {
	struct dict pids, tids, fields, syms, offsets, sites;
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
	uint64_t named = 0;

	vec_foreach(entry, &line->contenders.entries) {
		const struct contender *contender = (struct contender *)(*entry)->value;
		const struct contact *access = &contender->access;
		int offset = __builtin_ctzll(access->bytes);

		put_uint(&lists->text, access->pid);
		*enter_item(lists, &lists->pids) = access->pid;
		put_uint(&lists->text, access->tid);
		*enter_item(lists, &lists->tids) = access->tid;
		buf_printf(&lists->text, "+%d", offset);
		*enter_item(lists, &lists->offsets) = offset;
		buf_add_text(&lists->text, access->sym);
		if (access->sym)
			*enter_item(lists, &lists->syms) -= contender->weight;
		buf_add_text(&lists->text, contender->site);
		if (contender->site)
			*enter_item(lists, &lists->sites) = offset;
		*(uint64_t *)dict_enter(&offsets_by_field, str_from(contender->field),
					sizeof(uint64_t))
			 ->value |= 1ULL << offset;
		if (contender->field)
			named |= 1ULL << offset;
	}
	/* An offset that one function names needs no bare item for the functions that do not. */
	vec_foreach(entry, &offsets_by_field.entries) {
		uint64_t offsets = *(uint64_t *)(*entry)->value;

		enter_field(lists, (*entry)->key, (*entry)->key.len ? offsets : offsets & ~named);
	}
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

/* Padding cures members of one block. Two blocks need alignment, or an arena for each thread. */
static const char *falsely_shared_between(const struct contended_line *line)
{
	if (is_true_sharing(line) || !(line->within_block + line->between_blocks))
		return "";
	return line->within_block >= line->between_blocks ? "members" : "blocks";
}

/* Appends the pid and the address of the line. Of several processes it takes the lowest pid. */
static void put_address(struct buf *out, const struct contended_line *line)
{
	struct contact first = { .pid = UINT64_MAX };

	vec_foreach(entry, &line->contenders.entries) {
		const struct contender *contender = (struct contender *)(*entry)->value;

		if (contender->access.pid <= first.pid)
			first = contender->access;
	}
	buf_printf(out, "%" PRIu64 "\t0x%" PRIx64 "\t", first.pid, first.line);
}

void contended_lines_list(const struct dict *lines, struct listing *listing)
{
	struct buf key = { 0 };
	struct lists lists = { 0 };
	struct dict ranking = { 0 };

	vec_foreach(entry, &lines->entries) {
		const struct contended_line *line = (struct contended_line *)(*entry)->value;
		struct result *result;
		struct line_id id;

		memcpy(&id, (*entry)->key.ptr, sizeof(id));
		fill_lists(&lists, line);
		key.len = 0;
		buf_add(&key, str_skip((*entry)->key, sizeof(id)));
		put_address(&key, line);
		buf_printf(&key, "%s\t%zu\t", is_true_sharing(line) ? "true" : "false",
			   lists.tids.entries.len);
		put_list(&key, &lists.fields);
		put_list(&key, &lists.syms);
		put_list(&key, &lists.tids);
		put_list(&key, &lists.offsets);
		put_list(&key, &lists.pids);
		if (id.memory)
			buf_printf(&key, "%s+0x%" PRIx64, id.memory, id.start);
		buf_printf(&key, "\t%s\t", falsely_shared_between(line));
		put_list(&key, &lists.sites);
		result = ranking_enter(&ranking, buf_str(&key));
		result->tally = line->tallies[SAME_LINE];
		result->part = line->tallies[SAME_BYTES];
	}
	buf_free(&key);
	buf_free(&lists.text);
	ranking_drain(&ranking, listing, heaviest_first);
}
