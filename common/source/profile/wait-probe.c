/* Waits by BPF: loading the program, and putting its notes among the capture's records. */
#include <inttypes.h>
#include <sys/param.h>

#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/bpf/probe.h>
#include <pi/source/threads/snapshot.h>

#include "frame-probe.h"
#include "waits.h"

enum { RING_SIZE = 16 << 20, RING_SIZE_MIN = 256 << 10 };

/* It is a storm if so many waits end within a look, and so many for each one that is reported. */
enum { STORM_WAITS = 512, STORM_WAITS_PER_REPORT = 8, STORM_SLOWDOWN = 3 };
#define STORM_LOOK_NS (50 * NS_PER_MS)
#define STORM_CALM_NS (2 * NS_PER_SECOND)

struct storm_watch {
	uint64_t ended, reported; /* waits since the last look */
	uint64_t looked_at, calm_at;
};

extern const struct bpf_image waits_bpf;

struct wait_probe {
	struct probe *probe;
	struct capture *capture;
	struct wait_settings settings;
	bool can_copy_late;
	struct storm_watch storm;
	struct perf_event_attr attr; /* of the samples that are made of places */
};

/* Makes a record that has its own copy of @bytes, and room for @extra more after them. */
static struct queued *new_record(const struct wait_probe *waits, uint32_t type, struct str bytes,
				 size_t extra)
{
	struct queued *item = mem_resize(NULL, sizeof(*item) + bytes.len + extra, 1);
	const struct wait_note *note = memcpy(item->bytes, bytes.ptr, bytes.len);

	item->next = NULL;
	item->record = (struct record){ .attr = &waits->attr,
					.type = type,
					.time = note->time,
					.pid = (pid_t)note->pid,
					.tid = (pid_t)note->tid,
					.cpu = note->cpu };
	return item;
}

/* Makes of @place what perf would have sampled at the switch, except for the stack. */
static void describe(struct record *record, const struct place_note *place)
{
	size_t count = MIN(place->frame_count, WAIT_KERNEL_FRAMES);
	size_t skipped = MIN(place->skipped_frames, count);
	struct record_sample *sample = &record->sample;

	sample->callchain = (struct str){ (const char *)(place->frames + skipped),
					  (count - skipped) * sizeof(*place->frames) };
	sample->ip = sample->callchain.len ? place->frames[skipped] : 0;
	record->misc = sample->ip ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	if (!place->has_registers)
		return;
	sample->regs_abi = place->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	sample->regs = (struct str){ (const char *)place->registers, sizeof(place->registers) };
}

/* The sample's raw data is the system call. */
static void add_place(struct wait_probe *waits, struct str bytes)
{
	struct queued *item =
		new_record(waits, PERF_RECORD_SAMPLE, bytes, sizeof(struct blocked_call));
	const struct place_note *place = (const void *)item->bytes;
	struct record_sample *sample = &item->record.sample;
	struct blocked_call call = { 0 };

	if (place->syscall >= 0)
		call.arch = arch_with_word_size(arch_native(), place->call_is_32_bit ? 4 : 8);
	if (call.arch) {
		call.number = (uint64_t)place->syscall;
		if (call_awaits_futex(arch_syscall_name(call.arch, call.number),
				      place->arguments[1]))
			call.futex = place->arguments[0];
	}
	describe(&item->record, place);
	sample->raw =
		(struct str){ memcpy(item->bytes + bytes.len, &call, sizeof(call)), sizeof(call) };
	sample->stack = (struct str){ (const char *)(place + 1), bytes.len - sizeof(*place) };
	capture_add(waits->capture, item);
}

static void add_note(struct str bytes, void *context)
{
	struct wait_probe *waits = context;
	struct queued *item = new_record(waits, RECORD_OF_SUPPLIER,
					 (struct str){ bytes.ptr, sizeof(struct wait_note) }, 0);
	const struct wait_note *note = (const void *)item->bytes;

	waits->storm.ended += note->ended;
	waits->storm.reported += note->kind == NOTE_WAIT;
	item->record.supplied = note;
	capture_add(waits->capture, item);
	if (bytes.len >= sizeof(struct place_note))
		add_place(waits, bytes);
}

