/* Memory for large tables. Huge pages spare them most page faults and most misses of the TLB. */
#pragma once

#include <pi/alloc.h>

/* Unlike the others, this returns NULL if there is not enough. Release with free(). */
void *mem_try_large(size_t size);
RETURNS_MEMORY void *mem_large(size_t count, size_t size);

/* vec_reserve() for an array that has no memory yet. */
#define vec_reserve_large(vec, count) \
	((vec)->at = mem_large((vec)->cap = (count), sizeof(__typeof__(*(vec)->at))))
