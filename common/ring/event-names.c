/* Parsing the names of perf events, and trying whether we may use them. */
#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include <pi/base/number.h>
#include <pi/ring/event-names.h>

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(name, result) \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* As perf names them. */
static const struct generic {
	const char *name, *alias;
	uint32_t type;
	uint64_t config;
} generics[] = {
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "L1-dcache-loads", NULL, CACHE(L1D, ACCESS) },
	{ "L1-dcache-load-misses", NULL, CACHE(L1D, MISS) },
	{ "L1-icache-load-misses", NULL, CACHE(L1I, MISS) },
	{ "LLC-loads", NULL, CACHE(LL, ACCESS) },
	{ "LLC-load-misses", NULL, CACHE(LL, MISS) },
	{ "dTLB-load-misses", NULL, CACHE(DTLB, MISS) },
	{ "iTLB-load-misses", NULL, CACHE(ITLB, MISS) },
};

const char *event_kind_name(enum event_kind kind)
{
	static const char *const names[] = { "software", "hardware", "raw", "sysfs" };

	return names[kind];
}

const char *event_generic_name(const struct perf_event_attr *attr)
{
	/* On a hybrid CPU the upper half names the PMU. */
	for (size_t i = 0; i < ARRAY_SIZE(generics); i++)
		if (generics[i].type == attr->type && generics[i].config == (uint32_t)attr->config)
			return generics[i].name;
	return NULL;
}

static int is_plain_name(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.'); /* not ".", nor "EVENT.scale" */
}

static void each_entry(const char *path, void (*visit)(const char *name, void *context),
		       void *context)
{
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_plain_name, alphasort);

	for (int i = 0; i < count; i++) {
		visit(entries[i]->d_name, context);
		free(entries[i]);
	}
	free(entries);
}

struct listing {
	void (*visit)(const char *name, void *context);
	void *context;
	const char *pmu;
};

static void list_event(const char *event, void *context)
{
	const struct listing *listing = context;
	struct buf name = { 0 };

	buf_printf(&name, "%s/%s/", listing->pmu, event);
	listing->visit(buf_text(&name), listing->context);
	buf_free(&name);
}

static void list_pmu(const char *pmu, void *context)
{
	struct listing *listing = context;
	struct buf path = { 0 };

	listing->pmu = pmu;
	buf_printf(&path, PMU_DIRECTORY "/%s/events", pmu);
	each_entry(buf_text(&path), list_event, listing);
	buf_free(&path);
}

void event_each_name(void (*visit)(const char *name, void *context), void *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(generics); i++)
		visit(generics[i].name, context);
	each_entry(PMU_DIRECTORY, list_pmu, &(struct listing){ visit, context, NULL });
}

static const char *parse_sysfs(struct str terms, struct named_event *event)
{
	event->kind = EVENT_SYSFS;
	if (pmu_type(event->pmu, &event->attr.type))
		return "this machine has no such PMU";
	while (terms.len) {
		struct str number = str_cut(&terms, ','), term = str_cut(&number, '=');
		uint64_t value = 1;
		char name[128];

		str_copy(name, sizeof(name), term);
		if (!number.len && !pmu_set_event(event->pmu, name, &event->attr))
			continue;
		if ((number.len && !parse_uint_or_hex(number, &value)) ||
		    pmu_set_term(event->pmu, term, value, &event->attr))
			return "its PMU has no such event or term, or the value does not fit";
	}
	return NULL;
}

struct search {
	struct str name;
	struct named_event *event;
};

static void try_pmu(const char *pmu, void *context)
{
	const struct search *search = context;
	char file[160] = "events/";

	str_copy(strchr(file, '\0'), sizeof(file) - strlen(file), search->name);
	if (!search->event->pmu[0] && pmu_has(pmu, file))
		str_copy(search->event->pmu, sizeof(search->event->pmu), str_from(pmu));
}

static bool parse_generic(struct str name, struct named_event *event)
{
	for (const struct generic *each = generics; each < generics + ARRAY_SIZE(generics);
	     each++) {
		bool is_software = each->type == PERF_TYPE_SOFTWARE;

		if (!str_is(name, each->name) && !(each->alias && str_is(name, each->alias)))
			continue;
		event->attr.type = each->type;
		event->attr.config = each->config;
		event->kind = is_software ? EVENT_SOFTWARE : EVENT_HARDWARE;
		event->is_clock = is_software && each->config <= PERF_COUNT_SW_TASK_CLOCK;
		event->is_of_kernel =
			is_software && (each->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
					each->config == PERF_COUNT_SW_CPU_MIGRATIONS);
		return true;
	}
	return false;
}

