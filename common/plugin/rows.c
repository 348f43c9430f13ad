/* A plug-in's columns and rows, which go through the one writer. */
#include <pi/base/escape.h>
#include <pi/rows/rows.h>

#include "internal.h"

static const enum column_type types[] = {
	[PI_TEXT] = TYPE_TEXT,	 [PI_COUNT] = TYPE_COUNT,	[PI_REAL] = TYPE_REAL,
	[PI_BYTES] = TYPE_BYTES, [PI_ADDRESS] = TYPE_ADDRESS,	[PI_SECONDS] = TYPE_SECONDS,
	[PI_TIME] = TYPE_TIME,	 [PI_LOCATION] = TYPE_LOCATION, [PI_STACK] = TYPE_STACK,
};

/* A filter must be able to tell it from a number, and -o and -w from their own syntax. */
static bool is_good_name(const char *name)
{
	return name && name[0] && !is_digit(name[0]) &&
	       !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static int add_column(const struct pi_host *services, const char *name, int type)
{
	struct host *host = host_of(services);
	enum column_id known = column_lookup(str_from(name));
	int number = (int)host->own.len;
	struct column column;

	if (host->has_table)
		host_refuse(host, "columns can be added only in begin, and before any row");
	else if (!is_good_name(name))
		host_refuse(host, "the column name '%s' is not of lower-case letters, digits and _",
			    str_from(name).ptr);
	else if (type < 0 || (size_t)type >= ARRAY_SIZE(types))
		host_refuse(host, "the column %s has the unknown type %d", name, type);
	else if (columns_find(&host->columns, str_from(name)) >= 0)
		host_refuse(host, "there is a column %s already", name);
	if (host->has_failed)
		return -1;
	column = (struct column){ .name = dict_intern(&host->names, str_from(name)),
				  .type = known ? column_by_id(known).type : types[type],
				  .id = COL_DYNAMIC + number,
				  .shown = true };
	vec_push(&host->columns, column);
	vec_push(&host->own, (struct own_column){ .type = column.type });
	return number;
}

static void show_samples(const struct pi_host *services)
{
	struct host *host = host_of(services);

	if (host->has_table || host->columns.len) {
		host_refuse(host, "show_samples must come once, in begin, before any column");
		return;
	}
	host->shows_samples = true;
	view_columns(VIEW_SAMPLES, &host->columns);
}

void host_begin_table(struct host *host)
{
	if (!host->has_table && !host->has_failed)
		host->setting->begin_table(&host->columns, host->columns.len);
	host->has_table = true;
}

/* With its field emptied. NULL if there is no such column. */
static struct own_column *column_to_set(const struct pi_host *services, int number)
{
	struct host *host = host_of(services);

	if (number < 0 || (size_t)number >= host->own.len) {
		host_refuse(host, "it sets column %d, and has added %zu", number, host->own.len);
		return NULL;
	}
	host->own.at[number].field.len = 0;
	return &host->own.at[number];
}

static void set_text(const struct pi_host *services, int number, const char *text)
{
	struct own_column *column = column_to_set(services, number);

	if (column)
		put_name(&column->field, text);
}

static bool is_in_seconds(const struct own_column *column)
{
	return column->type == TYPE_SECONDS || column->type == TYPE_TIME;
}

static void put_number(struct own_column *column, decimal value)
{
	if (column->type == TYPE_ADDRESS)
		put_hex(&column->field, (uint64_t)(value / DECIMAL_ONE));
	else if (is_in_seconds(column))
		put_decimal(&column->field, value, 6);
	else
		put_decimal_exact(&column->field, value);
}

static void set_integer(const struct pi_host *services, int number, decimal value)
{
	struct own_column *column = column_to_set(services, number);

	if (column)
		put_number(column, is_in_seconds(column) ? value : value * DECIMAL_ONE);
}

static void set_int(const struct pi_host *services, int number, int64_t value)
{
	set_integer(services, number, value);
}

static void set_uint(const struct pi_host *services, int number, uint64_t value)
{
	set_integer(services, number, value);
}

/* What no reader of rows could take, such as a NaN, is unknown. */
static void set_real(const struct pi_host *services, int number, double value)
{
	struct own_column *column = column_to_set(services, number);

	if (column && value > -0x1p64 && value < 0x1p64)
		put_number(column, (decimal)((long double)value * NS_PER_SECOND +
					     (value < 0 ? -0.5L : 0.5L)));
}

static bool field(struct buf *out, int column, void *row)
{
	const struct host *host = row;

	if (column >= COL_DYNAMIC)
		buf_add(out, buf_str(&host->own.at[column - COL_DYNAMIC].field));
	else if (host->is_in_sample)
		put_sample_field(out, host->setting->replay, column);
	return true;
}

void host_clear_row(struct host *host)
{
	vec_foreach(column, &host->own)
		column->field.len = 0;
}

static void emit(const struct pi_host *services)
{
	struct host *host = host_of(services);

	if (!host->columns.len)
		host_refuse(host, "it emits a row, and has added no column");
	host_begin_table(host);
	if (!host->has_failed)
		writer_row(host->setting->writer, field, host);
	host_clear_row(host);
}

void host_offer_rows(struct pi_host *services)
{
	services->column = add_column;
	services->show_samples = show_samples;
	services->set_text = set_text;
	services->set_int = set_int;
	services->set_uint = set_uint;
	services->set_real = set_real;
	services->emit = emit;
}

void host_free_rows(struct host *host)
{
	vec_foreach(column, &host->own)
		buf_free(&column->field);
	vec_free(&host->own);
	vec_free(&host->columns);
	dict_clear(&host->names, NULL);
}
