#include <stdarg.h>
#include <stdio.h>

#include <pi/base/refusal.h>

void refusal_write(char part[static REFUSAL_PART_SIZE], const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(part, REFUSAL_PART_SIZE, format, args);
	va_end(args);
}

struct refusal refusal_of(const char *cause, const char *remedy)
{
	struct refusal refusal = { 0 };

	str_copy(refusal.cause, sizeof(refusal.cause), str_from(cause));
	str_copy(refusal.remedy, sizeof(refusal.remedy), str_from(remedy));
	return refusal;
}

void put_refusal(struct buf *out, const struct refusal *refusal)
{
	buf_add_text(out, refusal->cause);
	if (refusal->remedy[0])
		buf_printf(out, "; %s", refusal->remedy);
	if (refusal->alternative[0])
		buf_printf(out, ". %s", refusal->alternative);
}
