#include <pi/base/escape.h>
#include <pi/base/number.h>

#include "perf-script.h"

/* How perf pads its fields. A number's width includes the blanks that part it from the last. */
enum { NAME_WIDTH = 16, PERIOD_WIDTH = 11, ADDRESS_WIDTH = 18 };
/* No more than this comes before the time. */
enum { THREAD_WIDTH_MAX = 256 };

static bool is_number(struct str word)
{
	return str_is(word, "-1") || parse_uint(word, &(uint64_t){ 0 });
}

static struct str take_last_word(struct str *rest)
{
	struct str text = str_trim(*rest);
	const char *blank = memrchr(text.ptr, ' ', text.len);

	*rest = str_trim(str_between(text.ptr, blank ? blank : text.ptr));
	return str_between(blank ? blank + 1 : text.ptr, str_end(text));
}

/* The letters of -F +misc. */
static bool is_mode(struct str word)
{
	for (size_t i = 0; i < word.len; i++)
		if (!str_has(STR("KUHGgMESp"), word.ptr[i]))
			return false;
	return true;
}

/* Reads "comm pid/tid [cpu]" from the right, since a thread's name may hold blanks and digits. */
static bool parse_thread(struct str text, struct script_head *head)
{
	struct str word = take_last_word(&text);

	head->cpu = head->pid = STR("");
	if (is_mode(word))
		word = take_last_word(&text);
	if (str_strip_prefix(&word, "[") && str_strip_suffix(&word, "]") && is_number(word)) {
		for (head->cpu = word; head->cpu.len > 1 && head->cpu.ptr[0] == '0';)
			head->cpu = str_skip(head->cpu, 1);
		word = take_last_word(&text);
	}
	if (str_has(word, '/'))
		head->pid = str_cut(&word, '/');
	head->tid = word;
	head->comm = text;
	return is_number(head->tid) && (!head->pid.len || is_number(head->pid));
}

/* The columns that the first word of @text takes up, with the blanks before it. */
static size_t first_width(struct str text)
{
	struct str rest = text;

	return (size_t)(str_end(str_word(&rest)) - text.ptr);
}

/* Reads "period event: rest", of which each part may be missing. */
static void parse_event(struct str text, struct script_head *head)
{
	struct str rest = text, word = str_word(&rest);

	if (is_number(word)) {
		struct str after = rest, next = str_word(&after);

		/* Before anything but an event, a number may be the instruction's address. */
		if (!next.len || str_ends(next, ":") || first_width(text) == PERIOD_WIDTH) {
			head->period = word;
			text = rest;
			word = str_word(&rest);
		}
	}
	if (str_strip_suffix(&word, ":")) {
		head->event = word;
		text = rest;
	}
	head->rest = str_trim(text);
}

/* Takes the name for all of @text, where perf printed no id. */
static bool parse_thread_or_name(struct str text, struct script_head *head)
{
	if (parse_thread(text, head))
		return true;
	if (head->cpu.len)
		take_last_word(&text);
	head->pid = head->tid = STR("");
	head->comm = str_trim(text);
	return head->comm.len < NAME_WIDTH;
}

/* A line with no id must have more to show that it is a sample. */
static bool has_enough(const struct script_head *head, bool has_instruction)
{
	return head->tid.len || has_instruction || (head->period.len && head->event.len);
}

static bool parse_with_time(struct str line, bool has_instruction, struct script_head *head)
{
	struct str rest = line, word;

	while ((word = str_word(&rest)).len && word.ptr - line.ptr < THREAD_WIDTH_MAX) {
		struct str thread = str_between(line.ptr, word.ptr);

		if (!str_strip_suffix(&word, ":") || !str_has(word, '.') ||
		    !parse_decimal(word, &(decimal){ 0 }))
			continue;
		*head = (struct script_head){ .time = word };
		parse_event(str_between(str_end(word) + 1, str_end(line)), head);
		if (parse_thread_or_name(thread, head) && has_enough(head, has_instruction))
			return true;
	}
	*head = (struct script_head){ .rest = STR("") };
	return false;
}

