/* What is known of a spot, as fields and as frames. */
#include <pi/arch/decoder.h>
#include <pi/base/escape.h>
#include <pi/base/number.h>

#include "symbolizer.h"

enum { SHOWN_NAMES_MAX = 32 << 20 };

/* @name must belong to @module. The result is good until the next use of the memo. */
static struct str shown_name(struct symbolizer *symbolizer, const struct module *module,
			     struct str name)
{
	struct memo_key key = { (uintptr_t)name.ptr, module->serial };
	struct str shown;

	if (symbolizer->options->keeps_mangled || !name_is_mangled(name))
		return name;
	if (!memo_recall(&symbolizer->memo, key, ASK_DEMANGLED, &shown)) {
		shown = demangle(name, &symbolizer->demangled);
		memo_store(&symbolizer->memo, key, ASK_DEMANGLED, shown);
	}
	return shown;
}

/* The function or variable that holds a spot. */
struct holder {
	uint64_t address;
	bool is_code, has_name;
	struct symbol *symbol; /* NULL if it has no name, or if that is from an index */
	struct index_holder indexed;
};

/* With no symbol there, finds the function that .eh_frame tells of. */
static bool find_holder(const struct spot *spot, struct holder *holder)
{
	struct module *module = spot->module;
	struct address_range range;

	*holder = (struct holder){ .address = spot->address, .is_code = true };
	if (spot->obstacle)
		return false;
	if (module_index(module)) {
		if (!index_holder(module->index, spot->address, module->options->keeps_mangled,
				  &holder->indexed))
			return false;
		holder->address = holder->indexed.address;
		holder->is_code = holder->indexed.is_code;
		holder->has_name = holder->indexed.name;
	} else if ((holder->symbol = module_symbol(module, spot->address))) {
		holder->address = holder->symbol->address;
		holder->is_code = holder->symbol->is_code;
		holder->has_name = true;
	} else if (module->file && elf_file_frame_range(module->file, spot->address, &range)) {
		holder->address = range.start;
	} else {
		return false;
	}
	return true;
}

/* One from an index is ready to show. Any other is still to be demangled. */
static struct str holder_name(struct module *module, const struct holder *holder)
{
	bool goes_by_lines = module->options->finds_lines;

	if (!holder->symbol)
		return str_from(goes_by_lines ? holder->indexed.described_name
					      : holder->indexed.name);
	return (goes_by_lines ? module_described_alias(module, holder->symbol) : holder->symbol)
		->name;
}

void put_unnamed(struct buf *out, const struct spot *spot, uint64_t value,
		 void (*put)(struct buf *, struct str))
{
	struct str object = str_basename(str_from(spot->module->path));

	if (object.len > 2 && str_starts(object, "[") && str_ends(object, "]"))
		object = (struct str){ object.ptr + 1, object.len - 2 };
	buf_add_char(out, '[');
	put(out, object);
	put_location_value(out, value, spot->is_file_offset);
	buf_add_char(out, ']');
}

/* Kept by symbol and not by address, since many addresses have one name. */
static void put_name_fact(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct module *module = spot->module;
	size_t start = out->len;
	struct holder holder;

	if (!find_holder(spot, &holder))
		return;
	if (!holder.has_name) {
		put_unnamed(out, spot, holder.address, put_escaped);
	} else if (holder.symbol && holder.symbol->note) {
		buf_add(out, note_text(&module->shown_names, holder.symbol->note));
	} else {
		struct str name = holder_name(module, &holder);

		put_text(out, symbolizer->options->keeps_mangled
				      ? name
				      : demangle(name, &symbolizer->demangled));
		if (holder.symbol && module->kind == MODULE_ELF &&
		    module->shown_names.len < SHOWN_NAMES_MAX)
			holder.symbol->note =
				note_add(&module->shown_names, str_skip(buf_str(out), start));
	}
}

static void put_offset(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct holder holder;

	(void)symbolizer;
	if (find_holder(spot, &holder))
		put_hex(out, spot->address - holder.address);
}

