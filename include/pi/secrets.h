/* Masking what looks like a secret. It goes by names and forms, so it cannot find them all. */
#pragma once

#include <pi/str.h>

/* Whether a variable, flag or header of this name would hold one. */
bool is_secret_name(struct str name);
/* Appends @text, which may be arguments separated by NULs, with *** for each secret in it. */
void buf_add_redacted(struct buf *out, struct str text);
/* Redacts the args field that @line has from @start on. */
void redact_arguments_field(struct buf *line, size_t start);

#define SECRET_MASK "***"
