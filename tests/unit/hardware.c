/*
 * Values from real IBS and PEBS hardware. The registers were published in Linux's commit messages
 * and in its perf-amd-ibs.txt.
 */
#include <pi/source/memory/ibs.h>

#include "unit.h"

enum { CAPS_OLD = 0x3ff, CAPS_ZEN4 = 0xbff, CAPS_ZEN5 = 0x81bff };
static const struct amd_cpu zen2 = { 0x17, 0x31 }, zen3 = { 0x19, 0x01 }, zen4 = { 0x19, 0x11 };

#define RAW(caps, ...) raw(caps, (const uint64_t[7]){ __VA_ARGS__ })

static struct str raw(uint32_t caps, const uint64_t *registers)
{
	static char bytes[60];

	memcpy(mempcpy(bytes, &caps, sizeof(caps)), registers, 56);
	return (struct str){ bytes, sizeof(bytes) };
}

TEST(op_1_a_store_that_hit)
{
	struct ibs_op op;

	assert_true(ibs_decode_op(RAW(CAPS_OLD, 0x0000009e009e8968, 0x000056016b2ea73d, 0xb0002,
				      0x2, 0xc60002, 0x00007f133c319ce0, 0x0000000270485ce0),
				  zen2, &op));
	assert_true(op.period == 10000000 && op.counts_ops && op.count == 158);
	assert_true(op.completion_to_retire == 2 && op.tag_to_retire == 11);
	assert_int_equal(op.data_source, 0x229080144);
	assert_true(op.access.op == ACCESS_STORE && op.access.width == 4 && !op.access.latency);
	assert_true(op.access.ip == 0x56016b2ea73d && op.access.addr == 0x7f133c319ce0);
	assert_true(op.access.phys == 0x270485ce0 && op.page_size == 4096);
}

TEST(op_2_a_store_that_missed)
{
	struct ibs_op op;

	assert_true(ibs_decode_op(RAW(CAPS_ZEN4, 0x000002c30006186a, 0xffffffff8204aea7,
				      0x0000010002550001, 0x13, 0x31960092, 0xff110008a5398920,
				      0x00000008a5398920),
				  zen4, &op));
	assert_true(op.period == 100000 && !op.counts_ops && op.count == 707 && op.is_microcode);
	assert_true(op.completion_to_retire == 1 && op.tag_to_retire == 597);
	assert_int_equal(op.data_source, 0x1e29080024);
	assert_true(op.access.op == ACCESS_STORE && op.access.width == 32 && !op.access.latency);
	assert_true(op.page_size == 2 << 20 && op.outstanding_requests == 12 && !op.access.level);
}

TEST(op_3_a_load_from_another_core)
{
	struct str bytes = RAW(CAPS_ZEN4, 0x0000004500070008, 0, 0x710002, 0x2, 0x000000681d1700a1);
	struct ibs_op op;

	assert_true(ibs_decode_op(bytes, zen4, &op));
	assert_true(op.period == 128 && op.l3_miss_only && op.count == 69);
	assert_true(op.completion_to_retire == 2 && op.tag_to_retire == 113);
	assert_int_equal(op.data_source, 0x83629808042);
	assert_true(op.access.op == ACCESS_LOAD && op.access.width == 8 &&
		    op.access.latency == 104);
	assert_true(op.page_size == 1 << 30 && op.outstanding_requests == 7);
	/* Under erratum 1293 the same registers do not tell the origin. */
	assert_true(ibs_decode_op(bytes, zen3, &op));
	assert_name(op.access.level, "LFB");
	assert_name(op.access.snoop, "-");
	bytes.len--;
	assert_false(ibs_decode_op(bytes, zen4, &op));
}

TEST(fetch_1_and_fetch_2)
{
	struct ibs_fetch fetch;

	assert_true(ibs_decode_fetch(
		RAW(CAPS_OLD, 0x02170007ffffffff, 0x56016b2ead40, 0x115cedfd40), zen2, &fetch));
	assert_true(fetch.period == 1048560 && fetch.count == 1048560 && fetch.latency == 7);
	assert_true(fetch.addr == 0x56016b2ead40 && fetch.phys == 0x115cedfd40);
	assert_true(fetch.is_complete && fetch.is_randomised && fetch.page_size == 4096);
	assert_false(fetch.missed_l1 || fetch.missed_l2 || fetch.missed_l1_tlb ||
		     fetch.missed_l2_tlb);

	assert_true(ibs_decode_fetch(RAW(CAPS_ZEN4, 0x3c1f00c700080008), zen4, &fetch));
	assert_true(fetch.period == 128 && fetch.count == 128 && fetch.latency == 199);
	assert_true(fetch.is_complete && fetch.l3_miss_only && fetch.page_size == 4096);
	assert_true(fetch.missed_op_cache && fetch.missed_l1 && fetch.missed_l2 && fetch.missed_l3);
	assert_false(fetch.missed_l1_tlb || fetch.missed_l2_tlb || fetch.is_randomised);
}

/* Made-up registers, for the words that real machines gave and each other row of the driver's
 * table. */
