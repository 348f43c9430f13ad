/*
 * Sends the current thread's Python frames. It also sends each code object
 * once, since that may be freed, or its process gone, before the sample is read.
 *
 * The body of each loop is a global function, which the verifier then checks only once.
 */
#pragma once

#include <pi/bpf/machine.bpf.h>
#include <pi/runtime/python-reader.h>

/* A value of a map for each CPU has at most 32 KiB. */
enum { FRAMES_MAX = 1023, TEXT_MAX = 8191, LINES_MAX = 16000, THREADS_MAX = 2048 };

enum { SENT_CODES = 1 << 16 };

enum progress { GOES_ON, IS_DONE, HAS_FAILED };

struct work {
	struct python_reader reader;
	struct thread_marks marks;
	__u64 interpreter, thread;
	__u64 process; /* differs for each process and program */
	__u32 count;
};

struct chain {
	struct capture_head head;
	struct python_entry entries[FRAMES_MAX];
};

struct description {
	struct python_code code;
	char texts[2 * TEXT_MAX + LINES_MAX];
};

/* The loader adds each process in which it finds CPython. */
MAP(layouts, BPF_MAP_TYPE_LRU_HASH, 4096, __u32, struct python_layout);
/* The thread state that each thread had last. */
MAP(thread_states, BPF_MAP_TYPE_LRU_HASH, 4096, __u64, __u64);
/* The code objects that have been sent, each in the slot that its hash picks. */
MAP(sent_codes, BPF_MAP_TYPE_ARRAY, SENT_CODES, __u32, __u64);
MAP(works, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct work);
MAP(chains, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct chain);
MAP(descriptions, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct description);

static __always_inline bool python_peek(struct python_reader *reader, __u64 address, void *to,
					__u32 size)
{
	__u64 bounded = size;

	(void)reader;
	if (!__builtin_constant_p(size)) {
		HIDE(bounded);
		bounded &= PYTHON_BLOCK_MAX;
	}
	return !bpf_probe_read_user(to, bounded, (void *)address);
}

static __always_inline bool begin_if_ours(struct work *work)
{
	struct python_reader *reader = &work->reader;

	return is_pthread_of(&work->marks,
			     python_word(reader, work->thread + reader->layout.pthread)) &&
	       python_begin_thread(reader, work->thread);
}

/* Tries the next thread state, or turns to the next interpreter. */
__noinline int search_on(void)
{
	struct work *work = own(&works);
	const struct python_layout *layout;

	if (!work)
		return HAS_FAILED;
	layout = &work->reader.layout;
	if (work->thread) {
		if (begin_if_ours(work))
			return IS_DONE;
		work->thread = python_word(&work->reader, work->thread + layout->next_thread);
		return GOES_ON;
	}
	if (!work->interpreter)
		return HAS_FAILED;
	work->thread = python_word(&work->reader, work->interpreter + layout->first_thread);
	work->interpreter =
		python_word(&work->reader, work->interpreter + layout->next_interpreter);
	return GOES_ON;
}

/* Turns the reader to the newest frame of the current thread. Returns false if it has none. */
static __always_inline bool begin_thread(struct work *work)
{
	struct python_reader *reader = &work->reader;
	__u64 id = bpf_get_current_pid_tgid(), *last = bpf_map_lookup_elem(&thread_states, &id);
	int progress = GOES_ON;

	work->marks = marks_of(current_task());
	work->interpreter =
		python_word(reader, reader->layout.runtime + reader->layout.first_interpreter);
	/* Among several interpreters, the thread may have entered another since. */
	if (last && !python_word(reader, work->interpreter + reader->layout.next_interpreter)) {
		work->thread = *last;
		if (begin_if_ours(work))
			return true;
	}
	work->thread = 0;
	for (int i = 0; i < THREADS_MAX && progress == GOES_ON; i++)
		progress = search_on();
	if (progress == IS_DONE)
		bpf_map_update_elem(&thread_states, &id, &work->thread, BPF_ANY);
	return progress == IS_DONE;
}

