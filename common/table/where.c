#include <regex.h>
#include <time.h>

#include <pi/diag.h>
#include <pi/escape.h>
#include <pi/where.h>

/* A comparison is the set of outcomes that it accepts. */
enum outcome { LESS = 1, EQUAL = 2, GREATER = 4, UNEQUAL = LESS | GREATER };

struct comparison {
	const char *symbol;
	unsigned int accepts;
	bool is_regex; /* a match then counts as EQUAL */
};

/* A symbol comes before its prefixes. */
static const struct comparison comparisons[] = {
	{ "!=", UNEQUAL, false }, { "<=", LESS | EQUAL, false }, { ">=", GREATER | EQUAL, false },
	{ "==", EQUAL, false },	  { "!~", UNEQUAL, true },	 { "=~", EQUAL, true },
	{ "=", EQUAL, false },	  { "<", LESS, false },		 { ">", GREATER, false },
	{ "~", EQUAL, true },
};

struct condition {
	int column_id;
	enum column_type type;
	const struct comparison *comparison;
	struct value value; /* its text is unescaped */
	struct buf text;
	regex_t regex;
};

struct str where_column(const char *expression)
{
	return str_trim((struct str){ expression, strcspn(expression, "=!<>~") });
}

/* Local time, as a terminal shows it. */
static bool parse_date(const char *text, decimal *seconds)
{
	static const char *const formats[] = { "%F %T", "%FT%T", "%F %R", "%FT%R", "%F" };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm date = { .tm_isdst = -1 };
		const char *end = strptime(text, formats[i], &date);

		if (end && !*end) {
			*seconds = mktime(&date) * DECIMAL_ONE;
			return true;
		}
	}
	return false;
}

/* Returns what the operand should have been, or NULL if it is fine. */
static const char *parse_operand(struct condition *condition, struct str text)
{
	struct value *value = &condition->value;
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
		is_number = parse_date(text.ptr, &value->number);
		expected = "Unix seconds, or a date such as '2026-01-31 14:00'";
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
	const struct comparison *comparison = condition->comparison;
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

bool where_add(struct where *where, const char *expression, const struct columns *columns)
{
	struct str name = where_column(expression), rest = str_trim(str_from(str_end(name)));
	const struct comparison *comparison = NULL;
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
	if (!compile(condition, expression, str_trim(rest))) {
		buf_free(&condition->text);
		free(condition);
		return false;
	}
	vec_push(&where->conditions, condition);
	return true;
}

bool where_uses(const struct where *where, int column_id)
{
	vec_foreach(condition, &where->conditions)
		if ((*condition)->column_id == column_id)
			return true;
	return false;
}

static bool regex_matches(const regex_t *regex, struct str text)
{
	regmatch_t whole = { .rm_eo = (regoff_t)text.len };

	return !regexec(regex, text.ptr, 1, &whole, REG_STARTEND);
}

static bool holds(const struct condition *condition, struct buf *field, struct buf *scratch)
{
	const struct comparison *comparison = condition->comparison;
	struct value value =
		value_parse(condition->type, (struct str){ buf_text(field), field->len });
	int order;

	if (value.kind == VALUE_UNKNOWN)
		return !comparison->is_regex && comparison->accepts == EQUAL &&
		       condition->value.kind == VALUE_UNKNOWN;
	value.text = unescape(value.text, scratch);
	if (comparison->is_regex) {
		buf_text(scratch);
		return regex_matches(&condition->regex, value.text) ==
		       (comparison->accepts == EQUAL);
	}
	if (value.kind != condition->value.kind)
		return comparison->accepts == UNEQUAL;
	order = value_compare(&value, &condition->value);
	return comparison->accepts & (order < 0 ? LESS : order > 0 ? GREATER : EQUAL);
}

bool where_matches(struct where *where, field_fn *field, void *row)
{
	vec_foreach(condition, &where->conditions) {
		where->field.len = 0;
		if (!field(&where->field, (*condition)->column_id, row) ||
		    !holds(*condition, &where->field, &where->scratch))
			return false;
	}
	return true;
}

bool where_admits(struct where *where, int column_id, struct str field)
{
	where->field.len = 0;
	buf_add(&where->field, field);
	vec_foreach(condition, &where->conditions)
		if ((*condition)->column_id == column_id &&
		    !holds(*condition, &where->field, &where->scratch))
			return false;
	return true;
}

void where_free(struct where *where)
{
	vec_foreach(each, &where->conditions) {
		struct condition *condition = *each;

		if (condition->comparison->is_regex)
			regfree(&condition->regex);
		buf_free(&condition->text);
		free(condition);
	}
	vec_free(&where->conditions);
	buf_free(&where->field);
	buf_free(&where->scratch);
}
