/* CPUs and PMUs, as sysfs describes them. */
#include <errno.h>
#include <fcntl.h>

#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/ring/pmu.h>

enum { CPU_NUMBER_MAX = 1 << 16 };

const char *const hybrid_pmus[] = { "cpu_core", "cpu_atom", "cpu_lowpower", NULL };

/* Takes "7" or "0-11" from a comma-separated list. */
static bool take_range(struct str *list, uint64_t limit, uint64_t *first, uint64_t *last)
{
	struct str range = str_cut(list, ',');
	bool has_dash = str_has(range, '-');

	if (!parse_uint(str_cut(&range, '-'), first))
		return false;
	*last = *first;
	return (!has_dash || parse_uint(range, last)) && *first <= *last && *last < limit;
}

bool cpus_parse(struct str list, struct cpus *cpus)
{
	uint64_t cpu, last;

	for (list = str_trim(list); list.len;) {
		if (!take_range(&list, CPU_NUMBER_MAX, &cpu, &last))
			return false;
		for (; cpu <= last; cpu++)
			vec_push(cpus, (int)cpu);
	}
	return true;
}

int cpus_online(struct cpus *cpus)
{
	struct buf text = { 0 };
	int err = file_read(AT_FDCWD, "/sys/devices/system/cpu/online", &text);

	if (!err && (!cpus_parse(buf_str(&text), cpus) || !cpus->len))
		err = -EINVAL;
	buf_free(&text);
	return err;
}

bool cpus_has(const struct cpus *cpus, int cpu)
{
	vec_foreach(each, cpus)
		if (*each == cpu)
			return true;
	return false;
}

static int pmu_read(const char *pmu, const char *directory, struct str file, struct buf *text)
{
	struct buf path = { 0 };
	int err;

	buf_printf(&path, PMU_DIRECTORY "/%s/%s%.*s", pmu, directory, STR_ARG(file));
	err = file_read(AT_FDCWD, buf_text(&path), text);
	buf_free(&path);
	return err;
}

bool pmu_has(const char *pmu, const char *file)
{
	int64_t ignored;

	return pmu_read_int(pmu, file, &ignored) != -ENOENT;
}

int pmu_read_int(const char *pmu, const char *file, int64_t *value)
{
	struct buf text = { 0 };
	int err = pmu_read(pmu, "", str_from(file), &text);

	if (!err && !parse_int(str_trim(buf_str(&text)), value))
		err = -EINVAL;
	buf_free(&text);
	return err;
}

int pmu_type(const char *pmu, uint32_t *type)
{
	int64_t number = 0;
	int err = pmu_read_int(pmu, "type", &number);

	*type = (uint32_t)number;
	return err;
}

void pmu_cpus(const char *pmu, struct cpus *cpus)
{
	struct buf text = { 0 };

	if (!pmu_read(pmu, "", STR("cpus"), &text))
		cpus_parse(buf_str(&text), cpus);
	buf_free(&text);
}

/* @format is such as "config1:0-15" or "config:0-7,32-35"; low bits go to the first range. */
static int place_bits(struct str format, uint64_t value, struct perf_event_attr *attr)
{
	struct str name = str_cut(&format, ':');
	__u64 *word = str_is(name, "config")	? &attr->config
		      : str_is(name, "config1") ? &attr->config1
		      : str_is(name, "config2") ? &attr->config2
						: NULL;
	uint64_t bit, last;

	do {
		if (!word || !take_range(&format, 64, &bit, &last))
			return -EINVAL;
		for (; bit <= last; bit++, value >>= 1)
			*word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
	} while (format.len);
	return value ? -ERANGE : 0;
}

int pmu_set_term(const char *pmu, struct str term, uint64_t value, struct perf_event_attr *attr)
{
	struct buf format = { 0 };
	int err = pmu_read(pmu, "format/", term, &format);

	/* As in perf, every PMU has a term for each whole word. */
	if (err == -ENOENT && str_starts(term, "config")) {
		buf_printf(&format, "%.*s:0-63", STR_ARG(term));
		err = 0;
	}
	if (!err)
		err = place_bits(str_trim(buf_str(&format)), value, attr);
	buf_free(&format);
	return err;
}

int pmu_set_event(const char *pmu, const char *event, struct perf_event_attr *attr)
{
	struct buf text = { 0 };
	int err = pmu_type(pmu, &attr->type);

	if (!err)
		err = pmu_read(pmu, "events/", str_from(event), &text);
	for (struct str terms = str_trim(buf_str(&text)); terms.len && !err;) {
		struct str number = str_cut(&terms, ','), term = str_cut(&number, '=');
		uint64_t value = 1;

		if (number.len && !parse_uint_or_hex(number, &value))
			err = -EINVAL;
		else
			err = pmu_set_term(pmu, term, value, attr);
	}
	buf_free(&text);
	return err;
}
