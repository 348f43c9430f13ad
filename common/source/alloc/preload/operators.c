/*
 * The hooks on C++'s new and delete.
 *
 * jemalloc and tcmalloc have operators of their own that never call malloc(), so those need hooks.
 * Theirs and the C++ runtime's all come down to malloc() and free(), which the hooks call directly.
 * The calls that this saves pay for the sampling. Any other operator is simply passed on to.
 */
#include "internal.h"

/* Each line has a mangled name, the parameters, their names, and for new the alignment or 0. */
#define NEW_FORMS(X, prefix) \
	X(prefix##m, (size_t size), (size), 0) \
	X(prefix##mRKSt9nothrow_t, (size_t size, void *tag), (size, tag), 0) \
	X(prefix##mSt11align_val_t, (size_t size, size_t align), (size, align), align) \
	X(prefix##mSt11align_val_tRKSt9nothrow_t, (size_t size, size_t align, void *tag), \
	  (size, align, tag), align)
#define DELETE_FORMS(X, prefix) \
	X(prefix##Pv, (void *block), (block), 0) \
	X(prefix##Pvm, (void *block, size_t size), (block, size), 0) \
	X(prefix##PvRKSt9nothrow_t, (void *block, void *tag), (block, tag), 0) \
	X(prefix##PvSt11align_val_t, (void *block, size_t align), (block, align), 0) \
	X(prefix##PvmSt11align_val_t, (void *block, size_t size, size_t align), \
	  (block, size, align), 0) \
	X(prefix##PvSt11align_val_tRKSt9nothrow_t, (void *block, size_t align, void *tag), \
	  (block, align, tag), 0)
#define EACH_NEW(X) NEW_FORMS(X, _Znw) NEW_FORMS(X, _Zna)
#define EACH_DELETE(X) DELETE_FORMS(X, _Zdl) DELETE_FORMS(X, _Zda)

#define AS_NUMBER(name, ...) NUMBER##name,
#define AS_TEXT(name, ...) #name,

enum operator_number { EACH_NEW(AS_NUMBER) EACH_DELETE(AS_NUMBER) OPERATORS };

static const char *const names[] = { EACH_NEW(AS_TEXT) EACH_DELETE(AS_TEXT) };
static atomic_bool is_direct[OPERATORS];
static _Atomic(any_function *) originals[OPERATORS];

static bool is_of_runtime(struct definition definition)
{
	return definition.object &&
	       (object_defines(definition.object, "_ZSt15get_new_handlerv") ||
		object_defines(definition.object, "_ZSt15set_new_handlerPFvvE"));
}

/* The runtime's operators call one another, so they are plain only if none has been replaced. */
static bool runtime_is_plain(void)
{
	for (size_t i = 0; i < OPERATORS; i++) {
		struct definition definition = find_next(names[i]);

		if (is_defined_ahead(names[i]) || (definition.object && !is_of_runtime(definition)))
			return false;
	}
	return !is_defined_ahead("malloc");
}

/* Returns the operator that ours hides. The first call also settles whether ours is direct. */
static NOINLINE any_function *original(enum operator_number number)
{
	struct definition definition = { .function = originals[number] };

	if (definition.function)
		return definition.function;
	allocator_find();
	definition = find_next(names[number]);
	is_direct[number] = !definition.object || definition.object == next.object ||
			    (is_of_runtime(definition) && runtime_is_plain());
	originals[number] = definition.function;
	return definition.function;
}

void operators_forget(void)
{
	for (size_t i = 0; i < OPERATORS; i++)
		originals[i] = (any_function *)NULL;
}

INLINE void *allocate(size_t size, size_t alignment, uintptr_t caller)
{
	struct call call;
	size_t rounded;

	if (!alignment)
		return passes_unsampled(size) ? next.malloc(size) : malloc_slowly(size, caller);
	/* aligned_alloc() takes only multiples of the alignment. */
	if (__builtin_add_overflow(size + !size, alignment - 1, &rounded))
		return NULL;
	call = call_begin(caller);
	return call_end(call, next.aligned_alloc(alignment, rounded & -alignment), size);
}

#define IS_DIRECT(name) atomic_load_explicit(&is_direct[NUMBER##name], memory_order_acquire)

/* When memory runs out, the original operator calls the program's handler, or throws. */
#define DEFINE_NEW(name, parameters, arguments, alignment) \
	HOOK void *name parameters; \
	void *name parameters \
	{ \
		void *block = NULL; \
		if (LIKELY(IS_DIRECT(name)) || (original(NUMBER##name), IS_DIRECT(name))) \
			block = allocate(size, alignment, CALLER); \
		return LIKELY(block) ? block \
				     : ((__typeof__(name) *)original(NUMBER##name))arguments; \
	}

#define DEFINE_DELETE(name, parameters, arguments, unused) \
	static NOINLINE void pass_on##name parameters \
	{ \
		void(*pass_on) parameters = (void(*) parameters)original(NUMBER##name); \
		if (IS_DIRECT(name)) \
			free_quickly(block); \
		else \
			pass_on arguments; \
	} \
	HOOK void name parameters; \
	void name parameters \
	{ \
		if (LIKELY(IS_DIRECT(name))) \
			free_quickly(block); \
		else \
			pass_on##name arguments; \
	}

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)
