/* Putting an index together in memory. What is added twice is kept once. */
#include <sys/param.h>

#include <pi/base/hash.h>
#include <pi/base/varint.h>

#include "format.h"

struct known_call {
	struct saved_call call;
	uint32_t offset;
};

struct index_writer {
	struct buf parts[PARTS];
	struct dict names, paths; /* to the number of each */
	VEC(struct known_call) calls;
	struct key_index call_index;
	struct {
		struct step last;
		size_t count;
	} tables[TABLES];
	struct buf key, demangled;
};

#define BYTES_OF(pointer) ((struct str){ (const char *)(pointer), sizeof(*(pointer)) })

struct index_writer *index_writer_new(void)
{
	struct index_writer *writer = mem_zalloc(sizeof(*writer));

	buf_fill(&writer->parts[PART_CALLS], '\0', INDEX_NO_CALL + 1);
	buf_add_char(&writer->parts[PART_PATHS], '\0');
	buf_add_char(&writer->parts[PART_LINKED_NAMES], '\0');
	return writer;
}

static uint32_t add_text(struct buf *part, struct str text)
{
	size_t offset = part->len;

	buf_add(part, text);
	buf_add_char(part, '\0');
	return (uint32_t)offset;
}

static void pad(struct buf *bytes, size_t alignment)
{
	buf_fill(bytes, '\0', roundup(bytes->len, alignment) - bytes->len);
}

static uint32_t *number_of(struct dict *known, struct str key)
{
	return (uint32_t *)dict_enter(known, key, sizeof(uint32_t))->value;
}

uint32_t index_add_name(struct index_writer *writer, struct str shown, struct str linked)
{
	uint32_t *number, linked_number;

	writer->key.len = 0;
	add_text(&writer->key, linked);
	buf_add(&writer->key, str_equal(shown, linked) ? STR("") : shown);
	number = number_of(&writer->names, buf_str(&writer->key));
	if (*number)
		return *number;
	shown = demangle(shown, &writer->demangled);
	linked_number =
		str_equal(shown, linked) ? 0 : add_text(&writer->parts[PART_LINKED_NAMES], linked);
	buf_add(&writer->parts[PART_NAMES], BYTES_OF(&linked_number));
	return *number = add_text(&writer->parts[PART_NAMES], shown);
}

uint32_t index_add_path(struct index_writer *writer, struct str path)
{
	uint32_t *number = number_of(&writer->paths, path);

	if (!*number) {
		pad(&writer->parts[PART_PATHS], PATH_ALIGNMENT);
		*number = add_text(&writer->parts[PART_PATHS], path) / PATH_ALIGNMENT;
	}
	return *number;
}

static struct str call_at(const void *writer, size_t number)
{
	return BYTES_OF(&((const struct index_writer *)writer)->calls.at[number].call);
}

uint32_t index_add_call(struct index_writer *writer, const struct saved_call *call)
{
	struct buf *part = &writer->parts[PART_CALLS];
	uint32_t offset = (uint32_t)part->len;
	size_t number = key_index_enter(&writer->call_index, BYTES_OF(call), call_at, writer,
					writer->calls.len);

	if (number < writer->calls.len)
		return writer->calls.at[number].offset;
	vec_push(&writer->calls, (struct known_call){ *call, offset });
	put_varint(part, call->caller == INDEX_NO_CALL ? 0 : offset - call->caller);
	put_varint(part, call->name);
	put_varint(part, call->path);
	put_varint(part, call->line);
	return offset;
}

static void add_step(struct index_writer *writer, enum table table, struct step step)
{
	struct buf *steps = &writer->parts[PART_STEPS + table];
	struct step last = writer->tables[table].last;

	if (!memcmp(step.values, last.values, sizeof(step.values)))
		return;
	if (!(writer->tables[table].count++ % BLOCK_STEPS)) {
		struct block block = { step.address, steps->len };

		buf_add(&writer->parts[PART_BLOCKS + table], BYTES_OF(&block));
		last = (struct step){ .address = step.address };
	}
	put_varint(steps, step.address - last.address);
	for (size_t i = 0; i < values_in(table); i++) {
		uint32_t change = step.values[i] - last.values[i];

		/* The sign goes in the lowest bit, so that a small fall is a small number. */
		put_varint(steps, change << 1 ^ -(change >> 31));
	}
	writer->tables[table].last = step;
}

void index_set_holder(struct index_writer *writer, uint64_t address,
		      const struct saved_holder *holder)
{
	struct buf *part = &writer->parts[PART_HOLDERS];
	uint32_t number;

	if (holder &&
	    (!part->len ||
	     !str_equal(str_skip(buf_str(part), part->len - sizeof(*holder)), BYTES_OF(holder))))
		buf_add(part, BYTES_OF(holder));
	number = holder ? (uint32_t)(part->len / sizeof(*holder)) : 0;
	add_step(writer, TABLE_HOLDERS, (struct step){ address, { number, 0 } });
}

void index_set_line(struct index_writer *writer, uint64_t address, uint32_t path, uint32_t line)
{
	add_step(writer, TABLE_LINES, (struct step){ address, { path, line } });
}

void index_set_call(struct index_writer *writer, uint64_t address, uint32_t call)
{
	add_step(writer, TABLE_CALLS, (struct step){ address, { call, 0 } });
}

bool index_writer_finish(struct index_writer *writer, const struct elf_file *object,
			 struct index_traits traits, struct buf *bytes)
{
	struct header *header = mem_zalloc(sizeof(*header));
	bool is_small_enough = true;

	vec_foreach(segment, &object->segments) {
		struct saved_segment saved = { segment->address, segment->memory_size,
					       segment->is_code };

		buf_add(&writer->parts[PART_SEGMENTS], BYTES_OF(&saved));
	}
	memcpy(header->magic, INDEX_MAGIC, sizeof(header->magic));
	header->has_symtab = traits.has_symtab;
	header->has_debug = traits.has_debug;
	header->id = object->id;
	buf_fill(bytes, '\0', sizeof(*header));
	for (enum part part = 0; part < PARTS; part++) {
		pad(bytes, PART_ALIGNMENT);
		header->parts[part].offset = bytes->len;
		header->parts[part].size = writer->parts[part].len;
		is_small_enough &= writer->parts[part].len < UINT32_MAX;
		buf_add(bytes, buf_str(&writer->parts[part]));
		buf_free(&writer->parts[part]);
	}
	memcpy(bytes->data, header, sizeof(*header));
	dict_clear(&writer->names, NULL);
	dict_clear(&writer->paths, NULL);
	key_index_drop(&writer->call_index);
	vec_free(&writer->calls);
	buf_free(&writer->key);
	buf_free(&writer->demangled);
	free(writer);
	free(header);
	return is_small_enough;
}
