#include <pi/base/escape.h>
#include <pi/proc/proc.h>

#include "nameable.h"

static const enum column_id fact_columns[FACTS] = {
	[FACT_NAME] = COL_SYM,
	[FACT_OFFSET] = COL_SYM_OFFSET,
	[FACT_OBJECT] = COL_OBJECT,
	[FACT_FILE] = COL_FILE,
	[FACT_LINE] = COL_LINE,
	[FACT_INLINED] = COL_INLINED,
	[FACT_FIELD] = COL_FIELD,
	[FACT_DATA_TYPE] = COL_DATA_TYPE,
	[FACT_FIELD_OFFSET] = COL_FIELD_OFFSET,
	[FACT_INSTRUCTION] = COL_INSN,
	[FACT_SYM_FILE] = COL_SYM_FILE,
	[FACT_SYM_LINE] = COL_SYM_LINE,
	[FACT_INLINED_AT] = COL_INLINED_AT,
};

enum fact fact_of_column(int column)
{
	enum fact fact = 0;

	while (fact < FACTS && (int)fact_columns[fact] != column)
		fact++;
	return fact;
}

static struct nameable nameable_by_name(const struct columns *columns, bool has_subject)
{
	struct nameable nameable = {
		.code = columns_find_id(columns, COL_LOC),
		.data = columns_find_id(columns, COL_DATA),
		.stack = columns_find_id(columns, COL_STACK_LOC),
		.alloc_stack = columns_find_id(columns, COL_ALLOC_STACK_LOC),
		.event = columns_find_id(columns, COL_EVENT),
		.pid = columns_find_id(columns, COL_PID),
		.started = columns_find_id(columns, COL_STARTED),
		.time = columns_find_id(columns, COL_TIME),
		.op = columns_find_id(columns, COL_OP),
		.addr = columns_find_id(columns, COL_ADDR),
	};

	if (nameable.stack < 0)
		nameable.stack = columns_find_id(columns, COL_STACK);
	if (nameable.alloc_stack < 0)
		nameable.alloc_stack = columns_find_id(columns, COL_ALLOC_STACK);
	if (nameable.data < 0)
		nameable.data = columns_find_id(columns, COL_WAITS_ON);
	if (nameable.data < 0)
		nameable.data = columns_find_id(columns, COL_TARGET_LOC);
	/* Addresses mean something only in a file or a process. */
	if (nameable.pid >= 0 || has_subject) {
		if (nameable.code < 0)
			nameable.code = columns_find_id(columns, COL_IP);
		if (nameable.data < 0)
			*(nameable.code < 0 ? &nameable.code : &nameable.data) = nameable.addr;
	}
	nameable.has_data_sym = nameable.data >= 0;
	return nameable;
}

void nameable_fit_row(struct nameable *nameable, const struct input *input,
		      struct symbolizer *symbolizer, bool has_subject)
{
	struct origin origin = { 0 };
	struct location location;
	int unreadable = -1;

	if (input->has_header || nameable->is_bare_addresses)
		return;
	nameable->code = nameable->data = nameable->stack = -1;
	nameable->pid =
		input->columns.len > 1 && !has_subject && parse_pid(input->fields[0], &origin.pid)
			? 0
			: -1;
	for (int at = 0; at < (int)input->columns.len; at++) {
		struct spot spot = { 0 };

		if (stack_has_form(input->fields[at]))
			nameable->stack = at;
		if (!location_parse(input->fields[at], &location))
			continue;
		if (nameable->has_data_sym)
			spot = spot_of_location(symbolizer, &location, &origin);
		if (!nameable->has_data_sym || spot_is_code(&spot))
			nameable->code = nameable->code < 0 ? at : nameable->code;
		else
			*(spot.obstacle ? &unreadable : &nameable->data) = at;
	}
	if (nameable->code < 0)
		nameable->code = unreadable;
	if (nameable->code >= 0 || nameable->data >= 0 || nameable->stack >= 0 ||
	    input->columns.len > 2)
		return;
	nameable->code = has_subject ? 0 : (int)input->columns.len - 1;
	nameable->pid = nameable->code ? 0 : -1;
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

struct nameable nameable_of_table(const struct input *input, struct symbolizer *symbolizer,
				  bool has_subject)
{
	struct nameable nameable = { .data = -1,
				     .stack = -1,
				     .alloc_stack = -1,
				     .event = -1,
				     .pid = -1,
				     .started = -1,
				     .time = -1,
				     .op = -1,
				     .addr = -1 };

	if (input->has_header)
		return nameable_by_name(&input->columns, has_subject);
	nameable.has_data_sym = may_have_two_locations(input);
	nameable.is_bare_addresses = input->columns.len == 1 && has_subject;
	nameable_fit_row(&nameable, input, symbolizer, has_subject);
	return nameable;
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

void nameable_columns(const struct nameable *nameable, const struct input *input,
		      unsigned int facts, struct columns *offered)
{
	bool has_code = nameable->code >= 0 || (!input->has_header && nameable->stack < 0);

	if (nameable->is_bare_addresses)
		columns_add(offered, "addr", "");
	for (int at = 0; at < (int)input->columns.len && !nameable->is_bare_addresses; at++) {
		vec_push(offered, input->columns.at[at]);
		if (!input->has_header && at == nameable->stack)
			offered->at[at].id = COL_STACK;
	}
	if (has_code)
		offer(offered, COL_SYM, true);
	if (nameable->has_data_sym)
		offer(offered, COL_DATA_SYM, true);
	if (nameable->stack >= 0 && input->has_header)
		offer(offered, COL_STACK, true);
	if (nameable->stack >= 0)
		offer(offered, COL_STACK_LOC, true);
	if (nameable->alloc_stack >= 0) {
		offer(offered, COL_ALLOC_SITE, true);
		offer(offered, COL_ALLOC_STACK, true);
		offer(offered, COL_ALLOC_STACK_LOC, true);
	} else if (nameable->stack >= 0 && nameable->event >= 0) {
		offer(offered, COL_ALLOC_SITE, false);
	}
	for (enum fact fact = FACT_NAME + 1; fact < FACTS; fact++)
		if (has_code || (nameable->has_data_sym && (FACT_BIT(fact) & FACTS_OF_TYPES)))
			offer(offered, fact_columns[fact], facts & FACT_BIT(fact));
	/* An earlier run's reasons would no longer be true. */
	offer(offered, COL_WHY, columns_find_id(offered, COL_WHY) >= 0);
}
