/* Where a spot is in the source: its line, and the calls that are inlined there. */
#include <pi/base/escape.h>
#include <pi/base/number.h>

#include "symbolizer.h"

/* Each of the next five answers from the saved index, if there is one, and otherwise from DWARF. */

static bool is_described(struct module *module)
{
	return module_index(module) ? index_traits(module->index).has_debug
				    : module_debug(module) != NULL;
}

static bool describes(struct module *module, uint64_t address)
{
	if (module_index(module))
		return index_covers(module->index, address);
	return module_debug(module) && debug_covers(module->debug, address + module->debug_shift);
}

static bool described_line(struct module *module, uint64_t address, struct buf *path,
			   uint32_t *line)
{
	if (module_index(module))
		return index_line(module->index, address, path, line);
	return module_debug_at(module, address) &&
	       debug_line(module->debug, address + module->debug_shift, path, line);
}

static bool described_inlines(struct module *module, uint64_t address, struct inline_chain *chain)
{
	if (module_index(module)) {
		index_inlines(module->index, address, module->options->keeps_mangled, chain);
		return is_described(module);
	}
	return module_debug_at(module, address) &&
	       debug_inlines(module->debug, address + module->debug_shift, chain);
}

static bool described_file(struct module *module, uint64_t address, uint64_t number,
			   struct buf *path)
{
	if (module_index(module))
		return index_file_name(module->index, number, path);
	return debug_file_name(module_debug(module), address + module->debug_shift, number, path);
}

/* Appends the file's name to @path, unless that is NULL. */
static bool find_line(const struct spot *spot, struct buf *path, uint32_t *line)
{
	struct module *module = spot->module;
	struct str name;

	if (described_line(module, spot->address, path, line))
		return true;
	if (!module->file || !go_line(module->file, spot->address, &name, line))
		return false;
	if (path)
		buf_add(path, name);
	return true;
}

void put_file(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	uint32_t line;

	symbolizer->text.len = 0;
	if (find_line(spot, &symbolizer->text, &line))
		put_text(out, buf_str(&symbolizer->text));
}

void put_line(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	uint32_t line;

	(void)symbolizer;
	if (find_line(spot, NULL, &line) && line)
		put_uint(out, line);
}

static bool is_in_go(struct module *module, uint64_t address)
{
	struct go_frame frame;

	return module->file && go_frame_at(module->file, address, &frame);
}

static void add_go_inlines(struct inline_chain *chain, struct elf_file *file, uint64_t address)
{
	enum { DEPTH_MAX = 512 };

	for (const char *name;
	     chain->len < DEPTH_MAX && (name = go_leave_inlined(file, &address));) {
		vec_reserve(chain, chain->len + 1);
		memmove(chain->at + 1, chain->at, chain->len++ * sizeof(*chain->at));
		/*
		 * Go's table does not number its files, so the call's address stands for its place.
		 */
		chain->at[0] = (struct inlined_call){ .names.in_source = name, .file = address };
	}
}

/* Whether the inlined calls at @spot come from Go's table, and not from DWARF. */
static bool has_only_go_table(const struct spot *spot)
{
	return !describes(spot->module, spot->address) && is_in_go(spot->module, spot->address);
}

bool find_inlines(struct symbolizer *symbolizer, const struct spot *spot)
{
	struct module *module = spot->module;

	symbolizer->chain.len = 0;
	if (has_only_go_table(spot)) {
		add_go_inlines(&symbolizer->chain, module->file, spot->address);
		return true;
	}
	return described_inlines(module, spot->address, &symbolizer->chain);
}

/*
 * Finds where @call, which is inlined at @spot, was made. Leaves the file in the symbolizer's text.
 */
static bool find_call_site(struct symbolizer *symbolizer, const struct spot *spot,
			   const struct inlined_call *call, uint32_t *line)
{
	struct module *module = spot->module;

	symbolizer->text.len = 0;
	if (has_only_go_table(spot))
		return find_line(&(struct spot){ .module = module, .address = call->file },
				 &symbolizer->text, line);
	*line = call->line;
	return *line && described_file(module, spot->address, call->file, &symbolizer->text);
}

/* Finds the place in the function that is not inlined. Leaves the file in the symbolizer's text. */
static bool find_own_line(struct symbolizer *symbolizer, const struct spot *spot, uint32_t *line)
{
	if (!find_inlines(symbolizer, spot))
		return false;
	if (symbolizer->chain.len)
		return find_call_site(symbolizer, spot, symbolizer->chain.at, line);
	symbolizer->text.len = 0;
	return find_line(spot, &symbolizer->text, line);
}

void put_sym_file(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	uint32_t line;

	if (find_own_line(symbolizer, spot, &line))
		put_text(out, buf_str(&symbolizer->text));
}

void put_sym_line(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	uint32_t line;

	if (find_own_line(symbolizer, spot, &line) && line)
		put_uint(out, line);
}

void put_inlined_at(struct buf *out, struct symbolizer *symbolizer, const struct spot *spot)
{
	uint32_t line;

	find_inlines(symbolizer, spot);
	vec_foreach(call, &symbolizer->chain) {
		buf_fill(out, ';', call != symbolizer->chain.at);
		if (!find_call_site(symbolizer, spot, call, &line)) {
			buf_add_text(out, "[unknown]");
			continue;
		}
		put_frame_name(out, buf_str(&symbolizer->text));
		buf_add_char(out, ':');
		put_uint(out, line);
	}
}

const char *why_no_source(struct symbolizer *symbolizer, const struct spot *spot,
			  unsigned int facts)
{
	struct module *module = spot->module;
	uint32_t line;

	if (!is_described(module) && !is_in_go(module, spot->address))
		return why_no_debug(module);
	if ((facts & FACTS_OF_LINES) && !(find_line(spot, NULL, &line) && line))
		return module->debug && debug_is_damaged(module->debug)
			       ? "damaged debug information"
			       : "no line";
	if ((facts & FACTS_OF_INLINES) && !find_inlines(symbolizer, spot))
		return "split debug file not found";
	if ((facts & FACTS_OF_OWN_LINE) && !(find_own_line(symbolizer, spot, &line) && line))
		return "no line";
	return NULL;
}
