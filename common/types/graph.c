/* A function's instructions, cut into blocks, and the ways from one block to another. */
#include "analysis.h"

enum { CODE_BYTES_MAX = 16 * FUNCTION_INSTRUCTIONS_MAX, TABLE_ENTRIES_MAX = 1 << 16 };

enum mark { STARTS_BLOCK = 1, IS_IN_TABLE = 2 };

uint32_t instruction_from(const struct analysis *analysis, uint64_t address)
{
	return address ? (uint32_t)count_at_or_below(analysis->code.at, analysis->code.len,
						     sizeof(struct operation), address - 1)
		       : 0;
}

static uint32_t instruction_at(const struct analysis *analysis, uint64_t address)
{
	uint32_t at = instruction_from(analysis, address);

	return at < analysis->code.len && analysis->code.at[at].address == address ? at
										   : NO_INSTRUCTION;
}

/* The index of the instruction that @operation may jump to, or NO_INSTRUCTION. */
static uint32_t jump_target(const struct analysis *analysis, const struct operation *operation)
{
	return operation->control == CONTROL_BRANCH || operation->control == CONTROL_JUMP
		       ? instruction_at(analysis, operation->target)
		       : NO_INSTRUCTION;
}

uint64_t registers_written(const struct analysis *analysis, uint32_t at)
{
	const struct operation *operation = &analysis->code.at[at];
	const struct calling_convention *calls = analysis->arch->calls;
	uint64_t written = operation->erased;

	for (size_t i = 0; i < operation->effect_count; i++)
		if (operation->effects[i].kind != EFFECT_STORE)
			written |= REGISTER_BIT(operation->effects[i].reg);
	if (operation->control == CONTROL_CALL)
		written |= ~(analysis->info.language == LANGUAGE_GO ? calls->preserved_in_go
								    : calls->preserved);
	return written;
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct address_range *)a)->start,
		       ((const struct address_range *)b)->start);
}

/* A range ends early at bytes that are no instruction, since what follows them cannot be told. */
static const char *decode(struct analysis *analysis)
{
	const struct elf_file *file = analysis->typing->file;
	const struct arch *arch = analysis->arch;
	uint64_t bytes_left = CODE_BYTES_MAX, done = 0;
	struct buf bytes = { 0 };
	struct operation operation;

	vec_sort(&analysis->info.code, compare_ranges);
	vec_foreach(range, &analysis->info.code) {
		uint64_t size = range->end - range->start;

		if (range->start < done)
			continue;
		bytes_left = size < bytes_left ? bytes_left - size : 0;
		if (!bytes_left)
			break;
		bytes.len = 0;
		bytes.len = elf_file_read(file, range->start, buf_reserve(&bytes, size), size);
		for (size_t at = 0; analysis->code.len <= FUNCTION_INSTRUCTIONS_MAX &&
				    arch->decoder->describe(arch, str_skip(buf_str(&bytes), at),
							    range->start + at, &operation);
		     at += operation.length)
			vec_push(&analysis->code, operation);
		done = range->end;
	}
	buf_free(&bytes);
	if (!bytes_left || analysis->code.len > FUNCTION_INSTRUCTIONS_MAX)
		return "function too large";
	return analysis->code.len && !elf_file_has_changed(file) ? NULL : "no code to read";
}

/* The address that a call always goes to, directly or through the GOT. Otherwise 0. */
static uint64_t call_target(const struct analysis *analysis, const struct operation *call)
{
	const struct pointers *pointers = analysis->typing->pointers;
	const struct effect *first = &call->effects[0];

	if (!first->sum.is_address)
		return 0;
	if (first->kind != EFFECT_LOAD)
		return first->sum.displacement;
	return pointers_is_fixed(pointers, first->sum.displacement)
		       ? pointers_at(pointers, first->sum.displacement)
		       : 0;
}

static struct type *find_callee(const struct analysis *analysis, const struct operation *call)
{
	const struct function_info *info = &analysis->info;
	uint64_t returns_to = call->address + call->length, target = call_target(analysis, call);
	size_t count = count_at_or_below(info->calls.at, info->calls.len, sizeof(struct call_site),
					 returns_to);

	if (count && info->calls.at[count - 1].return_address == returns_to)
		return info->calls.at[count - 1].callee;
	return target ? debug_function_type(analysis->typing->debug,
					    target + analysis->typing->shift)
		      : NULL;
}

/* Whether the instruction after the one with index @at may run next. */
static bool goes_on(const struct analysis *analysis, uint32_t at)
{
	const struct operation *operation = &analysis->code.at[at];

	return at + 1 < analysis->code.len &&
	       operation[1].address == operation->address + operation->length &&
	       operation->control < CONTROL_JUMP &&
	       !(analysis->callees[at] && analysis->callees[at]->never_returns);
}

