/* The host's side of procinspect-plugin.h. */
#pragma once

#include <procinspect-plugin.h>

#include <pi/replay.h>
#include <pi/sym.h>
#include <pi/writer.h>

/* Fills in @plugin, which stays loaded for good. Reports why if it cannot. */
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

/* Ends with NULL. */
extern const char *const starter_languages[];
/* Writes a plug-in's sources to @directory, but replaces no file. Reports why if it cannot. */
bool starter_write(const char *language, const char *directory);
