/* The modules and processes that a symbolizer remembers, and when it forgets them. */
#include <errno.h>

#include "symbolizer.h"

/* A module holds up to two descriptors, and the usual limit is 1024. */
enum { MODULES_MAX = 256, PROCESSES_MAX = 64 };
#define BYTES_MAX (2ULL << 30)

struct symbolizer *symbolizer_new(const struct sym_options *options)
{
	struct symbolizer *symbolizer = mem_zalloc(sizeof(*symbolizer));

	symbolizer->options = options;
	symbolizer->epoch = 1;
	symbolizer->objects = objects_new(NULL);
	if (places_open(&symbolizer->places, options))
		return symbolizer;
	symbolizer_free(symbolizer);
	return NULL;
}

static void free_module(void *value)
{
	struct module *module = value;

	if (!module)
		return;
	module_reset(module);
	kernel_free(module->kernel);
	jit_free(module->jit);
	idmap_clear(&module->attempts.pids, NULL);
	free((void *)module->key.ptr);
	free(module->path);
	free(module);
}

static void free_process(void *value)
{
	struct known_process *known = value;

	space_clear(&known->space);
	maps_free(&known->maps);
	free(known);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	idmap_clear(&symbolizer->modules, free_module);
	idmap_clear(&symbolizer->processes, free_process);
	objects_free(symbolizer->objects);
	places_close(&symbolizer->places);
	memo_free(&symbolizer->memo);
	vec_free(&symbolizer->chain);
	buf_free(&symbolizer->key);
	buf_free(&symbolizer->text);
	buf_free(&symbolizer->demangled);
	free(symbolizer);
}

void symbolizer_doubt(struct symbolizer *symbolizer)
{
	symbolizer->epoch++;
}

static size_t module_size(const struct module *module)
{
	size_t size = debug_size(module->debug) + jit_size(module->jit) + module->shown_names.len;

	for (size_t i = 0; i < NAME_SOURCES; i++)
		size += symbols_size(module->detached[i]);
	for (size_t i = 0; module->file && i < SYMBOL_SOURCES; i++)
		size += symbols_size(module->file->symbols[i]);
	return size;
}

/* The largest does not count, or a huge one would be read again after each new module. */
static void make_room(struct symbolizer *symbolizer)
{
	for (;;) {
		const struct idmap_slot *oldest = NULL;
		uint64_t oldest_use = UINT64_MAX;
		size_t total = 0, largest = 0;

		idmap_foreach(slot, &symbolizer->modules) {
			const struct module *module = slot->value;
			size_t size = module_size(module);

			total += size;
			largest = size > largest ? size : largest;
			if (module->used_at < oldest_use) {
				oldest_use = module->used_at;
				oldest = slot;
			}
		}
		if (!oldest ||
		    (symbolizer->modules.len < MODULES_MAX && total - largest <= BYTES_MAX))
			return;
		free_module(idmap_remove(&symbolizer->modules, oldest->key));
	}
}

struct module *cached_module(struct symbolizer *symbolizer, struct str key)
{
	struct module *module = symbolizer->recent;
	uint64_t hash;

	if (module && str_equal(module->key, key))
		return module;
	hash = hash_bytes(key);
	module = idmap_get(&symbolizer->modules, hash);
	if (!module || !str_equal(module->key, key)) {
		make_room(symbolizer);
		module = mem_zalloc(sizeof(*module));
		module->key = (struct str){ str_dup(key), key.len };
		module->places = &symbolizer->places;
		module->process_root = NO_ROOT;
		module_renew(symbolizer, module);
		free_module(idmap_put(&symbolizer->modules, hash, module));
	}
	module->used_at = ++symbolizer->clock;
	return symbolizer->recent = module;
}

bool module_is_due(struct symbolizer *symbolizer, struct module *module)
{
	bool is_due = module->checked_in != symbolizer->epoch;

	module->checked_in = symbolizer->epoch;
	return is_due;
}

void module_renew(struct symbolizer *symbolizer, struct module *module)
{
	module->serial = ++symbolizer->clock;
}

static void read_process(struct known_process *known, pid_t pid)
{
	struct process process = { 0 };
	int err = process_open(&process, pid);

	space_clear(&known->space);
	if (!err)
		err = process_stat(&process) ? maps_read(&known->maps, &process) : -ESRCH;
	if (err) {
		known->maps.len = 0;
		known->obstacle = err == -ESRCH ? "no such process" : "permission denied";
	} else {
		known->obstacle = NULL;
		known->start_ticks = process.stat.start_ticks;
		known->started = proc_start_time(&process.stat);
		space_add_snapshot(&known->space, &known->maps, NULL, NULL);
	}
	process_free(&process);
}

struct known_process *cached_process(struct symbolizer *symbolizer, pid_t pid)
{
	struct known_process *known = idmap_get(&symbolizer->processes, pid);

	if (!known) {
		if (symbolizer->processes.len == PROCESSES_MAX)
			idmap_clear(&symbolizer->processes, free_process);
		known = mem_zalloc(sizeof(*known));
		known->space = (struct space){ .objects = symbolizer->objects, .pid = pid };
		idmap_put(&symbolizer->processes, pid, known);
	}
	if (known->checked_in != symbolizer->epoch)
		read_process(known, pid);
	known->checked_in = symbolizer->epoch;
	return known;
}
