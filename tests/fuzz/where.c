/* -w. The first line is the condition, and each further one a field. */
#include <pi/table/where.h>

#include "fuzz.h"

static bool field(struct buf *out, int column, void *text)
{
	(void)column;
	put_printable(out, *(struct str *)text);
	return true;
}

static void fuzz(struct str input)
{
	static struct columns columns;
	char *condition = str_dup(str_cut(&input, '\n'));
	const char *pattern = strchr(condition, '~');
	struct where where = { 0 };

	if (!columns.len)
		columns_add(
			&columns,
			"pid comm loc stack status threads percent deleted rss elapsed time addr",
			"");
	/* Regular expressions are the C library's, which repetition can keep busy for ever. */
	if ((!pattern || !strpbrk(pattern, "{+*?\\")) && where_add(&where, condition, &columns)) {
		while (input.len) {
			struct str text = str_cut(&input, '\n');

			where_matches(&where, field, &text);
		}
	}
	where_free(&where);
	free(condition);
}
