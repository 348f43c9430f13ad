/* pi-doctor: a row for each source of data, saying whether it works here. */
#include <pi/base/escape.h>
#include <pi/cli/cli.h>
#include <pi/cli/trial.h>
#include <pi/ring/pmu.h>
#include <pi/source/memory/landing.h>

/* A source is tried by running @command, as trial_run() takes it, or else by calling @check. */
struct checkup {
	const char *name, *used_by;
	const char *command;
	struct refusal (*check)(void);
	const char *remedy; /* for a refusal that has none of its own */
};

static struct refusal check_machine(void)
{
	int err = perf_try_machine();

	return err ? perf_refusal(err, 0) : (struct refusal){ 0 };
}

#define FOR_PMU "use bare metal, or a virtual machine that is given a PMU"
#define FOR_PERF "allow perf events; see procinspect-access(7)"
#define FOR_BPF "run as root, on a kernel with BPF and BTF"

static const struct checkup sources[] = {
	{ "proc", "pi-ps pi-maps pi-fd pi-info", "maps -p OURS", NULL,
	  "mount /proc in this pid namespace" },
	{ "other-users", "pi-maps pi-fd pi-info pi-stack pi-mem", NULL, proc_check_others, NULL },
	{ "sock-diag", "pi-fd --peers", "fd -p OURS --peers -w type=unix -w peer_pid!=-", NULL,
	  "load the unix_diag module" },
	{ "attach", "pi-stack pi-mem", "mem -p OURS ADDRESS 1", NULL, "run with CAP_SYS_PTRACE" },
	{ "ibs", "pi-ibs", "ibs --source ibs -- COMMAND", NULL, FOR_PMU },
	{ "pebs", "pi-ibs", "ibs --source pebs -- COMMAND", NULL, FOR_PMU },
	{ "timer", "pi-ibs", "ibs --source timer -- COMMAND", NULL, FOR_PERF },
	{ "faults", "pi-ibs", "ibs --source faults -- COMMAND", NULL, FOR_PERF },
	{ "cpu-clock", "pi-prof pi-stat", "prof -e cpu-clock -- COMMAND", NULL, FOR_PERF },
	{ "cycles", "pi-prof pi-stat", "prof -e cycles -- COMMAND", NULL, FOR_PMU },
	{ "kernel-frames", "pi-prof", "prof -e cpu-clock:k -- COMMAND", NULL, FOR_PERF },
	{ "off-cpu", "pi-prof --off-cpu", "prof --off-cpu -- COMMAND", NULL, FOR_PERF },
	{ "watchpoints", "pi-prof -e write:", "prof -e write:0x1000 -- COMMAND", NULL,
	  "use a machine whose debug registers are free" },
	{ "machine", "pi-ibs -a, pi-prof -a, pi-stat -a", NULL, check_machine, FOR_PERF },
	{ "bpf", "pi-watch", "watch --source bpf -- COMMAND", NULL, FOR_BPF },
	{ "perf", "pi-watch", "watch --source perf -- COMMAND", NULL, FOR_PERF },
	{ "ptrace", "pi-watch", "watch --source ptrace -- COMMAND", NULL, "allow ptrace" },
	{ "bpf-io", "pi-io", "io -- COMMAND", NULL, FOR_BPF },
	{ "preload", "pi-alloc, pi-ibs --alloc", "alloc -- /bin/sh -c :", NULL,
	  "mount /proc, and install a /bin/sh that is linked dynamically" },
	{ "kallsyms", "pi-sym", NULL, proc_check_kallsyms, NULL },
	{ "debuginfod", "pi-sym --debuginfod", "sym --debuginfod", NULL,
	  "install libdebuginfod, and name a server in DEBUGINFOD_URLS" },
};

struct row {
	const struct checkup *source;
	struct refusal refusal;
};

static void columns(struct columns *offered)
{
	columns_add(offered, "source available used_by why remedy", "");
}

static void put_remedy(struct buf *out, const struct row *row)
{
	const struct refusal *refusal = &row->refusal;

	put_name(out, refusal->remedy[0] ? refusal->remedy : row->source->remedy);
	if (refusal->alternative[0]) {
		buf_add_text(out, ". ");
		put_name(out, refusal->alternative);
	}
}

static bool field(struct buf *out, int column, void *context)
{
	const struct row *row = context;

	switch (column) {
	case COL_SOURCE:
		put_name(out, row->source->name);
		break;
	case COL_AVAILABLE:
		put_uint(out, !is_refused(&row->refusal));
		break;
	case COL_USED_BY:
		put_name(out, row->source->used_by);
		break;
	case COL_WHY:
		put_name(out, row->refusal.cause);
		break;
	case COL_REMEDY:
		if (is_refused(&row->refusal))
			put_remedy(out, row);
		break;
	}
	return true;
}

/* One trial gives both rows, so that at most one of them is available. */
static void print_landings(struct writer *writer)
{
	static const struct checkup landings[] = {
		[LANDING_ON] = { "landing-on", "pi-ibs --landing on", NULL, NULL, FOR_PERF },
		[LANDING_AFTER] = { "landing-after", "pi-ibs --landing after", NULL, NULL,
				    FOR_PERF },
	};
	struct landing_trial trial = landing_try();

	for (enum landing landing = LANDING_ON; landing <= LANDING_AFTER; landing++)
		writer_row(writer, field,
			   &(struct row){ &landings[landing], landing_refusal(&trial, landing) });
}

static void run(struct cli *cli)
{
	if (cli->operands.len)
		cli_usage_error("'%s': expected no operand; select with -w", cli->operands.at[0]);
	for (size_t i = 0; i < ARRAY_SIZE(sources) && !cli_should_stop(); i++) {
		const struct checkup *source = &sources[i];
		struct row row = { source,
				   source->check ? source->check() : trial_run(source->command) };

		writer_row(cli->writer, field, &row);
	}
	if (landing_varies() && !cli_should_stop())
		print_landings(cli->writer);
}

const struct applet doctor_applet = {
	.name = "doctor",
	.summary = "say which sources of data work here, why not, and the remedy",
	.synopsis = "",
	.examples = "  procinspect doctor\n"
		    "  procinspect doctor -w available=0 -o source,remedy\n"
		    "  procinspect doctor -w source=bpf -w available=1 >/dev/null && echo yes\n",
	.flags = (const struct flag[]){ { 0 } },
	.input = INPUT_OPERANDS,
	.prints_prose = true,
	.columns = columns,
	.run = run,
};
