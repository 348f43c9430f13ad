/*
 * libdw inflates every debug section of a file that it opens, however large. So it is given a file
 * in memory that has .debug_frame alone. That is laid out here, since libdw 0.192 takes
 * only a file's raw bytes, which a section that libelf has made does not have.
 */
#include "internal.h"

#define NAMES "\0.debug_frame"

/*
 * Appends to @image the start of a file like @model's, whose last section is the next @size bytes.
 */
#define PUT_HEAD(image, model, size, Ehdr, Shdr) \
	do { \
		struct head { \
			Ehdr top; \
			Shdr sections[3]; \
			char names[16]; \
		} head = { .top = *(model), .names = NAMES }; \
\
		head.top.e_phoff = head.top.e_phnum = 0; \
		head.top.e_shoff = offsetof(struct head, sections); \
		head.top.e_shentsize = sizeof(Shdr); \
		head.top.e_shnum = 3; \
		head.top.e_shstrndx = 1; \
		head.sections[1] = (Shdr){ .sh_type = SHT_STRTAB, \
					   .sh_offset = offsetof(struct head, names), \
					   .sh_size = sizeof(NAMES) }; \
		head.sections[2] = (Shdr){ .sh_name = 1, \
					   .sh_type = SHT_PROGBITS, \
					   .sh_offset = sizeof(head), \
					   .sh_size = (size) }; \
		buf_add(image, (struct str){ (const char *)&head, sizeof(head) }); \
	} while (0)

struct debug_frame debug_frame_open(const struct elf_file *file)
{
	struct contents frames = elf_file_load_named(
		file,
		elf_file_has_section(file, ".debug_frame") ? ".debug_frame" : ".zdebug_frame");
	const Elf64_Ehdr *wide = elf64_getehdr(file->elf);
	const Elf32_Ehdr *narrow = elf32_getehdr(file->elf);
	struct debug_frame opened = { 0 };
	struct buf image = { 0 };

	if (frames.bytes && (wide || narrow)) {
		if (wide)
			PUT_HEAD(&image, wide, frames.size, Elf64_Ehdr, Elf64_Shdr);
		else
			PUT_HEAD(&image, narrow, (uint32_t)frames.size, Elf32_Ehdr, Elf32_Shdr);
		buf_add(&image, (struct str){ frames.bytes, frames.size });
		opened.bytes = image.data;
		opened.elf = elf_memory(image.data, image.len);
	}
	if (opened.elf)
		opened.dwarf = dwarf_begin_elf(opened.elf, DWARF_C_READ, NULL);
	opened.rules = dwarf_getcfi(opened.dwarf);
	free(frames.bytes);
	return opened;
}

void debug_frame_close(const struct debug_frame *frames)
{
	dwarf_end(frames->dwarf);
	elf_end(frames->elf);
	free(frames->bytes);
}
