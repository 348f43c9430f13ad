/* The heat map: address against time, in a band for each variable, type or mapping. */
#include <sys/param.h>

#include <pi/base/diag.h>

#include "bands.h"
#include "picture.h"

enum {
	BANDS_DEFAULT = 16,
	BAND_HEIGHT_MIN = 28, /* two lines of text */
	BAND_GAP = 6,
	ROW_HEIGHT = 3,
	ROWS_MIN = 9,
	NAME_WIDTH = 168,
	ADDRESS_WIDTH = 128,
	SHADES = 5,
	UNDRAWN_PERCENT_MIN = 10,
};

enum hue { HUE_LOADS, HUE_BOTH, HUE_STORES, HUE_OTHER, HUES };

static const struct {
	const char *label;
	uint32_t colour;
} hues[HUES] = {
	[HUE_LOADS] = { "loads", 0x0b57b5 },
	[HUE_BOTH] = { "both", 0x6f1d8f },
	[HUE_STORES] = { "stores", 0xe05a00 },
	[HUE_OTHER] = { "other or unknown", 0x30363d },
};

struct heat_map {
	struct document document;
	struct heat heat;
	VEC(struct band *) bands; /* those to draw */
	struct band rest;	  /* all the others, as one row */
	size_t rest_count;
	bool has_many_processes;
	double shade_limits[SHADES]; /* the most that a cell of each shade weighs */
	struct axis axis;
};

static bool begin_table(struct document *document, const struct input *input)
{
	return heat_begin_table(&((struct heat_map *)document)->heat, input,
				&document->options->by);
}

static void add_row(struct document *document, const struct input *input)
{
	heat_add_row(&((struct heat_map *)document)->heat, input);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct band *a = *(struct band *const *)left, *b = *(struct band *const *)right;

	if (!str_equal(a->process, b->process))
		return str_compare(a->process, b->process);
	return a->lowest != b->lowest ? COMPARE(a->lowest, b->lowest)
				      : str_compare(a->name, b->name);
}

static int compare_weights(const void *left, const void *right)
{
	const struct band *a = *(struct band *const *)left, *b = *(struct band *const *)right;

	return a->total.weight != b->total.weight ? COMPARE(b->total.weight, a->total.weight)
						  : compare_addresses(left, right);
}

/* The heaviest, in the order of their addresses. The heavier a band, the more rows it may have. */
static void choose_bands(struct heat_map *map)
{
	uint64_t limit =
		map->document.options->limit ? map->document.options->limit : BANDS_DEFAULT;

	vec_foreach(entry, &map->heat.bands.entries) {
		vec_push(&map->bands, (struct band *)(*entry)->value);
		map->has_many_processes |= !str_equal(map->bands.at[0]->process,
						      map->bands.at[map->bands.len - 1]->process);
	}
	vec_sort(&map->bands, compare_weights);
	for (; map->bands.len > limit; map->rest_count++) {
		const struct band *band = map->bands.at[--map->bands.len];

		tally_add(&map->rest.total, band->total);
		vec_foreach(cell, &band->cells) {
			cell->address = 0;
			vec_push(&map->rest.cells, *cell);
		}
	}
	vec_sort(&map->bands, compare_addresses);
	if (map->rest_count)
		vec_push(&map->bands, &map->rest);
	vec_foreach(band, &map->bands) {
		double share = share_of((*band)->total.weight, map->heat.total.weight);

		heat_settle_band(
			&map->heat, *band,
			MIN(ROWS_MIN + (size_t)(share * 2 * HEAT_ROWS_MAX), HEAT_ROWS_MAX));
	}
}

static double weight_of(const struct cell *cell)
{
	return cell->weights[ACCESS_LOAD] + cell->weights[ACCESS_STORE] +
	       cell->weights[ACCESS_OTHER];
}

