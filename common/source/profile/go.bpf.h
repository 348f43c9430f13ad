/* Sends the stack of the goroutine whose thread has left it, as to call C. */
#pragma once

#include <pi/bpf/machine.bpf.h>
#include <pi/runtime/capture.h>

enum { GO_STACK_MAX = 16 << 10 };

struct go_stack {
	struct capture_head head;
	__u64 start, saved_sp;
	char bytes[GO_STACK_MAX];
};

/*
 * By thread, where to look for its goroutine. On x86 that is the stack pointer with which it calls
 * C. With a link register it is the word of Go's record of the thread. The loader learns it from a
 * sample.
 */
MAP(calls_to_c, BPF_MAP_TYPE_LRU_HASH, 16384, __u32, __u64);
MAP(go_stacks, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct go_stack);

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* @g may be anything. Whatever is sent is memory as it is now, so it cannot mislead. */
static __always_inline bool send_stack_of(__u64 g, struct go_stack *stack)
{
	__u64 low = user_word(g + G_STACK_LOW), high = user_word(g + G_STACK_HIGH), size;
	__u64 sp = stack->saved_sp = user_word(g + G_SAVED_SP);

	/* On AArch64 it is also needed for the clock, which is read with nothing saved. */
	if (HAS_LINK_REGISTER && (high - low <= GO_STACK_MAX || sp < low))
		sp = high - low <= GO_STACK_MAX ? low : high - GO_STACK_MAX;
	if (sp >= high || sp < low)
		return false;
	size = high - sp;
	HIDE(size);
	if (size > GO_STACK_MAX)
		size = GO_STACK_MAX;
	if (bpf_probe_read_user(stack->bytes, size, (void *)sp))
		return false;
	size += __builtin_offsetof(struct go_stack, bytes);
	stack->start = sp;
	stack->head.size = size;
	bpf_ringbuf_output(&ring, stack, size, BPF_RB_NO_WAKEUP);
	return true;
}

static __always_inline void send_goroutine(void)
{
	__u32 tid = current_tid();
	__u64 *where = bpf_map_lookup_elem(&calls_to_c, &tid);
	struct go_stack *stack = own(&go_stacks);

	if (!where || !stack)
		return;
	stack->head = head_of_now();
	stack->head.kind = GO_STACK;
	if (HAS_LINK_REGISTER)
		send_stack_of(user_word(*where), stack);
	else if (!send_stack_of(user_word(*where + G_KEPT_AT), stack))
		send_stack_of(user_word(*where + G_ONCE_KEPT_AT), stack);
}
