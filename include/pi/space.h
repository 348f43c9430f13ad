/* One address space: its mappings, the objects behind them, and from an address to its location. */
#pragma once

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include <pi/elf.h>
#include <pi/hash.h>
#include <pi/maps.h>
#include <pi/record.h>

#define PAGE_BYTES 4096ULL
#define PAGE_DOWN(address) ((address) & ~(PAGE_BYTES - 1))
#define PAGE_UP(address) PAGE_DOWN((address) + PAGE_BYTES - 1)

/* What a mapping says of its file. It has a build id or an inode. */
struct object_identity {
	struct build_id id;
	dev_t device;
	uint64_t inode, generation;
	bool is_32bit_vdso;
};

/* What a higher layer has worked out about an object, to be freed with it. */
struct object_notes {
	void (*release)(struct object_notes *notes);
};

/* Whatever is mapped, a file or not. Mappings share it, across processes too. */
struct object {
	char *path;
	enum map_kind kind;
	struct object_identity identity;
	struct buf region,
		label;	       /* ready to print: the region column, and a location's first part */
	struct elf_file *file; /* opened when an address first needs it */
	struct object_notes *notes;

	struct objects *owner;
	uint64_t key;
	size_t references;
	int64_t first_mapped; /* Unix nanoseconds, or 0 */
	pid_t failed_for;     /* the process through which the file could not be found */
	TAILQ_ENTRY(object) idle;
};

/* The file with @id, or if that is empty the one that the user has vouched for. Or NULL. */
typedef struct elf_file *object_finder(const char *path, const struct build_id *id, void *context);

/* What stands in for this machine where records are of another time, and maybe another place. */
struct past {
	int64_t ended; /* Unix nanoseconds by which all had been mapped, or 0 */
	object_finder *find;
	void *context;
	struct buf kernel; /* the first part of the kernel's locations */
};

/* The objects in use, and a few that lately were. @past is NULL for the present. */
struct objects *objects_new(const struct past *past);
/* Once every space that used it is cleared. */
void objects_free(struct objects *objects);

/* Good until the space changes. */
struct place {
	const struct object *mapped; /* what is mapped at the address, or NULL */
	bool is_code;
	struct object *object; /* the program or library that it lies in, or NULL */
	uint64_t value;
	bool is_file_offset; /* because the object's file could not be read */
};

/* Empty when zeroed, but for @objects and @pid. */
struct space {
	struct objects *objects;
	pid_t pid; /* through which to find files, or 0 */
	RB_HEAD(mapping_tree, mapping) mappings;
	struct object *program; /* the first file to be mapped after an exec */
	bool awaits_program, has_heap;
	uint32_t snapshots;
	/* The code of the last look-up, where a stack's next frame most often is. */
	struct {
		uint64_t start, size;
		struct place place; /* of its start */
	} recent;
};

void space_clear(struct space *space);
/* Clears it for a new program, whose mapping records are to follow. */
void space_exec(struct space *space);
/* @to must be empty. */
void space_copy(struct space *to, struct space *from);
/* Each of these replaces what it overlaps. @when is Unix nanoseconds. */
void space_add_record(struct space *space, const struct record_mmap *mmap, int64_t when);
/* Leaves out each of @maps for which @is_too_new, if given, returns true. */
void space_add_snapshot(struct space *space, const struct maps *maps,
			bool (*is_too_new)(const struct map *map, void *context), void *context);

/* Returns false if a fresh snapshot could tell more. */
bool space_locate(struct space *space, uint64_t address, struct place *place);
/* The object whose code is mapped at @address, and what the load added to its addresses. Or NULL.
 */
const struct object *space_load_at(struct space *space, uint64_t address, uint64_t *bias);
/* These append nothing where the place has no such thing. */
void put_place_location(struct buf *out, const struct place *place);
void put_place_region(struct buf *out, const struct place *place);
