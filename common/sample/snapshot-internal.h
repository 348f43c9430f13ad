/* What the parts of a snapshot share. */
#pragma once

#include <pi/snapshot.h>

/* Reads the process's memory. Returns how many bytes there were. */
size_t memory_read(pid_t tid, uint64_t address, void *to, size_t size);
/* From the thread's stack pointer towards the end of that mapping. */
void copy_stack(struct snapshot *snapshot, struct thread_shot *thread);

/* Stops all of @threads, copies their registers and stacks, and lets them go. */
void stop_and_copy(struct snapshot *snapshot, struct thread_shot *threads, size_t count);

/* Notes the futex, if @arguments, those of its system call, are of a wait on one. */
void note_futex_wait(struct thread_shot *thread, const uint64_t *arguments);
void find_lock_owners(struct snapshot *snapshot);
