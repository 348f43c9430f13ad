/*
 * Copying generated code. A file shows the decoder every jump into a function. A copy shows it
 * those from the code nearby, or else has a list of them from the runtime.
 */
#include <sys/param.h>

#include <pi/ring/record-clock.h>
#include <pi/runtime/hotspot.h>

#include "copies.h"

enum {
	FUNCTION_SIZE_MAX = 4 << 20,
	COPIES_SIZE_MAX = 128 << 20,
	SURROUNDINGS = 16 << 10,
	SHORT_JUMP_REACH = 130,
	/* Each sample compares this much on either side with the process's code. */
	COMPARED_REACH = 2048,
	/* A change within this distance may be to the instructions that the sample is about. */
	DECISIVE_REACH = 32,
};

struct code_copy {
	pid_t pid;
	struct address_range extent;
	struct elf_file *file;
	uint64_t trusted_from; /* an earlier sample may have run other bytes */
};

bool sampled_function_find(struct sampled_function *sampled, uint64_t address)
{
	return hotspot_function_at(sampled->space, sampled->thread, address, &sampled->function) ||
	       generated_function_at(sampled->space, sampled->thread, address, &sampled->function);
}

static void free_copy(void *value)
{
	if (value)
		elf_file_close(((struct code_copy *)value)->file);
	free(value);
}

void code_copies_free(struct code_copies *copies)
{
	idmap_clear(&copies->copies, free_copy);
	copies->size = 0;
}

/* The function with as much around it as is mapped. */
static struct address_range range_to_copy(const struct generated_function *function,
					  struct remote *remote)
{
	struct address_range extent = function->extent;
	struct address_range range = { extent.start & -(uint64_t)PAGE_SIZE_MIN,
				       roundup(extent.end, PAGE_SIZE_MIN) };
	char byte;

	if (function->entrances)
		return (struct address_range){ function->constants, extent.end };
	while (extent.start - range.start < SURROUNDINGS &&
	       remote_read(remote, range.start - 1, &byte, 1))
		range.start -= PAGE_SIZE_MIN;
	while (range.end - extent.end < SURROUNDINGS && remote_read(remote, range.end, &byte, 1))
		range.end += PAGE_SIZE_MIN;
	return range;
}

static void add_function(struct symbols *symbols, struct address_range extent)
{
	symbols_add(symbols, &(struct symbol){ .address = extent.start,
					       .size = extent.end - extent.start,
					       .name = STR("generated"),
					       .is_code = true });
}

/* The decoder finds a short jump only in a function whose extent it has. */
static void add_neighbours(struct symbols *symbols, struct sampled_function beside, uint64_t start)
{
	for (uint64_t at = start; at - start < SHORT_JUMP_REACH; at++) {
		if (sampled_function_find(&beside, at)) {
			add_function(symbols, beside.function.extent);
			at = MAX(at, beside.function.extent.end - 1);
		}
	}
}

static struct elf_file *copy_function(const struct sampled_function *sampled,
				      const struct arch *arch, struct remote *remote)
{
	const struct generated_function *function = &sampled->function;
	struct address_range extent = function->extent, range = range_to_copy(function, remote);
	struct buf bytes = { 0 };
	struct elf_file *file;

	if (range.end - range.start > FUNCTION_SIZE_MAX ||
	    !remote_append(remote, range.start, range.end - range.start, &bytes)) {
		buf_free(&bytes);
		return NULL;
	}
	file = elf_file_of_code(arch->elf_machine, arch->word_size == sizeof(uint64_t), range.start,
				buf_str(&bytes), function->entrances, function->entrance_count);
	buf_free(&bytes);
	add_function(file->symbols, extent);
	if (!function->entrances) {
		add_neighbours(file->symbols, *sampled, extent.start - SHORT_JUMP_REACH);
		add_neighbours(file->symbols, *sampled, extent.end);
	}
	symbols_sort(file->symbols);
	return file;
}

/* Whether the code within @reach of @address differs from the copy. That of the dead does not. */
static bool has_changed(const struct code_copy *copy, struct remote *remote, uint64_t address,
			uint64_t reach)
{
	uint64_t start = address - MIN(reach, address - copy->extent.start);
	size_t size = MIN(address + reach, copy->extent.end) - start;
	char now[2 * COMPARED_REACH], then[2 * COMPARED_REACH];

	return remote_read(remote, start, now, size) &&
	       (elf_file_read(copy->file, start, then, size) != size ||
		memcmp(now, then, size) != 0);
}

struct elf_file *code_copy_of(struct code_copies *copies, const struct sampled_function *sampled,
			      pid_t pid, const struct arch *arch, uint64_t address)
{
	const struct address_range extent = sampled->function.extent;
	const uint64_t key = extent.start ^ (uint64_t)pid << 42;
	struct remote remote = runtime_remote(sampled->space, sampled->thread);
	struct code_copy *copy = idmap_get(&copies->copies, key);
	struct code_copy fresh = { pid, extent, NULL, 0 };

	if (copy && copy->pid == pid && copy->extent.end == extent.end) {
		struct record_clock clock;

		if (!has_changed(copy, &remote, address, COMPARED_REACH))
			return sampled->thread->time >= copy->trusted_from ? copy->file : NULL;
		clock = record_clock_new();
		fresh.trusted_from = has_changed(copy, &remote, address, DECISIVE_REACH)
					     ? record_clock_now(&clock)
					     : copy->trusted_from;
	}
	fresh.file = copy_function(sampled, arch, &remote);
	if (!fresh.file)
		return NULL;
	if (copies->size > COPIES_SIZE_MAX)
		code_copies_free(copies);
	copies->size += fresh.file->image.len;
	free_copy(idmap_put(&copies->copies, key, mem_dup(&fresh, sizeof(fresh))));
	return sampled->thread->time >= fresh.trusted_from ? fresh.file : NULL;
}
