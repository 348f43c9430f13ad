/*
 * The containers of the standard libraries declare their contents as plain bytes, and their links
 * as pointers to a base class. The real types are in their template arguments.
 */
#include "members.h"

static struct type *argument_if(struct type *type, const char *template)
{
	struct type *argument = str_starts(type_tag(type), template) ? type_argument(type) : NULL;

	return argument && argument->size ? argument : NULL;
}

bool type_is_of_library(struct type *type)
{
	static const char *const prefixes[] = { "std::",       "__gnu_cxx::",  "core::", "alloc::",
						"hashbrown::", "sync/atomic.", "(" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (str_starts(str_from(type_name(type)), prefixes[i]))
			return true;
	return false;
}

struct type *stored_in(struct type *type)
{
	static const char *const storage[] = {
		"__aligned_membuf<", "__aligned_buffer<",		 /* libstdc++'s nodes */
		"MaybeUninit<",	     "ManuallyDrop<",	  "UnsafeCell<", /* Rust */
	};

	for (int depth = 0; depth < TYPE_DEPTH_MAX && type_is_aggregate(type); depth++) {
		struct type *inner = NULL;

		for (size_t i = 0; i < ARRAY_SIZE(storage) && !inner; i++)
			inner = argument_if(type, storage[i]);
		if (!inner || inner->size > type->size)
			break;
		type = inner;
	}
	return type;
}

bool points_into_array(const struct type *parent, const struct member *member)
{
	static const char *const names[] = { "_M_start", "_M_finish", "__begin_", "__end_",
					     "data_ptr" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (str_is(str_from(member->name), names[i]))
			return true;
	return str_starts(type_tag(parent), "[]"); /* a slice of Go's */
}

/* The text of argument @index, where @arguments is what follows a template's first bracket. */
static struct str nth_argument(struct str arguments, unsigned int index)
{
	const char *start = arguments.ptr;
	size_t depth = 0;

	for (const char *at = start; at < str_end(arguments); at++) {
		if (!depth && (*at == ',' || *at == '>')) {
			if (!index--)
				return str_trim(str_between(start, at));
			start = at + 1;
		}
		depth += *at == '<' || *at == '(';
		depth -= depth && (*at == '>' || *at == ')');
	}
	return STR("");
}

/* The type of the nodes that the links in @container lead to, or NULL. */
static struct type *node_of(struct type *container)
{
	static const struct {
		const char *container, *node;
		unsigned int value_at; /* which argument is the type of the values */
	} kinds[] = {
		{ "_Rb_tree<", "_Rb_tree_node", 1 },
		{ "_Rb_tree_iterator<", "_Rb_tree_node", 0 },
		{ "_Rb_tree_const_iterator<", "_Rb_tree_node", 0 },
		{ "_List_base<", "_List_node", 0 },
		{ "_List_iterator<", "_List_node", 0 },
		{ "_List_const_iterator<", "_List_node", 0 },
		{ "_Fwd_list_base<", "_Fwd_list_node", 0 },
		{ "_Fwd_list_iterator<", "_Fwd_list_node", 0 },
		{ "_Fwd_list_const_iterator<", "_Fwd_list_node", 0 },
		{ "_Hashtable<", "_Hash_node", 1 },
	};
	struct str tag = type_tag(container);
	struct type *node = NULL;
	struct buf name = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !name.len; i++) {
		struct str rest = tag, value;

		if (str_strip_prefix(&rest, kinds[i].node) && str_starts(rest, "<"))
			return container;
		if (!str_strip_prefix(&rest, kinds[i].container))
			continue;
		value = nth_argument(rest, kinds[i].value_at);
		if (str_starts(tag, "_Hashtable<"))
			/* Its traits begin with whether a node keeps its hash. */
			buf_printf(&name, "std::__detail::_Hash_node<%.*s, %s>", STR_ARG(value),
				   memmem(tag.ptr, tag.len, "_traits<true", strlen("_traits<true"))
					   ? "true"
					   : "false");
		else
			buf_printf(&name, "std::%s<%.*s%s>", kinds[i].node, STR_ARG(value),
				   str_ends(value, ">") ? " " : "");
		node = type_named_beside(container, buf_str(&name));
	}
	buf_free(&name);
	return node && node->size ? node : NULL;
}

bool is_node(struct type *type)
{
	return str_starts(type_tag(type), "_") && node_of(type) == type;
}

bool container_elements(struct type *container, struct pointee *elements)
{
	/* A Bucket points just past its element, as the table's own pointer does past all. */
	bool is_bucket = str_starts(type_tag(container), "Bucket<") &&
			 str_starts(str_from(type_name(container)), "hashbrown::");
	struct type *element;

	if ((element = argument_if(container, "RawVec<"))) {
		*elements = (struct pointee){ .type = element };
		pointee_widen(elements, (int64_t)element->size);
	} else if ((element = argument_if(container, is_bucket ? "Bucket<" : "RawTable<"))) {
		*elements = (struct pointee){ .type = element, .grows_down = true };
	} else if (str_starts(type_tag(container), "_") && (element = node_of(container))) {
		*elements =
			(struct pointee){ .type = element, .is_lone = true, .may_be_head = true };
	}
	return element;
}
