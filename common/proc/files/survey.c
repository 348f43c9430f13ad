/* The file behind every descriptor of a table, as fast as the kernel can tell. */
#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pi/base/number.h>
#include <pi/proc/descriptors.h>

enum {
	SHARE_MIN = 64, /* fewer descriptors are not worth a thread */
	SHARES_MAX = 32,
};

struct share {
	struct job job;
	int directory;
	struct sighting *at;
	size_t len;
};

static void look_at_share(struct job *job)
{
	const struct share *share = CONTAINER_OF(job, struct share, job);
	struct buf name = { 0 };

	for (struct sighting *each = share->at; each < share->at + share->len; each++) {
		name.len = 0;
		put_int(&name, each->number);
		each->err = file_look(share->directory, buf_text(&name), &each->file);
	}
	buf_free(&name);
}

static void add_numbers(struct survey *survey, const struct pids *numbers)
{
	vec_foreach(number, numbers)
		vec_push(survey, (struct sighting){ .number = *number });
}

/*
 * Listing the directory takes a fifth of the time, on one core. But since Linux 6.2 its size is the
 * count of descriptors, and nearly all the numbers below that are in use. Those are simply tried.
 */
static int list_candidates(struct survey *survey, int directory)
{
	enum { DOT_ENTRIES = 2 };
	struct pids others = { 0 };
	struct stat info;
	int err;

	survey->len = 0;
	if (fstat(directory, &info) || lseek(directory, info.st_size + DOT_ENTRIES, SEEK_SET) < 0)
		return -errno;
	err = proc_read_numbers(directory, &others);
	for (int number = 0; number < info.st_size; number++)
		vec_push(survey, (struct sighting){ .number = number });
	add_numbers(survey, &others);
	vec_free(&others);
	return err;
}

/* Looks at the file of each number in @survey, and drops the numbers that are not in use. */
static void look_at_all(struct survey *survey, int directory, size_t most_shares)
{
	size_t count = MAX(MIN(survey->len / SHARE_MIN, most_shares), 1), kept = 0;
	struct share shares[SHARES_MAX];

	if (!survey->len)
		return;
	for (size_t i = 0; i < count; i++) {
		size_t first = survey->len * i / count;

		shares[i] = (struct share){ .job.run = look_at_share,
					    .directory = directory,
					    .at = survey->at + first,
					    .len = survey->len * (i + 1) / count - first };
		(count > 1 ? job_start : look_at_share)(&shares[i].job);
	}
	/* The last ends last, so waiting for it first wakes us least. */
	for (size_t i = count; count > 1 && i--;)
		job_finish(&shares[i].job);
	vec_foreach(each, survey)
		if (each->err != -ENOENT)
			survey->at[kept++] = *each;
	survey->len = kept;
}

int survey_take(struct survey *survey, int directory)
{
	int err = list_candidates(survey, directory);

	look_at_all(survey, directory, SHARES_MAX);
	return err;
}

int survey_take_here(struct survey *survey, int directory)
{
	int err = list_candidates(survey, directory);

	look_at_all(survey, directory, 1);
	return err;
}

void survey_take_some(struct survey *survey, int directory, const struct pids *numbers)
{
	survey->len = 0;
	add_numbers(survey, numbers);
	look_at_all(survey, directory, SHARES_MAX);
}
