/* What a file says of the others that describe it. */
#include <libdeflate.h>
#include <lzma.h>
#include <sys/param.h>

#include <pi/elf/sections.h>

enum { CRC_CHUNK = 256 << 10, MINI_SIZE_MAX = 256 << 20 };
#define CRC_SIZE_MAX (16ULL << 30)

bool elf_file_debuglink(const struct elf_file *file, struct buf *name, uint32_t *crc)
{
	struct contents link = elf_file_load_named(file, ".gnu_debuglink");
	struct str text = str_from(link.bytes);
	size_t crc_at = roundup(text.len + 1, sizeof(*crc));
	bool is_valid = text.len && crc_at + sizeof(*crc) <= link.size;

	if (is_valid) {
		buf_add(name, str_basename(text));
		memcpy(crc, link.bytes + crc_at, sizeof(*crc));
	}
	free(link.bytes);
	return is_valid;
}

bool elf_file_has_crc(const struct elf_file *file, uint32_t expected)
{
	uint64_t size = elf_file_size(file), done = 0;
	char *chunk = mem_resize(NULL, CRC_CHUNK, 1);
	uint32_t crc = 0;

	while (done < size && size <= CRC_SIZE_MAX) {
		size_t count = MIN(size - done, CRC_CHUNK);

		if (!elf_file_read_at(file, done, chunk, count))
			break;
		crc = libdeflate_crc32(crc, chunk, count);
		done += count;
	}
	free(chunk);
	return done == size && crc == expected;
}

struct elf_file *elf_file_open_mini(const struct elf_file *file)
{
	struct contents packed = elf_file_load_named(file, ".gnu_debugdata");
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result =
		packed.bytes ? lzma_stream_decoder(&stream, MINI_SIZE_MAX, 0) : LZMA_DATA_ERROR;
	struct buf image = { 0 };

	stream.next_in = (const uint8_t *)packed.bytes;
	stream.avail_in = packed.size;
	while (result == LZMA_OK && image.len < MINI_SIZE_MAX) {
		stream.next_out = (uint8_t *)buf_reserve(&image, packed.size);
		stream.avail_out = image.cap - image.len;
		result = lzma_code(&stream, LZMA_FINISH);
		image.len = stream.total_out;
	}
	lzma_end(&stream);
	free(packed.bytes);
	if (result == LZMA_STREAM_END)
		return elf_file_open_image(image.data, image.len);
	buf_free(&image);
	return NULL;
}
