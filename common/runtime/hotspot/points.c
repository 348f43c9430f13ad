/*
 * Which inlined methods an instruction belongs to. The compilers record that only at points: calls,
 * safepoint polls and traps. The next point in memory may be of quite another method. So we follow
 * the flow of control to the nearest point on either side, and give only what those two agree on. A
 * branch to a trap counts as that trap's point, and hot code is full of those.
 */
#include <pi/base/spans.h>

#include "internal.h"

enum { SIDE_PATH_MAX = 16, SEARCH_MAX = 4096 };

/* Instructions refer to each other by their index plus one, so that 0 is none. */
struct instruction {
	uint64_t address;
	uint32_t target;		    /* of a branch or a jump */
	uint32_t first_source, next_source; /* the list of those that have it as their target */
	uint32_t scope;			    /* if it stands for a point */
	uint32_t visit;			    /* the last search that reached it */
	uint8_t control;		    /* an enum control */
	bool is_poll;
};

struct flow_graph {
	struct instruction *at;
	size_t len, cap;
	uint32_t searches;
	struct idmap scopes; /* those that have been deduced, plus one, by address */
};

/* What a search in one direction finds. */
struct reach {
	const struct instruction *nearest; /* with a scope, or where the method starts or ends */
	size_t effort;			   /* the instructions that were nearer */
};

static size_t count_before(const struct nmethod *nmethod, uint64_t address)
{
	return count_at_or_below(nmethod->points.at, nmethod->points.len, sizeof(struct point),
				 address - 1);
}

uint32_t scope_of_point(const struct nmethod *nmethod, uint64_t address)
{
	size_t i = count_before(nmethod, address);

	return i < nmethod->points.len && nmethod->points.at[i].address == address
		       ? nmethod->points.at[i].scope
		       : 0;
}

static uint32_t number_holding(const struct flow_graph *graph, uint64_t address)
{
	return (uint32_t)count_at_or_below(graph->at, graph->len, sizeof(*graph->at), address);
}

/* The instruction that starts at @address, or 0. */
static uint32_t number_at(const struct flow_graph *graph, uint64_t address)
{
	uint32_t number = number_holding(graph, address);

	return number && graph->at[number - 1].address == address ? number : 0;
}

static bool goes_on(const struct instruction *instruction)
{
	return instruction->control <= CONTROL_BRANCH;
}

/* The scope of the call that the code from instruction @number runs straight into, or 0. */
static uint32_t scope_of_side_path(const struct flow_graph *graph, uint32_t number)
{
	for (size_t i = number; i && i <= graph->len && i < number + SIDE_PATH_MAX; i++)
		if (graph->at[i - 1].control >= CONTROL_CALL)
			return graph->at[i - 1].control == CONTROL_CALL ? graph->at[i - 1].scope
									: 0;
	return 0;
}

static void link_instruction(struct flow_graph *graph, const struct nmethod *nmethod, size_t index,
			     uint64_t target)
{
	struct instruction *instruction = &graph->at[index];
	uint32_t trap =
		number_at(graph, (uintptr_t)idmap_get(&nmethod->null_checks, instruction->address));

	instruction->target = number_at(graph, target);
	if (instruction->target) {
		instruction->next_source = graph->at[instruction->target - 1].first_source;
		graph->at[instruction->target - 1].first_source = (uint32_t)index + 1;
	}
	if (!instruction->scope)
		instruction->scope = scope_of_side_path(
			graph, instruction->control == CONTROL_BRANCH ? instruction->target : trap);
}

/* A call's point is at its end, and any other point at the start of its instruction. */
static struct flow_graph *graph_of(struct jvm *jvm, struct blob *blob, const struct arch *arch)
{
	const struct nmethod *nmethod = blob->nmethod;
	struct flow_graph *graph = mem_zalloc(sizeof(*graph));
	struct operation operation;
	VEC(uint64_t) targets = { 0 };
	bool follows_call = false;

	for (uint64_t at = blob->code.start;
	     at < nmethod->stubs && blob_operation(jvm, blob, arch, at, &operation);
	     at += operation.length) {
		bool is_call = operation.control == CONTROL_CALL;
		uint32_t scope = is_call	? scope_of_point(nmethod, at + operation.length)
				 : follows_call ? 0
						: scope_of_point(nmethod, at);

		vec_push(graph, (struct instruction){ .address = at,
						      .scope = scope,
						      .control = operation.control,
						      .is_poll = scope && !is_call });
		vec_push(&targets, operation.target);
		follows_call = is_call;
	}
	for (size_t i = 0; i < targets.len; i++)
		link_instruction(graph, nmethod, i, targets.at[i]);
	vec_free(&targets);
	jvm->cached_bytes += graph->cap * sizeof(*graph->at);
	return graph;
}

