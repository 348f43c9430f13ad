/* Memory for large tables. Huge pages spare them most page faults and most misses of the TLB. */
#pragma once

#include <pi/base/alloc.h>

/* Returns @size bytes, or NULL if there is not enough memory. Release with free(). */
void *mem_try_large(size_t size);
/* Returns room for @count items of @size bytes, and never NULL. Release with free(). */
RETURNS_MEMORY void *mem_large(size_t count, size_t size);

/* vec_reserve() for an array that has no memory yet. */
#define vec_reserve_large(vec, count) \
	((vec)->at = mem_large((vec)->cap = (count), sizeof(__typeof__(*(vec)->at))))
