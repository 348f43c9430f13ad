#include <inttypes.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/base/number.h>
#include <pi/source/alloc/heaps.h>

#include "internal.h"

enum {
	RING_SIZE_SAMPLED = 2 << 20,
	RING_SIZE_EXACT = 8 << 20,
	/* So many changes fit in the cache between being read and being applied. */
	BATCH = 512,
	BEQUESTS_MAX = 64,
	EXAMINED_MAX = 4096,
};

#define PAUSE_MIN_NS (NS_PER_MS / 2)
#define PAUSE_MAX_NS (16 * NS_PER_MS)
#define ROLL_CALL_NS (20 * NS_PER_MS)

/* A parent's blocks at a fork, until the child claims them. */
struct bequest {
	uint64_t fork_id;
	struct heap heap;
};

struct heaps {
	struct heaps_options options;
	struct inbox_setup setup;
	struct listener listener;
	char *library;
	const char *command;		/* its name */
	VEC(struct program *) programs; /* in the order of their start */
	struct bequest bequests[BEQUESTS_MAX];
	size_t forks;
	struct dict examined; /* the files that obstacles were looked for in */
	struct idmap awaited; /* by pid, the name of an unexamined program that has not arrived */
	int64_t stepped_at, pause, roll_called_at;
	uint64_t arrivals, without_channel;
};

/* Such a path leads to one file for the descendant, and to another for us. */
static bool names_own_file(struct str path)
{
	return str_starts(path, "/proc/self/") || str_starts(path, "/dev/fd/");
}

/* Tells of what a descendant is about to run, once for each file. */
static void examine_launch(const struct launch *launch, struct inbox_setup *setup)
{
	struct heaps *heaps = CONTAINER_OF(setup, struct heaps, setup);
	struct buf file = { 0 };
	const char *why = NULL;
	bool is_examined = false;

	if (heaps->examined.entries.len == EXAMINED_MAX)
		dict_clear(&heaps->examined, NULL);
	if (launch_find_file(launch, &file)) {
		bool *was_told = (bool *)dict_enter(&heaps->examined, buf_str(&file), 2)->value;

		if (was_told[launch->keeps_library])
			why = NULL;
		else if (!launch->keeps_library)
			why = "was run without our variables, or in another network namespace";
		else if (!names_own_file(buf_str(&file)))
			why = obstacle_of(buf_text(&file)).why;
		was_told[launch->keeps_library] = true;
		is_examined = !launch->keeps_library || !names_own_file(buf_str(&file));
	}
	if (launch->replaced) {
		struct program *program = CONTAINER_OF(launch->replaced, struct program, inbox);

		free(program->unexamined);
		program->unexamined = is_examined ? NULL : str_dup(str_from(launch->name));
	}
	if (why)
		diag_loss("memory is missing from the rows: %s %s", buf_text(&file), why);
	buf_free(&file);
}

/* Returns false, having reported why, if nothing of @command could be seen. */
static bool examine_command(const char *command)
{
	const char *path = getenv("PATH");
	struct obstacle obstacle = { 0 };
	struct refusal refusal = { .alternative =
					   "pi-prof -e page-faults shows what touches new memory" };
	struct buf file = { 0 };

	if (launch_find_file(
		    &(struct launch){ command, "", path ? path : "/bin:/usr/bin", true, NULL },
		    &file))
		obstacle = obstacle_of(buf_text(&file));
	buf_free(&file);
	if (obstacle.is_total) {
		refusal_write(refusal.cause, "%s %s", command, obstacle.why);
		diag_refusal(&refusal, "cannot observe allocations");
	} else if (obstacle.why) {
		diag_loss("memory is missing from the rows: %s %s", command, obstacle.why);
	}
	return !obstacle.is_total;
}

static size_t ring_words_for(const struct heaps_options *options)
{
	uint64_t size = options->period < 4096 ? RING_SIZE_EXACT : RING_SIZE_SAMPLED;
	size_t words = RING_WORDS_MIN;

	while (words * sizeof(uint64_t) < (options->ring_size ? options->ring_size : size))
		words *= 2;
	return words;
}

