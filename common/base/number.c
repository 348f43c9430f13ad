#include <pi/base/number.h>

enum { DECIMAL_PLACES = 9 };

static const char hex_digits[] = "0123456789abcdef";

static void put_padded(struct buf *out, uint64_t value, unsigned int width)
{
	char digits[20], *end = digits + sizeof(digits), *start = end;

	do
		*--start = (char)('0' + value % 10);
	while ((value /= 10) || end - start < width);
	buf_add(out, str_between(start, end));
}

void put_uint(struct buf *out, uint64_t value)
{
	put_padded(out, value, 1);
}

void put_int(struct buf *out, int64_t value)
{
	if (value < 0)
		buf_add_char(out, '-');
	put_uint(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void put_hex(struct buf *out, uint64_t value)
{
	size_t digits = (67 - __builtin_clzll(value | 1)) / 4;
	char *to = buf_reserve(out, digits + 2);

	to[0] = '0';
	to[1] = 'x';
	for (size_t i = digits; i; i--, value >>= 4)
		to[i + 1] = hex_digits[value & 15];
	out->len += digits + 2;
}

void put_hex_bytes(struct buf *out, const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buf_add_char(out, hex_digits[bytes[i] >> 4]);
		buf_add_char(out, hex_digits[bytes[i] & 15]);
	}
}

void put_decimal(struct buf *out, decimal value, unsigned int places)
{
	const uint64_t ten_to_19 = 10000000000000000000ULL;
	decimal whole;

	if (value < 0) {
		buf_add_char(out, '-');
		value = -value;
	}
	whole = value / DECIMAL_ONE;
	if (whole >= ten_to_19) {
		put_uint(out, (uint64_t)(whole / ten_to_19));
		put_padded(out, (uint64_t)(whole % ten_to_19), 19);
	} else {
		put_uint(out, (uint64_t)whole);
	}
	if (places) {
		buf_add_char(out, '.');
		put_padded(out, (uint64_t)(value - whole * DECIMAL_ONE), DECIMAL_PLACES);
		out->len -= DECIMAL_PLACES - places;
	}
}

void put_decimal_exact(struct buf *out, decimal value)
{
	put_decimal(out, value, DECIMAL_PLACES);
	while (out->data[out->len - 1] == '0')
		out->len--;
	out->len -= out->data[out->len - 1] == '.';
}

void put_name_or_number(struct buf *out, const char *const *names, size_t count, uint64_t value)
{
	if (value < count && names[value])
		buf_add_text(out, names[value]);
	else
		put_uint(out, value);
}

void put_seconds(struct buf *out, int64_t nanoseconds)
{
	put_decimal(out, nanoseconds, 6);
}

bool parse_uint(struct str text, uint64_t *value)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < text.len; i++) {
		unsigned int digit = (uint8_t)text.ptr[i] - (unsigned int)'0';

		/* Nineteen digits always fit. */
		if (digit > 9 || (i >= 19 && sum > (UINT64_MAX - digit) / 10))
			return false;
		sum = sum * 10 + digit;
	}
	*value = sum;
	return text.len;
}

bool parse_int(struct str text, int64_t *value)
{
	bool negative = str_strip_prefix(&text, "-");
	uint64_t magnitude;

	return parse_uint(text, &magnitude) &&
	       !__builtin_mul_overflow(magnitude, negative ? -1 : 1, value);
}

static bool has_hex_prefix(struct str text)
{
	return text.len > 2 && text.ptr[0] == '0' && (text.ptr[1] | 0x20) == 'x';
}

bool parse_hex(struct str text, uint64_t *value)
{
	uint64_t sum = 0;

	for (size_t i = has_hex_prefix(text) ? 2 : 0; i < text.len; i++) {
		int digit = hex_digit(text.ptr[i]);

		if (digit < 0 || sum >> 60)
			return false;
		sum = sum << 4 | digit;
	}
	*value = sum;
	return text.len;
}

bool parse_uint_or_hex(struct str text, uint64_t *value)
{
	return has_hex_prefix(text) ? parse_hex(text, value) : parse_uint(text, value);
}

bool parse_decimal(struct str text, decimal *value)
{
	uint64_t whole = 0, fraction = 0, place = NS_PER_SECOND;
	struct str digits;
	bool negative;

	if (parse_uint(text, &whole)) {
		*value = whole * DECIMAL_ONE;
		return true;
	}
	negative = str_strip_prefix(&text, "-");
	digits = str_cut(&text, '.');
	if (digits.len ? !parse_uint(digits, &whole) : !text.len)
		return false;
	for (size_t i = 0; i < text.len; i++) {
		if (!is_digit(text.ptr[i]))
			return false;
		place /= 10;
		fraction += place * (text.ptr[i] - '0');
	}
	*value = (whole * DECIMAL_ONE + fraction) * (negative ? -1 : 1);
	return true;
}

/* The size of one @unit, or 0 if there is no such unit. */
static decimal unit_size(struct str unit, enum units units)
{
	static const struct {
		const char *name;
		int64_t nanoseconds;
	} durations[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{ "d", 86400 * NS_PER_SECOND },
	};
	decimal size = DECIMAL_ONE;

	if (units == UNITS_BYTES && !str_strip_suffix(&unit, "iB"))
		str_strip_suffix(&unit, "B");
	if (!unit.len)
		return size;
	if (units == UNITS_SECONDS) {
		for (size_t i = 0; i < ARRAY_SIZE(durations); i++)
			if (str_is(unit, durations[i].name))
				return durations[i].nanoseconds;
		return 0;
	}
	/* In a count, "m" might as well mean a thousandth. */
	if (unit.len > 1 || (units == UNITS_COUNT && unit.ptr[0] == 'm'))
		return 0;
	for (const char *prefix = "kmgt"; *prefix; prefix++) {
		size *= units == UNITS_BYTES ? 1024 : 1000;
		if (*prefix == (unit.ptr[0] | 0x20))
			return size;
	}
	return 0;
}

bool parse_quantity(struct str text, enum units units, decimal *value)
{
	struct str number = text;
	decimal size;

	while (number.len && !is_digit(number.ptr[number.len - 1]))
		number.len--;
	size = unit_size(str_trim(str_skip(text, number.len)), units);
	if (!size || !parse_decimal(number, value))
		return false;
	if (size < DECIMAL_ONE) {
		*value = *value * size / DECIMAL_ONE;
		return true;
	}
	size /= DECIMAL_ONE;
	if ((*value < 0 ? -*value : *value) > UINT64_MAX * DECIMAL_ONE / size)
		return false;
	*value *= size;
	return true;
}
