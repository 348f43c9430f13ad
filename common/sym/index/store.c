/*
 * Where indexes are kept, and which of them may be believed. Any file can claim a build id, so an
 * index is tied to the contents of its files: DIRECTORY/index/BUILD-ID/DIGESTS.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sha2.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/file.h>
#include <pi/base/number.h>

#include "format.h"

enum { CHUNK_SIZE = 128 << 10, NAME_BYTES = 8 };
/* A target could map a sparse file of any size. */
#define SOURCE_SIZE_MAX (16ULL << 30)
#define CHECKED_FROM offsetof(struct header, sources)

char *index_cache_directory(void)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	struct buf path = { 0 };

	if (cache && cache[0] == '/')
		buf_printf(&path, "%s/procinspect", cache);
	else if (home && home[0])
		buf_printf(&path, "%s/.cache/procinspect", home);
	return path.data;
}

/* The directory for all that claim one build id. Objects with none go by their size. */
static void put_shelf(struct buf *path, const char *directory, const struct index_sources *sources)
{
	const struct elf_file *object = sources->files[SOURCE_OBJECT];

	buf_printf(path, "%s/index/", directory);
	put_hex_bytes(path, sources->id.bytes, sources->id.len);
	if (!sources->id.len) {
		buf_add_text(path, "size-");
		put_uint(path, object ? elf_file_size(object) : 0);
	}
}

static DIR *open_shelf(const char *directory, const struct index_sources *sources)
{
	struct buf path = { 0 };
	DIR *shelf;

	put_shelf(&path, directory, sources);
	shelf = opendir(buf_text(&path));
	buf_free(&path);
	return shelf;
}

bool index_may_be_in(const char *directory, const struct index_sources *sources)
{
	DIR *shelf = open_shelf(directory, sources);

	return shelf && !closedir(shelf);
}

/* Gives @take the bytes of @fd from @offset to @end, a few at a time. */
static bool read_through(int fd, uint64_t offset, uint64_t end,
			 void (*take)(struct str bytes, void *context), void *context)
{
	char *chunk = mem_resize(NULL, CHUNK_SIZE, 1);

	for (size_t size; (size = MIN(end - offset, CHUNK_SIZE)); offset += size) {
		if (!file_read_at(fd, chunk, size, offset))
			break;
		take((struct str){ chunk, size }, context);
	}
	free(chunk);
	return offset == end;
}

static void add_to_digest(struct str bytes, void *state)
{
	SHA512Update(state, (const uint8_t *)bytes.ptr, bytes.len);
}

static void add_to_checksum(struct str bytes, void *checksum)
{
	*(uint32_t *)checksum = libdeflate_crc32(*(uint32_t *)checksum, bytes.ptr, bytes.len);
}

static struct identity identity_of(const struct elf_file *file)
{
	const struct stat *info = &file->as_opened;

	return (struct identity){ info->st_dev, info->st_ino, info->st_size,
				  timespec_ns(info->st_mtim), timespec_ns(info->st_ctim) };
}

static bool has_identity(const struct elf_file *file, struct identity identity)
{
	struct identity own = identity_of(file);

	return !memcmp(&own, &identity, sizeof(own));
}

/* Works out the digest of a @source that is there. Fails if it cannot be read, or has changed. */
static bool find_digest(struct index_sources *sources, enum index_source source)
{
	const struct elf_file *file = sources->files[source];
	uint8_t whole[SHA512_DIGEST_LENGTH];
	SHA2_CTX state;

	for (enum index_source other = 0; other < INDEX_SOURCES; other++) {
		if (sources->files[other] && sources->has_digest[other] &&
		    has_identity(file, identity_of(sources->files[other]))) {
			sources->digests[source] = sources->digests[other];
			return sources->has_digest[source] = true;
		}
	}
	SHA512Init(&state);
	if (elf_file_size(file) > SOURCE_SIZE_MAX ||
	    !read_through(file->fd, 0, elf_file_size(file), add_to_digest, &state) ||
	    elf_file_has_changed(file))
		return false;
	SHA512Final(whole, &state);
	memcpy(&sources->digests[source], whole, sizeof(struct digest));
	return sources->has_digest[source] = true;
}

enum fit { FIT_NONE, FIT_FURTHER_FILES, FIT_EXACT };

static enum fit fit_of(const struct header *header, struct index_sources *sources)
{
	enum fit fit = FIT_EXACT;

