#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/bpf/probe.h>

#include "types.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define MEETING_PROGRAM "meet_loader"

enum { DEFAULT_RING_SIZE = 8 << 20, MEMBERS_MAX = 65536 };

struct probe {
	const struct scope *scope;
	struct probe_options options;
	struct btf *kernel_types; /* only until the object is loaded, and NULL if there are none */
	struct bpf_object *object;
	VEC(struct bpf_link *) links;
	struct ring_buffer *ring;
	struct pollfd pollfd;
	int members, state;
	size_t ring_size, drained;
};

PRINTF_LIKE(2, 0)
static int print_for_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, args);
}

static bool has_capabilities(void)
{
	return (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)) ||
	       has_capability(CAP_SYS_ADMIN);
}

static bool linux_is_before(const char *version)
{
	struct utsname kernel;

	return !uname(&kernel) && strverscmp(kernel.release, version) < 0;
}

/* libbpf has lifted the limit if it could. */
static bool is_short_of_locked_memory(void)
{
	struct rlimit limit;

	return linux_is_before("5.11") && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	       limit.rlim_cur != RLIM_INFINITY;
}

static struct refusal explain(const struct probe *probe, int err)
{
	const char *least = probe->options.least_linux;
	struct refusal why = { 0 };

	if (!has_capabilities()) {
		refusal_write(why.cause,
			      "BPF takes CAP_BPF and CAP_PERFMON, and uid %u lacks one or both",
			      geteuid());
		refusal_write(why.remedy, "run as root");
	} else if (err == -EPERM && is_short_of_locked_memory()) {
		why = refusal_of("before Linux 5.11, BPF counts as locked memory, which is limited",
				 "add CAP_SYS_RESOURCE, or run under 'ulimit -l unlimited'");
	} else if (err == -EPERM) {
		why = refusal_of("BPF is not permitted: CAP_BPF and CAP_PERFMON do not count in a "
				 "user namespace, and seccomp or lockdown can forbid it",
				 "run as root on the host");
	} else if (err == -ENOSYS) {
		why = refusal_of("this kernel or sandbox has no BPF (CONFIG_BPF_SYSCALL)", NULL);
	} else if (access(KERNEL_TYPES, R_OK)) {
		why = refusal_of("there is no " KERNEL_TYPES,
				 "that takes a kernel with CONFIG_DEBUG_INFO_BTF, and sysfs");
	} else if (least && linux_is_before(least)) {
		refusal_write(why.cause, "the BPF program takes Linux %s or later", least);
	} else {
		refusal_write(why.cause, "the kernel refused the BPF program: %s", strerror(-err));
		refusal_write(why.remedy, "PI_BPF_LOG=1 shows why");
	}
	return why;
}

static struct bpf_map *find_map(const struct probe *probe, const char *name)
{
	return bpf_object__find_map_by_name(probe->object, name);
}

int probe_map_fd(const struct probe *probe, const char *name)
{
	return bpf_map__fd(find_map(probe, name));
}

int probe_store(const struct probe *probe, const char *map, const void *key, const void *value)
{
	return bpf_map_update_elem(probe_map_fd(probe, map), key, value, BPF_ANY);
}

int probe_remove_batch(const struct probe *probe, const char *map, uint32_t *position, void *keys,
		       void *values, uint32_t *count)
{
	return bpf_map_lookup_and_delete_batch(probe_map_fd(probe, map), position, position, keys,
					       values, count, NULL);
}

int probe_program_fd(const struct probe *probe, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(probe->object, name));
}

void probe_iterate(const struct probe *probe, const char *name, struct buf *output)
{
	int link = bpf_link_create(probe_program_fd(probe, name), 0, BPF_TRACE_ITER, NULL);
	int fd = link < 0 ? link : bpf_iter_create(link);

	if (fd >= 0) {
		file_read_fd(fd, output);
		close(fd);
	}
	if (link >= 0)
		close(link);
}

bool probe_has_tracepoint(const struct probe *probe, const char *name)
{
	char type[128];

	snprintf(type, sizeof(type), "btf_trace_%s", name);
	return probe->kernel_types &&
	       btf__find_by_name_kind(probe->kernel_types, type, BTF_KIND_TYPEDEF) > 0;
}

