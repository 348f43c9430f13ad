/*
 * What a shell may offer for the word being typed, from the tables that drive the parser.
 *
 * The answer's first line is "words", "files", "directories" or "command". After "words" comes a
 * line for each whole word that fits, with a tab and its meaning where it has one.
 */
#include <pi/base/escape.h>
#include <pi/base/hash.h>
#include <pi/base/signal-name.h>
#include <pi/table/values.h>
#include <pi/table/where.h>

#include "internal.h"

struct completion {
	const struct applet *applet;
	const char *kind;
	struct str kept, typed; /* the two parts of the word */
	struct buf words;
	bool follows_operand;
};

static void offer(struct completion *completion, const char *word, const char *meaning)
{
	struct str text = str_from(word);

	if (text.len < completion->typed.len ||
	    !str_equal((struct str){ word, completion->typed.len }, completion->typed))
		return;
	buf_add(&completion->words, completion->kept);
	put_printable(&completion->words, text);
	if (meaning) {
		buf_add_char(&completion->words, '\t');
		put_printable(&completion->words, str_from(meaning));
	}
	buf_add_char(&completion->words, '\n');
}

static void offer_bare(const char *word, void *completion)
{
	offer(completion, word, NULL);
}

/* Leaves alone the first @count bytes of what is typed. */
static void keep(struct completion *completion, size_t count)
{
	completion->kept.len += count;
	completion->typed = str_skip(completion->typed, count);
}

static void keep_earlier_items(struct completion *completion)
{
	const char *comma = memrchr(completion->typed.ptr, ',', completion->typed.len);

	if (comma)
		keep(completion, (size_t)(comma + 1 - completion->typed.ptr));
}

/* The caller frees them. */
static struct columns known_columns(const struct completion *completion)
{
	struct columns columns = { 0 };

	/* A filter can be given any. */
	if (completion->applet->input != INPUT_ROWS)
		return help_offered_columns(completion->applet);
	for (enum column_id id = COL_NONE + 1; id < COL_DYNAMIC; id++) {
		vec_push(&columns, column_by_id(id));
		columns.at[columns.len - 1].id += COL_DYNAMIC;
	}
	return columns;
}

static void offer_columns(struct completion *completion)
{
	struct columns columns = known_columns(completion);

	if (str_starts(completion->typed, "+") || str_starts(completion->typed, "-"))
		keep(completion, 1);
	vec_foreach(column, &columns)
		offer(completion, column->name, column->help);
	vec_free(&columns);
}

static void offer_processes(struct completion *completion, bool by_name)
{
	struct process process = { 0 };
	struct pids pids = { 0 };
	struct buf number = { 0 };

	proc_list(&pids);
	vec_foreach(pid, &pids) {
		if (*pid == proc_self() || process_open(&process, *pid) || !process_stat(&process))
			continue;
		number.len = 0;
		put_int(&number, *pid);
		if (!by_name)
			offer(completion, buf_text(&number), process.stat.comm);
		/* Not every shell quotes what it is given, and a process chooses its own name. */
		else if (!needs_quotes(str_from(process.stat.comm), false))
			offer(completion, process.stat.comm, NULL);
	}
	process_free(&process);
	buf_free(&number);
	vec_free(&pids);
}

static void offer_closed_set(struct completion *completion, struct str name)
{
	struct columns columns = known_columns(completion);
	int at = columns_find(&columns, name);
	struct buf words = { 0 };
	struct dict seen = { 0 };

	if (at >= 0)
		values_of(&words, &columns.at[at], &columns);
	for (struct str rest = buf_str(&words), word; (word = str_word(&rest)).len;)
		dict_number(&seen, word);
	vec_foreach(word, &seen.entries)
		offer(completion, (*word)->key.ptr, NULL);
	dict_clear(&seen, NULL);
	buf_free(&words);
	vec_free(&columns);
}

static void offer_signals(struct completion *completion)
{
	struct buf name = { 0 };

	for (int number = 1; number < SIGRTMIN; number++) {
		name.len = 0;
		put_signal(&name, number);
		if (str_starts(buf_str(&name), "SIG"))
			offer(completion, buf_text(&name), NULL);
	}
	buf_free(&name);
}

/* A test of -w: its column, and after "=" what that column holds. */
static void offer_test(struct completion *completion)
{
	const char *typed = completion->typed.ptr, *equals = strchr(typed, '=');
	struct str name = where_column(typed);

	if (!equals) {
		offer_columns(completion);
		return;
	}
	keep(completion, (size_t)(equals - typed) + strspn(equals, "="));
	switch (column_lookup(name)) {
	case COL_NAME:
	case COL_PATH:
	case COL_EXE:
	case COL_OBJECT:
	case COL_FILE:
		completion->kind = "files";
		break;
	case COL_CWD:
		completion->kind = "directories";
		break;
	case COL_USER:
	case COL_RUSER:
		user_each_name(offer_bare, completion);
		break;
	case COL_COMM:
		offer_processes(completion, true);
		break;
	case COL_SIGNAL:
	case COL_STATUS:
		offer_signals(completion);
		break;
	case COL_ACTION:
		if (completion->applet->each_event)
			completion->applet->each_event(offer_bare, completion);
		break;
	default:
		offer_closed_set(completion, name);
	}
}

