/* Copying the objects that were seen to the directory of --keep. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/diag.h>
#include <pi/base/file.h>
#include <pi/space/keep.h>

enum { CHUNK_SIZE = 256 << 10 };
/* A target could map a sparse file of any size. */
#define OBJECT_SIZE_MAX (8ULL << 30)

static struct {
	const char *path; /* NULL unless keeping */
	int dir;
	int queue[2]; /* a pipe of pointers to files, which the copier closes */
	pthread_t copier;
	uint64_t without_id;
	char *first_without_id;
	uint64_t failures; /* the copier's, until it is joined */
	int first_error;
} keeping;

static int copy_contents(int to, const void *original)
{
	const struct elf_file *file = original;
	uint64_t size = elf_file_size(file);
	char *chunk = mem_resize(NULL, CHUNK_SIZE, 1);
	int err = size > OBJECT_SIZE_MAX ? -EFBIG : 0;

	for (uint64_t done = 0; done < size && !err; done += CHUNK_SIZE) {
		struct str part = { chunk, MIN(size - done, CHUNK_SIZE) };

		err = elf_file_read_at(file, done, chunk, part.len) ? file_write_all(to, part)
								    : -EIO;
	}
	free(chunk);
	return elf_file_has_changed(file) ? -ESTALE : err;
}

static int enter_directory(int parent, const char *name, int flags)
{
	int dir;

	if (mkdirat(parent, name, 0777) && errno != EEXIST)
		return -errno;
	dir = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
	return dir < 0 ? -errno : dir;
}

static int save(const struct elf_file *file)
{
	/* Others may read the copy only if they could the original. */
	bool is_public = file->fd < 0 || (file->as_opened.st_mode & S_IROTH);
	struct buf path = { 0 };
	char *branch, *name;
	struct stat kept;
	int dir, err;

	put_build_id_path(&path, &file->id);
	buf_text(&path);
	branch = path.data + strlen(BUILD_ID_TREE "/");
	name = strchrnul(branch, '/');
	*name++ = '\0';
	dir = enter_directory(keeping.dir, branch, O_NOFOLLOW);
	err = MIN(dir, 0);
	/* Stripping leaves the build id as it was, so of two copies the larger is the better. */
	if (!err && (fstatat(dir, name, &kept, 0) || (uint64_t)kept.st_size < elf_file_size(file)))
		err = file_publish(dir, name, is_public, copy_contents, file);
	if (dir >= 0)
		close(dir);
	buf_free(&path);
	return err;
}

static void *run_copier(void *unused)
{
	for (void *file; read(keeping.queue[0], &file, sizeof(file)) == sizeof(file);) {
		int err = file ? save(file) : -EMFILE;

		if (err && !keeping.failures++)
			keeping.first_error = err;
		elf_file_close(file);
	}
	return unused;
}

static int start_copier(void)
{
	sigset_t all, before;
	int err;

	if (pipe2(keeping.queue, O_CLOEXEC))
		return -errno;
	/* Signals are for the thread that waits for them. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = -pthread_create(&keeping.copier, NULL, run_copier, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

bool keep_begin(const char *directory)
{
	int top = enter_directory(AT_FDCWD, directory, 0), err;

	keeping.dir = top < 0 ? top : enter_directory(top, BUILD_ID_TREE, O_NOFOLLOW);
	if (top >= 0)
		close(top);
	err = MIN(keeping.dir, 0);
	if (!err)
		err = faccessat(keeping.dir, ".", W_OK, AT_EACCESS) ? -errno : start_copier();
	if (err)
		diag_error("cannot keep objects in %s: %s", directory, strerror(-err));
	else
		keeping.path = directory;
	return !err;
}

void keep_object(const struct elf_file *file, const char *path)
{
	void *copy;

	if (!keeping.path)
		return;
	if (file->id.len < 2) {
		if (!keeping.without_id++)
			keeping.first_without_id = str_dup(str_from(path));
		return;
	}
	copy = elf_file_reopen(file);
	file_write_all(keeping.queue[1], (struct str){ (const char *)&copy, sizeof(copy) });
}

void keep_end(void)
{
	if (!keeping.path)
		return;
	close(keeping.queue[1]);
	pthread_join(keeping.copier, NULL);
	close(keeping.queue[0]);
	close(keeping.dir);
	if (keeping.without_id)
		diag_skip("cannot keep %s%s, for want of a build id", keeping.first_without_id,
			  keeping.without_id > 1 ? " and others" : "");
	if (keeping.failures)
		diag_error("cannot keep %llu object%s in %s: %s",
			   (unsigned long long)keeping.failures, plural(keeping.failures),
			   keeping.path,
			   keeping.first_error == -ESTALE ? "it changed while being copied"
							  : strerror(-keeping.first_error));
	free(keeping.first_without_id);
	memset(&keeping, 0, sizeof(keeping));
}
