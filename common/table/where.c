#include <regex.h>

#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/table/values.h>
#include <pi/table/where.h>

#include "times.h"

/* A comparison is the set of outcomes that it accepts. */
enum outcome { LESS = 1, EQUAL = 2, GREATER = 4, UNEQUAL = LESS | GREATER };

struct relation {
	const char *symbol;
	unsigned int accepts;
	bool is_regex; /* a match then counts as EQUAL */
};

/* A symbol comes before its prefixes. */
static const struct relation comparisons[] = {
	{ "!=", UNEQUAL, false }, { "<=", LESS | EQUAL, false }, { ">=", GREATER | EQUAL, false },
	{ "==", EQUAL, false },	  { "!~", UNEQUAL, true },	 { "=~", EQUAL, true },
	{ "=", EQUAL, false },	  { "<", LESS, false },		 { ">", GREATER, false },
	{ "~", EQUAL, true },
};

/* A field that could not be read: whose it is, and what it would have taken. */
struct unreadable {
	int pid;
	const char *privilege;
};

struct condition {
	struct value value; /* its text is unescaped */
	int column_id;
	enum column_type type;
	const struct relation *comparison;
	struct buf text;
	regex_t regex;
	const char *expression;

	/*
	 * A column of the input may be another tool's, with other values. So a value outside our
	 * set is a mistake only if all the rows keep to that set.
	 */
	struct buf closed_set, mistake;

	struct unreadable unreadable, last_counted; /* of the current row, and of an earlier one */
	size_t unread;				    /* how many processes */
	bool is_time_of_day, is_of_arguments, has_seen_set, has_reported;
};

/* What a field_fn has said of the field that it is making. */
static struct unreadable noted;

struct str where_column(const char *expression)
{
	return str_trim((struct str){ expression, strcspn(expression, "=!<>~") });
}

/* Returns what the operand should have been, or NULL if it is fine. */
static const char *parse_operand(struct condition *condition, struct str text)
{
	struct value *value = &condition->value;
	struct moment moment;
	const char *expected;
	bool is_number;

	*value = value_parse(condition->type, text);
	if (value->kind == VALUE_UNKNOWN)
		return text.len ? NULL : "a value; '-' stands for an empty field";
	if (value->kind == VALUE_NUMBER)
		return NULL;
	switch (condition->type) {
	case TYPE_BYTES:
		is_number = parse_quantity(text, UNITS_BYTES, &value->number);
		expected = "a size, such as 4096 or 100M";
		break;
	case TYPE_SECONDS:
		is_number = parse_quantity(text, UNITS_SECONDS, &value->number);
		expected = "a duration, such as 20ms, 5s or 2h";
		break;
	case TYPE_TIME:
		is_number = moment_parse(text.ptr, &moment);
		value->number = moment.seconds;
		condition->is_time_of_day = moment.is_time_of_day;
		expected = "Unix seconds, or a date such as '2026-01-31 14:00', 03:00 or -1h";
		break;
	case TYPE_NANOSECONDS:
		is_number = parse_quantity(text, UNITS_SECONDS, &value->number);
		value->number *= NS_PER_SECOND;
		expected = "nanoseconds, or a duration such as 20ms";
		break;
	case TYPE_ADDRESS:
		return "a hexadecimal address";
	default:
		is_number = condition->type >= TYPE_MIXED &&
			    parse_quantity(text, UNITS_COUNT, &value->number);
		expected = type_is_numeric(condition->type) ? "a number" : NULL;
	}
	if (!is_number) {
		value->text = unescape(text, &condition->text);
		return expected;
	}
	value->kind = VALUE_NUMBER;
	return NULL;
}

