/* Parsing a command line by tables of flags. */
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "internal.h"

enum { OPERAND = 1, FIRST_LONG_CODE = 256 };

const char *flag_bool(const char *argument, void *to)
{
	(void)argument;
	*(bool *)to = true;
	return NULL;
}

const char *flag_text(const char *argument, void *to)
{
	*(const char **)to = argument;
	return NULL;
}

const char *flag_words(const char *argument, void *to)
{
	vec_push((struct words *)to, argument);
	return NULL;
}

const char *flag_count(const char *argument, void *to)
{
	decimal value;

	if (!parse_quantity(str_from(argument), UNITS_COUNT, &value) || value < 0 ||
	    value % DECIMAL_ONE || value / DECIMAL_ONE > INT64_MAX)
		return "a whole number";
	*(uint64_t *)to = (uint64_t)(value / DECIMAL_ONE);
	return NULL;
}

const char *flag_positive(const char *argument, void *to)
{
	return flag_count(argument, to) || !*(uint64_t *)to ? "a whole number above 0" : NULL;
}

const char *flag_size(const char *argument, void *to)
{
	decimal value;

	if (!parse_quantity(str_from(argument), UNITS_BYTES, &value) || value < DECIMAL_ONE ||
	    value > DECIMAL_ONE << 30)
		return "a size from 1 to 1G, such as 64K";
	*(uint64_t *)to = (uint64_t)(value / DECIMAL_ONE);
	return NULL;
}

const char *flag_duration(const char *argument, void *to)
{
	decimal value;

	if (!parse_quantity(str_from(argument), UNITS_SECONDS, &value) || value <= 0 ||
	    value > INT64_MAX / 2)
		return "a duration above 0, such as 5, 0.5, 200ms or 2m";
	*(int64_t *)to = (int64_t)value;
	return NULL;
}

const char *flag_percent(const char *argument, void *to)
{
	struct str text = str_from(argument);
	decimal *value = to;

	str_strip_suffix(&text, "%");
	if (!parse_decimal(text, value) || *value < 0 || *value > 100 * DECIMAL_ONE)
		return "a percentage from 0 to 100";
	return NULL;
}

const char *flag_pid(const char *argument, void *to)
{
	return parse_pid(str_trim(str_from(argument)), to) ? NULL : "a pid";
}

const char *flag_choice(const char *argument, void *to)
{
	static struct buf expected;
	struct choice *choice = to;

	for (choice->chosen = 0; choice->names[choice->chosen]; choice->chosen++)
		if (!strcmp(argument, choice->names[choice->chosen]))
			return NULL;
	buf_add_text(&expected, "one of");
	for (const char *const *name = choice->names; *name; name++)
		buf_printf(&expected, " %s", *name);
	return buf_text(&expected);
}

/* The tables as getopt_long() wants them. A flag's code is its letter, or else a high number. */
struct syntax {
	struct buf letters;
	VEC(struct option) options;
	VEC(const struct flag *) flags;
};

static void add_flag(struct syntax *syntax, const struct flag *flag)
{
	int code = flag->letter ? flag->letter : FIRST_LONG_CODE + (int)syntax->flags.len;

	if (flag->letter)
		buf_printf(&syntax->letters, "%c%s", flag->letter, flag->argument ? ":" : "");
	vec_push(&syntax->options,
		 (struct option){ flag->name, flag->argument ? required_argument : no_argument,
				  NULL, code });
	vec_push(&syntax->flags, flag);
}

static const struct flag *find_flag(const struct syntax *syntax, int code)
{
	for (size_t i = 0; i < syntax->flags.len; i++)
		if (syntax->options.at[i].val == code)
			return syntax->flags.at[i];
	return NULL;
}

/* @words are the rest of the command line, from the one that is at fault. */
PRINTF_LIKE(2, 3) static _Noreturn void reject(char **words, const char *format, ...)
{
	size_t count = 0;
	char text[1024];
	va_list args;

	while (words[count])
		count++;
	spelling_check((const char *const *)words, count);
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	cli_usage_error("%s", text);
}

static void apply_flag(const struct syntax *syntax, int code, char **words)
{
	const struct flag *flag = find_flag(syntax, code == ':' || code == '?' ? optopt : code);
	struct str rest = str_from(words[0]), typed = str_cut(&rest, '=');
	char letter[] = { '-', (char)(flag ? flag->letter : optopt) };
	const char *expected;

	if (!str_starts(typed, "--"))
		typed = (struct str){ letter, sizeof(letter) };
	/* An abbreviation would break a script on the day that a new flag shares its letters. */
	else if (flag && !str_is(str_skip(typed, 2), flag->name))
		reject(words, "unknown flag %.*s; did you mean --%s?", STR_ARG(typed), flag->name);
	if (!flag)
		reject(words, "unknown flag %.*s", STR_ARG(typed));
	if (code == ':')
		reject(words, "%.*s needs an argument: %s", STR_ARG(typed), flag->argument);
	if (code == '?')
		reject(words, "%.*s takes no argument", STR_ARG(typed));
	expected = flag->parse(optarg, flag->to);
	if (expected)
		reject(words, "%.*s '%s': expected %s", STR_ARG(typed), optarg, expected);
}

char **flags_parse(const struct flag_group *groups, int argc, char **argv, struct words *operands)
{
	static struct syntax syntax;
	int code, at;

	buf_add_text(&syntax.letters, "-:");
	for (; groups->title; groups++)
		for (const struct flag *flag = groups->flags; flag && flag->name; flag++)
			add_flag(&syntax, flag);
	vec_push(&syntax.options, (struct option){ 0 });
	for (at = optind; (code = getopt_long(argc, argv, buf_text(&syntax.letters),
					      syntax.options.at, NULL)) != -1;
	     at = optind) {
		if (code == OPERAND)
			vec_push(operands, optarg);
		else
			apply_flag(&syntax, code, argv + at);
	}
	return at < argc ? argv + optind : NULL;
}
