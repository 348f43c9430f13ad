/*
 * From an address in the code cache to the blob that was there at the time of a sample. Stubs stay
 * for good. An nmethod may be freed and its place reused, and then a sample gets the right one or
 * none.
 */
#include <sys/param.h>

#include <pi/arch/decoder.h>
#include <pi/base/number.h>
#include <pi/base/spans.h>

#include "internal.h"

/* Code that was sampled so recently may well have been running at the next sample too. */
#define RECENT_NS NS_PER_SECOND

enum {
	SEGMENT_IS_FREE = 0xff,
	HOPS_MAX = 1024,
	NAME_SIZE_MAX = 128,
	INSTRUCTION_SIZE_MAX = 16,
};

const struct code_heap *code_heap_at(const struct jvm *jvm, uint64_t address)
{
	vec_foreach(heap, &jvm->heaps)
		if (address >= heap->start && address < heap->end)
			return heap;
	return NULL;
}

static bool is_in_use(const struct jvm *jvm, uint64_t start)
{
	return read_member(jvm, start - layout_of(jvm, SIZEOF_BLOCK), BLOCK_IS_USED);
}

/*
 * Returns the start of the blob that now holds @address, or 0. The map has a byte for each segment,
 * which says how many segments to go back towards the start of its block.
 */
static uint64_t find_start(const struct jvm *jvm, uint64_t address)
{
	const struct code_heap *heap = code_heap_at(jvm, address);
	uint64_t segment, start;
	uint8_t back = SEGMENT_IS_FREE;

	if (!heap)
		return 0;
	segment = (address - heap->start) >> heap->segment_bits;
	for (int hops = 0; back; hops++, segment -= back)
		if (hops == HOPS_MAX ||
		    !remote_read(jvm->remote, heap->segment_map + segment, &back, 1) ||
		    back == SEGMENT_IS_FREE || back > segment)
			return 0;
	start = heap->start + (segment << heap->segment_bits) + layout_of(jvm, SIZEOF_BLOCK);
	return is_in_use(jvm, start) ? start : 0;
}

uint64_t place_in(const struct jvm *jvm, struct str header, enum member_id id, uint64_t base)
{
	return member_in(jvm, header, id) + (jvm->members[id].width == WORD ? 0 : base);
}

static void blob_free(struct blob *blob)
{
	if (!blob)
		return;
	nmethod_free(blob->nmethod);
	idmap_clear(&blob->operations, free);
	buf_free(&blob->function);
	free(blob);
}

static enum blob_kind kind_of(struct str name)
{
	if (str_is(name, "nmethod") || str_is(name, "native nmethod"))
		return BLOB_NMETHOD;
	if (str_is(name, "Interpreter"))
		return BLOB_INTERPRETER;
	return str_is(name, "I2C/C2I adapters") ? BLOB_ADAPTER : BLOB_STUB;
}

/* Takes a member that is -1 where it does not apply. Returns 0 for that. */
static uint64_t count_in(const struct jvm *jvm, struct str header, enum member_id id)
{
	uint64_t count = member_in(jvm, header, id);

	return count < (jvm->members[id].width == sizeof(int16_t) ? INT16_MAX : INT32_MAX) ? count
											   : 0;
}

static bool take_header(struct jvm *jvm, struct str header, struct blob *blob)
{
	uint64_t prologue = count_in(jvm, header, BLOB_FRAME_COMPLETE);
	struct buf name = { 0 };

	blob->end = blob->start + member_in(jvm, header, BLOB_SIZE);
	blob->content = place_in(jvm, header, BLOB_CONTENT, blob->start);
	blob->code = (struct address_range){ place_in(jvm, header, BLOB_CODE, blob->start),
					     place_in(jvm, header, BLOB_CODE_END, blob->start) };
	blob->frame_size = count_in(jvm, header, BLOB_FRAME_WORDS) * WORD;
	blob->frame_complete = prologue ? blob->code.start + prologue : 0;
	if (remote_append_text(jvm->remote, member_in(jvm, header, BLOB_NAME), NAME_SIZE_MAX,
			       &name) &&
	    name.len)
		put_source_function(&blob->function, "java", buf_str(&name), STR(""));
	blob->kind = kind_of(buf_str(&name));
	buf_free(&name);
	return blob->function.len && blob->start <= blob->content &&
	       blob->content <= blob->code.start && blob->code.end <= blob->end;
}

static bool holds(const struct blob *blob, uint64_t address)
{
	return address >= blob->code.start && address < blob->code.end;
}

/* Reads the blob at @start, if its code holds @address. */
static struct blob *read_blob(struct jvm *jvm, uint64_t start, uint64_t address)
{
	struct blob *blob = mem_dup(&(struct blob){ .start = start }, sizeof(*blob));
	struct buf header = { 0 };
	bool is_read = remote_append(jvm->remote, start, layout_of(jvm, SIZEOF_BLOB), &header) &&
		       take_header(jvm, buf_str(&header), blob) && holds(blob, address);

	if (is_read && blob->kind == BLOB_NMETHOD) {
		header.len = 0;
		if (remote_append(jvm->remote, start, layout_of(jvm, SIZEOF_NMETHOD), &header))
			blob->nmethod = nmethod_read(jvm, blob, buf_str(&header));
		is_read = blob->nmethod;
	}
	buf_free(&header);
	if (is_read)
		return blob;
	blob_free(blob);
	return NULL;
}

