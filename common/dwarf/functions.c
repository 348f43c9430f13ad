/* The local variables and the calls of one function. */
#include <sys/param.h>

#include "internal.h"

enum { DEPTH_MAX = 512, LOCALS_MAX = 1 << 20, LOST_MAX = 64, BLOCK_RANGES_MAX = 256 };

/* A register and an offset, as struct local has them. */
struct position {
	bool is_known, is_in_memory;
	uint8_t reg;
	int64_t offset;
};

struct reading {
	struct debug *debug;
	struct function_info *info;
	struct position frame_base;
	const struct die *variable;
	struct local local;	  /* its type is NULL until a location needs it */
	struct cursor expression; /* of a variable that stays in one place */
	bool keeps_to_blocks;
	VEC(struct address_range) block; /* the code of the variable's lexical block */
};

/* Takes the operation that starts a piece, if that names a register or the frame. */
static struct position take_base(struct cursor *expression, struct position frame_base)
{
	uint8_t operation = take_byte(expression);
	bool is_in_memory = true;
	uint64_t reg;

	if (operation == DW_OP_call_frame_cfa)
		return (struct position){ true, true, FRAME_ADDRESS, 0 };
	if (operation == DW_OP_fbreg)
		return (struct position){ frame_base.is_known, true, frame_base.reg,
					  (int64_t)(frame_base.offset +
						    take_leb(expression, true)) };
	if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
		reg = operation - DW_OP_breg0;
	} else if (operation >= DW_OP_reg0 && operation <= DW_OP_reg31) {
		reg = operation - DW_OP_reg0;
		is_in_memory = false;
	} else {
		expression->at -= !expression->has_failed;
		return (struct position){ 0 };
	}
	return (struct position){ true, is_in_memory, (uint8_t)reg,
				  is_in_memory ? (int64_t)take_leb(expression, true) : 0 };
}

/* Skips what follows @operation. Fails the cursor for one whose length we do not know. */
static void skip_operands(struct cursor *expression, uint8_t operation, struct encoding encoding)
{
	if ((operation >= DW_OP_breg0 && operation <= DW_OP_breg31) || operation == DW_OP_fbreg ||
	    operation == DW_OP_constu || operation == DW_OP_consts || operation == DW_OP_regx ||
	    operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index ||
	    operation == DW_OP_convert || operation == DW_OP_GNU_convert) {
		take_uleb(expression);
	} else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
		cursor_skip(expression, 1U << (operation - DW_OP_const1u) / 2);
	} else if (operation == DW_OP_implicit_value || operation == DW_OP_entry_value ||
		   operation == DW_OP_GNU_entry_value) {
		cursor_skip(expression, take_uleb(expression));
	} else if (operation == DW_OP_implicit_pointer || operation == DW_OP_GNU_implicit_pointer) {
		cursor_skip(expression, encoding.offset_size);
		take_uleb(expression);
	} else if (operation == DW_OP_addr) {
		cursor_skip(expression, encoding.address_size);
	} else if (operation == DW_OP_deref_size || operation == DW_OP_pick) {
		take_byte(expression);
	} else if (operation != DW_OP_deref &&
		   (operation < DW_OP_dup || operation > DW_OP_reg31 || operation == DW_OP_bra ||
		    operation == DW_OP_skip)) {
		cursor_fail(expression);
	}
}

/* clang subtracts a constant in two operations, where gcc has a negative offset. */
static bool take_constant_term(struct cursor *expression, int64_t *offset)
{
	struct cursor ahead = *expression;
	uint8_t operation = take_byte(&ahead);
	uint64_t term = (uint64_t)operation - DW_OP_lit0;

	if (operation == DW_OP_plus_uconst || operation == DW_OP_constu ||
	    operation == DW_OP_consts)
		term = take_leb(&ahead, operation == DW_OP_consts);
	else if (operation < DW_OP_lit0 || operation > DW_OP_lit31)
		return false;
	operation = operation == DW_OP_plus_uconst ? DW_OP_plus : take_byte(&ahead);
	if (operation != DW_OP_plus && operation != DW_OP_minus)
		return false;
	*offset = (int64_t)(*offset + (operation == DW_OP_plus ? term : -term));
	*expression = ahead;
	return true;
}

