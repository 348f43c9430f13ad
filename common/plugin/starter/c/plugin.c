/*
 * A plug-in for pi-script(1) that counts the samples in each function.
 *
 *	make
 *	pi-script plugin.so perf.data -s -count -n 10
 *	pi-script plugin.so perf.data --arg page-faults		only that event
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "procinspect-plugin.h"

enum { SYM, COUNT, PERIOD };

struct function {
	char *name;
	uint64_t count, period;
};

struct state {
	const char *only_event;
	void *functions; /* a tree, by name */
};

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct function *)a)->name, ((const struct function *)b)->name);
}

static int fail(const struct pi_host *host, const char *message)
{
	host->error(host, message);
	return PI_FAIL;
}

static int on_begin(const struct pi_host *host, void **opaque, int argc, const char *const *argv)
{
	static struct state state;

	if (argc > 1)
		return fail(host, "expected at most one --arg, the name of an event");
	state.only_event = argv[0];
	*opaque = &state;
	host->column(host, "sym", PI_TEXT);
	host->column(host, "count", PI_COUNT);
	host->column(host, "period", PI_COUNT);
	return PI_CONTINUE;
}

static int on_event(const struct pi_host *host, void *opaque, const struct pi_event *event)
{
	const struct state *state = opaque;

	(void)host;
	if (state->only_event && strcmp(state->only_event, event->name) != 0)
		return PI_DROP;
	return PI_CONTINUE;
}

static struct function *find_or_add(struct state *state, const char *name)
{
	struct function key = { (char *)name, 0, 0 }, *function;
	struct function **node = tfind(&key, &state->functions, compare);

	if (node)
		return *node;
	function = calloc(1, sizeof(*function) + strlen(name) + 1);
	if (!function)
		return NULL;
	function->name = memcpy(function + 1, name, strlen(name) + 1);
	if (tsearch(function, &state->functions, compare))
		return function;
	free(function);
	return NULL;
}

static int on_sample(const struct pi_host *host, void *state, const struct pi_sample *sample)
{
	const char *name = host->symbol(host, NULL);
	struct function *function = find_or_add(state, name ? name : "");

	if (!function)
		return fail(host, "out of memory");
	function->count++;
	function->period += sample->period;
	return PI_CONTINUE;
}

static int on_end(const struct pi_host *host, void *opaque)
{
	struct state *state = opaque;

	while (state->functions) {
		struct function *function = *(struct function **)state->functions;

		host->set_text(host, SYM, function->name);
		host->set_uint(host, COUNT, function->count);
		host->set_uint(host, PERIOD, function->period);
		host->emit(host);
		tdelete(function, &state->functions, compare);
		free(function);
	}
	return PI_CONTINUE;
}

const struct pi_plugin procinspect_plugin = {
	.size = sizeof(struct pi_plugin),
	.abi = PI_PLUGIN_ABI,
	.begin = on_begin,
	.event = on_event,
	.sample = on_sample,
	.end = on_end,
};
