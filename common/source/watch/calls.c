#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "calls.h"

enum flags_place { FLAGS_NONE, FLAGS_FOLLOW_PATH, FLAGS_IN_STRUCT, FLAGS_OF_CREAT };

struct call_kind {
	const char *name;
	enum watch_action action;
	bool has_directory; /* as its first argument, before the path */
	enum flags_place flags;
};

static const struct call_kind kinds[] = {
	{ "openat", WATCH_OPEN, true, FLAGS_FOLLOW_PATH },
	{ "open", WATCH_OPEN, false, FLAGS_FOLLOW_PATH },
	{ "openat2", WATCH_OPEN, true, FLAGS_IN_STRUCT },
	{ "creat", WATCH_OPEN, false, FLAGS_OF_CREAT },
	{ "execve", WATCH_EXEC_ERROR, false, FLAGS_NONE },
	{ "execveat", WATCH_EXEC_ERROR, true, FLAGS_NONE },
};

struct filter {
	struct sock_filter *at;
	size_t len, cap;
};

static const struct call_kind *kind_of(const struct arch *arch, uint64_t number,
				       unsigned int actions)
{
	const char *name = arch_syscall_name(arch, number);

	for (size_t i = 0; name && i < ARRAY_SIZE(kinds); i++)
		if (actions & ACTION_BIT(kinds[i].action) && !strcmp(name, kinds[i].name))
			return &kinds[i];
	return NULL;
}

static void add_step(struct filter *filter, uint16_t code, uint32_t operand)
{
	vec_push(filter, (struct sock_filter)BPF_STMT(code, operand));
}

/* Adds a test that skips the next @count steps unless the word last loaded is @value. */
static void add_test(struct filter *filter, uint32_t value, uint8_t count)
{
	vec_push(filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count));
}

/* The filter looks at no argument, so the kernel remembers which numbers it allows. */
static void add_calls_of(struct filter *filter, const struct arch *arch, unsigned int actions)
{
	for (uint32_t number = 0; arch && number < arch->syscall_count; number++) {
		if (!kind_of(arch, number, actions))
			continue;
		add_step(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch));
		add_test(filter, arch->syscalls.audit_arch, 3);
		add_step(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
		add_test(filter, number, 1);
		add_step(filter, BPF_RET | BPF_K, SECCOMP_RET_TRACE);
	}
}

/* Without the flag, kernels before 5.16 would slow the job with defences against speculation. */
static int install(const struct filter *filter)
{
	const struct sock_fprog program = { (unsigned short)filter->len, filter->at };

	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program))
		return -errno;
	return 0;
}

int calls_install_filter(unsigned int actions)
{
	struct filter filter = { 0 };
	int err;

	add_calls_of(&filter, arch_native(), actions);
	add_calls_of(&filter, arch_native()->sibling, actions);
	add_step(&filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	err = install(&filter);
	/* Without CAP_SYS_ADMIN, a process must first give up what set-uid programs would grant. */
	if (err == -EACCES && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		err = install(&filter);
	vec_free(&filter);
	return err;
}

struct path_call path_call_entered(const struct __ptrace_syscall_info *stop, unsigned int actions)
{
	const struct arch *arch = arch_native();
	struct path_call call = { 0 };

	if (arch->syscalls.audit_arch != stop->arch)
		arch = arch->sibling;
	if (!arch || stop->op != PTRACE_SYSCALL_INFO_SECCOMP)
		return call;
	call.kind = kind_of(arch, stop->seccomp.nr, actions);
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		call.arguments[i] =
			stop->seccomp.args[i] & UINT64_MAX >> (64 - 8 * arch->word_size);
	return call;
}

enum watch_action path_call_action(const struct path_call *call)
{
	return call->kind->action;
}

int path_call_directory(const struct path_call *call)
{
	return call->kind->has_directory ? (int)call->arguments[0] : AT_FDCWD;
}

static bool peek(pid_t tid, uint64_t address, void *to, size_t size)
{
	return process_vm_readv(tid, &(struct iovec){ to, size }, 1,
				&(struct iovec){ (void *)(uintptr_t)address, size }, 1,
				0) == (ssize_t)size;
}

/* Returns up to PATH_MAX bytes, or none if they cannot be read. The next page may not be mapped. */
static struct str peek_path(pid_t tid, uint64_t address, struct buf *path)
{
	char *text = buf_reserve(path, PATH_MAX);

	for (size_t len = 0, size; len < PATH_MAX; len += size) {
		size = MIN(PATH_MAX - len, PAGE_SIZE_MIN - (address + len) % PAGE_SIZE_MIN);
		if (!peek(tid, address + len, text + len, size))
			return STR("");
		if (memchr(text + len, '\0', size))
			return str_from(text);
	}
	return (struct str){ text, PATH_MAX };
}

void path_call_read(const struct path_call *call, pid_t tid, struct buf *path,
		    struct watch_event *event)
{
	const uint64_t *arguments = call->arguments + call->kind->has_directory;
	uint32_t flags;

	event->texts[WATCH_PATH] = peek_path(tid, arguments[0], path);
	if (call->kind->flags == FLAGS_OF_CREAT)
		event->open_flags = O_WRONLY;
	else if (call->kind->flags == FLAGS_FOLLOW_PATH)
		event->open_flags = (uint32_t)arguments[1];
	else if (call->kind->flags == FLAGS_IN_STRUCT &&
		 peek(tid, arguments[1], &flags, sizeof(flags)))
		event->open_flags = flags;
}
