/* Runs the applet that argv[0] names, as in "pi-ps", or else the first argument. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/cli/cli.h>
#include <pi/cli/trial.h>

#define APPLET(name) extern const struct applet name##_applet;
#include "applets.def"
#undef APPLET

static const struct applet *const applets[] = {
#define APPLET(name) &name##_applet,
#include "applets.def"
#undef APPLET
};

static const struct applet *find_applet(struct str name)
{
	str_strip_prefix(&name, "pi-");
	for (size_t i = 0; i < ARRAY_SIZE(applets); i++)
		if (str_is(name, applets[i]->name))
			return applets[i];
	return NULL;
}

static struct str overview(void)
{
	static struct buf text;

	buf_add_text(&text, "usage: procinspect APPLET [ARGUMENT...], or pi-APPLET through a link\n"
			    "       procinspect --list | --install DIR\n"
			    "Inspect Linux processes, and print tab-separated rows.\n\nApplets:\n");
	for (size_t i = 0; i < ARRAY_SIZE(applets); i++)
		buf_printf(&text, "  pi-%-7s %s\n", applets[i]->name, applets[i]->summary);
	buf_add_text(&text, "\nExample:\n  pi-ibs -- ./program | pi-sym | pi-top data_sym sym\n\n"
			    "Each applet has --help. procinspect(1) is the overview, and\n"
			    "procinspect(7) describes the rows.\n");
	return buf_str(&text);
}

static int list_applets(void)
{
	static struct buf text;

	for (size_t i = 0; i < ARRAY_SIZE(applets); i++)
		buf_printf(&text, "pi-%s\n", applets[i]->name);
	return cli_print(buf_str(&text));
}

static bool is_self(int dir, const char *name)
{
	struct stat self, other;

	return !stat("/proc/self/exe", &self) && !fstatat(dir, name, &other, 0) &&
	       self.st_dev == other.st_dev && self.st_ino == other.st_ino;
}

/* Replaces nothing: a link that leads to us already is no failure, and anything else is. */
static int install_links(const char *path)
{
	static struct buf self, name;
	int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int err = dir < 0 ? -errno : file_read_link(AT_FDCWD, "/proc/self/exe", &self);

	if (err)
		diag_error("cannot open %s: %s", dir < 0 ? path : "/proc/self/exe", strerror(-err));
	for (size_t i = 0; i < ARRAY_SIZE(applets) && !err; i++) {
		name.len = 0;
		buf_printf(&name, "pi-%s", applets[i]->name);
		if (!is_self(dir, buf_text(&name)) &&
		    symlinkat(buf_text(&self), dir, buf_text(&name)))
			diag_error("cannot make %s/%s: %s", path, buf_text(&name), strerror(errno));
	}
	return diag_counts().errors ? STATUS_FAILED : STATUS_DONE;
}

/* @words follow the name that we were called by. See cli/complete.c for the answer's form. */
static int complete(const struct applet *applet, int count, char **words)
{
	static const char *const own_flags[] = { "--help", "--install", "--list", "--version" };
	static struct buf text;
	const char *typed = count ? words[0] : "";

	if (applet)
		return cli_complete(applet, count, words);
	applet = find_applet(str_from(typed));
	if (count > 1 && applet)
		return cli_complete(applet, count - 1, words + 1);
	if (count > 1)
		return cli_print(strcmp(typed, "--install") ? STR("words\n")
							    : STR("directories\n"));
	buf_add_text(&text, "words\n");
	for (size_t i = 0; i < ARRAY_SIZE(applets); i++)
		if (str_starts(str_from(applets[i]->name), typed))
			buf_printf(&text, "%s\t%s\n", applets[i]->name, applets[i]->summary);
	for (size_t i = 0; i < ARRAY_SIZE(own_flags); i++)
		if (*typed && str_starts(str_from(own_flags[i]), typed))
			buf_printf(&text, "%s\n", own_flags[i]);
	return cli_print(buf_str(&text));
}

static int run_by_argument(int argc, char **argv)
{
	const struct applet *applet = find_applet(str_from(argv[1]));
	struct str word = str_from(argv[1]);

	if (applet)
		return cli_main(applet, argc - 1, argv + 1);
	if (str_is(word, "--help") || str_is(word, "-h") || str_is(word, "help"))
		return cli_print(overview());
	if (str_is(word, "--version"))
		return cli_print(STR("procinspect " PROCINSPECT_VERSION "\n"));
	if (str_is(word, "--list"))
		return list_applets();
	if (str_is(word, "--install") && argc == 3)
		return install_links(argv[2]);
	if (str_is(word, "--install"))
		diag_error("--install takes one directory, to make the links in");
	else
		diag_error("no applet '%s'; procinspect --help lists them", argv[1]);
	return STATUS_USAGE;
}

int main(int argc, char **argv)
{
	struct str called_as = str_basename(str_from(argv[0]));
	const struct applet *applet = str_starts(called_as, "pi-") ? find_applet(called_as) : NULL;

	/* Any user could then launch commands, write files and read memory as the owner. */
	if (geteuid() != getuid() || getegid() != getgid()) {
		diag_error(
			"refusing to run set-uid or set-gid; use sudo, or see procinspect-access(7)");
		return STATUS_FAILED;
	}
	if (argc > 1 && !strcmp(argv[1], "--complete"))
		return complete(applet, argc - 2, argv + 2);
	if (applet)
		return cli_main(applet, argc, argv);
	if (argc > 2 && !strcmp(argv[1], TRIAL_FLAG)) {
		trial_begin();
		return run_by_argument(argc - 1, argv + 1);
	}
	if (argc > 1)
		return run_by_argument(argc, argv);
	file_write_all(STDERR_FILENO, overview());
	return STATUS_USAGE;
}
