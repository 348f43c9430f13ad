/* pi-doctor: a row for each source of data, saying whether it works here. */
#include <pi/cli.h>
#include <pi/escape.h>
#include <pi/pmu.h>
#include <pi/trial.h>

/* Each is tried by the applet that uses it, on a process of ours, or else by @check. */
struct source {
	const char *name, *used_by;
	const char *command;
	void (*check)(struct buf *refusal);
	const char *remedy; /* for a refusal that has none of its own */
};

static void check_machine(struct buf *refusal)
{
	int err = perf_try_machine();

	if (err)
		perf_explain(refusal, err, 0);
}

#define FOR_PMU "use bare metal, or a virtual machine that is given a PMU"
#define FOR_PERF "allow perf events; see procinspect-access(7)"
#define FOR_BPF "run as root, on a kernel with BPF and BTF"

static const struct source sources[] = {
	{ "proc", "pi-ps pi-maps pi-fd pi-info", "maps -p OURS", NULL,
	  "mount /proc in this pid namespace" },
	{ "other-users", "pi-maps pi-fd pi-info pi-stack pi-mem", NULL, proc_explain_others, NULL },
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
	{ "kallsyms", "pi-sym", NULL, proc_explain_kallsyms, NULL },
	{ "debuginfod", "pi-sym --debuginfod", "sym --debuginfod", NULL,
	  "install libdebuginfod, and name a server in DEBUGINFOD_URLS" },
};

struct row {
	const struct source *source;
	struct str why, remedy; /* empty if it works */
};

static void columns(struct columns *offered)
{
	columns_add(offered, "source available used_by why remedy", "");
}

static bool field(struct buf *out, int column, void *context)
{
	const struct row *row = context;

	switch (column) {
	case COL_SOURCE:
		put_name(out, row->source->name);
		break;
	case COL_AVAILABLE:
		put_uint(out, !row->why.len);
		break;
	case COL_USED_BY:
		put_name(out, row->source->used_by);
		break;
	case COL_WHY:
		put_text(out, row->why);
		break;
	case COL_REMEDY:
		put_text(out, row->remedy);
		break;
	}
	return true;
}

static void run(struct cli *cli)
{
	struct buf refusal = { 0 };

	if (cli->operands.len)
		cli_usage_error("'%s': expected no operand; select with -w", cli->operands.at[0]);
	for (size_t i = 0; i < ARRAY_SIZE(sources) && !cli_should_stop(); i++) {
		struct row row = { .source = &sources[i] };

		refusal.len = 0;
		if (row.source->check)
			row.source->check(&refusal);
		else
			trial_run(row.source->command, &refusal);
		/* Every refusal in the suite is a cause, a semicolon and a remedy. */
		row.remedy = buf_str(&refusal);
		row.why = str_cut(&row.remedy, ';');
		row.remedy = str_trim(row.remedy);
		if (row.why.len && !row.remedy.len)
			row.remedy = str_from(row.source->remedy);
		writer_row(cli->writer, field, &row);
	}
	buf_free(&refusal);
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
