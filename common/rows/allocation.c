#include <math.h>

#include <pi/base/escape.h>
#include <pi/rows/allocation.h>

void allocation_columns(struct columns *offered)
{
	columns_add(offered, "pid tid time comm event period loc stack",
		    "blocks size addr lifetime");
}

static void put_estimate(struct buf *out, double estimate)
{
	put_uint(out, (uint64_t)fmin(round(estimate), 0x1p63));
}

bool allocation_field(struct buf *out, int column, void *row)
{
	const struct census_sample *sample = row;
	const struct program *program = sample->program;
	const struct block *block = sample->block;

	switch (column) {
	case COL_PID:
		put_int(out, program->pid);
		break;
	case COL_TID:
		if (!program->has_own_tids)
			put_int(out, block->tid);
		break;
	case COL_TIME:
		put_seconds(out, sample->time);
		break;
	case COL_COMM:
		put_name(out, program->comm);
		break;
	case COL_EVENT:
		put_name(out, census_event_names[sample->event]);
		break;
	case COL_PERIOD:
		put_estimate(out, sample->bytes);
		break;
	case COL_LOC:
		put_alloc_location(out, heaps_stacks(program->heaps), block->stack);
		break;
	case COL_STACK:
		put_alloc_stack(out, heaps_stacks(program->heaps), block->stack);
		break;
	case COL_BLOCKS:
		put_estimate(out, sample->blocks);
		break;
	case COL_SIZE:
		put_uint(out, block->size);
		break;
	case COL_ADDR:
		put_hex(out, block->address);
		break;
	case COL_LIFETIME:
		put_decimal(out, sample->lifetime, 9);
		break;
	}
	return true;
}
