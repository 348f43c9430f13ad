/*
 * A JVM's memory. No chance input would get past the tables, so this starts from a small JVM that
 * makes sense, with one stub, one nmethod and the interpreter. The input is changes to that.
 */
#include <pi/arch/x86/x86.h>

#include "../../common/runtime/hotspot/internal.h"
#include "fuzz.h"

/* Addresses, which are offsets in the image. Every struct has the same size. */
enum {
	STRUCT_SIZE = 0x100,
	STACK = 0x100,
	STACK_SIZE = 0x100,
	HEAP_LIST = 0x200,
	HEAP = 0x300,
	SEGMENT_MAP = 0x500,
	METHOD = 0x600,
	BODY = 0x700,
	POOL = 0x900,
	CLASS = 0xb00,
	SYMBOL = 0xc00,
	STATICS = 0xd00,
	CODE_CACHE = 0x1000,
	SEGMENT_BITS = 10,
	STUB = CODE_CACHE + STRUCT_SIZE,
	NMETHOD = STUB + (1 << SEGMENT_BITS),
	INTERPRETER = NMETHOD + (1 << SEGMENT_BITS),
	CODE_AT = STRUCT_SIZE,
	CODE_SIZE = 0x20,
	NMETHOD_DATA = 0x1c00,
	SYMBOL_VALUES = 0x1f00,
	STRUCT_TABLE = 0x2000,
	TYPE_TABLE = 0x3000,
	TEXT = 0x3400,
	IMAGE_SIZE = 0x4000,
	ENTRY_SIZE = 6 * WORD,
	FRAMES_MAX = 16,
};

static const char *const names[MEMBERS] = {
#define REQUIRED(id, names) [id] = names,
#define OPTIONAL(id, names) [id] = names,
#include "../../common/runtime/hotspot/members.def"
};

static char model[IMAGE_SIZE], image[IMAGE_SIZE];

static void put(uint64_t address, uint64_t word)
{
	memcpy(model + address, &word, sizeof(word));
}

static uint64_t text(struct str words)
{
	static uint64_t end = TEXT;

	memcpy(model + end, words.ptr, words.len);
	end += words.len + 1;
	return end - words.len - 1;
}

static bool is_static(enum member_id id)
{
	return id == VERSION || id == CODE_HEAPS || id == OBJECT_HEAP || id == COUNTERS;
}

/* The members of one struct are together in the list, so that their offsets differ. */
static uint64_t offset_of(enum member_id id)
{
	return (is_static(id) ? STATICS : 0) + (id == HEAP_SEGMENT_MAP ? STRUCT_SIZE : 0) +
	       id * WORD % STRUCT_SIZE;
}

static void set(uint64_t address, enum member_id id, uint64_t word)
{
	put(address + offset_of(id), word);
}

/* The tables are those of a JDK that has pointers in its blobs, with every member a word. */
static void make_tables(void)
{
	/* The address of a table, the size of its entries, and the offset of each column. */
	const uint64_t values[TABLE_SYMBOLS] = { STRUCT_TABLE, ENTRY_SIZE, 0, 8, 16, 24, 32, 32,
						 TYPE_TABLE,   ENTRY_SIZE, 0, 8 };
	uint64_t member = STRUCT_TABLE, type = TYPE_TABLE;

	memcpy(model + SYMBOL_VALUES, values, sizeof(values));
	for (enum member_id id = 0; id < MEMBERS; id++) {
		struct str all = str_from(names[id]), name = str_word(&all);
		const char *colon = memrchr(name.ptr, ':', name.len);

		if (!colon) {
			put(type, text(name));
			put(type + WORD, STRUCT_SIZE);
			type += ENTRY_SIZE;
		} else if (id != BLOB_MUTABLE_DATA && id != NMETHOD_TABLES) {
			put(member, text(str_between(name.ptr, colon - 1)));
			put(member + WORD, text(str_between(colon + 1, str_end(name))));
			put(member + 4ULL * WORD, offset_of(id));
			member += ENTRY_SIZE;
		}
	}
}

static void make_blob(uint64_t blob, struct str name, struct str code)
{
	set(blob - STRUCT_SIZE, BLOCK_IS_USED, 1);
	set(blob, BLOB_NAME, text(name));
	set(blob, BLOB_SIZE, CODE_AT + CODE_SIZE);
	set(blob, BLOB_CONTENT, blob + CODE_AT);
	set(blob, BLOB_CODE, blob + CODE_AT);
	set(blob, BLOB_CODE_END, blob + CODE_AT + CODE_SIZE);
	memcpy(model + blob + CODE_AT, code.ptr, code.len);
}

static void make_nmethod(void)
{
	const uint64_t scopes = NMETHOD_DATA + WORD, points = scopes + WORD;

	/* push %rbp; sub $16, %rsp; call; jne +0; add $16, %rsp; pop %rbp; ret */
	make_blob(NMETHOD, STR("nmethod"),
		  STR("\x55\x48\x83\xec\x10\xe8\0\0\0\0\x75\0\x48\x83\xc4\x10\x5d\xc3"));
	set(NMETHOD, BLOB_FRAME_WORDS, 4);
	set(NMETHOD, BLOB_FRAME_COMPLETE, 5);
	set(NMETHOD, NMETHOD_METHOD, METHOD);
	set(NMETHOD, NMETHOD_STUBS, NMETHOD + CODE_AT + CODE_SIZE);
	set(NMETHOD, NMETHOD_METADATA, NMETHOD_DATA);
	set(NMETHOD, NMETHOD_SCOPES, scopes);
	set(NMETHOD, NMETHOD_POINTS, points);
	set(NMETHOD, NMETHOD_TABLES_END, points + STRUCT_SIZE);
	set(NMETHOD, NMETHOD_HANDLERS, NMETHOD + CODE_AT);
	set(NMETHOD, NMETHOD_NULL_CHECKS, NMETHOD + CODE_AT + CODE_SIZE);
	put(NMETHOD_DATA, METHOD);
	/* The method is inlined in itself. */
	put(scopes, 0x01010101010000);
	set(points, POINT_OFFSET, 10);
	set(points, POINT_SCOPE, 4);
}

