/* The contents of sections, however they are compressed. */
#include <endian.h>
#include <libdeflate.h>
#include <pthread.h>
#include <stdatomic.h>
#include <zstd.h>

#include <pi/diag.h>
#include <pi/large.h>

#include "internal.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define SECTION_SIZE_MAX (4ULL << 30)

enum {
	RATIO_MAX = 1032, /* the best that deflate can do; no real section comes near it */
	WORTH_A_THREAD = 256 << 10,
	WORTH_A_WORD = 16 << 20,
};

/* All that a thread needs, since libelf is not to be called from two. */
struct job {
	GElf_Shdr header;
	bool is_zdebug;
	struct contents *contents;
};

struct jobs {
	const struct elf_file *file;
	VEC(struct job) all;
	atomic_size_t next;
};

/* The size is the file's word, so failing to get it must not end the program. */
static char *allocate(uint64_t size)
{
	char *bytes = size <= SECTION_SIZE_MAX ? mem_try_large(size + 1) : NULL;

	if (bytes)
		bytes[size] = '\0';
	return bytes;
}

static char *read_raw(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	uint64_t file_size = elf_file_size(file);
	char *bytes = offset <= file_size && size <= file_size - offset ? allocate(size) : NULL;

	if (!bytes || elf_file_read_at(file, offset, bytes, size))
		return bytes;
	free(bytes);
	return NULL;
}

/* Takes the header from the front of @packed. */
static bool take_header(const struct elf_file *file, bool is_zdebug, struct str *packed,
			Elf64_Chdr *header)
{
	size_t size = file->is_64bit && !is_zdebug ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
	Elf32_Chdr narrow;

	if (packed->len < size)
		return false;
	if (is_zdebug) {
		memcpy(&header->ch_size, packed->ptr + strlen("ZLIB"), sizeof(header->ch_size));
		*header = (Elf64_Chdr){ ELFCOMPRESS_ZLIB, 0, be64toh(header->ch_size), 0 };
	} else if (file->is_64bit) {
		memcpy(header, packed->ptr, size);
	} else {
		memcpy(&narrow, packed->ptr, size);
		*header = (Elf64_Chdr){ narrow.ch_type, 0, narrow.ch_size, 0 };
	}
	*packed = str_skip(*packed, size);
	return header->ch_size / RATIO_MAX <= packed->len;
}

static bool unpack(uint32_t method, struct str packed, char *to, size_t size)
{
	struct libdeflate_decompressor *inflater;
	bool is_whole;

	if (method == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(to, size, packed.ptr, packed.len) == size;
	inflater = method == ELFCOMPRESS_ZLIB ? libdeflate_alloc_decompressor() : NULL;
	is_whole = inflater && libdeflate_zlib_decompress(inflater, packed.ptr, packed.len, to,
							  size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return is_whole;
}

static void do_job(const struct elf_file *file, const struct job *job)
{
	char *raw = read_raw(file, job->header.sh_offset, job->header.sh_size), *bytes;
	struct str packed = { raw, job->header.sh_size };
	struct contents *contents = job->contents;
	Elf64_Chdr header;

	if (!raw)
		return;
	if (!job->is_zdebug && !(job->header.sh_flags & SHF_COMPRESSED)) {
		*contents = (struct contents){ contents->section, raw, packed.len };
		return;
	}
	bytes = take_header(file, job->is_zdebug, &packed, &header) ? allocate(header.ch_size)
								    : NULL;
	if (bytes && unpack(header.ch_type, packed, bytes, header.ch_size))
		*contents = (struct contents){ contents->section, bytes, header.ch_size };
	else
		free(bytes);
	free(raw);
}

static void *do_jobs(void *context)
{
	struct jobs *jobs = context;

	for (size_t i; (i = atomic_fetch_add(&jobs->next, 1)) < jobs->all.len;)
		do_job(jobs->file, &jobs->all.at[i]);
	return NULL;
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct job *)b)->header.sh_size,
		       ((const struct job *)a)->header.sh_size);
}

bool elf_file_load(const struct elf_file *file, struct contents *wanted, size_t count)
{
	struct jobs jobs = { .file = file };
	uint64_t total_size = 0;
	bool is_slow, has_helper, has_changed, has_all = true;
	size_t names = 0;
	pthread_t helper;

	elf_getshdrstrndx(file->elf, &names);
	for (size_t i = 0; i < count; i++) {
		struct job job = { .contents = &wanted[i] };

		if (!gelf_getshdr(wanted[i].section, &job.header) ||
		    job.header.sh_type == SHT_NOBITS)
			continue;
		job.is_zdebug = str_starts(
			str_from(elf_strptr(file->elf, names, job.header.sh_name)), ".zdebug_");
		vec_push(&jobs.all, job);
		total_size += job.header.sh_size;
	}
	vec_sort(&jobs.all, largest_first);
	is_slow = jobs.all.len && jobs.all.at[0].header.sh_size >= WORTH_A_WORD;
	if (is_slow)
		diag_status("reading %.0f MiB of debug information",
			    (double)total_size / (1 << 20));
	has_helper = jobs.all.len > 1 && jobs.all.at[1].header.sh_size >= WORTH_A_THREAD &&
		     !pthread_create(&helper, NULL, do_jobs, &jobs);
	do_jobs(&jobs);
	if (has_helper)
		pthread_join(helper, NULL);
	vec_free(&jobs.all);
	if (is_slow)
		diag_clear_status();

	has_changed = elf_file_has_changed(file);
	for (size_t i = 0; i < count; i++) {
		if (has_changed) {
			free(wanted[i].bytes);
			wanted[i] = (struct contents){ .section = wanted[i].section };
		}
		has_all &= wanted[i].bytes != NULL;
	}
	return has_all;
}

struct contents elf_file_load_named(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	struct contents contents = { .section = elf_file_section(file, name, &header) };

	elf_file_load(file, &contents, 1);
	return contents;
}
