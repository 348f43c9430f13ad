/* The contents of sections, however they are compressed. */
#include <endian.h>
#include <libdeflate.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <zstd.h>

#include <pi/base/diag.h>
#include <pi/base/jobs.h>
#include <pi/base/large.h>

#include "internal.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define SECTION_SIZE_MAX (4ULL << 30)

enum {
	RATIO_MAX = 1032,    /* the best that deflate can do; no real section comes near it */
	FILE_RATIO_MAX = 16, /* of a section to its whole file, but for DWARF that is asked for */
	OVERLAP_MARGIN = 256 << 10,
	WORTH_A_THREAD = 256 << 10,
	WORTH_A_WORD = 16 << 20,
};

/* A part of the file. */
struct extent {
	uint64_t offset, size;
};

/* All that it takes to load one section, since libelf is not to be called from two threads. */
struct request {
	GElf_Shdr header;
	bool is_zdebug;
	uint64_t size_max; /* once inflated */
	struct contents *contents;
};

/* The caller and one helper take requests from the same list. More would cost memory. */
struct loading {
	struct job helper;
	const struct elf_file *file;
	VEC(struct request) all;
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

static char *read_raw(const struct elf_file *file, struct extent stored)
{
	char *bytes = allocate(stored.size);

	if (!bytes || elf_file_read_at(file, stored.offset, bytes, stored.size))
		return bytes;
	free(bytes);
	return NULL;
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

/* Reads the header of a compressed section, and narrows @packed to the data that follows it. */
static bool read_header(const struct elf_file *file, bool is_zdebug, struct extent *packed,
			Elf64_Chdr *header)
{
	size_t size = file->is_64bit && !is_zdebug ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
	char bytes[sizeof(Elf64_Chdr)];
	Elf32_Chdr narrow;

	if (packed->size < size || !elf_file_read_at(file, packed->offset, bytes, size))
		return false;
	if (is_zdebug) {
		memcpy(&header->ch_size, bytes + strlen("ZLIB"), sizeof(header->ch_size));
		*header = (Elf64_Chdr){ ELFCOMPRESS_ZLIB, 0, be64toh(header->ch_size), 0 };
	} else if (file->is_64bit) {
		memcpy(header, bytes, size);
	} else {
		memcpy(&narrow, bytes, size);
		*header = (Elf64_Chdr){ narrow.ch_type, 0, narrow.ch_size, 0 };
	}
	*packed = (struct extent){ packed->offset + size, packed->size - size };
	return header->ch_size / RATIO_MAX <= packed->size;
}

/* Reads @packed into the last bytes of @room, and inflates it into the first. Frees on failure. */
static char *inflate_within(const struct elf_file *file, struct extent packed,
			    const Elf64_Chdr *header, uint64_t room)
{
	char *bytes = allocate(room), *input = bytes ? bytes + room - packed.size : NULL;

	if (bytes && elf_file_read_at(file, packed.offset, input, packed.size) &&
	    unpack(header->ch_type, (struct str){ input, packed.size }, bytes, header->ch_size)) {
		bytes[header->ch_size] = '\0';
		return bytes;
	}
	free(bytes);
	return NULL;
}

/*
 * A large section is inflated over its own packed form, which spares a third of the memory. With a
 * margin the output stays behind the input. If ever it does not, zlib's checksum fails.
 */
static char *inflate(const struct elf_file *file, struct extent packed, const Elf64_Chdr *header)
{
	uint64_t apart = header->ch_size + packed.size;
	uint64_t overlapping = MAX(header->ch_size, packed.size) + OVERLAP_MARGIN;
	char *bytes = header->ch_type == ELFCOMPRESS_ZLIB && overlapping < apart
			      ? inflate_within(file, packed, header, overlapping)
			      : NULL;

	if (bytes)
		return bytes;
	bytes = inflate_within(file, packed, header, apart);
	return bytes ? mem_resize(bytes, header->ch_size + 1, 1) : NULL;
}

static void load_one(const struct elf_file *file, const struct request *request)
{
	struct extent stored = { request->header.sh_offset, request->header.sh_size };
	Elf64_Chdr header = { .ch_size = stored.size };
	uint64_t file_size = elf_file_size(file);
	char *bytes = NULL;

	if (stored.offset > file_size || stored.size > file_size - stored.offset)
		return;
	if (!request->is_zdebug && !(request->header.sh_flags & SHF_COMPRESSED))
		bytes = read_raw(file, stored);
	else if (read_header(file, request->is_zdebug, &stored, &header) &&
		 header.ch_size <= request->size_max)
		bytes = inflate(file, stored, &header);
	if (bytes)
		*request->contents =
			(struct contents){ request->contents->section, bytes, header.ch_size };
}

static void load_rest(struct job *helper)
{
	struct loading *loading = CONTAINER_OF(helper, struct loading, helper);

	for (size_t i; (i = atomic_fetch_add(&loading->next, 1)) < loading->all.len;)
		load_one(loading->file, &loading->all.at[i]);
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct request *)b)->header.sh_size,
		       ((const struct request *)a)->header.sh_size);
}

/* The samplers read symbols and unwind tables unasked, from any file that a target maps. */
static uint64_t size_limit(const struct elf_file *file, struct str name)
{
	bool is_dwarf = str_starts(name, ".debug_") || str_starts(name, ".zdebug_");

	return is_dwarf && !str_ends(name, "_frame") ? SECTION_SIZE_MAX
						     : FILE_RATIO_MAX * elf_file_size(file);
}

bool elf_file_load(const struct elf_file *file, struct contents *wanted, size_t count)
{
	struct loading loading = { .helper.run = load_rest, .file = file };
	uint64_t total_size = 0;
	bool is_slow, has_helper, has_changed, has_all = true;
	size_t names = 0;

	elf_getshdrstrndx(file->elf, &names);
	for (size_t i = 0; i < count; i++) {
		struct request request = { .contents = &wanted[i] };
		struct str name;

		if (!gelf_getshdr(wanted[i].section, &request.header) ||
		    request.header.sh_type == SHT_NOBITS)
			continue;
		name = str_from(elf_strptr(file->elf, names, request.header.sh_name));
		request.is_zdebug = str_starts(name, ".zdebug_");
		request.size_max = size_limit(file, name);
		vec_push(&loading.all, request);
		total_size += request.header.sh_size;
	}
	vec_sort(&loading.all, largest_first);
	is_slow = loading.all.len && loading.all.at[0].header.sh_size >= WORTH_A_WORD;
	if (is_slow)
		diag_status("reading %.0f MiB of debug information",
			    (double)total_size / (1 << 20));
	has_helper = loading.all.len > 1 && loading.all.at[1].header.sh_size >= WORTH_A_THREAD;
	if (has_helper)
		job_start(&loading.helper);
	load_rest(&loading.helper);
	if (has_helper)
		job_finish(&loading.helper);
	vec_free(&loading.all);
	if (is_slow)
		diag_clear_status();

	has_changed = elf_file_has_changed(file);
	for (size_t i = 0; i < count; i++) {
		if (has_changed ||
		    (file->is_laid_out && wanted[i].bytes && !relocate(file, &wanted[i]))) {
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
