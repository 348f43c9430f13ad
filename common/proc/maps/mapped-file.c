#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/proc/mapped-file.h>
#include <pi/proc/maps.h>

static bool offer(int root, const char *path, bool (*accept)(int, void *), void *context)
{
	int fd = file_open_regular(root, path);

	if (fd < 0)
		return false;
	if (accept(fd, context))
		return true;
	close(fd);
	return false;
}

static bool offer_from_process(const struct mapped_file *file, struct process *process,
			       bool (*accept)(int, void *), void *context)
{
	int dir = process_memory_dir(process), root;
	char name[64], path[128];
	bool found;

	map_files_path(name, file->start, file->end);
	snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", dir, name);
	if (offer(AT_FDCWD, path, accept, context))
		return true;
	root = openat(dir, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	found = root >= 0 && offer(root, file->path, accept, context);
	if (root >= 0)
		close(root);
	snprintf(path, sizeof(path), "/proc/self/fd/%d/exe", dir);
	return found || offer(AT_FDCWD, path, accept, context);
}

bool mapped_file_find(const struct mapped_file *file, bool (*accept)(int fd, void *context),
		      void *context)
{
	struct process process = { 0 };
	bool found = file->pid && !process_open(&process, file->pid) &&
		     offer_from_process(file, &process, accept, context);

	process_free(&process);
	return found || offer(AT_FDCWD, file->path, accept, context);
}
