#include <pi/base/escape.h>
#include <pi/base/hash.h>
#include <pi/base/location.h>
#include <pi/base/number.h>
#include <pi/ring/pmu.h>

#include "unit.h"

static struct buf out, scratch;

TEST(any_bytes_survive_as_a_field)
{
	static const char alphabet[] = "\\\t\n\r-x2d\x1b\x7f\xc2\x9b\xc3\xa9\xe2\x82\xac\xf0\xff";

	for (int round = 0; round < 100000; round++) {
		char bytes[8];
		struct str text = { bytes, 1 + random_below(sizeof(bytes)) };

		for (size_t i = 0; i < text.len; i++)
			bytes[i] = alphabet[random_below(sizeof(alphabet))];
		out.len = 0;
		put_text(&out, text);
		assert_false(field_is_unknown(buf_str(&out)));
		assert_int_equal(strcspn(buf_text(&out), "\t\n\r\x1b\x7f\xff"), out.len);
		assert_true(str_equal(unescape(buf_str(&out), &scratch), text));
	}
	out.len = 0;
}

TEST(only_valid_printable_utf8_is_left_alone)
{
	put_name(&out, "é€😀 \xc2\x9b \xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82");
	assert_put(&out,
		   "é€😀 \\xc2\\x9b \\xc0\\x80 \\xed\\xa0\\x80 \\xf4\\x90\\x80\\x80 \\xe2\\x82");
}

TEST(numbers_at_their_limits)
{
	uint64_t value;
	int64_t signed_value;

	put_uint(&out, UINT64_MAX);
	assert_put(&out, "18446744073709551615");
	put_int(&out, INT64_MIN);
	assert_put(&out, "-9223372036854775808");
	put_hex(&out, 0);
	put_hex(&out, UINT64_MAX);
	assert_put(&out, "0x00xffffffffffffffff");
	put_seconds(&out, 1000001999);
	assert_put(&out, "1.000001");
	put_decimal_exact(&out, UINT64_MAX * DECIMAL_ONE * 10);
	assert_put(&out, "184467440737095516150");
	assert_false(parse_uint(STR("18446744073709551616"), &value));
	assert_false(parse_hex(STR("0x10000000000000000"), &value));
	assert_false(parse_hex(STR("0x"), &value));
	assert_false(parse_int(STR("9223372036854775808"), &signed_value));
	assert_true(parse_int(STR("-9223372036854775808"), &signed_value));
}

TEST(quantities)
{
	static const struct {
		const char *text;
		enum units units;
		const char *value;
	} cases[] = {
		{ "100M", UNITS_BYTES, "104857600" },
		{ "1.5GiB", UNITS_BYTES, "1610612736" },
		{ "2kB", UNITS_BYTES, "2048" },
		{ "2k", UNITS_COUNT, "2000" },
		{ "20ms", UNITS_SECONDS, "0.02" },
		{ ".5m", UNITS_SECONDS, "30" },
		{ "5s", UNITS_BYTES, "" },
		{ "5M", UNITS_SECONDS, "" },
		{ "5m", UNITS_COUNT, "" },
		{ "M", UNITS_BYTES, "" },
		{ "1,5", UNITS_COUNT, "" },
		{ "99999999999T", UNITS_BYTES, "" },
	};
	decimal value;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (parse_quantity(str_from(cases[i].text), cases[i].units, &value))
			put_decimal_exact(&out, value);
		assert_put(&out, cases[i].value);
	}
}

TEST(a_location_is_parsed_from_the_right)
{
	const char *path = "/a+0x1/b@c;d%40\t:0x2";
	struct build_id id = { 2, { 0xab, 0x01 } }, parsed;
	struct location location;

	put_location_object(&out, str_from(path), &id);
	put_location_value(&out, 0x1230, false);
	assert_true(location_parse(buf_str(&out), &location));
	location_path(&location, &scratch);
	assert_put(&scratch, path);
	assert_true(build_id_parse(location.id, &parsed) && build_id_equal(&parsed, &id));
	assert_int_equal(location.value, 0x1230);
	assert_put(&out, "/a+0x1/b%40c%3Bd%2540\\t:0x2@ab01+0x1230");
	assert_false(location_parse(STR("[libfoo.so+0x1230]"), &location));
	assert_false(location_parse(STR("+0x10"), &location));
	assert_false(location_parse(STR("0x10"), &location));
}

TEST(an_idmap_agrees_with_an_array)
{
	static char values[300];
	bool present[ARRAY_SIZE(values)] = { false };
	struct idmap map = { 0 };

	for (int round = 0; round < 200000; round++) {
		size_t key = random_below(ARRAY_SIZE(values));
		bool adds = random_below(2);
		void *old = adds ? idmap_put(&map, key, &values[key]) : idmap_remove(&map, key);

		assert_ptr_equal(old, present[key] ? &values[key] : NULL);
		present[key] = adds;
	}
	idmap_clear(&map, NULL);
}

TEST(cpu_lists)
{
	struct cpus cpus = { 0 };

	assert_true(cpus_parse(STR("0-11,16-27\n"), &cpus));
	assert_int_equal(cpus.len, 24);
	assert_true(cpus_has(&cpus, 11) && !cpus_has(&cpus, 12) && cpus_has(&cpus, 27));
	assert_false(cpus_parse(STR("3-1"), &cpus));
	assert_false(cpus_parse(STR("0-"), &cpus));
	vec_free(&cpus);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_survive_as_a_field),
		cmocka_unit_test(only_valid_printable_utf8_is_left_alone),
		cmocka_unit_test(numbers_at_their_limits),
		cmocka_unit_test(quantities),
		cmocka_unit_test(a_location_is_parsed_from_the_right),
		cmocka_unit_test(an_idmap_agrees_with_an_array),
		cmocka_unit_test(cpu_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
