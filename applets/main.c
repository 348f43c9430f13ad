/* Runs the applet named by argv[0], as in "pi-ps", or by the first argument, as in "procinspect
 * ps". */
#include <unistd.h>

#include <pi/cli.h>
#include <pi/diag.h>
#include <pi/file.h>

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
			    "Inspect Linux processes, and print tab-separated rows.\n\nApplets:\n");
	for (size_t i = 0; i < ARRAY_SIZE(applets); i++)
		buf_printf(&text, "  pi-%-7s %s\n", applets[i]->name, applets[i]->summary);
	buf_add_text(&text, "\nExample:\n  pi-ibs -- ./program | pi-sym | pi-top data_sym sym\n\n"
			    "Each applet has --help. procinspect(7) describes the rows.\n");
	return buf_str(&text);
}

int main(int argc, char **argv)
{
	struct str called_as = str_basename(str_from(argv[0]));
	const struct applet *applet = str_starts(called_as, "pi-") ? find_applet(called_as) : NULL;

	if (applet)
		return cli_main(applet, argc, argv);
	if (argc < 2) {
		file_write_all(STDERR_FILENO, overview());
		return STATUS_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		return cli_print(overview());
	if (!strcmp(argv[1], "--version"))
		return cli_print(STR("procinspect " PROCINSPECT_VERSION "\n"));
	applet = find_applet(str_from(argv[1]));
	if (applet)
		return cli_main(applet, argc - 1, argv + 1);
	diag_error("no applet '%s'; procinspect --help lists them", argv[1]);
	return STATUS_USAGE;
}