/*
 * Takes one piece of an expression, and sets @size to its size, or to 0 if it is the whole. An
 * entry value is never known: it says what a register once held, and nothing of what it holds now.
 */
static struct position take_piece(struct cursor *expression, const struct reading *reading,
				  uint64_t *size)
{
	struct position position = take_base(expression, reading->frame_base);

	*size = 0;
	while (cursor_left(expression)) {
		uint8_t operation;

		if (take_constant_term(expression, &position.offset))
			continue;
		operation = take_byte(expression);
		if (operation == DW_OP_piece) {
			*size = take_uleb(expression);
			break;
		}
		if (operation == DW_OP_stack_value) {
			position.is_in_memory = false;
		} else {
			position.is_known = false;
			skip_operands(expression, operation, reading->variable->unit->encoding);
		}
	}
	position.is_known &= !expression->has_failed && position.offset == (int32_t)position.offset;
	return position;
}

static void add_location(struct address_range code, struct cursor expression, void *context)
{
	struct reading *reading = context;
	struct local *local = &reading->local;

	for (uint64_t offset = 0, size; cursor_left(&expression); offset += size) {
		struct position position = take_piece(&expression, reading, &size);

		if (size > INT32_MAX || offset > INT32_MAX ||
		    reading->info->locals.len == LOCALS_MAX)
			return;
		if (!position.is_known || (offset && !size))
			continue;
		if (!local->type) {
			local->type = type_of(reading->debug, reading->variable);
			local->name = die_names(reading->variable).in_source;
		}
		local->code = code;
		local->piece_offset = (uint32_t)offset;
		local->piece_size = (uint32_t)size;
		local->is_in_memory = position.is_in_memory;
		local->reg = position.reg;
		local->offset = (int32_t)position.offset;
		vec_push(&reading->info->locals, *local);
	}
}

static void add_fixed_location(struct address_range code, struct cursor none, void *context)
{
	(void)none;
	add_location(code, ((struct reading *)context)->expression, context);
}

static void add_block_range(struct address_range code, struct cursor none, void *context)
{
	struct reading *reading = context;

	(void)none;
	if (code.start < code.end && reading->block.len < BLOCK_RANGES_MAX)
		vec_push(&reading->block, code);
}

static void add_location_in_block(struct address_range code, struct cursor expression,
				  void *context)
{
	struct reading *reading = context;

	vec_foreach(range, &reading->block) {
		struct address_range both = { MAX(code.start, range->start),
					      MIN(code.end, range->end) };

		if (both.start < both.end)
			add_location(both, expression, reading);
	}
}

static void add_listed_locations(struct reading *reading, uint64_t scope)
{
	struct die around;

	if (!reading->keeps_to_blocks || !die_read(reading->variable->unit, scope, &around) ||
	    around.tag != DW_TAG_lexical_block) {
		die_each_location(reading->variable, add_location, reading);
		return;
	}
	reading->block.len = 0;
	die_each_range(&around, add_block_range, reading);
	die_each_location(reading->variable, add_location_in_block, reading);
}

static void note_lost(struct reading *reading, struct type *type)
{
	if (type->shape == SHAPE_POINTER && reading->info->lost_targets.len < LOST_MAX)
		vec_push(&reading->info->lost_targets, type_target(type));
}

/* @scope is the offset of the innermost entry around the variable that has code. */
static void add_variable(struct reading *reading, const struct die *variable, uint64_t scope,
			 uint16_t depth)
{
	struct die around;

	reading->variable = variable;
	reading->local = (struct local){ .depth = depth };
	if (!die_has(variable, AT_LOCATION) && die_has(variable, AT_NAME) &&
	    variable->tag == DW_TAG_variable)
		note_lost(reading, type_of(reading->debug, variable));
	if (!die_block(variable, AT_LOCATION, &reading->expression))
		add_listed_locations(reading, scope);
	else if (die_read(variable->unit, scope, &around))
		die_each_range(&around, add_fixed_location, reading);
}

