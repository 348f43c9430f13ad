/* Events from the records of watch.bpf.c. */
#include <inttypes.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/bpf/probe.h>
#include <pi/source/watch/source.h>

extern const struct bpf_image watch_bpf;

struct arguments {
	size_t len;
	bool is_cut;
	char bytes[];
};

struct bpf_watch {
	struct watch *watch;
	struct probe *probe;
	struct idmap arguments; /* by pid, until the record of their exec comes */
	struct buf exe, cwd, dir, cgroups;
	uint64_t lost, skipped, reported, without_arguments;
};

static void note_losses(struct bpf_watch *bpf, uint64_t *count, uint64_t now)
{
	if (now <= *count)
		return;
	*count = now;
	idmap_clear(&bpf->arguments, free);
	watch_lose_track(bpf->watch);
}

static void take_arguments(struct bpf_watch *bpf, const struct arguments_record *record)
{
	struct arguments *arguments = mem_resize(NULL, 1, sizeof(*arguments) + record->len);

	*arguments = (struct arguments){ record->len, record->is_cut };
	memcpy(arguments->bytes, record + 1, record->len);
	free(idmap_put(&bpf->arguments, record->pid, arguments));
}

static struct str comm_in(const char comm[TASK_COMM_SIZE])
{
	return (struct str){ comm, strnlen(comm, TASK_COMM_SIZE) };
}

static struct str path_in(struct buf *path, struct str names)
{
	path->len = 0;
	put_record_path(path, names);
	return buf_str(path);
}

static void add_cgroup(struct buf *cgroups, const char *hierarchy, struct str names)
{
	if (!names.len)
		return;
	buf_add_text(cgroups, hierarchy);
	put_record_path(cgroups, names);
	buf_add_char(cgroups, '\n');
}

static void decode_texts(struct bpf_watch *bpf, const struct task_record *record,
			 struct watch_event *event)
{
	const char *next = (const char *)(record + 1);
	struct str texts[TASK_TEXTS];

	for (int text = 0; text < TASK_TEXTS; next += record->text_len[text++])
		texts[text] = (struct str){ next, record->text_len[text] };
	bpf->cgroups.len = 0;
	add_cgroup(&bpf->cgroups, "2:name=systemd:", texts[TASK_CGROUP_SYSTEMD]);
	add_cgroup(&bpf->cgroups, "1:other:", texts[TASK_CGROUP_OTHER]);
	add_cgroup(&bpf->cgroups, "0::", texts[TASK_CGROUP_UNIFIED]);
	event->texts[WATCH_CGROUPS] = buf_str(&bpf->cgroups);
	event->texts[WATCH_HOST] = str_cut(&texts[TASK_HOST], '\0');
	event->texts[WATCH_EXE] = path_in(&bpf->exe, texts[TASK_EXE]);
	event->texts[WATCH_CWD] = path_in(&bpf->cwd, texts[TASK_CWD]);
	event->texts[WATCH_PATH] = str_cut(&texts[TASK_PATH], '\0');
	event->texts[WATCH_DIR] = path_in(&bpf->dir, texts[TASK_DIR]);
	event->texts[WATCH_COMM] = comm_in(record->comm);
	event->texts[WATCH_PARENT_COMM] = comm_in(record->parent_comm);
	event->texts[WATCH_TARGET_COMM] = comm_in(record->target_comm);
}

static void take_task(struct bpf_watch *bpf, const struct task_record *record)
{
	static const enum watch_action actions[] = {
		[RECORD_EXEC] = WATCH_EXEC,
		[RECORD_EXIT] = WATCH_EXIT,
		[RECORD_FORK] = WATCH_FORK,
		[RECORD_RENAME] = WATCH_RENAME,
		[RECORD_SIGNAL] = WATCH_SIGNAL,
		[RECORD_OPEN] = WATCH_OPEN,
		[RECORD_EXEC_ERROR] = WATCH_EXEC_ERROR,
	};
	struct watch_event event =
		watch_event_new(actions[record->kind], record->time, (pid_t)record->pid);
	struct arguments *arguments =
		event.action == WATCH_EXEC ? idmap_remove(&bpf->arguments, record->pid) : NULL;

	/* Arguments from before a loss may be those of an exec whose own record is gone. */
	if (arguments && record->lost <= bpf->lost) {
		event.texts[WATCH_ARGUMENTS] = (struct str){ arguments->bytes, arguments->len };
		event.arguments_are_cut = arguments->is_cut;
	} else if (event.action == WATCH_EXEC &&
		   (bpf->watch->options->wanted & WATCH_FACT_ARGUMENTS)) {
		bpf->without_arguments++;
	}
	note_losses(bpf, &bpf->lost, record->lost);
	event.ppid = (pid_t)record->ppid;
	event.nspid = (pid_t)record->nspid;
	event.creator = (pid_t)record->creator;
	event.target = (pid_t)record->target;
	event.signal = (int)record->signal;
	event.error = (int)record->error;
	event.open_flags = record->open_flags;
	if (event.pid)
		event.uid = record->uid;
	if (event.action == WATCH_EXIT) {
		event.status = (int)record->status;
		event.elapsed = record->elapsed;
		event.cpu_time = record->cpu_time;
		if (record->peak_pages)
			event.peak_rss = (int64_t)record->peak_pages * getpagesize();
	}
	decode_texts(bpf, record, &event);
	watch_deliver(bpf->watch, &event);
	free(arguments);
}

