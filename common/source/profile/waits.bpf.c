/*
 * Times each wait of each thread, and reports the waits with their stacks.
 *
 * While waits are few, a thread's stack is sent as it leaves the CPU. When they are too many, it is
 * only put aside. Once the wait has ended, and its length is known, the wait is chosen or not, with
 * a chance in proportion to that length. So a rare long wait is never missed among short ones.
 *
 * Putting stacks aside is most of the cost. Recent kernels can run a program just after a switch,
 * in the thread's own address space, so there the stack is copied only once its wait is chosen.
 */
#include "places.bpf.h"

enum { THREADS_MAX = 65536, OUTSIDERS = 4096, PF_EXITING = 4 };

/* Each CPU has an allowance of reports for a window, and may save up that of a few windows. */
enum { WINDOWS_A_SECOND = 16, WINDOW_NS = 1000000000 / WINDOWS_A_SECOND, WINDOWS_SAVED = 4 };
enum { SPACING_MIN_NS = 16000, SPACING_MAX_NS = 1000000000, REPORTS_TO_JUDGE = 32 };

enum place_state {
	PLACE_NONE,
	PLACE_SENT,
	PLACE_ASIDE,
	PLACE_LATE, /* to be copied if its wait is chosen */
	PLACE_OWED, /* its wait has ended, and was chosen */
};

/* The choice among one thread's short waits: one is reported each time that @sum reaches @goal. */
struct lottery {
	__u64 sum, goal, total;
};

struct thread {
	struct wait_note note; /* the next one */
	__u64 left_at;	       /* or 0 while it is on a CPU */
	__u64 run_delay;       /* as it left */
	struct lottery lotteries[WAIT_PARTS];
	__u8 was_preempted, place;
};

struct throttle {
	__u64 spacing; /* waits shorter than this are sampled */
	__u64 window_start;
	__u32 reports, debt;
	__u64 owing_task; /* one whose chosen wait is to be sent just after this switch */
};

struct wait_settings settings SEC(".data.settings");

/*
 * Most switches are of other processes, and finding that out takes several reads of the kernel's
 * memory. So their pids are remembered here, by their last bits, until a fork reuses one, or an
 * exec.
 */
__u32 outsiders[OUTSIDERS] SEC(".data.outsiders");

/* By the address of the task. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, THREADS_MAX);
	__type(key, __u64);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct throttle);
} throttles SEC(".maps");

static __always_inline bool ring_is_fuller_than(__u64 eighths)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > eighths * config.wake_at;
}

static __always_inline bool is_overdrawn(const struct throttle *throttle, __u64 allowance)
{
	return settings.rate && throttle->reports > allowance &&
	       throttle->debt > WINDOWS_SAVED * allowance;
}

static __always_inline void double_spacing(struct throttle *throttle)
{
	throttle->spacing = least(2 * throttle->spacing + SPACING_MIN_NS, SPACING_MAX_NS);
}

/* Doubles the spacing while reports are too many, and halves it for each window that had few. */
static __always_inline struct throttle *own_throttle(__u64 now)
{
	struct throttle *throttle = bpf_map_lookup_elem(&throttles, &(__u32){ 0 });
	__u32 allowance = settings.rate / WINDOWS_A_SECOND + 1;

	if (!throttle)
		return NULL;
	if (now - throttle->window_start >= WINDOW_NS) {
		__u64 windows = (now - throttle->window_start) / WINDOW_NS;

		/* At a low rate, a window ends before it has enough reports to be judged early. */
		if (windows == 1 && is_overdrawn(throttle, allowance))
			double_spacing(throttle);
		else if (!ring_is_fuller_than(2) &&
			 (!settings.rate || throttle->reports < windows * allowance / 2))
			throttle->spacing >>= least(windows, 63);
		throttle->debt -= least(throttle->debt, windows * allowance);
	} else if (throttle->reports >= REPORTS_TO_JUDGE &&
		   (ring_is_fuller_than(4) || is_overdrawn(throttle, allowance))) {
		double_spacing(throttle);
	} else {
		return throttle;
	}
	if (throttle->spacing < SPACING_MIN_NS)
		throttle->spacing = 0;
	throttle->debt = least(throttle->debt, (WINDOWS_SAVED + 1) * allowance);
	throttle->window_start = now;
	throttle->reports = 0;
	return throttle;
}

