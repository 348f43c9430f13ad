/* pi-fd: a row for each open descriptor, or for each holder of a file or a port. */
#include <errno.h>
#include <inttypes.h>

#include <pi/base/diag.h>
#include <pi/cli/cli.h>
#include <pi/rows/descriptor.h>

static struct descriptor_options options = { .max_peers = 16 };
static size_t sought, missing; /* operands that are no pids, and those of them that do not exist */

static const struct flag flags[] = {
	{ 0, "all-uses", NULL, flag_bool, &options.wants_uses,
	  "also directories, programs and mapped files" },
	{ 0, "once", NULL, flag_bool, &options.wants_each_once,
	  "only the first row for each file" },
	{ 0, "peers", NULL, flag_bool, &options.wants_peers,
	  "a row for each holder of the other end" },
	{ 0, "max-peers", "N", flag_positive, &options.max_peers,
	  "at most N such rows for a descriptor (16)" },
	{ 0 },
};

static void take_port(const char *operand)
{
	uint64_t port;

	if (!parse_uint(str_from(operand + 1), &port) || !port || port > UINT16_MAX)
		cli_usage_error("'%s': expected a port from :1 to :65535", operand);
	search_add_port(&options.search, (uint16_t)port);
}

/* Returns what the user may have meant by an operand that names no file. */
static const char *advice_for(struct str operand)
{
	if (str_ends(operand, "/tcp") || str_ends(operand, "/udp") || str_has(operand, ':'))
		return "a port is written as in :80";
	if (str_has(operand, '/') || str_has(operand, '.'))
		return "if it was deleted, try -a --all-uses -w deleted=1";
	return "select by name with --name";
}

static void take_path(const char *path)
{
	int err = search_add_path(&options.search, path);

	missing += err == -ENOENT;
	if (err == -ENOENT)
		diag_error("'%s' is not a pid or a file; %s", path, advice_for(str_from(path)));
	else if (err)
		diag_error("cannot look at %s: %s", path,
			   err == -ETIMEDOUT ? "its file server does not answer" : strerror(-err));
}

static void take_operand(const char *operand)
{
	sought++;
	cli_note_search();
	(*operand == ':' ? take_port : take_path)(operand);
}

static void columns(struct columns *offered)
{
	descriptor_columns(offered, &options);
}

static int visit_descriptors(struct process *process, void *context)
{
	static uint64_t sockets_read_at;
	struct descriptor_rows *rows = context;

	/* A pid that came later on stdin may have sockets that are newer than our tables. */
	if (!rows->peers && sockets_read_at != cli_input_reads()) {
		sockets_read_at = cli_input_reads();
		sockets_free(rows->sockets);
		rows->sockets = sockets_new();
	}
	return descriptor_rows_write(rows, process);
}

/* A process that may not be read has been reported with its descriptors. */
static int visit_uses(struct process *process, void *rows)
{
	int err = descriptor_rows_write_uses(rows, process);

	return is_denial(err) ? 0 : err;
}

static int visit(struct process *process, void *rows)
{
	int err = visit_descriptors(process, rows);

	return err || !descriptor_options_want_uses(&options) ? err : visit_uses(process, rows);
}

static void list_targets(struct descriptor_rows *rows)
{
	/* The one row of a file is a descriptor's if it has any, so those all come first. */
	bool has_two_passes = options.wants_each_once && descriptor_options_want_uses(&options);
	bool sifts = sought && cli_targets_are_all() && !options.search.may_find_sockets &&
		     !descriptor_rows_need_waits(rows);
	struct pids targets = { 0 };

	if (!options.wants_peers && !has_two_passes && !sifts) {
		cli_each_target("descriptors", visit, rows);
		return;
	}
	cli_list_targets(&targets);
	if (sifts)
		search_sift(&options.search, &targets);
	/* The scan for peers is of one moment, so it comes once the targets are known. */
	if (options.wants_peers && targets.len)
		rows->peers = peers_new(rows->sockets);
	cli_each_pid(&targets, "descriptors", has_two_passes ? visit_descriptors : visit, rows);
	if (has_two_passes)
		cli_each_pid(&targets, "descriptors", visit_uses, rows);
	vec_free(&targets);
}

static void report_omissions(const struct descriptor_rows *rows)
{
	if (rows->cut_short)
		diag_skip(
			"listed only %" PRIu64
			" peers for %zu descriptor%s; --max-peers gives more, and -o +peers counts them",
			options.max_peers, rows->cut_short, plural(rows->cut_short));
	if (rows->peers && peers_unreadable(rows->peers))
		diag_hint("peers are not seen among the %zu processes that take %s to read",
			  peers_unreadable(rows->peers), proc_missing_privilege(true));
	if (rows->lacks_sizes)
		diag_skip("the size of a mapping's deleted file is unknown without "
			  "CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN");
	if (rows->time_waits && !writer_matches(rows->writer))
		diag_hint("the port has %zu closed connection%s; -w state=TIME_WAIT lists them",
			  rows->time_waits, plural(rows->time_waits));
}

static void run(struct cli *cli)
{
	struct descriptor_rows rows = { .writer = cli->writer, .options = &options };
	bool lists_unheld = options.search.may_find_sockets && cli_targets_are_all();

	if (sought && missing == sought)
		cli_usage_error("nothing to look for");
	if (sought && search_is_empty(&options.search))
		return;
	rows.sockets = sockets_new();
	if (lists_unheld)
		sockets_read_all(rows.sockets, options.search.ports.len);
	list_targets(&rows);
	if (lists_unheld && !cli_should_stop())
		descriptor_rows_write_unheld(&rows);
	if (sought && !writer_matches(cli->writer))
		cli_note_no_match();
	report_omissions(&rows);
	descriptor_rows_free(&rows);
	search_free(&options.search);
}

const struct applet fd_applet = {
	.name = "fd",
	.summary = "list open files and sockets, or who holds a file, a port or a lock",
	.synopsis = "[FILE | :PORT]... [PID... | -]",
	.examples = "  pi-fd /var/log/app.log                  who has this file\n"
		    "  pi-fd /mnt                              why it cannot be unmounted\n"
		    "  pi-fd :8080 -o +user,args               who has this port\n"
		    "  pi-fd job.lock -o +lock,blocked_by      who has the lock, and who waits\n"
		    "  pi-fd 4242 --peers -w fd=1              who reads its output\n"
		    "  pi-fd /var --once -w deleted=1 -o +allocated   what fills the disk unseen\n",
	.flags = flags,
	.input = INPUT_TARGETS,
	.take_operand = take_operand,
	.columns = columns,
	.run = run,
};
