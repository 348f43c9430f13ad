#include <sys/param.h>

#include <pi/base/escape.h>

#include "picture.h"

enum { KEY_SIZE = 10, KEY_ROOM = 480 };

static const char style[] =
	"text{font:11px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1f2328;white-space:pre}"
	"#title{font-size:16px;font-weight:bold}"
	".remark text,.axis text{fill:#57606a}"
	".axis path{stroke:#dfe3e8}"
	"#frames rect:not(:last-child){stroke:#fff;stroke-width:.7}"
	".failed text{fill:#d1242f;font-weight:bold}"
	".cells{shape-rendering:crispEdges}"
	".tips{fill-opacity:0}"
	".curve{fill:none;stroke-width:1.6;stroke-linejoin:round}";

static void put_xml(struct buf *out, struct str text)
{
	for (; text.len; text = str_skip(text, 1)) {
		if (text.ptr[0] == '<') {
			buf_add(out, STR("&lt;"));
		} else if (text.ptr[0] == '>') {
			buf_add(out, STR("&gt;"));
		} else if (text.ptr[0] == '&') {
			buf_add(out, STR("&amp;"));
		} else if (is_forbidden_in_xml(text)) {
			buf_printf(out, "\\xef\\xbf\\x%x", (uint8_t)text.ptr[2]);
			text = str_skip(text, 2);
		} else {
			buf_add_char(out, text.ptr[0]);
		}
	}
}

/* Takes as much of @rest as fits in so many cells. From U+0800 up, a character may need two. */
static struct str take_cells(struct str *rest, size_t *cells)
{
	const char *start = rest->ptr;

	while (rest->len) {
		size_t len = MAX(utf8_length(*rest), 1);
		size_t need = len < 3 ? 1 : is_forbidden_in_xml(*rest) ? 4 * len : 2;

		if (need > *cells)
			break;
		*cells -= need;
		*rest = str_skip(*rest, len);
	}
	return str_between(start, rest->ptr);
}

double text_width(struct str text)
{
	size_t cells = SIZE_MAX;

	take_cells(&text, &cells);
	return (double)(SIZE_MAX - cells) * CELL_WIDTH;
}

static void put_fitted(struct buf *out, struct str text, size_t cells)
{
	struct str rest = text;

	take_cells(&rest, &(size_t){ cells });
	if (!rest.len) {
		put_xml(out, text);
	} else if (cells >= 3) {
		put_xml(out, take_cells(&text, &(size_t){ cells - 1 }));
		buf_add_text(out, "\u2026");
	}
}

static size_t cells_in(double room)
{
	return room > 0 ? (size_t)(room / CELL_WIDTH + 0.001) : 0;
}

void put_real(struct buf *out, double value, int places)
{
	buf_printf(out, "%.*f", places, value);
	while (places && out->data[out->len - 1] == '0')
		out->len--;
	out->len -= out->data[out->len - 1] == '.';
}

static void put_attribute(struct buf *out, const char *name, double value, int places)
{
	buf_printf(out, " %s=\"", name);
	put_real(out, value, places);
	buf_add_char(out, '"');
}

struct buf *fresh_text(struct picture *picture)
{
	picture->text.len = 0;
	return &picture->text;
}

void draw_text(struct picture *picture, double x, double y, enum anchor anchor, double room,
	       struct str text)
{
	struct buf *out = &picture->body;

	if (!text.len || (cells_in(room) < 3 && text_width(text) > room))
		return;
	buf_add_text(out, "<text");
	put_attribute(out, "x", x, 1);
	put_attribute(out, "y", y, 1);
	if (anchor != AT_START)
		buf_printf(out, " text-anchor=\"%s\"", anchor == AT_END ? "end" : "middle");
	buf_add_char(out, '>');
	put_fitted(out, text, cells_in(room));
	buf_add_text(out, "</text>");
}

void draw_box(struct picture *picture, double x, double y, double width, double height)
{
	/* Enough for a box that a script makes as wide as the picture. */
	enum { ZOOMED_PLACES = 4 };

	buf_add_text(&picture->body, "<rect");
	put_attribute(&picture->body, "x", x, ZOOMED_PLACES);
	put_attribute(&picture->body, "y", y, 1);
	put_attribute(&picture->body, "width", width, ZOOMED_PLACES);
	put_attribute(&picture->body, "height", height, 1);
	buf_add_text(&picture->body, "/>");
}

