/*
 * Follows CPython's frames in a thread that is not running. It is compiled both into the BPF
 * program and into the runtime, so it has no loop over the target's data, and masks every offset
 * that it indexes by. The file that includes it defines python_peek().
 */
#pragma once

#include <stdbool.h>

#include <pi/runtime/python-records.h>

#define PYTHON_INLINE static inline __attribute__((always_inline))

/* No more of an object than this is read at once. */
enum { PYTHON_BLOCK_MAX = 255, PYTHON_TEXT_MAX = 1 << 20 };

struct python_text {
	__u64 object, data;
	__u32 size, width;
};

struct python_reader {
	struct python_layout layout;
	void *context;
	__u64 frame;  /* the next to be read, or 0 at the end */
	__u64 cframe; /* in 3.11, the mark of its call of the interpreter */

	/* The code object that was read last. */
	__u64 code, stamp, file_hash, bytecode_copies;
	__u32 first_line;
	struct python_text texts[PYTHON_TEXTS];

	union {
		__u64 words[(PYTHON_BLOCK_MAX + 1) / 8];
		__u32 ints[(PYTHON_BLOCK_MAX + 1) / 4];
		__u8 bytes[PYTHON_BLOCK_MAX + 1];
	} block;
};

/* Reads exactly @size bytes of the target, or returns false. */
static bool python_peek(struct python_reader *reader, __u64 address, void *to, __u32 size);

/* Returns 0 if the word cannot be read. */
PYTHON_INLINE __u64 python_word(struct python_reader *reader, __u64 address)
{
	__u64 word = 0;

	return python_peek(reader, address, &word, sizeof(word)) ? word : 0;
}

PYTHON_INLINE bool python_read_block(struct python_reader *reader, __u64 address, __u32 size)
{
	return python_peek(reader, address, &reader->block, size & PYTHON_BLOCK_MAX);
}

PYTHON_INLINE __u64 python_block_word(const struct python_reader *reader, __u32 offset)
{
	return reader->block.words[(offset & PYTHON_BLOCK_MAX) / 8];
}

PYTHON_INLINE __u32 python_block_int(const struct python_reader *reader, __u32 offset)
{
	return reader->block.ints[(offset & PYTHON_BLOCK_MAX) / 4];
}

PYTHON_INLINE __u64 python_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* Finds the characters of the str @text, whose start is in the block. False if it is no str. */
PYTHON_INLINE bool python_locate_str(struct python_reader *reader, struct python_text *text)
{
	enum { KIND = 7, IS_COMPACT = 8, IS_ASCII = 16 };
	const struct python_layout *layout = &reader->layout;
	__u64 length = python_block_word(reader, layout->str_length);
	__u32 flags = python_block_int(reader, layout->str_state) >> layout->str_kind_shift;

	text->width = flags & KIND;
	text->size = (__u32)length * text->width;
	text->data = !(flags & IS_COMPACT)
			     ? python_word(reader, text->object + layout->unicode_data)
		     : flags & IS_ASCII ? text->object + layout->ascii_data
					: text->object + layout->unicode_data;
	return length <= PYTHON_TEXT_MAX &&
	       (text->width == 1 || text->width == 2 || text->width == 4);
}

/* Hashes a str by its size and its end, where names and paths differ most. 0 if that fails. */
PYTHON_INLINE __u64 python_hash_str(struct python_reader *reader, struct python_text *text)
{
	enum { TAIL = 32 };
	__u32 at = reader->layout.ascii_data, size;
	/* Most are short and follow their header, so that one read has it all. */
	bool has_read_ahead = python_read_block(reader, text->object, at + TAIL);
	__u64 hash;

	if ((!has_read_ahead && !python_read_block(reader, text->object, at)) ||
	    !python_locate_str(reader, text))
		return 0;
	hash = text->size;
	size = text->size < TAIL ? text->size : TAIL;
	if (!has_read_ahead || text->size > TAIL || text->data != text->object + at) {
		if (!python_read_block(reader, text->data + text->size - size, size))
			return 0;
		at = 0;
	}
	for (__u32 i = 0; i < TAIL && i < size; i += 8)
		hash = python_mix(hash, python_block_word(reader, at + i)
						<< (size - i < 8 ? 64 - 8 * (size - i) : 0));
	return hash | 1;
}

