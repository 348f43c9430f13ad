/* pi-export: turns rows into the formats that other tools read. */
#include <errno.h>
#include <limits.h>

#include <pi/base/diag.h>
#include <pi/cli/documents.h>
#include <pi/elf/elf.h>

static struct document_options options;

static const char *flag_prefix(const char *argument, void *to)
{
	if (!*argument || is_digit(*argument) ||
	    argument[strspn(argument, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		return "a name of lower-case letters, digits and underscores";
	return flag_text(argument, to);
}

static const struct flag flags[] = {
	{ 'w', "where", "TEST", flag_words, &options.where,
	  "take rows where COLUMN = != < <= > >= ~ !~ VALUE" },
	{ 0, "by", "COLUMN,...", flag_names, &options.by,
	  "folded: outermost frames; pprof, prometheus: labels" },
	{ 0, "prefix", "NAME", flag_prefix, &options.prefix,
	  "prometheus: what starts each name (procinspect)" },
	{ 0, "reverse", NULL, flag_bool, &options.reverses, "folded: the innermost frame first" },
	{ 0, "redact", NULL, flag_bool, &options.redacts, "mask what looks like a secret in args" },
	{ 0 },
};

static bool identify_program(const char *path, struct profiled_program *program)
{
	static char whole_path[PATH_MAX];
	struct elf_file *file = NULL;
	int err = realpath(path, whole_path) ? elf_file_open_path(whole_path, &file) : -errno;

	if (!file) {
		diag_error("cannot read %s: %s", path,
			   err == -ENOEXEC || err == -EINVAL ? "not an ELF file" : strerror(-err));
		return false;
	}
	*program = (struct profiled_program){ whole_path, file->id, file->is_64bit ? 8 : 4 };
	elf_file_close(file);
	return true;
}

static void run(struct cli *cli)
{
	static const struct document_kind *const kinds[] = {
		&folded_export, &pprof_export, &callgrind_export,  &gmon_export,
		&trace_export,	&dot_export,   &prometheus_export, NULL,
	};
	const struct document_kind *kind = choose_document(kinds, cli, &options);

	if (cli->operands.len == 1 || identify_program(cli->operands.at[1], &options.program))
		make_document(kind, cli, &options, NULL);
}

const struct applet export_applet = {
	.name = "export",
	.summary = "turn rows into the formats that other tools read",
	.synopsis = "folded | pprof | callgrind | gmon [FILE] | trace | dot | prometheus",
	.examples = "  pi-prof -- ./program | pi-sym -l | pi-export pprof >cpu.pb.gz\n"
		    "  pi-prof -- ./program | pi-export gmon ./program >gmon.out\n"
		    "  pi-watch -- make | pi-export trace >build.json\n"
		    "  pi-fd -a --peers | pi-export dot | dot -Tsvg >peers.svg\n"
		    "  pi-ps -o user,rss,threads | pi-export prometheus >users.prom\n",
	.flags = flags,
	.input = INPUT_ROWS,
	.run = run,
};