/* Marks where @table leads, for as long as its entries read as a switch's or as addresses. */
static void mark_table(const struct analysis *analysis, uint8_t *marks, uint64_t table,
		       size_t *entries_left)
{
	const struct typing *typing = analysis->typing;
	int32_t distance;
	uint32_t at;

	for (uint64_t entry = table;
	     *entries_left && elf_file_read(typing->file, entry, &distance, sizeof(distance)) &&
	     (at = instruction_at(analysis, table + distance)) != NO_INSTRUCTION;
	     entry += sizeof(distance), --*entries_left)
		marks[at] |= STARTS_BLOCK | IS_IN_TABLE;
	for (uint64_t entry = table;
	     *entries_left && (at = instruction_at(analysis, pointers_at(typing->pointers,
									 entry))) != NO_INSTRUCTION;
	     entry += analysis->arch->word_size, --*entries_left)
		marks[at] |= STARTS_BLOCK | IS_IN_TABLE;
}

/* Any address that the function mentions may be a table for its computed jumps. */
static void mark_tables(const struct analysis *analysis, uint8_t *marks)
{
	size_t entries_left = TABLE_ENTRIES_MAX;
	struct idmap seen = { 0 };

	vec_foreach(operation, &analysis->code) {
		const struct sum *sum = operation->memory.form && operation->memory.sum.scale
						? &operation->memory.sum
						: &operation->effects[0].sum;
		uint64_t table = sum->displacement;
		bool is_mentioned = sum->is_address ? !operation->memory.form
						    : table >= analysis->typing->lowest_address;

		if (is_mentioned && operation->control != CONTROL_CALL &&
		    !idmap_put(&seen, table, marks))
			mark_table(analysis, marks, table, &entries_left);
	}
	idmap_clear(&seen, NULL);
}

static void mark_found_tables(const struct analysis *analysis, uint8_t *marks)
{
	size_t entries_left = TABLE_ENTRIES_MAX;
	struct jump_tables tables = { 0 };
	uint64_t done = 0;

	vec_foreach(range, &analysis->info.code) {
		if (range->start < done)
			continue;
		analysis->arch->decoder->find_tables(analysis->typing->file, *range, &tables);
		done = range->end;
	}
	vec_foreach(target, &tables.cases)
		if (instruction_at(analysis, *target) != NO_INSTRUCTION)
			marks[instruction_at(analysis, *target)] |= STARTS_BLOCK | IS_IN_TABLE;
	vec_foreach(table, &tables.addresses)
		mark_table(analysis, marks, *table, &entries_left);
	vec_free(&tables.cases);
	vec_free(&tables.addresses);
}

static void cut_blocks(struct analysis *analysis, uint8_t *marks)
{
	bool has_computed_jump = false;

	for (uint32_t at = 0; at < analysis->code.len; at++) {
		const struct operation *operation = &analysis->code.at[at];
		uint32_t target = jump_target(analysis, operation);
		bool is_gap = operation->control == CONTROL_PADDING && (marks[at] & STARTS_BLOCK);

		if (operation->control == CONTROL_CALL)
			analysis->callees[at] = find_callee(analysis, operation);
		if (target != NO_INSTRUCTION)
			marks[target] |= STARTS_BLOCK;
		if (!goes_on(analysis, at) || operation->control == CONTROL_BRANCH || is_gap)
			marks[at + 1] |= STARTS_BLOCK;
		has_computed_jump |= operation->control == CONTROL_COMPUTED_JUMP;
	}
	if (has_computed_jump && analysis->arch->decoder->find_tables)
		mark_found_tables(analysis, marks);
	else if (has_computed_jump)
		mark_tables(analysis, marks);
	for (uint32_t at = 0; at < analysis->code.len; at++) {
		if (!at || (marks[at] & STARTS_BLOCK))
			vec_push(&analysis->blocks, (struct block){ .first = at });
		analysis->block_of[at] = (uint32_t)analysis->blocks.len - 1;
		analysis->blocks.at[analysis->block_of[at]].end = at + 1;
	}
	vec_push(&analysis->blocks, (struct block){ 0 });
}

/* A computed jump after an epilogue is a call in place of a return. */
static bool leaves_function(const struct analysis *analysis, const struct block *block)
{
	const uint8_t sp = analysis->arch->sp;

	for (uint32_t at = block->end; at-- > block->first;) {
		const struct operation *operation = &analysis->code.at[at];

		if (operation->control == CONTROL_CALL)
			return false;
		for (size_t i = operation->effect_count; i--;)
			if (operation->effects[i].kind == EFFECT_SUM &&
			    operation->effects[i].reg == sp)
				return operation->effects[i].sum.displacement > 0;
	}
	return false;
}

