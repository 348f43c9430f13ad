/* What is known of a spot, as fields and as frames. */
#include <pi/config.h>
#include <pi/escape.h>
#include <pi/number.h>

#include "symbolizer.h"

enum { SHOWN_NAMES_MAX = 32 << 20 };

typedef void answerer(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot);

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

/* The symbol that holds it or, with no name, the function that .eh_frame tells of. */
static bool find_holder(const struct spot *spot, struct symbol *holder)
{
	const struct symbol *symbol = module_symbol(spot->module, spot->address);
	struct address_range range;

	if (symbol) {
		*holder = *symbol;
		return true;
	}
	if (!spot->module->file || !elf_file_frame_range(spot->module->file, spot->address, &range))
		return false;
	*holder = (struct symbol){ .address = range.start, .is_code = true };
	return true;
}

/* "[libfoo.so+0x1230]", which is no location. */
static void put_unnamed(struct buf *out, const struct spot *spot, uint64_t value,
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
	struct symbol *symbol = module_symbol(module, spot->address), holder;
	size_t start = out->len;

	if (!symbol) {
		if (find_holder(spot, &holder))
			put_unnamed(out, spot, holder.address, put_escaped);
	} else if (symbol->note) {
		buf_add(out, note_text(&module->shown_names, symbol->note));
	} else {
		put_text(out, symbolizer->options->keeps_mangled
				      ? symbol->name
				      : demangle(symbol->name, &symbolizer->demangled));
		if (module->kind == MODULE_ELF && module->shown_names.len < SHOWN_NAMES_MAX)
			symbol->note =
				note_add(&module->shown_names, str_skip(buf_str(out), start));
	}
}

