/* The remark that most rows got no name, or no field. */
#include <inttypes.h>

#include <pi/base/diag.h>

#include "unnamed.h"

/* Whoever asks about a handful of addresses can see each answer. */
enum { ROWS_MIN = 10 };

void unnamed_explain(struct unnamed *unnamed, const char *why, struct str object)
{
	struct unnamed_cause found = { .why = why }, *cause = unnamed->causes;
	uint64_t rows = unnamed->without_name - unnamed->explained;

	unnamed->explained = unnamed->without_name;
	str_copy(found.object, sizeof(found.object), str_basename(object));
	for (size_t i = 0; why && i < UNNAMED_CAUSES_MAX; i++) {
		struct unnamed_cause *known = &unnamed->causes[i];

		if (known->why && !strcmp(known->why, why) &&
		    !strcmp(known->object, found.object)) {
			known->rows += rows;
			return;
		}
		if (known->rows < cause->rows)
			cause = known;
	}
	/* A new cause takes the place of the rarest. */
	found.rows = rows;
	if (why)
		*cause = found;
}

static const char *remedy_for(const char *why)
{
	static const char find_object[] = "sample with --keep DIR, and give --debug-dir DIR here";
	static const struct {
		const char *why, *remedy;
	} remedies[] = {
		{ "stripped", "install its debug symbols, or give --debug-dir or --debuginfod" },
		{ "no perf map",
		  "run node with --perf-prof --interpreted-frames-native-stack; "
		  "procinspect-runtimes(7) says what names Java and other generated code" },
		{ "not in the perf map", "for a JVM, run 'jcmd PID Compiler.perfmap' again" },
		{ "perf map of another user", "name the rows as that user" },
		{ "file not found", find_object },
		{ "mapped file not found", find_object },
		{ "another build id", find_object },
		{ "damaged file", find_object },
		{ "file newer than the row", "if it is the right file, give --root /" },
		{ "another boot", "name the rows on the sampled machine, before it reboots" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++)
		if (!strcmp(why, remedies[i].why))
			return remedies[i].remedy;
	return "-o +why gives the reason for each row";
}

/* The commonest cause, if most rows had no answer. Or NULL. */
static const struct unnamed_cause *main_cause(const struct unnamed *unnamed)
{
	const struct unnamed_cause *top = unnamed->causes;

	for (size_t i = 1; i < UNNAMED_CAUSES_MAX; i++)
		if (unnamed->causes[i].rows > top->rows)
			top = &unnamed->causes[i];
	return top->why && unnamed->rows >= ROWS_MIN && unnamed->without_name > unnamed->rows / 2
		       ? top
		       : NULL;
}

void unnamed_report(const struct unnamed *names, const struct unnamed *fields)
{
	const struct unnamed_cause *cause = main_cause(names);

	if (cause)
		diag_note("%" PRIu64 " of %" PRIu64 " rows have no name, most often in %s: %s; %s",
			  names->without_name, names->rows,
			  *cause->object ? cause->object : "a process", cause->why,
			  remedy_for(cause->why));
	/* The user can do nothing about the other causes. */
	else if ((cause = main_cause(fields)) && !strcmp(cause->why, "no debug information"))
		diag_hint("%" PRIu64 " of %" PRIu64
			  " accesses have no field, most often in %s: %s; "
			  "build it with -g, %s",
			  fields->without_name, fields->rows, cause->object, cause->why,
			  remedy_for("stripped"));
}
