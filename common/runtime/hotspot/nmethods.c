/* Compiled methods, and the methods that are inlined in them. */
#include "internal.h"

enum { TABLE_SIZE_MAX = 4 << 20, SCOPES_READ_MAX = 1 << 20 };

/* Where an nmethod's tables are. They moved out of the blob in JDK 23, and changed their order. */
struct tables {
	struct address_range points, scopes, handlers, null_checks;
	uint64_t metadata;
};

static struct tables find_tables(const struct jvm *jvm, const struct blob *blob, struct str header)
{
	bool is_apart = has_member(jvm, NMETHOD_TABLES);
	uint64_t base = is_apart ? member_in(jvm, header, NMETHOD_TABLES) : blob->start;
	uint64_t points = place_in(jvm, header, NMETHOD_POINTS, base);
	uint64_t scopes = place_in(jvm, header, NMETHOD_SCOPES, base);
	uint64_t handlers = place_in(jvm, header, NMETHOD_HANDLERS, base);
	uint64_t null_checks = place_in(jvm, header, NMETHOD_NULL_CHECKS, base);
	uint64_t end = place_in(jvm, header, NMETHOD_TABLES_END, base);
	uint64_t metadata =
		place_in(jvm, header, NMETHOD_METADATA, is_apart ? blob->code.end : blob->start);

	if (has_member(jvm, BLOB_MUTABLE_DATA))
		metadata += member_in(jvm, header, BLOB_RELOCATION_SIZE);
	if (is_apart)
		return (struct tables){ { points, scopes },
					{ scopes, end },
					{ handlers, points },
					{ null_checks, handlers },
					metadata };
	return (struct tables){ { points, end },
				{ scopes, points },
				{ handlers, null_checks },
				{ null_checks, blob->end },
				metadata };
}

static bool copy_range(const struct jvm *jvm, struct address_range range, struct buf *out)
{
	out->len = 0;
	return range.start == range.end ||
	       (range.end - range.start <= TABLE_SIZE_MAX &&
		remote_append(jvm->remote, range.start, range.end - range.start, out));
}

/* The first and the last entry are markers, which lie outside the code. */
static void take_points(const struct jvm *jvm, const struct blob *blob, struct str table,
			struct nmethod *nmethod)
{
	for (struct cursor rest = cursor_of(table); cursor_left(&rest);) {
		struct str entry = take_array(&rest, 1, layout_of(jvm, SIZEOF_POINT));
		struct point point = { blob->code.start + member_in(jvm, entry, POINT_OFFSET),
				       (uint32_t)member_in(jvm, entry, POINT_SCOPE) };

		if (point.scope && point.address <= blob->code.end)
			vec_push(&nmethod->points, point);
	}
}

struct scope_record scope_at(const struct jvm *jvm, const struct nmethod *nmethod, uint32_t offset)
{
	struct cursor cursor = cursor_at(buf_str(&nmethod->scopes), offset);
	struct scope_record scope;

	scope.caller = take_compressed(jvm, &cursor);
	scope.method = take_compressed(jvm, &cursor);
	/* It is stored plus one. The method's entry is 0, and has the first bytecode's line. */
	scope.bci = take_compressed(jvm, &cursor);
	scope.bci -= scope.bci != 0;
	/* A caller's record is written first, so no chain of them can loop. */
	return cursor.has_failed || scope.caller >= offset ? (struct scope_record){ 0 } : scope;
}

/* Methods are read at once, since their classes may be unloaded before a sample needs them. */
static bool read_inlined(struct jvm *jvm, struct nmethod *nmethod, uint64_t metadata)
{
	size_t count = 0;

	vec_foreach(point, &nmethod->points) {
		for (struct scope_record scope = { .caller = point->scope }; scope.caller;) {
			const struct method *method;
			uint64_t slot;

			scope = scope_at(jvm, nmethod, scope.caller);
			if (!scope.method || count++ == SCOPES_READ_MAX)
				return false;
			if (idmap_get(&nmethod->inlined, scope.method))
				continue;
			slot = metadata + (scope.method - 1ULL) * WORD;
			method = method_at(jvm, remote_pointer(jvm->remote, slot), true);
			if (!method)
				return false;
			idmap_put(&nmethod->inlined, scope.method, (void *)method);
		}
	}
	return true;
}

