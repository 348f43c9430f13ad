/* Runs at each sample, and sends the frames that a runtime keeps off the sampled stack. */
#include <pi/bpf/scope.bpf.h>
#include <pi/runtime/capture.h>

#define MAP(name, kind, count, key_type, value_type) \
	struct { \
		__uint(type, kind); \
		__uint(max_entries, count); \
		__type(key, key_type); \
		__type(value, value_type); \
	} name SEC(".maps")

static __always_inline void *own(void *map)
{
	return bpf_map_lookup_elem(map, &(__u32){ 0 });
}

static __always_inline __u32 current_tid(void)
{
	return visible_number(BPF_CORE_READ(current_task(), thread_pid));
}

static __always_inline struct capture_head head_of_now(void)
{
	return (struct capture_head){ .time = bpf_ktime_get_ns(),
				      .tid = current_tid(),
				      .cpu = bpf_get_smp_processor_id() };
}

#include "go.bpf.h"
#include "python.bpf.h"

/* Whatever it returns but 0 lets the sample itself be written. */
SEC("perf_event")
int at_sample(void)
{
	if (!send_chain())
		send_goroutine();
	return 1;
}

SEC("raw_tp/sched_switch")
int at_switch(void)
{
	if (!send_chain())
		send_goroutine();
	return 0;
}