/* Each shade goes up to the same whole multiple of the one before, from the lightest cell. */
static void choose_shades(struct heat_map *map)
{
	double lightest = 0, heaviest = 0;
	uint64_t factor = 2;

	vec_foreach(band, &map->bands) {
		vec_foreach(cell, &(*band)->cells) {
			double weight = weight_of(cell);

			heaviest = MAX(heaviest, weight);
			if (weight > 0 && (lightest == 0 || weight < lightest))
				lightest = weight;
		}
	}
	do {
		map->shade_limits[0] = lightest;
		for (size_t shade = 1; shade < SHADES; shade++)
			map->shade_limits[shade] = map->shade_limits[shade - 1] * (double)factor;
		factor += 1 + factor / 8;
	} while (map->shade_limits[SHADES - 1] < heaviest);
}

static size_t shade_of(const struct heat_map *map, const struct cell *cell)
{
	size_t shade = 0;

	while (shade + 1 < SHADES && weight_of(cell) > map->shade_limits[shade])
		shade++;
	return shade;
}

static enum hue hue_of(const struct cell *cell)
{
	double loads = cell->weights[ACCESS_LOAD], stores = cell->weights[ACCESS_STORE];

	if (cell->weights[ACCESS_OTHER] >= loads + stores)
		return HUE_OTHER;
	return loads > 3 * stores ? HUE_LOADS : stores > 3 * loads ? HUE_STORES : HUE_BOTH;
}

static uint32_t colour_of(enum hue hue, size_t shade)
{
	return blend(0xffffff, hues[hue].colour, 0.36 + 0.64 * (double)shade / (SHADES - 1));
}

static int64_t column_of(const struct heat *heat, int64_t time)
{
	return (time >> heat->time_bits) - (heat->first_time >> heat->time_bits);
}

static double column_seconds(const struct heat *heat)
{
	return (double)(1LL << heat->time_bits) / NS_PER_SECOND;
}

static double height_of(const struct band *band)
{
	return MAX((double)band->rows * ROW_HEIGHT, BAND_HEIGHT_MIN);
}

/* A path for each colour, in which a cell is a stroke of one unit by one. */
static void draw_cells(struct picture *picture, const struct heat_map *map, const struct band *band)
{
	struct buf paths[HUES][SHADES] = { 0 };
	size_t row = 0;

	for (size_t i = 0; i < band->cells.len; i++) {
		const struct cell *cell = &band->cells.at[i];

		row += i && cell->address != cell[-1].address;
		buf_printf(&paths[hue_of(cell)][shade_of(map, cell)], "M%jd %zuh1",
			   (intmax_t)column_of(&map->heat, cell->time), row);
	}
	buf_printf(
		&picture->body,
		"<g class=\"cells\" transform=\"translate(%g %g) scale(%g %g) translate(0 .5)\">",
		map->axis.from, picture->y,
		axis_place(&map->axis, column_seconds(&map->heat)) - map->axis.from,
		height_of(band) / (double)band->rows);
	for (enum hue hue = 0; hue < HUES; hue++) {
		for (size_t shade = 0; shade < SHADES; shade++) {
			struct buf *path = &paths[hue][shade];

			if (path->len)
				buf_printf(&picture->body, "<path stroke=\"#%06x\" d=\"%s\"/>",
					   colour_of(hue, shade), buf_text(path));
			buf_free(path);
		}
	}
	close_group(picture);
}

static void draw_row_tip(struct picture *picture, const struct heat_map *map,
			 const struct cell *sum, double y, double height)
{
	struct buf *tip = fresh_text(picture);

	put_hex(tip, sum->address);
	buf_add_char(tip, '\n');
	put_weight(tip, &map->heat.weigher, weight_of(sum));
	if (weight_of(sum) > 0)
		buf_printf(tip, ", %.0f%% stores",
			   100 * sum->weights[ACCESS_STORE] / weight_of(sum));
	open_group(picture, 0, buf_str(tip));
	draw_box(picture, map->axis.from, y, map->axis.to - map->axis.from, height);
	close_group(picture);
}

