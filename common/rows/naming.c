/* The names for an input row's locations and addresses. */
#include <pi/base/escape.h>
#include <pi/base/short-names.h>
#include <pi/proc/proc.h>
#include <pi/rows/naming.h>
#include <pi/source/units.h>

#include "earlier.h"
#include "nameable.h"
#include "unnamed.h"
#include "user-part.h"

struct naming {
	struct symbolizer *symbolizer;
	const struct input *input;
	const struct naming_subject *subject;
	uint64_t batch;
	struct unnamed unnamed, fieldless;

	/* Of the table. */
	struct nameable nameable;
	unsigned int facts;	  /* those that the writer needs */
	int earlier[COL_DYNAMIC]; /* where the input has a column of ours, or -1 */

	/* Of the row. */
	bool is_bad, has_bare_address, has_chosen_teller, is_counted;
	uint64_t bare_address;
	const char *why_no_address; /* where the row is "symbol+offset" and has none. Or NULL */
	struct str stack;	    /* without any kernel frames that are to be left out */
	bool has_left_kernel;	    /* the row's code is in the kernel, and @entry stands for it */
	struct location entry; /* the innermost user frame; its path is empty if there is none */
	struct origin origin;
	struct spot spot;
	int spot_field;	     /* the one that the spot is of, or -1 */
	int complaint_field; /* the last that was reported, or -1 */
	int teller;	     /* the field that tells which member was touched, or -1 */
};

struct naming *naming_new(struct symbolizer *symbolizer, const struct input *input,
			  const struct naming_subject *subject)
{
	struct naming *naming = mem_zalloc(sizeof(*naming));

	naming->symbolizer = symbolizer;
	naming->input = input;
	naming->subject = subject;
	return naming;
}

static bool has_subject(const struct naming *naming)
{
	return naming->subject->path || naming->subject->pid;
}

bool naming_begin_table(struct naming *naming)
{
	struct nameable *nameable = &naming->nameable;

	*nameable = nameable_of_table(naming->input, naming->symbolizer, has_subject(naming));
	return !naming->input->has_header || nameable->code >= 0 || nameable->data >= 0 ||
	       nameable->stack >= 0 || nameable->alloc_stack >= 0;
}

bool naming_adds_header(const struct naming *naming)
{
	return naming->nameable.is_bare_addresses;
}

void naming_columns(const struct naming *naming, unsigned int facts, struct columns *offered)
{
	nameable_columns(&naming->nameable, naming->input, facts, offered);
}

void naming_fit_writer(struct naming *naming, const struct columns *offered,
		       const struct writer *writer, struct sym_options *options)
{
	naming->facts = 0;
	vec_foreach(column, offered) {
		if (column->id >= COL_DYNAMIC)
			continue;
		naming->earlier[column->id] = columns_find_id(&naming->input->columns, column->id);
		if (column->shown || writer_needs(writer, column->id))
			naming->facts |= FACT_BIT(fact_of_column(column->id));
	}
	options->finds_types |= (naming->facts & FACTS_OF_TYPES) != 0;
	options->finds_lines |= options->expands_inlines || (naming->facts & FACTS_OF_SOURCE);
}

static int64_t time_in(const struct input *input, int at)
{
	decimal time;

	return at >= 0 && parse_decimal(input->fields[at], &time) && time > 0 && time <= INT64_MAX
		       ? (int64_t)time
		       : 0;
}

/*
 * "main+0x10" may also be a location in a file named "main". An offset within the symbol decides.
 */
static void resolve_symbol(struct naming *naming, struct str text)
{
	const struct naming_subject *subject = naming->subject;
	struct symbol_offset wanted;
	struct location location;
	bool is_location = location_parse(text, &location), is_inside;

	if ((is_location && (location.id.len || text.ptr[0] == '/' || text.ptr[0] == '[')) ||
	    !symbol_offset_parse(text, &wanted))
		return;
	naming->why_no_address = symbolizer_resolve(naming->symbolizer, subject->path, subject->pid,
						    wanted, &naming->bare_address, &is_inside);
	if (is_location && !is_inside &&
	    !spot_of_location(naming->symbolizer, &location, &naming->origin).obstacle)
		naming->why_no_address = NULL;
	else
		naming->has_bare_address = !naming->why_no_address;
}

static void leave_kernel(struct naming *naming)
{
	struct user_part part = user_part_of(naming->stack, naming->symbolizer, &naming->origin);
	int at = naming->nameable.code;
	struct location code;

	naming->stack = part.stack;
	naming->entry = part.entry;
	naming->has_left_kernel =
		at >= 0 && (part.omits_user_frames ||
			    (location_parse(str_trim(naming->input->fields[at]), &code) &&
			     location_is_in_kernel(&code)));
}