TEST(registers_give_the_words_that_the_driver_would)
{
	enum {
		VALID = 0x60000,
		LOAD = 0x20001,
		L1_MISS = LOAD | 0x80,
		L2_MISS = L1_MISS | 0x100000
	};
	static const struct {
		uint32_t caps;
		uint64_t data2, data3, word;
	} cases[] = {
		{ CAPS_OLD, 0, 0x1, 0x205080142 },
		{ CAPS_OLD, 3, L1_MISS, 0x429080442 },
		{ CAPS_OLD, 2, L2_MISS, 0x81629808842 },
		{ CAPS_OLD, 2, L2_MISS | 4, 0x81649808842 },
		{ CAPS_OLD, 3, L2_MISS, 0x1a29081042 },
		{ CAPS_OLD, 3, L2_MISS | 4, 0x1a49081042 },
		{ CAPS_ZEN4, 1, L2_MISS, 0x629800842 },
		{ CAPS_ZEN4, 0x21, L2_MISS, 0x629080842 },
		{ CAPS_OLD, 4, L2_MISS, 0x103629090042 },
		{ CAPS_ZEN4, 5, L2_MISS, 0x103629810042 },
		{ CAPS_OLD, 0x13, L2_MISS, 0x103a29082042 },
		{ CAPS_ZEN4, 6, L2_MISS, 0x1c29080002 },
		{ CAPS_ZEN4, 0x40, L2_MISS, 0x1229080002 },
		{ CAPS_OLD, 7, L2_MISS | 0x4000, 0x14290a0042 },
		{ CAPS_OLD, 0, LOAD | 0x4000, 0x10290c0042 },
		{ CAPS_OLD, 0, LOAD | 0x800c, 0x252080142 },
		{ CAPS_ZEN5, 0, LOAD, 0x205080142 },
	};
	struct ibs_op op;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(ibs_decode_op(
			RAW(cases[i].caps, VALID, 0, 0, cases[i].data2, cases[i].data3), zen4,
			&op));
		assert_int_equal(op.data_source, cases[i].word);
	}
	assert_false(ibs_decode_op(RAW(CAPS_OLD, 0x20000, 0, 0, 0, LOAD), zen4, &op));
}

TEST(data_source_words)
{
	static const struct {
		uint64_t word;
		const char *meaning; /* op, level, tlb, snoop, lock */
	} cases[] = {
		{ 0, "- - - - -" },
		{ 0x1e05080021, "- - - - -" },
		{ 0x5080021, "- - - - -" },
		{ 0x229080142, "load L1 L1 - -" },
		{ 0x229080144, "store L1 L1 - -" },
		{ 0x205080142, "load L1 - - -" },
		{ 0x205080144, "store L1 - - -" },
		{ 0x429080442, "load L2 L1 - -" },
		{ 0x81629808842, "load peer-cache L1 hitm -" },
		{ 0x81649808842, "load peer-cache L2 hitm -" },
		{ 0x83629808042, "load peer-cache L1 hitm -" },
		{ 0x1a29081042, "load RAM L1 - -" },
		{ 0x1a49081042, "load RAM L2 - -" },
		{ 0x629800842, "load L3 L1 hitm -" },
		{ 0x1e29080024, "store - L1 - -" },
		{ 0x29808042, "load remote-cache L1 hitm -" },
		{ 0x103a29082042, "load remote-RAM L1 - -" },
		{ 0x68100142, "load L1 hit none 0" },
		{ 0x6a100142, "load L1 hit none 1" },
		{ 0x10268100142, "load L1 hit none 0" },
		{ 0x11868100242, "load LFB hit none 0" },
		{ 0x10468100442, "load L2 hit none 0" },
		{ 0x10668100842, "load L3 hit none 0" },
		{ 0x10650100842, "load L3 miss none 0" },
		{ 0x668100882, "load L3-miss hit none 0" },
		{ 0x2668102042, "load remote-RAM hit none 0" },
	};
	struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct access access = { 0 };

		access_from_data_source(&access, cases[i].word);
		const char *const parts[] = { access_op_name(access.op), access.level, access.tlb,
					      access.snoop };

		for (size_t part = 0; part < ARRAY_SIZE(parts); part++)
			buf_printf(&text, "%s ", parts[part] ? parts[part] : "-");
		buf_add_char(&text, "-01"[access.lock]);
		assert_put(&text, cases[i].meaning);
	}
	buf_free(&text);
}

TEST(periods)
{
	assert_int_equal(ibs_valid_period(1), 144);
	assert_int_equal(ibs_valid_period(1001), 992);
	assert_int_equal(ibs_valid_period(100000), 100000);
	assert_int_equal(ibs_valid_period(100001), 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(op_1_a_store_that_hit),
		cmocka_unit_test(op_2_a_store_that_missed),
		cmocka_unit_test(op_3_a_load_from_another_core),
		cmocka_unit_test(fetch_1_and_fetch_2),
		cmocka_unit_test(registers_give_the_words_that_the_driver_would),
		cmocka_unit_test(data_source_words),
		cmocka_unit_test(periods),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
