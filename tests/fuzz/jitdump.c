/* A jitdump that comes in two pieces. Every word in it is looked up as an address. */
#include "../../common/runtime/generated/jitdump.h"
#include "fuzz.h"

static void look_up_each_word(struct jitdump *dump, struct str input)
{
	for (; input.len; input = str_skip(input, 1)) {
		uint64_t address = take_number(&(struct str){ input.ptr, input.len }, 8);
		struct generated_function found;

		if (!jitdump_find(dump, address, &found))
			continue;
		assert(found.extent.start <= address && address < found.extent.end);
		assert_printable(found.label);
		assert(!str_has(found.label, ';'));
	}
}

static void fuzz(struct str input)
{
	struct jitdump dump = { 0 };

	buf_add(&dump.unread, (struct str){ input.ptr, input.len / 2 });
	jitdump_advance(&dump, UINT32_MAX);
	buf_add(&dump.unread, str_skip(input, input.len / 2));
	jitdump_advance(&dump, UINT64_MAX);
	look_up_each_word(&dump, input);
	jitdump_free(&dump);
}
