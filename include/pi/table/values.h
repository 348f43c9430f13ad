/* Columns that hold one of a closed set of words, such as a state. */
#pragma once

#include <pi/table/column.h>

/*
 * Appends the words that @column can hold in a table of @columns, with a blank after each. Returns
 * false if it can hold anything. For a column of an input, it appends those of every applet.
 */
bool values_of(struct buf *words, const struct column *column, const struct columns *columns);
/* Whether @column also holds numbers, for values that have no name. */
bool values_include_numbers(const struct column *column);
/* Returns the one among @words that @mistake most likely stands for, or an empty text. */
struct str values_guess(struct str words, struct str mistake);
