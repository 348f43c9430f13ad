/* The ranges of code that .eh_frame describes, which stripping leaves in place. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include <pi/base/cursor.h>
#include <pi/base/hash.h>

#include "internal.h"

struct frame_index {
	struct spans code;
};

/* Takes the number alone; what it is relative to is the caller's to add. */
static bool take_encoded(struct cursor *cursor, uint8_t encoding, bool is_64bit, uint64_t *value)
{
	static const uint8_t sizes[8] = {
		[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8
	};
	size_t size = encoding & 7 ? sizes[encoding & 7] : is_64bit ? 8 : 4;
	unsigned int spare_bits = (unsigned int)(64 - 8 * size);

	if (!size)
		return false;
	*value = take_uint(cursor, size);
	if (encoding & DW_EH_PE_signed)
		*value = (uint64_t)((int64_t)(*value << spare_bits) >> spare_bits);
	return !cursor->has_failed;
}

/* How the FDEs of @cie give their addresses, or DW_EH_PE_omit if we cannot tell. */
static uint8_t address_encoding(const Dwarf_CIE *cie, bool is_64bit)
{
	struct cursor data = cursor_of(
		(struct str){ (const char *)cie->augmentation_data, cie->augmentation_data_size });
	uint64_t personality;

	if (cie->augmentation[0] != 'z')
		return cie->augmentation[0] ? DW_EH_PE_omit : DW_EH_PE_absptr;
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		uint8_t encoding;

		if (!strchr("LPR", *letter))
			continue;
		if (!cursor_left(&data))
			return DW_EH_PE_omit;
		encoding = take_byte(&data);
		if (*letter == 'R')
			return encoding;
		if (*letter == 'P' && !take_encoded(&data, encoding, is_64bit, &personality))
			return DW_EH_PE_omit;
	}
	return DW_EH_PE_absptr;
}

/* @address is where the FDE's first field is loaded. */
static void add_range(struct frame_index *frames, struct cursor fde, uint8_t encoding,
		      bool is_64bit, uint64_t address)
{
	int relative_to = encoding & 0xf0;
	uint64_t start, length;

	if ((relative_to && relative_to != DW_EH_PE_pcrel) ||
	    !take_encoded(&fde, encoding, is_64bit, &start) ||
	    !take_encoded(&fde, encoding, is_64bit, &length))
		return;
	start += relative_to ? address : 0;
	if (start)
		spans_add(&frames->code, start, start + length, 0);
}

/* With no section headers, .eh_frame_hdr says where it starts. An empty entry ends it. */
static Elf_Data *find_by_segment(const struct elf_file *file, uint64_t *address)
{
	enum { ENCODING_AT = 1, POINTER_AT = 4 };
	const struct elf_segment *segment;
	GElf_Phdr header;
	uint8_t bytes[POINTER_AT + sizeof(uint64_t)];
	struct cursor pointer = { bytes + POINTER_AT, bytes + sizeof(bytes), false };

	if (!program_header_of_type(file, PT_GNU_EH_FRAME, &header) ||
	    elf_file_read(file, header.p_vaddr, bytes, sizeof(bytes)) != sizeof(bytes) ||
	    (bytes[ENCODING_AT] & 0xf0) != DW_EH_PE_pcrel ||
	    !take_encoded(&pointer, bytes[ENCODING_AT], file->is_64bit, address))
		return NULL;
	*address += header.p_vaddr + POINTER_AT;
	segment = elf_file_segment(file, *address);
	return segment ? table_at(file, *address, segment->address + segment->file_size - *address,
				  ELF_T_BYTE)
		       : NULL;
}

/* @address is where @data is loaded. */
static void add_ranges(struct frame_index *frames, const struct elf_file *file, Elf_Data *data,
		       uint64_t address)
{
	const unsigned char *ident = (const unsigned char *)elf_getident(file->elf, NULL);
	struct idmap encodings = { 0 }; /* by the offset of their CIE, and plus one */
	Dwarf_CFI_Entry entry;

	if (!data || !data->d_buf || ident[EI_DATA] != ELFDATA2LSB || elf_file_has_changed(file))
		return;
	for (Dwarf_Off at = 0, next; !dwarf_next_cfi(ident, data, true, at, &next, &entry);
	     at = next) {
		uintptr_t known;

		if (dwarf_cfi_cie_p(&entry)) {
			known = address_encoding(&entry.cie, file->is_64bit) + 1;
			idmap_put(&encodings, at, (void *)known);
			continue;
		}
		known = (uintptr_t)idmap_get(&encodings, entry.fde.CIE_pointer);
		if (known && entry.fde.start <= entry.fde.end)
			add_range(frames, (struct cursor){ entry.fde.start, entry.fde.end, false },
				  (uint8_t)(known - 1), file->is_64bit,
				  address + (entry.fde.start - (const uint8_t *)data->d_buf));
	}
	idmap_clear(&encodings, NULL);
}

static struct frame_index *index_frames(const struct elf_file *file)
{
	struct frame_index *frames = mem_zalloc(sizeof(*frames));
	GElf_Shdr header = { 0 };

	if (file->is_laid_out)
		return frames;
	if (elf_file_has_sections(file)) {
		/* libelf would hold the section for as long as the file. */
		struct contents section = { .section =
						    elf_file_section(file, ".eh_frame", &header) };

		if (header.sh_size <= TABLE_SIZE_MAX && elf_file_load(file, &section, 1))
			add_ranges(frames, file,
				   &(Elf_Data){ .d_buf = section.bytes, .d_size = section.size },
				   header.sh_addr);
		free(section.bytes);
	} else {
		Elf_Data *data = find_by_segment(file, &header.sh_addr);

		add_ranges(frames, file, data, header.sh_addr);
	}
	spans_sort(&frames->code, NULL, NULL);
	return frames;
}

const struct spans *elf_file_frames(struct elf_file *file)
{
	if (!file->frames)
		file->frames = index_frames(file);
	return &file->frames->code;
}

bool elf_file_frame_range(struct elf_file *file, uint64_t address, struct address_range *range)
{
	const struct span *span = spans_find(elf_file_frames(file), address, NULL);

	if (span)
		*range = (struct address_range){ span->start, span->end };
	return span;
}

void frames_free(struct frame_index *frames)
{
	if (frames)
		spans_free(&frames->code);
	free(frames);
}