static void put_object(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	const struct symbol *symbol = !spot->obstacle && spot->module->kind == MODULE_KERNEL
					      ? module_symbol(spot->module, spot->address)
					      : NULL;
	struct str owner = symbol ? kernel_symbol_owner(symbol) : STR("");

	(void)symbolizer;
	put_text(out, owner.len ? owner : str_from(spot->module->path));
}

static void put_chain(struct buf *out, struct symbolizer *symbolizer, const struct module *module)
{
	vec_foreach(call, &symbolizer->chain) {
		buf_fill(out, ';', call != symbolizer->chain.at);
		put_frame_name(out, shown_name(symbolizer, module,
					       inlined_name(call->names,
							    symbolizer->options->keeps_mangled)));
	}
}

static void put_inlined(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	find_inlines(symbolizer, spot);
	put_chain(out, symbolizer, spot->module);
}

static void put_instruction(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct module *module = spot->module;
	const struct symbol *symbol;
	struct holder holder;
	uint64_t target;

	if (!module_has_code(module))
		return;
	/* A caller's frame and a watchpoint's sample are at the last byte of their instruction. */
	if (!disassemble_in_file(module->file,
				 find_holder(spot, &holder) ? holder.address : spot->address,
				 spot->address, out, &target))
		return;
	/* Until it is linked, an instruction does not say what it refers to. */
	symbol = target && !module->file->is_laid_out ? module_symbol(module, target) : NULL;
	if (!symbol)
		return;
	buf_add_text(out, " <");
	put_escaped(out, shown_name(symbolizer, module, symbol->name));
	if (target != symbol->address)
		put_location_value(out, target - symbol->address, false);
	buf_add_char(out, '>');
}

static void put_frame(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct module *module = spot->module;
	struct holder holder;

	if (find_holder(spot, &holder) && holder.has_name)
		put_frame_name(out, shown_name(symbolizer, module, holder_name(module, &holder)));
	else
		put_unnamed(out, spot, holder.address, put_frame_name);
	if (spot->obstacle || !symbolizer->options->expands_inlines ||
	    !find_inlines(symbolizer, spot))
		return;
	buf_fill(out, ';', symbolizer->chain.len != 0);
	put_chain(out, symbolizer, spot->module);
}

void put_new_answer(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot,
		    int question)
{
	static answerer *const answerers[] = {
		[FACT_NAME] = put_name_fact,
		[FACT_OFFSET] = put_offset,
		[FACT_OBJECT] = put_object,
		[FACT_FILE] = put_file,
		[FACT_LINE] = put_line,
		[FACT_INLINED] = put_inlined,
		[FACT_FIELD] = put_field,
		[FACT_DATA_TYPE] = put_data_type,
		[FACT_FIELD_OFFSET] = put_field_offset,
		[ASK_TRAITS] = put_traits,
		[FACT_INSTRUCTION] = put_instruction,
		[FACT_SYM_FILE] = put_sym_file,
		[FACT_SYM_LINE] = put_sym_line,
		[FACT_INLINED_AT] = put_inlined_at,
		[ASK_FRAME] = put_frame,
	};

	answerers[question](out, symbolizer, spot);
}

void put_answer(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot,
		int question)
{
	struct memo_key key = { spot->address, spot->module->serial };
	bool is_remembered =
		!spot->obstacle && (question != FACT_NAME || spot->module->kind != MODULE_ELF);
	size_t start = out->len;
	struct str answer;

	if (spot->module->kind == MODULE_SOURCE) {
		put_source_answer(out, spot, question);
		return;
	}
	if (foresight_recall(&symbolizer->foresight, spot, question, &answer) ||
	    (is_remembered && memo_recall(&symbolizer->memo, key, question, &answer))) {
		buf_add(out, answer);
		return;
	}
	put_new_answer(out, symbolizer, spot, question);
	if (is_remembered)
		memo_store(&symbolizer->memo, key, question, str_skip(buf_str(out), start));
}

