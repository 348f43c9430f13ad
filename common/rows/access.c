/* A sampled memory access. */
#include <pi/base/escape.h>
#include <pi/rows/rows.h>

void access_columns(struct columns *offered)
{
	columns_add(offered,
		    "pid tid time comm source op addr region data loc level latency period",
		    "ip cpu width page cacheline tlb snoop locked phys shared");
}

/* The address that @column is about, or 0. */
static uint64_t address_for(int column, const struct access *access)
{
	switch (column) {
	case COL_IP:
	case COL_LOC:
		return access->ip;
	case COL_PHYS:
		return access->phys;
	case COL_BASE:
		return access->base;
	case COL_REGION:
	case COL_ALLOC_OFFSET:
		return access->addr ? access->addr : access->base;
	default:
		return access->addr;
	}
}

static void put_instruction(struct buf *out, const struct access_sample *sample,
			    const struct place *place)
{
	if (sample_is_in_kernel(sample->record)) {
		put_kernel_location(out, sample->process, sample->access.ip);
	} else if (sample->function.len) {
		buf_add(out, sample->function);
		put_source_line(out, sample->line);
	} else {
		put_code_location(out, sample->process, place, sample->access.ip);
	}
}

static void put_address_field(struct buf *out, int column, const struct access_sample *sample)
{
	uint64_t address = address_for(column, &sample->access);
	struct place place;

	if (!address)
		return;
	if (column == COL_LOC || column == COL_DATA || column == COL_REGION || column == COL_SHARED)
		tracker_locate(sample->tracker, sample->process, address, &place);
	switch (column) {
	case COL_LOC:
		put_instruction(out, sample, &place);
		break;
	case COL_DATA:
		put_place_location(out, &place);
		break;
	case COL_REGION:
		if ((int64_t)address < 0 && !place.mapped)
			buf_add(out, STR("[kernel]"));
		put_place_region(out, &place);
		break;
	case COL_SHARED:
		put_place_shared(out, &place);
		break;
	case COL_PAGE:
		put_hex(out, tracker_page_of(sample->tracker, address));
		break;
	case COL_CACHELINE:
		put_hex(out, address & ~(CACHE_LINE_BYTES - 1));
		break;
	default:
		put_hex(out, address);
	}
}

static void put_block_field(struct buf *out, int column, const struct access_sample *sample)
{
	if (column == COL_ALLOC_STACK)
		put_alloc_stack(out, sample->alloc_stacks, sample->block->stack);
	else if (column == COL_ALLOC_SIZE)
		put_uint(out, sample->block->size);
	else
		put_hex(out, address_for(column, &sample->access) - sample->block->address);
}

static void put_if_known(struct buf *out, uint64_t count)
{
	if (count)
		put_uint(out, count);
}

bool access_field(struct buf *out, int column, void *row)
{
	const struct access_sample *sample = row;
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
	case COL_ALLOC_STACK:
	case COL_ALLOC_SIZE:
	case COL_ALLOC_OFFSET:
		if (sample->block)
			put_block_field(out, column, sample);
		break;
	case COL_STACK:
		if (sample->frames)
			put_stack(
				out, sample->frames,
				&(struct unwind_subject){ sample->tracker, sample->process, NULL });
		break;
	default:
		put_address_field(out, column, sample);
	}
	return true;
}
