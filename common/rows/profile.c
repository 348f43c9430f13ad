/* A sample with its stack. */
#include <pi/escape.h>
#include <pi/rows.h>

void profile_columns(struct columns *offered)
{
	columns_add(offered, "pid tid time comm event period loc stack", "ip cpu");
}

bool profile_field(struct buf *out, int column, void *row)
{
	const struct profile_sample *sample = row;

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
			put_hex(out, sample->frames->at[0]);
		break;
	case COL_LOC:
		put_top_frame(out, sample->frames, &sample->subject);
		break;
	case COL_STACK:
		put_stack(out, sample->frames, &sample->subject);
		break;
	}
	return true;
}