/* Reads "thread period event:" from the right. */
static bool parse_without_time(struct str text, struct script_head *head)
{
	struct str before = text, word = take_last_word(&before);

	if (str_strip_suffix(&word, ":")) {
		head->event = word;
		text = before;
		word = take_last_word(&before);
	}
	/* Only its padding tells a period from an id. */
	if (is_number(word) && str_end(word) - str_end(before) >= PERIOD_WIDTH) {
		head->period = word;
		text = before;
	}
	return parse_thread_or_name(text, head);
}

/* Without call chains perf aligns the name to the right, and an address ends the line. */
static struct str aligned_instruction(struct str line)
{
	struct str rest, word;

	if (line.len <= NAME_WIDTH || line.ptr[0] != ' ' || line.ptr[NAME_WIDTH - 1] == ' ' ||
	    line.ptr[NAME_WIDTH] != ' ')
		return STR("");
	for (const char *at = line.ptr + NAME_WIDTH;; at = str_end(word)) {
		rest = str_between(at, str_end(line));
		word = str_word(&rest);
		if (!word.len)
			return STR("");
		if (str_end(word) - at >= ADDRESS_WIDTH && parse_hex(word, &(uint64_t){ 0 }))
			return str_between(word.ptr, str_end(line));
	}
}

/* Here the name has its own columns, so a number at its end is not taken for an id. */
static bool parse_aligned(struct str line, struct script_head *head)
{
	struct str instruction = aligned_instruction(line), fields;

	if (!instruction.len)
		return false;
	fields = str_skip(line, NAME_WIDTH);
	if (!parse_with_time(fields, true, head)) {
		head->rest = str_trim(instruction);
		/* A name and one number could be a row of any table. */
		if (str_has(line, '\t') ||
		    !parse_without_time(str_between(fields.ptr, instruction.ptr), head) ||
		    !(head->tid.len || head->event.len || str_has(head->rest, ' ')))
			return false;
	}
	if (str_trim(head->comm).len)
		return false;
	head->comm = str_trim(str_between(line.ptr, fields.ptr));
	head->is_evident = true;
	return true;
}

bool script_head_parse(struct str line, struct script_head *head)
{
	if (parse_aligned(line, head))
		return true;
	if (parse_with_time(line, false, head)) {
		head->is_evident = head->event.len || script_head_is_record(head);
		return true;
	}
	return line.len && line.ptr[0] != ' ' && !str_has(line, '\t') &&
	       parse_without_time(line, head) && has_enough(head, false);
}

bool script_head_is_record(const struct script_head *head)
{
	return str_starts(head->event, "PERF_RECORD_") || str_starts(head->rest, "PERF_RECORD_");
}

static bool is_indented(struct str line)
{
	return line.len && (line.ptr[0] == '\t' || line.ptr[0] == ' ');
}

bool script_line_is_frame(struct str line)
{
	struct str rest = line;

	/* Text that was pasted has blanks for its tabs, and a name such as "dd" is a number too. */
	return is_indented(line) && parse_hex(str_word(&rest), &(uint64_t){ 0 }) &&
	       (line.ptr[0] == '\t' || !script_head_parse(line, &(struct script_head){ 0 }));
}

/* Takes " (object)" from the end of @frame. Both the name and the path may have parentheses. */
static struct str take_object(struct str *frame)
{
	for (size_t at = 0; str_ends(*frame, ")") && at + 2 < frame->len; at++) {
		struct str name = { frame->ptr, at }, object = str_skip(*frame, at + 1);

		if (frame->ptr[at] != '(' || (at && frame->ptr[at - 1] != ' '))
			continue;
		if (str_starts(object, "/") || str_starts(object, "[") ||
		    str_is(object, "inlined)") || str_is(name, "[unknown] ") ||
		    memmem(name.ptr, name.len, "+0x", 3)) {
			*frame = str_trim(name);
			object.len--;
			return object;
		}
	}
	return STR("");
}

