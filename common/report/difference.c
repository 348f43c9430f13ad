/*
 * Samples are taken to fall independently, as a Poisson process. The variance of their total weight
 * is then the sum of the squares of their weights.
 */
#include <math.h>

#include <pi/base/diag.h>
#include <pi/report/difference.h>
#include <pi/source/units.h>

#define FALSE_ALARM_CHANCE 0.0005
/* A group's waits dominate if they are as concentrated as ten equal ones that fill both sides. */
#define DOMINANT_WAITS 0.2

/* Periods with no event, as in a table that pi-top saved, may be in any unit. */
static bool is_unnamed(const char *unit)
{
	return unit && str_is(event_unit(STR("-")), unit);
}

bool contrast_check_units(const struct weigher *earlier, const struct weigher *later)
{
	const char *then = weigher_unit(earlier), *now = weigher_unit(later);

	if (str_equal(str_from(then), str_from(now)) || (then && is_unnamed(now)) ||
	    (now && is_unnamed(then)))
		return true;
	diag_error("cannot compare the earlier %s with %s; %s", then ? then : "counts",
		   now ? now : "counts",
		   then && now ? "-w can choose one event"
			       : "a table keeps its weights if pi-top saves it with --sum period");
	return false;
}

/* The normal quantile, by bisection. Bonferroni's rule shares the chance among the groups. */
double margin_width(size_t groups)
{
	double low = 0, high = 10;

	for (int step = 0; step < 40; step++) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) / 2 * fmax((double)groups, 1) > FALSE_ALARM_CHANCE)
			low = middle;
		else
			high = middle;
	}
	return high;
}

void history_add(struct history *history, struct tally run)
{
	tally_add(&history->sum, run);
	history->squares += real_of(run.weight) * real_of(run.weight);
}

static double per_weight(double value, struct tally all)
{
	return all.weight > 0 ? value / real_of(all.weight) : 0;
}

/*
 * Waits are measured, but which of them happen is a matter of chance, and so they count as samples.
 * A few long ones that fill a run are different: they are what the program does, as a sleep is.
 */
static bool has_dominant_waits(const struct contrast *contrast, struct tally earlier,
			       struct tally later)
{
	return per_weight(per_weight(earlier.wait_squares, contrast->earlier), contrast->earlier) *
			       (double)contrast->runs +
		       per_weight(per_weight(later.wait_squares, contrast->later),
				  contrast->later) >=
	       DOMINANT_WAITS;
}

/*
 * A large block is certain to be sampled. What is in doubt about any block is at most the bytes
 * between samples, and no sample weighs less than those.
 */
static double variance_of(const struct weigher *weigher, struct tally tally, bool counts_waits)
{
	double variance = tally.squares + (counts_waits ? tally.wait_squares : 0);

	return weigher_is_bytes(weigher)
		       ? fmin(variance, real_of(tally.weight) * weigher->least_weight)
		       : variance;
}

/* A side that was sampled coarsely can have missed a group altogether, and shows no variance. */
static double variance_of_missed(const struct contrast *contrast, double delta)
{
	double then = per_weight(variance_of(contrast->earlier_weigher, contrast->earlier, false),
				 contrast->earlier);
	double now = per_weight(variance_of(contrast->later_weigher, contrast->later, false),
				contrast->later);

	return fmax((then - now) * delta, 0) / (delta > 0 ? (double)contrast->runs : 1);
}

/*
 * Returns the square of the margin for what the runs vary by beyond the @sampling variance of one.
 * A few runs tell that poorly, so @width grows by the first term of Student's correction.
 */
static double square_of_spread(const struct history *earlier, double runs, double sampling,
			       double width)
{
	double sum = real_of(earlier->sum.weight), excess;

	if (runs < 2 || earlier->squares <= 0)
		return 0;
	excess = fmax((earlier->squares - sum * sum / runs) / (runs - 1) - sampling, 0);
	width *= 1 + (width * width + 1) / (4 * (runs - 1));
	return width * width * excess * (1 + 1 / runs);
}

struct difference difference_of(const struct contrast *contrast, const struct history *earlier,
				struct tally later, double width)
{
	decimal before = earlier->sum.weight / (decimal)contrast->runs,
		delta = later.weight - before;
	bool counts_waits = !has_dominant_waits(contrast, earlier->sum, later);
	double runs = (double)contrast->runs;
	double of_one_run =
		variance_of(contrast->earlier_weigher, earlier->sum, counts_waits) / runs;
	double sampling = of_one_run / runs +
			  variance_of(contrast->later_weigher, later, counts_waits) +
			  variance_of_missed(contrast, real_of(delta));
	double margin =
		sqrt(width * width * sampling + square_of_spread(earlier, runs, of_one_run, width));

	return (struct difference){ before, delta, (decimal)(margin * NS_PER_SECOND) };
}
