/* pi-maps: a row for each mapping, run of pages or process. */
#include <pi/cli/cli.h>
#include <pi/rows/mapping.h>

static bool wants_total, wants_pages;
static struct mapping_options options;

static const char *parse_address(const char *argument, void *to)
{
	uint64_t address;

	(void)to;
	if (!parse_hex(str_from(argument), &address))
		return "a hexadecimal address";
	vec_push(&options.addresses, address);
	return NULL;
}

static const struct flag flags[] = {
	{ 0, "total", NULL, flag_bool, &wants_total, "one row of totals for each process" },
	{ 0, "at", "ADDRESS", parse_address, NULL, "only the mapping that holds this address" },
	{ 0, "pages", NULL, flag_bool, &wants_pages,
	  "a row for each run of resident or swapped pages" },
	{ 0 },
};

static enum mapping_unit chosen_unit(void)
{
	return wants_total ? BY_PROCESS : wants_pages ? BY_PAGE_RUN : BY_MAPPING;
}

static void columns(struct columns *offered)
{
	mapping_columns(offered, chosen_unit());
}

static void run(struct cli *cli)
{
	struct mapping_rows *rows;

	if (wants_total && (wants_pages || options.addresses.len))
		cli_usage_error("--total goes with neither --pages nor --at");
	options.unit = chosen_unit();
	rows = mapping_rows_new(cli->writer, &options);
	cli_each_target("mappings", mapping_rows_write, rows);
	if (options.addresses.len && !mapping_rows_found(rows))
		cli_note_no_match();
	mapping_rows_free(rows);
}

const struct applet maps_applet = {
	.name = "maps",
	.summary = "list the memory mappings of processes",
	.synopsis = "[PID... | -]",
	.examples =
		"  pi-maps 4242 -o +rss -s -rss -n 5             its five fullest mappings\n"
		"  pi-maps -a -w deleted=1 | pi-top pid path     who still maps a replaced file\n"
		"  pi-maps --name postgres --total               memory, shared pages divided\n"
		"  pi-maps 4242 --at 0x7f3c1a29a2f0              what is at an address\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.columns = columns,
	.run = run,
};
