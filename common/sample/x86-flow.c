/*
 * Which instruction ran before another. x86 cannot be decoded backwards, so each function is swept
 * once from its start, noting where instructions begin and which of them a jump can reach.
 */
#include <elf.h>

#include "x86.h"

enum {
	FUNCTION_SIZE_MAX = 4 << 20,
	TABLE_ENTRIES_MAX = 4096,
	NEIGHBOURS_MAX = 32,
};

enum mark { BEGINS_INSTRUCTION = 1, IS_JUMP_TARGET = 2 };

struct function {
	struct address_range range;
	uint8_t marks[]; /* for each byte */
};

struct sweep {
	struct elf_file *file;
	struct function *function;
	VEC(uint64_t) exits;	  /* targets of its jumps that lie outside it */
	VEC(uint64_t) references; /* other addresses that it mentions */
	bool has_indirect_jump;
};

static bool decode_bytes(const struct elf_file *file, const uint8_t *bytes, size_t size,
			 struct instruction *instruction)
{
	ZydisDecoder decoder;

	if (file->machine == EM_X86_64)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (file->machine == EM_386)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		return false;
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction->info,
						   instruction->operands));
}

bool x86_decode(const struct elf_file *file, uint64_t address, struct instruction *instruction)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = elf_file_read(file, address, bytes, sizeof(bytes));

	instruction->address = address;
	return size && decode_bytes(file, bytes, size, instruction) && !elf_file_has_changed(file);
}

static bool holds(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static bool mark_target(struct function *function, uint64_t address)
{
	if (!holds(function->range, address))
		return false;
	function->marks[address - function->range.start] |= IS_JUMP_TARGET;
	return true;
}

static void note_instruction(struct sweep *sweep, const struct instruction *instruction,
			     bool is_own)
{
	ZydisInstructionCategory category = instruction->info.meta.category;
	bool is_jump = category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR;

	for (int i = 0; i < instruction->info.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		bool is_direct =
			operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
		ZyanU64 address;

		sweep->has_indirect_jump |= is_own && is_jump && !is_direct;
		if (!ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction->info, operand,
							   instruction->address, &address))) {
			/* Code that is not position-independent indexes a table by its plain
			 * address. */
			if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
			    operand->mem.base != ZYDIS_REGISTER_NONE)
				continue;
			address = operand->mem.disp.value;
		}
		if (mark_target(sweep->function, address) || !is_own)
			continue;
		if (is_jump && is_direct)
			vec_push(&sweep->exits, address);
		else if (!is_direct)
			vec_push(&sweep->references, address);
	}
}

/* Stops at bytes that are no instruction: what follows them cannot be told. */
static void sweep_range(struct sweep *sweep, struct address_range range, bool is_own)
{
	uint8_t *bytes = mem_resize(NULL, range.end - range.start, 1);
	size_t size = elf_file_read(sweep->file, range.start, bytes, range.end - range.start);
	struct instruction instruction;

	for (size_t at = 0;
	     at < size && decode_bytes(sweep->file, bytes + at, size - at, &instruction);
	     at += instruction.info.length) {
		instruction.address = range.start + at;
		if (is_own)
			sweep->function->marks[at] |= BEGINS_INSTRUCTION;
		note_instruction(sweep, &instruction, is_own);
	}
	free(bytes);
}

static bool find_range(struct elf_file *file, uint64_t address, struct address_range *range)
{
	return elf_file_function_range(file, address, range) &&
	       range->end - range->start <= FUNCTION_SIZE_MAX;
}

/* A compiler moves a function's cold paths elsewhere, and they jump back into it. */
static void sweep_neighbours(struct sweep *sweep)
{
	struct address_range done[NEIGHBOURS_MAX];
	size_t count = 0;

	vec_foreach(exit, &sweep->exits) {
		size_t i = 0;

		while (i < count && !holds(done[i], *exit))
			i++;
		if (i == count && count < NEIGHBOURS_MAX &&
		    find_range(sweep->file, *exit, &done[count]))
			sweep_range(sweep, done[count++], false);
	}
}

/*
 * Reads @table as a switch's offsets or as a list of addresses, for as long as they lead into
 * code. Taking other data for a table costs a few samples; missing a table would give wrong ones.
 */
static void mark_table(struct sweep *sweep, uint64_t table, bool is_relative)
{
	size_t size = is_relative || !sweep->file->is_64bit ? sizeof(int32_t) : sizeof(uint64_t);

	for (size_t i = 0; i < TABLE_ENTRIES_MAX; i++) {
		const struct elf_segment *segment;
		uint64_t entry = 0;

		if (elf_file_read(sweep->file, table + i * size, &entry, size) != size)
			return;
		if (is_relative)
			entry = table + (int32_t)entry;
		segment = elf_file_segment(sweep->file, entry);
		if (!mark_target(sweep->function, entry) && !(segment && segment->is_code))
			return;
	}
}

static struct function *sweep_function(struct elf_file *file, struct address_range range)
{
	struct sweep sweep = { .file = file,
			       .function = mem_zalloc(sizeof(struct function) +
						      (range.end - range.start)) };

	sweep.function->range = range;
	sweep_range(&sweep, range, true);
	sweep_neighbours(&sweep);
	for (size_t i = 0; sweep.has_indirect_jump && i < sweep.references.len; i++) {
		mark_table(&sweep, sweep.references.at[i], true);
		mark_table(&sweep, sweep.references.at[i], false);
	}
	vec_free(&sweep.exits);
	vec_free(&sweep.references);
	return sweep.function;
}

bool flow_predecessor(struct flow *flow, struct elf_file *file, uint64_t address,
		      uint64_t *previous)
{
	struct function *function;
	struct address_range range;
	size_t at;

	if (!find_range(file, address, &range) || address == range.start)
		return false;
	function = idmap_get(&flow->functions, range.start);
	if (!function || !holds(function->range, address)) {
		function = sweep_function(file, range);
		free(idmap_put(&flow->functions, range.start, function));
	}
	at = address - range.start;
	if (function->marks[at] != BEGINS_INSTRUCTION)
		return false;
	while (!(function->marks[--at] & BEGINS_INSTRUCTION))
		;
	*previous = range.start + at;
	return true;
}

void flow_free(struct flow *flow)
{
	idmap_clear(&flow->functions, free);
}
