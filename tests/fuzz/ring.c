/* A ring's bytes, through the decoder to the tracker, the unwinder and the hardware decoders. */
#include <pi/source/memory/ibs.h>
#include <pi/unwind/unwind.h>

#include "fuzz.h"

enum { RING_SIZE = 4096 };

static struct perf_event_attr attr;
static struct buf out;

static void take_sample(const struct record *record, const struct unwind_subject *subject)
{
	struct backtrace frames = { 0 };
	struct access access = { 0 };
	struct ibs_fetch fetch;
	struct place place;

	access_from_sample(&access, record);
	access_from_ibs(&access, record, (struct amd_cpu){ 0x19, record->cpu & 0xff });
	ibs_decode_fetch(record->sample.raw, (struct amd_cpu){ 0x17, 1 }, &fetch);
	if (!subject->process)
		return;
	subject_locate(subject, record->sample.addr, &place);
	put_place_location(&out, &place);
	put_place_region(&out, &place);
	put_name(&out, tracker_comm(subject->tracker, subject->process, record->tid));
	unwind_sample(&frames, subject, record, UNWIND_AUTO, 64);
	put_stack(&out, &frames, subject);
	check_field(&out);
	vec_free(&frames);
}

static void take(struct str bytes, void *tracker)
{
	struct queued *item = queued_new(&attr, bytes);
	struct tracked *process;

	if (item && item->record.type == PERF_RECORD_SAMPLE)
		take_sample(&item->record,
			    &(struct unwind_subject){
				    tracker, tracker_find(tracker, item->record.pid), NULL });
	else if (item)
		tracker_apply(tracker, &item->record, &process);
	free(item);
}

static void fuzz(struct str input)
{
	static struct perf_event_mmap_page control;
	static struct buf scratch;
	char *data = mem_zalloc(RING_SIZE);
	struct tracker *tracker = tracker_new(NULL);

	attr = (struct perf_event_attr){ .sample_id_all = 1 };
	attr.sample_type = take_number(&input, 4);
	attr.sample_regs_user = take_number(&input, 3);
	attr.read_format = take_number(&input, 1);
	control.data_tail = take_number(&input, 2) * sizeof(uint64_t);
	control.data_head = control.data_tail + input.len;
	for (size_t i = 0; i < input.len; i++)
		data[(control.data_tail + i) % RING_SIZE] = input.ptr[i];
	ring_drain(&(struct ring){ &control, data, RING_SIZE }, &scratch, take, tracker);
	tracker_free(tracker);
	free(data);
}
