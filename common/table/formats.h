/* The formats other than TSV. Each is made from a row's TSV text, without its newline. */
#pragma once

#include <pi/table/column.h>

void json_put_row(struct buf *out, const struct columns *columns, struct str row,
		  struct buf *scratch);

/* Why a column is in a table. A default one may be hidden on a narrow screen. */
enum column_need { NEED_ASKED_FOR, NEED_DEFAULT, NEED_HIDDEN };

/* Aligned columns for people. Empty when zeroed. */
struct grid {
	struct buf cells;	     /* the rows not yet drawn, a tab after each cell */
	VEC(size_t) widths;	     /* they only grow, so that a stream's rows stay in line */
	VEC(enum column_need) needs; /* one for each column, which the writer fills in */
	size_t screen_width;	     /* 0 for no limit */
	/* Texts that do not fit are wrapped rather than cut. */
	bool wraps;
	bool shortens;	/* names lose their parameters and template arguments */
	bool is_stream; /* rows are drawn before all are known, so leave room for wider ones */
};

void grid_add_header(struct grid *grid, const struct columns *columns);
void grid_add_row(struct grid *grid, const struct columns *columns, struct str row);
/* Appends the rows that were added since the last call. */
void grid_draw(struct grid *grid, const struct columns *columns, struct buf *out);
void grid_free(struct grid *grid);

/* Appends @field in a form that is easy to read, such as a size with its unit. */
void put_for_people(struct buf *out, enum column_type type, struct str field);