static void supply(void *context)
{
	probe_drain(((struct wait_probe *)context)->probe);
}

/* The program keeps the state. An account's is other than running only until its first note. */
static void take(struct ledger *ledger, struct account *account, const struct record *record)
{
	const struct wait_note *note = record->type == RECORD_OF_SUPPLIER ? record->supplied : NULL;

	if (!account || (!note && record->type != PERF_RECORD_SAMPLE))
		return;
	if (note && note->kind == NOTE_FIRST_WAIT && account->state != THREAD_RUNNING)
		ledger_pay_present_wait(ledger, account, note->weight[WAIT_RUNQUEUE], record->time);
	account->state = THREAD_RUNNING;
	account->cpu = record->cpu;
	if (!note)
		return;
	for (enum wait_part part = 0; part < WAIT_PARTS; part++) {
		account->waited += note->passed[part];
		account->unpaid[part] += (int64_t)note->passed[part];
	}
	if (note->kind == NOTE_WAIT)
		ledger_pay(ledger, account, account->place,
			   (uint64_t[]){ note->weight[WAIT_BLOCKED], note->weight[WAIT_RUNQUEUE] },
			   record->time);
	if (note->kind != NOTE_PROGRESS)
		account_set_place(account, NULL, record->time);
}

static void store_settings(const struct wait_probe *waits)
{
	probe_store(waits->probe, ".data.settings", &(uint32_t){ 0 }, &waits->settings);
}

/* /proc gives two registers of a blocked thread. The program adds the rest, and the kernel's
 * frames. */
static void begin(struct ledger *ledger)
{
	struct wait_probe *waits = ledger->source_state;
	struct idmap by_thread = { 0 };
	struct buf places = { 0 };

	probe_iterate(waits->probe, "at_start", &places);
	for (size_t i = 0; i < places.len / sizeof(struct place_note); i++) {
		struct place_note *place = (struct place_note *)(void *)places.data + i;

		idmap_put(&by_thread, place->head.tid, place);
	}
	idmap_foreach(slot, &ledger->accounts) {
		const struct place_note *place = idmap_get(&by_thread, slot->key);
		struct record sample = { .attr = &waits->attr };
		struct glance glance;

		if (place)
			describe(&sample, place);
		glance = glance_at(ledger, slot->value, true, place ? &sample : NULL);
		account_set_place(slot->value, glance.place, glance.end);
	}
	idmap_clear(&by_thread, NULL);
	buf_free(&places);
}

static void end_all_waits(struct ledger *ledger, struct wait_probe *waits)
{
	struct buf nothing = { 0 };

	waits->settings.copies_late = false;
	store_settings(waits);
	if (waits->can_copy_late)
		probe_iterate(waits->probe, "before_end", &nothing);
	probe_stop(waits->probe);
	waits->settings.end = ledger->end = capture_now(waits->capture);
	store_settings(waits);
	supply(waits);
	probe_iterate(waits->probe, "at_end", &nothing);
	buf_free(&nothing);
}

/* A runtime's frames are read at each switch, and go with the place that is sent then. */
static void follow_runtimes(struct profiler *profiler, struct wait_probe *waits)
{
	frame_probe_follow_switches(profiler->runtimes.probe);
	waits->settings.sends_every_place = true;
	waits->settings.copies_late = false;
	store_settings(waits);
}

/* In a storm, merely timing the waits slows the target. Fewer samples make up for that. */
static void ease_in_storm(struct ledger *ledger, struct wait_probe *waits)
{
	struct session *session = &ledger->profiler->session;
	struct storm_watch *storm = &waits->storm;
	uint64_t now = capture_now(waits->capture);
	unsigned int slowdown;

	if (now - storm->looked_at < STORM_LOOK_NS)
		return;
	supply(waits);
	if (storm->ended > MAX(STORM_WAITS, storm->reported * STORM_WAITS_PER_REPORT))
		storm->calm_at = now + STORM_CALM_NS;
	*storm = (struct storm_watch){ .looked_at = now, .calm_at = storm->calm_at };
	slowdown = now < storm->calm_at ? STORM_SLOWDOWN : 0;
	if (slowdown == session->slowdown)
		return;
	session->slowdown = slowdown;
	waits->settings.rate = MAX((uint32_t)ledger->rate >> slowdown, 1);
	store_settings(waits);
}

