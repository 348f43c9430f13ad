/* The columns of sampled allocations. */
#pragma once

#include <pi/source/alloc/census.h>
#include <pi/table/column.h>

void allocation_columns(struct columns *offered);
field_fn allocation_field; /* of a struct census_sample */
