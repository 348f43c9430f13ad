#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/table/reader.h>

#include "lines.h"
#include "split.h"

enum { READ_SIZE = 128 << 10, IMPATIENCE_MS = 100 };

struct str lines_untaken(const struct lines *lines)
{
	return str_skip(buf_str(&lines->text), lines->next);
}

static void hold(struct lines *lines, struct str bytes)
{
	if (fwrite(bytes.ptr, 1, bytes.len, lines->held) == bytes.len && !fflush(lines->held))
		return;
	diag_error("cannot keep the rows that come before the header: %s", strerror(errno));
	lines->at_end = true;
}

static ssize_t read_input(struct lines *lines, char *to)
{
	ssize_t got;

	if (lines->replaying) {
		got = (ssize_t)fread(to, 1, READ_SIZE, lines->held);
		if (got)
			return got;
		fclose(lines->held);
		lines->held = NULL;
		lines->replaying = false;
	}
	do {
		if (lines->at_end)
			return 0;
		if (lines->wait && !lines->wait(lines->fd)) {
			lines->text.len = 0; /* half a line must not pass for the last line */
			return 0;
		}
		got = read(lines->fd, to, READ_SIZE);
	} while (got < 0 && (errno == EINTR || errno == EAGAIN));
	if (got < 0)
		diag_error("cannot read the input: %s", strerror(errno));
	if (got > 0 && lines->held)
		hold(lines, (struct str){ to, got });
	return got;
}

/* Returns false at the end of the input. */
static bool fill(struct lines *lines)
{
	struct str rest = lines_untaken(lines);
	ssize_t got;

	if (lines->next)
		memmove(lines->text.data, rest.ptr, rest.len);
	lines->text.len = rest.len;
	lines->next = 0;
	got = read_input(lines, buf_reserve(&lines->text, READ_SIZE + SPLIT_PADDING));
	if (got <= 0) {
		lines->at_end = true;
		return false;
	}
	lines->text.len += got;
	lines->reads++;
	return true;
}

static struct str without_line_end(struct str line)
{
	while (line.len && line.ptr[line.len - 1] == '\r')
		line.len--;
	/* Files that were joined have a byte order mark each. */
	if (line.len && line.ptr[0] == '\xef')
		str_strip_prefix(&line, "\xef\xbb\xbf");
	return line;
}

enum line_result lines_next(struct lines *lines, struct str *line)
{
	bool too_long = false;
	size_t searched = 0;
	struct str rest;

	for (;;) {
		rest = lines_untaken(lines);
		*line = str_skip(rest, searched);
		searched += str_cut(line, '\n').len;
		too_long |= searched > READER_LINE_MAX;
		if (searched < rest.len)
			break;
		if (too_long) {
			lines->next = lines->text.len;
			searched = 0;
		}
		if (!fill(lines)) {
			rest = lines_untaken(lines);
			searched = rest.len;
			if (!rest.len && !too_long)
				return LINE_END;
			break;
		}
	}
	lines->last = lines->next;
	lines->next += searched + (searched < rest.len);
	lines->number++;
	*line = too_long ? STR("") : without_line_end((struct str){ rest.ptr, searched });
	return too_long ? LINE_TOO_LONG : LINE_OK;
}

void lines_report_too_long(const struct lines *lines)
{
	diag_error("line %ju: longer than %d MiB", (uintmax_t)lines->number, READER_LINE_MAX >> 20);
}

void lines_unget(struct lines *lines)
{
	lines->next = lines->last;
	lines->number--;
}

bool lines_peek(struct lines *lines, size_t ahead, bool patient, struct str *line)
{
	struct pollfd input = { .fd = lines->fd, .events = POLLIN };

	for (bool more = true;; more = fill(lines)) {
		struct str rest = lines_untaken(lines);

		for (size_t i = 0; i < ahead; i++)
			str_cut(&rest, '\n');
		if (str_has(rest, '\n') || !more) {
			*line = without_line_end(str_cut(&rest, '\n'));
			return more || line->len;
		}
		if (lines->text.len > READER_LINE_MAX ||
		    (!patient && !lines->at_end && !lines->replaying &&
		     poll(&input, 1, IMPATIENCE_MS) < 1))
			return false;
	}
}

bool lines_hold(struct lines *lines)
{
	lines->held = tmpfile();
	if (!lines->held) {
		diag_error("cannot keep the rows that come before the header: %s", strerror(errno));
		return false;
	}
	lines->held_from = lines->number;
	hold(lines, lines_untaken(lines));
	return true;
}

void lines_replay(struct lines *lines)
{
	rewind(lines->held);
	lines->replaying = true;
	lines->text.len = lines->next = 0;
	lines->number = lines->held_from;
}

void lines_free(struct lines *lines)
{
	if (lines->held)
		fclose(lines->held);
	buf_free(&lines->text);
}