/* Checks that the nmethod of @blob is still there. No other has the same id. */
static bool is_in_place(struct jvm *jvm, const struct blob *blob)
{
	struct nmethod *nmethod = blob->nmethod;
	uint64_t now = record_clock_now(&jvm->clock);

	nmethod->is_gone = nmethod->is_gone || !is_in_use(jvm, blob->start) ||
			   read_member(jvm, blob->start, NMETHOD_ID) != nmethod->id;
	if (nmethod->is_gone)
		return false;
	nmethod->seen_at = now;
	nmethod->collections = jvm->after.era.collections;
	return true;
}

static size_t count_starting_by(const struct jvm *jvm, uint64_t address)
{
	return count_at_or_below(jvm->blobs.at, jvm->blobs.len, sizeof(*jvm->blobs.at), address);
}

/* Puts @blob in the place of those that it overlaps. Returns whether one ran recently. */
static bool insert(struct jvm *jvm, struct blob *blob)
{
	size_t end = count_starting_by(jvm, blob->end - 1), first = end;
	bool has_recent = false;

	for (; first && jvm->blobs.at[first - 1].blob->end > blob->start; first--) {
		struct blob *old = jvm->blobs.at[first - 1].blob;

		has_recent |= old->nmethod && old->nmethod->seen_at + RECENT_NS > jvm->time;
		blob_free(old);
	}
	vec_reserve(&jvm->blobs, jvm->blobs.len + 1);
	memmove(&jvm->blobs.at[first + 1], &jvm->blobs.at[end],
		(jvm->blobs.len - end) * sizeof(*jvm->blobs.at));
	jvm->blobs.at[first] = (struct blob_slot){ blob->start, blob };
	jvm->blobs.len = jvm->blobs.len + 1 - (end - first);
	jvm->cached_bytes += sizeof(*blob) + blob->function.cap;
	return has_recent;
}

/*
 * Adds a blob that has just been read. An nmethod was there at the time of the sample if nothing
 * has been freed since. Failing that, it must be older than code that we knew before the sample.
 */
static void admit(struct jvm *jvm, struct blob *blob)
{
	struct nmethod *nmethod = blob->nmethod;
	bool has_recent = insert(jvm, blob);

	if (!nmethod)
		return;
	if (!is_in_place(jvm, blob))
		nmethod->proven_from = UINT64_MAX;
	else if ((has_recent || nmethod->id > jvm->before.newest_id) &&
		 (!era_equal(era_now(jvm), jvm->before.era) || may_have_swept(jvm, has_recent)))
		nmethod->proven_from = nmethod->seen_at;
	jvm->newest_id = MAX(jvm->newest_id, nmethod->id);
}

static struct blob *if_proven(const struct jvm *jvm, struct blob *blob)
{
	return blob && (!blob->nmethod || jvm->time >= blob->nmethod->proven_from) ? blob : NULL;
}

struct blob *blob_at(struct jvm *jvm, uint64_t address)
{
	size_t count = count_starting_by(jvm, address);
	struct blob *blob = count ? jvm->blobs.at[count - 1].blob : NULL;
	uint64_t start;

	if (blob && !holds(blob, address))
		blob = NULL;
	if (blob &&
	    (!blob->nmethod || jvm->time <= blob->nmethod->seen_at || is_in_place(jvm, blob)))
		return if_proven(jvm, blob);
	start = find_start(jvm, address);
	if (!start)
		return blob && !may_have_had_successor(jvm, blob->nmethod->collections)
			       ? if_proven(jvm, blob)
			       : NULL;
	blob = read_blob(jvm, start, address);
	if (blob)
		admit(jvm, blob);
	return if_proven(jvm, blob);
}

/* A blob of stubs is filled bit by bit, so each of its instructions is read when it is needed. */
static const struct operation *stub_operation(struct jvm *jvm, struct blob *blob,
					      const struct arch *arch, uint64_t address)
{
	struct operation operation, *known = idmap_get(&blob->operations, address);
	char bytes[INSTRUCTION_SIZE_MAX];
	struct str code = { bytes, MIN(sizeof(bytes), blob->code.end - address) };

	if (known || !remote_read(jvm->remote, address, bytes, code.len) ||
	    !arch->decoder->describe(arch, code, address, &operation))
		return known;
	known = mem_dup(&operation, sizeof(operation));
	idmap_put(&blob->operations, address, known);
	jvm->cached_bytes += sizeof(operation);
	return known;
}

bool blob_operation(struct jvm *jvm, struct blob *blob, const struct arch *arch, uint64_t address,
		    struct operation *operation)
{
	const struct operation *known;

	if (!arch->decoder || !holds(blob, address))
		return false;
	if (blob->nmethod)
		return arch->decoder->describe(
			arch, str_skip(buf_str(&blob->nmethod->code), address - blob->code.start),
			address, operation);
	known = stub_operation(jvm, blob, arch, address);
	if (known)
		*operation = *known;
	return known;
}

void blobs_clear(struct jvm *jvm)
{
	vec_foreach(slot, &jvm->blobs)
		blob_free(slot->blob);
	vec_free(&jvm->blobs);
}
