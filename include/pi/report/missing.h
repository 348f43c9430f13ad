/* What to say of a column that a report needs and its input lacks. */
#pragma once

#include <pi/table/reader.h>

/* Reports that @input has no column @name, and which applet or flag adds it. */
void input_complain_of_missing(const struct input *input, struct str name);
