/* Opening an ELF file: its segments and its build id. */
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/file.h>

#include "internal.h"

Elf_Data *section_table(Elf_Scn *section)
{
	GElf_Shdr header;

	return gelf_getshdr(section, &header) && header.sh_size <= TABLE_SIZE_MAX
		       ? elf_getdata(section, NULL)
		       : NULL;
}

Elf_Data *table_at(const struct elf_file *file, uint64_t address, uint64_t size, Elf_Type type)
{
	const struct elf_segment *segment = elf_file_segment(file, address);
	uint64_t into = segment ? address - segment->address : 0;

	if (!segment || !size || size > TABLE_SIZE_MAX || into > segment->file_size ||
	    size > segment->file_size - into)
		return NULL;
	return elf_getdata_rawchunk(file->elf, (int64_t)(segment->offset + into), size, type);
}

bool program_header_of_type(const struct elf_file *file, uint32_t type, GElf_Phdr *header)
{
	for (int i = 0; i < PROGRAM_HEADERS_MAX && gelf_getphdr(file->elf, i, header); i++)
		if (header->p_type == type)
			return true;
	return false;
}

Elf_Scn *section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

static void read_notes(struct elf_file *file, Elf_Data *notes)
{
	size_t next = 0, name_at, content_at;
	GElf_Nhdr note;

	while (notes && (next = gelf_getnote(notes, next, &note, &name_at, &content_at))) {
		const char *bytes = notes->d_buf;

		if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz > BUILD_ID_MAX ||
		    !str_equal((struct str){ bytes + name_at, note.n_namesz }, STR("GNU\0")))
			continue;
		file->id.len = (uint8_t)note.n_descsz;
		memcpy(file->id.bytes, bytes + content_at, note.n_descsz);
		return;
	}
}

static void read_program_headers(struct elf_file *file)
{
	GElf_Phdr header;

	for (int i = 0; i < PROGRAM_HEADERS_MAX && gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type == PT_LOAD)
			vec_push(&file->segments,
				 (struct elf_segment){ header.p_vaddr, header.p_offset,
						       header.p_filesz, header.p_memsz,
						       header.p_flags & PF_X,
						       header.p_flags & PF_W });
		if (header.p_type == PT_NOTE && !file->id.len && header.p_filesz <= NOTES_SIZE_MAX)
			read_notes(file, elf_getdata_rawchunk(file->elf, (int64_t)header.p_offset,
							      header.p_filesz,
							      header.p_align == 8 ? ELF_T_NHDR8
										  : ELF_T_NHDR));
	}
}

static Elf_Scn *find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) &&
		    str_is(str_from(elf_strptr(file->elf, names, header->sh_name)), name))
			return section;
	return NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = find_section(file, name, header);

	return section && header->sh_type != SHT_NOBITS ? section : NULL;
}

bool elf_file_has_sections(const struct elf_file *file)
{
	return elf_nextscn(file->elf, NULL);
}

bool elf_file_has_interpreter(const struct elf_file *file)
{
	GElf_Phdr header;

	return program_header_of_type(file, PT_INTERP, &header);
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	return elf_file_section(file, name, &header);
}

bool elf_file_is_debug_only(const struct elf_file *file)
{
	GElf_Shdr header;

	return find_section(file, ".text", &header) && header.sh_type == SHT_NOBITS;
}

bool elf_file_is_damaged(const struct elf_file *file)
{
	uint64_t size = elf_file_size(file);
	GElf_Shdr header;
	GElf_Ehdr top;

	if (!gelf_getehdr(file->elf, &top) || (top.e_shoff && !elf_file_has_sections(file)))
		return true;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_NOBITS &&
		     (header.sh_offset > size || header.sh_size > size - header.sh_offset)))
			return true;
	return false;
}

/* libelf would inflate the names of the sections, to any size. No tool compresses them. */
static void drop_compressed_names(Elf *elf)
{
	size_t index;
	Elf_Scn *names = elf_getshdrstrndx(elf, &index) ? NULL : elf_getscn(elf, index);
	GElf_Shdr header;

	if (gelf_getshdr(names, &header) && (header.sh_flags & SHF_COMPRESSED)) {
		header.sh_type = SHT_NULL;
		gelf_update_shdr(names, &header);
	}
}

static struct elf_file *adopt(Elf *elf, int fd)
{
	struct elf_file *file;
	GElf_Ehdr header;
	GElf_Shdr section;

	if (!elf || !gelf_getehdr(elf, &header)) {
		elf_end(elf);
		return NULL;
	}
	file = mem_zalloc(sizeof(*file));
	file->fd = fd;
	file->elf = elf;
	file->machine = header.e_machine;
	file->is_64bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	if (fd >= 0)
		fstat(fd, &file->as_opened);
	drop_compressed_names(elf);
	read_program_headers(file);
	if (!file->id.len)
		read_notes(file,
			   section_table(elf_file_section(file, ".note.gnu.build-id", &section)));
	return file;
}

