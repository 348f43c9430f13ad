/*
 * The frame of code that has no unwind rules: the vdso, the PLT, a linker's veneers, and assembly.
 * Its instructions are followed forwards, along any one path to a return. What that path pops is
 * the frame. No symbol is needed, and a path that cannot be followed exactly is given up.
 */
#include "transfer.h"

#define PUSH_X16_X30 0xa9bf7bf0U

enum { STEPS_MAX = 1024, FORKS_MAX = 64 };

/* Where a value was when the path began: so many bytes above the stack pointer, or one of these. */
enum { IN_REGISTER = INT32_MIN, NOWHERE };

/* What has become of x29 or x30. */
struct followed {
	int32_t origin;
	int32_t stored_at, stored_origin; /* of the copy that the path has made on the stack */
};

struct path {
	uint64_t address;
	int32_t sp; /* how far it has risen */
	struct followed fp, lr;
};

struct search {
	const struct elf_file *file;
	struct path pending[FORKS_MAX];
	uint64_t forked_at[FORKS_MAX];
	size_t pending_count, fork_count;
};

enum outcome { GOES_ON, RETURNS, IS_LOST };

static uint32_t read_word(const struct search *search, uint64_t address)
{
	uint32_t word;

	return elf_file_read(search->file, address, &word, WORD_SIZE) == WORD_SIZE ? word : 0;
}

static struct followed *followed(struct path *path, uint32_t number)
{
	return number == ARM64_FP ? &path->fp : number == ARM64_LR ? &path->lr : NULL;
}

static void lose(struct path *path, uint64_t registers)
{
	if (registers & REGISTER_BIT(ARM64_FP))
		path->fp.origin = NOWHERE;
	if (registers & REGISTER_BIT(ARM64_LR))
		path->lr.origin = NOWHERE;
}

static enum outcome follow_transfer(struct path *path, const struct transfer *transfer)
{
	bool is_on_stack = transfer->addressing == AT_SUM && transfer->base == ARM64_SP &&
			   transfer->index == REGISTER_NONE;
	int32_t slot = path->sp + transfer->offset;

	if (transfer->base == ARM64_SP && transfer->stepper != REGISTER_NONE)
		return IS_LOST;
	if (transfer->base == ARM64_SP)
		path->sp += transfer->step;
	if (!is_on_stack || transfer->width != transfer->count * sizeof(uint64_t)) {
		lose(path, transfer->written);
		return GOES_ON;
	}
	for (size_t i = 0; i < transfer->count; i++, slot += (int32_t)sizeof(uint64_t)) {
		struct followed *value = followed(path, transfer->data[i]);

		if (value && transfer->loads)
			value->origin = slot == value->stored_at ? value->stored_origin : slot;
		else if (value)
			*value = (struct followed){ value->origin, slot, value->origin };
	}
	return GOES_ON;
}

/* Leaves the taken side of a branch for later. Each branch is passed once, which ends loops. */
static enum outcome fork_path(struct search *search, struct path path, uint64_t address,
			      uint64_t target)
{
	for (size_t i = 0; i < search->fork_count; i++)
		if (search->forked_at[i] == address)
			return IS_LOST;
	if (search->fork_count == FORKS_MAX)
		return IS_LOST;
	search->forked_at[search->fork_count++] = address;
	path.address = target;
	search->pending[search->pending_count++] = path;
	return GOES_ON;
}

static enum outcome follow_branch(struct search *search, struct path *path, uint64_t address,
				  uint32_t word)
{
	uint64_t target;

	if (is_bl(word) || matches(word, 0xfeff0000, 0xd63f0000)) { /* or blr */
		lose(path, REGISTER_BIT(ARM64_LR));
		return GOES_ON;
	}
	if (branch_target(word, address, &target)) {
		if (!is_b(word))
			return fork_path(search, *path, address, target);
		path->address = target;
		return target == address ? IS_LOST : GOES_ON;
	}
	if (word == 0xd65f03c0 || matches(word, 0xfffffbff, 0xd65f0bff)) /* ret, retaa, retab */
		return RETURNS;
	/* Stubs jump on by x16 or x17. The PLT's first one leaves two words for the loader. */
	if (matches(word, 0xffffffdf, 0xd61f0200)) {
		path->sp += read_word(search, address - 4 * WORD_SIZE) == PUSH_X16_X30 ? 16 : 0;
		return RETURNS;
	}
	/* svc, hints, barriers, and moves of system registers */
	return word == WORD_SVC || matches(word, 0xffc00000, 0xd5000000) ? GOES_ON : IS_LOST;
}

static enum outcome follow(struct search *search, struct path *path)
{
	uint64_t address = path->address;
	uint32_t word = read_word(search, address);
	struct transfer transfer;

	path->address += WORD_SIZE;
	if (!bits(word, 28, 25) || abs(path->sp) > FRAME_SIZE_MAX)
		return IS_LOST;
	if (matches(word, 0x1c000000, 0x14000000))
		return follow_branch(search, path, address, word);
	if (arm64_transfer(word, &transfer))
		return follow_transfer(path, &transfer);
	if (matches(word, 0xbf8003ff, 0x910003ff)) { /* add or sub sp, sp, #number */
		int32_t amount = (int32_t)(bits(word, 21, 10) << (bit(word, 22) ? 12 : 0));

		path->sp += bit(word, 30) ? -amount : amount;
	} else if (matches(word, 0x3f00001f, 0x1100001f) || matches(word, 0x3fe0001f, 0x0b20001f) ||
		   matches(word, 0x3f80001f, 0x1200001f) || matches(word, 0xff20f81f, 0x0420501f)) {
		return IS_LOST; /* any other sum into sp, a masking of it, or addvl */
	} else {
		lose(path, REGISTER_BIT(register_or_sp(word, RD)));
	}
	return GOES_ON;
}

/* Turns an origin into a distance from the top of a frame of @size bytes. */
static bool find_slot(int32_t origin, int32_t size, int32_t *slot)
{
	*slot = origin >= 0 && origin < size && origin % 8 == 0 ? (origin - size) / 8 : 0;
	return *slot || origin == IN_REGISTER;
}

bool arm64_frame_at(const struct elf_file *file, uint64_t address, struct frame_shape *frame)
{
	const struct followed untouched = { IN_REGISTER, NOWHERE, NOWHERE };
	struct path path = { address & -(uint64_t)WORD_SIZE, 0, untouched, untouched };
	struct search search = { .file = file };

	for (int steps = 0; steps < STEPS_MAX; steps++) {
		enum outcome outcome = follow(&search, &path);

		if (outcome == GOES_ON)
			continue;
		frame->size = path.sp;
		if (outcome == RETURNS && path.sp >= 0 && path.sp % 16 == 0 &&
		    find_slot(path.lr.origin, path.sp, &frame->return_at) &&
		    find_slot(path.fp.origin, path.sp, &frame->fp_at))
			return true;
		if (!search.pending_count)
			break;
		path = search.pending[--search.pending_count];
	}
	return false;
}