void flow_graph_free(struct flow_graph *graph)
{
	if (!graph)
		return;
	idmap_clear(&graph->scopes, NULL);
	vec_free(graph);
	free(graph);
}

struct queue_of_numbers {
	uint32_t at[SEARCH_MAX];
	size_t len;
};

static void visit(struct flow_graph *graph, struct queue_of_numbers *queue, uint32_t number)
{
	if (!number || number > graph->len || queue->len == SEARCH_MAX ||
	    graph->at[number - 1].visit == graph->searches)
		return;
	graph->at[number - 1].visit = graph->searches;
	queue->at[queue->len++] = number;
}

/* Visits all that can be reached from instruction @start without passing a point. */
static struct reach search(struct flow_graph *graph, uint32_t start, bool is_backwards)
{
	struct queue_of_numbers queue;
	struct reach reach = { 0 };

	queue.len = 0;
	graph->searches++;
	visit(graph, &queue, start);
	for (size_t i = 0; i < queue.len; i++) {
		uint32_t number = queue.at[i];
		const struct instruction *here = &graph->at[number - 1];
		bool is_edge = is_backwards ? number == 1 : here->control == CONTROL_END;

		if (here->scope || is_edge) {
			reach = reach.nearest ? reach : (struct reach){ here, i };
		} else if (is_backwards) {
			visit(graph, &queue, goes_on(here - 1) ? number - 1 : 0);
			for (uint32_t source = here->first_source; source;
			     source = graph->at[source - 1].next_source)
				visit(graph, &queue, source);
		} else {
			visit(graph, &queue, goes_on(here) ? number + 1 : 0);
			visit(graph, &queue, here->target);
		}
	}
	return reach;
}

/* Lists the active methods, innermost first. Returns how many. */
static size_t list_scopes(const struct jvm *jvm, const struct nmethod *nmethod, uint32_t scope,
			  struct scope_record *records)
{
	size_t count = 0;

	for (; scope && count < INLINE_DEPTH_MAX; scope = records[count++].caller)
		records[count] = scope_at(jvm, nmethod, scope);
	return count;
}

/* The innermost scope of @near that is the same call of the same method as one of @far. */
static uint32_t common_scope(const struct jvm *jvm, const struct nmethod *nmethod, uint32_t near,
			     uint32_t far)
{
	struct scope_record ours[INLINE_DEPTH_MAX], theirs[INLINE_DEPTH_MAX];
	size_t i = list_scopes(jvm, nmethod, near, ours),
	       j = list_scopes(jvm, nmethod, far, theirs);

	for (; i > 1 && j > 1; i--, j--)
		if (ours[i - 1].bci != theirs[j - 1].bci ||
		    ours[i - 2].method != theirs[j - 2].method)
			break;
	return i > 1 ? ours[i - 2].caller : near;
}

static uint32_t deduce_scope(const struct jvm *jvm, const struct nmethod *nmethod, uint32_t number)
{
	struct reach before = search(nmethod->graph, number, true);
	struct reach after = search(nmethod->graph, number, false);
	uint32_t passed = before.nearest ? before.nearest->scope : 0;
	uint32_t coming = after.nearest ? after.nearest->scope : 0;

	/* A path from a poll back to itself is the body of that poll's loop. */
	if (passed && before.nearest->is_poll && before.nearest->visit == nmethod->graph->searches)
		return passed;
	if (coming && (!passed || after.effort <= before.effort))
		return common_scope(jvm, nmethod, coming, passed);
	return common_scope(jvm, nmethod, passed, coming);
}

uint32_t scope_of_address(struct jvm *jvm, struct blob *blob, const struct arch *arch,
			  uint64_t address)
{
	struct nmethod *nmethod = blob->nmethod;
	uint32_t scope = scope_of_point(nmethod, address);
	size_t next;
	uintptr_t known;

	if (scope || !nmethod->points.len || address >= nmethod->stubs)
		return scope;
	/* Each point then stands for all instructions since the one before. */
	if (jvm->records_all_points) {
		next = count_before(nmethod, address);
		return next < nmethod->points.len ? nmethod->points.at[next].scope : 0;
	}
	if (!nmethod->graph)
		nmethod->graph = graph_of(jvm, blob, arch);
	known = (uintptr_t)idmap_get(&nmethod->graph->scopes, address);
	if (!known) {
		known = deduce_scope(jvm, nmethod, number_holding(nmethod->graph, address)) + 1ULL;
		idmap_put(&nmethod->graph->scopes, address, (void *)known);
		jvm->cached_bytes += 2 * sizeof(struct idmap_slot);
	}
	return (uint32_t)(known - 1);
}
