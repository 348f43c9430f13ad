/* Adding samples up by struct and member. */
#include <pi/base/short-names.h>

#include "internal.h"

enum { DEPTH_MAX = 32 };

struct layout *layouts_enter(struct layouts *layouts, struct type *type, const char *variable)
{
	bool is_anonymous = variable && str_ends(str_from(type_name(type)), ANONYMOUS_TYPE);
	const char *name = is_anonymous ? variable : type_name(type);
	struct buf key = { 0 };
	struct dict_entry *entry;
	struct layout *layout;

	if (!type_is_aggregate(type))
		return NULL;
	/* Two programs, or two files in C, may each have a struct of one name. */
	buf_add(&key, (struct str){ name, strlen(name) + 1 });
	put_uint(&key, type->size);
	vec_foreach(member, type_members(type)) {
		buf_add(&key,
			(struct str){ (const char *)&member->offset, sizeof(member->offset) });
		buf_add_text(&key, member->name ? member->name : type_name(member->type));
	}
	entry = dict_enter(&layouts->by_name, buf_str(&key), sizeof(*layout));
	layout = (struct layout *)entry->value;
	buf_free(&key);
	if (!layout->name) {
		layout->name = entry->key.ptr;
		layout_describe(layout, type);
		layout->is_incidental &= !is_anonymous;
		vec_push(&layouts->all, layout);
	}
	return layout;
}

/* Steps @field into the one member that it is in, and on through any arrays. */
static bool step_in(struct field *field)
{
	const struct member *holder = NULL;

	vec_foreach(member, type_members(field->type)) {
		if (member->role == MEMBER_TAG ||
		    !member_is_touched(field->type, member, field->offset, 1))
			continue;
		if (holder)
			return false;
		holder = member;
	}
	if (!holder || holder->bits || holder->role == MEMBER_VARIANT)
		return false;
	field->type = member_contents(holder);
	field->offset -= holder->offset;
	*field = field_of_element(*field);
	return type_is_aggregate(field->type);
}

/* Adds the parts of @layout, which is that of @type, that @field covers. */
static void add_to_visit(struct visit *visit, const struct layout *layout, struct type *type,
			 struct field field)
{
	uint32_t part;

	field = field_of_element(field);
	for (int depth = 0; !type_equal(field.type, type); depth++)
		if (depth == DEPTH_MAX || !type_is_aggregate(field.type) || !step_in(&field))
			return;
	for (part = layout_part_at(layout, field.offset, field.width);
	     part < layout->parts.len && layout->parts.at[part].offset < field.offset + field.width;
	     part++)
		vec_push(&visit->parts, part);
	part = layout_part_at(layout, field.offset + field.alternative, field.width);
	if (field.alternative && part < layout->parts.len)
		vec_push(&visit->parts, part);
}

static void note_visit(struct layout *layout, const struct field *field, uint32_t part,
		       const struct layout_sample *sample)
{
	const struct touch *touch = &sample->touch;
	bool has_block = touch->block && touch->block_length <= BLOCK_LENGTH_MAX;
	uint64_t key = has_block ? touch->function + (touch->block->address << 32) : part;
	struct visit *visit = idmap_get(&layout->visits, key);

	if (!visit) {
		visit = mem_zalloc(sizeof(*visit));
		visit->function = touch->function;
		vec_push(&visit->parts, part);
		for (uint32_t i = 0; has_block && i < touch->block_length; i++)
			if (touch->block[i].field.type)
				add_to_visit(visit, layout, field->type, touch->block[i].field);
		idmap_put(&layout->visits, key, visit);
	}
	visit->weight += sample->weight;
}

static void add_heat(struct heat *heat, const struct layout_sample *sample)
{
	heat->count += sample->count;
	heat->weight += sample->weight;
	heat->store_weight += sample->is_store ? sample->weight : 0;
}

void layouts_add(struct layouts *layouts, const struct layout_sample *sample)
{
	struct field field = sample->touch.field;
	bool is_exact = !field.alternative;
	int depth = 0;

	add_heat(&layouts->total, sample);
	if (!field.type)
		return;
	/* An access to either of two members goes to each in turn. */
	if (field.alternative && layouts->turns++ % 2)
		field.offset += field.alternative;
	field = field_of_element(field);
	if (!type_is_aggregate(field.type))
		return;
	add_heat(&layouts->in_structs, sample);
	do {
		struct layout *layout =
			layouts_enter(layouts, field.type, depth ? NULL : field.variable);
		uint32_t part = layout_part_at(layout, field.offset, field.width);

		if (part == layout->parts.len)
			continue;
		add_heat(&layout->heat, sample);
		add_heat(&layout->parts.at[part].heat, sample);
		note_visit(layout, &field, part, sample);
		/* An index that is not known hides where the object starts. */
		if (is_exact && (field.is_static || !strchr(layout->parts.at[part].name, '[')))
			note_thread(layouts, layout, part, field.offset, sample);
	} while (++depth < DEPTH_MAX && step_in(&field));
}

static int hottest_first(const void *a, const void *b)
{
	const struct layout *x = *(struct layout *const *)a, *y = *(struct layout *const *)b;

	if (x->heat.weight != y->heat.weight)
		return COMPARE(y->heat.weight, x->heat.weight);
	return x->size != y->size ? COMPARE(y->size, x->size) : strcmp(x->name, y->name);
}

void layouts_sort(struct layouts *layouts)
{
	vec_sort(&layouts->all, hottest_first);
}

static bool ends_with_name(struct str whole, struct str name)
{
	struct str scopes = { whole.ptr, whole.len - name.len };

	return whole.len >= name.len && str_equal(str_skip(whole, scopes.len), name) &&
	       (!scopes.len || str_ends(scopes, "::") || str_ends(scopes, "."));
}

bool layout_has_name(const struct layout *layout, struct str name)
{
	struct buf shortened = { 0 };
	bool has_it;

	buf_add_text(&shortened, layout->name);
	shorten_names(&shortened, 0);
	if (!str_strip_prefix(&name, "struct ") && !str_strip_prefix(&name, "class "))
		str_strip_prefix(&name, "union ");
	has_it = name.len &&
		 (ends_with_name(str_from(layout->name), name) ||
		  ends_with_name(buf_str(&shortened), name) || str_is(name, layout->tag));
	buf_free(&shortened);
	return has_it;
}

static void free_visit(void *visit)
{
	vec_free(&((struct visit *)visit)->parts);
	free(visit);
}

static void release_layout(void *value)
{
	struct layout *layout = value;

	vec_foreach(part, &layout->parts)
		free(part->name);
	vec_free(&layout->parts);
	idmap_clear(&layout->visits, free_visit);
	idmap_clear(&layout->clashes, free);
	free(layout->tag);
}

void layouts_free(struct layouts *layouts)
{
	dict_clear(&layouts->by_name, release_layout);
	vec_free(&layouts->all);
	idmap_clear(&layouts->thread_numbers, NULL);
	free(layouts->recent);
}