static void add_call(struct reading *reading, const struct die *site)
{
	struct call_site call;
	struct die callee;

	if (!die_address(site, site->tag == DW_TAG_call_site ? AT_RETURN_PC : AT_LOW_PC,
			 &call.return_address) ||
	    !die_follow(site, AT_ORIGIN, &callee) || callee.tag != DW_TAG_subprogram)
		return;
	call.callee = type_from(reading->debug, &callee);
	vec_push(&reading->info->calls, call);
}

static void read_body(struct reading *reading, struct die die)
{
	uint64_t scopes[DEPTH_MAX] = { die.offset };
	size_t depth = 0;
	bool goes_on = die_to_child(&die);

	while (goes_on && (die.tag || depth)) {
		bool is_scope = die.tag == DW_TAG_inlined_subroutine ||
				die.tag == DW_TAG_lexical_block ||
				die.tag == DW_TAG_GNU_formal_parameter_pack;

		if (die.tag == DW_TAG_variable || die.tag == DW_TAG_formal_parameter)
			add_variable(reading, &die, scopes[depth], (uint16_t)depth);
		if (die.tag == DW_TAG_call_site || die.tag == DW_TAG_GNU_call_site)
			add_call(reading, &die);
		if (die.has_children && (!is_scope || depth + 1 == DEPTH_MAX)) {
			goes_on = die_skip_children(&die);
			continue;
		}
		if (die.has_children) {
			scopes[depth + 1] = die.tag == DW_TAG_GNU_formal_parameter_pack
						    ? scopes[depth]
						    : die.offset;
			depth++;
		}
		depth -= !die.tag;
		goes_on = die_read(die.unit, die.next, &die);
	}
}

static void add_code(struct address_range code, struct cursor none, void *info)
{
	(void)none;
	if (code.start < code.end)
		vec_push(&((struct function_info *)info)->code, code);
}

static int compare_calls(const void *a, const void *b)
{
	return COMPARE(((const struct call_site *)a)->return_address,
		       ((const struct call_site *)b)->return_address);
}

void debug_describe_function(struct debug *debug, uint64_t address, bool keeps_to_blocks,
			     struct function_info *info)
{
	struct reading reading = { .debug = debug,
				   .info = info,
				   .keeps_to_blocks = keeps_to_blocks };
	struct die function, origin;
	struct cursor base;

	if (!function_entry_at(debug, address, &function))
		return;
	/* Under LTO the function's own unit is of no one language. */
	info->language =
		(die_follow(&function, AT_ORIGIN, &origin) ? &origin : &function)->unit->language;
	die_each_range(&function, add_code, info);
	if (die_block(&function, AT_FRAME_BASE, &base)) {
		reading.frame_base = take_base(&base, reading.frame_base);
		reading.frame_base.is_known &= !cursor_left(&base) && !base.has_failed;
	}
	read_body(&reading, function);
	vec_free(&reading.block);
	vec_sort(&info->calls, compare_calls);
}

void function_info_free(struct function_info *info)
{
	vec_free(&info->code);
	vec_free(&info->locals);
	vec_free(&info->lost_targets);
	vec_free(&info->calls);
}

uint64_t debug_function_id(struct debug *debug, uint64_t address)
{
	struct die function;

	return function_entry_at(debug, address, &function) ? entry_key(die_entry(&function)) : 0;
}

struct type *debug_function_type(struct debug *debug, uint64_t address)
{
	struct function_info info = { 0 };
	struct die function;
	bool is_entry;

	if (!function_entry_at(debug, address, &function))
		return NULL;
	die_each_range(&function, add_code, &info);
	is_entry = info.code.len && info.code.at[0].start == address;
	function_info_free(&info);
	return is_entry ? type_from(debug, &function) : NULL;
}
