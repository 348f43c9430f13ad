/* Who holds Python's global interpreter lock, and who waits for it. */
#include "internal.h"

void read_gils(struct snapshot *snapshot, pid_t tid)
{
	struct thread_memory memory = { snapshot, tid };
	const struct runtime_thread reader = { .tid = tid,
					       .read = thread_memory_read,
					       .context = &memory };

	python_find_gils(&snapshot->process.space, &reader, &snapshot->gils);
}

void find_gil_holders(struct snapshot *snapshot)
{
	vec_foreach(holder, &snapshot->threads)
		if (!snapshot->gils.len)
			read_gils(snapshot, holder->tid);
	vec_foreach(gil, &snapshot->gils) {
		vec_foreach(holder, &snapshot->threads) {
			if (!python_thread_is(&gil->holder, holder->inner_tid))
				continue;
			holder->holds_gil = true;
			vec_foreach(waiter, &snapshot->threads)
				if (waiter != holder && gil->memory.start <= waiter->futex &&
				    waiter->futex < gil->memory.end)
					waiter->owner = holder;
		}
	}
}