static void foresee(struct naming *naming, struct str ahead)
{
	struct addresses addresses = { 0 };
	uint64_t address;

	while (ahead.len && parse_hex(str_word(&ahead), &address))
		vec_push(&addresses, address);
	symbolizer_foresee(naming->symbolizer, naming->subject->path, &addresses, naming->facts);
	vec_free(&addresses);
}

void naming_begin_row(struct naming *naming, bool is_bad, struct str ahead)
{
	const struct input *input = naming->input;
	struct nameable *nameable = &naming->nameable;

	if (input->batch != naming->batch) {
		symbolizer_doubt(naming->symbolizer);
		if (nameable->is_bare_addresses && naming->subject->path &&
		    symbolizer_gains_by_foresight(naming->symbolizer, naming->subject->path,
						  naming->facts))
			foresee(naming, ahead);
	}
	naming->batch = input->batch;
	naming->is_bad = is_bad;
	if (is_bad)
		return;
	nameable_fit_row(nameable, input, naming->symbolizer, has_subject(naming));
	naming->spot_field = naming->complaint_field = -1;
	naming->has_chosen_teller = naming->is_counted = false;
	naming->why_no_address = NULL;
	naming->has_bare_address = nameable->is_bare_addresses &&
				   parse_hex(str_trim(input->fields[0]), &naming->bare_address);
	naming->origin = (struct origin){ naming->subject->pid, time_in(input, nameable->started),
					  time_in(input, nameable->time) };
	if (!naming->subject->pid && nameable->pid >= 0 &&
	    !parse_pid(input->fields[nameable->pid], &naming->origin.pid))
		naming->origin.pid = 0;
	naming->stack = nameable->stack < 0 ? STR("") : input->fields[nameable->stack];
	if (naming->subject->omits_kernel)
		leave_kernel(naming);
	if (nameable->is_bare_addresses && !naming->has_bare_address)
		resolve_symbol(naming, str_trim(input->fields[0]));
}

static struct spot refuse_field(struct naming *naming, int at, const char *expected)
{
	struct str text = str_trim(naming->input->fields[at]);

	if (field_is_unknown(text) || str_is(text, TOTAL_MARK))
		return (struct spot){ 0 };
	if (naming->complaint_field != at)
		input_complain(naming->input, at, expected);
	naming->complaint_field = at;
	return (struct spot){ .obstacle = "bad input" };
}

static struct spot spot_of_address(struct naming *naming, uint64_t address)
{
	if (naming->subject->path)
		return spot_in_file(naming->symbolizer, naming->subject->path, address);
	if (!naming->origin.pid)
		return refuse_field(naming, naming->nameable.pid, "a pid");
	return spot_in_process(naming->symbolizer, &naming->origin, address);
}

static struct spot find_spot(struct naming *naming, int at)
{
	struct location location;
	uint64_t address;
	struct str text;

	if (naming->has_bare_address)
		return spot_of_address(naming, naming->bare_address);
	if (naming->why_no_address)
		return (struct spot){ .obstacle = naming->why_no_address };
	if (naming->has_left_kernel && at == naming->nameable.code)
		return naming->entry.path.len ? spot_of_location(naming->symbolizer, &naming->entry,
								 &naming->origin)
					      : (struct spot){ .obstacle = "no user frame" };
	text = str_trim(naming->input->fields[at]);
	if (location_parse(text, &location))
		return spot_of_location(naming->symbolizer, &location, &naming->origin);
	if ((naming->nameable.pid < 0 && !has_subject(naming)) ||
	    naming->input->columns.at[at].type == TYPE_LOCATION)
		return refuse_field(naming, at, "a location");
	return parse_hex(text, &address) ? spot_of_address(naming, address)
					 : refuse_field(naming, at, "an address");
}

static const struct spot *spot_at(struct naming *naming, int at)
{
	if (at < 0 || at != naming->spot_field)
		naming->spot = at < 0 ? (struct spot){ 0 } : find_spot(naming, at);
	naming->spot_field = at;
	return &naming->spot;
}

