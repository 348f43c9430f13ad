/* CPython as a runtime. */
#include "internal.h"

static void *recognise(const struct runtime_load *load)
{
	struct python python = { 0 };

	return python_identify(&python, load) ? mem_dup(&python, sizeof(python)) : NULL;
}

static void release(void *state)
{
	struct python *python = state;

	python_forget_functions(python);
	idmap_clear(&python->threads, NULL);
	buf_free(&python->captured);
	vec_free(&python->chain);
	vec_free(&python->native);
	free(python);
}

const struct runtime python_runtime = {
	.is_urgent = true,
	.recognise = recognise,
	.release = release,
	.capture = python_capture,
	.finish = python_merge,
};

struct python_layout *python_layout_of(const struct space *space)
{
	struct python *python = runtime_state(space, &python_runtime);

	return python ? &python->layout : NULL;
}

void python_learn_code(struct space *space, struct str record)
{
	struct python *python;

	runtimes_search(space);
	python = runtime_state(space, &python_runtime);
	if (!python)
		return;
	python_trim_functions(python);
	python_learn_function(python, record);
}

bool python_frames_were_missed(const struct space *space)
{
	const struct python *python = runtime_state(space, &python_runtime);

	return python && python->missed_frames;
}

void python_find_gils(const struct space *space, const struct runtime_thread *thread,
		      struct python_gils *gils)
{
	const struct python_layout *layout = python_layout_of(space);
	struct remote remote = runtime_remote(space, thread);

	gils->len = 0;
	if (layout)
		python_read_gils(layout, &remote, gils);
}
