/* What a plug-in can ask about a sample. It gets plain texts, and not escaped fields. */
#include <pi/base/escape.h>
#include <pi/rows/rows.h>

#include "internal.h"

/* Empty outside a sample. */
static struct str sample_field(struct host *host, struct buf *out, enum column_id column)
{
	out->len = 0;
	if (host->is_in_sample)
		put_sample_field(out, host->setting->replay, column);
	return buf_str(out);
}

static const char *answer(struct host *host, enum answer which, struct str field)
{
	struct buf *text = &host->answers[which];

	text->len = 0;
	buf_add(text, unescape(field, &host->unescaped));
	return text->len ? buf_text(text) : NULL;
}

/* That of the latest sample, which for a location of an earlier one is near enough. */
static struct origin origin_of(const struct host *host)
{
	return (struct origin){ .time = host->setting->replay->sample.time };
}

static const char *get_location(const struct pi_host *services)
{
	struct host *host = host_of(services);

	return answer(host, ANSWER_LOCATION, sample_field(host, &host->location, COL_LOC));
}

static const char *get_stack(const struct pi_host *services, int is_named)
{
	struct host *host = host_of(services);
	struct str stack = sample_field(host, &host->location, COL_STACK);
	struct origin origin = origin_of(host);

	if (!is_named)
		return answer(host, ANSWER_STACK, stack);
	host->field.len = 0;
	put_stack_names(&host->field, host->setting->symbolizer, stack, STR(""), &origin);
	return answer(host, ANSWER_STACK, buf_str(&host->field));
}

static const char *get_field(const struct pi_host *services, const char *name)
{
	struct host *host = host_of(services);
	struct columns *offered = &host->sample_columns;
	int index;

	if (!offered->len)
		view_columns(VIEW_ACCESSES, offered);
	index = columns_find(offered, str_from(name));
	if (index >= 0)
		return answer(host, ANSWER_FIELD,
			      sample_field(host, &host->field, offered->at[index].id));
	host_refuse(host, "it asks for the field '%s'; 'pi-read --mem -o help' lists them",
		    str_from(name).ptr);
	return NULL;
}

static int get_user_register(const struct pi_host *services, uint32_t number, uint64_t *value)
{
	const struct host *host = host_of(services);

	return host->is_in_sample && number < 64 &&
	       record_user_register(host->setting->replay->record, number, value);
}

static struct spot find_spot(struct host *host, const char *text)
{
	struct origin origin = origin_of(host);
	struct location location;

	host->location.len = 0;
	if (text)
		put_escaped(&host->location, str_from(text));
	else
		sample_field(host, &host->location, COL_LOC);
	if (!location_parse(buf_str(&host->location), &location))
		return (struct spot){ 0 };
	return spot_of_location(host->setting->symbolizer, &location, &origin);
}

static struct str spot_field(struct host *host, const struct spot *spot, enum fact fact)
{
	host->field.len = 0;
	put_spot_fact(&host->field, host->setting->symbolizer, spot, fact);
	return buf_str(&host->field);
}

static const char *get_symbol(const struct pi_host *services, const char *location)
{
	struct host *host = host_of(services);
	struct spot spot = find_spot(host, location);

	return answer(host, ANSWER_SYMBOL, spot_field(host, &spot, FACT_NAME));
}

static const char *get_source(const struct pi_host *services, const char *location, uint32_t *line)
{
	struct host *host = host_of(services);
	struct spot spot = find_spot(host, location);
	uint64_t number = 0;

	if (line)
		*line = parse_uint(spot_field(host, &spot, FACT_LINE), &number) ? (uint32_t)number
										: 0;
	return answer(host, ANSWER_SOURCE, spot_field(host, &spot, FACT_FILE));
}

void host_offer_facts(struct pi_host *services)
{
	services->location = get_location;
	services->stack = get_stack;
	services->field = get_field;
	services->user_register = get_user_register;
	services->symbol = get_symbol;
	services->source = get_source;
}

void host_free_facts(struct host *host)
{
	for (size_t i = 0; i < ANSWERS; i++)
		buf_free(&host->answers[i]);
	buf_free(&host->location);
	buf_free(&host->field);
	buf_free(&host->unescaped);
	vec_free(&host->sample_columns);
}
