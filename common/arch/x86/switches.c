/* The switches of x86 code. Each jumps to an entry of a table plus the table's own base. */
#include "internal.h"

enum {
	REGISTER_COUNT = 16,
	ENTRIES_PER_READ = 128,
	READS_MAX = 1 << 15, /* a function that takes more work than this is not proven */
};

struct search {
	struct sweep *sweep;
	const struct elf_file *file;
	struct idmap tables; /* by displacement: the search if a table was found, else its sweep */
	size_t reads;
};

/*
 * Marks the steps that the entries at @table lead to, counted from @anchor, for as long as they can
 * be a table's. Reading too far costs a few samples. Returns whether it marked any.
 */
static bool mark_table(struct search *search, uint64_t table, uint64_t anchor)
{
	uint64_t mask = search->file->is_64bit ? UINT64_MAX : UINT32_MAX;
	int32_t entries[ENTRIES_PER_READ];
	size_t count = ENTRIES_PER_READ;
	bool has_marked = false;

	for (; count == ENTRIES_PER_READ && search->reads++ < READS_MAX; table += sizeof(entries)) {
		count = elf_file_read(search->file, table & mask, entries, sizeof(entries)) /
			sizeof(*entries);
		for (size_t i = 0; i < count; i++) {
			uint64_t target = (anchor + entries[i]) & mask;
			const struct elf_segment *segment = elf_file_segment(search->file, target);
			struct step *step = idmap_get(&search->sweep->index, target);

			/* A case that cannot happen may be just past the last instruction. */
			if (!segment)
				segment = elf_file_segment(search->file, target - 1);
			if (!segment || !segment->is_code)
				return has_marked;
			if (step)
				step->is_table_target = has_marked = true;
		}
	}
	return has_marked;
}

/* Which anchor a register holds is not followed, so the table is looked for at each of them. */
static bool find_tables(struct search *search, int32_t displacement)
{
	void *known = idmap_get(&search->tables, (uint32_t)displacement);
	bool is_found = false;

	if (known || (displacement && search->file->is_64bit))
		return known == search;
	vec_foreach(anchor, &search->sweep->anchors)
		if (search->reads <= READS_MAX)
			is_found |= mark_table(search, *anchor + displacement, *anchor);
	idmap_put(&search->tables, (uint32_t)displacement,
		  is_found ? (void *)search : search->sweep);
	return is_found;
}

/* What a register holds, within one straight run of instructions. */
struct value {
	uint64_t identity; /* equal for registers that are known to be equal; never 0 */
	uint64_t bases[2]; /* of an entry: the identities of what may be its table's base */
	int32_t displacement;
};

static struct value value_of(const struct value *values, uint8_t reg)
{
	return reg == REGISTER_NONE ? (struct value){ 0 } : values[reg];
}

static bool is_case(struct search *search, struct value entry, struct value base)
{
	return base.identity &&
	       (entry.bases[0] == base.identity || entry.bases[1] == base.identity) &&
	       find_tables(search, entry.displacement);
}

/* Finds each sum that gives a case of a switch, and makes it count as a plain word. */
static void accept_sums(struct search *search)
{
	struct value values[REGISTER_COUNT] = { 0 };
	uint64_t unique = UINT64_MAX;
	uint32_t unknown = UINT32_MAX;

	vec_foreach(step, &search->sweep->steps) {
		struct value from, other, entry;

		for (int reg = 0; reg < REGISTER_COUNT; reg++)
			if (step->is_direct_target || unknown >> reg & 1)
				values[reg] = (struct value){ .identity = unique-- };
		from = value_of(values, step->from);
		other = value_of(values, step->other);
		entry = (struct value){ unique--,
					{ from.identity, other.identity },
					step->displacement };
		unknown = step->passage == PASSES_ON || step->passage == PASSES_ON_IDLY ||
					  step->passage == PASSES_BY_BRANCH
				  ? step->written
				  : UINT32_MAX;
		if (step->move == MOVES_COPY)
			values[step->to] = from;
		else if (step->move == MOVES_ENTRY)
			values[step->to] = entry;
		else if (step->move == MOVES_WORD && step->target)
			values[step->to] = (struct value){ .identity = step->target };
		else if ((step->move == MOVES_SUM &&
			  (is_case(search, from, other) || is_case(search, other, from))) ||
			 (step->move == MOVES_ENTRY_SUM &&
			  is_case(search, entry, values[step->to])))
			step->move = MOVES_WORD;
		if (step->move == MOVES_COPY || step->move == MOVES_ENTRY ||
		    (step->move == MOVES_WORD && step->target))
			unknown &= ~(1U << step->to);
	}
}

bool x86_accept_switches(struct sweep *sweep, const struct elf_file *file)
{
	struct search search = { .sweep = sweep, .file = file };

	/* A case can be worked out in one place, stored, and jumped to from another. */
	find_tables(&search, 0);
	accept_sums(&search);
	idmap_clear(&search.tables, NULL);
	return search.reads <= READS_MAX;
}
