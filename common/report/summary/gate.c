/* Failing a comparison in which something has grown. */
#include <pi/base/diag.h>
#include <pi/report/summary/comparison.h>

struct gate {
	decimal limit;
	struct difference total;
	struct buf text;
};

static void put_percent(struct buf *out, decimal percent)
{
	put_decimal(out, percent, 2);
	buf_add_char(out, '%');
}

/* Ends the message with the name of @result, and returns it. */
static const char *about(struct gate *gate, const struct result *result)
{
	buf_add_char(&gate->text, ':');
	for (struct str key = result->is_total ? STR(TOTAL_MARK) : result->key; key.len;) {
		buf_add_char(&gate->text, ' ');
		buf_add(&gate->text, str_cut(&key, '\t'));
	}
	return buf_text(&gate->text);
}

static bool check_share(const struct result *result, void *context)
{
	struct gate *gate = context;
	struct buf *text = &gate->text;

	if (result_change(result) <= gate->limit)
		return true;
	text->len = 0;
	put_percent(text, result->before_percent);
	buf_add_text(text, " grew to ");
	put_percent(text, result_percent(result));
	buf_add_text(text, ", by more than ");
	put_decimal_exact(text, gate->limit);
	diag_error("%s", about(gate, result));
	return true;
}

/* Growth of the total is told even within its margin, so that too few samples are no good news. */
static bool check_weight(const struct result *result, void *context)
{
	struct gate *gate = context;
	const struct difference *difference = result->difference;
	decimal growth = percent_of(difference->delta, gate->total.before);
	struct buf *text = &gate->text;

	if (difference->delta <= 0 || growth <= gate->limit)
		return true;
	text->len = 0;
	buf_add_text(text, "grew by ");
	put_percent(text, growth);
	buf_add_text(text, " of the earlier total, ");
	if (!difference_is_real(difference)) {
		buf_add_text(text, "but chance explains up to ");
		put_percent(text, percent_of(difference->margin, gate->total.before));
		if (result->is_total)
			diag_note("%s", about(gate, result));
	} else if (gate->total.delta < 0 && difference_is_real(&gate->total)) {
		buf_add_text(text, "but the total has shrunk");
		diag_note("%s", about(gate, result));
	} else {
		buf_add_text(text, "which is more than ");
		put_decimal_exact(text, gate->limit);
		diag_error("%s", about(gate, result));
	}
	return true;
}

void comparison_check_growth(const struct comparison *comparison, decimal limit)
{
	struct gate gate = { .limit = limit };
	struct result total = comparison_total(comparison, &gate.total);

	comparison_list(comparison, 0, total.difference ? check_weight : check_share, &gate);
	if (total.difference)
		check_weight(&total, &gate);
	buf_free(&gate.text);
}
