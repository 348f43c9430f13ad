#include <ctype.h>

#include <pi/base/short-names.h>

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* The length of the "operator<<", "operator()" or the like that @rest starts with, or 0. */
static size_t operator_length(struct str rest)
{
	static const char *const signs[] = { "()", "<=>", "<<=", ">>=", "->*", "<<",
					     ">>", "<=",  ">=",	 "->",	"<",   ">" };
	size_t whole = rest.len;

	if (rest.ptr[0] == 'o' && str_strip_prefix(&rest, "operator"))
		for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
			if (str_strip_prefix(&rest, signs[i]))
				return whole - rest.len;
	return 0;
}

/* The length of the group in brackets that @rest starts with, or 0 if it does not end. */
static size_t group_length(struct str rest)
{
	size_t depth = 0;

	for (size_t at = 0, skip; at < rest.len; at++) {
		char c = rest.ptr[at];

		if ((skip = operator_length(str_skip(rest, at))))
			at += skip - 1;
		else if (c == '<' || c == '(')
			depth++;
		else if ((c == ')' || (c == '>' && rest.ptr[at - 1] != '-')) && !--depth)
			return at + 1;
	}
	return 0;
}

/*
 * Whether a group after @before is arguments. Otherwise it is a part of the name, as in
 * "(anonymous namespace)::f", "<Vec as Drop>::drop", "range::<impl Step>::next" and "main.(*T).f".
 */
static bool is_arguments(struct str before, struct str group, bool follows_group)
{
	if (follows_group || !before.len)
		return follows_group;
	if (str_ends(before, "::"))
		return group.ptr[0] == '<' && !str_starts(group, "<impl ");
	return is_word_character(str_end(before)[-1]) || str_ends(before, "]") ||
	       (str_ends(before, "< ") && group.ptr[0] == '<');
}

/* Appends @name, shortened. Returns false if it cannot be made sense of. */
static bool put_short(struct buf *out, struct str name)
{
	size_t start = out->len, word = start, open = 0;
	bool follows_group = false, is_template = false, is_operator = false;

	while (name.len) {
		struct str so_far = str_skip(buf_str(out), start), group = { name.ptr, 0 };
		size_t length = operator_length(name);
		char c = name.ptr[0];

		is_operator |= str_starts(name, "operator");
		if (!length && (c == '<' || c == '(') && !(group.len = group_length(name)))
			return false;
		/* Only Rust starts a name with a bracket, and it goes on to a method. */
		if (c == '<' && !so_far.len && !length &&
		    !str_starts(str_skip(name, group.len), "::"))
			return false;
		if (group.len && is_arguments(so_far, group, follows_group)) {
			name = str_skip(name, group.len);
			if (!str_strip_suffix(&so_far, "::"))
				str_strip_suffix(&so_far, " ");
			out->len = start + so_far.len;
			/* Only a template's name starts with what it returns. */
			if (c == '(' && is_template && !open) {
				memmove(out->data + start, out->data + word, out->len - word);
				out->len -= word - start;
				word = start;
			}
			while (c == '(' &&
			       (str_strip_prefix(&name, " const") ||
				str_strip_prefix(&name, " volatile") ||
				str_strip_prefix(&name, " &&") || str_strip_prefix(&name, " &")))
				;
			follows_group = true;
			is_template = c == '<';
			continue;
		}
		open += group.len != 0;
		open -= open && !length && (c == '>' || c == ')');
		follows_group = length || (is_operator && strchr("+-*/%^&|~!=,", c));
		is_template = false;
		buf_add(out, (struct str){ name.ptr, length ? length : 1 });
		name = str_skip(name, length ? length : 1);
		if (c == ' ' && !open && !is_operator)
			word = out->len;
	}
	return true;
}

void shorten_names(struct buf *text, size_t start)
{
	struct str names = str_skip(buf_str(text), start);
	char *copy;

	if (!str_has(names, '<') && !str_has(names, '('))
		return;
	names.ptr = copy = str_dup(names);
	for (text->len = start; names.len;) {
		struct str name = str_cut(&names, ';');

		start = text->len;
		/* A location's path is no name. */
		if (str_starts(name, "/") || !put_short(text, name)) {
			text->len = start;
			buf_add(text, name);
		}
		buf_fill(text, ';', names.len != 0);
	}
	free(copy);
}

bool is_end_of_name(struct str rest)
{
	size_t depth = 0;

	while (str_starts(rest, "[abi:"))
		str_cut(&rest, ']');
	if (!str_starts(rest, "("))
		return !rest.len;
	do {
		depth += (rest.ptr[0] == '(') - (rest.ptr[0] == ')');
		rest = str_skip(rest, 1);
	} while (depth && rest.len);
	return !str_has(rest, ':');
}
