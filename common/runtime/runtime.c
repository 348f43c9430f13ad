/* Finding the runtimes of a process, and consulting them. */
#include <stdarg.h>
#include <stdio.h>

#include <pi/base/diag.h>
#include <pi/runtime/generated.h>
#include <pi/runtime/goroutines.h>
#include <pi/runtime/hotspot.h>
#include <pi/runtime/python.h>

static const struct runtime *const runtimes[] = {
	&go_runtime,
	&hotspot_runtime,
	&python_runtime,
	&generated_runtime,
};

enum { RUNTIMES = ARRAY_SIZE(runtimes), NOTES_MAX = 64, DECLINED_MAX = 1 << 16 };

const char *const runtime_mode_names[] = { "auto", "none", "stop", NULL };

/* What has been found in one process. */
struct findings {
	void *states[RUNTIMES];
	struct idmap offered; /* the loads that the runtimes have seen */
	uint64_t last_offered;
	uint32_t searched_loads; /* the space's count of loads at the last search */
};

static void release_findings(void *data)
{
	struct findings *findings = data;

	for (size_t i = 0; i < RUNTIMES; i++)
		if (findings->states[i])
			runtimes[i]->release(findings->states[i]);
	idmap_clear(&findings->offered, NULL);
	free(findings);
}

static struct findings *findings_of(struct space *space)
{
	if (!space->runtimes.data)
		space->runtimes =
			(struct elf_cache){ mem_zalloc(sizeof(struct findings)), release_findings };
	return space->runtimes.data;
}

/*
 * Looking for a runtime in a file reads all that it exports, and a build or a server starts the
 * same files again and again. So each runtime is asked about a file only until it has declined it.
 */
static void *recognise(size_t index, const struct object *object, const struct runtime_load *load)
{
	static struct idmap declined;
	struct str id = build_id_bytes(&object->file->id);
	uint64_t key = object->key + hash_bytes(id) + index;
	void *state = idmap_get(&declined, key) ? NULL : runtimes[index]->recognise(load);

	if (declined.len == DECLINED_MAX)
		idmap_clear(&declined, NULL);
	if (!state && id.len)
		idmap_put(&declined, key, &declined);
	return state;
}

static void offer(struct space *space, const struct object *object, uint64_t bias)
{
	const struct runtime_load load = { object->path, object->file, bias, space->pid };
	struct findings *findings = findings_of(space);
	uint64_t key = object->key + bias;

	if (key == findings->last_offered)
		return;
	findings->last_offered = key;
	if (idmap_put(&findings->offered, key, findings))
		return;
	for (size_t i = 0; i < RUNTIMES; i++)
		if (!findings->states[i])
			findings->states[i] = recognise(i, object, &load);
}

void runtimes_search(struct space *space)
{
	struct findings *findings = findings_of(space);

	if (findings->searched_loads == space->loads)
		return;
	findings->searched_loads = space->loads;
	for (uint64_t start = 0, bias; (start = space_next_code(space, start));) {
		const struct object *object = space_load_at(space, start, &bias);

		if (object)
			offer(space, object, bias);
	}
}

void *runtime_state(const struct space *space, const struct runtime *runtime)
{
	const struct findings *findings = space->runtimes.data;

	for (size_t i = 0; findings && i < RUNTIMES; i++)
		if (runtimes[i] == runtime)
			return findings->states[i];
	return NULL;
}

bool runtimes_are_urgent(const struct space *space)
{
	for (size_t i = 0; i < RUNTIMES; i++)
		if (runtimes[i]->is_urgent && runtime_state(space, runtimes[i]))
			return true;
	return false;
}

struct remote runtime_remote(const struct space *space, const struct runtime_thread *thread)
{
	/* Once a process has ended, its threads' ids may be another's. */
	if (thread->read || !space->pid)
		return (struct remote){ thread->read, thread->context, REMOTE_BUDGET };
	return remote_of_thread(space->pid, thread->tid);
}

void runtimes_begin_walk(struct runtime_walk *walk, struct space *space,
			 const struct runtime_thread *thread)
{
	walk->space = space;
	walk->thread = thread;
	if (thread)
		walk->remote = runtime_remote(space, thread);
}

bool runtimes_step(struct runtime_walk *walk, uint64_t address, const struct place *place,
		   bool has_called, enum step_result *result)
{
	const struct findings *findings;

	if (!walk->thread)
		return false;
	if (!place->object)
		runtimes_search(walk->space);
	else if (!place->is_file_offset)
		offer(walk->space, place->object, address - place->value);
	walk->address = address;
	walk->place = place;
	walk->has_called = has_called;
	findings = findings_of(walk->space);
	for (size_t i = 0; i < RUNTIMES; i++)
		if (findings->states[i] && runtimes[i]->step &&
		    runtimes[i]->step(findings->states[i], walk, result))
			return true;
	return false;
}

void runtimes_end_walk(struct runtime_walk *walk)
{
	const struct findings *findings = walk->thread ? walk->space->runtimes.data : NULL;

	for (size_t i = 0; findings && i < RUNTIMES; i++)
		if (findings->states[i] && runtimes[i]->finish)
			runtimes[i]->finish(findings->states[i], walk);
}

void runtimes_capture(struct space *space, const struct runtime_thread *thread, struct buf *out)
{
	const struct findings *findings = findings_of(space);
	struct remote remote = runtime_remote(space, thread);

	out->len = 0;
	for (size_t i = 0; i < RUNTIMES; i++)
		if (findings->states[i] && runtimes[i]->capture)
			runtimes[i]->capture(findings->states[i], &remote, thread, out);
}

void runtime_note_once(const char *format, ...)
{
	static struct dict noted;
	size_t count = noted.entries.len;
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (count < NOTES_MAX && dict_number(&noted, str_from(text)) == count)
		diag_note("%s", text);
}
