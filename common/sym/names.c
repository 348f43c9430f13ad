/* Names as fields and as frames. */
#include <pi/escape.h>
#include <pi/number.h>
#include <pi/sym.h>

/* "[libfoo.so+0x1230]", which is no location. */
static void put_unnamed(struct buf *out, struct str object, uint64_t value, bool is_file_offset)
{
	buf_add_char(out, '[');
	if (str_starts(object, "[") && str_ends(object, "]"))
		object = (struct str){ object.ptr + 1, object.len - 2 };
	buf_add(out, object);
	put_location_value(out, value, is_file_offset);
	buf_add_char(out, ']');
}

static bool put_name_with(struct buf *out, const struct spot *spot,
			  void (*put)(struct buf *, struct str))
{
	struct address_range function;
	struct symbol symbol;

	if (!spot->file)
		return false;
	if (elf_file_symbol(spot->file, spot->address, &symbol))
		put(out, symbol.name);
	else if (elf_file_frame_range(spot->file, spot->address, &function))
		put_unnamed(out, spot->object, function.start, false);
	else
		return false;
	return true;
}

void put_spot_name(struct buf *out, const struct spot *spot)
{
	put_name_with(out, spot, put_text);
}

bool spot_is_code(const struct spot *spot)
{
	const struct elf_segment *segment;
	struct symbol symbol;

	if (!spot->file)
		return false;
	if (elf_file_symbol(spot->file, spot->address, &symbol))
		return symbol.is_code;
	segment = elf_file_segment(spot->file, spot->address);
	return segment && segment->is_code;
}

void put_stack_names(struct buf *out, struct symbolizer *symbolizer, struct str stack)
{
	struct location frame = { 0 };

	while (stack.len) {
		struct spot spot;
		struct str text;

		if (stack_next_frame(&stack, &text, &frame)) {
			spot = spot_of_location(symbolizer, &frame);
			if (!put_name_with(out, &spot, put_frame_name))
				put_unnamed(out, spot.object, frame.value, frame.is_file_offset);
		} else {
			buf_add(out, text);
		}
		buf_fill(out, ';', stack.len != 0);
	}
}