static void make_model(void)
{
	make_tables();
	set(0, VERSION, 17);
	set(0, CODE_HEAPS, HEAP_LIST);
	set(HEAP_LIST, ARRAY_LENGTH, 1);
	set(HEAP_LIST, ARRAY_ITEMS, HEAP_LIST);
	put(HEAP_LIST, HEAP);
	set(HEAP + offset_of(HEAP_MEMORY), SPACE_START, CODE_CACHE);
	set(HEAP + offset_of(HEAP_MEMORY), SPACE_END, NMETHOD_DATA);
	set(HEAP + offset_of(HEAP_SEGMENT_MAP), SPACE_START, SEGMENT_MAP);
	set(HEAP, HEAP_SEGMENT_BITS, SEGMENT_BITS);

	set(METHOD, METHOD_BODY, BODY);
	set(BODY, BODY_POOL, POOL);
	set(BODY, BODY_NAME, 1);
	set(BODY, BODY_FLAGS, 1);
	set(BODY, BODY_WORDS, STRUCT_SIZE / WORD + 1);
	put(BODY + STRUCT_SIZE, 7);
	set(POOL, POOL_CLASS, CLASS);
	set(POOL, POOL_LENGTH, 2);
	put(POOL + STRUCT_SIZE + WORD, SYMBOL);
	set(CLASS, CLASS_NAME, SYMBOL);
	set(SYMBOL, SYMBOL_LENGTH, 1 << 16);
	set(SYMBOL, SYMBOL_TEXT, 'm');

	/* push %rbp; mov %rsp, %rbp; leave; ret */
	make_blob(STUB, STR("stub"), STR("\x55\x48\x89\xe5\xc9\xc3"));
	make_blob(INTERPRETER, STR("Interpreter"), STR("\x55\x48\x89\xe5\xc9\xc3"));
	make_nmethod();
	put(STACK, NMETHOD + CODE_AT + 10);
	put(STACK + 3 * WORD, STACK + 16 * WORD);
	put(STACK + 4 * WORD, INTERPRETER + CODE_AT + 4);
	put(STACK + 13 * WORD, METHOD);
}

static bool read_image(uint64_t address, void *to, size_t size, void *context)
{
	(void)context;
	return address && address <= IMAGE_SIZE && size <= IMAGE_SIZE - address &&
	       memcpy(to, image + address, size);
}

/* Appends the frames from @ip outwards. */
static void walk_from(struct jvm *jvm, uint64_t ip, struct buf *out)
{
	const struct stack_copy stack = { .start = STACK, .bytes = { image + STACK, STACK_SIZE } };
	enum step_result result = STEP_TO_CALLER;
	struct backtrace frames = { 0 };
	struct registers registers;
	struct runtime_walk walk = { .frames = &frames,
				     .registers = &registers,
				     .stack = &stack,
				     .thread = &(struct runtime_thread){ 0 },
				     .remote = { read_image, NULL, REMOTE_BUDGET },
				     .place = &(struct place){ .is_code = true } };

	registers_init(&registers, &arch_x86_64);
	for (uint8_t number = 0; number < arch_x86_64.register_count; number++)
		register_set(&registers, number, number == arch_x86_64.ip ? ip : STACK);
	for (int i = 0; i < FRAMES_MAX && result == STEP_TO_CALLER; i++) {
		walk.has_called = i;
		walk.address = registers.value[arch_x86_64.ip] - walk.has_called;
		if (!hotspot_runtime.step(jvm, &walk, &result))
			break;
	}
	hotspot_runtime.finish(jvm, &walk);
	vec_foreach(frame, &frames)
		if (frame->kind == FRAME_SOURCE)
			put_source_frame(out, &frames, frame);
	backtrace_free(&frames);
}

/* Each change is an address and a byte. A stack is walked halfway too, so caches go stale. */
static void fuzz(struct str input)
{
	static const uint64_t blobs[] = { STUB, NMETHOD, INTERPRETER };
	struct jvm *jvm = mem_dup(&(struct jvm){ .path = str_dup(STR("libjvm.so")) }, sizeof(*jvm));
	struct buf out = { 0 };

	if (!model[STRUCT_TABLE + 1])
		make_model();
	memcpy(image, model, sizeof(image));
	for (size_t i = 0; i < TABLE_SYMBOLS; i++)
		jvm->table_symbols[i] = SYMBOL_VALUES + i * WORD;
	if (!input.len) {
		walk_from(jvm, STUB + CODE_AT, &out);
		assert(str_is(buf_str(&out), "[java]stub@:0[java]m.m@:7[java]m.m@:7[java]m.m@:7"));
	}
	for (size_t left = input.len / 2, half = 0; half < 2; half++, left = 0) {
		while (input.len > left) {
			uint64_t address = take_number(&input, sizeof(uint16_t)) % IMAGE_SIZE;

			image[address] = (char)take_number(&input, 1);
		}
		for (size_t i = 0; i < ARRAY_SIZE(blobs); i++)
			for (uint64_t at = 0; at < CODE_SIZE / 2; at += 1 + i)
				walk_from(jvm, blobs[i] + CODE_AT + at, &out);
		check_field(&out);
	}
	buf_free(&out);
	hotspot_runtime.release(jvm);
}
