/* Locations and stacks as text. procinspect(7) gives the forms. */
#pragma once

#include <stdint.h>

#include <pi/base/str.h>

#define BUILD_ID_MAX 64
#define BUILD_ID_TREE ".build-id"

struct build_id {
	uint8_t len; /* 0 where there is none */
	uint8_t bytes[BUILD_ID_MAX];
};

bool build_id_equal(const struct build_id *a, const struct build_id *b);
/* Returns the bytes of @id, or none if @id is NULL. */
struct str build_id_bytes(const struct build_id *id);
/* Makes a build id of @bytes, cut to BUILD_ID_MAX. */
struct build_id build_id_of_bytes(struct str bytes);
bool build_id_parse(struct str hex, struct build_id *id);
/*
 * Appends the object's path in a debug directory, such as ".build-id/93/ac61ec...". @id must not be
 * empty.
 */
void put_build_id_path(struct buf *out, const struct build_id *id);

/* The parts of a location, still escaped, pointing into its text. */
struct location {
	struct str object; /* path and id together; empty in a frame that omits them */
	struct str path;
	struct str id; /* empty where there is none */
	uint64_t value;
	bool is_file_offset; /* else an ELF virtual address */
	/*
	 * Only in a source location, such as "[python]main@/app/run.py:12". Its path is "[python]",
	 * and its value is the line, or 0. The file may be empty.
	 */
	struct str function, file;
};

static inline bool location_is_source(const struct location *location)
{
	return location->function.len;
}

bool location_parse(struct str field, struct location *location);
/*
 * Takes the next frame from @stack. Pass the same @frame each time: a frame that omits its object
 * has that of the one before.
 */
bool stack_next_frame(struct str *stack, struct str *text, struct location *frame);
/*
 * Pairs names with source locations, where the other frames' names and locations may not pair up.
 * Returns whether @name is that of the first source location in @stack. If so, sets @source to it,
 * and removes from @stack all up to there. Otherwise it removes only what comes before it.
 */
bool stack_take_source(struct str *stack, struct str name, struct location *source);

/* Whether the frame @shown only stands in for a name, as "[xz+0x1230]" and "[truncated]" do. */
static inline bool frame_is_unnamed(struct str shown)
{
	return shown.len && shown.ptr[0] == '[' && shown.ptr[shown.len - 1] == ']';
}

/* Whether @field has the form of a stack of more than one frame. */
bool stack_has_form(struct str field);
/* Replaces the contents of @path with the file name that @location stands for. */
void location_path(const struct location *location, struct buf *path);

/* Appends the first part of a location, its path and id. Callers can prepare that once. */
void put_location_object(struct buf *out, struct str path, const struct build_id *id);
/* Appends the second part of a location: an address in the object, or an offset in its file. */
void put_location_value(struct buf *out, uint64_t value, bool is_file_offset);
/* Appends the first part of a source location. @language is in lower case, such as "python". */
void put_source_function(struct buf *out, const char *language, struct str function,
			 struct str file);
/* Appends the second part of a source location. */
void put_source_line(struct buf *out, uint32_t line);
/* Appends the function or the file of a source location as a field. */
void put_source_part(struct buf *out, struct str part);
/* Appends the function of a source location as put_frame_name() would. */
void put_source_frame_name(struct buf *out, const struct location *location);
/* Appends @name as a frame of a stack. */
void put_frame_name(struct buf *out, struct str name);
