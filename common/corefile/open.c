/* The headers of a core, and the memory that they lead to. It is read and never mapped. */
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/file.h>

#include "internal.h"

/* A process has 65,530 mappings at most by default, and some systems allow a million. */
enum { SEGMENTS_MAX = 4 << 20, NOTE_SEGMENTS_MAX = 16 };

/* Both segments and mappings begin with their first address. */
static int compare_starts(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

const struct core_segment *core_segment_at(const struct core_file *core, uint64_t address)
{
	const struct core_segment *all = core->segments.at;
	size_t count = count_at_or_below(all, core->segments.len, sizeof(*all), address);

	return count && address < all[count - 1].end ? &all[count - 1] : NULL;
}

const struct core_mapping *core_mapping_at(const struct core_file *core, uint64_t address)
{
	const struct core_mapping *all = core->mappings.at;
	size_t count = count_at_or_below(all, core->mappings.len, sizeof(*all), address);

	return count && address < all[count - 1].end ? &all[count - 1] : NULL;
}

static size_t read_in_segment(const struct core_file *core, uint64_t address, void *to, size_t size)
{
	const struct core_segment *segment = core_segment_at(core, address);
	uint64_t into, held;

	if (!segment || segment->offset >= core->size)
		return 0;
	into = address - segment->start;
	held = MIN(segment->dumped, core->size - segment->offset);
	size = into < held ? MIN(size, held - into) : 0;
	return file_read_at(core->fd, to, size, segment->offset + into) ? size : 0;
}

size_t core_file_read(const struct core_file *core, uint64_t address, void *to, size_t size)
{
	size_t done = 0;

	for (size_t got = 1; got && done < size; done += got)
		got = read_in_segment(core, address + done, (char *)to + done, size - done);
	return done;
}

static bool choose_arch(struct core_file *core, Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header)) {
		diag_error("%s", core->size ? "it is not a core file, plain or compressed with zstd"
					    : "it is empty");
		return false;
	}
	if (header.e_type != ET_CORE) {
		diag_error("it is an ELF file, but no core; give the core alone, which names its "
			   "program");
		return false;
	}
	core->arch = arch_of_machine(header.e_machine);
	if (core->arch && header.e_ident[EI_DATA] == ELFDATA2LSB &&
	    core->arch->word_size == gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT))
		return true;
	diag_error("it is of a processor or an ABI that we cannot unwind (ELF machine %u)",
		   header.e_machine);
	return false;
}

/* Returns the size that the headers give the file, or 0 if they are not there. */
static uint64_t read_segments(struct core_file *core, Elf *elf)
{
	size_t count, note_segments = 0;
	uint64_t whole_size = 0;
	GElf_Phdr header;

	if (elf_getphdrnum(elf, &count) || count > SEGMENTS_MAX)
		return 0;
	for (int i = 0; i < (int)count && gelf_getphdr(elf, i, &header); i++) {
		uint64_t end = header.p_vaddr + header.p_memsz;

		if (header.p_type == PT_NOTE && note_segments++ < NOTE_SEGMENTS_MAX)
			core_read_notes(core, header.p_offset, header.p_filesz);
		if (header.p_type == PT_LOAD && header.p_vaddr < end)
			vec_push(&core->segments,
				 (struct core_segment){ header.p_vaddr, end,
							MIN(header.p_filesz, header.p_memsz),
							header.p_offset, header.p_flags & PF_X });
		if (header.p_filesz)
			whole_size = MAX(whole_size, header.p_offset + header.p_filesz);
	}
	vec_sort(&core->segments, compare_starts);
	vec_sort(&core->mappings, compare_starts);
	return whole_size;
}

static void report_gaps(const struct core_file *core, uint64_t whole_size)
{
	bool is_cut = core->size < whole_size;

	if (!whole_size)
		diag_error("it is cut short within its headers, or they are damaged");
	else if (!core->threads.len && is_cut)
		diag_error("it is cut short at %" PRIu64 " of %" PRIu64
			   " bytes, before the registers of any thread",
			   core->size, whole_size);
	else if (!core->threads.len)
		diag_error("it has the registers of no thread");
	else if (is_cut)
		diag_loss("it is cut short at %" PRIu64 " of %" PRIu64
			  " bytes, so frames or threads may be missing",
			  core->size, whole_size);
	else if (!core->lists_every_file)
		diag_loss("it does not list the mapped files, so their frames are missing");
}

static bool read_headers(struct core_file *core)
{
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(core->fd, ELF_C_READ, NULL);
	if (choose_arch(core, elf))
		report_gaps(core, read_segments(core, elf));
	elf_end(elf);
	return core->threads.len;
}

struct core_file *core_file_open(const char *path, bool (*wait)(int fd))
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct core_file *core;
	struct stat info;

	if (fd < 0 || fstat(fd, &info) || S_ISDIR(info.st_mode)) {
		diag_error("cannot read it: %s", strerror(fd < 0 ? errno : EISDIR));
		if (fd >= 0)
			close(fd);
		return NULL;
	}
	fd = core_unpack(fd, wait);
	if (fd < 0)
		return NULL;
	core = mem_zalloc(sizeof(*core));
	core->fd = fd;
	core->size = (uint64_t)lseek(fd, 0, SEEK_END);
	core->written_at = S_ISREG(info.st_mode) ? timespec_ns(info.st_mtim) : INT64_MAX;
	core->page_size = PAGE_SIZE_MIN;
	if (read_headers(core))
		return core;
	core_file_close(core);
	return NULL;
}

void core_file_close(struct core_file *core)
{
	if (!core)
		return;
	close(core->fd);
	vec_free(&core->threads);
	vec_free(&core->segments);
	vec_free(&core->mappings);
	free(core->paths);
	free(core);
}
