#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <pi/diag.h>
#include <pi/hash.h>

#include "documents.h"

const char *flag_names(const char *argument, void *to)
{
	static struct dict names;
	struct str rest = str_from(argument);

	do {
		struct str name = str_trim(str_cut(&rest, ','));

		if (!name.len)
			return "names of columns, with commas between them";
		vec_push((struct words *)to, dict_intern(&names, name));
	} while (rest.len);
	return NULL;
}

static void check_usage(const struct document_kind *kind, const struct cli *cli,
			const struct document_options *options)
{
	const struct {
		const char *name;
		unsigned int bit;
		bool is_given;
	} flags[] = {
		{ "--by", TAKES_BY, options->by.len },
		{ "-n", TAKES_LIMIT, options->limit },
		{ "--reverse", TAKES_REVERSE, options->reverses },
		{ "--min-percent", TAKES_MIN_PERCENT, options->least_percent },
		{ "--diff", TAKES_DIFF, options->compares },
	};
	size_t most = kind->takes & (TAKES_COLUMN | TAKES_PROGRAM) ? 2 : 1;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (flags[i].is_given && !(kind->takes & flags[i].bit))
			cli_usage_error("%s takes no %s", kind->name, flags[i].name);
	if (cli->operands.len > most)
		cli_usage_error("unexpected '%s'; the rows come on stdin", cli->operands.at[most]);
	if ((kind->takes & TAKES_COLUMN) && cli->operands.len < most)
		cli_usage_error("%s takes the name of a column", kind->name);
	if (!kind->is_legible && writer_format(cli->writer) == FORMAT_TABLE)
		cli_usage_error("%s is not for a terminal; send it to a file with > or -O",
				kind->name);
}

const struct document_kind *choose_document(const struct document_kind *const *kinds,
					    const struct cli *cli,
					    const struct document_options *options)
{
	static struct buf names;

	for (; *kinds; kinds++) {
		if (cli->operands.len && !strcmp(cli->operands.at[0], (*kinds)->name)) {
			check_usage(*kinds, cli, options);
			return *kinds;
		}
		buf_printf(&names, " %s", (*kinds)->name);
	}
	if (cli->operands.len)
		cli_usage_error("'%s' is not one of%s", cli->operands.at[0], buf_text(&names));
	cli_usage_error("expected one of%s", buf_text(&names));
}

/* Frees @reader. Returns whether there is anything to write. */
static bool read_all(struct document *document, struct reader *reader, const char *path)
{
	unsigned long errors = diag_counts().errors;
	enum document_input outcome = document_read(document, reader);
	bool is_clean = diag_counts().errors == errors;

	reader_free(reader);
	if (path && !is_clean)
		diag_error("that was in %s", path);
	if (outcome == DOCUMENT_WRONG_TABLE) {
		document_free(document);
		exit(STATUS_USAGE);
	}
	return outcome == DOCUMENT_READ || is_clean;
}

static bool read_baseline(struct document *document, const struct reader_options *reading,
			  const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	bool is_read;

	if (fd < 0) {
		diag_error("cannot read %s: %s", path, strerror(errno));
		return false;
	}
	document->is_baseline = true;
	is_read = read_all(document, reader_new(fd, reading), path);
	document->is_baseline = false;
	close(fd);
	if (is_read && !document->row_count)
		diag_error("%s has no rows to compare with", path);
	return is_read && document->row_count;
}

void make_document(const struct document_kind *kind, const struct cli *cli,
		   const struct document_options *options, const char *baseline)
{
	const char *const names[] = { kind->key, NULL };
	const struct reader_options reading = { .names = names,
						.patience = AWAIT_HEADER,
						.takes_folded = kind->reads_folded };
	struct reader *reader = cli_open_input(reading, false);
	struct document *document = document_new(kind, options, cli->writer);

	if (baseline && !read_baseline(document, &reading, baseline)) {
		reader_free(reader);
	} else if (read_all(document, reader, NULL)) {
		document_write(document);
		if (options->where.len && !document->row_count)
			cli_note_no_match();
	}
	document_free(document);
}
