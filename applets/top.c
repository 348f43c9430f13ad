/* pi-top: groups rows by some of their columns, and ranks the groups. */
#include <ctype.h>

#include <pi/cli.h>
#include <pi/diag.h>
#include <pi/groups.h>
#include <pi/where.h>

static struct words sum_lists;

static const struct flag flags[] = {
	{ 0, "sum", "COLUMN", flag_words, &sum_lists,
	  "add up COLUMN; the first one ranks the groups" },
	{ 0 },
};

/* Key i has the id COL_DYNAMIC + i, and the sums follow the keys. */
static struct {
	struct words keys, sums;  /* their names */
	struct words input_tests; /* those of -w that are about the input's rows */
	struct dict texts;	  /* owns the names */
	struct grouping grouping;
	struct where where;
	struct groups groups;
	bool has_begun, is_usable;
} top;

static void columns(struct columns *offered)
{
	columns_add(offered, "count percent", "");
}

static void add_name(struct words *names, struct str name)
{
	vec_push(names, dict_intern(&top.texts, name));
}

static void add_names(struct words *names, const struct words *lists)
{
	vec_foreach(list, lists)
		for (struct str rest = str_from(*list); rest.len;)
			add_name(names, str_cut(&rest, ','));
}

static bool is_our_own(struct str name)
{
	vec_foreach(sum, &top.sums)
		if (str_is_nocase(name, *sum))
			return true;
	return column_lookup(name) == COL_COUNT || column_lookup(name) == COL_PERCENT;
}

/* A test of a count or a sum is the writer's. Any other picks the rows to be grouped. */
static void take_input_tests(struct words *tests)
{
	size_t kept = 0;

	vec_foreach(test, tests) {
		if (is_our_own(where_column(*test)))
			tests->at[kept++] = *test;
		else
			vec_push(&top.input_tests, *test);
	}
	tests->len = kept;
}

/* The most telling columns that the input has, or else all, as for "sort | uniq -c". */
static void choose_keys(const struct input *input)
{
	static const enum column_id choices[][2] = { { COL_DATA_SYM, COL_SYM },
						     { COL_DATA, COL_LOC },
						     { COL_COMM } };

	for (size_t i = 0; i < ARRAY_SIZE(choices) && !top.keys.len; i++)
		for (size_t j = 0; j < 2 && choices[i][j]; j++)
			if (columns_find_id(&input->columns, choices[i][j]) >= 0)
				vec_push(&top.keys, column_by_id(choices[i][j]).name);
	for (size_t i = 0, has_choice = top.keys.len; i < input->columns.len && !has_choice; i++) {
		struct str name = str_from(input->columns.at[i].name);

		if (!is_our_own(name) && column_lookup(name) != COL_PERIOD)
			add_name(&top.keys, name);
	}
}

static void complain(const struct input *input, const char *name)
{
	enum column_id id = column_lookup(str_from(name));

	if (!input->has_header)
		diag_error(
			"line %ju has no column '%s': without a header, columns go by number, here from 1 to %zu",
			(uintmax_t)input->line_number, name, input->columns.len);
	else if (id == COL_SYM || id == COL_DATA_SYM)
		diag_error("the input has no column '%s'; pi-sym adds it", name);
	else
		columns_complain(&input->columns, "the input", str_from(name));
}

static bool find_columns(struct indexes *indexes, const struct words *names,
			 const struct input *input)
{
	indexes->len = 0;
	vec_foreach(name, names) {
		int at = input_find(input, str_from(*name));

		if (at < 0) {
			complain(input, *name);
			return false;
		}
		vec_push(indexes, at);
	}
	return true;
}

static void offer(struct columns *offered, const struct indexes *indexes, int first_id,
		  const struct input *input)
{
	vec_foreach(at, indexes) {
		struct column column = input->columns.at[*at];

		if (columns_find(offered, str_from(column.name)) >= 0)
			cli_usage_error("the column '%s' would appear twice", column.name);
		column.id = first_id++;
		vec_push(offered, column);
	}
}

