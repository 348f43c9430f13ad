/* Looking from inside a process's namespaces. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <pi/proc/proc.h>

struct visit {
	int namespace;
	void (*look)(void *context);
	void *context;
	bool has_entered;
};

/* In a thread of its own, because there may be no way back. */
static void *enter(void *context)
{
	struct visit *visit = context;

	visit->has_entered = !setns(visit->namespace, 0);
	if (visit->has_entered)
		visit->look(visit->context);
	return NULL;
}

bool process_enter(struct process *process, const char *kind, void (*look)(void *context),
		   void *context)
{
	struct visit visit = { .look = look, .context = context };
	struct stat ours, theirs;
	pthread_t thread;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/ns/%s", kind);
	visit.namespace = openat(process_memory_dir(process), path + strlen("/proc/self/"),
				 O_RDONLY | O_CLOEXEC);
	if (visit.namespace < 0) {
		process_check_error(process, -errno);
		return false;
	}
	visit.has_entered = !stat(path, &ours) && !fstat(visit.namespace, &theirs) &&
			    ours.st_ino == theirs.st_ino;
	if (visit.has_entered)
		look(context);
	else if (!pthread_create(&thread, NULL, enter, &visit))
		pthread_join(thread, NULL);
	close(visit.namespace);
	process->was_denied |= !visit.has_entered;
	return visit.has_entered;
}

static void read_host_name(void *name)
{
	struct utsname names;

	if (!uname(&names))
		buf_add_text(name, names.nodename);
}

/* Never from its /etc/hostname, which may be stale, false or a FIFO. */
bool process_host(struct process *process, struct buf *name)
{
	name->len = 0;
	return process_enter(process, "uts", read_host_name, name);
}
