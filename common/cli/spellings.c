/* Our spelling of what fingers have learnt from ps, lsof and addr2line. */
#include <regex.h>

#include <pi/base/diag.h>

#include "internal.h"

/*
 * A pattern is tried on the command line from the word that we could not take. In the answer, "@"
 * stands for what the pattern's last group matched. The first pattern that fits is used.
 */
static const struct spelling {
	const char *applet, *tool, *pattern, *answer;
} spellings[] = {
	{ "ps", "ps", "^(-[Aea]+|ax|-ax) ?-?o ?([^ ]+)",
	  "pi-ps -o COLUMN,...; -o help lists them" },
	{ "ps", "ps", "^-[Aef]*L[Aef]*( |$)", "pi-ps -T" },
	{ "ps", "ps", "^([auxwj]*f[auxwj]*|-[ejf]*H[ejf]*|--forest)( |$)", "pi-ps --tree" },
	{ "ps", "ps", "^(-f )?-f?C ?([^ ]+)", "pi-ps --name '^@$'" },
	{ "ps", "ps", "^-f ?-?p ?([0-9,]+)", "pi-ps @" },
	{ "ps", "ps", "^-f ?-?u ?([^ ]+)", "pi-ps -u @" },
	{ "ps", "ps", "^--ppid[ =]([0-9]+)", "pi-ps -w ppid=@" },
	{ "ps", "ps", "^--no-head(ers|ing|ings)( |$)", "pi-ps -H" },
	{ "ps", "ps", "^-?[auxw]{2,}( |$)", "pi-ps, with no operand: it lists every process" },
	{ "ps", "ps", "^-[AeFflwy]+( |$)", "pi-ps, with no flag: it lists every process" },
	{ "fd", "lsof", "^(-[nPt]+ )*-[nPt]*i ?[46]?(TCP|UDP|tcp|udp)?:([0-9]+)", "pi-fd :@" },
	{ "fd", "lsof", "^(-[nPt]+ )*-[nPt]*i", "pi-fd -a -w 'type~tcp|udp', or pi-fd :PORT" },
	{ "fd", "lsof", "^-c ?([^ ]+)", "pi-fd --name '^@'" },
	{ "fd", "lsof", "^-t( |$)", "pi-fd -H -o pid" },
	{ "fd", "lsof", "^-U( |$)", "pi-fd -a -w type=unix" },
	{ "sym", "addr2line", "^(-[aCfps]+ )*-[aCfps]*i[aCfips]* ?(-[aCfps]+ )*-?e ?([^ ]+)",
	  "pi-sym -l -i -e @" },
	{ "sym", "addr2line", "^(-[aCfps]+ )*-[aCfps]*e ?([^ ]+)", "pi-sym -l -e @" },
	{ "sym", "addr2line", "^-[aCfps]*i", "pi-sym -l -i -e FILE" },
	{ "sym", "addr2line", "^-[aCfps]+e?( |$)", "pi-sym -l -e FILE" },
};

static bool try_spelling(const struct spelling *spelling, const char *typed)
{
	struct str rest = str_from(spelling->answer), before = str_cut(&rest, '@'), kept = STR("");
	regmatch_t groups[4];
	regex_t pattern;
	bool fits;

	if (regcomp(&pattern, spelling->pattern, REG_EXTENDED))
		return false;
	fits = !regexec(&pattern, typed, ARRAY_SIZE(groups), groups, 0);
	if (fits && strchr(spelling->answer, '@'))
		kept = str_between(typed + groups[pattern.re_nsub].rm_so,
				   typed + groups[pattern.re_nsub].rm_eo);
	if (fits)
		diag_error("'%.*s' is %s's spelling; ours is %.*s%.*s%.*s",
			   STR_ARG(str_trim((struct str){ typed, (size_t)groups[0].rm_eo })),
			   spelling->tool, STR_ARG(before), STR_ARG(kept), STR_ARG(rest));
	regfree(&pattern);
	return fits;
}

void spelling_check(const char *const *words, size_t count)
{
	static struct buf typed;

	typed.len = 0;
	for (size_t i = 0; i < count; i++)
		buf_printf(&typed, "%s%s", i ? " " : "", words[i]);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (!strcmp(spellings[i].applet, cli_applet()->name) &&
		    try_spelling(&spellings[i], buf_text(&typed)))
			exit(STATUS_USAGE);
}
