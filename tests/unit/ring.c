/* Rings and records that are built by hand. */
#include <pi/base/number.h>
#include <pi/ring/ring.h>
#include <pi/source/session/session.h>

#include "unit.h"

enum { RING_SIZE = 256 };

static struct perf_event_mmap_page control;
static char data[RING_SIZE];
static const struct ring ring = { &control, data, RING_SIZE };
static struct buf scratch, taken;

static void write_bytes(const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		data[control.data_head++ % RING_SIZE] = ((const char *)bytes)[i];
}

/* Its body is @text, which is eight bytes or a multiple. */
static void write_record(const char *text, size_t claimed_size)
{
	const uint8_t header[8] = { [6] = claimed_size & 0xff, (uint8_t)(claimed_size >> 8) };

	write_bytes(header, sizeof(header));
	write_bytes(text, strlen(text));
}

static void take(struct str bytes, void *context)
{
	(void)context;
	buf_add(&taken, str_skip(bytes, 8));
}

static struct ring_pass drain(void)
{
	struct ring_pass pass = ring_drain(&ring, &scratch, take, NULL);

	assert_int_equal(control.data_tail, control.data_head);
	return pass;
}

TEST(records_come_whole_wherever_the_ring_wraps)
{
	/* The positions pass 2^64 too. */
	for (uint64_t start = -(uint64_t)RING_SIZE; start != RING_SIZE; start += 4) {
		struct ring_pass pass;

		control.data_head = control.data_tail = start;
		write_record("first---and-more", 24);
		write_record("second--", 16);
		pass = drain();
		assert_put(&taken, "first---and-moresecond--");
		assert_false(pass.corrupt_bytes || pass.was_full);
	}
}

TEST(a_bad_size_costs_the_rest_of_one_pass)
{
	static const size_t sizes[] = { 0, 7, 40, 65535 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		write_record("good----", 16);
		write_record("bad-----", sizes[i]);
		write_record("behind--", 16);
		assert_int_equal(drain().corrupt_bytes, 32);
		write_record("later---", 16);
		assert_int_equal(drain().corrupt_bytes, 0);
		assert_put(&taken, "good----later---");
	}
}

TEST(a_head_beyond_the_ring_is_corruption)
{
	control.data_head += RING_SIZE + 8;
	assert_int_equal(drain().corrupt_bytes, RING_SIZE + 8);
	assert_put(&taken, "");
}

TEST(a_ring_with_little_room_counts_as_full)
{
	for (int i = 0; i < RING_SIZE / 16 - 1; i++)
		write_record("--------", 16);
	assert_true(drain().was_full);
	taken.len = 0;
}

#define WORDS(array) ((struct str){ (const char *)(array), sizeof(array) })

TEST(a_sample_with_every_field_and_each_truncation_of_it)
{
	const struct perf_event_attr attr = {
		.sample_type = (PERF_SAMPLE_PHYS_ADDR << 1) - 1,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
		.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
		.sample_regs_user = 0x12,
		.sample_regs_intr = 0x1,
	};
	/* clang-format off */
	const uint64_t words[] = {
		PERF_RECORD_SAMPLE, 99, 0x401000, 8ULL << 32 | 7, 1000, 0xadd0, 99, 98, 3, 4096,
		2, 5, 10, 1, 20, 2,	/* a group of two counts */
		2, 0xc1, 0xc2,		/* call chain */
		0xabcdULL << 32 | 4,	/* raw */
		1, 0, 0xb1, 0xb2, 0,	/* one branch */
		2, 0x111, 0x444,	/* user registers */
		16, 0x51, 0x52, 8,	/* stack, half of it real */
		104, 0x229080142, 0,	/* weight, data source, transaction */
		2, 0x999,		/* interrupt registers */
		0x9000,
	};
	/* clang-format on */
	struct record record;
	uint64_t value;

	assert_true(record_decode(&attr, WORDS(words), &record));
	assert_true(record.pid == 7 && record.tid == 8 && record.time == 1000 && record.cpu == 3);
	assert_true(record.sample.ip == 0x401000 && record.sample.addr == 0xadd0);
	assert_true(record.sample.period == 4096 && record.sample.weight == 104);
	assert_true(record.sample.data_source == 0x229080142 && record.sample.phys == 0x9000);
	assert_true(record.sample.callchain.len == 16 && record.sample.raw.len == 4);
	assert_int_equal(record.sample.stack.len, 8);
	assert_true(record_user_register(&record, 4, &value) && value == 0x444);
	assert_false(record_user_register(&record, 2, &value));
	for (size_t len = 0; len < sizeof(words); len++)
		assert_false(
			record_decode(&attr, (struct str){ (const char *)words, len }, &record));
}

TEST(a_count_that_overflows_is_refused)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_CALLCHAIN };
	const uint64_t words[] = { PERF_RECORD_SAMPLE, 1ULL << 61, 0 };
	struct record record;

	assert_false(record_decode(&attr, WORDS(words), &record));
}

TEST(a_lost_record_has_its_count_and_time)
{
	const struct perf_event_attr attr = { .sample_type =
						      PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER,
					      .sample_id_all = 1 };
	const uint64_t words[] = { PERF_RECORD_LOST, 5, 1234, 777, 5 };
	struct record record;
	uint64_t id;

	assert_true(record_decode(&attr, WORDS(words), &record));
	assert_true(record.lost == 1234 && record.time == 777);
	assert_true(record_event_id(attr.sample_type, WORDS(words), &id) && id == 5);
}

TEST(the_queue_sorts_stably_up_to_its_horizon)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME };
	uint64_t last = 0, count = 0;
	struct queue queue = { 0 };
	struct queued *item;

	for (uint64_t arrival = 1; arrival <= 1000; arrival++) {
		const uint64_t words[] = { PERF_RECORD_SAMPLE, arrival, arrival * 7 % 10 };

		queue_add(&queue, queued_new(&attr, WORDS(words)));
	}
	for (; (item = queue_take(&queue, 4)); count++) {
		uint64_t rank = item->record.time << 32 | item->record.sample.ip;

		assert_true(rank > last);
		last = rank;
		free(item);
	}
	assert_int_equal(count, 500);
	queue_free(&queue);
}

TEST(the_pace_slackens_under_loss_and_recovers)
{
	struct pace pace = { 0 };
	uint64_t now = 100 * NS_PER_SECOND, lost = 0;
	struct buf history = { 0 };

	/* One second of losses and eleven of calm, with a look each half second. */
	for (int step = 0; step < 240; step++, now += 50 * NS_PER_MS) {
		lost += step < 20;
		pace.slowdown = pace_advise(&pace, now, lost);
		if (step % 10 == 9)
			put_uint(&history, pace.slowdown);
	}
	assert_put(&history, "244443333222211110000000");
	buf_free(&history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_whole_wherever_the_ring_wraps),
		cmocka_unit_test(a_bad_size_costs_the_rest_of_one_pass),
		cmocka_unit_test(a_head_beyond_the_ring_is_corruption),
		cmocka_unit_test(a_ring_with_little_room_counts_as_full),
		cmocka_unit_test(a_sample_with_every_field_and_each_truncation_of_it),
		cmocka_unit_test(a_count_that_overflows_is_refused),
		cmocka_unit_test(a_lost_record_has_its_count_and_time),
		cmocka_unit_test(the_queue_sorts_stably_up_to_its_horizon),
		cmocka_unit_test(the_pace_slackens_under_loss_and_recovers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
