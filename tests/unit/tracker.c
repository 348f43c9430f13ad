/* The tracker on made-up records, with no /proc to ask. */
#include <stdio.h>

#include <pi/base/number.h>
#include <pi/space/tracker.h>

#include "unit.h"

static struct tracker *tracker;
static uint64_t now;
static struct buf text;

static enum tracker_change apply(struct record record)
{
	struct tracked *process;

	record.time = ++now;
	return tracker_apply(tracker, &record, &process);
}

static enum tracker_change task(uint32_t type, pid_t pid, pid_t tid, pid_t parent)
{
	return apply((struct record){
		.type = type, .pid = pid, .tid = tid, .parent = { parent, parent } });
}

static void exec(pid_t pid, const char *name)
{
	assert_int_equal(apply((struct record){ .type = PERF_RECORD_COMM,
						.misc = PERF_RECORD_MISC_COMM_EXEC,
						.pid = pid,
						.tid = pid,
						.comm = str_from(name) }),
			 CHANGE_EXEC);
}

static void map(pid_t pid, uint64_t start, uint64_t end, uint64_t offset, const char *name)
{
	apply((struct record){ .type = PERF_RECORD_MMAP2,
			       .pid = pid,
			       .tid = pid,
			       .mmap = { start, end - start, offset, .is_code = true,
					 .build_id = STR("\xab"), .name = str_from(name) } });
}

/* The files do not exist, so locations have the form with an offset. */
static void locate(pid_t pid, uint64_t address)
{
	struct place place;

	tracker_locate(tracker, tracker_find(tracker, pid), address, &place);
	put_place_location(&text, &place);
}

#define assert_at(pid, address, expected) (locate(pid, address), assert_put(&text, expected))

TEST(copied_at_fork_and_cleared_at_exec)
{
	exec(10, "parent");
	map(10, 0x1000, 0x3000, 0, "/no/a");
	assert_int_equal(task(PERF_RECORD_FORK, 11, 11, 10), CHANGE_FORK);
	map(10, 0x1000, 0x2000, 0, "/no/b");
	assert_at(10, 0x1010, "/no/b@ab:0x10");
	assert_at(11, 0x1010, "/no/a@ab:0x10");
	assert_name(tracker_comm(tracker, tracker_find(tracker, 11), 11), "parent");
	exec(11, "child");
	assert_at(11, 0x1010, "");
}

TEST(kept_after_exit_and_then_freed)
{
	exec(10, "brief");
	map(10, 0x1000, 0x2000, 0, "/no/a");
	task(PERF_RECORD_FORK, 10, 12, 10);
	assert_int_equal(task(PERF_RECORD_EXIT, 10, 10, 1), CHANGE_NONE);
	assert_int_equal(task(PERF_RECORD_EXIT, 10, 12, 1), CHANGE_EXIT);
	assert_at(10, 0x1010, "/no/a@ab:0x10");
	now += 3 * NS_PER_SECOND;
	exec(20, "other");
	assert_null(tracker_find(tracker, 10));
}

TEST(a_reused_pid_inherits_nothing_and_outlives_its_namesake)
{
	exec(10, "old");
	map(10, 0x1000, 0x2000, 0, "/no/a");
	task(PERF_RECORD_EXIT, 10, 10, 1);
	task(PERF_RECORD_FORK, 10, 10, 1);
	assert_at(10, 0x1010, "");
	assert_name(tracker_comm(tracker, tracker_find(tracker, 10), 10), "-");
	now += 3 * NS_PER_SECOND;
	map(10, 0x1000, 0x2000, 0, "/no/b");
	assert_at(10, 0x1010, "/no/b@ab:0x10");
}

TEST(nothing_is_believed_across_lost_records)
{
	exec(10, "before");
	map(10, 0x1000, 0x2000, 0, "/no/a");
	apply((struct record){ .type = PERF_RECORD_LOST });
	assert_at(10, 0x1010, "");
	assert_name(tracker_comm(tracker, tracker_find(tracker, 10), 10), "-");
}

