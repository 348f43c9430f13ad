/*
 * What the files that read HotSpot share. In its words, a blob is any piece of generated code, an
 * nmethod is a blob that was compiled from a method, and a bci is the index of a bytecode.
 */
#pragma once

#include <pi/arch/effects.h>
#include <pi/base/cursor.h>
#include <pi/ring/record-clock.h>
#include <pi/runtime/hotspot.h>

enum { WORD = 8 };

enum member_id {
#define REQUIRED(id, names) id,
#define OPTIONAL(id, names) id,
#include "members.def"
#undef REQUIRED
#undef OPTIONAL
	MEMBERS
};

struct member {
	uint64_t at;   /* its offset, its address if it is static, or the size of a type */
	uint8_t width; /* 0 if this JVM lacks it */
};

/* The symbols by which libjvm describes its tables. */
enum { TABLE_SYMBOLS = 12 };

/* How much the JVM has done that can free code or methods. Both counts only grow. */
struct era {
	uint64_t unloads;     /* of classes */
	uint64_t collections; /* of the kinds that free code */
};

/* What the JVM was seen to have done by some time. */
struct look {
	uint64_t time;
	struct era era;
	uint32_t newest_id; /* the highest of any nmethod that had been read */
};

struct code_heap {
	uint64_t start, end, segment_map;
	uint8_t segment_bits;
};

struct blob_slot {
	uint64_t start;
	struct blob *blob;
};

struct jvm {
	enum { JVM_UNREAD, JVM_STARTING, JVM_READY, JVM_UNKNOWN } state;
	char *path;
	const struct arch *arch;
	uint64_t table_symbols[TABLE_SYMBOLS];
	struct member members[MEMBERS];
	uint32_t version;
	VEC(struct code_heap) heaps;
	uint64_t call_stub_return;
	bool records_all_points; /* as -XX:+DebugNonSafepoints makes it */

	/* The sample that is being read. Its time is 0 between samples. */
	uint64_t time;
	struct remote *remote;

	struct record_clock clock;
	struct look before, after; /* the sample's time lies between theirs */
	uint32_t newest_id;
	struct {
		uint64_t count; /* of all the JVM's counters, when these were found */
		uint64_t unloads, collections[2];
	} counters;

	VEC(struct blob_slot) blobs;	  /* by address */
	struct idmap methods;		  /* by address */
	VEC(struct method *) all_methods; /* those that have been replaced too */
	size_t cached_bytes;
};

/* tables.c */

/* Finds the symbols that describe the tables. Returns false if @load has no such tables. */
bool tables_find(uint64_t *symbols, const struct runtime_load *load);
/* Reads the tables if need be. Returns whether the JVM has started, and has a layout we know. */
bool jvm_is_ready(struct jvm *jvm);

static inline bool has_member(const struct jvm *jvm, enum member_id id)
{
	return jvm->members[id].width;
}

/* The offset of a member, or the size of a type. */
static inline uint64_t layout_of(const struct jvm *jvm, enum member_id id)
{
	return jvm->members[id].at;
}

/* Reads a member of the struct at @address, which is 0 for a static one. Returns 0 if it cannot. */
static inline uint64_t read_member(const struct jvm *jvm, uint64_t address, enum member_id id)
{
	return remote_number(jvm->remote, address + jvm->members[id].at, jvm->members[id].width);
}

/* Takes a member from @copy, the bytes of a struct. Returns 0 if they are too few. */
static inline uint64_t member_in(const struct jvm *jvm, struct str copy, enum member_id id)
{
	struct cursor cursor = cursor_at(copy, jvm->members[id].at);

	return take_uint(&cursor, jvm->members[id].width);
}

/* eras.c */

/* Begins a sample that was taken at @time, or just now if that is 0. Times must not go back.
 * Returns false if what we have read of the JVM may no longer have held by then. */
bool jvm_begin_sample(struct jvm *jvm, uint64_t time);
/* Reads the present era. That of a JVM which has gone is the last one seen. */
struct era era_now(struct jvm *jvm);
/* Whether code may have been freed since the sample with no trace in the era. */
bool may_have_swept(const struct jvm *jvm, bool was_just_running);
/*
 * Whether another method may have had an address at which nothing can be read now. The first was
 * seen there in an era with that many @collections.
 */
bool may_have_had_successor(struct jvm *jvm, uint64_t collections);

static inline bool era_equal(struct era a, struct era b)
{
	return a.unloads == b.unloads && a.collections == b.collections;
}

/* methods.c */

struct method {
	struct buf function; /* as put_source_function() writes it */
	struct buf lines;    /* still compressed */
	uint64_t bytecodes;  /* their address */
	uint32_t bytecode_size;
	struct era era;	      /* one in which it was certainly loaded */
	uint64_t proven_from; /* an earlier sample may be of another method at this address */
};

/*
 * Returns the method that was at @address at the time of the sample, or NULL if that is in doubt.
 * With @is_in_use, returns the one that is there now. The result lasts until methods_clear().
 */
const struct method *method_at(struct jvm *jvm, uint64_t address, bool is_in_use);
/* The line of bytecode @bci, or 0 if the class does not say. */
uint32_t method_line(const struct jvm *jvm, const struct method *method, uint32_t bci);
/* Takes a number in HotSpot's own compressed form. */
uint32_t take_compressed(const struct jvm *jvm, struct cursor *cursor);
void methods_clear(struct jvm *jvm);

/* nmethods.c */

enum { INLINE_DEPTH_MAX = 128 };