void put_spot_fact(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot,
		   enum fact fact)
{
	if (spot->module && (!spot->obstacle || fact == FACT_OBJECT))
		put_answer(out, symbolizer, spot, (int)fact);
}

bool spot_is_code(const struct spot *spot)
{
	const struct elf_segment *segment;
	struct holder holder;

	if (!spot->module || spot->module->kind != MODULE_ELF)
		return spot->module;
	segment = spot->obstacle ? NULL : elf_file_segment(spot->module->file, spot->address);
	if (!segment || !segment->is_code)
		return false;
	/* Constants may share a segment with code. */
	return !find_holder(spot, &holder) || holder.is_code;
}

/* Only a run that had the object knew where a function with no name starts. */
static bool knew_more(struct str earlier, struct str shown, const struct spot *spot)
{
	return spot->obstacle || (earlier.ptr[0] != '[' && frame_is_unnamed(shown));
}

void put_stack_names(struct buf *out, struct symbolizer *symbolizer, struct str stack,
		     struct str earlier, const struct origin *origin)
{
	struct location frame = { 0 };
	const char *object = NULL; /* that of @spot, if it will do for the next address there too */
	struct spot spot = { 0 };

	while (stack.len) {
		struct str text, old = earlier.len ? str_cut(&earlier, ';') : earlier;
		size_t start = out->len;

		if (stack_next_frame(&stack, &text, &frame)) {
			if (object && frame.object.ptr == object && !frame.is_file_offset)
				spot.address = frame.value;
			else
				spot = spot_of_location(symbolizer, &frame, origin);
			object = spot.module->kind == MODULE_ELF && !frame.is_file_offset
					 ? frame.object.ptr
					 : NULL;
			put_answer(out, symbolizer, &spot, ASK_FRAME);
			if (old.len && knew_more(old, str_skip(buf_str(out), start), &spot)) {
				out->len = start;
				buf_add(out, old);
			}
		} else {
			buf_add(out, text);
		}
		if (stack.len)
			buf_add_char(out, ';');
	}
}

static const char *why_no_name(struct module *module, uint64_t address)
{
	if (module->kind != MODULE_ELF)
		return module->kind == MODULE_JIT ? "not in the perf map" : "no symbol";
	if (elf_file_has_changed(module->file) ||
	    (!module->index && elf_file_is_damaged(module->file)))
		return "damaged file";
	if (!elf_file_segment(module->file, address))
		return module->file->is_laid_out ? "outside .text; give symbol+offset"
						 : "outside the object";
	return (module->index ? index_traits(module->index).has_symtab : module_has_symtab(module))
		       ? "no symbol"
		       : "stripped";
}

const char *spot_why(struct symbolizer *symbolizer, const struct spot *spot, unsigned int facts)
{
	struct module *module = spot->module;
	struct holder holder;

	if (!module || spot->obstacle)
		return spot->obstacle;
	if (module->kind == MODULE_SOURCE)
		return facts & FACT_BIT(FACT_INSTRUCTION) ? "no code to read"
		       : (facts & (FACTS_OF_LINES | FACTS_OF_OWN_LINE)) && !spot->address
			       ? "no line"
			       : NULL;
	if (!find_holder(spot, &holder) || !holder.has_name)
		return why_no_name(module, spot->address);
	if (!holder.is_code)
		return NULL;
	if ((facts & FACT_BIT(FACT_INSTRUCTION)) && !module_has_code(module))
		return "no code to read";
	return facts & FACTS_OF_SOURCE ? why_no_source(symbolizer, spot, facts) : NULL;
}

const char *stack_why(struct symbolizer *symbolizer, struct str stack, const struct origin *origin)
{
	struct location frame = { 0 };
	const char *innermost = NULL, *why;

	while (stack.len) {
		struct spot spot;
		struct str text;

		if (!stack_next_frame(&stack, &text, &frame))
			continue;
		spot = spot_of_location(symbolizer, &frame, origin);
		why = spot_why(symbolizer, &spot, 0);
		innermost = why ? why : innermost;
	}
	return innermost;
}
