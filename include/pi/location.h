/* Locations and stacks as text. procinspect(7) gives the forms. */
#pragma once

#include <stdint.h>

#include <pi/str.h>

#define BUILD_ID_MAX 64
#define BUILD_ID_TREE ".build-id"

struct build_id {
	uint8_t len; /* 0 where there is none */
	uint8_t bytes[BUILD_ID_MAX];
};

bool build_id_equal(const struct build_id *a, const struct build_id *b);
/* NULL has no bytes. */
struct str build_id_bytes(const struct build_id *id);
/* As many as fit. */
struct build_id build_id_of_bytes(struct str bytes);
bool build_id_parse(struct str hex, struct build_id *id);
/* ".build-id/93/ac61ec...", where a debug directory has the object. @id must not be empty. */
void put_build_id_path(struct buf *out, const struct build_id *id);

/* The parts of a location, still escaped, pointing into its text. */
struct location {
	struct str object; /* path and id together; empty in a frame that omits them */
	struct str path;
	struct str id; /* empty where there is none */
	uint64_t value;
	bool is_file_offset; /* else an ELF virtual address */
};

bool location_parse(struct str field, struct location *location);
/* Takes the next frame from a stack. An omitted object is that of @frame's last value. */
bool stack_next_frame(struct str *stack, struct str *text, struct location *frame);
/* Whether @field has the form of a stack of more than one frame. */
bool stack_has_form(struct str field);
/* Replaces the contents of @path with the file name that @location stands for. */
void location_path(const struct location *location, struct buf *path);

/* A location is written as an object, which callers can prepare once, and then a value. */
void put_location_object(struct buf *out, struct str path, const struct build_id *id);
void put_location_value(struct buf *out, uint64_t value, bool is_file_offset);
/* A name as a frame of a stack. */
void put_frame_name(struct buf *out, struct str name);