/* Returns the time that a wait of @length is to stand for, or 0 if it is not chosen. */
static __always_inline __u64 draw(struct lottery *lottery, __u64 length, __u64 spacing)
{
	/*
	 * What is left over as a thread ends has no stack, so keep that a small part of its waits.
	 */
	enum { LEFTOVER_PARTS = 32 };
	__u64 weight = lottery->goal;

	spacing = least(spacing, lottery->total / LEFTOVER_PARTS);
	lottery->total += length;
	if (length >= spacing)
		return length;
	lottery->sum += length;
	if (lottery->sum < weight)
		return 0;
	lottery->sum -= weight;
	/* Uneven steps cannot keep in time with a loop. */
	lottery->goal = spacing + bpf_get_prandom_u32() % spacing;
	return weight;
}

static __always_inline struct thread *thread_of(struct task_struct *task)
{
	return bpf_map_lookup_elem(&threads, &(__u64){ (__u64)task });
}

/* @tgid is a pid of the machine's own namespace. */
static __always_inline __u32 *outsider_slot(__u32 tgid)
{
	return &outsiders[tgid % OUTSIDERS];
}

static __always_inline bool is_known_outsider(struct task_struct *task)
{
	__u32 tgid = task->tgid;

	return *outsider_slot(tgid) == tgid;
}

static __always_inline struct thread *admit(struct task_struct *task)
{
	static const struct thread blank;
	bool may_remember = settings.is_scope_complete;
	__u32 tgid = task->tgid, pid = state.pid_level ? visible_pid(task) : tgid;
	struct thread *thread;

	if (task->flags & PF_EXITING)
		return NULL;
	if (!is_in_scope(pid)) {
		if (may_remember)
			*outsider_slot(tgid) = tgid;
		return NULL;
	}
	bpf_map_update_elem(&threads, &(__u64){ (__u64)task }, &blank, BPF_NOEXIST);
	thread = thread_of(task);
	if (!thread) {
		__sync_fetch_and_add(&state.lost, 1);
		return NULL;
	}
	thread->note.pid = pid;
	thread->note.tid = visible_number(BPF_CORE_READ(task, thread_pid));
	return thread;
}

/* Time whose note finds no room stays with the thread, and goes with its next note. */
static __always_inline bool send(struct thread *thread, void *note, __u64 size)
{
	if (bpf_ringbuf_output(&ring, note, size, wake_flag()))
		return false;
	thread->note.passed[WAIT_BLOCKED] = thread->note.passed[WAIT_RUNQUEUE] = 0;
	thread->note.ended = 0;
	return true;
}

static __always_inline bool send_note(struct thread *thread, enum wait_note_kind kind)
{
	thread->note.kind = kind;
	return send(thread, &thread->note, sizeof(thread->note));
}

static __always_inline bool send_progress(struct thread *thread)
{
	return !(thread->note.passed[WAIT_BLOCKED] | thread->note.passed[WAIT_RUNQUEUE]) ||
	       send_note(thread, NOTE_PROGRESS);
}

/* The last of the ring is kept for small notes, so that totals stay right without stacks. */
static __always_inline bool send_place(struct thread *thread, struct copy *copy)
{
	__u64 len = copy->place.stack_len;

	copy->place.head = thread->note;
	copy->place.head.kind = NOTE_PLACE;
	copy->place.head.time = thread->left_at;
	return len <= config.stack_size && !ring_is_fuller_than(7) &&
	       send(thread, copy, sizeof(copy->place) + len);
}

/* What schedstat will count for @task's present stay in a runqueue. */
static __always_inline __u64 time_queued(struct task_struct *task)
{
	__u64 since = task->sched_info.last_queued, clock = task->se.cfs_rq->rq->clock;

	return since && clock > since ? clock - since : 0;
}

/* Counts the wait that ends @now. Returns whether it is chosen. */
static __always_inline bool weigh(struct thread *thread, struct task_struct *task, __u64 now)
{
	__u64 length = now - thread->left_at, parts[WAIT_PARTS] = { 0 };
	struct throttle *throttle = own_throttle(now);

	thread->note.ended++;
	/* A move to another CPU has added its part to run_delay already. */
	if (settings.wants_runqueue)
		parts[WAIT_RUNQUEUE] =
			task->sched_info.run_delay - thread->run_delay + time_queued(task);
	if (!thread->was_preempted)
		parts[WAIT_BLOCKED] = length - least(length, parts[WAIT_RUNQUEUE]);
	for (int i = 0; i < WAIT_PARTS; i++) {
		thread->note.passed[i] += parts[i];
		thread->note.weight[i] = parts[i] && throttle ? draw(&thread->lotteries[i],
								     parts[i], throttle->spacing)
							      : 0;
	}
	if (!throttle || !(thread->note.weight[WAIT_BLOCKED] | thread->note.weight[WAIT_RUNQUEUE]))
		return false;
	throttle->reports++;
	throttle->debt++;
	return true;
}