static bool compile(struct condition *condition, const char *expression, struct str operand)
{
	const struct relation *comparison = condition->comparison;
	const char *expected;
	char reason[128];
	int err;

	if (comparison->is_regex) {
		err = regcomp(&condition->regex, operand.ptr, REG_EXTENDED | REG_NOSUB);
		if (err) {
			regerror(err, &condition->regex, reason, sizeof(reason));
			diag_error("-w '%s': %s", expression, reason);
		}
		return !err;
	}
	expected = parse_operand(condition, operand);
	if (!expected && condition->value.kind == VALUE_UNKNOWN && comparison->accepts != EQUAL &&
	    comparison->accepts != UNEQUAL)
		expected = "= or != before '-'";
	if (expected)
		diag_error("-w '%s': expected %s", expression, expected);
	return !expected;
}

static bool regex_matches(const regex_t *regex, struct str text)
{
	regmatch_t whole = { .rm_eo = (regoff_t)text.len };

	return !regexec(regex, text.ptr, 1, &whole, REG_STARTEND);
}

/* A field of several words can match a pattern that no one word does. */
static bool could_match_list(const struct condition *condition, struct str words,
			     struct str operand)
{
	struct buf pairs = { 0 };
	bool matches = true;

	if (!condition->comparison->is_regex) {
		while (operand.len)
			matches &= str_has_word(words, str_word(&operand));
		return matches;
	}
	buf_printf(&pairs, "%s%s", words.ptr, words.ptr);
	matches = regex_matches(&condition->regex, str_from(buf_text(&pairs)));
	buf_free(&pairs);
	return matches;
}

/* Whether the operand is, or matches, one of the words in the condition's closed set. */
static bool is_in_set(struct condition *condition, const struct column *column, struct str operand)
{
	struct str words = { buf_text(&condition->closed_set), condition->closed_set.len };

	if (values_include_numbers(column) && strpbrk(operand.ptr, "0123456789") &&
	    (condition->comparison->is_regex || is_digit(operand.ptr[0])))
		return true;
	if (column_lookup(str_from(column->name)) == COL_LOCK &&
	    could_match_list(condition, words, operand))
		return true;
	if (!condition->comparison->is_regex)
		return field_is_unknown(operand) || str_has_word(words, operand) ||
		       (column->type == TYPE_BOOL &&
			(!condition->value.number || condition->value.number == DECIMAL_ONE));
	for (struct str word; (word = str_word(&words)).len;)
		if (regex_matches(&condition->regex, word))
			return true;
	return false;
}

/* Appends the likeliest word for each one in @operand. Returns how many, or 0 if one has none. */
static size_t put_guesses(struct buf *out, struct str words, struct str operand)
{
	size_t count = 0;

	while (operand.len) {
		struct str word = { operand.ptr, 0 }, guess;

		while (word.len < operand.len && !strchr(",| ()[]^$", word.ptr[word.len]))
			word.len++;
		operand = str_skip(operand, word.len + (word.len < operand.len));
		if (!word.len)
			continue;
		guess = values_guess(words, word);
		if (!guess.len)
			return 0;
		buf_fill(out, '|', count++ != 0);
		buf_add(out, guess);
	}
	return count;
}

static void explain_mistake(struct condition *condition, const char *name, struct str operand)
{
	const char *negation = condition->comparison->accepts == UNEQUAL ? "!" : "";
	struct str words = str_trim(buf_str(&condition->closed_set));
	struct buf *out = &condition->mistake, guesses = { 0 };
	size_t count = put_guesses(&guesses, words, operand);

	buf_printf(out, "-w '%s': no %s %s that; ", condition->expression, name,
		   condition->comparison->is_regex ? "matches" : "is called");
	/* "flock" is a part of several values, such as flock:read. */
	if (str_has(words, ':') && strstr(words.ptr, operand.ptr))
		buf_printf(out, "did you mean '%s%s~%s'?", name, negation, operand.ptr);
	else if (count == 1)
		buf_printf(out, "did you mean '%s%s=%s'?", name, negation, buf_text(&guesses));
	else if (count)
		buf_printf(out, "did you mean '%s%s~^(%s)$'?", name, negation, buf_text(&guesses));
	else
		buf_printf(out, "it is one of %.*s", STR_ARG(words));
	buf_free(&guesses);
}

