/*
 * Our half of a program's unwinding: its mappings, the rules that it lacks, and naming its frames.
 */
#include <pi/base/clock.h>
#include <pi/base/number.h>

#include "internal.h"

#define REREAD_NS (100 * NS_PER_MS)
/* What frame_number() gives for a frame in our own library. */
#define FRAME_IS_OURS (FRAME_TRUNCATED - 1)

static bool is_mere_data(const struct map *map, void *context)
{
	(void)context;
	return !map->inode && map->perms[2] != 'x';
}

void inbox_add_maps(struct inbox *inbox, struct str text)
{
	struct maps maps = { 0 };

	maps_parse_text(&maps, text);
	vec_foreach(map, &maps)
		str_strip_suffix(&map->name, " (deleted)");
	space_add_snapshot(&inbox->process.space, &maps, is_mere_data, NULL);
	maps_free(&maps);
	idmap_clear(&inbox->frame_by_address, NULL);
}

/* /proc is ahead of the records, so it may add to the code that we know, and never replace it. */
static bool is_no_new_code(const struct map *map, void *space)
{
	struct place first, last;

	space_locate(space, map->start, &first);
	space_locate(space, map->end - 1, &last);
	return map->perms[2] != 'x' || first.object || last.object;
}

/*
 * The library tells us only of what the loader maps. Returns whether it asked /proc for the rest.
 */
static bool look_for_generated_code(struct inbox *inbox)
{
	struct tracked *tracked = &inbox->process;
	int64_t now = clock_ns(CLOCK_MONOTONIC);
	struct process process = { 0 };
	struct maps maps = { 0 };

	if (!tracked->pid || tracked->has_ended || now - inbox->maps_read_at < REREAD_NS)
		return false;
	inbox->maps_read_at = now;
	if (!process_open(&process, tracked->pid) && process_stat(&process) &&
	    !maps_read(&maps, &process)) {
		tracked->start_ticks = process_stat(&process)->start_ticks;
		space_add_snapshot(&tracked->space, &maps, is_no_new_code, &tracked->space);
	}
	maps_free(&maps);
	process_free(&process);
	return true;
}

static uint32_t frame_number(struct inbox *inbox, uint64_t address)
{
	void *known = idmap_get(&inbox->frame_by_address, address);
	uint32_t number = FRAME_IS_OURS;
	struct buf text = { 0 };
	struct place place;

	if (known)
		return (uint32_t)((uintptr_t)known - 1);
	space_locate(&inbox->process.space, address, &place);
	if (place.is_code && !place.object && !inbox->process.start_ticks &&
	    look_for_generated_code(inbox))
		space_locate(&inbox->process.space, address, &place);
	if (!place.mapped || strcmp(place.mapped->path, inbox->setup->library) != 0) {
		put_code_location(&text, &inbox->process, &place, address);
		number = alloc_stacks_add_frame(&inbox->setup->stacks,
						text.len ? buf_str(&text) : STR("[unknown]"),
						place.object ? place.object->label.len : 0);
	}
	buf_free(&text);
	idmap_put(&inbox->frame_by_address, address, (void *)((uintptr_t)number + 1));
	return number;
}

uint32_t inbox_name_stack(struct inbox *inbox)
{
	uint32_t numbers[FRAMES_MAX + 1];
	size_t count = 0;

	vec_foreach(frame, &inbox->frames) {
		numbers[count] = frame_number(inbox, frame->address);
		count += numbers[count] != FRAME_IS_OURS;
	}
	if (inbox->frames.is_truncated)
		numbers[count++] = FRAME_TRUNCATED;
	return alloc_stacks_add(&inbox->setup->stacks, numbers, count);
}

/* Takes a free slot, or one of another epoch. If there is none, slots take turns to give way. */
static struct rule_slot *choose_slot(struct inbox *inbox, uint64_t address, uint64_t epoch)
{
	struct rule_slot *home = &inbox->channel->rules[rule_home(address)];

	for (struct rule_slot *slot = home; slot < home + RULE_PROBES; slot++) {
		uint64_t key = atomic_load_explicit(&slot->key, memory_order_relaxed);

		if (key == rule_key(address, epoch))
			return NULL;
		if (!key || rule_key(key, epoch) >> 48)
			return slot;
	}
	return home + inbox->setup->copies % RULE_PROBES;
}

/* Returns false if the frame is too large. */
static bool pack_rule(const struct simple_rule *simple, union frame_rule *rule)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
	*rule = (union frame_rule){ .top_offset = simple->cfa_offset,
				    .is_root = simple->is_root,
				    .is_based_on_fp = simple->is_based_on_fp,
				    .return_at = simple->return_at,
				    .fp_at = simple->fp_at };
#pragma GCC diagnostic pop
	return rule->top_offset == simple->cfa_offset && rule->return_at == simple->return_at &&
	       rule->fp_at == simple->fp_at;
}

static void supply_rule(struct inbox *inbox, uint64_t address, uint64_t epoch)
{
	struct rule_slot *slot = choose_slot(inbox, address, epoch);
	struct simple_rule simple;
	union frame_rule rule;
	struct place place;

	if (!slot)
		return;
	space_locate(&inbox->process.space, address, &place);
	if (!place.object || place.is_file_offset ||
	    !cfi_simple_rule(place.object->file, arch_native(), place.value, &simple))
		return;
	if (!pack_rule(&simple, &rule))
		return;
	atomic_store(&slot->key, 0);
	atomic_store(&slot->rule, rule.word);
	atomic_store(&slot->key, rule_key(address, epoch));
}

void inbox_unwind(struct inbox *inbox, const struct stack_remainder *remainder, struct str bytes)
{
	const struct stack_copy stack = { .start = remainder->sp, .bytes = bytes };
	const struct arch *arch = arch_native();
	struct backtrace *frames = &inbox->frames;
	struct registers registers;

	for (bool is_retry = false;; is_retry = true) {
		frames->len = remainder->frame_count;
		registers_init(&registers, arch);
		register_set(&registers, arch->ip, remainder->ip);
		register_set(&registers, arch->sp, remainder->sp);
		register_set(&registers, arch->fp, remainder->fp);
		unwind(frames, &(struct unwind_subject){ NULL, &inbox->process, NULL }, &registers,
		       &stack, UNWIND_AUTO, FRAMES_MAX);
		if (is_retry || !frames->is_truncated || !look_for_generated_code(inbox))
			break;
	}
	for (size_t i = remainder->frame_count; i < frames->len; i++)
		supply_rule(inbox, frames->at[i].address, remainder->epoch);
}
