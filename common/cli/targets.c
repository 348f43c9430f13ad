/* Which processes the command line asks for. */
#include <unistd.h>

#include "internal.h"

struct targets targets;
static bool wants_all;

static const char *parse_pids(const char *argument, void *to)
{
	targets.has_list = true;
	/* Any white space, so that "$(pgrep x)" may be quoted, and may be empty. */
	for (struct str rest = str_from(argument); rest.len;) {
		for (struct str word = str_word(&rest); word.len;) {
			pid_t pid;

			if (!parse_pid(str_cut(&word, ','), &pid))
				return "pids, separated by commas";
			vec_push((struct pids *)to, pid);
		}
	}
	return NULL;
}

static const char *parse_name(const char *argument, void *to)
{
	(void)to;
	if (targets.selection.by_name)
		return "only one --name; join names with |";
	targets.selection.by_name =
		!regcomp(&targets.selection.name, argument, REG_EXTENDED | REG_NOSUB);
	return targets.selection.by_name && *argument ? NULL : "an extended regular expression";
}

static const char *parse_users(const char *argument, void *to)
{
	struct str rest = str_from(argument);
	uid_t uid;

	(void)to;
	do {
		if (!user_parse(str_cut(&rest, ','), &uid))
			return "names of known users, or user ids";
		vec_push(&targets.selection.users, uid);
	} while (rest.len);
	return NULL;
}

static const char *parse_cgroup(const char *argument, void *to)
{
	selection_set_cgroup(to, argument);
	return *argument ? NULL : "a path";
}

static const char *parse_container(const char *argument, void *to)
{
	flag_text(argument, to);
	return *argument ? NULL : "a container's id";
}

const struct flag target_flags[] = {
	{ 'p', "pid", "PID,...", parse_pids, &targets.listed, "these processes" },
	{ 0, "name", "REGEX", parse_name, NULL, "those whose command name matches" },
	{ 'u', "user", "USER,...", parse_users, NULL, "those of these effective users" },
	{ 0, "cgroup", "PATH", parse_cgroup, &targets.selection,
	  "those in this cgroup or below it" },
	{ 0, "container", "ID", parse_container, &targets.selection.container,
	  "those in the container whose id starts so" },
	{ 'a', "all", NULL, flag_bool, &wants_all, "every process" },
	{ 0 },
};

void cli_note_search(void)
{
	targets.is_search = true;
}

/* An empty list is one too, as "$(pgrep x)" may give. */
static bool is_list_of_numbers(const char *operand)
{
	return !operand[strspn(operand, "0123456789, \t\n")];
}

static _Noreturn void reject_operand(const struct applet *applet, const char *const *words,
				     size_t count)
{
	spelling_check(words, count);
	cli_usage_error("'%s' is not a pid; %s", words[0],
			applet->observes ? "a command goes after --"
					 : "select by name with --name");
}

void targets_settle(const struct applet *applet, const struct words *operands, bool has_command)
{
	bool has_any;

	vec_foreach(operand, operands) {
		if (!strcmp(*operand, "-"))
			targets.from_stdin = true;
		else if (applet->take_operand && !is_list_of_numbers(*operand))
			applet->take_operand(*operand);
		else if (parse_pids(*operand, &targets.listed))
			reject_operand(applet, operand,
				       (size_t)(operands->at + operands->len - operand));
	}
	has_any = targets.has_list || targets.from_stdin || wants_all ||
		  !selection_is_empty(&targets.selection);
	if (has_command && has_any)
		cli_usage_error("give a command or other targets, not both");
	if (wants_all && (targets.has_list || targets.from_stdin))
		cli_usage_error("give -a or a list of processes, not both");
	if (has_command || has_any || targets.is_search)
		return;
	if (applet->input == INPUT_TARGETS_OR_ALL)
		targets.may_be_piped = true;
	else
		targets.from_stdin = targets.is_by_default = true;
}

bool cli_targets_are_all(void)
{
	return !targets.has_list && !targets.from_stdin && selection_is_empty(&targets.selection);
}

bool cli_has_targets(void)
{
	return !targets.is_by_default;
}
