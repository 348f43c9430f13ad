/* What is mapped, shared between mappings, and finding the very file that it was. */
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <pi/base/escape.h>
#include <pi/base/number.h>
#include <pi/proc/mapped-file.h>
#include <pi/space/keep.h>

#include "internal.h"

/* Enough for the next of many short commands to find its libraries ready. */
enum { IDLE_OBJECTS_MAX = 128 };

struct objects *objects_new(const struct past *past)
{
	struct objects *objects = mem_zalloc(sizeof(*objects));

	objects->past = past;
	/* A recording does not give its page size, so space_add_record() narrows it down. */
	if (past)
		objects->page_size = past->arch ? past->arch->page_size_max : PAGE_SIZE_MIN;
	else
		objects->page_size = (uint64_t)getpagesize();
	TAILQ_INIT(&objects->idle);
	return objects;
}

static void drop_oldest_idle(struct objects *objects)
{
	struct object *object = TAILQ_FIRST(&objects->idle);

	TAILQ_REMOVE(&objects->idle, object, idle);
	objects->idle_count--;
	if (idmap_get(&objects->by_key, object->key) == object)
		idmap_remove(&objects->by_key, object->key);
	elf_file_close(object->file);
	buf_free(&object->region);
	buf_free(&object->label);
	free(object->path);
	free(object);
}

void objects_free(struct objects *objects)
{
	if (!objects)
		return;
	while (objects->idle_count)
		drop_oldest_idle(objects);
	idmap_clear(&objects->by_key, NULL);
	free(objects);
}

void object_put(struct object *object)
{
	if (!object || --object->references)
		return;
	TAILQ_INSERT_TAIL(&object->owner->idle, object, idle);
	if (++object->owner->idle_count > IDLE_OBJECTS_MAX)
		drop_oldest_idle(object->owner);
}

static uint64_t object_key(struct str name, const struct object_identity *identity)
{
	const uint64_t parts[] = {
		hash_bytes(name),     hash_bytes(build_id_bytes(&identity->id)),
		identity->device,     identity->inode,
		identity->generation, identity->is_sibling_vdso,
	};

	return hash_bytes((struct str){ (const char *)parts, sizeof(parts) });
}

/* An inode, unlike a build id, says nothing of what the file holds by now. */
static bool can_reuse(const struct object *object, struct str name)
{
	return object && str_is(name, object->path) &&
	       (object->identity.id.len || !object->file || !elf_file_has_changed(object->file));
}

struct object *object_get(struct objects *objects, struct str name,
			  const struct object_identity *identity, int64_t when)
{
	uint64_t key = object_key(name, identity);
	struct object *object = idmap_get(&objects->by_key, key);

	if (can_reuse(object, name)) {
		if (!object->references++) {
			TAILQ_REMOVE(&objects->idle, object, idle);
			objects->idle_count--;
			object->first_mapped = when;
		}
		return object;
	}
	object = mem_zalloc(sizeof(*object));
	object->path = str_dup(name);
	object->kind = map_kind_by_name(name);
	object->identity = *identity;
	object->owner = objects;
	object->key = key;
	object->references = 1;
	object->first_mapped = when;
	object->failed_for = -1;
	put_text(&object->region, object->kind == MAP_KIND_ANON ? STR("[anon]") : name);
	put_location_object(&object->label, name, &identity->id);
	idmap_put(&objects->by_key, key, object);
	return object;
}

static bool is_later(struct timespec time, int64_t nanoseconds)
{
	return (decimal)time.tv_sec * NS_PER_SECOND + time.tv_nsec > nanoseconds;
}

static bool has_inode(const struct elf_file *file, const struct object *object)
{
	const struct object_identity *identity = &object->identity;
	const struct stat *info = &file->as_opened;
	struct statfs filesystem;
	long generation = 0;

	if (object->first_mapped && is_later(info->st_mtim, object->first_mapped) &&
	    is_later(info->st_ctim, object->first_mapped))
		return false;
	/* A file that is removed and made again often gets the same number. */
	if (identity->generation && !ioctl(file->fd, FS_IOC_GETVERSION, &generation) &&
	    (uint32_t)generation != (uint32_t)identity->generation)
		return false;
	if (info->st_dev == identity->device)
		return info->st_ino == identity->inode;
	/* These two show mappings another device than they show stat(). */
	return (uint32_t)info->st_ino == (uint32_t)identity->inode &&
	       !fstatfs(file->fd, &filesystem) &&
	       (filesystem.f_type == OVERLAYFS_SUPER_MAGIC ||
		filesystem.f_type == BTRFS_SUPER_MAGIC);
}

static bool accept_file(int fd, void *context)
{
	struct object *object = context;
	struct elf_file *file = elf_file_open(fd);

	if (!file)
		return false;
	if (object->identity.id.len ? build_id_equal(&file->id, &object->identity.id)
				    : has_inode(file, object))
		object->file = file;
	else
		elf_file_give_back(file);
	return object->file;
}

/* Ours is the 64-bit one, so the other has to come from a process that has it. */
static struct elf_file *read_vdso(const struct mapping *mapping, pid_t pid)
{
	struct process process = { 0 };
	struct buf image = { 0 };

	if (pid && !process_open(&process, pid))
		process_read_memory(&process, mapping->start, mapping->end - mapping->start,
				    &image);
	process_free(&process);
	return elf_file_open_image(buf_reserve(&image, 0) - image.len, image.len);
}

struct elf_file *object_file(const struct mapping *mapping, pid_t pid)
{
	struct object *object = mapping->object;
	const struct mapped_file where = { pid, mapping->start, mapping->end, object->path };
	const struct past *past = object->owner->past;

	if (object->file || object->failed_for == pid)
		return object->file;
	if (past)
		object->file = past->find(object->path, &object->identity.id, past->context);
	else if (object->kind == MAP_KIND_VDSO)
		object->file = object->identity.is_sibling_vdso ? read_vdso(mapping, pid)
								: elf_file_open_vdso();
	if (!object->file && (object->kind == MAP_KIND_FILE || object->kind == MAP_KIND_SHM))
		mapped_file_find(&where, accept_file, object);
	if (object->file) {
		object->label.len = 0;
		put_location_object(&object->label, str_from(object->path), &object->file->id);
		keep_object(object->file, object->path);
	} else {
		object->failed_for = pid;
	}
	return object->file;
}