TEST(overlaps_agree_with_a_table_of_pages)
{
	static char expected[64][32];

	for (int round = 0; round < 3000; round++) {
		uint64_t first = random_below(64), count = 1 + random_below(64 - first) / 3;
		char name[16];

		snprintf(name, sizeof(name), "/no/%d", round);
		map(10, first << 12, (first + count) << 12, 0x5000, name);
		for (uint64_t i = 0; i < count; i++)
			snprintf(expected[first + i], sizeof(*expected), "%s@ab:0x%x000", name,
				 (int)i + 5);
		for (uint64_t page = 0; page < 64; page++)
			assert_at(10, page << 12, expected[page]);
	}
}

/* Each page of each process holds the number of the mapping that last covered it, or 0. */
TEST(any_history_agrees_with_a_naive_model)
{
	enum { PIDS = 6, PAGES = 16, FIRST_PID = 10 };
	static struct model {
		bool is_alive;
		int pages[PAGES];
	} models[PIDS];

	for (int round = 1; round < 20000; round++) {
		pid_t pid = FIRST_PID + (pid_t)random_below(PIDS);
		struct model *model = &models[pid - FIRST_PID],
			     *parent = &models[random_below(PIDS)];
		uint64_t choice = random_below(10), first = random_below(PAGES);
		uint64_t end = first + 1 + random_below(PAGES - first);
		char name[32];

		now += random_below(NS_PER_SECOND);
		if (!model->is_alive && parent->is_alive) {
			task(PERF_RECORD_FORK, pid, pid, FIRST_PID + (pid_t)(parent - models));
			*model = *parent;
		} else if (!model->is_alive || choice == 0) {
			exec(pid, "new");
			*model = (struct model){ .is_alive = true };
		} else if (choice == 1) {
			task(PERF_RECORD_EXIT, pid, pid, 1);
			model->is_alive = false;
			now += 3 * NS_PER_SECOND * random_below(2);
		} else {
			snprintf(name, sizeof(name), "/no/%d", round);
			map(pid, first << 12, end << 12, (first + 1) << 12, name);
			while (first < end)
				model->pages[first++] = round;
		}
		for (int i = 0; i < PIDS * PAGES; i++) {
			int number = models[i / PAGES].pages[i % PAGES];

			snprintf(name, sizeof(name), "/no/%d@ab:0x%x000", number, i % PAGES + 1);
			if (models[i / PAGES].is_alive)
				assert_at(FIRST_PID + i / PAGES, (uint64_t)(i % PAGES) << 12,
					  number ? name : "");
		}
	}
}

TEST(code_is_found_among_many_mappings_that_a_child_has_changed)
{
	enum { PAGES = 2000 };
	static bool is_file[2][PAGES + 1];

	exec(10, "parent");
	for (int round = 0; round < 4 * PAGES; round++) {
		uint64_t page = 1 + random_below(PAGES), who = round < 2 * PAGES ? 0 : round % 2;

		if (round == 2 * PAGES) {
			task(PERF_RECORD_FORK, 11, 11, 10);
			memcpy(is_file[1], is_file[0], sizeof(*is_file));
		}
		is_file[who][page] = !random_below(20);
		map(10 + (pid_t)who, page << 12, (page + 1) << 12, 0,
		    is_file[who][page] ? "/no/a" : "//anon");
	}
	for (pid_t who = 0; who < 2; who++) {
		struct space *space = &tracker_find(tracker, 10 + who)->space;

		for (uint64_t page = PAGES + 1, next = 0; page--;) {
			assert_int_equal(space_next_code(space, page << 12), next);
			next = is_file[who][page] ? page << 12 : next;
		}
	}
}

static int set_up(void **state)
{
	(void)state;
	tracker = tracker_new(NULL);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	tracker_free(tracker);
	return 0;
}

#define TRACKER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TRACKER_TEST(copied_at_fork_and_cleared_at_exec),
		TRACKER_TEST(kept_after_exit_and_then_freed),
		TRACKER_TEST(a_reused_pid_inherits_nothing_and_outlives_its_namesake),
		TRACKER_TEST(nothing_is_believed_across_lost_records),
		TRACKER_TEST(overlaps_agree_with_a_table_of_pages),
		TRACKER_TEST(any_history_agrees_with_a_naive_model),
		TRACKER_TEST(code_is_found_among_many_mappings_that_a_child_has_changed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
