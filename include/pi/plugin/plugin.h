/* The host's side of procinspect-plugin.h. */
#pragma once

#include <procinspect-plugin.h>

#include <pi/source/replay/replay.h>
#include <pi/sym/sym.h>
#include <pi/table/writer.h>

/* Loads the library at @path for good, and fills in @plugin. Reports why if it cannot. */
bool plugin_load(const char *path, struct pi_plugin *plugin);

struct plugin_setting {
	const char *name; /* for messages */
	struct words arguments;
	struct replay *replay;
	struct symbolizer *symbolizer;
	struct writer *writer;
	/* Called once, when the columns are known. */
	void (*begin_table)(const struct columns *columns, bool with_header);
	bool (*should_stop)(void);
};

/* Takes the plug-in through all of its callbacks. */
void plugin_run(const struct pi_plugin *plugin, const struct plugin_setting *setting);

/* The languages that starter_write() takes, and then NULL. */
extern const char *const starter_languages[];
/* Writes a plug-in's sources to @directory, but replaces no file. Reports why if it cannot. */
bool starter_write(const char *language, const char *directory);
