/*
 * libdw inflates every debug section of a file that it opens, however large. So it is given a file
 * in memory that has .debug_frame alone. That is laid out here, since libdw 0.192 takes
 * only a file's raw bytes, which a section that libelf has made does not have.
 */
#include "internal.h"

enum { NO_SECTION, NAMES_SECTION, FRAMES_SECTION, SECTIONS };

/* The start of that file, with room for either word size. The frames follow it. */
struct head {
	union {
		Elf64_Ehdr wide;
		Elf32_Ehdr narrow;
	} top;
	union {
		Elf64_Shdr wide[SECTIONS];
		Elf32_Shdr narrow[SECTIONS];
	} sections;
	char names[16];
};

/* Rewrites the headers in their 32-bit form, from which libdw takes the size of an address. */
static void narrow_head(struct head *head)
{
	const struct head old = *head;
	const Elf64_Ehdr *top = &old.top.wide;

	head->top.narrow = (Elf32_Ehdr){ .e_type = top->e_type,
					 .e_machine = top->e_machine,
					 .e_version = top->e_version,
					 .e_shoff = (uint32_t)top->e_shoff,
					 .e_shentsize = sizeof(Elf32_Shdr),
					 .e_shnum = top->e_shnum,
					 .e_shstrndx = top->e_shstrndx };
	memcpy(head->top.narrow.e_ident, top->e_ident, EI_NIDENT);
	for (int i = 0; i < SECTIONS; i++) {
		const Elf64_Shdr *section = &old.sections.wide[i];

		head->sections.narrow[i] = (Elf32_Shdr){ .sh_name = section->sh_name,
							 .sh_type = section->sh_type,
							 .sh_offset = (uint32_t)section->sh_offset,
							 .sh_size = (uint32_t)section->sh_size };
	}
}

/* Appends the start of a file like @model's, whose last section is the next @size bytes. */
static void put_head(struct buf *image, const GElf_Ehdr *model, size_t size)
{
	struct head head = { .top.wide = *model, .names = "\0.debug_frame" };
	Elf64_Ehdr *top = &head.top.wide;

	top->e_phoff = top->e_phnum = 0;
	top->e_shoff = offsetof(struct head, sections);
	top->e_shentsize = sizeof(Elf64_Shdr);
	top->e_shnum = SECTIONS;
	top->e_shstrndx = NAMES_SECTION;
	head.sections.wide[NAMES_SECTION] = (Elf64_Shdr){
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct head, names),
		.sh_size = sizeof(head.names),
	};
	head.sections.wide[FRAMES_SECTION] = (Elf64_Shdr){
		.sh_name = 1,
		.sh_type = SHT_PROGBITS,
		.sh_offset = sizeof(head),
		.sh_size = size,
	};
	if (model->e_ident[EI_CLASS] == ELFCLASS32)
		narrow_head(&head);
	buf_add(image, (struct str){ (const char *)&head, sizeof(head) });
}

struct debug_frame debug_frame_open(const struct elf_file *file)
{
	struct contents frames = elf_file_load_named(
		file,
		elf_file_has_section(file, ".debug_frame") ? ".debug_frame" : ".zdebug_frame");
	struct debug_frame opened = { 0 };
	struct buf image = { 0 };
	GElf_Ehdr model;

	if (frames.bytes && gelf_getehdr(file->elf, &model)) {
		put_head(&image, &model, frames.size);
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