struct heaps *heaps_open(char *const *command, const struct heaps_options *options)
{
	uint64_t settings[SETTINGS] = {
		[SETTING_PERIOD] = options->period,
		[SETTING_RING_WORDS] = ring_words_for(options),
		[SETTING_WANTS] = options->is_for_finding
					  ? WANTS_TIMES | WANTS_FREE_TIMES | WANTS_FORKS
					  : (options->times_blocks ? WANTS_TIMES : 0) |
						    (options->times_frees ? WANTS_FREE_TIMES : 0),
	};
	struct heaps *heaps;
	char *library;

	if (!command) {
		diag_refusal(
			&(struct refusal){
				.cause = "a running process cannot be made to load our library",
				.remedy = "launch the command after -- instead" },
			"cannot observe allocations");
		return NULL;
	}
	if (!examine_command(*command) || !(library = library_install()))
		return NULL;
	heaps = mem_zalloc(sizeof(*heaps));
	heaps->options = *options;
	heaps->library = library;
	heaps->setup = (struct inbox_setup){ .ring_words = settings[SETTING_RING_WORDS],
					     .library = library,
					     .objects = objects_new(NULL),
					     .on_launch = examine_launch };
	if (!listener_open(&heaps->listener, settings)) {
		heaps_close(heaps);
		return NULL;
	}
	heaps->command = *command;
	library_preload(library, settings);
	return heaps;
}

static void admit(struct heaps *heaps, const struct arrival *arrival)
{
	struct program *program = mem_zalloc(sizeof(*program));

	*program = (struct program){
		.heap = { .period = heaps->options.period,
			  .is_indexed = heaps->options.is_for_finding },
		.heaps = heaps,
		.pid = arrival->pid,
		.has_own_tids = arrival->pid != arrival->hello.pid,
		.is_forked = arrival->hello.is_forked,
		.file = arrival->file,
		.started = arrival->hello.time,
		.fork_id = arrival->hello.fork_id,
	};
	memcpy(program->comm, arrival->hello.comm, sizeof(program->comm) - 1);
	inbox_open(&program->inbox, &heaps->setup, arrival->channel,
		   proc_is_ours() ? arrival->pid : 0);
	vec_push(&heaps->programs, program);
	if (heaps->options.on_start)
		heaps->options.on_start(program, heaps->options.context);
}

/* A program's hello may be taken before or after the end of the one that it replaced. */
static void note_successor(struct heaps *heaps, pid_t pid)
{
	free(idmap_remove(&heaps->awaited, pid));
	vec_foreach(program, &heaps->programs)
		(*program)->has_successor |= (*program)->pid == pid;
}

static void admit_all(struct heaps *heaps)
{
	for (struct arrival arrival; listener_take(&heaps->listener, &arrival); heaps->arrivals++) {
		if (!arrival.hello.is_forked)
			note_successor(heaps, arrival.pid);
		if (arrival.channel)
			admit(heaps, &arrival);
		else
			heaps->without_channel++;
	}
}

static void bequeath(struct heaps *heaps, const struct program *parent, uint64_t fork_id)
{
	struct bequest *bequest = &heaps->bequests[heaps->forks++ % BEQUESTS_MAX];

	heap_clear(&bequest->heap);
	*bequest = (struct bequest){ fork_id, { .period = 1, .is_indexed = true } };
	heap_copy(&bequest->heap, &parent->heap);
}

static void advance(struct program *program, uint64_t until);

/* The parent's record of the fork is earlier than the child's start, but may not be applied yet. */
static void inherit(struct program *child)
{
	struct heaps *heaps = child->heaps;
	uint64_t fork_id = child->fork_id;

	child->fork_id = 0;
	for (size_t i = 0; heaps->programs.at[i] != child; i++)
		advance(heaps->programs.at[i], child->started);
	for (struct bequest *one = heaps->bequests; one < heaps->bequests + BEQUESTS_MAX; one++) {
		if (one->fork_id == fork_id) {
			heap_clear(&child->heap);
			child->heap = one->heap;
			*one = (struct bequest){ 0 };
		}
	}
}

