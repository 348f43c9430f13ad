/* A perf.data has no boot id, so whether it is of this boot must be told from other signs. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>

#include <pi/base/clock.h>
#include <pi/base/file.h>
#include <pi/base/number.h>

#include "internal.h"

static bool kernel_has_id(struct str id)
{
	struct buf notes = { 0 };
	bool has_it = !id.len || (!file_read(AT_FDCWD, "/sys/kernel/notes", &notes) &&
				  memmem(notes.data, notes.len, id.ptr, id.len));

	buf_free(&notes);
	return has_it;
}

bool recorded_in_this_boot(const struct perf_header *header)
{
	const struct build_id *id = recorded_build_id(header, STR(RECORDED_KERNEL));
	struct utsname system;

	return !uname(&system) && str_is(str_from(header->host), system.nodename) &&
	       str_is(str_from(header->release), system.release) &&
	       (!header->written_at || header->written_at > clock_to_wall(CLOCK_BOOTTIME)) &&
	       (!id || kernel_has_id(build_id_bytes(id)));
}

/* 0 if it is hidden. The symbol that perf chooses is near the top, and the whole list is dear. */
static uint64_t kernel_address_of(struct str symbol)
{
	FILE *list = fopen("/proc/kallsyms", "re");
	uint64_t address = 0;
	char text[1024];

	while (list && fgets(text, sizeof(text), list)) {
		struct str line = str_from(text), number = str_word(&line);

		str_word(&line);
		if (str_equal(str_word(&line), symbol) && parse_hex(number, &address))
			break;
	}
	if (list)
		fclose(list);
	return address;
}

bool running_kernel_is(struct str id, struct str symbol, uint64_t address)
{
	return address && kernel_has_id(id) && kernel_address_of(symbol) == address;
}

uint64_t start_ticks_if_older(pid_t pid, int64_t time)
{
	struct process process = { 0 };
	const struct proc_stat *stat = process_open(&process, pid) ? NULL : process_stat(&process);
	uint64_t ticks = stat && (!time || proc_start_time(stat) <= time) ? stat->start_ticks : 0;

	process_free(&process);
	return ticks;
}