static void put_offset(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct symbol holder;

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

/* Leaves the file's name in the symbolizer's text. */
static bool find_line(struct symbolizer *symbolizer, const struct spot *spot, uint32_t *line)
{
	struct debug *debug = module_debug(spot->module);

	symbolizer->text.len = 0;
	return debug && debug_line(debug, spot->address + spot->module->debug_shift,
				   &symbolizer->text, line);
}

static void put_file(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	uint32_t line;

	if (find_line(symbolizer, spot, &line))
		put_text(out, buf_str(&symbolizer->text));
}

static void put_line(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	uint32_t line;

	if (find_line(symbolizer, spot, &line) && line)
		put_uint(out, line);
}

/* Leaves them in the symbolizer's chain. */
static bool find_inlines(struct symbolizer *symbolizer, const struct spot *spot)
{
	struct debug *debug = module_debug(spot->module);

	symbolizer->chain.len = 0;
	return debug &&
	       debug_inlines(debug, spot->address + spot->module->debug_shift, &symbolizer->chain);
}

/* A mangled name has the scope that the plain one lacks. Any other is a private alias. */
static struct str inlined_name(const struct symbolizer *symbolizer, struct function_names names)
{
	struct str linked = str_from(names.for_linker), plain = str_from(names.in_source);

	if (linked.len && (symbolizer->options->keeps_mangled || name_is_mangled(linked)))
		return linked;
	return plain.len ? plain : linked.len ? linked : STR("[unknown]");
}

static void put_chain(struct buf *out, struct symbolizer *symbolizer, const struct module *module)
{
	vec_foreach(names, &symbolizer->chain) {
		buf_fill(out, ';', names != symbolizer->chain.at);
		put_frame_name(out,
			       shown_name(symbolizer, module, inlined_name(symbolizer, *names)));
	}
}

static void put_inlined(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	find_inlines(symbolizer, spot);
	put_chain(out, symbolizer, spot->module);
}

/* Leaves the path in the symbolizer's text. */
static bool find_field(struct symbolizer *symbolizer, const struct spot *spot)
{
	const struct symbol *variable = module_symbol(spot->module, spot->address);
	struct debug *debug;

	if (!variable || variable->is_code)
		return false;
	debug = module_debug(spot->module);
	symbolizer->text.len = 0;
	return debug && debug_field(debug, variable->address + spot->module->debug_shift,
				    spot->address - variable->address, &symbolizer->text);
}

static void put_field(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	if (find_field(symbolizer, spot))
		put_text(out, buf_str(&symbolizer->text));
}

static bool has_code(const struct module *module)
{
	return module->file && !module->is_debug_only;
}

static void put_instruction(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	struct module *module = spot->module;
	const struct symbol *symbol;
	struct symbol holder;
	uint64_t target;

	if (!HAS_DECODER || !has_code(module))
		return;
	/* A caller's frame and a watchpoint's sample are at the last byte of their instruction. */
	if (!elf_file_disassemble(module->file,
				  find_holder(spot, &holder) ? holder.address : spot->address,
				  spot->address, out, &target))
		return;
	symbol = target ? module_symbol(module, target) : NULL;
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
	struct symbol holder = { .address = spot->address };

	if (!spot->obstacle && find_holder(spot, &holder) && holder.name.len)
		put_frame_name(out, shown_name(symbolizer, spot->module, holder.name));
	else
		put_unnamed(out, spot, holder.address, put_frame_name);
	if (spot->obstacle || !symbolizer->options->expands_inlines ||
	    !find_inlines(symbolizer, spot))
		return;
	buf_fill(out, ';', symbolizer->chain.len != 0);
	put_chain(out, symbolizer, spot->module);
}

static void put_answer(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot,
		       int question)
{
	static answerer *const answerers[] = {
		[FACT_NAME] = put_name_fact, [FACT_OFFSET] = put_offset,
		[FACT_OBJECT] = put_object,  [FACT_FILE] = put_file,
		[FACT_LINE] = put_line,	     [FACT_INLINED] = put_inlined,
		[FACT_FIELD] = put_field,    [FACT_INSTRUCTION] = put_instruction,
		[ASK_FRAME] = put_frame,
	};
	struct memo_key key = { spot->address, spot->module->serial };
	bool is_remembered =
		!spot->obstacle && (question != FACT_NAME || spot->module->kind != MODULE_ELF);
	size_t start = out->len;
	struct str answer;

	if (is_remembered && memo_recall(&symbolizer->memo, key, question, &answer)) {
		buf_add(out, answer);
		return;
	}
	answerers[question](out, symbolizer, spot);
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
	const struct symbol *symbol;

	if (!spot->module || spot->module->kind != MODULE_ELF)
		return spot->module;
	segment = spot->obstacle ? NULL : elf_file_segment(spot->module->file, spot->address);
	if (!segment || !segment->is_code)
		return false;
	/* Constants may share a segment with code. */
	symbol = module_symbol(spot->module, spot->address);
	return !symbol || symbol->is_code;
}

void put_stack_names(struct buf *out, struct symbolizer *symbolizer, struct str stack,
		     const struct origin *origin)
{
	struct location frame = { 0 };
	const char *object = NULL; /* that of @spot, if it will do for the next address there too */
	struct spot spot = { 0 };

	while (stack.len) {
		struct str text;

		if (stack_next_frame(&stack, &text, &frame)) {
			if (object && frame.object.ptr == object && !frame.is_file_offset)
				spot.address = frame.value;
			else
				spot = spot_of_location(symbolizer, &frame, origin);
			object = spot.module->kind == MODULE_ELF && !frame.is_file_offset
					 ? frame.object.ptr
					 : NULL;
			put_answer(out, symbolizer, &spot, ASK_FRAME);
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
	if (elf_file_has_changed(module->file) || elf_file_is_damaged(module->file))
		return "damaged file";
	if (!elf_file_segment(module->file, address))
		return "outside the object";
	return module->detached[NAMES_OF_DEBUG_FILE] ||
			       elf_file_has_section(module->file, ".symtab")
		       ? "no symbol"
		       : "stripped";
}

const char *spot_why(struct symbolizer *symbolizer, const struct spot *spot, unsigned int facts)
{
	const unsigned int of_lines = FACT_BIT(FACT_FILE) | FACT_BIT(FACT_LINE);
	struct module *module = spot->module;
	const struct symbol *symbol;
	uint32_t line;

	if (!module || spot->obstacle)
		return spot->obstacle;
	symbol = module_symbol(module, spot->address);
	if (!symbol)
		return why_no_name(module, spot->address);
	facts &= symbol->is_code ? ~FACT_BIT(FACT_FIELD) : FACT_BIT(FACT_FIELD);
	if ((facts & FACT_BIT(FACT_INSTRUCTION)) && !has_code(module))
		return "no code to read";
	if (!(facts & (of_lines | FACT_BIT(FACT_INLINED) | FACT_BIT(FACT_FIELD))))
		return NULL;
	if (!module_debug(module))
		return module->is_debug_damaged ? "damaged debug information"
						: "no debug information";
	if ((facts & of_lines) && !(find_line(symbolizer, spot, &line) && line))
		return debug_is_damaged(module->debug) ? "damaged debug information" : "no line";
	if ((facts & FACT_BIT(FACT_INLINED)) && !find_inlines(symbolizer, spot))
		return "split debug file not found";
	if ((facts & FACT_BIT(FACT_FIELD)) && !find_field(symbolizer, spot))
		return "no type";
	return NULL;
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