static __always_inline void send_wait(struct thread *thread)
{
	if (thread->place != PLACE_SENT || !send_note(thread, NOTE_WAIT))
		__sync_fetch_and_add(&state.uncounted, 1);
}

/* Returns whether the wait is left for after_switch() to send. */
static __always_inline bool end_wait(struct thread *thread, struct task_struct *task, __u64 now)
{
	struct throttle *throttle;
	struct copy *copy;

	thread->note.time = now;
	if (!weigh(thread, task, now))
		return false;
	if (thread->place == PLACE_LATE && !settings.end && (throttle = own_throttle(now))) {
		throttle->owing_task = (__u64)task;
		thread->place = PLACE_OWED;
		return true;
	}
	if (thread->place == PLACE_ASIDE &&
	    (copy = bpf_map_lookup_elem(&thread_copies, &(__u64){ (__u64)task }))) {
		take_frames_of(&copy->place, task);
		if (send_place(thread, copy))
			thread->place = PLACE_SENT;
	}
	send_wait(thread);
	return false;
}

/*
 * The tracepoint now and then misses a switch, and the whole wait would pass for time on the CPU.
 * So a @task that runs while we take it to wait has its wait ended when the scheduler says it did.
 */
static __always_inline void catch_up(struct thread *thread, struct task_struct *task, __u64 now)
{
	__u64 ran;

	if (!thread->left_at || thread->place == PLACE_OWED)
		return;
	ran = task->se.cfs_rq->rq->clock - task->sched_info.last_arrival;
	thread->note.time = now - least(ran, now - thread->left_at);
	if (weigh(thread, task, thread->note.time) && thread->place == PLACE_SENT)
		send_wait(thread);
	thread->left_at = 0;
}

static __always_inline void leave(void *context, struct task_struct *task, bool is_preempted,
				  __u64 now)
{
	struct thread *thread = thread_of(task);
	struct throttle *throttle;
	struct copy *copy = NULL;

	if (!thread && !(thread = admit(task)))
		return;
	catch_up(thread, task, now);
	thread->left_at = now;
	thread->run_delay = task->sched_info.run_delay;
	thread->was_preempted = is_preempted;
	thread->note.cpu = bpf_get_smp_processor_id();
	thread->place = PLACE_NONE;
	throttle = own_throttle(now);
	if (!throttle || (is_preempted && !settings.wants_runqueue))
		return;
	if (throttle->spacing && settings.copies_late) {
		thread->place = PLACE_LATE;
		return;
	}
	if (throttle->spacing && (!settings.sends_every_place || ring_is_fuller_than(2)))
		copy = copy_of_thread(task);
	if (copy) {
		take_place(copy, task, is_preempted, false);
		thread->place = PLACE_ASIDE;
		return;
	}
	copy = copy_of_cpu();
	if (!copy)
		return;
	take_place(copy, task, is_preempted, false);
	take_own_frames(&copy->place, context);
	if (send_place(thread, copy))
		thread->place = PLACE_SENT;
}

static __always_inline void arrive(struct task_struct *task, __u64 now)
{
	struct thread *thread = thread_of(task);

	if (thread) {
		if (!thread->left_at || !end_wait(thread, task, now))
			thread->left_at = 0;
	} else if ((thread = admit(task))) {
		thread->note.time = now;
		thread->note.cpu = bpf_get_smp_processor_id();
		thread->note.weight[WAIT_RUNQUEUE] = time_queued(task);
		if (!send_note(thread, NOTE_FIRST_WAIT))
			__sync_fetch_and_add(&state.lost, 1);
	}
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	bool may_leave = !is_known_outsider(previous), may_arrive = !is_known_outsider(next);
	__u64 now = may_leave || may_arrive ? bpf_ktime_get_ns() : 0;

	/* One that yields has not been preempted, but stays runnable too. */
	if (may_leave)
		leave(arguments, previous, (__u8)arguments[0] || !previous->__state, now);
	if (may_arrive)
		arrive(next, now);
	return 0;
}

