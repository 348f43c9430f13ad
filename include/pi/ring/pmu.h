/* What this machine's perf events offer. Functions that return int fail with a negative errno. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include <pi/base/refusal.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

struct cpus {
	int *at;
	size_t len, cap;
};

/* Appends the CPUs of a list such as "0-11,16-27". Returns false if it is malformed. */
bool cpus_parse(struct str list, struct cpus *cpus);
int cpus_online(struct cpus *cpus);
bool cpus_has(const struct cpus *cpus, int cpu);

/* The PMUs that a hybrid CPU may have, one for each kind of core. The list ends with NULL. */
#define HYBRID_PMUS_MAX 3
extern const char *const hybrid_pmus[HYBRID_PMUS_MAX + 1];

int pmu_type(const char *pmu, uint32_t *type);
/* Whether the directory of @pmu in sysfs has @file, such as "format/swfilt". */
bool pmu_has(const char *pmu, const char *file);
int pmu_read_int(const char *pmu, const char *file, int64_t *value);
/* Appends the CPUs of a PMU that only one kind of core has. Appends nothing for other PMUs. */
void pmu_cpus(const char *pmu, struct cpus *cpus);
/* Puts @value in the bits of @attr that format/@term names. Returns -ERANGE if it does not fit. */
int pmu_set_term(const char *pmu, struct str term, uint64_t value, struct perf_event_attr *attr);
/* Sets the type of @attr, and the terms that events/@event lists. */
int pmu_set_event(const char *pmu, const char *event, struct perf_event_attr *attr);

/* Calls perf_event_open(), and returns the descriptor. */
int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader);
/* An event that counts nothing. Whoever may open any event may open this one. */
struct perf_event_attr perf_dummy_attr(void);
/* Whether the kernel accepts @attr, a variation of the dummy event, from us. */
bool perf_accepts(const struct perf_event_attr *attr);
/* Whether we may observe a whole CPU: 0 or a negative errno. Nothing is observed. */
int perf_try_machine(void);
/* The value of kernel.perf_event_@name, or @fallback if that cannot be read. */
int64_t perf_setting(const char *name, int64_t fallback);
/* Explains @err from perf_open(), for an event that needs a paranoid level of @level or less. */
struct refusal perf_refusal(int err, int level);
