/* Any process may generate code. Its frames are walked by frame pointers, and named afterwards. */
#include <pi/base/clock.h>
#include <pi/proc/proc.h>
#include <pi/runtime/perf-map.h>

#include "jitdump.h"

struct generated {
	bool is_in_walk; /* the present walk has met generated code */
	bool has_advised;
	uint32_t searched_loads; /* the space's count of loads when it was last found to have no
				    dump */
	struct dump_file *file;
	struct perf_map map;
	uint64_t map_read_at;
};

static void *recognise(const struct runtime_load *load)
{
	(void)load;
	return mem_zalloc(sizeof(struct generated));
}

static void release(void *state)
{
	struct generated *generated = state;

	dump_file_close(generated->file);
	perf_map_free(&generated->map);
	free(generated);
}

static bool step(void *state, struct runtime_walk *walk, enum step_result *result)
{
	(void)result;
	((struct generated *)state)->is_in_walk |= !walk->place->object;
	return false;
}

/* Returns the process's dump as of the time of @thread, or NULL if it has none. */
static struct jitdump *dump_of(struct generated *generated, struct space *space,
			       const struct runtime_thread *thread)
{
	if (!generated->file && generated->searched_loads != space->loads)
		generated->file = dump_file_open(space);
	generated->searched_loads = space->loads;
	if (!generated->file)
		return NULL;
	dump_file_follow(generated->file, space, thread);
	return &generated->file->dump;
}

static bool is_node(struct space *space)
{
	for (uint64_t start = 0, bias; (start = space_next_code(space, start));) {
		const struct object *object = space_load_at(space, start, &bias);
		struct address_range unused;

		if (object && elf_file_export(object->file, "node_module_register", &unused))
			return true;
	}
	return false;
}

static void advise(struct generated *generated, struct space *space)
{
	if (!generated->has_advised && space->pid && is_node(space) && !perf_map_exists(space->pid))
		runtime_note_once("node names its JavaScript only if it is started with "
				  "--perf-prof --interpreted-frames-native-stack, "
				  "or has those in NODE_OPTIONS");
	generated->has_advised = true;
}

static void finish(void *state, struct runtime_walk *walk)
{
	struct generated *generated = state;
	struct generated_function function;
	struct jitdump *dump;
	struct place place;

	if (!generated->is_in_walk)
		return;
	generated->is_in_walk = false;
	dump = dump_of(generated, walk->space, walk->thread);
	if (!dump) {
		advise(generated, walk->space);
		return;
	}
	vec_foreach(frame, walk->frames) {
		if (frame->kind != FRAME_NATIVE || !jitdump_find(dump, frame->address, &function))
			continue;
		/* V8 also lists the code in its own program, where the symbols are as good. */
		space_locate(walk->space, frame->address, &place);
		if (!place.object)
			backtrace_name(walk->frames, frame, function.label, function.line);
	}
}

const struct runtime generated_runtime = {
	.recognise = recognise,
	.release = release,
	.step = step,
	.finish = finish,
};

static void refresh_map(struct generated *generated, pid_t pid)
{
	struct process process = { 0 };

	generated->map_read_at = (uint64_t)clock_ns(CLOCK_MONOTONIC);
	if (!process_open(&process, pid) && process_stat(&process))
		perf_map_refresh(&generated->map, pid, process.stat.start_ticks, -1);
	process_free(&process);
}

bool generated_function_at(struct space *space, const struct runtime_thread *thread,
			   uint64_t address, struct generated_function *found)
{
	struct generated *generated;
	const struct symbol *symbol;
	struct jitdump *dump;

	runtimes_search(space);
	generated = runtime_state(space, &generated_runtime);
	if (!generated)
		return false;
	dump = dump_of(generated, space, thread);
	if (dump && jitdump_find(dump, address, found))
		return true;
	if (space->pid && (!thread->time || thread->time > generated->map_read_at))
		refresh_map(generated, space->pid);
	symbol = perf_map_symbol(&generated->map, address);
	if (symbol)
		*found =
			(struct generated_function){ .extent = { symbol->address,
								 symbol->address + symbol->size } };
	return symbol;
}
