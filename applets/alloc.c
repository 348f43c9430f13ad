/* pi-alloc: rows of the memory that a command holds, with the stacks that allocated it. */
#include <pi/cli/cli.h>
#include <pi/cli/observe.h>
#include <pi/rows/allocation.h>
#include <pi/source/units.h>

static struct census_options options = { .period = DEFAULT_BYTES_PERIOD };
static struct choice event = { census_event_names, CENSUS_LIVE };

static const struct flag flags[] = {
	{ 'e', "event", "live|peak|alloc", flag_choice, &event,
	  "held at the end, held at the high point, or all allocated" },
	{ 'c', "period", "SIZE", flag_size, &options.period,
	  "mean bytes between samples (512K); 1 is exact" },
	{ 'i', "interval", "SECONDS", flag_duration, &options.interval,
	  "also print the rows this often" },
	{ 0, "ring-size", "SIZE", flag_size, &options.ring_size,
	  "buffer for each process (2M; 8M for a small -c)" },
	{ 0, "keep", "DIR", flag_text, &options.keep_in,
	  "save the objects seen, for pi-sym --debug-dir" },
	{ 0 },
};

static void emit(const struct census_sample *sample, void *writer)
{
	writer_row(writer, allocation_field, (void *)sample);
}

static void end_batch(void *writer)
{
	writer_release_sorted(writer);
}

static void run(struct cli *cli)
{
	struct writer *writer = cli->writer;
	struct feed *feed;

	options.event = (enum census_event)event.chosen;
	if (options.event == CENSUS_PEAK && options.interval)
		cli_usage_error("-e peak is known only at the end, and takes no -i");
	options.wants_lifetimes = writer_needs(writer, COL_LIFETIME);
	options.wants_each_block = options.wants_lifetimes || writer_needs(writer, COL_SIZE) ||
				   writer_needs(writer, COL_ADDR);
	options.emit = emit;
	options.end_batch = end_batch;
	options.context = writer;
	feed = census_open(cli_command(), &options);
	if (feed && cli_scope())
		cli_observe(feed);
	else if (feed)
		feed->close(feed);
}

const struct applet alloc_applet = {
	.name = "alloc",
	.summary = "show who holds a command's memory, by the stack that allocated it",
	.synopsis = "-- COMMAND...",
	.examples =
		"  pi-alloc -- ./program | pi-sym | pi-top --tree          what is never freed\n"
		"  pi-alloc -e peak -- ./program | pi-sym | pi-plot flame >peak.svg\n"
		"  pi-alloc -i 10 -O rows -- ./server                      how a server grows\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.observes = true,
	.columns = allocation_columns,
	.run = run,
};
