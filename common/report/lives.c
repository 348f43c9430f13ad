#include <sys/param.h>

#include <pi/report/lives.h>

/* An exit's time less its elapsed is not quite the time of the fork's row. */
#define SLACK_NS (20 * NS_PER_MS)

const char *const life_actions[LIFE_ACTIONS] = { "fork", "exec", "rename", "signal", "exit" };

bool lives_begin_table(struct lives *lives, const struct input *input)
{
	lives->at.machine = find_column(input, COL_MACHINE);
	lives->at.ppid = find_column(input, COL_PPID);
	lives->at.comm = find_column(input, COL_COMM);
	lives->at.status = find_column(input, COL_STATUS);
	lives->at.elapsed = find_column(input, COL_ELAPSED);
	lives->at.args = find_column(input, COL_ARGS);
	return (lives->at.action = require_column(input, COL_ACTION)) >= 0 &&
	       (lives->at.pid = require_column(input, COL_PID)) >= 0 &&
	       (lives->at.time = require_column(input, COL_TIME)) >= 0;
}

static bool read_action(const struct input *input, int at, struct life_event *event)
{
	struct str name = str_trim(input->fields[at]);

	for (event->action = 0; event->action < LIFE_ACTIONS; event->action++)
		if (str_is_nocase(name, life_actions[event->action]))
			return true;
	/* These two are no part of a life. */
	if (!str_is(name, "open") && !str_is(name, "exec-error"))
		input_complain(input, at, "fork, exec, rename, signal or exit");
	return false;
}

static const char *intern_field(struct lives *lives, const struct input *input, int at)
{
	lives->scratch.len = 0;
	put_shown(&lives->scratch, str_trim(known_field(input, at)));
	return dict_intern(&lives->texts, buf_str(&lives->scratch));
}

bool lives_add_row(struct lives *lives, const struct document *document, const struct input *input,
		   struct life_event *event)
{
	*event = (struct life_event){ .elapsed = -1 };
	if (!read_action(input, lives->at.action, event) ||
	    !read_time(input, lives->at.time, &event->time) ||
	    ((event->action != LIFE_SIGNAL || known_field(input, lives->at.pid).len) &&
	     !read_id(input, lives->at.pid, &event->pid)) ||
	    (known_field(input, lives->at.ppid).len &&
	     !read_id(input, lives->at.ppid, &event->ppid)) ||
	    (known_field(input, lives->at.elapsed).len &&
	     !read_time(input, lives->at.elapsed, &event->elapsed)))
		return false;
	event->machine = dict_number(&lives->machines, known_field(input, lives->at.machine));
	event->comm = intern_field(lives, input, lives->at.comm);
	event->status = intern_field(lives, input, lives->at.status);
	lives->scratch.len = 0;
	put_shown_args(&lives->scratch, document, known_field(input, lives->at.args));
	event->args = dict_intern(&lives->texts, buf_str(&lives->scratch));

	lives->first_time = lives->has_rows ? MIN(lives->first_time, event->time) : event->time;
	lives->last_time = MAX(lives->last_time, event->time);
	lives->has_rows = true;
	lives->has_starts |= event->action == LIFE_FORK || event->action == LIFE_EXEC;
	if (event->action != LIFE_SIGNAL)
		vec_push(&lives->events, *event);
	return true;
}

static uint64_t identity(uint32_t machine, uint32_t pid)
{
	return (uint64_t)machine << 32 | pid;
}

static int compare_events(const void *left, const void *right)
{
	const struct life_event *a = left, *b = right;

	if (a->machine != b->machine || a->pid != b->pid)
		return COMPARE(identity(a->machine, a->pid), identity(b->machine, b->pid));
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->action, b->action);
}

static int64_t start_by(const struct life_event *event)
{
	return event->time - (event->action == LIFE_EXIT ? MAX(event->elapsed, 0) : 0);
}

/* Pids are reused, and the exit between two holders of one may have no row. */
static bool continues(const struct life *life, const struct life_event *event)
{
	if (life->machine != event->machine || life->pid != event->pid || life->has_exit)
		return false;
	if (event->action == LIFE_EXIT && event->elapsed >= 0)
		return start_by(event) <= life->end + SLACK_NS;
	return event->action != LIFE_FORK;
}

static void add_event(struct lives *lives, const struct life_event *event)
{
	struct life *life;

	if (!lives->all.len || !continues(&lives->all.at[lives->all.len - 1], event))
		vec_push(&lives->all, (struct life){ .comm = "",
						     .args = "",
						     .machine = event->machine,
						     .pid = event->pid,
						     .start = event->time });
	life = &lives->all.at[lives->all.len - 1];
	if (*event->comm)
		life->comm = event->comm;
	if (*event->args || event->action == LIFE_EXEC)
		life->args = event->args;
	if (!life->ppid)
		life->ppid = event->ppid;
	life->has_exit = event->action == LIFE_EXIT;
	life->status = life->has_exit ? event->status : "";
	if (life->has_exit && event->elapsed >= 0)
		life->start = start_by(event);
	life->end = event->time;
}

/* The first holder of the parent's pid that had not ended when @child began. */
static struct life *find_parent(const struct lives *lives, const struct life *child)
{
	uint64_t wanted = identity(child->machine, child->ppid);
	size_t low = 0, high = lives->all.len;
	struct life *life;

	while (low < high) {
		size_t middle = (low + high) / 2;
		uint64_t found;

		life = &lives->all.at[middle];
		found = identity(life->machine, life->pid);
		if (found < wanted || (found == wanted && life->end < child->start))
			low = middle + 1;
		else
			high = middle;
	}
	life = &lives->all.at[low];
	return low < lives->all.len && identity(life->machine, life->pid) == wanted ? life : NULL;
}

static int compare_starts(const void *left, const void *right)
{
	const struct life *a = *(struct life *const *)left, *b = *(struct life *const *)right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a, b);
}

void lives_settle(struct lives *lives)
{
	VEC(struct life *) by_start = { 0 };

	vec_sort(&lives->events, compare_events);
	vec_foreach(event, &lives->events)
		add_event(lives, event);
	vec_free(&lives->events);
	vec_foreach(life, &lives->all) {
		const struct life *next =
			life + 1 < lives->all.at + lives->all.len ? life + 1 : NULL;

		if (!life->has_exit)
			life->end = next && next->machine == life->machine && next->pid == life->pid
					    ? MAX(next->start, life->end)
					    : lives->last_time;
		vec_push(&by_start, life);
	}
	vec_sort(&by_start, compare_starts);
	while (by_start.len) {
		struct life *life = by_start.at[--by_start.len], *parent = find_parent(lives, life);
		struct life **first;

		/* Only the elder can be the parent, so no input makes a cycle. */
		life->parent = parent && compare_starts(&parent, &life) < 0 ? parent : NULL;
		first = life->parent ? &life->parent->first_child : &lives->first_root;
		life->next_sibling = *first;
		*first = life;
	}
	vec_free(&by_start);
}

struct life *life_next(const struct life *life, size_t *depth)
{
	if (life->first_child) {
		++*depth;
		return life->first_child;
	}
	for (; life->parent && !life->next_sibling; life = life->parent)
		--*depth;
	return life->next_sibling;
}

struct str lives_machine(const struct lives *lives, uint32_t machine)
{
	return lives->machines.entries.len > 1 ? lives->machines.entries.at[machine]->key : STR("");
}

void lives_free(struct lives *lives)
{
	dict_clear(&lives->texts, NULL);
	dict_clear(&lives->machines, NULL);
	buf_free(&lives->scratch);
	vec_free(&lives->events);
	vec_free(&lives->all);
}
