/* What pi-plot and pi-export share: each makes one kind of document from the rows on stdin. */
#pragma once

#include <pi/cli.h>
#include <pi/document.h>

/* To a struct words, which gains each name of a list with commas. */
flag_parser flag_names;

/*
 * The one of @kinds, which ends with NULL, that the first operand names. Ends us if the other
 * operands or @options do not fit it.
 */
const struct document_kind *choose_document(const struct document_kind *const *kinds,
					    const struct cli *cli,
					    const struct document_options *options);
/* @baseline is the path of the rows to compare with, or NULL. */
void make_document(const struct document_kind *kind, const struct cli *cli,
		   const struct document_options *options, const char *baseline);