void probe_leave_out(struct probe *probe, const char *program)
{
	bpf_program__set_autoload(bpf_object__find_program_by_name(probe->object, program), false);
}

void probe_size_map(struct probe *probe, const char *map, uint32_t value_size, bool is_by_cpu)
{
	bpf_map__set_value_size(find_map(probe, map), value_size);
	if (is_by_cpu)
		bpf_map__set_max_entries(find_map(probe, map), MAX(libbpf_num_possible_cpus(), 1));
}

static int configure(struct probe *probe)
{
	struct probe_config *config = &probe->options.config;
	size_t wanted = probe->options.ring_size ? probe->options.ring_size : DEFAULT_RING_SIZE;
	struct stat namespace;

	if (!stat("/proc/self/ns/pid", &namespace)) {
		config->namespace_device = namespace.st_dev;
		config->namespace_inode = namespace.st_ino;
	}
	for (probe->ring_size = sysconf(_SC_PAGESIZE); probe->ring_size < wanted;)
		probe->ring_size *= 2;
	config->is_machine = probe->scope->is_machine;
	config->wake_at = probe->ring_size / 8;
	vec_foreach(name, &probe->options.unwanted)
		probe_leave_out(probe, *name);
	bpf_map__set_max_entries(find_map(probe, "ring"), (uint32_t)probe->ring_size);
	bpf_map__set_max_entries(find_map(probe, "members"), config->is_machine ? 1 : MEMBERS_MAX);
	if (probe->options.prepare)
		probe->options.prepare(probe, config, probe->options.context);
	return bpf_map__set_initial_value(find_map(probe, ".rodata.config"), config,
					  sizeof(*config));
}

/* libbpf would read for as long as records keep coming. An error is how to make it return. */
static int take_record(void *context, void *bytes, size_t size)
{
	struct probe *probe = context;

	probe->options.take((struct str){ bytes, size }, probe->options.context);
	probe->drained += size;
	return probe->drained < probe->ring_size ? 0 : -EAGAIN;
}

/* libbpf takes types only by a path. Without one it finds the kernel's, which is only slower. */
static int open_object(struct probe *probe, int types_fd)
{
	const struct bpf_image *image = probe->options.image;
	struct bpf_object_open_opts options = { .sz = sizeof(options) };
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", types_fd);
	options.btf_custom_path = access(path, R_OK) ? NULL : path;
	probe->object = bpf_object__open_mem(image->bytes, image->size, &options);
	return probe->object ? configure(probe) : -errno;
}

static int load(struct probe *probe)
{
	struct bpf_test_run_opts run = { .sz = sizeof(run) };
	int types_fd, err;

	libbpf_set_print(getenv("PI_BPF_LOG") ? print_for_debugging : NULL);
	probe->kernel_types = btf__load_vmlinux_btf();
	types_fd = kernel_types_excerpt(probe->kernel_types, probe->options.image);
	err = open_object(probe, types_fd);
	btf__free(probe->kernel_types);
	probe->kernel_types = NULL;
	if (!err)
		err = bpf_object__load(probe->object);
	if (types_fd >= 0)
		close(types_fd);
	if (err)
		return err;
	probe->members = probe_map_fd(probe, "members");
	probe->state = probe_map_fd(probe, ".data.state");
	probe->pollfd = (struct pollfd){ .fd = probe_map_fd(probe, "ring"), .events = POLLIN };
	probe->ring = ring_buffer__new(probe->pollfd.fd, take_record, probe, NULL);
	if (!probe->ring)
		return -errno;
	return bpf_prog_test_run_opts(probe_program_fd(probe, MEETING_PROGRAM), &run);
}

struct probe *probe_load(const struct scope *scope, const struct probe_options *options,
			 struct refusal *why)
{
	struct probe *probe = mem_zalloc(sizeof(*probe));
	int err;

	probe->scope = scope;
	probe->options = *options;
	err = has_capabilities() ? load(probe) : -EPERM;
	if (!err)
		return probe;
	*why = explain(probe, err);
	probe_free(probe);
	return NULL;
}

