/* The modules and processes that a symbolizer remembers, and when it forgets them. */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/file.h>

#include "symbolizer.h"

enum {
	PROCESSES_MAX = 64,
	MODULE_DESCRIPTORS = 2,
	MODULE_BYTES = 16 << 10, /* beside its tables: mostly libelf's headers */
	SLOW_DWARF_BYTES = 64 << 20,
};
#define BYTES_MAX (2ULL << 30)

struct symbolizer *symbolizer_new(const struct sym_options *options)
{
	struct symbolizer *symbolizer = mem_zalloc(sizeof(*symbolizer));

	symbolizer->options = options;
	symbolizer->epoch = 1;
	file_raise_limit();
	/* Half are left for processes, searches and our caller. */
	symbolizer->modules_max = (size_t)sysconf(_SC_OPEN_MAX) / 2 / MODULE_DESCRIPTORS;
	symbolizer->objects = objects_new(NULL);
	if (search_roots_open(&symbolizer->roots, options))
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
	perf_map_free(&module->perf_map);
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
	search_roots_close(&symbolizer->roots);
	memo_free(&symbolizer->memo);
	foresight_free(&symbolizer->foresight);
	vec_free(&symbolizer->chain);
	buf_free(&symbolizer->key);
	buf_free(&symbolizer->text);
	buf_free(&symbolizer->traits);
	buf_free(&symbolizer->demangled);
	free(symbolizer);
}

void symbolizer_doubt(struct symbolizer *symbolizer)
{
	symbolizer->epoch++;
}

bool symbolizer_lacked_index(const struct symbolizer *symbolizer)
{
	size_t size = 0;

	idmap_foreach(slot, &symbolizer->modules)
		size += debug_size(((const struct module *)slot->value)->debug);
	return size >= SLOW_DWARF_BYTES;
}

static size_t module_size(const struct module *module)
{
	size_t size = MODULE_BYTES + debug_size(module->debug) + module->perf_map.text.len +
		      module->shown_names.len;

	for (size_t i = 0; i < NAME_SOURCES; i++)
		size += symbols_size(module->detached[i]);
	if (module->file)
		size += symbols_size(module->file->symbols) +
			symbols_size(module->file->plt_symbols) + go_table_size(module->file);
	return size;
}

/* The largest does not count, or a huge one would be read again after each new module. */
static size_t cache_size(const struct symbolizer *symbolizer, size_t *largest)
{
	size_t total = 0;

	*largest = 0;
	idmap_foreach(slot, &symbolizer->modules) {
		size_t size = module_size(slot->value);

		total += size;
		*largest = MAX(*largest, size);
	}
	return total - *largest;
}

/*
 * Those that go are any that were not used of late, in the table's own random order. If it were the
 * least recent, rows that cycle over one object too many would find none of them here.
 */
static void make_room(struct symbolizer *symbolizer)
{
	size_t count = symbolizer->modules.len, total, largest;
	uint64_t of_late = symbolizer->clock - count / 2;
	VEC(uint64_t) leaving = { 0 };

	/* Adding up a large cache is dear, so that is done only now and then. */
	if (++symbolizer->arrivals <= count / 64)
		return;
	symbolizer->arrivals = 0;
	total = cache_size(symbolizer, &largest);
	idmap_foreach(slot, &symbolizer->modules) {
		const struct module *module = slot->value;
		size_t size = module_size(module);

		if (count - leaving.len < symbolizer->modules_max && total <= BYTES_MAX)
			break;
		if (module->used_at > of_late || (size == largest && size > BYTES_MAX / 64))
			continue;
		total -= MIN(size, total);
		vec_push(&leaving, slot->key);
	}
	vec_foreach(key, &leaving)
		free_module(idmap_remove(&symbolizer->modules, *key));
	vec_free(&leaving);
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
		module->roots = &symbolizer->roots;
		module->options = symbolizer->options;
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