/* By the name that the help gives an argument or an operand. */
static void offer_values(struct completion *completion, struct str name)
{
	if (str_starts(name, "FILE") || str_starts(name, "PATH") || str_is(name, "BEFORE") ||
	    str_ends(name, ".so")) {
		completion->kind = "files";
		return;
	}
	/* The shells offer words or files, so a core file is offered where no pid fits. */
	if (str_starts(name, "CORE") && !completion->words.len) {
		completion->kind = "files";
		return;
	}
	if (str_is(name, "TEST")) {
		offer_test(completion);
		return;
	}
	if (str_is(name, "DIR") && !str_is(str_from(completion->kind), "files")) {
		completion->kind = "directories";
		return;
	}
	keep_earlier_items(completion);
	if (str_starts(name, "COLUMN"))
		offer_columns(completion);
	else if (str_starts(name, "PID") || str_is(name, "REGEX"))
		offer_processes(completion, str_is(name, "REGEX"));
	else if (str_starts(name, "USER"))
		user_each_name(offer_bare, completion);
	else if (str_starts(name, "EVENT") && completion->applet->each_event)
		completion->applet->each_event(offer_bare, completion);
}

static void offer_arguments(struct completion *completion, const struct flag *flag)
{
	if (flag->parse != flag_choice) {
		offer_values(completion, str_from(flag->argument));
		return;
	}
	for (const char *const *name = ((struct choice *)flag->to)->names; *name; name++)
		offer(completion, *name, NULL);
}

static void offer_operands(struct completion *completion)
{
	const struct applet *applet = completion->applet;
	/* A filter whose synopsis starts with words, such as flame, takes one of those first. */
	bool has_kinds = applet->input == INPUT_ROWS && *applet->synopsis >= 'a';
	char *synopsis, *rest;
	bool is_argument = false;

	/* Where a file may stand too, a word that starts a pid is taken for one. */
	if (completion->applet->input >= INPUT_TARGETS && is_digit(*completion->typed.ptr)) {
		offer_values(completion, STR("PID"));
		if (completion->words.len)
			return;
	}
	synopsis = str_dup(str_from(completion->applet->synopsis));
	for (char *word = strtok_r(synopsis, " []|", &rest); word;
	     word = strtok_r(NULL, " []|", &rest)) {
		bool is_literal = *word >= 'a' && *word <= 'z';
		bool fits =
			!is_argument && (!has_kinds || is_literal != completion->follows_operand);

		if (fits && is_literal)
			offer(completion, word, NULL);
		else if (fits)
			offer_values(completion, str_from(word));
		is_argument = *word == '-' && word[1];
	}
	free(synopsis);
}

static void offer_flags(struct completion *completion, const struct flag_group *groups)
{
	struct buf word = { 0 };

	for (; groups->title; groups++) {
		for (const struct flag *flag = groups->flags; flag && flag->name; flag++) {
			word.len = 0;
			buf_printf(&word, "--%s", flag->name);
			offer(completion, buf_text(&word), flag->help);
			if (flag->letter)
				offer(completion, (char[]){ '-', flag->letter, '\0' }, flag->help);
		}
	}
	buf_free(&word);
}

/* By its long name, or by its letter. */
static const struct flag *find_flag(const struct flag_group *groups, struct str name, char letter)
{
	for (; groups->title; groups++)
		for (const struct flag *flag = groups->flags; flag && flag->name; flag++)
			if (letter ? flag->letter == letter : str_is(name, flag->name))
				return flag;
	return NULL;
}

/*
 * Sets the switches in @word, since they change which columns are on offer. Returns the flag in it
 * that takes an argument, if any, and leaves in @word what there is of that.
 */
static const struct flag *read_flags(const struct flag_group *groups, struct str *word)
{
	bool is_long = str_strip_prefix(word, "--");

	if (!is_long && !str_strip_prefix(word, "-"))
		return NULL;
	while (word->len) {
		const struct flag *flag = is_long ? find_flag(groups, str_cut(word, '='), 0)
						  : find_flag(groups, *word, *word->ptr);

		if (!is_long)
			*word = str_skip(*word, 1);
		if (!flag || flag->argument)
			return flag;
		if (flag->parse == flag_bool)
			flag_bool(NULL, flag->to);
	}
	return NULL;
}

static void complete_word(struct completion *completion, const struct flag_group *groups,
			  const struct flag *pending)
{
	struct str argument = completion->typed;
	const struct flag *flag;

	if (pending) {
		offer_arguments(completion, pending);
	} else if (!str_starts(argument, "-")) {
		offer_operands(completion);
	} else if ((flag = read_flags(groups, &argument)) &&
		   (argument.len || str_ends(completion->typed, "="))) {
		keep(completion, completion->typed.len - argument.len);
		offer_arguments(completion, flag);
	} else {
		offer_flags(completion, groups);
	}
}

int cli_complete(const struct applet *applet, int count, char **words)
{
	const struct flag_group *groups = cli_flag_groups(applet);
	struct str last = str_from(count ? words[count - 1] : "");
	struct completion completion = { applet, "words", { last.ptr, 0 }, last, { 0 }, false };
	const struct flag *pending = NULL;
	static struct buf answer;

	for (int i = 0; i < count - 1; i++) {
		struct str word = str_from(words[i]);

		if (!pending && str_is(word, "--"))
			return cli_print(applet->observes ? STR("command\n") : STR("files\n"));
		completion.follows_operand |= !pending && !str_starts(word, "-");
		if (!pending && (!(pending = read_flags(groups, &word)) || !word.len))
			continue;
		/* An interval, like a switch, changes which columns are on offer. */
		if (pending->parse == flag_duration || pending->parse == flag_positive)
			pending->parse(word.ptr, pending->to);
		pending = NULL;
	}
	complete_word(&completion, groups, pending);
	buf_printf(&answer, "%s\n%s", completion.kind, buf_text(&completion.words));
	buf_free(&completion.words);
	return cli_print(buf_str(&answer));
}