/* Applies a change that is about the whole program. */
static void apply_to_program(struct program *program, const struct heap_change *change)
{
	bool is_for_finding = program->heaps->options.is_for_finding;

	if (change->kind == RECORD_EXEC || change->kind == RECORD_EXEC_FAILED)
		program->is_replaced = change->kind == RECORD_EXEC;
	else if (is_for_finding && change->kind == RECORD_FORK)
		bequeath(program->heaps, program, change->block.address);
	else if (is_for_finding) /* after a gap, any block may be another by now */
		heap_clear(&program->heap);
}

/* Applies the changes that have been read, as far as @until. */
static void advance(struct program *program, uint64_t until)
{
	struct heap_change *changes = program->inbox.changes.at;
	size_t count = program->inbox.changes.len, at = program->applied;

	if (program->fork_id && program->started <= until && program->heaps->options.is_for_finding)
		inherit(program);
	while (at < count && changes[at].block.time <= until) {
		size_t start = at;

		while (at < count && at - start < BATCH && changes[at].block.time <= until &&
		       changes[at].kind < RECORD_FORK)
			at++;
		if (at > start)
			heap_apply(&program->heap, changes + start, at - start);
		else
			apply_to_program(program, &changes[at++]);
	}
	program->applied = at;
	if (at && at >= (count - at) * 4) {
		memmove(changes, changes + at, (count - at) * sizeof(*changes));
		program->inbox.changes.len = count - at;
		program->applied = 0;
	}
}

/* Reads at most one lap of the ring, so that a busy program cannot keep us from the others. */
static uint64_t read_program(struct program *program, uint64_t now)
{
	struct inbox *inbox = &program->inbox;
	uint64_t start = inbox->tail;
	bool is_done;

	do {
		is_done = inbox_read(inbox, inbox->changes.len + BATCH, program->ended);
		if (!program->heaps->options.is_for_finding)
			advance(program, UINT64_MAX);
	} while (!is_done && inbox->tail - start <= inbox->setup->ring_words);
	if (!inbox->is_blocked)
		program->read_until = now;
	else if (inbox->changes.len)
		program->read_until = inbox->changes.at[inbox->changes.len - 1].block.time;
	return inbox->tail - start;
}

/* Returns the most words that one program had written. */
static uint64_t read_all(struct heaps *heaps, bool calls_roll)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC), most = 0;

	admit_all(heaps);
	vec_foreach(each, &heaps->programs) {
		struct program *program = *each;
		uint64_t words;

		if (program->ended)
			continue;
		if (calls_roll && !flock(program->file, LOCK_EX | LOCK_NB)) {
			program->ended = clock_ns(CLOCK_MONOTONIC);
			program->inbox.process.has_ended = true;
		}
		words = read_program(program, now);
		most = MAX(most, words);
	}
	return most;
}

static void dismiss(struct heaps *heaps, struct program *program)
{
	if (heaps->options.on_end)
		heaps->options.on_end(program, heaps->options.context);
	if (program->unexamined && program->is_replaced && program->ended &&
	    !program->has_successor)
		free(idmap_put(&heaps->awaited, program->pid, program->unexamined));
	else
		free(program->unexamined);
	atomic_store(&program->inbox.channel->is_closed, true);
	munmap(program->inbox.channel, heaps->listener.channel_size);
	close(program->file);
	inbox_close(&program->inbox);
	heap_clear(&program->heap);
	free(program);
}

void heaps_step(struct heaps *heaps, uint64_t until)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC);
	bool calls_roll = now - heaps->roll_called_at > ROLL_CALL_NS, is_busy;
	uint64_t news = heaps->setup.copies + heaps->arrivals;
	size_t kept = 0;

	if (calls_roll)
		heaps->roll_called_at = now;
	is_busy = read_all(heaps, calls_roll) > heaps->setup.ring_words / 64 ||
		  news != heaps->setup.copies + heaps->arrivals;
	heaps->pause = is_busy ? PAUSE_MIN_NS : MIN(heaps->pause * 2 + PAUSE_MIN_NS, PAUSE_MAX_NS);
	heaps->stepped_at = now;
	vec_foreach(program, &heaps->programs)
		advance(*program, until);
	vec_foreach(program, &heaps->programs) {
		if ((*program)->ended && (*program)->ended <= until)
			dismiss(heaps, *program);
		else
			heaps->programs.at[kept++] = *program;
	}
	heaps->programs.len = kept;
}

