/* Execs and exits from the perf ring, with whatever /proc still has of each program. */
#include <time.h>

#include <pi/number.h>
#include <pi/tracker.h>
#include <pi/watch.h>

/* The record of an exec is written before the new program has its arguments. */
#define ARGUMENTS_PAUSE_NS (100 * NS_PER_US)
enum { ARGUMENTS_TRIES = 50 };

/* What was read of a program while it ran. The host name and the arguments follow it. */
struct image {
	bool has_uid;
	uid_t uid;
	size_t host_len, arguments_len;
	char text[];
};

struct watch {
	const struct watch_options *options;
	struct capture *capture;
	struct tracker *tracker;
	struct buf host;
	bool awaits_command;
};

const char *watch_action_name(enum watch_action action)
{
	return action == WATCH_EXEC ? "exec" : "exit";
}

static struct process *open_when_loaded(struct watch *watch, struct tracked *tracked,
					struct str *arguments)
{
	for (int tries = ARGUMENTS_TRIES;; tries--) {
		struct process *process = tracker_open_proc(watch->tracker, tracked);

		*arguments = STR("");
		if (!process || !watch->options->wants_arguments ||
		    !process_arguments(process, arguments) || arguments->len ||
		    process->stat.is_exiting || process->stat.is_kernel_thread || !tries)
			return process;
		nanosleep(&(struct timespec){ .tv_nsec = ARGUMENTS_PAUSE_NS }, NULL);
	}
}

static void read_image(struct watch *watch, struct tracked *tracked)
{
	struct str arguments;
	struct process *process = open_when_loaded(watch, tracked, &arguments);
	struct image *image;

	if (!process)
		return;
	watch->host.len = 0;
	if (watch->options->wants_host)
		process_host(process, &watch->host);
	image = mem_zalloc(sizeof(*image) + watch->host.len + arguments.len);
	image->has_uid = process_uid(process, &image->uid);
	image->host_len = watch->host.len;
	image->arguments_len = arguments.len;
	memcpy(mempcpy(image->text, buf_text(&watch->host), watch->host.len), arguments.ptr,
	       arguments.len);
	if (tracker_proc_was_current(watch->tracker, tracked))
		tracked->image = image;
	else
		free(image);
}

static void emit(struct watch *watch, enum watch_action action, const struct record *record,
		 struct tracked *process)
{
	const struct image *image = process->image;
	struct watch_event event = {
		.action = action,
		.time = capture_wall_time(watch->capture, record->time),
		.elapsed = -1,
		.pid = process->pid,
		.ppid = process->ppid,
		.comm = str_from(tracker_comm(watch->tracker, process, process->pid)),
	};

	if (action == WATCH_EXIT && process->started)
		event.elapsed = event.time - process->started;
	if (image) {
		event.has_uid = image->has_uid;
		event.uid = image->uid;
		event.host = (struct str){ image->text, image->host_len };
		event.arguments =
			(struct str){ image->text + image->host_len, image->arguments_len };
	}
	watch->options->emit(&event, watch->options->context);
}

/* Until it calls exec, a child runs its parent's program. */
static void inherit_image(struct watch *watch, struct tracked *child)
{
	const struct tracked *parent = tracker_find(watch->tracker, child->ppid);
	const struct image *image = parent ? parent->image : NULL;

	if (image)
		child->image =
			mem_dup(image, sizeof(*image) + image->host_len + image->arguments_len);
}

static void take_record(const struct record *record, void *context)
{
	struct watch *watch = context;
	struct tracked *process;

	switch (tracker_apply(watch->tracker, record, &process)) {
	case CHANGE_FORK:
		inherit_image(watch, process);
		break;
	case CHANGE_EXEC:
		/* The time for which we held the command is none of its own. */
		if (watch->awaits_command)
			process->started = capture_wall_time(watch->capture, record->time);
		watch->awaits_command = false;
		read_image(watch, process);
		emit(watch, WATCH_EXEC, record, process);
		break;
	case CHANGE_EXIT:
		emit(watch, WATCH_EXIT, record, process);
		break;
	case CHANGE_NONE:
		break;
	}
}

struct watch *watch_open(const struct scope *scope, const struct watch_options *options)
{
	struct capture *capture =
		capture_open(scope, &(struct capture_options){ .is_urgent = true });
	struct pids all = { 0 };
	struct watch *watch;

	if (!capture)
		return NULL;
	watch = mem_zalloc(sizeof(*watch));
	watch->options = options;
	watch->capture = capture;
	watch->awaits_command = scope->starts_at_exec;
	watch->tracker = tracker_new(capture);
	if (scope->is_machine)
		proc_list(&all);
	vec_foreach(pid, scope->is_machine ? &all : capture_processes(capture))
		read_image(watch, tracker_seed(watch->tracker, *pid, false));
	if (scope->starts_at_exec)
		tracker_seed(watch->tracker, scope->pids.at[0], false);
	vec_free(&all);
	return watch;
}

const struct capture *watch_capture(const struct watch *watch)
{
	return watch->capture;
}

bool watch_step(void *context, bool is_last)
{
	struct watch *watch = context;

	return capture_step(watch->capture, is_last, take_record, watch);
}

void watch_close(struct watch *watch)
{
	if (!watch)
		return;
	tracker_free(watch->tracker);
	capture_close(watch->capture);
	buf_free(&watch->host);
	free(watch);
}