	if (memcmp(header->magic, INDEX_MAGIC, sizeof(header->magic)) != 0 ||
	    header->id.len > BUILD_ID_MAX || !build_id_equal(&header->id, &sources->id))
		return FIT_NONE;
	for (enum index_source source = 0; source < INDEX_SOURCES; source++) {
		const struct source_mark *mark = &header->sources[source];
		const struct elf_file *file = sources->files[source];

		if (!file && mark->identity.size)
			fit = FIT_FURTHER_FILES;
		if (file && !has_identity(file, mark->identity) &&
		    (elf_file_size(file) != mark->identity.size || !find_digest(sources, source) ||
		     memcmp(&sources->digests[source], &mark->digest, sizeof(mark->digest)) != 0))
			return FIT_NONE;
	}
	return fit;
}

static bool is_trusted(const struct stat *info)
{
	return (info->st_uid == geteuid() || !info->st_uid) &&
	       !(info->st_mode & (S_IWGRP | S_IWOTH));
}

/* The checksum is read and not mapped, so that only what is searched takes our memory. */
static struct index *map_if_whole(int fd, const struct header *header, size_t size)
{
	uint32_t checksum = 0;
	struct index *index;
	void *bytes;

	if (!read_through(fd, CHECKED_FROM, size, add_to_checksum, &checksum) ||
	    checksum != header->checksum)
		return NULL;
	bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return NULL;
	index = index_of_bytes((struct str){ bytes, size });
	if (index)
		index->mapping = (struct str){ bytes, size };
	else
		munmap(bytes, size);
	return index;
}

/* Opens the index @name if it is sound and fits at least as well as @fit, which is then updated. */
static struct index *open_if_fit(DIR *shelf, const char *name, struct index_sources *sources,
				 enum fit *fit)
{
	int fd = name[0] == '.' ? -1 : file_open_regular(dirfd(shelf), name);
	struct index *index = NULL;
	enum fit least = *fit;
	struct header header;
	struct stat info;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &info) && is_trusted(&info) &&
	    file_read_at(fd, &header, sizeof(header), 0) &&
	    (*fit = fit_of(&header, sources)) >= least)
		index = map_if_whole(fd, &header, info.st_size);
	close(fd);
	return index;
}

struct index *index_find(const char *directory, struct index_sources *sources, bool stands_in)
{
	DIR *shelf = open_shelf(directory, sources);
	struct index *best = NULL;
	bool is_exact = false;
	size_t count = 0;

	if (!shelf)
		return NULL;
	for (const struct dirent *entry; !is_exact && (entry = readdir(shelf));) {
		enum fit fit = stands_in ? FIT_FURTHER_FILES : FIT_EXACT;
		struct index *index = open_if_fit(shelf, entry->d_name, sources, &fit);

		if (!index)
			continue;
		index_close(best);
		best = index;
		is_exact = fit == FIT_EXACT;
		count++;
	}
	closedir(shelf);
	if (is_exact || count == 1)
		return best;
	index_close(best);
	return NULL;
}

/* A name has a few bytes of each digest. Only the first @count are taken to be there. */
static const char *name_for(struct buf *name, const struct header *header, size_t count)
{
	static const struct digest none;

	name->len = 0;
	for (size_t i = 0; i < INDEX_SOURCES; i++)
		put_hex_bytes(name, (i < count ? &header->sources[i].digest : &none)->bytes,
			      NAME_BYTES);
	return buf_text(name);
}

static int write_bytes(int fd, const void *bytes)
{
	return file_write_all(fd, buf_str(bytes));
}

/* An index from before the object had debug files would be a rival of the new one. */
static int shelve(int shelf, const struct buf *bytes, bool is_public)
{
	const struct header *header = (const void *)bytes->data;
	struct buf name = { 0 };
	int err;

	unlinkat(shelf, name_for(&name, header, SOURCE_OBJECT + 1), 0);
	err = file_publish(shelf, name_for(&name, header, INDEX_SOURCES), is_public, write_bytes,
			   bytes);
	buf_free(&name);
	return err;
}

int index_save(const char *directory, bool is_shared, struct index_sources *sources,
	       struct buf *bytes)
{
	struct header *header = (void *)bytes->data;
	struct buf path = { 0 };
	bool is_public = true;
	int shelf, err;

	for (enum index_source source = 0; source < INDEX_SOURCES; source++) {
		const struct elf_file *file = sources->files[source];

		if (!file)
			continue;
		if (!find_digest(sources, source))
			return elf_file_size(file) > SOURCE_SIZE_MAX ? -EFBIG : -ESTALE;
		header->sources[source] =
			(struct source_mark){ identity_of(file), sources->digests[source] };
		is_public &= (file->as_opened.st_mode & S_IROTH) != 0;
	}
	header->checksum =
		libdeflate_crc32(0, bytes->data + CHECKED_FROM, bytes->len - CHECKED_FROM);
	put_shelf(&path, directory, sources);
	shelf = file_make_directories(buf_text(&path), is_shared);
	buf_free(&path);
	if (shelf < 0)
		return shelf;
	err = shelve(shelf, bytes, is_public);
	close(shelf);
	return err;
}
