/* The life of the process: its start, forks, execs, unloading of code, and exit. */
#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "internal.h"

/* What glibc's pthread_atfork() calls. That itself is only in a static archive. */
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			     void *object) __attribute__((weak));

static void before_fork(void)
{
	struct thread *thread = thread_self();

	if (!thread || !(settings[SETTING_WANTS] & WANTS_FORKS))
		return;
	thread->fork_id = thread_random(thread) | 1;
	RECORD(RECORD_FORK, thread->fork_id);
}

static void after_fork_in_parent(void)
{
	struct thread *thread = thread_self();

	if (thread)
		thread->fork_id = 0;
}

static void open_early(void)
{
	channel_get();
}

__attribute__((constructor)) static void at_start(void)
{
	allocator_find();
	open_early();
	if (__register_atfork)
		__register_atfork(before_fork, after_fork_in_parent, open_early, NULL);
}

/* libstdc++ keeps a pool for exceptions, which would look like a leak in every C++ program. */
__attribute__((destructor)) static void at_exit(void)
{
	any_function *release_pool = find_next("_ZN9__gnu_cxx9__freeresEv").function;

	if (release_pool && channel_get())
		release_pool();
}

/* dlopen() has no hook, since the loader would search by our run path instead of its caller's. */
HOOK int dlclose(void *handle)
{
	int result = NEXT(dlclose)(handle);

	stacks_forget();
	operators_forget();
	return result;
}

static char *append(char *to, const char *text, size_t length)
{
	memcpy(to, text, length);
	to[length] = '\0';
	return to + length + 1;
}

/* Tells procinspect what is about to run, so that it can say if that cannot be observed. */
static void announce(const char *name, bool searches, char *const *environment, bool replaces_us)
{
	enum { DIRECTORY_MAX = 1024 };
	const char *path = searches ? environment_get(environ, "PATH") : NULL;
	size_t name_length = strnlen(name, PATH_MAX),
	       path_length = path ? strnlen(path, PATH_MAX) : 0;
	size_t words = 1 + howmany(DIRECTORY_MAX + path_length + name_length + 2, sizeof(uint64_t));
	struct channel *channel = channel_get();
	struct draft draft =
		channel ? draft_begin(channel, RECORD_EXEC, words) : (struct draft){ 0 };
	char *text;

	if (!draft.words)
		return;
	draft.words[0] =
		(replaces_us && channel_is_ours() ? EXEC_REPLACES_US : 0) |
		(environment_keeps_library(environment) && reader_is_in_reach() ? EXEC_KEEPS_LIBRARY
										: 0);
	text = (char *)(draft.words + 1);
	if (SYSCALL(SYS_getcwd, text, (long)DIRECTORY_MAX) < 0)
		*text = '\0';
	append(append(text + strlen(text) + 1, path ? path : "", path_length), name, name_length);
	draft_commit(draft);
}

/* Announces @path in the directory @fd, or if @path is empty the file @fd itself. */
static void announce_at(int fd, const char *path, char *const *environment)
{
	enum { PART_MAX = 512 };
	static const char descriptors[] = "/proc/self/fd/";
	char name[2 * PART_MAX], link[sizeof(descriptors) + 10] = { 0 };
	char *start = link + sizeof(link) - 1;
	unsigned int rest = fd;
	long length;

	do
		*--start = (char)('0' + rest % 10);
	while (rest /= 10);
	start = memcpy(start - (sizeof(descriptors) - 1), descriptors, sizeof(descriptors) - 1);
	length = SYSCALL(SYS_readlinkat, (long)AT_FDCWD, start, name, (long)PART_MAX);
	if (length < 0 || length == PART_MAX)
		length = append(name, start, strlen(start)) - name - 1;
	if (*path)
		name[length++] = '/';
	append(name + length, path, strnlen(path, PART_MAX - 1));
	announce(name, false, environment, true);
}

static int exec_failed(int result)
{
	if (channel_is_ours())
		record(RECORD_EXEC_FAILED, NULL, 0);
	return result;
}

static int execute(const char *name, bool searches, char *const *argv, char *const *environment)
{
	announce(name, searches, environment, true);
	return exec_failed((searches ? NEXT(execvpe) : NEXT(execve))(name, argv, environment));
}

HOOK int execve(const char *path, char *const argv[], char *const environment[])
{
	return execute(path, false, argv, environment);
}

HOOK int execv(const char *path, char *const argv[])
{
	return execute(path, false, argv, environ);
}

HOOK int execvpe(const char *name, char *const argv[], char *const environment[])
{
	return execute(name, true, argv, environment);
}

HOOK int execvp(const char *name, char *const argv[])
{
	return execute(name, true, argv, environ);
}

HOOK int fexecve(int fd, char *const argv[], char *const environment[])
{
	announce_at(fd, "", environment);
	return exec_failed(NEXT(fexecve)(fd, argv, environment));
}

#if !__GLIBC_PREREQ(2, 34)
int execveat(int directory, const char *path, char *const argv[], char *const environment[],
	     int flags);
#endif

/* An older glibc has no such function to pass the call on to. */
HOOK int execveat(int directory, const char *path, char *const argv[], char *const environment[],
		  int flags)
{
	__typeof__(execveat) *original = NEXT(execveat);

	if (directory == AT_FDCWD || *path == '/')
		announce(path, false, environment, true);
	else
		announce_at(directory, path, environment);
	return exec_failed(original ? original(directory, path, argv, environment, flags)
				    : (int)syscall(SYS_execveat, (long)directory, path, argv,
						   environment, (long)flags));
}

enum list_form { LIST_PLAIN, LIST_SEARCHES, LIST_HAS_ENVIRONMENT };

static int execute_list(const char *name, enum list_form form, const char *first, va_list *rest)
{
	size_t count = 1;
	va_list counted;
	char **argv;

	va_copy(counted, *rest);
	for (const char *word = first; word; word = va_arg(counted, char *))
		count++;
	va_end(counted);
	argv = alloca(count * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		argv[i] = va_arg(*rest, char *);
	return execute(name, form == LIST_SEARCHES, argv,
		       form == LIST_HAS_ENVIRONMENT ? va_arg(*rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(function, form) \
	HOOK int function(const char *name, const char *first, ...) \
	{ \
		va_list rest; \
		int result; \
		va_start(rest, first); \
		result = execute_list(name, form, first, &rest); \
		va_end(rest); \
		return result; \
	}

DEFINE_EXEC_LIST(execl, LIST_PLAIN)
DEFINE_EXEC_LIST(execlp, LIST_SEARCHES)
DEFINE_EXEC_LIST(execle, LIST_HAS_ENVIRONMENT)

#define DEFINE_SPAWN(function, searches) \
	HOOK int function(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions, \
			  const posix_spawnattr_t *attributes, char *const argv[], \
			  char *const environment[]) \
	{ \
		announce(name, searches, environment, false); \
		return NEXT(function)(pid, name, actions, attributes, argv, environment); \
	}

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)

/* The C library starts the shell for these two by an inner call, which no hook sees. */
HOOK int system(const char *command)
{
	announce(_PATH_BSHELL, false, environ, false);
	return NEXT(system)(command);
}

HOOK FILE *popen(const char *command, const char *mode)
{
	announce(_PATH_BSHELL, false, environ, false);
	return NEXT(popen)(command, mode);
}