struct elf_file *elf_file_open(int fd)
{
	elf_version(EV_CURRENT);
	return adopt(elf_begin(fd, ELF_C_READ, NULL), fd);
}

int elf_file_open_path(const char *path, struct elf_file **file)
{
	int fd = file_open_regular(AT_FDCWD, path);

	*file = fd < 0 ? NULL : elf_file_open(fd);
	if (*file || fd < 0)
		return MIN(fd, 0);
	close(fd);
	return -ENOEXEC;
}

struct elf_file *elf_file_open_image(char *image, size_t size)
{
	struct elf_file *file;

	elf_version(EV_CURRENT);
	file = adopt(elf_memory(image, size), -1);
	if (file)
		file->image = (struct str){ image, size };
	else
		free(image);
	return file;
}

struct elf_file *elf_file_new_empty(void)
{
	return mem_dup(&(struct elf_file){ .fd = -1, .symbols = symbols_new() },
		       sizeof(struct elf_file));
}

struct elf_file *elf_file_of_code(uint16_t machine, bool is_64bit, uint64_t address,
				  struct str code, const uint64_t *pointers, size_t count)
{
	const struct str data = { (const char *)pointers, count * sizeof(*pointers) };
	struct elf_file *file = elf_file_new_empty();
	struct buf image = { 0 };

	buf_add(&image, code);
	buf_add(&image, data);
	file->image = (struct str){ image.data, image.len };
	file->machine = machine;
	file->is_64bit = is_64bit;
	vec_push(&file->segments,
		 (struct elf_segment){ address, 0, code.len, code.len, true, false });
	vec_push(&file->segments,
		 (struct elf_segment){ 0, code.len, data.len, data.len, false, false });
	return file;
}

struct elf_file *elf_file_open_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size;

	if (!header)
		return NULL;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return elf_file_open_image(mem_dup(header, size), size);
}

struct elf_file *elf_file_reopen(const struct elf_file *file)
{
	struct elf_file *again;
	int fd;

	if (file->fd < 0)
		return elf_file_open_image(mem_dup(file->image.ptr, file->image.len),
					   file->image.len);
	fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	again = fd < 0 ? NULL : elf_file_open(fd);
	if (fd >= 0 && !again)
		close(fd);
	return again;
}

static void release_cache(const struct elf_cache *cache)
{
	if (cache->data)
		cache->release(cache->data);
}

void elf_file_give_back(struct elf_file *file)
{
	symbols_free(file->symbols);
	frames_free(file->frames);
	symbols_free(file->plt_symbols);
	release_cache(&file->unwind_cache);
	release_cache(&file->code_cache);
	release_cache(&file->go_cache);
	elf_end(file->elf);
	free((void *)file->image.ptr);
	vec_free(&file->segments);
	free(file);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	elf_file_give_back(file);
}

bool elf_file_has_changed(const struct elf_file *file)
{
	const struct stat *then = &file->as_opened;
	struct stat now;

	return file->fd >= 0 && (fstat(file->fd, &now) || now.st_size != then->st_size ||
				 now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
				 now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint64_t address)
{
	vec_foreach(segment, &file->segments)
		if (address - segment->address < segment->memory_size)
			return segment;
	return NULL;
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vec_foreach(segment, &file->segments) {
		if (offset - segment->offset < segment->file_size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

uint64_t elf_file_size(const struct elf_file *file)
{
	return file->fd >= 0 ? (uint64_t)file->as_opened.st_size : file->image.len;
}

bool elf_file_read_at(const struct elf_file *file, uint64_t offset, void *to, size_t size)
{
	if (file->fd >= 0)
		return file_read_at(file->fd, to, size, offset);
	if (offset > file->image.len || size > file->image.len - offset)
		return false;
	memcpy(to, file->image.ptr + offset, size);
	return true;
}

size_t elf_file_read(const struct elf_file *file, uint64_t address, void *to, size_t size)
{
	const struct elf_segment *segment = elf_file_segment(file, address);
	uint64_t into = segment ? address - segment->address : 0;

	if (!segment || into >= segment->file_size)
		return 0;
	size = MIN(size, segment->file_size - into);
	return elf_file_read_at(file, segment->offset + into, to, size) ? size : 0;
}

bool elf_file_function_range(struct elf_file *file, uint64_t address, struct address_range *range)
{
	struct symbol symbol;

	if (!elf_file_symbol(file, address, &symbol) || !symbol.is_code || !symbol.size)
		return elf_file_frame_range(file, address, range);
	*range = (struct address_range){ symbol.address, symbol.address + symbol.size };
	return true;
}
