/* What the fuzz targets share. */
#pragma once

#include <assert.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/escape.h>
#include <pi/base/file.h>

static void fuzz(struct str input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz((struct str){ (const char *)data, size });
	return 0;
}

/* Takes a number from the front of @input, as far as that goes. */
static inline uint64_t take_number(struct str *input, size_t size)
{
	uint64_t number = 0;

	size = MIN(size, input->len);
	if (size)
		memcpy(&number, input->ptr, size);
	*input = str_skip(*input, size);
	return number;
}

static inline void overwrite(int fd, struct str bytes)
{
	bool is_done = !ftruncate(fd, 0) && !lseek(fd, 0, SEEK_SET) && !file_write_all(fd, bytes) &&
		       !lseek(fd, 0, SEEK_SET);

	assert(is_done);
}

/* The same descriptor each time, at the start of @bytes. */
static inline int file_of(struct str bytes)
{
	static int fd;

	if (!fd)
		fd = memfd_create("input", 0);
	overwrite(fd, bytes);
	return fd;
}

/* A target's memory: the struct str at @context, repeated so that any pointer leads into it. */
static inline bool read_repeating(uint64_t address, void *to, size_t size, void *context)
{
	const struct str *memory = context;

	if (!memory->len || address >> 63)
		return false;
	for (size_t done = 0, at, part; done < size; done += part) {
		at = (address + done) % memory->len;
		part = MIN(size - done, memory->len - at);
		memcpy((char *)to + done, memory->ptr + at, part);
	}
	return true;
}

/* Whatever came in, no field may hold a control character or broken UTF-8. */
static inline void assert_printable(struct str field)
{
	for (size_t length; field.len; field = str_skip(field, length)) {
		length = utf8_length(field);
		assert(length && (uint8_t)field.ptr[0] >= ' ' && field.ptr[0] != 0x7f);
		assert(field.ptr[0] != '\xc2' || (uint8_t)field.ptr[1] >= 0xa0);
	}
}

/* Checks what was put in @out, and empties it. */
static inline void check_field(struct buf *out)
{
	assert_printable(buf_str(out));
	out->len = 0;
}