static void link_block(struct analysis *analysis, struct block *block, bool *is_led_to)
{
	const struct operation *last = &analysis->code.at[block->end - 1];
	uint32_t target = jump_target(analysis, last);

	if (goes_on(analysis, block->end - 1))
		vec_push(&block->successors, analysis->block_of[block->end]);
	if (target != NO_INSTRUCTION)
		vec_push(&block->successors, analysis->block_of[target]);
	if (last->control == CONTROL_COMPUTED_JUMP && !leaves_function(analysis, block))
		vec_push(&block->successors, (uint32_t)analysis->blocks.len - 1);
	vec_foreach(successor, &block->successors)
		is_led_to[*successor] = true;
}

static bool is_padding(const struct analysis *analysis, const struct block *block)
{
	for (uint32_t at = block->first; at < block->end; at++)
		if (analysis->code.at[at].control != CONTROL_PADDING)
			return false;
	return true;
}

/*
 * Code that nothing leads to is reached by a computed jump or, where there is none, by an
 * exception. Padding that nothing leads to is never run, so it leads nowhere.
 */
static void link_blocks(struct analysis *analysis, const uint8_t *marks)
{
	uint32_t count = (uint32_t)analysis->blocks.len - 1;
	bool *is_led_to = mem_zarray(count + 1, sizeof(*is_led_to));
	struct block *blocks = analysis->blocks.at;

	is_led_to[analysis->entry] = true;
	for (uint32_t i = 0; i < count; i++)
		if (!is_padding(analysis, &blocks[i]))
			link_block(analysis, &blocks[i], is_led_to);
	for (uint32_t i = 0; i < count; i++) {
		bool is_in_table = marks[blocks[i].first] & IS_IN_TABLE;

		if (is_padding(analysis, &blocks[i])) {
			if (!is_led_to[i] && !is_in_table)
				continue;
			link_block(analysis, &blocks[i], is_led_to);
		}
		if (is_led_to[count] && (is_in_table || !is_led_to[i]))
			vec_push(&blocks[count].successors, i);
		else
			blocks[i].is_root = !is_led_to[i];
	}
	free(is_led_to);
}

/* Appends the blocks that @root leads to, each after all that it leads to itself. */
static void add_postorder(struct analysis *analysis, uint32_t root, uint32_t *next_successor)
{
	struct indexes path = { 0 };

	if (!next_successor[root]) {
		next_successor[root] = 1;
		vec_push(&path, root);
	}
	while (path.len) {
		uint32_t index = path.at[path.len - 1], successor;
		const struct indexes *successors = &analysis->blocks.at[index].successors;

		if (next_successor[index] > successors->len) {
			vec_push(&analysis->order, index);
			path.len--;
			continue;
		}
		successor = successors->at[next_successor[index]++ - 1];
		if (!next_successor[successor]) {
			next_successor[successor] = 1;
			vec_push(&path, successor);
		}
	}
	vec_free(&path);
}

static void order_blocks(struct analysis *analysis)
{
	/*
	 * For each block, 0 until it is met, and then one more than its successors that are done.
	 */
	uint32_t *next_successor = mem_zarray(analysis->blocks.len, sizeof(*next_successor));
	struct indexes *order = &analysis->order;

	add_postorder(analysis, analysis->entry, next_successor);
	for (uint32_t i = 0; i < analysis->blocks.len; i++)
		if (analysis->blocks.at[i].is_root)
			add_postorder(analysis, i, next_successor);
	for (size_t i = 0; i < order->len / 2; i++) {
		uint32_t early = order->at[i];

		order->at[i] = order->at[order->len - 1 - i];
		order->at[order->len - 1 - i] = early;
	}
	vec_foreach(index, order)
		vec_foreach(successor, &analysis->blocks.at[*index].successors)
			vec_push(&analysis->blocks.at[*successor].predecessors, *index);
	free(next_successor);
}

const char *graph_build(struct analysis *analysis)
{
	uint64_t entry_point = analysis->info.code.len ? analysis->info.code.at[0].start : 0;
	const char *obstacle = decode(analysis);
	uint32_t entry = instruction_at(analysis, entry_point);
	uint8_t *marks;

	if (obstacle || entry == NO_INSTRUCTION)
		return obstacle ? obstacle : "no code to read";
	marks = mem_zalloc(analysis->code.len + 1);
	analysis->callees = mem_zarray(analysis->code.len, sizeof(struct type *));
	analysis->block_of = mem_zarray(analysis->code.len, sizeof(*analysis->block_of));
	marks[entry] = STARTS_BLOCK;
	cut_blocks(analysis, marks);
	analysis->entry = analysis->block_of[entry];
	link_blocks(analysis, marks);
	order_blocks(analysis);
	free(marks);
	return NULL;
}
