#include <pi/base/clock.h>
#include <pi/report/summary/windows.h>

/* How late a row may be, and how long a window must have had none. */
#define GRACE_NS NS_PER_SECOND

struct time_window {
	int64_t start;
	int64_t quiet_since; /* by CLOCK_MONOTONIC; 0 if a row has only just come */
	struct summary *summary;
};

void windows_add(struct windows *windows, const struct input *input)
{
	struct time_window *window;
	int64_t time, start;

	if (windows->query->at[COL_TIME] < 0)
		time = clock_ns(CLOCK_REALTIME);
	else if (!query_read_time(windows->query, input, &time))
		return;
	start = time - time % windows->length;
	window = idmap_get(&windows->by_start, start);
	if (!window) {
		window = mem_zalloc(sizeof(*window));
		window->start = start;
		window->summary = summary_new(windows->query);
		idmap_put(&windows->by_start, start, window);
	}
	window->quiet_since = 0;
	if (time > windows->latest) {
		windows->latest = time;
		windows->latest_since = 0;
	}
	if (windows->current && windows->current != window->summary)
		summary_trim(windows->current);
	windows->current = window->summary;
	summary_add(window->summary, input);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Closes the windows that start by @last_start, and have had no row since @quiet_by. */
static void close_windows(struct windows *windows, int64_t last_start, int64_t quiet_by,
			  window_fn *take)
{
	VEC(int64_t) starts = { 0 };

	idmap_foreach(slot, &windows->by_start) {
		const struct time_window *window = slot->value;

		if (window->start <= last_start && window->quiet_since <= quiet_by)
			vec_push(&starts, window->start);
	}
	vec_sort(&starts, compare_starts);
	vec_foreach(start, &starts) {
		struct time_window *window = idmap_remove(&windows->by_start, *start);

		take(*start, window->summary);
		if (windows->current == window->summary)
			windows->current = NULL;
		summary_free(window->summary);
		free(window);
	}
	vec_free(&starts);
}

/*
 * The rows' clock may be another machine's, or yesterday's, so ours only tells how far theirs has
 * run on while none came. Shuffled rows keep all their windows busy, and so open.
 */
void windows_close_past(struct windows *windows, bool input_is_idle, window_fn *take)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC), reached = windows->latest;

	if (now < windows->next_check)
		return;
	windows->next_check = now + GRACE_NS / 10;
	if (!windows->latest_since)
		windows->latest_since = now;
	if (input_is_idle)
		reached += now - windows->latest_since;
	idmap_foreach(slot, &windows->by_start) {
		struct time_window *window = slot->value;

		if (!window->quiet_since)
			window->quiet_since = now;
	}
	close_windows(windows, reached - GRACE_NS - windows->length, now - GRACE_NS, take);
}

void windows_close_all(struct windows *windows, window_fn *take)
{
	close_windows(windows, INT64_MAX, INT64_MAX, take);
	idmap_clear(&windows->by_start, NULL);
}