void open_group(struct picture *picture, uint32_t colour, struct str tip)
{
	buf_printf(&picture->body, "<g fill=\"#%06x\">", colour);
	if (!tip.len)
		return;
	buf_add_text(&picture->body, "<title>");
	while (tip.len) {
		put_fitted(&picture->body, str_cut(&tip, '\n'), TIP_MAX);
		buf_fill(&picture->body, '\n', tip.len != 0);
	}
	buf_add_text(&picture->body, "</title>");
}

void describe_group(struct picture *picture, struct str text)
{
	buf_add_text(&picture->body, "<desc>");
	put_fitted(&picture->body, text, DESCRIPTION_MAX);
	buf_add_text(&picture->body, "</desc>");
}

void close_group(struct picture *picture)
{
	buf_add_text(&picture->body, "</g>\n");
}

struct picture picture_begin(const struct document *document, const char *title)
{
	const double scale = 16.0 / 11; /* of the title's font */
	struct picture picture = { .width = (double)document->options->width, .y = 34 };

	put_printable(&picture.text,
		      str_from(document->options->title ? document->options->title : title));
	buf_printf(&picture.body, "<text id=\"title\" x=\"%g\" y=\"26\">", MARGIN);
	put_fitted(&picture.body, buf_str(&picture.text),
		   cells_in((picture.width - 2 * MARGIN) / scale));
	buf_add_text(&picture.body, "</text>\n");
	return picture;
}

void picture_remark(struct picture *picture, struct str text)
{
	double room = picture->width - 2 * MARGIN;

	buf_add_text(&picture->body, "<g class=\"remark\">");
	while (text.len) {
		struct str rest = text, line = take_cells(&rest, &(size_t){ cells_in(room) });
		const char *blank = rest.len ? memrchr(line.ptr, ' ', line.len) : NULL;

		if (blank)
			line = str_between(line.ptr, blank + 1);
		text = str_skip(text, line.len);
		picture->y += LINE_HEIGHT;
		draw_text(picture, MARGIN, picture->y - 4, AT_START, room, line);
	}
	close_group(picture);
}

void picture_key(struct picture *picture, uint32_t colour, struct str label)
{
	double room = MIN(text_width(label), KEY_ROOM), width = KEY_SIZE + 5 + room;

	if (picture->key_x == 0)
		buf_add_text(&picture->body, "<g class=\"legend\">\n");
	if (picture->key_x == 0 || picture->key_x + width > picture->width - MARGIN) {
		picture->key_x = MARGIN;
		picture->y += LINE_HEIGHT + 2;
	}
	open_group(picture, colour, text_width(label) > room ? label : STR(""));
	draw_box(picture, picture->key_x, picture->y - 3 - KEY_SIZE, KEY_SIZE, KEY_SIZE);
	draw_text(picture, picture->key_x + KEY_SIZE + 5, picture->y - 4, AT_START, room, label);
	close_group(picture);
	picture->key_x += width + 18;
}

void picture_end_legend(struct picture *picture)
{
	if (picture->key_x > 0)
		close_group(picture);
	picture->key_x = 0;
	picture->y += 10;
}

void picture_end(struct picture *picture, struct document *document, struct str script)
{
	double height = picture->y + MARGIN;
	struct buf *out = &document->out;

	buf_printf(out,
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
		   "viewBox=\"0 0 %.0f %.0f\">\n<style>%s</style>\n"
		   "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		   picture->width, height, picture->width, height, style);
	buf_add(out, buf_str(&picture->body));
	if (script.len)
		buf_printf(out, "<script><![CDATA[\n%.*s]]></script>\n", STR_ARG(script));
	buf_add_text(out, "</svg>\n");
	buf_free(&picture->body);
	buf_free(&picture->text);
}

uint32_t palette_colour(size_t number)
{
	/* None is red, which is kept for failures. */
	static const uint32_t colours[PALETTE_SIZE] = { 0x3274c4, 0xee8a1c, 0x2f9e6a, 0x9061c9,
							0x22b2c9, 0x94653f, 0xe07ab8, 0xb0b022,
							0x27406e, 0x6d8a83 };

	return colours[number % PALETTE_SIZE];
}

uint32_t blend(uint32_t from, uint32_t to, double share)
{
	uint32_t colour = 0;

	for (int shift = 0; shift < 24; shift += 8) {
		double a = from >> shift & 0xff, b = to >> shift & 0xff;

		colour |= (uint32_t)(a + (b - a) * share) << shift;
	}
	return colour;
}
