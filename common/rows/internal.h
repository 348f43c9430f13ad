/* What the files that show a perf.data share. */
#pragma once

#include <pi/rows.h>

/* perf's name for it, or else its number. */
void put_record_type(struct buf *out, uint32_t type);
/* What the last record holds that has no column, as words of the form key=value. */
void put_record_detail(struct buf *out, const struct replay *replay);
