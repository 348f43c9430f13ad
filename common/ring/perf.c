/* The perf_event_open system call, and what its refusals mean. */
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/ring/pmu.h>

int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
	struct perf_event_attr copy = *attr; /* the kernel writes to one that it finds too large */
	long fd = syscall(SYS_perf_event_open, &copy, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

struct perf_event_attr perf_dummy_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(struct perf_event_attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

bool perf_accepts(const struct perf_event_attr *attr)
{
	int fd = perf_open(attr, 0, -1, -1);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

int perf_try_machine(void)
{
	struct perf_event_attr attr = perf_dummy_attr();
	int fd;

	attr.disabled = 1;
	fd = perf_open(&attr, -1, sched_getcpu(), -1);
	return fd < 0 ? fd : close(fd);
}

int64_t perf_setting(const char *name, int64_t fallback)
{
	char path[80];
	int64_t value;

	snprintf(path, sizeof(path), "/proc/sys/kernel/perf_event_%s", name);
	return file_read_int(path, &value) ? fallback : value;
}

static struct refusal explain_denial(int err, int level)
{
	int64_t paranoid = perf_setting("paranoid", level);
	struct refusal why = { 0 };

	if (paranoid > level) {
		refusal_write(why.cause,
			      "kernel.perf_event_paranoid is %" PRId64 " and must be %d or less",
			      paranoid, level);
		/* Debian's level 3 takes no notice of CAP_PERFMON. */
		refusal_write(why.remedy,
			      "run 'sudo sysctl kernel.perf_event_paranoid=%d', or run with %s",
			      level, paranoid > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
		return why;
	}
	refusal_write(why.cause, "%s, though kernel.perf_event_paranoid is %" PRId64,
		      strerror(-err), paranoid);
	refusal_write(
		why.remedy, "%s",
		err == -EPERM
			? "a seccomp filter or a security module forbids perf_event_open; "
			  "give a container CAP_PERFMON, as 'docker run --cap-add PERFMON' does"
			: "a process of another user, or a set-uid one, takes CAP_PERFMON; run as root");
	return why;
}

struct refusal perf_refusal(int err, int level)
{
	struct refusal why = { .remedy = "raise 'ulimit -Hn'" };
	struct rlimit limit;

	if (err == -EACCES || err == -EPERM)
		return explain_denial(err, level);
	if (err == -ENOSYS)
		return refusal_of("this kernel or sandbox has no perf events (CONFIG_PERF_EVENTS)",
				  NULL);
	if (err != -EMFILE || getrlimit(RLIMIT_NOFILE, &limit))
		return refusal_of(strerror(-err), NULL);
	refusal_write(why.cause, "each thread takes descriptors for each CPU, and the limit is %ju",
		      (uintmax_t)limit.rlim_cur);
	return why;
}
