/* The member that a spot in data is in, or that the instruction at a spot touches. */
#include <pi/base/escape.h>
#include <pi/base/number.h>

#include "symbolizer.h"

/* What is asked of every row, and so is kept in the memo as one byte. */
enum trait { IS_IN_VARIABLE = 1, MAY_LOAD = 2, MAY_STORE = 4 };

static struct touch touch_of_variable(const struct spot *spot, const struct symbol *variable)
{
	struct module *module = spot->module;
	struct touch touch = { 0 };

	if (!field_of_variable(module->debug, variable->address + module->debug_shift,
			       spot->address - variable->address, &touch.field))
		touch.why = "no type";
	return touch;
}

struct touch spot_touch(const struct spot *spot)
{
	struct module *module = spot->module;
	const struct symbol *symbol;
	struct touch touch;

	if (!module || spot->obstacle)
		return (struct touch){ .why = spot->obstacle };
	symbol = module_symbol(module, spot->address);
	if (!module_debug(module) && !typing_knows(symbol))
		return (struct touch){ .why = why_no_debug(module) };
	if (symbol && !symbol->is_code && module->debug)
		return touch_of_variable(spot, symbol);
	if (!module_typing(module))
		return (struct touch){ .why = "no code to read" };
	touch = typing_touch(module->typing, spot->address, symbol);
	if (touch.field.type && module->debug && symbol && module_is_folded(module, symbol))
		return (struct touch){ .why = "code shared by several functions" };
	return touch;
}

void put_field(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct field field = spot_touch(spot).field;

	symbolizer->text.len = 0;
	if (field.type && put_field_path(&symbolizer->text, &field))
		put_text(out, buf_str(&symbolizer->text));
}

void put_data_type(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct field field = spot_touch(spot).field;

	(void)symbolizer;
	if (field.type)
		put_name(out, type_name(field_of_element(field).type));
}

void put_field_offset(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct field field = spot_touch(spot).field;

	(void)symbolizer;
	if (field.type && !field.alternative)
		put_uint(out, field_of_element(field).offset);
}

void put_traits(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct touch touch = spot_touch(spot);
	bool is_instruction = touch.loads || touch.stores;

	(void)symbolizer;
	buf_add_char(out, (char)((touch.field.type && !is_instruction ? IS_IN_VARIABLE : 0) |
				 (touch.loads || !is_instruction ? MAY_LOAD : 0) |
				 (touch.stores || !is_instruction ? MAY_STORE : 0)));
}

static enum trait traits_of(struct symbolizer *symbolizer, const struct spot *spot)
{
	if (!spot->module || spot->obstacle)
		return MAY_LOAD | MAY_STORE;
	symbolizer->traits.len = 0;
	put_answer(&symbolizer->traits, symbolizer, spot, ASK_TRAITS);
	return (enum trait)symbolizer->traits.data[0];
}

bool spot_has_variable(struct symbolizer *symbolizer, const struct spot *spot)
{
	return traits_of(symbolizer, spot) & IS_IN_VARIABLE;
}

bool spot_may_access(struct symbolizer *symbolizer, const struct spot *spot, bool is_store)
{
	return traits_of(symbolizer, spot) & (is_store ? MAY_STORE : MAY_LOAD);
}

struct type *symbolizer_find_type(struct symbolizer *symbolizer, struct str name)
{
	uint64_t earliest = UINT64_MAX;
	struct type *found = NULL;

	idmap_foreach(slot, &symbolizer->modules) {
		const struct module *module = slot->value;
		struct type *type = module->debug ? debug_type_named(module->debug, name) : NULL;

		if (type && module->serial < earliest) {
			found = type;
			earliest = module->serial;
		}
	}
	return found;
}