/* A scope is one active method. Its record starts with these three numbers. */
struct scope_record {
	uint32_t caller; /* the offset of that one's record, or 0 */
	uint32_t method; /* its place in the metadata, from 1 */
	uint32_t bci;
};

/* An instruction for which the compiler recorded the methods that are active. */
struct point {
	uint64_t address;
	uint32_t scope; /* the offset of the innermost one's record */
};

/* All that is needed of an nmethod, copied so that it outlasts the original. */
struct nmethod {
	uint32_t id;
	const struct method *method;
	uint64_t stubs; /* where its own instructions end */
	uint64_t deopt_handlers[2];
	int32_t original_pc_at; /* in a frame that returns to one of those, from its sp */
	struct buf code, scopes;
	VEC(struct point) points;
	struct idmap inlined;	  /* methods, by their numbers in the scopes */
	struct idmap null_checks; /* where the JVM goes on if an access faults, by its address */
	struct flow_graph *graph; /* made when an address that is no point first needs it */
	VEC(uint64_t) entrances;  /* where the JVM may enter it, other than by a return */

	uint64_t proven_from; /* an earlier sample may be of other code at this address */
	uint64_t seen_at;     /* when it was last found in place */
	uint64_t collections; /* the era's, by then */
	bool is_gone;
};

/* Reads the nmethod of @blob, whose struct is in @header. Returns NULL if it makes no sense. */
struct nmethod *nmethod_read(struct jvm *jvm, const struct blob *blob, struct str header);
void nmethod_free(struct nmethod *nmethod);
/* Reads the record at @offset of the scopes. Its method is 0 if there is none. */
struct scope_record scope_at(const struct jvm *jvm, const struct nmethod *nmethod, uint32_t offset);

/* A scope as a frame shows it. */
struct activation {
	const struct method *method;
	uint32_t line;
	uint32_t caller; /* the scope that it is inlined in, or 0 */
};

/* Describes @scope, which is 0 or can be reached from a point. Scope 0 is the method itself. */
struct activation activation_of(const struct jvm *jvm, const struct nmethod *nmethod,
				uint32_t scope);

/* points.c */

/* The scope of the point at exactly @address, or 0. */
uint32_t scope_of_point(const struct nmethod *nmethod, uint64_t address);
/* The innermost scope that is known to be active at @address of an nmethod's @blob, or 0. */
uint32_t scope_of_address(struct jvm *jvm, struct blob *blob, const struct arch *arch,
			  uint64_t address);
void flow_graph_free(struct flow_graph *graph);

/* blobs.c */

enum blob_kind { BLOB_STUB, BLOB_ADAPTER, BLOB_INTERPRETER, BLOB_NMETHOD };

struct blob {
	enum blob_kind kind;
	uint64_t start, end;
	uint64_t content; /* where its constants start, which its code follows */
	struct address_range code;
	uint64_t frame_size;	 /* with the return address; 0 if it has no fixed one */
	uint64_t frame_complete; /* where its prologue ends; 0 if that is not known */
	struct buf function;	 /* its name, as put_source_function() writes it */
	struct nmethod *nmethod; /* only for BLOB_NMETHOD */
	struct idmap operations; /* those of a stub that have been decoded, by address */
};

/* The heap of generated code that holds @address, or NULL. */
const struct code_heap *code_heap_at(const struct jvm *jvm, uint64_t address);
/*
 * Returns the blob whose code held @address at the time of the sample, or NULL if that is in doubt.
 * The result lasts until the next call.
 */
struct blob *blob_at(struct jvm *jvm, uint64_t address);
/* The address that a member of @header gives, as a pointer or as an offset from @base. */
uint64_t place_in(const struct jvm *jvm, struct str header, enum member_id id, uint64_t base);
/* Decodes the instruction at @address of @blob. Returns false if there is none, or no decoder. */
bool blob_operation(struct jvm *jvm, struct blob *blob, const struct arch *arch, uint64_t address,
		    struct operation *operation);
void blobs_clear(struct jvm *jvm);

/* rehearsal.c */

enum { REHEARSED_STORES_MAX = 128 };

/* The state that a thread would reach, if it ran on. */
struct rehearsal {
	struct registers registers;
	const struct stack_copy *stack;
	uint64_t target; /* after COURSE_JUMPS_BY_REGISTER, where to, or 0 if that is not known */
	size_t store_count;
	struct rehearsed_store {
		uint64_t address, value;
		bool is_known;
	} stores[REHEARSED_STORES_MAX];
};

enum course {
	COURSE_GOES_ON,
	COURSE_CALLS,  /* and has come back */
	COURSE_LEAVES, /* by a return, or by a jump out of the blob */
	COURSE_JUMPS_BY_REGISTER,
	COURSE_JUMPS_BY_MEMORY,
	COURSE_IS_LOST,
};

void rehearsal_begin(struct rehearsal *rehearsal, const struct runtime_walk *walk);
/* Rehearses the next instruction of @blob, except for one that leaves it or jumps by a pointer. */
enum course rehearse(struct rehearsal *rehearsal, struct jvm *jvm, struct blob *blob);
/* Reads a word of the stack, as the rehearsal has left it. */
bool rehearsal_read(const struct rehearsal *rehearsal, uint64_t address, uint64_t *word);

/* frames.c */

/* Adds the frames of the present frame of @walk, which is in the code cache, and steps over it. */
enum step_result frame_step(struct jvm *jvm, struct runtime_walk *walk);
