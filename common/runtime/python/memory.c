/* Reading CPython from outside: its threads, their frames and code objects, and its locks. */
#include <pi/runtime/python-reader.h>

#include "internal.h"

enum { INTERPRETERS_MAX = 1024, THREADS_MAX = 65536, FRAMES_MAX = 16384 };

static bool python_peek(struct python_reader *reader, __u64 address, void *to, __u32 size)
{
	return remote_read(reader->context, address, to, size);
}

/*
 * Before 3.11 a thread state has no id of the kernel's, and early 3.11 keeps the parent's after a
 * fork. But it has the pthread_t, where glibc and musl each keep that id.
 */
static struct python_thread_ids read_ids(struct python_reader *reader, uint64_t thread)
{
	uint64_t pthread = python_word(reader, thread + reader->layout.pthread);

	return (struct python_thread_ids){ {
		reader->layout.tid ? (pid_t)python_word(reader, thread + reader->layout.tid) : 0,
		(pid_t)python_word(reader, pthread + reader->layout.tid_in_glibc),
		(pid_t)python_word(reader, pthread + reader->layout.tid_in_musl),
	} };
}

bool python_thread_is(const struct python_thread_ids *ids, pid_t inner_tid)
{
	for (size_t i = 0; inner_tid && i < ARRAY_SIZE(ids->candidates); i++)
		if (ids->candidates[i] == inner_tid)
			return true;
	return false;
}

/* The interpreter after @interpreter, or the newest if that is 0. */
static uint64_t next_interpreter(struct python_reader *reader, uint64_t interpreter)
{
	const struct python_layout *layout = &reader->layout;

	return python_word(reader, interpreter ? interpreter + layout->next_interpreter
					       : layout->runtime + layout->first_interpreter);
}

/*
 * Lists the thread states that have frames. Of those of one thread, the newest interpreter's wins.
 */
static void list_threads(struct python *python, struct python_reader *reader)
{
	uint64_t interpreter = 0;
	size_t count = 0;

	idmap_clear(&python->threads, NULL);
	while (count++ < THREADS_MAX && (interpreter = next_interpreter(reader, interpreter))) {
		for (uint64_t thread =
			     python_word(reader, interpreter + reader->layout.first_thread);
		     thread && count++ < THREADS_MAX;
		     thread = python_word(reader, thread + reader->layout.next_thread)) {
			struct python_thread_ids ids;

			if (!python_begin_thread(reader, thread))
				continue;
			ids = read_ids(reader, thread);
			for (size_t i = 0; i < ARRAY_SIZE(ids.candidates); i++)
				if (!idmap_get(&python->threads, ids.candidates[i]))
					idmap_put(&python->threads, ids.candidates[i],
						  (void *)(uintptr_t)thread);
		}
	}
}

static bool begin_listed_thread(struct python *python, struct python_reader *reader, pid_t tid)
{
	uint64_t thread = (uintptr_t)idmap_get(&python->threads, tid);
	struct python_thread_ids ids;

	if (!thread)
		return false;
	ids = read_ids(reader, thread);
	return python_thread_is(&ids, tid) && python_begin_thread(reader, thread);
}

/* Turns @reader to the newest frame of thread @tid. Returns false if it has none. */
static bool begin_thread(struct python *python, struct python_reader *reader, pid_t tid)
{
	uint64_t newest = next_interpreter(reader, 0);

	/* Among several interpreters, a thread may have entered another since it was listed. */
	if (newest && !next_interpreter(reader, newest) && begin_listed_thread(python, reader, tid))
		return true;
	list_threads(python, reader);
	return begin_listed_thread(python, reader, tid);
}

/* Learns the reader's code object, as the one that has @stamp. */
static void read_function(struct python *python, struct python_reader *reader, uint64_t stamp)
{
	struct python_code code = { 0 };
	struct buf record = { 0 };

	if (!python_describe_code(reader, &code))
		return;
	code.stamp = stamp;
	buf_add(&record, (struct str){ (const char *)&code, sizeof(code) });
	for (int kind = 0; kind < PYTHON_TEXTS; kind++)
		remote_append(reader->context, reader->texts[kind].data, code.size[kind], &record);
	python_learn_function(python, buf_str(&record));
	buf_free(&record);
}

void python_capture(void *state, struct remote *remote, const struct runtime_thread *thread,
		    struct buf *out)
{
	struct python *python = state;
	struct remote_cache *cache = remote_cache_new(remote);
	struct python_reader reader = { .layout = python->layout, .context = remote_cached(cache) };
	struct capture_head head = { .kind = PYTHON_CHAIN };
	bool is_sound = begin_thread(python, &reader, thread->inner_tid);
	size_t start = out->len;
	struct python_entry entry;

	buf_fill(out, 0, sizeof(head));
	for (size_t count = 0; is_sound && reader.frame && count < FRAMES_MAX; count++) {
		is_sound = python_read_frame(&reader, &entry);
		if (!is_sound)
			break;
		buf_add(out, (struct str){ (const char *)&entry, sizeof(entry) });
		if (entry.code && !idmap_get(&python->functions, entry.stamp))
			read_function(python, &reader, entry.stamp);
	}
	if (!is_sound)
		out->len = start + sizeof(head);
	else if (reader.frame)
		head.kind = PYTHON_CUT_CHAIN;
	head.size = (uint32_t)(out->len - start);
	memcpy(out->data + start, &head, sizeof(head));
	remote_cache_free(cache);
}

struct python_function *python_function_of(struct python *python, struct remote *remote,
					   const struct python_entry *entry)
{
	struct python_function *function = idmap_get(&python->functions, entry->stamp);
	/*
	 * BPF cannot read a text whose page the target has never touched. Its fields then suffice.
	 */
	int unknown_bits = (uint32_t)entry->stamp ? 0 : 32;
	struct python_reader reader;

	if (function)
		return function;
	reader = (struct python_reader){ .layout = python->layout, .context = remote };
	if (python_read_code(&reader, entry->code) &&
	    !((reader.stamp ^ entry->stamp) >> unknown_bits))
		read_function(python, &reader, entry->stamp);
	return idmap_get(&python->functions, entry->stamp);
}

static void add_gil(struct python_gils *gils, struct python_reader *reader, uint64_t address)
{
	/* From "locked" to the end of the lock's two conditions and their mutexes. */
	enum { SIZE_FROM_LOCKED = 192 };
	const struct python_layout *layout = &reader->layout;
	struct python_gil gil = { .memory = { address,
					      address + layout->gil_locked + SIZE_FROM_LOCKED } };
	uint64_t holder = python_word(reader, address + layout->gil_holder);

	if (holder && (int32_t)python_word(reader, address + layout->gil_locked) == 1)
		gil.holder = read_ids(reader, holder);
	if (address)
		vec_push(gils, gil);
}

void python_read_gils(const struct python_layout *layout, struct remote *remote,
		      struct python_gils *gils)
{
	struct python_reader reader = { .layout = *layout, .context = remote };
	uint64_t interpreter = 0;

	for (int i = 0;
	     i < INTERPRETERS_MAX && (interpreter = next_interpreter(&reader, interpreter)); i++)
		add_gil(gils, &reader,
			layout->minor <= 11 ? layout->runtime + layout->gil
					    : python_word(&reader, interpreter + layout->gil));
}
