/* One address space: its mappings, the objects behind them, and from an address to its location. */
#pragma once

#include <bsd/sys/queue.h>

#include <pi/arch/arch.h>
#include <pi/base/hash.h>
#include <pi/proc/maps.h>
#include <pi/ring/record.h>

/* What a mapping says of its file: either a build id, or a device and an inode. */
struct object_identity {
	struct build_id id;
	dev_t device;
	uint64_t inode, generation;
	bool is_sibling_vdso; /* the vdso of 32-bit processes, which differs from ours */
};

/* Whatever is mapped, a file or not. Mappings share it, across processes too. */
struct object {
	char *path;
	enum map_kind kind;
	struct object_identity identity;
	struct buf region;     /* its text in the region column */
	struct buf label;      /* the text before the address in its locations */
	struct elf_file *file; /* opened when an address first needs it */

	struct objects *owner;
	uint64_t key;
	size_t references;
	int64_t first_mapped; /* Unix nanoseconds, or 0 */
	pid_t failed_for;     /* the process through which the file could not be found */
	TAILQ_ENTRY(object) idle;
};

/*
 * Opens the file with build id @id, or returns NULL. If @id is empty, it opens only a file that the
 * user has vouched for.
 */
typedef struct elf_file *object_finder(const char *path, const struct build_id *id, void *context);

/* The machine that a recording was made on. It takes the place of /proc and of local files. */
struct past {
	int64_t ended; /* Unix nanoseconds by which all had been mapped, or 0 */
	object_finder *find;
	void *context;
	struct buf kernel;	 /* the first part of the kernel's locations */
	const struct arch *arch; /* the machine's, or NULL if we do not know that processor */
};

/*
 * Makes a set for the objects that spaces map, which also keeps a few that are no longer mapped.
 * @past is NULL for live processes.
 */
struct objects *objects_new(const struct past *past);
/* Frees the set. Every space that used it must have been cleared. */
void objects_free(struct objects *objects);

/* What an address lies in. It is valid until the space changes. */
struct place {
	const struct object *mapped; /* what is mapped at the address, or NULL */
	bool is_code;
	bool is_shared;		/* writes are seen by all who map it */
	uint64_t mapped_offset; /* of the address in @mapped, where that is shared */
	struct object *object;	/* the program or library that it lies in, or NULL */
	uint64_t value;		/* the ELF address in that object */
	bool is_file_offset;	/* @value is an offset instead, since the file could not be read */
};

/* An address space. To make an empty one, zero it and set @objects and @pid. */
struct space {
	struct objects *objects;
	pid_t pid; /* through which to find files, or 0 */
	struct mapping_set *mappings;
	struct object *program; /* the first file to be mapped after an exec */
	bool awaits_program, has_heap;
	uint32_t snapshots;
	uint32_t loads; /* grows whenever a file's code is mapped */
	/* What is known of the program's language runtimes. It ends with the program. */
	struct elf_cache runtimes;
	/* The code of the last look-up, where a stack's next frame most often is. */
	struct {
		uint64_t start, size;
		struct place place; /* of its start */
	} recent;
};

void space_clear(struct space *space);
/* Clears @space for a new program, whose mapping records are to follow. */
void space_exec(struct space *space);
/* Gives @to, which must be empty, the mappings of @from. They are shared until changed. */
void space_copy(struct space *to, const struct space *from);
/* Adds the mapping of a record, replacing what it overlaps. @when is in Unix nanoseconds. */
void space_add_record(struct space *space, const struct record_mmap *mmap, int64_t when);
/*
 * Adds @maps, replacing what they overlap. Leaves out each for which @is_too_new, if given, returns
 * true.
 */
void space_add_snapshot(struct space *space, const struct maps *maps,
			bool (*is_too_new)(const struct map *map, void *context), void *context);

/*
 * Finds what @address lies in. Returns false if a fresh snapshot of the mappings could tell more.
 */
bool space_locate(struct space *space, uint64_t address, struct place *place);
/*
 * Returns the object whose code is mapped at @address, or NULL. Sets @bias to what the loader added
 * to its addresses.
 */
const struct object *space_load_at(struct space *space, uint64_t address, uint64_t *bias);
/* The start of the first mapping of a file's code that is above @address, or 0. */
uint64_t space_next_code(struct space *space, uint64_t address);
/*
 * A mask of the bits that the addresses of @space use. That depends on how the kernel was built,
 * which nothing tells but the mappings: the stack and the vdso are near the top.
 */
uint64_t space_address_bits(const struct space *space);
/* Appends the location of @place, or nothing if it lies in no program or library. */
void put_place_location(struct buf *out, const struct place *place);
/* The name of the mapping of @place, as the region column has it. Empty if it is unmapped. */
struct str place_region(const struct place *place);
/* Appends the name of the mapping of @place, or nothing if it is unmapped. */
void put_place_region(struct buf *out, const struct place *place);
/* Appends the identity of the shared memory at @place and the offset in it, or nothing. */
void put_place_shared(struct buf *out, const struct place *place);
