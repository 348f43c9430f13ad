/* What /proc keeps from us, and why. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <unistd.h>

#include <pi/file.h>
#include <pi/number.h>
#include <pi/proc.h>

void proc_explain_others(struct buf *out)
{
	struct buf status = { 0 };
	uint64_t effective = 0;
	struct str value;

	if (!file_read(AT_FDCWD, "/proc/self/status", &status) &&
	    proc_find_value(buf_str(&status), "CapEff", &value))
		parse_hex(str_trim(value), &effective);
	if (!(effective & 1ULL << CAP_SYS_PTRACE))
		buf_add_text(out,
			     "without CAP_SYS_PTRACE only your own processes show their details; "
			     "run as root, in a container with --cap-add SYS_PTRACE");
	buf_free(&status);
}

void proc_explain_kallsyms(struct buf *out)
{
	int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	int64_t restriction = 0;
	struct buf text = { 0 };
	uint64_t address = 0;
	ssize_t size;

	/* The first may be per-CPU variables, which are at 0 for everyone. */
	size = read(fd, buf_reserve(&text, 4096), 4096);
	for (struct str rest = { text.data, size > 0 ? (size_t)size : 0 }; rest.len && !address;) {
		struct str line = str_cut(&rest, '\n');

		parse_hex(str_word(&line), &address);
	}
	file_read_int("/proc/sys/kernel/kptr_restrict", &restriction);
	if (size <= 0)
		buf_add_text(out, "there is no /proc/kallsyms; use a kernel with CONFIG_KALLSYMS");
	else if (!address)
		buf_printf(out,
			   "the kernel hides its addresses, and kernel.kptr_restrict is %" PRId64
			   "; run with CAP_SYSLOG, and with that setting at 1 or less",
			   restriction);
	if (fd >= 0)
		close(fd);
	buf_free(&text);
}