/* A value that the column cannot hold would match nothing, which reads as good news. */
static bool check_closed_set(struct condition *condition, const struct column *column,
			     const struct columns *columns, struct str operand)
{
	unsigned int accepts = condition->comparison->accepts;

	if ((accepts != EQUAL && accepts != UNEQUAL) ||
	    !values_of(&condition->closed_set, column, columns) ||
	    is_in_set(condition, column, operand))
		return true;
	explain_mistake(condition, column->name, operand);
	if (column->id >= COL_DYNAMIC)
		return true;
	diag_error("%s", buf_text(&condition->mistake));
	return false;
}

static void condition_free(struct condition *condition)
{
	if (condition->comparison->is_regex)
		regfree(&condition->regex);
	buf_free(&condition->text);
	buf_free(&condition->closed_set);
	buf_free(&condition->mistake);
	free(condition);
}

/* At 03:30, the last 04:00 was yesterday's. As the end of a span from 03:00, it is today's. */
static void order_times_of_day(struct where *where)
{
	vec_foreach(each, &where->conditions) {
		struct condition *end = *each;

		if (!end->is_time_of_day || (end->comparison->accepts & UNEQUAL) != LESS)
			continue;
		vec_foreach(start, &where->conditions)
			if ((*start)->column_id == end->column_id &&
			    ((*start)->comparison->accepts & UNEQUAL) == GREATER &&
			    (*start)->value.number > end->value.number)
				end->value.number = days_later(end->value.number, 1);
	}
}

bool where_add(struct where *where, const char *expression, const struct columns *columns)
{
	struct str name = where_column(expression), rest = str_trim(str_from(str_end(name)));
	const struct relation *comparison = NULL;
	int index = columns_find(columns, name);
	struct condition *condition;

	for (size_t i = 0; i < ARRAY_SIZE(comparisons) && !comparison; i++)
		if (str_strip_prefix(&rest, comparisons[i].symbol))
			comparison = &comparisons[i];
	if (!comparison || !name.len) {
		diag_error("-w '%s': expected COLUMN OP VALUE, with OP one of = != < <= > >= ~ !~ "
			   "(and in quotes, or the shell takes < and >)",
			   expression);
		return false;
	}
	if (index < 0) {
		columns_complain(columns, "-w", name);
		return false;
	}
	condition = mem_zalloc(sizeof(*condition));
	condition->column_id = columns->at[index].id;
	condition->type = columns->at[index].type;
	condition->comparison = comparison;
	condition->expression = expression;
	condition->is_of_arguments = column_lookup(name) == COL_ARGS;
	if (!compile(condition, expression, str_trim(rest))) {
		buf_free(&condition->text);
		free(condition);
		return false;
	}
	if (!check_closed_set(condition, &columns->at[index], columns, str_trim(rest))) {
		condition_free(condition);
		return false;
	}
	vec_push(&where->conditions, condition);
	/* A condition that may be a mistake goes first, so that it sees every row. */
	if (condition->mistake.len) {
		where->conditions.at[where->conditions.len - 1] = where->conditions.at[0];
		where->conditions.at[0] = condition;
	}
	order_times_of_day(where);
	return true;
}

bool where_uses(const struct where *where, int column_id)
{
	vec_foreach(condition, &where->conditions)
		if ((*condition)->column_id == column_id)
			return true;
	return false;
}

/* Whether @text equals the condition's text or matches its pattern. A NUL must follow @text. */
static bool text_matches(const struct condition *condition, struct str text)
{
	return condition->comparison->is_regex ? regex_matches(&condition->regex, text)
					       : str_equal(text, condition->value.text);
}

/* People think of arguments as ps shows them, without the quotes that we print. */
static bool matches_unquoted(struct where *where, const struct condition *condition,
			     struct str text)
{
	if (!condition->is_of_arguments || !str_has(text, '\''))
		return false;
	where->plain.len = 0;
	put_unquoted(&where->plain, text, ' ');
	buf_text(&where->plain);
	return text_matches(condition, buf_str(&where->plain));
}

