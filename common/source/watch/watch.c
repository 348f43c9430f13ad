/* Choosing a source of process events, and what is done with them whichever it is. */
#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/source/watch/source.h>

/* Reading all of /proc again must not be what keeps us behind. */
#define RESYNC_PAUSE_NS NS_PER_SECOND

/* What the perf source must find in /proc, where a brief process has left nothing. */
#define READ_TOO_LATE \
	(WATCH_FACT_UID | WATCH_FACT_ARGUMENTS | WATCH_FACT_HOST | WATCH_FACT_EXE | \
	 WATCH_FACT_CWD | WATCH_FACT_CGROUP | WATCH_FACT_NSPID)

const char *const watch_action_names[WATCH_ACTIONS] = { "exec",	  "exit", "fork",      "rename",
							"signal", "open", "exec-error" };

static const struct watch_source *const sources[] = {
	[WATCH_BY_BPF] = &watch_by_bpf,
	[WATCH_BY_PERF] = &watch_by_perf,
	[WATCH_BY_PTRACE] = &watch_by_ptrace,
};

struct ranking {
	const struct watch_source *at[ARRAY_SIZE(sources)];
	size_t len;
};

/* ptrace slows its target, so it comes before perf only for what perf cannot give for certain. */
static struct ranking rank_sources(const struct scope *scope, const struct watch_options *options)
{
	if (!scope->starts_at_exec)
		return (struct ranking){ { &watch_by_bpf, &watch_by_perf }, 2 };
	if (options->wanted & (watch_by_perf.lacks | READ_TOO_LATE) ||
	    options->actions & ~watch_by_perf.actions)
		return (struct ranking){ { &watch_by_bpf, &watch_by_ptrace, &watch_by_perf }, 3 };
	return (struct ranking){ { &watch_by_bpf, &watch_by_perf, &watch_by_ptrace }, 3 };
}

static bool try_source(struct watch *watch, const struct watch_source *source, struct refusal *why)
{
	unsigned int path_actions = watch->options->actions & WATCH_PATH_ACTIONS;

	*why = (struct refusal){ 0 };
	watch->source = source == &watch_by_ptrace && path_actions ? &watch_by_keeper : source;
	if (path_actions & ~source->actions)
		*why = refusal_of("it cannot see an open or a failed exec", NULL);
	else
		watch->state = watch->source->open(watch, why);
	return watch->state;
}

static const struct watch_source *next_best(const struct watch *watch)
{
	bool is_ptrace = watch->source == &watch_by_ptrace || watch->source == &watch_by_keeper;

	if (watch->scope->starts_at_exec && !is_ptrace)
		return &watch_by_ptrace;
	if (watch->options->actions & WATCH_PATH_ACTIONS)
		return watch->source == &watch_by_bpf ? &watch_by_ptrace : &watch_by_bpf;
	return watch->source == &watch_by_perf ? &watch_by_bpf : &watch_by_perf;
}

/* Returns whether it had anything to say. */
static bool note_lacks(const struct watch *watch)
{
	const struct watch_source *source = watch->source;
	unsigned int lacks = source->lacks & watch->options->asked_for;
	unsigned int unseen = watch->options->actions & ~source->actions;

	if (lacks & WATCH_FACT_STATUS)
		diag_note("the %s source knows the status only of a command that it launched",
			  source->name);
	if (lacks & (WATCH_FACT_CPU_TIME | WATCH_FACT_PEAK_RSS))
		diag_note("the %s source cannot give cpu_time or peak_rss", source->name);
	for (int action = 0; action < WATCH_ACTIONS; action++)
		if (unseen & ACTION_BIT(action))
			diag_skip("the %s source cannot see a %s", source->name,
				  watch_action_names[action]);
	return lacks || unseen;
}

static void open_best_source(struct watch *watch, const struct ranking *ranking,
			     struct refusal *why)
{
	struct buf refusals = { 0 };

