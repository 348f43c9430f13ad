/* What pi-plot and pi-export share: each makes one kind of document from the rows on stdin. */
#pragma once

#include <pi/cli/cli.h>
#include <pi/report/document.h>

/* Appends to a struct words each name of a list with commas. */
flag_parser flag_names;

/*
 * Returns the one of @kinds that the first operand names. @kinds ends with NULL. It is a usage
 * error if the other operands or @options do not fit that kind.
 */
const struct document_kind *choose_document(const struct document_kind *const *kinds,
					    const struct cli *cli,
					    const struct document_options *options);
/* Reads the rows and writes the document. @earlier_runs are the files to compare with, or NULL. */
void make_document(const struct document_kind *kind, const struct cli *cli,
		   const struct document_options *options, const struct words *earlier_runs);