static void begin_output(const struct input *input, enum row_format format)
{
	const struct grouping *grouping = &top.grouping;
	struct columns offered = { 0 };

	vec_foreach(at, &grouping->sums) {
		const struct column *column = &input->columns.at[*at];

		if (column->type < TYPE_MIXED || column->type == TYPE_ADDRESS)
			cli_usage_error("--sum %s: that is no number", column->name);
	}
	vec_foreach(key, &top.keys)
		if (is_our_own(str_from(*key)))
			cli_usage_error("cannot group by '%s', which is a result", *key);
	/* People read the numbers first, and a long name must not push them off the screen. */
	if (format != FORMAT_TABLE)
		offer(&offered, &grouping->keys, COL_DYNAMIC, input);
	columns(&offered);
	offer(&offered, &grouping->sums, COL_DYNAMIC + (int)top.keys.len, input);
	if (format == FORMAT_TABLE)
		offer(&offered, &grouping->keys, COL_DYNAMIC, input);
	cli_begin_table(&offered, true);
	vec_free(&offered);
	top.has_begun = true;
}

/* Tables that follow one another are grouped as one, wherever each has the columns. */
static void begin_input(const struct input *input, enum row_format format)
{
	if (!top.keys.len)
		choose_keys(input);
	if (!top.keys.len)
		cli_usage_error("the input has no column to group by");
	where_free(&top.where);
	top.is_usable = find_columns(&top.grouping.keys, &top.keys, input) &&
			find_columns(&top.grouping.sums, &top.sums, input);
	vec_foreach(test, &top.input_tests)
		top.is_usable = top.is_usable && where_add(&top.where, *test, &input->columns);
	grouping_find_weights(&top.grouping, input);
	if (!top.is_usable)
		cli_reject_table();
	else if (!top.has_begun)
		begin_output(input, format);
}

static void put_sum(struct buf *out, const struct group_sum *sum, const char *name)
{
	if (sum->is_known && column_by_id(column_lookup(str_from(name))).type == TYPE_SECONDS)
		put_decimal(out, sum->total, 6);
	else if (sum->is_known)
		put_decimal_exact(out, sum->total);
}

static bool field(struct buf *out, int column, void *row)
{
	const struct group *group = row;
	size_t index = column - COL_DYNAMIC;
	decimal percent;

	if (column == COL_COUNT)
		put_decimal_exact(out, group->count);
	else if (column == COL_PERCENT && group_percent(&top.groups, group, &percent))
		put_decimal(out, percent, 2);
	else if (column >= COL_DYNAMIC && index < top.keys.len)
		buf_add(out, group_key_field(group, index));
	else if (column >= COL_DYNAMIC)
		put_sum(out, &group->sums[index - top.keys.len], top.sums.at[index - top.keys.len]);
	return true;
}

static struct reader *open_input(void)
{
	static struct words names;
	struct reader_options options = { .patience = top.keys.len ? AWAIT_HEADER_BRIEFLY
								   : AWAIT_HEADER };

	for (int i = 0; i < 2; i++) {
		vec_foreach(name, i ? &top.sums : &top.keys) {
			if (isdigit((unsigned char)**name))
				continue;
			vec_push(&names, *name);
			options.patience = AWAIT_HEADER;
		}
	}
	vec_push(&names, NULL);
	options.names = names.at;
	return cli_open_input(options, false);
}

static void run(struct cli *cli)
{
	const struct input *input;
	enum read_result result;
	struct reader *reader;
	struct group **ranked;
	size_t count;

	add_names(&top.keys, &cli->operands);
	add_names(&top.sums, &sum_lists);
	take_input_tests(&cli->rows->where);
	reader = open_input();
	input = reader_input(reader);
	while ((result = reader_next(reader)) != READ_END) {
		if (result == READ_TABLE)
			begin_input(input, writer_format(cli->writer));
		else if (result == READ_ROW && top.is_usable &&
			 (!top.input_tests.len ||
			  where_matches(&top.where, input_field, (void *)input)))
			groups_add(&top.groups, &top.grouping, input);
	}
	reader_free(reader);
	ranked = groups_rank(&top.groups, &count);
	for (size_t i = 0; i < count && !writer_is_done(cli->writer); i++)
		writer_row(cli->writer, field, ranked[i]);
	if (!count && top.input_tests.len)
		cli_note_no_match();
	free(ranked);
	groups_free(&top.groups);
}

const struct applet top_applet = {
	.name = "top",
	.summary = "group rows by some of their columns, and rank the groups",
	.synopsis = "[COLUMN...]",
	.examples =
		"  pi-ibs -- ./program | pi-sym | pi-top data_sym sym   hot data and its users\n"
		"  pi-ibs -p 4242 -d 5 | pi-top -w op=store region      where it writes\n"
		"  pi-ps | pi-top user --sum rss                        memory by user\n",
	.flags = flags,
	.input = INPUT_ROWS,
	.columns = columns,
	.run = run,
};