/* Each is let in before its children are listed, so that the kernel adds any that we miss. */
static void admit_descendants(struct probe *probe)
{
	const uint32_t running = MEMBER_RUNNING;
	struct process process = { 0 };
	struct pids found = { 0 };

	vec_foreach(pid, &probe->scope->pids)
		vec_push(&found, *pid);
	for (size_t i = 0; i < found.len; i++) {
		pid_t pid = found.at[i];

		if (pid == getpid())
			continue;
		if (bpf_map_update_elem(probe->members, &pid, &running, BPF_ANY))
			diag_skip("cannot observe process %d: %s", pid, strerror(errno));
		else if (process_open(&process, pid) || !process_is_running(&process))
			bpf_map_delete_elem(probe->members, &pid);
		else
			process_children(&process, &found);
	}
	process_free(&process);
	vec_free(&found);
}

bool probe_start(struct probe *probe, struct refusal *why)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, probe->object)
	{
		struct bpf_link *link;

		/* Iterators, and programs whose sections name no hook, are run in other ways. */
		if (!bpf_program__autoload(program) ||
		    !strchr(bpf_program__section_name(program), '/') ||
		    bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
			continue;
		link = bpf_program__attach(program);
		if (!link) {
			*why = explain(probe, -errno);
			return false;
		}
		vec_push(&probe->links, link);
	}
	if (probe->scope->starts_at_exec)
		bpf_map_update_elem(probe->members, probe->scope->pids.at,
				    &(uint32_t){ MEMBER_HELD }, BPF_ANY);
	else
		admit_descendants(probe);
	return true;
}

void probe_stop(struct probe *probe)
{
	vec_foreach(link, &probe->links)
		bpf_link__destroy(*link);
	vec_free(&probe->links);
}

void probe_free(struct probe *probe)
{
	uint64_t unfollowed;

	if (!probe)
		return;
	unfollowed = probe->ring ? probe_state(probe).unfollowed : 0;
	if (unfollowed)
		diag_loss("did not follow %" PRIu64 " process%s: no more than %d can be at once",
			  unfollowed, unfollowed == 1 ? "" : "es", MEMBERS_MAX);
	probe_stop(probe);
	ring_buffer__free(probe->ring);
	bpf_object__close(probe->object);
	free(probe);
}

const struct pollfd *probe_pollfd(const struct probe *probe)
{
	return &probe->pollfd;
}

bool probe_drain(struct probe *probe)
{
	probe->drained = 0;
	return ring_buffer__consume(probe->ring) >= 0;
}

void probe_list(const struct probe *probe, struct pids *pids)
{
	uint32_t count = MEMBERS_MAX, position, *memberships;

	if (probe->scope->is_machine) {
		proc_list(pids);
		return;
	}
	/* Key by key, the walk would start again each time that a process ended. */
	memberships = mem_zarray(count, sizeof(*memberships));
	vec_reserve(pids, pids->len + count);
	if (!bpf_map_lookup_batch(probe->members, NULL, &position, pids->at + pids->len,
				  memberships, &count, NULL) ||
	    errno == ENOENT)
		pids->len += count;
	free(memberships);
}

bool probe_has_members(const struct probe *probe)
{
	uint32_t pid;

	/* A launched command's end is seen by its parent. One look can miss a fork and an exit. */
	return probe->scope->is_machine || probe->scope->starts_at_exec ||
	       !bpf_map_get_next_key(probe->members, NULL, &pid) ||
	       !bpf_map_get_next_key(probe->members, NULL, &pid);
}

struct probe_state probe_state(const struct probe *probe)
{
	struct probe_state state = { 0 };

	bpf_map_lookup_elem(probe->state, &(uint32_t){ 0 }, &state);
	return state;
}

uint64_t probe_skipped_runs(const struct probe *probe)
{
	struct bpf_program *program;
	uint64_t count = 0;

	bpf_object__for_each_program(program, probe->object)
	{
		struct bpf_prog_info info = { 0 };

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info,
					    &(uint32_t){ sizeof(info) }))
			count += info.recursion_misses;
	}
	return count;
}
