/* The names and lines of methods. */
#include <sys/param.h>

#include "internal.h"

enum {
	BODY_HAS_LINES = 1,
	LINES_SIZE_MAX = 256 << 10,
	SYMBOL_SIZE_MAX = 4096,
	FIRST_VERSION_WITHOUT_ZERO_BYTES = 20,
};

static bool append_symbol(const struct jvm *jvm, uint64_t symbol, struct buf *out)
{
	uint64_t length = read_member(jvm, symbol, SYMBOL_LENGTH);

	/* JDK 12 to 14 keep the length above a count of references. */
	if (jvm->members[SYMBOL_LENGTH].width > sizeof(uint16_t))
		length >>= 16;
	return length && remote_append(jvm->remote, symbol + layout_of(jvm, SYMBOL_TEXT),
				       MIN(length, SYMBOL_SIZE_MAX), out);
}

/* The lowest bit of a pool's entry is a flag. */
static bool append_constant(const struct jvm *jvm, uint64_t pool, uint64_t index, struct buf *out)
{
	uint64_t entry = pool + layout_of(jvm, SIZEOF_POOL) + index * WORD;

	return index && index < read_member(jvm, pool, POOL_LENGTH) &&
	       append_symbol(jvm, remote_pointer(jvm->remote, entry) & ~1ULL, out);
}

/* Turns "a/B+0x10", where the number marks a hidden class, into "a.B/0x10" as Java prints it. */
static void spell_as_java(struct buf *name)
{
	for (size_t i = 0; i < name->len; i++)
		if (name->data[i] == '/')
			name->data[i] = '.';
		else if (str_starts(str_skip(buf_str(name), i), "+0x"))
			name->data[i] = '/';
}

static bool read_function(const struct jvm *jvm, struct str body, struct buf *out)
{
	uint64_t pool = member_in(jvm, body, BODY_POOL), class = read_member(jvm, pool, POOL_CLASS);
	struct buf name = { 0 }, file = { 0 };
	bool is_named = append_symbol(jvm, read_member(jvm, class, CLASS_NAME), &name);

	spell_as_java(&name);
	buf_add_char(&name, '.');
	is_named = is_named && append_constant(jvm, pool, member_in(jvm, body, BODY_NAME), &name);
	if (is_named) {
		append_constant(jvm, pool,
				has_member(jvm, POOL_FILE) ? read_member(jvm, pool, POOL_FILE)
							   : read_member(jvm, class, CLASS_FILE),
				&file);
		put_source_function(out, "java", buf_str(&name), buf_str(&file));
	}
	buf_free(&name);
	buf_free(&file);
	return is_named;
}

static void method_free(struct method *method)
{
	if (!method)
		return;
	buf_free(&method->function);
	buf_free(&method->lines);
	free(method);
}

/* The bytecodes follow the struct of a method's body, and the table of lines follows them. */
static struct method *read_method(const struct jvm *jvm, uint64_t address)
{
	uint64_t start = read_member(jvm, address, METHOD_BODY), end, lines;
	struct method *method = mem_zalloc(sizeof(*method));
	struct buf body = { 0 };
	bool is_read = remote_append(jvm->remote, start, layout_of(jvm, SIZEOF_BODY), &body) &&
		       read_function(jvm, buf_str(&body), &method->function);

	method->bytecodes = start + body.len;
	method->bytecode_size = (uint16_t)member_in(jvm, buf_str(&body), BODY_CODE_SIZE);
	lines = method->bytecodes + method->bytecode_size;
	end = start + member_in(jvm, buf_str(&body), BODY_WORDS) * WORD;
	if (is_read && (member_in(jvm, buf_str(&body), BODY_FLAGS) & BODY_HAS_LINES))
		is_read = remote_append(jvm->remote, lines, MIN(end - lines, LINES_SIZE_MAX),
					&method->lines);
	buf_free(&body);
	if (is_read)
		return method;
	method_free(method);
	return NULL;
}

static bool are_alike(const struct method *a, const struct method *b)
{
	return a->bytecodes == b->bytecodes &&
	       str_equal(buf_str(&a->function), buf_str(&b->function)) &&
	       str_equal(buf_str(&a->lines), buf_str(&b->lines));
}

static const struct method *find_method(struct jvm *jvm, uint64_t address)
{
	struct method *known = idmap_get(&jvm->methods, address), *found;

	if (known && era_equal(known->era, jvm->after.era))
		return known;
	found = read_method(jvm, address);
	if (!found)
		return known && !may_have_had_successor(jvm, known->era.collections) ? known : NULL;
	if (known && are_alike(known, found)) {
		method_free(found);
		known->era = jvm->before.era;
		return known;
	}
	if (era_now(jvm).unloads != jvm->before.era.unloads)
		found->proven_from = record_clock_now(&jvm->clock);
	found->era = jvm->before.era;
	idmap_put(&jvm->methods, address, found);
	vec_push(&jvm->all_methods, found);
	jvm->cached_bytes += sizeof(*found) + found->function.cap + found->lines.cap;
	return found;
}

const struct method *method_at(struct jvm *jvm, uint64_t address, bool is_in_use)
{
	const struct method *method = find_method(jvm, address);

	return method && (is_in_use || jvm->time >= method->proven_from) ? method : NULL;
}

/* Each byte adds six bits' worth, and one of the 64 highest values says that another follows. */
uint32_t take_compressed(const struct jvm *jvm, struct cursor *cursor)
{
	enum { BYTES_MAX = 5, DIGIT_BITS = 6, FIRST_WITH_MORE = 192 };
	uint32_t excluded = jvm->version >= FIRST_VERSION_WITHOUT_ZERO_BYTES, sum = 0;

	for (int i = 0; i < BYTES_MAX; i++) {
		uint8_t byte = take_byte(cursor);

		sum += (byte - excluded) << (DIGIT_BITS * i);
		if (byte < FIRST_WITH_MORE)
			break;
	}
	return sum;
}

/* The sign is in the lowest bit. */
static uint32_t take_difference(const struct jvm *jvm, struct cursor *cursor)
{
	uint32_t number = take_compressed(jvm, cursor);

	return (number >> 1) ^ -(number & 1);
}

/* The entries are differences, and need not be in the order of their bytecodes. */
uint32_t method_line(const struct jvm *jvm, const struct method *method, uint32_t bci)
{
	enum { LONG_ENTRY = 0xff, LINE_BITS = 3 };
	struct cursor table = cursor_of(buf_str(&method->lines));
	uint32_t at = 0, line = 0, best_at = 0, best_line = 0;

	for (uint8_t byte; (byte = take_byte(&table));) {
		at += byte == LONG_ENTRY ? take_difference(jvm, &table)
					 : (uint32_t)byte >> LINE_BITS;
		line += byte == LONG_ENTRY ? take_difference(jvm, &table)
					   : byte % (1U << LINE_BITS);
		if (at == bci)
			return line;
		if (at < bci && at >= best_at) {
			best_at = at;
			best_line = line;
		}
	}
	return best_line;
}

void methods_clear(struct jvm *jvm)
{
	vec_foreach(method, &jvm->all_methods)
		method_free(*method);
	vec_free(&jvm->all_methods);
	idmap_clear(&jvm->methods, NULL);
}