	for (size_t i = 0;
	     i < ranking->len && !try_source(watch, ranking->at[i], why) && is_refused(why); i++) {
		buf_printf(&refusals, "%sno %s source: ", i ? ". And " : "", ranking->at[i]->name);
		put_refusal(&refusals, why);
	}
	if (!watch->state && is_refused(why))
		diag_error(
			"%s%s", buf_text(&refusals),
			watch->scope->starts_at_exec
				? ""
				: ". A command after -- needs no privilege, with --source ptrace");
	if (watch->state && refusals.len)
		(note_lacks(watch) ? diag_note : diag_hint)("using %s; %s", watch->source->name,
							    buf_text(&refusals));
	buf_free(&refusals);
}

static bool open_source(struct watch *watch)
{
	struct ranking ranking = rank_sources(watch->scope, watch->options);
	struct refusal why;

	if (watch->options->source == WATCH_BY_AUTO) {
		open_best_source(watch, &ranking, &why);
	} else if (try_source(watch, sources[watch->options->source], &why)) {
		note_lacks(watch);
	} else if (is_refused(&why)) {
		refusal_write(why.alternative, "The next best is --source %s",
			      next_best(watch)->name);
		diag_refusal(&why, "no %s source", watch->source->name);
	}
	return watch->state;
}

static void resync(struct watch *watch)
{
	watch->source->resync(watch->state);
	watch_fix_depths(watch);
}

/* The time for which we held the command is none of its own. */
static void time_command(struct watch *watch, struct watch_event *event)
{
	if (event->action == WATCH_EXEC && !watch->command_began)
		watch->command_began = event->stamp;
	if (event->action == WATCH_EXIT && watch->command_began)
		event->elapsed = (int64_t)(event->stamp - watch->command_began);
}

void watch_deliver(struct watch *watch, struct watch_event *event)
{
	const struct watch_options *options = watch->options;

	watch_recall(watch, event);
	if (watch->scope->starts_at_exec && event->pid == watch->scope->pids.at[0])
		time_command(watch, event);
	event->source = watch->source->name;
	event->time = record_clock_to_wall(&watch->clock, event->stamp);
	if (!pipeline_caused(watch->pipeline, event) &&
	    options->actions & ACTION_BIT(event->action))
		options->emit(event, options->context);
	if (event->action == WATCH_EXIT)
		watch_forget(watch, event->pid);
}

void watch_lose_track(struct watch *watch)
{
	idmap_clear(&watch->known, free);
	watch->has_lost_track = true;
}

static bool watch_step(struct feed *feed, bool is_last)
{
	struct watch *watch = CONTAINER_OF(feed, struct watch, feed);
	bool goes_on;

	record_clock_follow_wall(&watch->clock);
	pipeline_refresh(watch->pipeline);
	goes_on = watch->source->step(watch->state, is_last);
	if (watch->has_lost_track && !is_last &&
	    record_clock_now(&watch->clock) >= watch->next_resync) {
		watch->has_lost_track = false;
		resync(watch);
		pipeline_resync(watch->pipeline);
		watch->next_resync = record_clock_now(&watch->clock) + RESYNC_PAUSE_NS;
	}
	return goes_on;
}

static int64_t watch_due(const struct feed *feed)
{
	return CONTAINER_OF(feed, const struct watch, feed)->due;
}

static void watch_close(struct feed *feed)
{
	struct watch *watch = CONTAINER_OF(feed, struct watch, feed);

	watch->source->close(watch->state);
	idmap_clear(&watch->known, free);
	pipeline_free(watch->pipeline);
	free(watch);
}

struct feed *watch_open(const struct scope *scope, const struct watch_options *options)
{
	struct watch *watch = mem_zalloc(sizeof(*watch));

	watch->feed = (struct feed){ .step = watch_step, .due = watch_due, .close = watch_close };
	watch->due = INT64_MAX;
	watch->scope = scope;
	watch->options = options;
	watch->clock = record_clock_new();
	if (!open_source(watch)) {
		free(watch);
		return NULL;
	}
	if (!scope->starts_at_exec) {
		watch->pipeline = pipeline_new(options->consumer_pipe);
		resync(watch);
	}
	return &watch->feed;
}