static void put_name_part(struct buf *out, struct str name)
{
	while (str_has(name, ';')) {
		put_escaped(out, str_cut(&name, ';'));
		buf_add_text(out, "%3B");
	}
	put_escaped(out, name);
}

/* Appends the function of "name+0x10 (object)". One with no name goes by its object. */
static void add_frame(struct buf *frames, struct str name)
{
	struct str object = take_object(&name);
	const char *plus = memrchr(name.ptr, '+', name.len);

	if (plus && str_starts(str_between(plus, str_end(name)), "+0x"))
		name = str_between(name.ptr, plus);
	buf_add_char(frames, ';');
	if (name.len && !str_is(name, "[unknown]")) {
		put_name_part(frames, name);
	} else if (!object.len || str_starts(object, "[")) {
		put_name_part(frames, object.len ? object : STR("[unknown]"));
	} else {
		buf_add_char(frames, '[');
		put_name_part(frames, str_basename(object));
		buf_add_char(frames, ']');
	}
}

static struct str text_before(struct str text, const char *label)
{
	const char *at = memmem(text.ptr, text.len, label, strlen(label));

	return at ? str_between(text.ptr, at) : text;
}

/* Without a stack the instruction ends the sample's line, after any address of data. */
static struct str instruction_in(struct str rest)
{
	struct str frame = rest, names = rest, found = STR(""), word;

	if (!take_object(&names).len && !parse_hex(str_word(&frame), &(uint64_t){ 0 }))
		return found;
	while ((word = str_word(&names)).len)
		if (word.len >= 4 && names.len && parse_hex(word, &(uint64_t){ 0 }))
			found = str_trim(str_between(names.ptr, str_end(rest)));
	return found;
}

static void put_field(struct buf *row, struct str text)
{
	if (!str_is(text, "-1"))
		put_text(row, text);
	buf_add_char(row, '\t');
}

/* Takes the lines below a sample's first. Those that are indented and no frame are -F srcline's. */
static void take_frames(struct buf *frames, struct lines *lines)
{
	bool has_chain = false;
	enum line_result result;
	struct str line;

	while ((result = lines_next(lines, &line)) == LINE_OK) {
		if (script_line_is_frame(line)) {
			if (!has_chain)
				frames->len = 0;
			has_chain = true;
			str_word(&line);
			add_frame(frames, str_trim(line));
		} else if (!is_indented(line) ||
			   script_head_parse(line, &(struct script_head){ 0 })) {
			lines_unget(lines);
			return;
		}
	}
	if (result == LINE_TOO_LONG)
		lines_report_too_long(lines);
}

void script_sample_read(struct script_sample *sample, const struct script_head *head,
			struct lines *lines)
{
	const struct str fields[] = { head->pid, head->tid,  head->time,
				      head->cpu, head->comm, head->event };
	struct str instruction =
		instruction_in(text_before(text_before(head->rest, " ilen: "), " insn: "));
	struct str frames, leaf = STR("");
	struct buf *row = &sample->row;
	uint64_t period;

	row->len = sample->frames.len = 0;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		put_field(row, fields[i]);
	sample->has_period = parse_uint(head->period, &period);
	if (instruction.len)
		add_frame(&sample->frames, instruction);
	/* From here on, the texts of @head are gone. */
	take_frames(&sample->frames, lines);
	for (frames = buf_str(&sample->frames); frames.len;) {
		const char *start = memrchr(frames.ptr, ';', frames.len);

		leaf = str_between(start + 1, str_end(frames));
		frames = str_between(frames.ptr, start);
		buf_add(row, leaf);
		buf_fill(row, ';', frames.len != 0);
	}
	buf_add_char(row, '\t');
	buf_add(row, leaf);
	if (sample->has_period) {
		buf_add_char(row, '\t');
		put_uint(row, period);
	}
}

void script_sample_free(struct script_sample *sample)
{
	buf_free(&sample->row);
	buf_free(&sample->frames);
}
