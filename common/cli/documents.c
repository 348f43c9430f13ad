#include <pi/base/diag.h>
#include <pi/base/hash.h>
#include <pi/cli/documents.h>
#include <pi/cli/saved.h>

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
		{ "--leaf", TAKES_LEAF, options->leaf.len },
		{ "-n", TAKES_LIMIT, options->limit },
		{ "--reverse", TAKES_REVERSE, options->reverses },
		{ "--min-percent", TAKES_MIN_PERCENT, options->least_percent },
		{ "--diff", TAKES_DIFF, options->compares },
		{ "--absolute", TAKES_DIFF, options->is_absolute },
		{ "--prefix", TAKES_PREFIX, options->prefix },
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

/* Returns whether there is anything to write. */
static bool read_all(struct reader *reader, void *document)
{
	unsigned long errors = diag_counts().errors;
	enum document_input outcome = document_read(document, reader);

	if (outcome == DOCUMENT_WRONG_TABLE) {
		reader_free(reader);
		document_free(document);
		exit(STATUS_USAGE);
	}
	return outcome == DOCUMENT_READ || diag_counts().errors == errors;
}

static bool read_earlier_runs(struct document *document, struct reader_options reading,
			      const struct words *paths)
{
	document->is_baseline = reading.is_baseline = true;
	vec_foreach(path, paths) {
		document->baseline_runs++;
		if (!saved_read(*path, reading, read_all, document))
			return false;
		if (!document->row_count) {
			diag_error("%s has no rows to compare with", *path);
			return false;
		}
	}
	document->is_baseline = false;
	return true;
}

void make_document(const struct document_kind *kind, const struct cli *cli,
		   const struct document_options *options, const struct words *earlier_runs)
{
	const char *const names[] = { kind->key, NULL };
	const struct reader_options reading = { .names = names,
						.patience = AWAIT_HEADER,
						.takes_folded = kind->reads_folded,
						.takes_perf_script = true };
	struct reader *reader = cli_open_input(reading, false);
	struct document *document = document_new(kind, options, cli->writer);

	if ((!earlier_runs || read_earlier_runs(document, reading, earlier_runs)) &&
	    read_all(reader, document)) {
		document_write(document);
		if (options->where.len && !document->row_count)
			cli_note_no_match();
	}
	reader_free(reader);
	document_free(document);
}