/* A tooltip for each row, and a notch wherever addresses with no sample have been closed up. */
static void draw_rows(struct picture *picture, const struct heat_map *map, const struct band *band)
{
	double height = height_of(band) / (double)band->rows, y = picture->y;
	struct buf notches = { 0 };
	struct cell sum = { 0 };

	buf_add_text(&picture->body, "<g class=\"tips\">");
	for (size_t i = 0; i < band->cells.len; i++) {
		const struct cell *cell = &band->cells.at[i];
		bool is_last = i + 1 == band->cells.len;

		for (enum access_kind kind = 0; kind < ACCESS_KINDS; kind++)
			sum.weights[kind] += cell->weights[kind];
		if (!is_last && cell[1].address == cell->address)
			continue;
		sum.address = cell->address;
		draw_row_tip(picture, map, &sum, y, height);
		sum = (struct cell){ 0 };
		y += height;
		if (!is_last && (cell[1].address - cell->address) >> band->address_bits > 1)
			buf_printf(&notches, "M%g %.1fh4", map->axis.to, y);
	}
	close_group(picture);
	if (notches.len)
		buf_printf(&picture->body, "<path class=\"gaps\" stroke=\"#57606a\" d=\"%s\"/>",
			   buf_text(&notches));
	buf_free(&notches);
}

static void draw_addresses(struct picture *picture, const struct heat_map *map,
			   const struct band *band)
{
	double x = map->axis.to + 8, height = height_of(band);

	put_hex(fresh_text(picture), band->lowest);
	draw_text(picture, x, picture->y + 10, AT_START, ADDRESS_WIDTH, buf_str(&picture->text));
	if (band->highest == band->lowest)
		return;
	put_hex(fresh_text(picture), band->highest);
	draw_text(picture, x, picture->y + height - 2, AT_START, ADDRESS_WIDTH,
		  buf_str(&picture->text));
}

static void put_name(struct buf *out, struct str name)
{
	put_shown(out, name.ptr[0] == '/' ? str_basename(name) : name);
}

static void put_band_name(struct buf *out, const struct heat_map *map, const struct band *band)
{
	if (band == &map->rest)
		buf_printf(out, "%zu other%s", map->rest_count, plural(map->rest_count));
	else if (!band->name.len)
		buf_add_text(out, "[unknown]");
	else
		put_name(out, band->name);
}

/* Sites in one stripped file differ only in their addresses, so the file's name is cut instead. */
static void draw_band_name(struct picture *picture, struct str name)
{
	const char *plus = memrchr(name.ptr, '+', name.len);
	struct str address = plus ? str_skip(name, (size_t)(plus - name.ptr)) : STR("");
	double room = NAME_WIDTH - 6, y = picture->y + 11;

	if (text_width(name) > room && str_starts(address, "+0x") && text_width(address) < room) {
		draw_text(picture, MARGIN + room, y, AT_END, room, address);
		room -= text_width(address);
		name.len -= address.len;
	}
	draw_text(picture, MARGIN, y, AT_START, room, name);
}

static void draw_band(struct picture *picture, const struct heat_map *map, const struct band *band)
{
	double percent = 100 * share_of(band->total.weight, map->heat.total.weight);
	struct buf *text = fresh_text(picture);
	size_t name_len;

	put_band_name(text, map, band);
	name_len = text->len;
	buf_add_char(text, '\n');
	put_tally(text, band->total, &map->heat.weigher);
	if (band->process.len) {
		buf_add_text(text, ", ");
		put_shown(text, band->process);
	}
	open_group(picture, 0xf4f5f7, buf_str(text));
	draw_band_name(picture, (struct str){ buf_text(text), name_len });
	draw_box(picture, map->axis.from, picture->y, map->axis.to - map->axis.from,
		 height_of(band));
	draw_cells(picture, map, band);

	buf_add_text(&picture->body, "<g class=\"remark\">");
	buf_printf(fresh_text(picture), "%.1f%%", percent);
	if (band != &map->rest) {
		buf_add_text(text, ", ");
		if (map->has_many_processes) {
			put_shown(text, band->process);
			buf_add_text(text, ", ");
		}
		put_quantity(text, (double)(1ULL << band->address_bits), OF_BYTES);
		buf_add_text(text, map->has_many_processes ? "" : " a row");
	}
	draw_text(picture, MARGIN, picture->y + 25, AT_START, NAME_WIDTH - 2, buf_str(text));
	if (band != &map->rest)
		draw_addresses(picture, map, band);
	close_group(picture);
	if (band != &map->rest)
		draw_rows(picture, map, band);
	close_group(picture);
	picture->y += height_of(band) + BAND_GAP;
}

