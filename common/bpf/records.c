/* What the readers of records share, which takes no libbpf. */
#include <pi/bpf/probe.h>

bool process_is_running(struct process *process)
{
	const struct proc_stat *stat = process_stat(process);

	return stat && (!stat->is_exiting || process_memory_dir(process) != process->dir);
}

void put_record_path(struct buf *out, struct str names)
{
	size_t start = out->len;

	if (names.len == 1)
		buf_add_char(out, '/');
	for (names.len -= names.len > 0; names.len;) {
		const char *before = memrchr(names.ptr, '\0', --names.len);
		struct str name = str_between(before ? before + 1 : names.ptr, str_end(names));

		/* The root of a file system, where no mount of it leads. */
		if (str_is(name, "/")) {
			out->len = start;
			return;
		}
		buf_add_char(out, '/');
		buf_add(out, name);
		names.len -= name.len;
	}
}
