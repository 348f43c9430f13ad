/* C++ and Rust names without their parameters and template arguments. */
#pragma once

#include <pi/base/str.h>

/*
 * Shortens the names that @text has from @start on: one name, the frames of a stack, or a path of
 * members. A name whose brackets do not pair up is left whole.
 */
void shorten_names(struct buf *text, size_t start);
/*
 * Whether @rest, which follows the start of a name, may be left out. "[abi:cxx11](int) const" may,
 * but "(int)::count" goes on to name one of the function's statics or lambdas.
 */
bool is_end_of_name(struct str rest);