/* The hottest block can look cold, if its loads overwrite the registers that gave their address. */
static void remark_on_undrawn(struct picture *picture, const struct heat *heat)
{
	struct tally all = heat->total, most = { 0 };
	struct str name = { 0 };
	double percent;

	tally_add(&all, heat->without_address);
	vec_foreach(entry, &heat->undrawn.entries) {
		struct tally tally = *(struct tally *)(*entry)->value;

		if (tally.weight > most.weight || (tally.weight == most.weight && name.len &&
						   str_compare((*entry)->key, name) < 0)) {
			most = tally;
			name = (*entry)->key;
		}
	}
	percent = 100 * share_of(most.weight, all.weight);
	if (!name.len || percent < UNDRAWN_PERCENT_MIN)
		return;
	buf_printf(fresh_text(picture), "The bands leave out %.1f%% of the whole, which went to ",
		   percent);
	put_name(&picture->text, name);
	buf_add_text(&picture->text, " with no address.");
	picture_remark(picture, buf_str(&picture->text));
}

static void draw_heading(struct picture *picture, const struct heat_map *map)
{
	const struct heat *heat = &map->heat;
	struct buf *text = fresh_text(picture);
	unsigned int seen = 1 << HUE_LOADS | 1 << HUE_STORES;

	put_tally(text, heat->total, &heat->weigher);
	if (heat->without_address.count) {
		buf_add_text(text, ", and ");
		put_decimal_exact(text, heat->without_address.count);
		buf_add_text(text, " more with no address");
	}
	buf_add_text(text, ". Addresses grow downwards; a notch marks a gap that is closed.");
	picture_remark(picture, buf_str(text));
	remark_on_undrawn(picture, heat);
	vec_foreach(band, &map->bands)
		vec_foreach(cell, &(*band)->cells)
			seen |= 1 << hue_of(cell);
	for (enum hue hue = 0; hue < HUES; hue++)
		if (seen & 1 << hue)
			picture_key(picture, colour_of(hue, SHADES - 2), str_from(hues[hue].label));
	for (size_t shade = 0; shade < SHADES && map->shade_limits[0] > 0; shade++) {
		buf_add_text(fresh_text(picture), shade ? "" : "cells of up to ");
		put_weight(text, &heat->weigher, map->shade_limits[shade]);
		picture_key(picture, colour_of(HUE_OTHER, shade), buf_str(text));
	}
	picture_end_legend(picture);
}

static void write_heat(struct document *document)
{
	struct heat_map *map = (struct heat_map *)document;
	struct picture picture = picture_begin(document, "Memory accesses over time");

	choose_bands(map);
	choose_shades(map);
	map->axis = (struct axis){
		.high = (double)(column_of(&map->heat, map->heat.last_time) + 1) *
			column_seconds(&map->heat),
		.from = MARGIN + NAME_WIDTH,
		.to = picture.width - ADDRESS_WIDTH - 4,
		.quantity = OF_SECONDS,
	};
	draw_heading(&picture, map);
	buf_add_text(&picture.body, "<g class=\"axis\">");
	draw_text(&picture, map->axis.to + 8, picture.y + 6, AT_START, ADDRESS_WIDTH,
		  STR("address"));
	close_group(&picture);
	picture.y += 12;
	buf_add_text(&picture.body, "<g id=\"bands\">\n");
	vec_foreach(band, &map->bands)
		draw_band(&picture, map, *band);
	close_group(&picture);
	picture.y -= BAND_GAP;
	draw_x_axis(&picture, &map->axis, picture.y, "time");
	picture_end(&picture, document, STR(""));
}

static void release(struct document *document)
{
	struct heat_map *map = (struct heat_map *)document;

	heat_free(&map->heat);
	vec_free(&map->bands);
	vec_free(&map->rest.cells);
}

const struct document_kind heat_plot = {
	.name = "heat",
	.takes = TAKES_BY | TAKES_LIMIT,
	.key = "addr",
	.size = sizeof(struct heat_map),
	.begin_table = begin_table,
	.add_row = add_row,
	.write = write_heat,
	.release = release,
};