/* The thread has not been back in user code since it left, so its stack is still as it was. */
SEC("tp_btf/sched_exit_tp")
int after_switch(void *context)
{
	struct throttle *throttle = bpf_map_lookup_elem(&throttles, &(__u32){ 0 });
	struct task_struct *task;
	struct thread *thread;
	struct copy *copy;
	bool is_sent;

	if (!throttle || !throttle->owing_task)
		return 0;
	task = bpf_get_current_task_btf();
	thread = throttle->owing_task == (__u64)task ? thread_of(task) : NULL;
	throttle->owing_task = 0;
	if (!thread || !(copy = copy_of_cpu()))
		return 0;
	take_place(copy, task, thread->was_preempted, false);
	take_own_frames(&copy->place, context);
	is_sent = send_place(thread, copy);
	thread->left_at = 0;
	thread->place = is_sent ? PLACE_SENT : PLACE_NONE;
	send_wait(thread);
	return 0;
}

/* Lets a CPU's clock sample only the scope, and brings a thread's totals up to its sample. */
SEC("perf_event")
int at_sample(void)
{
	struct thread *thread = thread_of(current_task());

	if (!thread)
		return is_in_scope(current_pid());
	/* A sample may interrupt after_switch(). */
	if (thread->place == PLACE_OWED && thread->left_at)
		return 1;
	catch_up(thread, bpf_get_current_task_btf(), bpf_ktime_get_ns());
	send_progress(thread);
	return 1;
}

/* What an iterator over tasks is given. The ABI fixes this layout. */
struct visit {
	struct {
		void *output;
	} * meta;
	struct task_struct *task;
};

/* Writes the place of each blocked thread, without its stack, as the observation begins. */
SEC("iter/task")
int at_start(struct visit *visit)
{
	static struct place_note place;
	struct task_struct *task = visit->task;

	if (!task || !task->__state || (task->flags & PF_KTHREAD) ||
	    !is_in_scope(visible_pid(task)))
		return 0;
	place.head.tid = visible_number(BPF_CORE_READ(task, thread_pid));
	take_user_registers(&place, task);
	take_frames_of(&place, task);
	bpf_seq_write(visit->meta->output, &place, sizeof(place));
	return 0;
}

/* Puts aside the places that were left for later, since their waits may outlast the observation. */
SEC("iter.s/task")
int before_end(struct visit *visit)
{
	struct task_struct *task = visit->task;
	struct thread *thread = task ? thread_of(task) : NULL;
	__u64 left_at = thread ? thread->left_at : 0;
	struct copy *copy;

	if (!task || !left_at || thread->place != PLACE_LATE || !(copy = copy_of_thread(task)))
		return 0;
	take_place(copy, task, thread->was_preempted, true);
	/* If it has run meanwhile, its next place may be mixed with this one. */
	if (thread->left_at == left_at)
		thread->place = PLACE_ASIDE;
	else if (thread->place == PLACE_ASIDE)
		thread->place = PLACE_LATE;
	return 0;
}

/* Ends the waits that outlast the observation, once the other programs are detached. */
SEC("iter/task")
int at_end(struct visit *visit)
{
	struct task_struct *task = visit->task;
	struct thread *thread;

	if (!task)
		return 0;
	if (thread_of(task) || time_queued(task))
		arrive(task, settings.end);
	thread = thread_of(task);
	if (thread)
		send_progress(thread);
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *child = (void *)context->args[1];

	scope_fork(current_pid(), child);
	*outsider_slot(BPF_CORE_READ(child, tgid)) = 0;
	return 0;
}

/* A thread that calls exec takes the id of its process. */
SEC("raw_tp/sched_process_exec")
int on_exec(void)
{
	struct thread *thread = thread_of(current_task());

	if (thread)
		thread->note.tid = thread->note.pid;
	scope_exec();
	*outsider_slot(bpf_get_current_pid_tgid() >> 32) = 0;
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void)
{
	struct thread *thread = thread_of(current_task());
	__u64 key = bpf_get_current_task();
	__u32 pid = scope_exit();

	if (thread)
		catch_up(thread, bpf_get_current_task_btf(), bpf_ktime_get_ns());
	if (thread && !send_progress(thread))
		__sync_fetch_and_add(&state.lost, 1);
	bpf_map_delete_elem(&threads, &key);
	bpf_map_delete_elem(&thread_copies, &key);
	bpf_map_delete_elem(&members, &pid);
	return 0;
}