void heaps_finish(struct heaps *heaps)
{
	read_all(heaps, true);
	vec_foreach(program, &heaps->programs)
		dismiss(heaps, *program);
	heaps->programs.len = 0;
}

const struct block *heaps_find(struct heaps *heaps, pid_t pid, uint64_t time, uint64_t address)
{
	if (time > (uint64_t)heaps->stepped_at)
		heaps_step(heaps, time);
	for (size_t i = heaps->programs.len; i--;) {
		struct program *program = heaps->programs.at[i];

		if (program->pid != pid || program->started > time)
			continue;
		advance(program, time);
		return program->is_replaced || (time > program->read_until && !program->ended)
			       ? NULL
			       : heap_find(&program->heap, address);
	}
	return NULL;
}

void heaps_each(struct heaps *heaps, void (*visit)(struct program *program, void *context),
		void *context)
{
	vec_foreach(program, &heaps->programs)
		visit(*program, context);
}

const struct pollfd *heaps_fd(const struct heaps *heaps)
{
	return &heaps->listener.socket;
}

int64_t heaps_due(const struct heaps *heaps)
{
	return heaps->stepped_at + heaps->pause;
}

const struct alloc_stacks *heaps_stacks(const struct heaps *heaps)
{
	return &heaps->setup.stacks;
}

bool heaps_is_library(const struct heaps *heaps, const struct object *object)
{
	return object && (object->kind == MAP_KIND_VDSO || !strcmp(object->path, heaps->library));
}

static void report_awaited(const struct heaps *heaps)
{
	struct dict told = { 0 };

	idmap_foreach(slot, &heaps->awaited) {
		size_t count = told.entries.len;

		if (dict_number(&told, str_from(slot->value)) == count)
			diag_loss("memory is missing from the rows: %s never loaded our library, "
				  "and may be linked statically",
				  (const char *)slot->value);
	}
	dict_clear(&told, NULL);
}

static void report_losses(const struct heaps *heaps)
{
	const struct inbox_setup *setup = &heaps->setup;

	if (setup->lost)
		diag_loss("lost %" PRIu64 " record%s of allocations while we could not read; %s",
			  setup->lost, plural(setup->lost),
			  heaps->options.is_for_finding
				  ? "older blocks are unknown from then on"
				  : "some blocks are missing, and some that were freed seem held");
	if (setup->malformed)
		diag_loss("skipped %" PRIu64
			  " malformed record%s; the command has overwritten them",
			  setup->malformed, plural(setup->malformed));
	if (heaps->without_channel)
		diag_loss("%" PRIu64 " program%s could not share memory with us; "
			  "check the limits on file size, address space and descriptors",
			  heaps->without_channel, plural(heaps->without_channel));
	if (heaps->listener.was_swamped)
		diag_loss("processes started faster than we could read, and some may be missing");
	if (heaps->stepped_at && !heaps->arrivals && heaps->command)
		diag_error("%s never loaded our library, so nothing is known of its memory",
			   heaps->command);
}

void heaps_close(struct heaps *heaps)
{
	if (!heaps)
		return;
	heaps_finish(heaps);
	report_awaited(heaps);
	report_losses(heaps);
	listener_close(&heaps->listener);
	for (size_t i = 0; i < BEQUESTS_MAX; i++)
		heap_clear(&heaps->bequests[i].heap);
	dict_clear(&heaps->examined, NULL);
	idmap_clear(&heaps->awaited, free);
	alloc_stacks_free(&heaps->setup.stacks);
	objects_free(heaps->setup.objects);
	vec_free(&heaps->programs);
	free(heaps->library);
	free(heaps);
}