/* Makes @code the reader's code object, and works out its stamp. */
PYTHON_INLINE bool python_read_code(struct python_reader *reader, __u64 code)
{
	enum { VERSION_AFTER_FIRST_LINE = 24 };
	const struct python_layout *layout = &reader->layout;
	struct python_text *texts = reader->texts;
	__u64 earlier_file = texts[PYTHON_FILE].object, hash, name_hash;
	__u32 version;

	if (code == reader->code)
		return code;
	if (!python_read_block(reader, code, layout->code_size))
		return false;
	reader->code = code;
	reader->first_line = python_block_int(reader, layout->first_line);
	reader->bytecode_copies = python_block_word(reader, layout->bytecode_copies);
	texts[PYTHON_NAME].object = python_block_word(reader, layout->name);
	texts[PYTHON_FILE].object = python_block_word(reader, layout->file);
	texts[PYTHON_LINES].object = python_block_word(reader, layout->lines);
	/* The first member after the object's header is its size, or before 3.11 its arguments. */
	hash = python_mix(python_mix(code, 0), python_block_word(reader, layout->bytes_length));
	for (int kind = 0; kind < PYTHON_TEXTS; kind++)
		hash = python_mix(hash, texts[kind].object);
	hash = python_mix(hash, reader->first_line);
	reader->stamp = hash << 32;
	/* From 3.12 code objects are numbered, until the numbers run out. */
	version = python_block_int(reader, layout->first_line + VERSION_AFTER_FIRST_LINE);
	if (layout->minor >= 12 && version) {
		reader->stamp |= version;
		reader->file_hash = 0;
		return true;
	}
	if (texts[PYTHON_FILE].object != earlier_file || !reader->file_hash)
		reader->file_hash = python_hash_str(reader, &texts[PYTHON_FILE]);
	name_hash = python_hash_str(reader, &texts[PYTHON_NAME]);
	if (name_hash && reader->file_hash)
		reader->stamp |=
			(__u32)python_mix(python_mix(hash, name_hash), reader->file_hash) | 1;
	return true;
}

/* Forgets the last code object. Call it whenever the target may have run since that was read. */
PYTHON_INLINE void python_forget_code(struct python_reader *reader)
{
	reader->code = reader->file_hash = 0;
}

/* Turns to the newest frame of the thread state at @thread. Returns false if it has none. */
PYTHON_INLINE bool python_begin_thread(struct python_reader *reader, __u64 thread)
{
	__u32 minor = reader->layout.minor;

	reader->frame = reader->cframe = python_word(reader, thread + reader->layout.newest_frame);
	/* These two point to a _PyCFrame on the C stack, which has the frame. */
	if (minor == 11 || minor == 12)
		reader->frame = python_word(reader, reader->cframe + (minor == 11 ? 8 : 0));
	return reader->frame;
}

/* In 3.11, leaves a call of the interpreter. Returns false if that was still being set up. */
PYTHON_INLINE bool python_leave_cframe(struct python_reader *reader)
{
	enum { CURRENT_FRAME = 8, PREVIOUS = 16 };

	reader->cframe = python_word(reader, reader->cframe + PREVIOUS);
	return python_word(reader, reader->cframe + CURRENT_FRAME) == reader->frame;
}

/* Reads the reader's frame into @entry, and turns to the one before. False if it makes no sense. */
PYTHON_INLINE bool python_read_frame(struct python_reader *reader, struct python_entry *entry)
{
	enum { OWNED_BY_INTERPRETER = 3, TAG_BITS = 3 };
	const struct python_layout *layout = &reader->layout;
	__u64 frame = reader->frame, code, position, bytecode;
	__u32 copy;
	__u8 mark;

	if (!python_read_block(reader, frame, layout->frame_size))
		return false;
	reader->frame = python_block_word(reader, layout->older_frame);
	code = python_block_word(reader, layout->frame_code) & ~(__u64)TAG_BITS;
	position = python_block_word(reader, layout->position);
	mark = reader->block.bytes[layout->entry_mark & PYTHON_BLOCK_MAX];
	copy = layout->copy_index ? python_block_int(reader, layout->copy_index) : 0;
	*entry = (struct python_entry){ 0 };
	if (layout->minor >= 12 && mark >= OWNED_BY_INTERPRETER) {
		entry->anchor = frame;
		return true;
	}
	if (!python_read_code(reader, code))
		return false;
	entry->code = code;
	entry->stamp = reader->stamp;
	if (layout->minor <= 10) {
		entry->position = (__s64)(__s32)position * (layout->minor == 10 ? 2 : 1);
		entry->anchor = PYTHON_ANCHOR_UNKNOWN;
		return true;
	}
	/* The copies are an array of pointers, after its length. */
	bytecode = copy ? python_word(reader, reader->bytecode_copies + 8 + 8 * (__u64)copy)
			: code + layout->bytecode;
	entry->position = (__s64)(position - bytecode);
	if (layout->minor != 11 || !mark)
		return true;
	entry->anchor = reader->cframe;
	return python_leave_cframe(reader);
}

/*
 * Finds the texts of the reader's code object, and fills in @code but for its time. Returns false
 * if they cannot be found.
 */
PYTHON_INLINE bool python_describe_code(struct python_reader *reader, struct python_code *code)
{
	struct python_text *lines = &reader->texts[PYTHON_LINES];
	const struct python_layout *layout = &reader->layout;
	__u64 length = 0;

	if (!python_peek(reader, lines->object + layout->bytes_length, &length, sizeof(length)) ||
	    length > PYTHON_TEXT_MAX)
		return false;
	*lines = (struct python_text){ lines->object, lines->object + layout->bytes_data,
				       (__u32)length, 1 };
	code->head.kind = PYTHON_CODE;
	code->head.size = sizeof(*code);
	code->stamp = reader->stamp;
	code->first_line = reader->first_line;
	for (int kind = 0; kind < PYTHON_TEXTS; kind++) {
		struct python_text *text = &reader->texts[kind];

		if (text != lines &&
		    !(python_read_block(reader, text->object, layout->ascii_data) &&
		      python_locate_str(reader, text)))
			return false;
		code->size[kind] = text->size;
		code->width[kind] = text->width;
		code->head.size += text->size;
	}
	return true;
}
