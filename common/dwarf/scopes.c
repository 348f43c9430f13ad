/* Which namespace or class a type is in. No entry names its parent, so a unit is indexed for it. */
#include "internal.h"

enum { DEPTH_MAX = 64 };
#define IN_FUNCTION 0

#define SCOPE_TAGS (AGGREGATE_TAGS | TAG_BIT(DW_TAG_namespace))
#define NESTED_TAGS (SCOPE_TAGS | TAG_BIT(DW_TAG_enumeration_type) | TAG_BIT(DW_TAG_typedef))

/* Entries that are outside any scope are left out. */
struct nested {
	uint64_t entry;
	uint64_t parent; /* its offset, or IN_FUNCTION */
};

struct nesting {
	VEC(struct nested) all; /* in order of offset */
};

static struct nesting *index_unit(struct unit *unit)
{
	struct nesting *nesting = mem_zalloc(sizeof(*nesting));
	struct unit_pass pass = { .unit = unit, .offset = unit->root };
	uint64_t open[DEPTH_MAX] = { IN_FUNCTION }; /* the last scope at each depth */
	uint32_t depth;
	struct die die;

	while (unit_pass_next(&pass, NESTED_TAGS | TAG_BIT(DW_TAG_subprogram), &die, &depth)) {
		if (depth >= DEPTH_MAX)
			continue;
		if (depth > 1 && die.tag != DW_TAG_subprogram)
			vec_push(&nesting->all, (struct nested){ die.offset, open[depth - 1] });
		if (!die.has_children)
			continue;
		memset(open + depth, 0, (DEPTH_MAX - depth) * sizeof(*open));
		if (tag_is_among(die.tag, SCOPE_TAGS))
			open[depth] = die.offset;
	}
	return nesting;
}

static const struct nested *find_nested(const struct die *die)
{
	struct unit *unit = die->unit;
	size_t count;

	if (!unit->nesting)
		unit->nesting = index_unit(unit);
	count = count_at_or_below(unit->nesting->all.at, unit->nesting->all.len,
				  sizeof(struct nested), die->offset);
	return count && unit->nesting->all.at[count - 1].entry == die->offset
		       ? &unit->nesting->all.at[count - 1]
		       : NULL;
}

static void put_scopes_within(struct buf *out, const struct die *die, unsigned int depth)
{
	const struct nested *nested;
	struct die outer;

	if (depth == DEPTH_MAX)
		return;
	/* A class that is defined outside its scope refers to its declaration inside. */
	if (die_follow(die, AT_ORIGIN, &outer)) {
		put_scopes_within(out, &outer, depth + 1);
		return;
	}
	nested = find_nested(die);
	if (!nested || nested->parent == IN_FUNCTION ||
	    !die_read(die->unit, nested->parent, &outer))
		return;
	if (!die_has(&outer, AT_NAME))
		die_follow(&outer, AT_SIGNATURE, &outer);
	put_scopes_within(out, &outer, depth + 1);
	if (die_inherit(&outer, AT_NAME) && die_string(&outer, AT_NAME)) {
		buf_add(out, short_enough(die_string(&outer, AT_NAME)));
		buf_add_text(out, "::");
	}
}

void put_scopes(struct buf *out, const struct die *die)
{
	put_scopes_within(out, die, 0);
}

bool die_is_global(const struct die *die)
{
	return !find_nested(die);
}

void nesting_free(struct nesting *nesting)
{
	if (nesting)
		vec_free(&nesting->all);
	free(nesting);
}
