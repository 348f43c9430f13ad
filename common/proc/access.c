/* What /proc keeps from us, and why. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/base/number.h>
#include <pi/proc/proc.h>

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* Returns NULL if we have every capability that it takes. */
static const char *missing_capabilities(bool is_private)
{
	bool may_open = !is_private || has_capability(CAP_DAC_READ_SEARCH) ||
			has_capability(CAP_DAC_OVERRIDE);

	if (!has_capability(CAP_SYS_PTRACE))
		return may_open ? "CAP_SYS_PTRACE" : "CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
	return may_open ? NULL : "CAP_DAC_READ_SEARCH";
}

static bool is_in_user_namespace(void)
{
	struct buf map = { 0 };
	bool is_inside = !file_read(AT_FDCWD, "/proc/self/uid_map", &map) &&
			 !str_ends(str_trim(buf_str(&map)), " 4294967295");

	buf_free(&map);
	return is_inside;
}

const char *proc_missing_privilege(bool is_private)
{
	static const char *answers[2];
	const char **answer = &answers[is_private];

	if (!*answer)
		*answer = missing_capabilities(is_private);
	if (!*answer)
		*answer = is_in_user_namespace()
				  ? "CAP_SYS_PTRACE outside this user namespace"
				  : "the consent of a security module, such as SELinux";
	return *answer;
}

struct refusal proc_check_others(void)
{
	struct refusal refusal = { 0 };

	if (!missing_capabilities(true))
		return refusal;
	refusal_write(refusal.cause, "without %s only your own processes show all their details",
		      missing_capabilities(true));
	refusal_write(
		refusal.remedy, "run as root%s",
		has_capability(CAP_SYS_PTRACE) ? "" : ", in a container with --cap-add SYS_PTRACE");
	return refusal;
}

struct refusal proc_check_kallsyms(void)
{
	struct refusal refusal = { 0 };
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
	if (size <= 0) {
		refusal = refusal_of("there is no /proc/kallsyms",
				     "use a kernel with CONFIG_KALLSYMS");
	} else if (!address) {
		refusal_write(
			refusal.cause,
			"the kernel hides its addresses, and kernel.kptr_restrict is %" PRId64,
			restriction);
		refusal_write(refusal.remedy,
			      "run with CAP_SYSLOG, and with that setting at 1 or less");
	}
	if (fd >= 0)
		close(fd);
	buf_free(&text);
	return refusal;
}
