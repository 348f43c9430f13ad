/* The layout of a goroutine's record, from the program's description of its own types. */
#include "internal.h"

/* In bytes: the parts of the description of a struct, and of each of its members. */
enum { TYPE_SIZE = 0, TYPE_KIND = 23, TYPE_MEMBERS = 56, TYPE_MEMBER_COUNT = 64 };
enum { POINTER_TARGET = 48 };
enum { MEMBER_NAME = 0, MEMBER_TYPE = 8, MEMBER_OFFSET = 16, MEMBER_SIZE = 24 };

enum { KIND_MASK = 31, KIND_STRUCT = 25, MEMBERS_MAX = 256, G_SIZE_MAX = 4096 };

/* A name is a byte of flags, a length, and its text. */
static bool has_name(struct remote *remote, uint64_t member, const char *name)
{
	uint64_t at = remote_pointer(remote, member + MEMBER_NAME);
	char text[32];

	return remote_number(remote, at + 1, 1) == strlen(name) &&
	       remote_read(remote, at + 2, text, strlen(name)) && !memcmp(text, name, strlen(name));
}

/* Returns the word at @part of the description of a member, or 0 if @type has no such member. */
static uint64_t member_word(struct remote *remote, uint64_t type, const char *name, uint64_t part)
{
	uint64_t member = remote_pointer(remote, type + TYPE_MEMBERS);
	uint64_t count = remote_pointer(remote, type + TYPE_MEMBER_COUNT);

	for (; count && count <= MEMBERS_MAX; count--, member += MEMBER_SIZE)
		if (has_name(remote, member, name))
			return remote_pointer(remote, member + part);
	return 0;
}

static uint64_t offset_of(struct remote *remote, uint64_t type, const char *name)
{
	return member_word(remote, type, name, MEMBER_OFFSET);
}

bool go_read_type(struct remote *remote, uint64_t type, struct g_layout *layout)
{
	const struct {
		const char *name;
		uint64_t *offset;
	} members[] = {
		{ "sched", &layout->saved },
		{ "syscallsp", &layout->syscall_sp },
		{ "syscallpc", &layout->syscall_pc },
		{ "atomicstatus", &layout->status },
		{ "goid", &layout->id },
		{ "waitreason", &layout->reason },
	};
	uint64_t scale, thread;

	if ((remote_number(remote, type + TYPE_KIND, 1) & KIND_MASK) != KIND_STRUCT)
		return false;
	/* Go 1.18 doubles every offset, to make room for a flag. */
	scale = offset_of(remote, type, "m") / G_THREAD;
	layout->size = remote_pointer(remote, type + TYPE_SIZE);
	if (!scale || layout->size > G_SIZE_MAX)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		*members[i].offset = offset_of(remote, type, members[i].name) / scale;
		if (!*members[i].offset || *members[i].offset >= layout->size)
			return false;
	}
	layout->saved_link =
		offset_of(remote, member_word(remote, type, "sched", MEMBER_TYPE), "lr") / scale;
	thread = remote_pointer(remote,
				member_word(remote, type, "m", MEMBER_TYPE) + POINTER_TARGET);
	layout->running = offset_of(remote, thread, "curg") / scale;
	return true;
}

/* The function that allocates a goroutine has to name its type. */
bool go_read_layout(const struct go *go, struct remote *remote, struct g_layout *layout)
{
	struct references references = { 0 };
	struct symbol function;
	bool is_found = false;

	if (go_function_named(go->file, STR("runtime.malg"), &function))
		go_references(go, &function, &references);
	for (size_t i = 0; i < references.len && !is_found; i++)
		is_found = go_read_type(remote, references.at[i].target + go->bias, layout);
	vec_free(&references);
	return is_found;
}
