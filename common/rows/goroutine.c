#include <pi/base/escape.h>
#include <pi/rows/thread.h>

void goroutine_columns(struct columns *offered)
{
	columns_add(offered, "pid goroutine tid go_state loc stack", "");
}

static bool field(struct buf *out, int column, void *context)
{
	const struct goroutine_shot *shot = context;
	const struct snapshot *snapshot = shot->snapshot;

	switch (column) {
	case COL_PID:
		if (snapshot->process.pid)
			put_int(out, snapshot->process.pid);
		break;
	case COL_GOROUTINE:
		put_uint(out, shot->goroutine->id);
		break;
	case COL_TID:
		if (shot->thread)
			put_int(out, shot->thread->tid);
		break;
	case COL_GO_STATE:
		put_text(out, shot->goroutine->state);
		break;
	case COL_LOC:
		put_top_frame(out, shot->frames, &snapshot->subject);
		break;
	case COL_STACK:
		put_stack(out, shot->frames, &snapshot->subject);
		break;
	}
	return true;
}

void goroutine_row_write(struct writer *writer, struct goroutine_shot shot)
{
	writer_row(writer, field, &shot);
}
