/* HotSpot's table of operations. */
#include <pi/base/escape.h>

#include "internal.h"

enum { CACHED_BYTES_MAX = 256 << 20 };

static void *recognise(const struct runtime_load *load)
{
	struct jvm jvm = { 0 };
	struct buf path = { 0 };

	if (!tables_find(jvm.table_symbols, load))
		return NULL;
	put_escaped(&path, str_from(load->path));
	jvm.path = str_dup(buf_str(&path));
	buf_free(&path);
	jvm.clock = record_clock_new();
	jvm.arch = arch_of_file(load->file);
	if (!jvm.arch || jvm.arch->word_size != WORD) {
		runtime_note_once("no Java frames: %s is not for x86-64 or AArch64", jvm.path);
		jvm.state = JVM_UNKNOWN;
	}
	return mem_dup(&jvm, sizeof(jvm));
}

static void forget_code(struct jvm *jvm)
{
	blobs_clear(jvm);
	methods_clear(jvm);
	jvm->cached_bytes = 0;
}

static void release(void *state)
{
	struct jvm *jvm = state;

	forget_code(jvm);
	vec_free(&jvm->heaps);
	free(jvm->path);
	free(jvm);
}

/* Returns whether @address is in the JVM's code cache, and prepares to read that. */
static bool enter_code_cache(struct jvm *jvm, struct remote *remote, uint64_t time,
			     uint64_t address)
{
	jvm->remote = remote;
	if (!jvm_is_ready(jvm) || !code_heap_at(jvm, address))
		return false;
	if (jvm->cached_bytes > CACHED_BYTES_MAX)
		forget_code(jvm);
	if (!jvm->call_stub_return)
		jvm->call_stub_return = read_member(jvm, 0, CALL_STUB_RETURN);
	if (!jvm->time && !jvm_begin_sample(jvm, time))
		forget_code(jvm);
	return true;
}

static bool step(void *state, struct runtime_walk *walk, enum step_result *result)
{
	if (walk->place->object ||
	    !enter_code_cache(state, &walk->remote, walk->thread->time, walk->address))
		return false;
	*result = frame_step(state, walk);
	return true;
}

static void finish(void *state, struct runtime_walk *walk)
{
	(void)walk;
	((struct jvm *)state)->time = 0;
}

const struct runtime hotspot_runtime = {
	.is_urgent = true,
	.recognise = recognise,
	.release = release,
	.step = step,
	.finish = finish,
};

static void describe(struct jvm *jvm, struct blob *blob, uint64_t address,
		     struct generated_function *found)
{
	const struct nmethod *nmethod = blob->nmethod;
	/* A point at the very start of an instruction is that of the one before. */
	struct activation innermost =
		activation_of(jvm, nmethod, scope_of_address(jvm, blob, jvm->arch, address + 1));

	*found = (struct generated_function){ .extent = { blob->code.start, nmethod->stubs },
					      .label = buf_str(&innermost.method->function),
					      .line = innermost.line,
					      .constants = blob->content,
					      .entrances = nmethod->entrances.at,
					      .entrance_count = nmethod->entrances.len };
}

bool hotspot_function_at(struct space *space, const struct runtime_thread *thread, uint64_t address,
			 struct generated_function *found)
{
	struct remote remote = runtime_remote(space, thread);
	struct blob *blob;
	struct jvm *jvm;
	bool is_found;

	runtimes_search(space);
	jvm = runtime_state(space, &hotspot_runtime);
	if (!jvm)
		return false;
	blob = enter_code_cache(jvm, &remote, thread->time, address) ? blob_at(jvm, address) : NULL;
	is_found = blob && blob->nmethod && address < blob->nmethod->stubs;
	if (is_found)
		describe(jvm, blob, address, found);
	jvm->remote = NULL;
	jvm->time = 0;
	return is_found;
}
