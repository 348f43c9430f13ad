/* What this machine's perf events offer, by sysfs and by trying. Failures are negative errnos. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include <pi/str.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

struct cpus {
	int *at;
	size_t len, cap;
};

/* Appends a list such as "0-11,16-27". */
bool cpus_parse(struct str list, struct cpus *cpus);
int cpus_online(struct cpus *cpus);
bool cpus_has(const struct cpus *cpus, int cpu);

int pmu_type(const char *pmu, uint32_t *type);
/* @file is such as "format/swfilt". */
bool pmu_has(const char *pmu, const char *file);
int pmu_read_int(const char *pmu, const char *file, int64_t *value);
/* The CPUs of one kind of core. Appends nothing for a PMU that is on all. */
void pmu_cpus(const char *pmu, struct cpus *cpus);
/* Puts @value where format/@term says. -ERANGE if it does not fit. */
int pmu_set_term(const char *pmu, struct str term, uint64_t value, struct perf_event_attr *attr);
/* Sets the type, and the terms that events/@event lists. */
int pmu_set_event(const char *pmu, const char *event, struct perf_event_attr *attr);

/* Returns a descriptor. */
int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader);
/* An event that counts nothing, and that anyone may open who may open any. */
struct perf_event_attr perf_dummy_attr(void);
/* Whether the kernel accepts @attr, a variation of the dummy event, from us. */
bool perf_accepts(const struct perf_event_attr *attr);
/* Whether we may observe a whole CPU: 0 or a negative errno. Nothing is observed. */
int perf_try_machine(void);
/* kernel.perf_event_@name, or @fallback. */
int64_t perf_setting(const char *name, int64_t fallback);
/* Appends the cause of @err and its remedy, for an event that needs a paranoid level <= @level. */
void perf_explain(struct buf *out, int err, int level);
