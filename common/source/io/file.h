/* From a file's record to its type and name. */
#pragma once

#include <pi/base/str.h>
#include <pi/bpf/records.h>

/* @text is what follows the record. Appends the name to @name, and returns the type or "". */
const char *file_describe(const struct file_record *record, struct str text, struct buf *name);
