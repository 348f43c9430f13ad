/* What is parsed out of one field or argument: locations, stacks, names, numbers and secrets. */
#include <pi/base/location.h>
#include <pi/base/number.h>
#include <pi/base/secrets.h>
#include <pi/elf/symbols.h>

#include "fuzz.h"

static struct buf out, scratch;

/* Written again, it must stand for the same place. */
static void rewrite(const struct location *location)
{
	struct build_id id = { 0 };
	struct location again;
	struct buf path = { 0 };

	build_id_parse(location->id, &id);
	location_path(location, &scratch);
	put_location_object(&out, buf_str(&scratch), &id);
	put_location_value(&out, location->value, location->is_file_offset);
	if (location_parse(buf_str(&out), &again)) {
		assert(again.value == location->value);
		assert(again.is_file_offset == location->is_file_offset);
		location_path(&again, &path);
		assert(str_equal(buf_str(&path), buf_str(&scratch)));
	}
	check_field(&out);
	buf_free(&path);
}

/* Any function and file must come back from a source location as they went in. */
static void check_source(struct str text)
{
	struct buf part = { 0 };
	struct location source;
	bool is_parsed;

	put_source_function(&out, "python", text, text);
	put_source_line(&out, 7);
	is_parsed = location_parse(buf_str(&out), &source);
	assert(is_parsed && location_is_source(&source) && source.value == 7);
	put_source_part(&part, source.file);
	assert(str_equal(unescape(buf_str(&part), &scratch), text));
	check_field(&out);
	buf_free(&part);
}

static void fuzz(struct str input)
{
	struct location location = { 0 };
	struct str frame;
	decimal number;

	stack_has_form(input);
	for (struct str rest = input; rest.len;)
		stack_next_frame(&rest, &frame, &location);
	if (location_parse(input, &location) && !location_is_source(&location))
		rewrite(&location);
	stack_take_source(&(struct str){ input.ptr, input.len }, STR("main"), &location);
	check_source(input);

	put_text(&out, input);
	assert(str_equal(unescape(buf_str(&out), &scratch), input));
	check_field(&out);
	put_arguments(&out, input);
	redact_arguments_field(&out, 0);
	check_field(&out);
	put_frame_name(&out, demangle(input, &scratch));
	assert(!str_has(buf_str(&out), ';'));
	check_field(&out);
	for (enum units units = 0; units <= UNITS_SECONDS; units++)
		parse_quantity(input, units, &number);
}