/* Tests the field in where->field. */
static bool holds(struct where *where, const struct condition *condition)
{
	const struct relation *comparison = condition->comparison;
	struct value value = value_parse(condition->type,
					 (struct str){ buf_text(&where->field), where->field.len });
	int order;

	if (value.kind == VALUE_UNKNOWN)
		return !comparison->is_regex && comparison->accepts == EQUAL &&
		       condition->value.kind == VALUE_UNKNOWN;
	value.text = unescape(value.text, &where->scratch);
	if (comparison->is_regex) {
		buf_text(&where->scratch);
		return (text_matches(condition, value.text) ||
			matches_unquoted(where, condition, value.text)) ==
		       (comparison->accepts == EQUAL);
	}
	if (value.kind != condition->value.kind)
		return comparison->accepts == UNEQUAL;
	order = matches_unquoted(where, condition, value.text)
			? 0
			: value_compare(&value, &condition->value);
	return comparison->accepts & (order < 0 ? LESS : order > 0 ? GREATER : EQUAL);
}

/* A value outside the closed set shows that the column is not ours, and so clears the condition. */
static void weigh_mistake(struct condition *condition, struct str field)
{
	if (!field.len || field_is_unknown(field))
		return;
	condition->has_seen_set = str_has_word(buf_str(&condition->closed_set), field);
	if (!condition->has_seen_set)
		condition->mistake.len = 0;
}

void where_note_unreadable(int pid, const char *privilege)
{
	noted = (struct unreadable){ pid, privilege };
}

static void count_unreadable(struct where *where)
{
	vec_foreach(each, &where->conditions) {
		struct condition *condition = *each;

		if (!condition->unreadable.pid ||
		    condition->unreadable.pid == condition->last_counted.pid)
			continue;
		condition->last_counted = condition->unreadable;
		condition->unread++;
	}
}

bool where_matches(struct where *where, field_fn *field, void *row)
{
	bool matches = true, is_in_doubt = false;

	vec_foreach(each, &where->conditions) {
		struct condition *condition = *each;

		where->field.len = 0;
		noted.pid = 0;
		if (!field(&where->field, condition->column_id, row))
			return false;
		if (condition->mistake.len)
			weigh_mistake(condition, buf_str(&where->field));
		condition->unreadable = noted;
		is_in_doubt |= noted.pid != 0;
		if (holds(where, condition))
			continue;
		/* An unreadable field is no loss if another condition rules the row out. */
		if (!condition->unreadable.pid)
			return false;
		matches = false;
	}
	if (is_in_doubt)
		count_unreadable(where);
	return matches;
}

void where_report_unreadable(struct where *where)
{
	vec_foreach(each, &where->conditions) {
		struct condition *condition = *each;

		if (!condition->unread || condition->has_reported)
			continue;
		condition->has_reported = true;
		diag_skip("-w '%s': %.*s could not be read for %zu process%s; that takes %s",
			  condition->expression, STR_ARG(where_column(condition->expression)),
			  condition->unread, condition->unread == 1 ? "" : "es",
			  condition->last_counted.privilege);
	}
}

bool where_admits(struct where *where, int column_id, struct str field)
{
	where->field.len = 0;
	buf_add(&where->field, field);
	vec_foreach(condition, &where->conditions)
		if ((*condition)->column_id == column_id && !holds(where, *condition))
			return false;
	return true;
}

void where_free(struct where *where)
{
	vec_foreach(condition, &where->conditions) {
		/* Once is enough, though each table of the input has its own conditions. */
		if ((*condition)->has_seen_set && !diag_counts().misuses)
			diag_misuse("%s", buf_text(&(*condition)->mistake));
		condition_free(*condition);
	}
	vec_free(&where->conditions);
	buf_free(&where->field);
	buf_free(&where->scratch);
	buf_free(&where->plain);
}
