/* The frames of Python and Go at the instant of each sample, by a BPF program on its event. */
#pragma once

#include <pi/base/refusal.h>
#include <pi/runtime/python.h>
#include <pi/space/tracker.h>

struct frame_probe;

/* Loads the program. On failure, fills in @why and returns NULL. */
struct frame_probe *frame_probe_load(struct refusal *why);
void frame_probe_free(struct frame_probe *probe);
/* The descriptor of the program, which the events are to run. */
int frame_probe_program(const struct frame_probe *probe);
/* Has the program read process @pid from now on, unless it knows @layout already. */
void frame_probe_add_python(struct frame_probe *probe, pid_t pid, struct python_layout *layout);
/* Has the program copy the goroutine of thread @tid, which calls C with the stack pointer @sp. */
void frame_probe_add_call_to_c(struct frame_probe *probe, pid_t tid, uint64_t sp);
/* What the program captured at @sample, or nothing. It is valid until the next call. */
struct str frame_probe_take(struct frame_probe *probe, const struct record *sample);
/* Gives each process of @tracker the Python code objects that a sample at @time may need. */
void frame_probe_give_codes(struct frame_probe *probe, const struct tracker *tracker,
			    uint64_t time);
/* Drops what was captured for samples before @horizon, which have all been delivered. */
void frame_probe_expire(struct frame_probe *probe, uint64_t horizon);
/* Also reads a thread's frames each time that it leaves the CPU. */
void frame_probe_follow_switches(struct frame_probe *probe);