const char *event_parse(struct str name, struct named_event *event)
{
	uint64_t config;

	*event = (struct named_event){ .attr.size = sizeof(event->attr) };
	event->attr.exclude_kernel = str_strip_suffix(&name, ":u");
	event->attr.exclude_user = !event->attr.exclude_kernel && str_strip_suffix(&name, ":k");
	if (parse_generic(name, event))
		return NULL;
	if (str_has(name, '/') && str_strip_suffix(&name, "/")) {
		str_copy(event->pmu, sizeof(event->pmu), str_cut(&name, '/'));
		return parse_sysfs(name, event);
	}
	if (str_starts(name, "r") && parse_hex(str_skip(name, 1), &config)) {
		event->kind = EVENT_RAW;
		event->attr.type = PERF_TYPE_RAW;
		event->attr.config = config;
		return NULL;
	}
	str_copy(event->bare_name, sizeof(event->bare_name), name);
	if (name.len && !str_has(name, '/'))
		each_entry(PMU_DIRECTORY, try_pmu, &(struct search){ name, event });
	return event->pmu[0] ? parse_sysfs(name, event)
			     : "no such event; 'pi-stat --list' shows them";
}

/* Makes @attr the part of @event that @pmu counts. Returns false if it has none. */
static bool part_for(const struct named_event *event, const char *pmu, uint32_t type,
		     struct perf_event_attr *attr)
{
	*attr = event->attr;
	if (event->kind == EVENT_HARDWARE) {
		attr->config |= (uint64_t)type << 32;
		return true;
	}
	if (attr->type == type)
		return true;
	attr->config = attr->config1 = attr->config2 = 0;
	return event->bare_name[0] && str_starts(str_from(event->pmu), "cpu_") &&
	       !pmu_set_event(pmu, event->bare_name, attr);
}

struct event_parts event_split(const struct named_event *event)
{
	struct event_parts parts = { 0 };
	uint32_t type;

	for (const char *const *pmu = hybrid_pmus; *pmu && event->kind != EVENT_SOFTWARE; pmu++) {
		if (pmu_type(*pmu, &type))
			continue;
		if (part_for(event, *pmu, type, &parts.at[parts.len].attr))
			parts.at[parts.len++].pmu = *pmu;
		else
			parts.leaves_cores_out = true;
	}
	return parts.len ? parts : (struct event_parts){ .at[0].attr = event->attr, .len = 1 };
}

static int try_on_ourselves(const struct named_event *event)
{
	const struct event_parts parts = event_split(event);

	vec_foreach(part, &parts) {
		int fd = perf_open(&part->attr, 0, -1, -1);

		if (fd < 0)
			return fd;
		close(fd);
	}
	return 0;
}

int event_fit(struct named_event *event)
{
	int err = try_on_ourselves(event);

	if (event->is_of_kernel && event->attr.exclude_kernel)
		return -EDOM;
	if (err != -EACCES || event->is_of_kernel || event->attr.exclude_user)
		return err;
	event->attr.exclude_kernel = 1;
	err = try_on_ourselves(event);
	/* Some PMUs cannot tell the kernel from the rest. */
	if (err == -EINVAL)
		event->attr.exclude_kernel = 0;
	return err == -EINVAL ? -EACCES : err;
}

/* A clock's samples heed :u and :k, but its count is of all the time whatever they say. */
int event_fit_to_count(struct named_event *event)
{
	return event->is_clock && (event->attr.exclude_kernel || event->attr.exclude_user)
		       ? -ERANGE
		       : event_fit(event);
}

struct refusal event_refusal(const struct named_event *event, int err)
{
	if (err == -EDOM)
		return refusal_of("it happens only in the kernel, which :u leaves out", NULL);
	if (err == -ERANGE)
		return refusal_of("a clock counts user and kernel time as one",
				  "leave out :u or :k");
	if (err != -ENOENT && err != -EOPNOTSUPP && err != -ENODEV && err != -EINVAL)
		return perf_refusal(err, event->attr.exclude_kernel ? 2 : 1);
	if (event->kind == EVENT_SYSFS)
		return refusal_of("its PMU does not support this use of it", NULL);
	return refusal_of("this machine has no counter for it, as most virtual machines have none",
			  NULL);
}