static void step(struct ledger *ledger, bool is_last)
{
	struct profiler *profiler = ledger->profiler;
	struct wait_probe *waits = ledger->source_state;

	/*
	 * The runtimes' program is to replace ours at the clock's samples, and it filters none out.
	 */
	if (profiler->runtimes.probe)
		profiler->session.plan.is_cpu_wide = profiler->session.scope->is_machine;
	if (profiler->runtimes.probe &&
	    (profiler->runtimes.has_found_python || profiler->runtimes.missed_calls_to_c) &&
	    !waits->settings.sends_every_place)
		follow_runtimes(profiler, waits);
	if (is_last)
		end_all_waits(ledger, waits);
	else if (ledger->rate && !profiler->options->rate.frequency &&
		 !profiler->options->rate.period)
		ease_in_storm(ledger, waits);
}

static void close_probe(struct ledger *ledger)
{
	struct wait_probe *waits = ledger->source_state;
	struct probe_state state = probe_state(waits->probe);

	if (state.uncounted)
		diag_loss("lost the stacks of %" PRIu64
			  " wait%s that came faster than they were read; the time is still counted",
			  (uint64_t)state.uncounted, plural(state.uncounted));
	if (state.lost)
		diag_loss("lost %" PRIu64 " record%s of threads, whose time may be miscounted",
			  (uint64_t)state.lost, plural(state.lost));
	probe_free(waits->probe);
	free(waits);
}

static void prepare(struct probe *probe, const struct probe_config *config, void *context)
{
	struct wait_probe *waits = context;
	uint32_t size = sizeof(struct place_note) + config->stack_size;

	probe_size_map(probe, "thread_copies", size, false);
	probe_size_map(probe, "cpu_copies", size, true);
	waits->can_copy_late = probe_has_tracepoint(probe, "sched_exit_tp");
	if (!waits->can_copy_late) {
		probe_leave_out(probe, "after_switch");
		probe_leave_out(probe, "before_end");
	}
}

bool wait_probe_open(struct ledger *ledger, struct event_plan *plan, struct refusal *why)
{
	static const struct wait_source source = {
		.begin = begin, .take = take, .step = step, .close = close_probe
	};
	struct profiler *profiler = ledger->profiler;
	const struct profiler_options *options = profiler->options;
	struct session *session = &profiler->session;
	struct wait_probe *waits = mem_zalloc(sizeof(*waits));
	uint32_t stack_size = options->method == UNWIND_NONE ? 0 : (uint32_t)options->stack_size;

	waits->capture = session->capture;
	waits->attr.context_switch = 1;
	profiler_ask_for_stack(profiler, &waits->attr);
	waits->settings = (struct wait_settings){ .rate = (uint32_t)ledger->rate,
						  .wants_runqueue = options->on_cpu };
	waits->probe = probe_load(
		session->scope,
		&(struct probe_options){
			.image = &waits_bpf,
			.config.stack_size = stack_size,
			.least_linux = "5.15",
			.prepare = prepare,
			.ring_size = options->ring_size ? MAX(options->ring_size, RING_SIZE_MIN)
							: RING_SIZE,
			.take = add_note,
			.context = waits },
		why);
	if (waits->probe)
		store_settings(waits);
	if (!waits->probe || !probe_start(waits->probe, why)) {
		probe_free(waits->probe);
		free(waits);
		return false;
	}
	waits->settings.is_scope_complete = true;
	waits->settings.copies_late = waits->can_copy_late;
	store_settings(waits);
	ledger->start = capture_now(session->capture);
	ledger->source = &source;
	ledger->source_state = waits;
	vec_push(&ledger->fds, *probe_pollfd(waits->probe));
	capture_set_supplier(session->capture, supply, waits);
	if (profiler->runtimes.probe) {
		follow_runtimes(profiler, waits);
	} else {
		/*
		 * A thread's own clock would be set at each switch, which costs more than all else.
		 */
		plan->is_cpu_wide = true;
		session_run_at_samples(session, probe_program_fd(waits->probe, "at_sample"));
	}
	return true;
}
