/* pi-rows: the flags for rows, applied to rows that were saved. */
#include <pi/cli/saved.h>
#include <pi/table/merger.h>

static struct merger merger;

/* It offers only the columns of its input. */
static void columns(struct columns *offered)
{
	(void)offered;
}

static bool copy_rows(struct reader *reader, void *unused)
{
	enum read_result result;

	(void)unused;
	while (!cli_should_stop() && (result = reader_next(reader)) != READ_END) {
		if (result == READ_TABLE && !merger_begin_table(&merger, reader_input(reader)))
			exit(STATUS_USAGE);
		if (result == READ_ROW)
			merger_add_row(&merger);
	}
	return true;
}

static void copy_file(const char *path)
{
	struct reader *reader;

	if (strcmp(path, "-") != 0) {
		saved_read(path, merger_reader_options(&merger), copy_rows, NULL);
		return;
	}
	reader = cli_open_input(merger_reader_options(&merger), false);
	copy_rows(reader, NULL);
	reader_free(reader);
}

static void run(struct cli *cli)
{
	cli->rows->omits_lone_header = true;
	merger_init(&merger, cli->writer, cli->rows);
	if (!cli->operands.len)
		vec_push(&cli->operands, "-");
	saved_protect(&cli->operands);
	vec_foreach(path, &cli->operands)
		if (!cli_should_stop())
			copy_file(*path);
	/* A test of a column that is not there must not pass for one that found no trouble. */
	if (!cli_should_stop() && !merger_check_names(&merger))
		exit(STATUS_USAGE);
	merger_free(&merger);
}

const struct applet rows_applet = {
	.name = "rows",
	.summary = "filter, sort and show rows that were saved",
	.synopsis = "[FILE...]",
	.examples = "  pi-rows sizes.tsv -w 'time>03:00' -w 'time<04:00'   what was there then\n"
		    "  pi-rows sizes.tsv -s -pss -n 5                      the largest ever\n"
		    "  pi-rows failed.tsv -w 'time>-1h'                    nothing, or trouble\n"
		    "  zcat old.tsv.gz | pi-rows - new.tsv --json\n",
	.input = INPUT_ROWS,
	.columns = columns,
	.run = run,
};
