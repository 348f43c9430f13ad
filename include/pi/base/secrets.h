/* Masking what looks like a secret. It goes by names and forms, so it cannot find every one. */
#pragma once

#include <pi/base/str.h>

/* Whether a variable, flag or header of this name is likely to hold a secret. */
bool is_secret_name(struct str name);
/* Appends @text, which may be arguments separated by NULs, with *** for each secret in it. */
void buf_add_redacted(struct buf *out, struct str text);
/* Masks the secrets in an args field, which runs from @start to the end of @line. */
void redact_arguments_field(struct buf *line, size_t start);

#define SECRET_MASK "***"
