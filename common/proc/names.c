/* The kernel's numbers by name: terminals, scheduling policies and system calls. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include <pi/base/escape.h>
#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/proc/proc.h>

enum { PTS_MAJOR = 136 };

void put_tty(struct buf *out, uint32_t device)
{
	unsigned int major = device >> 8 & 0xfff,
		     minor = (device & 0xff) | (device >> 12 & 0xfff00);
	struct buf link = { 0 };
	char path[64];

	if (!device)
		return;
	if (major == PTS_MAJOR) {
		buf_add(out, STR("pts/"));
		put_uint(out, minor);
		return;
	}
	snprintf(path, sizeof(path), "/sys/dev/char/%u:%u", major, minor);
	put_text(out, str_basename(file_read_link(AT_FDCWD, path, &link) ? str_from(path)
									 : buf_str(&link)));
	buf_free(&link);
}

void put_device(struct buf *out, dev_t device)
{
	if (!device)
		return;
	put_uint(out, major(device));
	buf_add_char(out, ':');
	put_uint(out, minor(device));
}

void put_policy(struct buf *out, uint32_t policy)
{
	static const char *const names[] = { "other", "fifo", "rr",	  "batch",
					     NULL,    "idle", "deadline", "ext" };

	put_name_or_number(out, names, ARRAY_SIZE(names), policy);
}

void put_syscall_name(struct buf *out, const struct arch *arch, uint64_t number)
{
	if (arch_syscall_name(arch, number))
		buf_add_text(out, arch_syscall_name(arch, number));
	else
		put_uint(out, number);
}

void put_syscall_of(struct buf *out, struct str text, const struct arch *arch)
{
	uint64_t number;

	/* It may also say "running", or -1 for a thread that is blocked outside any call. */
	if (parse_uint(str_word(&text), &number))
		put_syscall_name(out, arch, number);
}

void put_syscall(struct buf *out, struct process *task)
{
	const struct arch *arch;

	if (process_arch(task, &arch))
		put_syscall_of(out, process_text(task, PROC_SYSCALL), arch);
}

void put_wchan(struct buf *out, struct process *task)
{
	struct str name = process_text(task, PROC_WCHAN);
	uint64_t unused;

	/*
	 * The kernel says 0 to one who may not know, too. Another look tells whether that is why.
	 */
	if (str_is(name, "0"))
		process_namespace(task, "pid", &unused);
	else
		put_text(out, name);
}
