/* What the files that show a perf.data share. */
#pragma once

#include <pi/rows/rows.h>

/* Appends perf's name for a type of record, or else its number. */
void put_record_type(struct buf *out, uint32_t type);
/* Appends whatever in the last record has no column, as words of the form key=value. */
void put_record_detail(struct buf *out, const struct replay *replay);
