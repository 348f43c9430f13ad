/*
 * Allocation that never returns NULL, and growable arrays. When memory runs out these call the
 * handler that the program installed, which must not return. Release with free().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* The @type whose @member is at @pointer. */
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define RETURNS_MEMORY __attribute__((returns_nonnull, warn_unused_result))

void mem_on_exhaustion(void (*handler)(void));
/* Whether that handler has been called. It may be waiting for other threads to let go. */
bool mem_is_exhausted(void);

RETURNS_MEMORY void *mem_zalloc(size_t size);
RETURNS_MEMORY void *mem_zarray(size_t count, size_t size);
RETURNS_MEMORY void *mem_resize(void *memory, size_t count, size_t size);
/* A copy of @size bytes with a NUL after them. */
RETURNS_MEMORY void *mem_dup(const void *bytes, size_t size);
/* Returns @items with room for @wanted of them, and updates @capacity. */
RETURNS_MEMORY void *mem_grow(void *items, size_t *capacity, size_t wanted, size_t size);

/* A growable array, empty when zeroed. Growth moves the items. */
#define VEC(type) \
	struct { \
		type *at; \
		size_t len, cap; \
	}

#define vec_reserve(vec, count) \
	((vec)->at = mem_grow((vec)->at, &(vec)->cap, (count), sizeof(__typeof__(*(vec)->at))))
#define vec_push(vec, ...) \
	(vec_reserve(vec, (vec)->len + 1), (vec)->at[(vec)->len] = (__VA_ARGS__), \
	 (void)(vec)->len++)
/* Gives back the room for growth. */
#define vec_trim(vec) \
	((vec)->at = mem_resize((vec)->at, (vec)->cap = (vec)->len, sizeof(__typeof__(*(vec)->at))))
#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (void)((vec)->len = (vec)->cap = 0))
#define vec_sort(vec, compare) \
	((vec)->len ? qsort((vec)->at, (vec)->len, sizeof(__typeof__(*(vec)->at)), compare) \
		    : (void)0)
#define vec_foreach(item, vec) \
	for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->len; \
	     item++)

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
