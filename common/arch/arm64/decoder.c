/* The table of all that decodes AArch64. */
#include "internal.h"

static size_t find_start(const struct arch *arch, struct str code, size_t wanted)
{
	(void)arch;
	return wanted < code.len ? wanted - wanted % WORD_SIZE : code.len;
}

/* Of the locked transfers, only the atomics of LSE both load and store. */
static bool is_exclusive(struct str bytes)
{
	struct transfer transfer;

	return arm64_transfer(word_at(bytes, 0), &transfer) && transfer.is_locked &&
	       transfer.loads != transfer.stores;
}

const struct decoder arm64_decoder = {
	.hoists_variables = true,
	.disassemble = arm64_disassemble,
	.describe = arm64_describe,
	.find_start = find_start,
	.find_tables = arm64_find_tables,
	.access_before = arm64_access_before,
	.access_at = arm64_access_at,
	.faulting_access = arm64_faulting_access,
	.is_exclusive = is_exclusive,
};
