/* A sampled memory access. */
#include <pi/escape.h>
#include <pi/rows.h>

void access_columns(struct columns *offered)
{
	columns_add(offered,
		    "pid tid time comm source op addr region data loc level latency period",
		    "ip cpu width page cacheline tlb snoop locked phys");
}

static void put_address_field(struct buf *out, int column, const struct sample *sample)
{
	uint64_t address = column == COL_IP || column == COL_LOC ? sample->access.ip
			   : column == COL_PHYS			 ? sample->access.phys
								 : sample->access.addr;
	struct place place;

	if (!address)
		return;
	if (column == COL_LOC || column == COL_DATA || column == COL_REGION)
		tracker_locate(sample->tracker, sample->process, address, &place);
	switch (column) {
	case COL_LOC:
		if (sample_is_in_kernel(sample->record))
			put_kernel_location(out, sample->process, address);
		else
			put_code_location(out, sample->process, &place, address);
		break;
	case COL_DATA:
		put_place_location(out, &place);
		break;
	case COL_REGION:
		if ((int64_t)address < 0 && !place.mapped)
			buf_add(out, STR("[kernel]"));
		put_place_region(out, &place);
		break;
	case COL_PAGE:
		put_hex(out, PAGE_DOWN(address));
		break;
	case COL_CACHELINE:
		put_hex(out, address & ~(CACHE_LINE_BYTES - 1));
		break;
	default:
		put_hex(out, address);
	}
}

static void put_if_known(struct buf *out, uint64_t count)
{
	if (count)
		put_uint(out, count);
}

bool access_field(struct buf *out, int column, void *row)
{
	const struct sample *sample = row;
	const struct record *record = sample->record;
	const struct access *access = &sample->access;

	switch (column) {
	case COL_PID:
		put_int(out, record->pid);
		break;
	case COL_TID:
		put_int(out, record->tid);
		break;
	case COL_CPU:
		put_uint(out, record->cpu);
		break;
	case COL_TIME:
		put_seconds(out, sample->time);
		break;
	case COL_COMM:
		put_name(out, sample->comm);
		break;
	case COL_SOURCE:
		if (sample->source != SOURCE_AUTO)
			buf_add_text(out, source_names[sample->source]);
		break;
	case COL_PERIOD:
		put_if_known(out, record->sample.period);
		break;
	case COL_OP:
		buf_add_text(out, access_op_name(access->op));
		break;
	case COL_WIDTH:
		put_if_known(out, access->width);
		break;
	case COL_LATENCY:
		put_if_known(out, access->latency);
		break;
	case COL_LEVEL:
		buf_add_text(out, access->level);
		break;
	case COL_TLB:
		buf_add_text(out, access->tlb);
		break;
	case COL_SNOOP:
		buf_add_text(out, access->snoop);
		break;
	case COL_LOCKED:
		if (access->lock != LOCK_UNKNOWN)
			put_uint(out, access->lock == LOCK_HELD);
		break;
	default:
		put_address_field(out, column, sample);
	}
	return true;
}
