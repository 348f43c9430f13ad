/*
 * libbpf reads through all of the kernel's 150,000 types for each structure that a program uses,
 * which would be over a third of the CPU time that our start takes. It is given an excerpt instead,
 * made in one pass.
 */
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/hash.h>

#include "types.h"

struct excerpt {
	const struct btf *kernel;
	struct btf *types;
	uint32_t *ids; /* by a type's id in the kernel: that of its copy, or 0 */
	bool has_failed;
};

/* The name by which relocation finds a type, or nothing if none can start at it. */
static struct str root_name(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	const char *name, *flavour;

	if (!btf_is_composite(type) && !btf_is_typedef(type))
		return (struct str){ 0 };
	name = btf__name_by_offset(btf, type->name_off);
	flavour = strstr(name, "___");
	return flavour ? str_between(name, flavour) : str_from(name);
}

/* Adding a type moves the others. */
static struct btf_type *copy_of(const struct excerpt *excerpt, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(excerpt->types, excerpt->ids[id]);
}

/* Copies a type with all that it contains. To relocation any two pointers are alike, so void *. */
static uint32_t copy_type(struct excerpt *excerpt, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(excerpt->kernel, id);
	uint32_t part;
	int added;

	if (!id || excerpt->ids[id])
		return excerpt->ids[id];
	added = btf__add_type(excerpt->types, excerpt->kernel, type);
	if (added < 0) {
		excerpt->has_failed = true;
		return 0;
	}
	excerpt->ids[id] = added;
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			part = copy_type(excerpt, btf_members(type)[i].type);
			btf_members(copy_of(excerpt, id))[i].type = part;
		}
	} else if (btf_is_array(type)) {
		part = copy_type(excerpt, btf_array(type)->type);
		btf_array(copy_of(excerpt, id))->type = part;
		part = copy_type(excerpt, btf_array(type)->index_type);
		btf_array(copy_of(excerpt, id))->index_type = part;
	} else if (btf_is_ptr(type) || btf_is_typedef(type) || btf_is_mod(type)) {
		part = btf_is_ptr(type) ? 0 : copy_type(excerpt, type->type);
		copy_of(excerpt, id)->type = part;
	}
	return added;
}

static void copy_namesakes(struct excerpt *excerpt, const struct btf *wanted)
{
	uint32_t count = btf__type_cnt(excerpt->kernel);
	struct dict names = { 0 };

	for (uint32_t id = 1; id < btf__type_cnt(wanted); id++)
		if (root_name(wanted, id).len)
			dict_enter(&names, root_name(wanted, id), 0);
	excerpt->ids = mem_zarray(count, sizeof(*excerpt->ids));
	for (uint32_t id = 1; id < count; id++) {
		struct str name = root_name(excerpt->kernel, id);

		if (name.len && dict_get(&names, name))
			copy_type(excerpt, id);
	}
	free(excerpt->ids);
	dict_clear(&names, NULL);
}

static bool write_excerpt(int fd, const struct btf *kernel, const struct btf *wanted)
{
	struct excerpt excerpt = { .kernel = kernel, .types = btf__new_empty() };
	const char *bytes = NULL;
	uint32_t size = 0;
	bool is_written;

	if (kernel && excerpt.types) {
		copy_namesakes(&excerpt, wanted);
		bytes = excerpt.has_failed ? NULL : btf__raw_data(excerpt.types, &size);
	}
	is_written = bytes && !file_write_all(fd, (struct str){ bytes, size });
	btf__free(excerpt.types);
	return is_written;
}

int kernel_types_excerpt(const struct btf *kernel, const struct bpf_image *image)
{
	struct bpf_object *object = bpf_object__open_mem(image->bytes, image->size, NULL);
	int fd = object ? memfd_create("types", MFD_CLOEXEC) : -1;

	if (fd >= 0 && !write_excerpt(fd, kernel, bpf_object__btf(object))) {
		close(fd);
		fd = -1;
	}
	bpf_object__close(object);
	return fd;
}
