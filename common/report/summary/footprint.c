/*
 * Samples see only some of the lines in use. The rest are estimated as ecologists estimate unseen
 * species, by Chao's formula: if f1 lines were seen once and f2 twice, about f1^2 / (2 f2) were
 * never seen. That is right on average where the rarely used lines are used equally, and otherwise
 * too low.
 *
 * To bound memory, a footprint with too many lines keeps only those whose hash begins with enough
 * zero bits. A line is kept or dropped with all of its samples, so every count shrinks alike.
 */
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <pi/report/summary/footprint.h>

enum {
	LINE_BYTES = 64,
	LINES_KEPT_MAX = 16000,
	UNSETTLED_MIN = 16,
	COUNT_MAX = 4, /* the estimate needs to tell only 1, 2 and 3 from more */
	/* A gap is no part of the data if it is this many times wider than any gap near it. */
	GAP_RATIO = 64,
	GAPS_NEAR = 4,
};

/* For a Poisson count of 0 to 9, the mean that it rules out with 95% confidence. */
static const double poisson_limits[] = { 3.0, 4.7, 6.3, 7.8, 9.2, 10.5, 11.8, 13.1, 14.4, 15.7 };

struct sighting sighting_at(uint32_t process, uint64_t address, uint64_t count)
{
	return (struct sighting){ address / LINE_BYTES, process, (uint32_t)MIN(count, COUNT_MAX) };
}

/* Not hash_bytes(), so that the same rows always give the same estimate. */
static bool is_kept(const struct footprint *footprint, const struct sighting *sighting)
{
	uint64_t hash =
		XXH3_64bits_withSeed(&sighting->line, sizeof(sighting->line), sighting->process);

	return hash <= UINT64_MAX >> footprint->thinning;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return a->process != b->process ? COMPARE(a->process, b->process)
					: COMPARE(a->line, b->line);
}

/* The sightings must be sorted. Leaves one for each line that is kept. */
static void merge_sightings(struct footprint *footprint)
{
	struct sighting *all = footprint->sightings.at;
	uint32_t len = 0;

	vec_foreach(sighting, &footprint->sightings) {
		if (len && !compare_sightings(sighting, &all[len - 1]))
			all[len - 1].count = MIN(all[len - 1].count + sighting->count, COUNT_MAX);
		else if (is_kept(footprint, sighting))
			all[len++] = *sighting;
	}
	footprint->sightings.len = footprint->settled = len;
}

static void settle(struct footprint *footprint)
{
	if (footprint->settled == footprint->sightings.len)
		return;
	vec_sort(&footprint->sightings, compare_sightings);
	merge_sightings(footprint);
	while (footprint->settled > LINES_KEPT_MAX && footprint->thinning < 63) {
		footprint->thinning++;
		merge_sightings(footprint);
	}
}

void footprint_add(struct footprint *footprint, struct sighting sighting)
{
	if (!sighting.count || !is_kept(footprint, &sighting))
		return;
	vec_push(&footprint->sightings, sighting);
	if (footprint->sightings.len >= 2 * (size_t)footprint->settled + UNSETTLED_MIN)
		settle(footprint);
}

/* Returns the distance in lines from sighting @at to the one before, or 0 at a process's first. */
static uint64_t gap_before(const struct footprint *footprint, size_t at)
{
	const struct sighting *all = footprint->sightings.at;

	return at && all[at].process == all[at - 1].process ? all[at].line - all[at - 1].line : 0;
}

/*
 * Returns the lines that the sightings span, without the wide gaps between separate blocks of
 * memory. One pass over an array repeats no line, so only this says how small the array is.
 */
static double lines_spanned(const struct footprint *footprint)
{
	size_t len = footprint->sightings.len;
	double lines = 0;

	for (size_t at = 0; at < len; at++) {
		uint64_t gap = gap_before(footprint, at), widest = 0;
		double total = 0, count = 0;

		for (size_t near = at - MIN(at, GAPS_NEAR); near < MIN(at + GAPS_NEAR + 1, len);
		     near++) {
			uint64_t other = near == at ? 0 : gap_before(footprint, near);

			widest = MAX(widest, other);
			total += (double)other;
			count += other > 0;
		}
		/* The first line of a block stands for as many lines as its neighbours do. */
		if (!gap || gap / GAP_RATIO > widest)
			lines += count > 0 ? total / count : 1;
		else
			lines += (double)gap;
	}
	return lines;
}

/*
 * Where the rare lines are used equally, f3 is about 2 f2^2 / (3 f1). Many more show uneven use,
 * which matters if a fair part of the lines were seen only once.
 */
static bool is_uneven(const double *seen, double lines)
{
	return seen[1] * 10 > lines && (seen[3] - 5) * seen[1] > seen[2] * seen[2];
}

struct footprint_estimate footprint_estimate(struct footprint *footprint)
{
	const double bytes_max = (double)(1ULL << 63);
	double seen[COUNT_MAX + 1] = { 0 }, lines, unseen, spanned, bytes;
	size_t twice;
	bool lacks_repeats;

	settle(footprint);
	vec_foreach(sighting, &footprint->sightings)
		seen[sighting->count]++;
	lines = (double)footprint->sightings.len;
	twice = (size_t)seen[2];
	/*
	 * With so few repeats the formula is noise, so take the least that they are likely to mean.
	 */
	lacks_repeats = twice < ARRAY_SIZE(poisson_limits) && seen[1] > 2 * seen[2];
	unseen = seen[1] * (seen[1] - 1) /
		 (2 * (lacks_repeats ? poisson_limits[twice] : seen[2] + 1));
	spanned = lines_spanned(footprint);
	bytes = LINE_BYTES * MIN((lines + unseen) * (double)(1ULL << footprint->thinning), spanned);
	return (struct footprint_estimate){ (uint64_t)MIN(bytes, bytes_max) / LINE_BYTES *
						    LINE_BYTES,
					    lacks_repeats || is_uneven(seen, lines) };
}

void footprint_free(struct footprint *footprint)
{
	vec_free(&footprint->sightings);
}