/* Sends the reader's code object. One that is too large or unreadable is left for the loader to
 * read. */
__noinline int send_code(void)
{
	struct description *description = own(&descriptions);
	struct chain *chain = own(&chains);
	struct work *work = own(&works);
	const struct python_text *texts;
	__u64 name, file, lines;

	if (!description || !chain || !work)
		return HAS_FAILED;
	texts = work->reader.texts;
	description->code.head = chain->head;
	description->code.pid = current_pid();
	if (!python_describe_code(&work->reader, &description->code))
		return IS_DONE;
	name = texts[PYTHON_NAME].size;
	file = texts[PYTHON_FILE].size;
	lines = texts[PYTHON_LINES].size;
	HIDE(name);
	HIDE(file);
	HIDE(lines);
	if (name > TEXT_MAX || file > TEXT_MAX || lines > LINES_MAX ||
	    bpf_probe_read_user(description->texts, name, (void *)texts[PYTHON_NAME].data) ||
	    bpf_probe_read_user(description->texts + name, file, (void *)texts[PYTHON_FILE].data) ||
	    bpf_probe_read_user(description->texts + name + file, lines,
				(void *)texts[PYTHON_LINES].data))
		return IS_DONE;
	return bpf_ringbuf_output(&ring, description,
				  sizeof(description->code) + name + file + lines, BPF_RB_NO_WAKEUP)
		       ? HAS_FAILED
		       : IS_DONE;
}

__noinline int take_frame(void)
{
	struct chain *chain = own(&chains);
	struct work *work = own(&works);
	__u64 count, key, *sent;

	if (!chain || !work)
		return HAS_FAILED;
	count = work->count++;
	HIDE(count);
	if (count >= FRAMES_MAX || !python_read_frame(&work->reader, &chain->entries[count]))
		return HAS_FAILED;
	key = python_mix(work->process, work->reader.stamp);
	sent = bpf_map_lookup_elem(&sent_codes, &(__u32){ key % SENT_CODES });
	if (sent && *sent != key && work->reader.code && send_code() == IS_DONE)
		*sent = key;
	return work->reader.frame ? GOES_ON : IS_DONE;
}

/* Until the loader has seen a forked child, it goes by its parent's layout. */
static __always_inline struct python_layout *layout_of(__u32 pid)
{
	struct python_layout *layout = bpf_map_lookup_elem(&layouts, &pid);
	struct task_struct *task = current_task();

	if (layout || !(BPF_CORE_READ(task, group_leader, flags) & PF_FORKNOEXEC))
		return layout;
	pid = visible_pid(BPF_CORE_READ(task, real_parent));
	return bpf_map_lookup_elem(&layouts, &pid);
}

/* Returns false if the process is not Python. */
static __always_inline bool send_chain(void)
{
	__u32 pid = current_pid();
	struct python_layout *layout = layout_of(pid);
	struct chain *chain = own(&chains);
	struct work *work = own(&works);
	int progress = GOES_ON;
	__u64 count;

	if (!layout || !chain || !work)
		return false;
	chain->head = head_of_now();
	work->reader.layout = *layout;
	work->process = python_mix(pid, (__u64)layout->serial << 32);
	work->count = 0;
	python_forget_code(&work->reader);
	if (!begin_thread(work))
		progress = HAS_FAILED;
	for (int i = 0; i < FRAMES_MAX && progress == GOES_ON; i++)
		progress = take_frame();
	count = progress == HAS_FAILED ? 0 : work->count;
	HIDE(count);
	if (count > FRAMES_MAX)
		return true;
	count = sizeof(chain->head) + count * sizeof(*chain->entries);
	chain->head.kind = progress == GOES_ON ? PYTHON_CUT_CHAIN : PYTHON_CHAIN;
	chain->head.size = count;
	bpf_ringbuf_output(&ring, chain, count, BPF_RB_NO_WAKEUP);
	return true;
}