/* Why the row's instruction cannot stand for its access, or NULL if it can. */
static const char *doubt_instruction(struct naming *naming)
{
	const struct nameable *nameable = &naming->nameable;
	struct str op = nameable->op < 0 ? STR("") : naming->input->fields[nameable->op];
	bool is_store = str_is(op, "store");

	if (naming->has_left_kernel)
		return "the access is the kernel's";
	/* A profiler's sample is at the instruction after the one that took the time. */
	if (nameable->op < 0)
		return nameable->event >= 0 ? "not a sample of an access" : NULL;
	/* A recorded page fault has an address and no op. One in code is the fetch of that code. */
	if (field_is_unknown(op) && nameable->addr >= 0 &&
	    !field_is_unknown(naming->input->fields[nameable->addr]) &&
	    !spot_is_code(spot_at(naming, nameable->data)))
		return NULL;
	if (!is_store && !str_is(op, "load"))
		return "not a load or store";
	return spot_may_access(naming->symbolizer, spot_at(naming, nameable->code), is_store)
		       ? NULL
		       : "the instruction makes no such access";
}

/* A variable that holds the row's address comes first. Otherwise the instruction tells. */
static int find_teller(struct naming *naming)
{
	const struct nameable *nameable = &naming->nameable;

	if (naming->has_chosen_teller)
		return naming->teller;
	naming->has_chosen_teller = true;
	naming->teller = nameable->data;
	if (!spot_has_variable(naming->symbolizer, spot_at(naming, nameable->data)))
		naming->teller = doubt_instruction(naming) ? -1 : nameable->code;
	return naming->teller;
}

struct touch naming_touch(struct naming *naming)
{
	const struct spot *spot = spot_at(naming, find_teller(naming));
	struct touch touch = spot_touch(spot);

	if (naming->teller < 0)
		touch.why = doubt_instruction(naming);
	return touch;
}

/* Returns what the input has in a @column of ours, or nothing where that is unknown. */
static struct str earlier_field(const struct naming *naming, int column)
{
	int at = naming->earlier[column];

	return at < 0 || field_is_unknown(naming->input->fields[at]) ? STR("")
								     : naming->input->fields[at];
}

/* What an earlier pi-sym knew of the same place stays where this one knows nothing. */
static void put_fact(struct buf *out, struct naming *naming, int column, int at)
{
	size_t start = out->len;

	put_spot_fact(out, naming->symbolizer, spot_at(naming, at),
		      column == COL_DATA_SYM ? FACT_NAME : fact_of_column(column));
	if (out->len != start)
		return;
	if (naming->has_left_kernel && at == naming->nameable.code)
		buf_add_text(out, column == COL_SYM && !naming->entry.path.len ? ALL_KERNEL : NULL);
	else if (naming->earlier[column] >= 0)
		buf_add(out, naming->input->fields[naming->earlier[column]]);
}

/* Where a field was asked for and is known, it is no loss that the data has no name. */
static const char *why_no_data(struct naming *naming)
{
	const char *of_data =
		spot_why(naming->symbolizer, spot_at(naming, naming->nameable.data), 0);
	struct touch touch;

	if (!(naming->facts & FACTS_OF_TYPES))
		return of_data;
	touch = naming_touch(naming);
	if (touch.field.type)
		return NULL;
	if (!of_data)
		of_data = spot_touch(spot_at(naming, naming->nameable.data)).why;
	return of_data ? of_data : touch.why;
}

static const char *why(struct naming *naming)
{
	const struct nameable *nameable = &naming->nameable;
	const char *reason =
		spot_why(naming->symbolizer, spot_at(naming, nameable->code), naming->facts);

	if (!reason)
		reason = why_no_data(naming);
	naming->spot_field = -1;
	if (!reason && nameable->stack >= 0)
		reason = stack_why(naming->symbolizer, naming->stack, &naming->origin);
	return reason;
}

/* The stack that @column is made from, or none. A row of pi-alloc is itself an allocation. */
static struct str stack_for(const struct naming *naming, int column)
{
	const struct nameable *nameable = &naming->nameable;
	const struct str *fields = naming->input->fields;

	if (column == COL_STACK || column == COL_STACK_LOC)
		return naming->stack;
	if (nameable->alloc_stack >= 0)
		return fields[nameable->alloc_stack];
	return column == COL_ALLOC_SITE && event_is_memory(fields[nameable->event]) ? naming->stack
										    : STR("");
}

/* Earlier names with inlined calls among them pair with no locations, so they stay or go whole. */
static void put_stack(struct buf *out, struct naming *naming, int column)
{
	int at = column == COL_STACK ? naming->nameable.stack : naming->nameable.alloc_stack;
	struct str stack = stack_for(naming, column);
	struct str earlier =
		naming->earlier[column] == at ? STR("") : earlier_field(naming, column);
	bool pairs_up = earlier.len && earlier_stack_pairs_up(earlier, naming->input->fields[at]);
	size_t start = out->len;

	put_stack_names(out, naming->symbolizer, stack, pairs_up ? earlier : STR(""),
			&naming->origin);
	if (earlier.len && !pairs_up && str_equal(stack, naming->input->fields[at]))
		keep_earlier_stack(out, start, earlier);
}

