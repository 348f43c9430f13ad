/* Analysing each function once, and keeping what its instructions touch. */
#include <elf.h>

#include <pi/elf/sections.h>

#include "analysis.h"

struct findings {
	const char *obstacle;	    /* why the function was not analysed, or NULL */
	VEC(struct touch) accesses; /* in order of address */
};

struct typing *typing_new(struct elf_file *file, struct debug *debug, uint64_t shift)
{
	struct typing *typing = mem_zalloc(sizeof(*typing));
	GElf_Ehdr header;

	*typing = (struct typing){ .file = file,
				   .arch = arch_of_file(file),
				   .debug = debug ? debug : debug_new_empty(),
				   .owns_debug = !debug,
				   .shift = shift,
				   .lowest_address = UINT64_MAX,
				   .pointers = pointers_read(file) };
	if (gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC && file->segments.len &&
	    typing->arch && !typing->arch->has_anchors)
		typing->lowest_address = file->segments.at[0].address;
	return typing;
}

static void free_findings(void *findings)
{
	vec_free(&((struct findings *)findings)->accesses);
	free(findings);
}

void typing_free(struct typing *typing)
{
	if (!typing)
		return;
	idmap_clear(&typing->functions, free_findings);
	pointers_free(typing->pointers);
	if (typing->owns_debug)
		debug_close(typing->debug);
	free(typing);
}

static void shift_range(struct address_range *range, uint64_t shift)
{
	*range = (struct address_range){ range->start - shift, range->end - shift };
}

static void describe_function(struct analysis *analysis, uint64_t address)
{
	uint64_t shift = analysis->typing->shift;

	debug_describe_function(analysis->typing->debug, address + shift,
				analysis->arch->decoder->hoists_variables, &analysis->info);
	vec_foreach(range, &analysis->info.code)
		shift_range(range, shift);
	vec_foreach(local, &analysis->info.locals)
		shift_range(&local->code, shift);
	vec_foreach(call, &analysis->info.calls)
		call->return_address -= shift;
}

static void analysis_free(struct analysis *analysis)
{
	vec_foreach(block, &analysis->blocks) {
		vec_free(&block->successors);
		vec_free(&block->predecessors);
	}
	function_info_free(&analysis->info);
	vec_free(&analysis->code);
	vec_free(&analysis->blocks);
	vec_free(&analysis->order);
	vec_free(&analysis->seeds);
	spans_free(&analysis->in_memory);
	free(analysis->callees);
	free(analysis->block_of);
	free(analysis->first_seed);
}

static void find_accesses(struct analysis *analysis, struct findings *findings, uint64_t function)
{
	struct touch *touches = mem_zarray(analysis->code.len, sizeof(*touches));
	size_t count = 0;

	seeds_gather(analysis);
	if (!flow_run(analysis, touches))
		findings->obstacle = "function too complex";
	vec_foreach(operation, &analysis->code)
		count += operation->memory.form != OPERAND_NONE;
	/* Touches point to each other, so they must not move. */
	vec_reserve(&findings->accesses, count + 1);
	vec_foreach(block, &analysis->blocks) {
		struct touch *first = &findings->accesses.at[findings->accesses.len], *end = first;

		for (uint32_t at = block->first; at < block->end; at++) {
			if (analysis->code.at[at].memory.form == OPERAND_NONE)
				continue;
			*end = touches[at];
			end->address = analysis->code.at[at].address;
			end->length = analysis->code.at[at].length;
			end++;
		}
		for (struct touch *touch = first; touch < end; touch++) {
			touch->function = function;
			touch->block = first;
			touch->block_length = (uint32_t)(end - first);
		}
		findings->accesses.len += end - first;
	}
	free(touches);
}

/* @known is the function's symbol if it is one that typing_knows(), and DWARF does not. */
static struct findings *analyse(struct typing *typing, uint64_t address, uint64_t id,
				const struct symbol *known)
{
	struct analysis analysis = { .typing = typing, .arch = typing->arch };
	struct findings *findings = mem_zalloc(sizeof(*findings));

	if (known)
		describe_known_function(&analysis, known);
	else
		describe_function(&analysis, address);
	findings->obstacle = graph_build(&analysis);
	if (!findings->obstacle)
		find_accesses(&analysis, findings, id);
	analysis_free(&analysis);
	return findings;
}

struct touch typing_touch(struct typing *typing, uint64_t address, const struct symbol *function)
{
	uint64_t id = debug_function_id(typing->debug, address + typing->shift);
	const struct symbol *known = !id && typing_knows(function) ? function : NULL;
	struct findings *findings;
	const struct touch *found;
	size_t count;

	if (!typing->arch || !typing->arch->decoder)
		return (struct touch){ .why = "no decoder for the code" };
	if (known)
		id = known->address;
	if (!id)
		return (struct touch){ .why = "no debug information" };
	findings = idmap_get(&typing->functions, id);
	if (!findings) {
		findings = analyse(typing, address, id, known);
		idmap_put(&typing->functions, id, findings);
	}
	if (findings->obstacle)
		return (struct touch){ .why = findings->obstacle };
	count = count_at_or_below(findings->accesses.at, findings->accesses.len, sizeof(*found),
				  address);
	found = count ? &findings->accesses.at[count - 1] : NULL;
	return found && address - found->address < found->length
		       ? *found
		       : (struct touch){ .why = "no memory access" };
}
