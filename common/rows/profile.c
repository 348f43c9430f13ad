/* A sample with its stack. */
#include <pi/base/escape.h>
#include <pi/rows/rows.h>

void profile_columns(struct columns *offered)
{
	columns_add(offered, "pid tid time comm event period loc stack", "ip cpu");
}

bool profile_field(struct buf *out, int column, void *row)
{
	const struct profile_sample *sample = row;
	const struct blocked_call *call = &sample->call;
	struct place place;

	switch (column) {
	case COL_PID:
		put_int(out, sample->subject.process->pid);
		break;
	case COL_TID:
		put_int(out, sample->tid);
		break;
	case COL_CPU:
		put_uint(out, sample->cpu);
		break;
	case COL_TIME:
		put_seconds(out, sample->time);
		break;
	case COL_COMM:
		put_name(out, sample->comm);
		break;
	case COL_EVENT:
		put_name(out, sample->event);
		break;
	case COL_PERIOD:
		if (sample->period)
			put_uint(out, sample->period);
		break;
	case COL_IP:
		if (sample->frames->len)
			put_hex(out, sample->frames->at[0].address);
		break;
	case COL_LOC:
		put_top_frame(out, sample->frames, &sample->subject);
		break;
	case COL_SYSCALL:
		if (call->arch)
			put_syscall_name(out, call->arch, call->number);
		break;
	case COL_FUTEX:
		if (call->futex)
			put_hex(out, call->futex);
		break;
	case COL_WAITS_ON:
		if (call->futex) {
			subject_locate(&sample->subject, call->futex, &place);
			put_place_location(out, &place);
		}
		break;
	case COL_STACK:
		put_stack(out, sample->frames, &sample->subject);
		break;
	}
	return true;
}