static void explain_in(struct unnamed *count, struct naming *naming, const struct spot *spot,
		       const char *reason)
{
	struct buf object = { 0 };

	put_spot_fact(&object, naming->symbolizer, spot, FACT_OBJECT);
	unnamed_explain(count, reason, buf_str(&object));
	buf_free(&object);
}

static void explain(struct naming *naming, const struct spot *spot)
{
	explain_in(&naming->unnamed, naming, spot, spot_why(naming->symbolizer, spot, 0));
}

/* Counts the row by its field, if it is of an access. */
static void count_field(struct naming *naming, struct str shown)
{
	if (naming->teller >= 0 && naming->spot.module &&
	    unnamed_count(&naming->fieldless, is_name(shown)))
		explain_in(&naming->fieldless, naming, &naming->spot,
			   spot_touch(&naming->spot).why);
}

/* Counts the row by its sym. A row that is in no object, such as one of the heap, expects none. */
static void count_name(struct naming *naming, struct str shown)
{
	if (naming->is_counted || !naming->spot.module)
		return;
	naming->is_counted = true;
	if (unnamed_count(&naming->unnamed, is_name(shown)))
		explain(naming, &naming->spot);
}

/* Counts the row by the innermost frame of its @stack, whose names are @shown. */
static void count_stack(struct naming *naming, struct str stack, struct str shown)
{
	struct location frame = { 0 };
	struct spot spot = { 0 };
	bool is_location = false;
	const char *last;
	struct str text;

	if (naming->is_counted || !shown.len)
		return;
	naming->is_counted = true;
	last = memrchr(shown.ptr, ';', shown.len);
	if (!unnamed_count(&naming->unnamed,
			   is_name(last ? str_between(last + 1, str_end(shown)) : shown)))
		return;
	while (stack.len)
		is_location = stack_next_frame(&stack, &text, &frame);
	if (is_location)
		spot = spot_of_location(naming->symbolizer, &frame, &naming->origin);
	explain(naming, &spot);
}

void naming_finish(struct naming *naming)
{
	unnamed_report(&naming->unnamed, &naming->fieldless);
}

bool naming_field(struct buf *out, int column, void *context)
{
	struct naming *naming = context;
	const struct nameable *nameable = &naming->nameable;
	size_t start = out->len;

	if (naming->is_bad) {
		buf_add_text(out, column == COL_WHY ? "bad input" : NULL);
		return true;
	}
	if (column >= COL_DYNAMIC)
		return input_field(out, column, (void *)naming->input);
	switch (column) {
	case COL_SYM:
		put_fact(out, naming, column, nameable->code);
		if (!naming->has_left_kernel)
			keep_earlier_name(out, start, earlier_field(naming, column));
		count_name(naming, str_skip(buf_str(out), start));
		break;
	case COL_DATA_SYM:
		put_fact(out, naming, column, nameable->data);
		break;
	case COL_FIELD:
	case COL_DATA_TYPE:
	case COL_FIELD_OFFSET:
		put_fact(out, naming, column, find_teller(naming));
		if (column == COL_FIELD)
			count_field(naming, str_skip(buf_str(out), start));
		break;
	case COL_STACK:
	case COL_ALLOC_STACK:
		naming->spot_field = -1;
		put_stack(out, naming, column);
		if (column == COL_STACK)
			count_stack(naming, stack_for(naming, column),
				    str_skip(buf_str(out), start));
		break;
	case COL_ALLOC_SITE:
		naming->spot_field = -1;
		put_allocation_site(out, naming->symbolizer, stack_for(naming, column),
				    &naming->origin);
		keep_earlier_name(out, start, earlier_field(naming, column));
		break;
	case COL_STACK_LOC:
	case COL_ALLOC_STACK_LOC:
		buf_add(out, stack_for(naming, column));
		break;
	case COL_ADDR:
		if (naming->has_bare_address)
			put_hex(out, naming->bare_address);
		break;
	case COL_WHY:
		buf_add_text(out, why(naming));
		break;
	default:
		put_fact(out, naming, column, nameable->code);
	}
	return true;
}

bool naming_short_field(struct buf *out, int column, void *naming)
{
	size_t start = out->len;

	naming_field(out, column, naming);
	if (column < COL_DYNAMIC && column_has_names(column))
		shorten_names(out, start);
	return true;
}
