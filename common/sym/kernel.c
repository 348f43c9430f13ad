/* The kernel's functions, from /proc/kallsyms. Their addresses are good for one boot. */
#include <fcntl.h>
#include <sys/param.h>

#include <pi/base/clock.h>
#include <pi/base/file.h>
#include <pi/base/number.h>

#include "module.h"

enum { PAGE = 4096 };

struct kernel {
	struct symbols *symbols;
	int64_t read_at;
};

struct entry {
	uint64_t address;
	char type;
	struct str name, owner;
};

static bool is_this_boot(struct str id)
{
	struct buf ours = { 0 };
	bool is_same = !file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &ours);

	/* With or without its dashes. */
	for (struct str rest = str_trim(buf_str(&ours)); rest.len && is_same;) {
		struct str group = str_cut(&rest, '-');

		is_same = id.len >= group.len && !memcmp(id.ptr, group.ptr, group.len);
		id = str_skip(id, is_same ? group.len : 0);
		str_strip_prefix(&id, "-");
	}
	buf_free(&ours);
	return is_same && !id.len;
}

/* "ffffffffc0a01000 t ext4_read\t[ext4]" */
static bool parse_entry(struct str line, struct entry *entry)
{
	if (!parse_hex(str_cut(&line, ' '), &entry->address) || line.len < 3)
		return false;
	entry->type = line.ptr[0];
	entry->owner = str_skip(line, 2);
	entry->name = str_cut(&entry->owner, '\t');
	return entry->address;
}

static bool marks_an_end(struct str name)
{
	return str_is(name, "_etext") || str_is(name, "_einittext");
}

static bool marks_a_section(struct str name)
{
	return str_is(name, "_text") || str_is(name, "_stext") || str_is(name, "_sinittext") ||
	       str_ends(name, "_text_start") || str_ends(name, "_text_end");
}

/* No sizes are given. A function ends at the @next symbol, or its module's last within a page. */
static void add_function(struct symbols *symbols, const struct entry *entry,
			 const struct entry *next)
{
	uint64_t size = PAGE - entry->address % PAGE;
	bool is_mark = marks_a_section(entry->name);

	if (((entry->type | 0x20) != 't' && (entry->type | 0x20) != 'w') ||
	    marks_an_end(entry->name))
		return;
	if (next && (str_equal(next->owner, entry->owner) || next->address - entry->address < size))
		size = next->address - entry->address;
	symbols_add(symbols, &(struct symbol){ .address = entry->address,
					       .size = size,
					       .name = entry->name,
					       .is_code = true,
					       .is_local = entry->type >= 'a' || is_mark,
					       .is_old_version = is_mark });
}

struct symbols *kernel_symbols_read(void)
{
	struct symbols *symbols = symbols_new();
	VEC(struct entry) entries = { 0 };
	const struct entry *next = NULL;
	struct spans order = { 0 };
	struct buf text = { 0 };
	struct entry entry;

	file_read(AT_FDCWD, "/proc/kallsyms", &text);
	for (struct str rest = str_from(buf_text(&text)); rest.len;) {
		if (!parse_entry(str_cut(&rest, '\n'), &entry))
			continue;
		spans_add(&order, entry.address, entry.address + 1, entries.len);
		vec_push(&entries, entry);
	}
	spans_sort(&order, NULL, NULL);
	for (size_t i = order.len; entries.at && i--;) {
		if (i + 1 < order.len && order.at[i + 1].start > order.at[i].start)
			next = &entries.at[order.at[i + 1].value];
		add_function(symbols, &entries.at[order.at[i].value], next);
	}
	symbols_sort(symbols);
	vec_push(&symbols->texts, text.data);
	spans_free(&order);
	vec_free(&entries);
	return symbols;
}

bool kernel_refresh(struct module *module, struct str id, uint64_t address)
{
	struct kernel *kernel = module->kernel;

	if (!kernel) {
		kernel = module->kernel = mem_zalloc(sizeof(*kernel));
		module->obstacle = is_this_boot(id) ? NULL : "another boot";
	} else if (!module->obstacle &&
		   (symbols_find(kernel->symbols, address) ||
		    clock_ns(CLOCK_MONOTONIC_COARSE) - kernel->read_at < NS_PER_SECOND)) {
		return false;
	}
	if (module->obstacle)
		return false;
	/* An address that has no name may be in a module that was loaded since. */
	symbols_free(kernel->symbols);
	kernel->symbols = kernel_symbols_read();
	kernel->read_at = clock_ns(CLOCK_MONOTONIC_COARSE);
	if (!kernel->symbols->all.len)
		module->obstacle =
			"kallsyms hides addresses: needs CAP_SYSLOG and kernel.kptr_restrict below 2";
	return true;
}

const struct symbols *kernel_symbols(const struct kernel *kernel)
{
	return kernel->symbols;
}

struct str kernel_symbol_owner(const struct symbol *symbol)
{
	const char *rest = str_end(symbol->name);

	return *rest == '\t' ? str_between(rest + 1, strchrnul(rest, '\n')) : STR("");
}

void kernel_free(struct kernel *kernel)
{
	if (kernel)
		symbols_free(kernel->symbols);
	free(kernel);
}
