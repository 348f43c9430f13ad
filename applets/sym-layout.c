#include <pi/escape.h>
#include <pi/proc.h>

#include "sym-layout.h"

static const enum column_id fact_columns[FACTS] = {
	[FACT_NAME] = COL_SYM,	  [FACT_OFFSET] = COL_SYM_OFFSET, [FACT_OBJECT] = COL_OBJECT,
	[FACT_FILE] = COL_FILE,	  [FACT_LINE] = COL_LINE,	  [FACT_INLINED] = COL_INLINED,
	[FACT_FIELD] = COL_FIELD, [FACT_INSTRUCTION] = COL_INSN,
};

enum fact fact_of_column(int column)
{
	enum fact fact = 0;

	while (fact < FACTS && (int)fact_columns[fact] != column)
		fact++;
	return fact;
}

static struct layout layout_by_name(const struct columns *columns, bool has_subject)
{
	struct layout layout = {
		.code = columns_find_id(columns, COL_LOC),
		.data = columns_find_id(columns, COL_DATA),
		.stack = columns_find_id(columns, COL_STACK_LOC),
		.pid = columns_find_id(columns, COL_PID),
		.started = columns_find_id(columns, COL_STARTED),
		.time = columns_find_id(columns, COL_TIME),
	};
	int addr = columns_find_id(columns, COL_ADDR);

	if (layout.stack < 0)
		layout.stack = columns_find_id(columns, COL_STACK);
	if (layout.data < 0)
		layout.data = columns_find_id(columns, COL_WAITS_ON);
	if (layout.data < 0)
		layout.data = columns_find_id(columns, COL_TARGET_LOC);
	/* Addresses mean something only in a file or a process. */
	if (layout.pid >= 0 || has_subject) {
		if (layout.code < 0)
			layout.code = columns_find_id(columns, COL_IP);
		if (layout.data < 0)
			*(layout.code < 0 ? &layout.code : &layout.data) = addr;
	}
	layout.has_data_sym = layout.data >= 0;
	return layout;
}

void layout_fit_row(struct layout *layout, const struct input *input, struct symbolizer *symbolizer,
		    bool has_subject)
{
	struct origin origin = { 0 };
	struct location location;
	int unreadable = -1;

	if (input->has_header || layout->is_bare_addresses)
		return;
	layout->code = layout->data = layout->stack = -1;
	layout->pid =
		input->columns.len > 1 && !has_subject && parse_pid(input->fields[0], &origin.pid)
			? 0
			: -1;
	for (int at = 0; at < (int)input->columns.len; at++) {
		struct spot spot = { 0 };

		if (stack_has_form(input->fields[at]))
			layout->stack = at;
		if (!location_parse(input->fields[at], &location))
			continue;
		if (layout->has_data_sym)
			spot = spot_of_location(symbolizer, &location, &origin);
		if (!layout->has_data_sym || spot_is_code(&spot))
			layout->code = layout->code < 0 ? at : layout->code;
		else
			*(spot.obstacle ? &unreadable : &layout->data) = at;
	}
	if (layout->code < 0)
		layout->code = unreadable;
	if (layout->code >= 0 || layout->data >= 0 || layout->stack >= 0 || input->columns.len > 2)
		return;
	layout->code = has_subject ? 0 : (int)input->columns.len - 1;
	layout->pid = layout->code ? 0 : -1;
}

/* Whether a table with no header may have both code and data, judging by its first row. */
static bool may_have_two_locations(const struct input *input)
{
	struct location location;
	size_t count = 0;

	for (size_t at = 0; at < input->columns.len; at++)
		count += field_is_unknown(input->fields[at]) ||
			 location_parse(input->fields[at], &location);
	return count > 1;
}

struct layout layout_of_table(const struct input *input, struct symbolizer *symbolizer,
			      bool has_subject)
{
	struct layout layout = { .data = -1, .stack = -1, .pid = -1, .started = -1, .time = -1 };

	if (input->has_header)
		return layout_by_name(&input->columns, has_subject);
	layout.has_data_sym = may_have_two_locations(input);
	layout.is_bare_addresses = input->columns.len == 1 && has_subject;
	layout_fit_row(&layout, input, symbolizer, has_subject);
	return layout;
}

/* An input column of the same name gives up its place to one that is shown, and else stays. */
static void offer(struct columns *offered, enum column_id id, bool is_shown)
{
	struct column ours = column_by_id(id);
	int at = columns_find_id(offered, id);

	ours.shown = is_shown;
	if (at < 0)
		vec_push(offered, ours);
	else if (is_shown)
		offered->at[at].id = (int)id;
}

void layout_columns(const struct layout *layout, const struct input *input, unsigned int facts,
		    struct columns *offered)
{
	bool has_code = layout->code >= 0 || (!input->has_header && layout->stack < 0);

	if (layout->is_bare_addresses)
		columns_add(offered, "addr", "");
	for (int at = 0; at < (int)input->columns.len && !layout->is_bare_addresses; at++) {
		vec_push(offered, input->columns.at[at]);
		if (!input->has_header && at == layout->stack)
			offered->at[at].id = COL_STACK;
	}
	if (has_code)
		offer(offered, COL_SYM, true);
	if (layout->has_data_sym)
		offer(offered, COL_DATA_SYM, true);
	if (layout->stack >= 0 && input->has_header)
		offer(offered, COL_STACK, true);
	if (layout->stack >= 0)
		offer(offered, COL_STACK_LOC, true);
	for (enum fact fact = FACT_NAME + 1; fact < FACTS; fact++)
		if (has_code || (layout->has_data_sym && fact == FACT_FIELD))
			offer(offered, fact_columns[fact], facts & FACT_BIT(fact));
	/* An earlier run's reasons would no longer be true. */
	offer(offered, COL_WHY, columns_find_id(offered, COL_WHY) >= 0);
}