static void take_record(struct str bytes, void *bpf)
{
	const struct arguments_record *either = (const void *)bytes.ptr;

	if (either->kind == RECORD_ARGUMENTS)
		take_arguments(bpf, either);
	else
		take_task(bpf, (const void *)bytes.ptr);
}

static void report_losses(struct bpf_watch *bpf)
{
	uint64_t lost = bpf->lost + bpf->skipped - bpf->reported;

	if (lost)
		diag_loss("lost %" PRIu64 " record%s that came faster than they were read", lost,
			  plural(lost));
	bpf->reported += lost;
	if (bpf->without_arguments)
		diag_loss("the arguments of %" PRIu64
			  " exec%s were lost, for want of room in the ring",
			  bpf->without_arguments, plural(bpf->without_arguments));
	bpf->without_arguments = 0;
}

static void bpf_watch_close(void *state)
{
	struct bpf_watch *bpf = state;

	report_losses(bpf);
	probe_free(bpf->probe);
	idmap_clear(&bpf->arguments, free);
	buf_free(&bpf->exe);
	buf_free(&bpf->cwd);
	buf_free(&bpf->dir);
	buf_free(&bpf->cgroups);
	free(bpf);
}

static void *bpf_watch_open(struct watch *watch, struct refusal *why)
{
	unsigned int facts = watch->options->wanted, actions = watch->options->actions;
	struct bpf_watch *bpf = mem_zalloc(sizeof(*bpf));
	struct probe_options options = {
		.image = &watch_bpf,
		.config = { .wants_forks = !!(actions & ACTION_BIT(WATCH_FORK)),
			    .wants_opens = !!(actions & ACTION_BIT(WATCH_OPEN)),
			    .wants_good_opens = watch->options->wants_good_opens,
			    .wants_exec_errors = !!(actions & ACTION_BIT(WATCH_EXEC_ERROR)),
			    .wants_dir = !!(facts & WATCH_FACT_DIR),
			    .wants_arguments = !!(facts & WATCH_FACT_ARGUMENTS),
			    .wants_host = !!(facts & WATCH_FACT_HOST),
			    .wants_exe = !!(facts & WATCH_FACT_EXE),
			    .wants_cwd = !!(facts & WATCH_FACT_CWD),
			    .wants_cgroup = !!(facts & WATCH_FACT_CGROUP),
			    .wants_nspid = !!(facts & WATCH_FACT_NSPID),
			    .wants_parent_comm = !!(facts & WATCH_FACT_PARENT_COMM),
			    .wants_cpu_time = !!(facts & WATCH_FACT_CPU_TIME) },
		.ring_size = watch->options->ring_size,
		.take = take_record,
		.context = bpf,
	};

	if (!(actions & ACTION_BIT(WATCH_RENAME)))
		vec_push(&options.unwanted, "on_rename");
	if (!(actions & ACTION_BIT(WATCH_SIGNAL)))
		vec_push(&options.unwanted, "on_signal");
	if (!(actions & WATCH_PATH_ACTIONS))
		vec_push(&options.unwanted, "on_return");
	bpf->watch = watch;
	bpf->probe = probe_load(watch->scope, &options, why);
	vec_free(&options.unwanted);
	if (!bpf->probe || !probe_start(bpf->probe, why)) {
		bpf_watch_close(bpf);
		return NULL;
	}
	watch->feed.fds = probe_pollfd(bpf->probe);
	watch->feed.fd_count = 1;
	return bpf;
}

static bool bpf_watch_step(void *state, bool is_last)
{
	struct bpf_watch *bpf = state;
	bool goes_on = probe_has_members(bpf->probe);
	uint64_t lost;

	if (is_last)
		probe_stop(bpf->probe);
	/* No record tells of a loss that came after the last one. */
	lost = probe_state(bpf->probe).lost;
	if (probe_drain(bpf->probe) || is_last)
		note_losses(bpf, &bpf->lost, lost);
	note_losses(bpf, &bpf->skipped, probe_skipped_runs(bpf->probe));
	return goes_on;
}

static void bpf_watch_resync(void *state)
{
	struct bpf_watch *bpf = state;
	struct watch *watch = bpf->watch;
	struct fact_reader reader = { 0 };
	struct process process = { 0 };
	struct pids pids = { 0 };

	if (proc_is_ours())
		probe_list(bpf->probe, &pids);
	vec_foreach(pid, &pids) {
		struct watch_event found = watch_event_new(WATCH_EXEC, 0, *pid);

		if (watch_knows_program(watch, *pid) || process_open(&process, *pid) ||
		    !process_is_running(&process))
			continue;
		facts_read_names(&reader, &process, 0, &found);
		facts_read(&reader, &process,
			   watch->options->wanted & (WATCH_FACT_ARGUMENTS | WATCH_FACT_EXE),
			   &found);
		found.stamp = record_clock_now(&watch->clock);
		watch_remember(watch, &found);
	}
	fact_reader_free(&reader);
	process_free(&process);
	vec_free(&pids);
	report_losses(bpf);
}

const struct watch_source watch_by_bpf = {
	.name = "bpf",
	.actions = ALL_ACTIONS,
	.open = bpf_watch_open,
	.step = bpf_watch_step,
	.resync = bpf_watch_resync,
	.close = bpf_watch_close,
};
