/* Reading little-endian data that may be malformed. Past the end, everything reads as 0. */
#pragma once

#include <stdint.h>

#include <pi/str.h>

struct scan {
	const uint8_t *at, *end;
	bool has_failed;
};

static inline size_t scan_left(const struct scan *scan)
{
	return (size_t)(scan->end - scan->at);
}

static inline void scan_fail(struct scan *scan)
{
	scan->at = scan->end;
	scan->has_failed = true;
}

static inline bool scan_skip(struct scan *scan, uint64_t count)
{
	if (count > scan_left(scan)) {
		scan_fail(scan);
		return false;
	}
	scan->at += count;
	return true;
}

static inline struct scan scan_from(struct str bytes, uint64_t offset)
{
	const uint8_t *start = (const uint8_t *)(bytes.ptr ? bytes.ptr : "");
	struct scan scan = { start, start + bytes.len, false };

	scan_skip(&scan, offset);
	return scan;
}

/* Takes the next @count bytes as a scan of their own. */
static inline struct scan scan_part(struct scan *scan, uint64_t count)
{
	const uint8_t *start = scan->at;

	return scan_skip(scan, count) ? (struct scan){ start, scan->at, scan->has_failed } : *scan;
}

/* @size is at most 8. */
static inline uint64_t scan_uint(struct scan *scan, size_t size)
{
	const uint8_t *start = scan->at;
	uint64_t value = 0;

	if (size && scan_left(scan) >= sizeof(value)) {
		memcpy(&value, start, sizeof(value));
		scan->at += size;
		return value & UINT64_MAX >> (64 - 8 * size);
	}
	if (scan_skip(scan, size))
		memcpy(&value, start, size);
	return value;
}

static inline uint8_t scan_byte(struct scan *scan)
{
	return scan_skip(scan, 1) ? scan->at[-1] : 0;
}

static inline uint64_t scan_leb(struct scan *scan, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = scan_byte(scan);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && (byte & 0x40) ? value | UINT64_MAX << shift << 7 : value;
	}
	scan_fail(scan);
	return 0;
}

static inline uint64_t scan_uleb(struct scan *scan)
{
	return scan_leb(scan, false);
}

/* NULL if it does not end. */
static inline const char *scan_string(struct scan *scan)
{
	const char *text = (const char *)scan->at;

	return scan_skip(scan, strnlen(text, scan_left(scan)) + 1) ? text : NULL;
}

/* Entry @index of a table at @base. */
static inline bool table_entry(struct str bytes, uint64_t base, uint64_t index, size_t size,
			       uint64_t *value)
{
	struct scan scan = scan_from(bytes, base);

	scan_skip(&scan, index <= bytes.len ? index * size : UINT64_MAX);
	*value = scan_uint(&scan, size);
	return !scan.has_failed;
}
