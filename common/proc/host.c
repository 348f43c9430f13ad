/* A process's host name. Never from its /etc/hostname, which may be stale, false or a FIFO. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <pi/proc.h>

struct visit {
	int namespace;
	bool succeeded;
	struct utsname names;
};

/* In a thread of its own, because there may be no way back. */
static void *visit_namespace(void *context)
{
	struct visit *visit = context;

	visit->succeeded = !setns(visit->namespace, CLONE_NEWUTS) && !uname(&visit->names);
	return NULL;
}

bool process_host(struct process *process, struct buf *name)
{
	struct visit visit = { .namespace = openat(process_memory_dir(process), "ns/uts",
						   O_RDONLY | O_CLOEXEC) };
	struct stat ours, theirs;
	pthread_t thread;

	name->len = 0;
	if (visit.namespace < 0)
		return false;
	if (!stat("/proc/self/ns/uts", &ours) && !fstat(visit.namespace, &theirs) &&
	    ours.st_ino == theirs.st_ino)
		visit.succeeded = !uname(&visit.names);
	else if (!pthread_create(&thread, NULL, visit_namespace, &visit))
		pthread_join(thread, NULL);
	close(visit.namespace);
	if (visit.succeeded)
		buf_add_text(name, visit.names.nodename);
	return visit.succeeded;
}
