/*
 * A saved index: the names, lines and inlined calls of one object, in a file that is searched as it
 * is. It holds answers, so it knows nothing of how they were worked out.
 */
#pragma once

#include <pi/dwarf/debug.h>

struct index;

/* What an index says of its object as a whole. */
struct index_traits {
	bool has_symtab; /* the object's or a debug file's */
	bool has_debug;
};

/* The function or variable that holds an address. */
struct index_holder {
	uint64_t address;
	const char *name;	    /* NULL for a function that was stripped of it */
	const char *described_name; /* that of the function which its lines are of */
	bool is_code;
};

/* reader.c. Names are demangled unless @as_linked is set. Texts last as long as the index. */

/* Reads @bytes, which may be damaged, must be aligned and stay the caller's. May return NULL. */
struct index *index_of_bytes(struct str bytes);
void index_close(struct index *index);
struct index_traits index_traits(const struct index *index);
/* Makes a file that has only the object's build id and segments, to stand in for it. */
struct elf_file *index_outline(const struct index *index);
bool index_holder(struct index *index, uint64_t address, bool as_linked,
		  struct index_holder *holder);
/* Answers as debug_line() does. */
bool index_line(struct index *index, uint64_t address, struct buf *path, uint32_t *line);
/* Answers as debug_covers() does. */
bool index_covers(struct index *index, uint64_t address);
/* Replaces the contents of @chain. Each call has just one name, in_source, which is to be shown. */
void index_inlines(struct index *index, uint64_t address, bool as_linked,
		   struct inline_chain *chain);
/* Appends the source file that has @number in one of those calls. */
bool index_file_name(const struct index *index, uint64_t number, struct buf *path);

/* writer.c. An index_add function returns a number for the others, which is never 0. */

struct index_writer;

enum { INDEX_NOT_COVERED, INDEX_NO_CALL };

struct saved_holder {
	uint64_t address;
	uint32_t name, described_name; /* or 0 */
	uint64_t is_code;
};

struct saved_call {
	uint32_t caller; /* the call that it is within, or INDEX_NO_CALL */
	uint32_t name;
	uint32_t path, line; /* or 0 */
};

struct index_writer *index_writer_new(void);
/* Adds a name that is @shown, once that is demangled, and that the linker knows as @linked. */
uint32_t index_add_name(struct index_writer *writer, struct str shown, struct str linked);
uint32_t index_add_path(struct index_writer *writer, struct str path);
uint32_t index_add_call(struct index_writer *writer, const struct saved_call *call);
/* Each of these gives the answer from @address on. Call each with rising addresses. */
void index_set_holder(struct index_writer *writer, uint64_t address,
		      const struct saved_holder *holder_or_null);
void index_set_line(struct index_writer *writer, uint64_t address, uint32_t path, uint32_t line);
void index_set_call(struct index_writer *writer, uint64_t address, uint32_t call);
/* Frees @writer, and puts the index of @object in @bytes. Returns false if it is too large. */
bool index_writer_finish(struct index_writer *writer, const struct elf_file *object,
			 struct index_traits traits, struct buf *bytes);

/* store.c */

enum index_source { SOURCE_OBJECT, SOURCE_SYMBOLS, SOURCE_DWARF, INDEX_SOURCES };

struct digest {
	uint8_t bytes[32];
};

/* The files that answers come from. An index is used only for files with the same contents. */
struct index_sources {
	struct build_id id;
	struct elf_file *files[INDEX_SOURCES]; /* NULL for each that is not there */
	bool has_digest[INDEX_SOURCES];	       /* private: they are worked out when needed */
	struct digest digests[INDEX_SOURCES];
};

/* Returns the user's directory of indexes for the caller to free, or NULL if there is no home. */
char *index_cache_directory(void);
/* Whether @directory may have an index of the object. Only that of @sources' files need be set. */
bool index_may_be_in(const char *directory, const struct index_sources *sources);
/*
 * Opens the index of @sources in @directory, or returns NULL. With @stands_in, one that was made
 * from further files will do, unless it has a rival.
 */
struct index *index_find(const char *directory, struct index_sources *sources, bool stands_in);
/*
 * Notes @sources in @bytes, and saves those in @directory. Others may enter the directories that
 * this makes only if it @is_shared. Returns 0 or a negative errno.
 */
int index_save(const char *directory, bool is_shared, struct index_sources *sources,
	       struct buf *bytes);