/* An entry has a bci, the offset of its handler, and a depth of inlining. */
static void take_handlers(struct nmethod *nmethod, uint64_t code, struct cursor table)
{
	while (cursor_left(&table)) {
		take32(&table);
		vec_push(&nmethod->entrances, code + take32(&table));
		take32(&table);
	}
}

/* After a count, each entry has the offset of an access, and of where to go on if that faults. */
static void take_null_checks(struct nmethod *nmethod, uint64_t code, struct cursor table)
{
	for (uint32_t count = take32(&table); count && cursor_left(&table); count--) {
		uint64_t access = code + take32(&table), handler = code + take32(&table);

		if (handler)
			idmap_put(&nmethod->null_checks, access, (void *)(uintptr_t)handler);
		vec_push(&nmethod->entrances, handler);
	}
}

static bool read_tables(const struct jvm *jvm, const struct blob *blob, const struct tables *tables,
			struct nmethod *nmethod)
{
	struct buf copy = { 0 };
	bool is_read = copy_range(jvm, tables->points, &copy);

	take_points(jvm, blob, buf_str(&copy), nmethod);
	is_read &= copy_range(jvm, tables->handlers, &copy);
	take_handlers(nmethod, blob->code.start, cursor_of(buf_str(&copy)));
	is_read &= copy_range(jvm, tables->null_checks, &copy);
	take_null_checks(nmethod, blob->code.start, cursor_of(buf_str(&copy)));
	buf_free(&copy);
	return is_read && copy_range(jvm, tables->scopes, &nmethod->scopes);
}

struct nmethod *nmethod_read(struct jvm *jvm, const struct blob *blob, struct str header)
{
	const struct tables tables = find_tables(jvm, blob, header);
	struct nmethod *nmethod = mem_zalloc(sizeof(*nmethod));

	*nmethod = (struct nmethod){
		.id = (uint32_t)member_in(jvm, header, NMETHOD_ID),
		.method = method_at(jvm, member_in(jvm, header, NMETHOD_METHOD), true),
		.stubs = place_in(jvm, header, NMETHOD_STUBS, blob->start),
		.deopt_handlers = { place_in(jvm, header, NMETHOD_DEOPT, blob->start),
				    place_in(jvm, header, NMETHOD_DEOPT_OF_HANDLE, blob->start) },
		.original_pc_at = (int32_t)member_in(jvm, header, NMETHOD_ORIGINAL_PC),
	};
	vec_push(&nmethod->entrances, place_in(jvm, header, NMETHOD_ENTRY, blob->code.start));
	vec_push(&nmethod->entrances, member_in(jvm, header, NMETHOD_OSR_ENTRY));
	if (!nmethod->method || nmethod->stubs > blob->code.end ||
	    !copy_range(jvm, blob->code, &nmethod->code) ||
	    !read_tables(jvm, blob, &tables, nmethod) ||
	    !read_inlined(jvm, nmethod, tables.metadata)) {
		nmethod_free(nmethod);
		return NULL;
	}
	jvm->cached_bytes += sizeof(*nmethod) + nmethod->code.cap + nmethod->scopes.cap +
			     nmethod->points.cap * sizeof(struct point) +
			     nmethod->entrances.cap * sizeof(uint64_t);
	return nmethod;
}

void nmethod_free(struct nmethod *nmethod)
{
	if (!nmethod)
		return;
	buf_free(&nmethod->code);
	buf_free(&nmethod->scopes);
	vec_free(&nmethod->points);
	vec_free(&nmethod->entrances);
	idmap_clear(&nmethod->inlined, NULL);
	idmap_clear(&nmethod->null_checks, NULL);
	flow_graph_free(nmethod->graph);
	free(nmethod);
}

/* The line of a method that begins and ends on the same one, or else 0. */
static uint32_t only_line(const struct jvm *jvm, const struct method *method)
{
	uint32_t first = method_line(jvm, method, 0);

	return first == method_line(jvm, method, method->bytecode_size) ? first : 0;
}

struct activation activation_of(const struct jvm *jvm, const struct nmethod *nmethod,
				uint32_t scope)
{
	struct scope_record record;
	const struct method *method;

	if (!scope)
		return (struct activation){ nmethod->method, only_line(jvm, nmethod->method), 0 };
	record = scope_at(jvm, nmethod, scope);
	method = idmap_get(&nmethod->inlined, record.method);
	return (struct activation){ method, method_line(jvm, method, record.bci), record.caller };
}
