/* How far long work has come: one line on stderr, on a terminal only, which is redrawn in place. */
#pragma once

#include <stdint.h>

/*
 * Says that @done of @total units of @what are done; @total is 0 if it is unknown, and the units
 * are then bytes. Work that takes under half a second shows nothing. Cheap, but not for every row.
 * The line goes with the next message, the next rows on the terminal or diag_clear_status().
 */
void progress_update(const char *what, uint64_t done, uint64_t total);
