/*
 * What stands for probe.c in a build without BPF. No probe loads, so nothing is ever asked of one.
 */
#include <pi/base/config.h>
#include <pi/base/diag.h>
#include <pi/bpf/probe.h>

#if !HAS_BPF
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct probe *probe_load(const struct scope *scope, const struct probe_options *options,
			 struct refusal *why)
{
	*why = refusal_of(NO_BPF_CAUSE, NO_BPF_REMEDY);
	return NULL;
}

void probe_free(struct probe *probe)
{
}

/* clang-format off */
bool probe_start(struct probe *probe, struct refusal *why) { abort(); }
void probe_stop(struct probe *probe) { abort(); }
bool probe_has_tracepoint(const struct probe *probe, const char *name) { abort(); }
void probe_leave_out(struct probe *probe, const char *program) { abort(); }
void probe_size_map(struct probe *probe, const char *map, uint32_t value_size, bool is_by_cpu) { abort(); }
int probe_store(const struct probe *probe, const char *map, const void *key, const void *value) { abort(); }
int probe_remove_batch(const struct probe *probe, const char *map, uint32_t *position, void *keys,
		       void *values, uint32_t *count) { abort(); }
int probe_map_fd(const struct probe *probe, const char *name) { abort(); }
int probe_program_fd(const struct probe *probe, const char *name) { abort(); }
void probe_iterate(const struct probe *probe, const char *name, struct buf *output) { abort(); }
const struct pollfd *probe_pollfd(const struct probe *probe) { abort(); }
bool probe_drain(struct probe *probe) { abort(); }
void probe_list(const struct probe *probe, struct pids *pids) { abort(); }
bool probe_has_members(const struct probe *probe) { abort(); }
struct probe_state probe_state(const struct probe *probe) { abort(); }
uint64_t probe_skipped_runs(const struct probe *probe) { abort(); }
/* clang-format on */
#endif
