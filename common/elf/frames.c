/* The ranges of code that .eh_frame describes, which stripping leaves in place. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include <pi/hash.h>

#include "internal.h"

struct frame_index {
	struct spans code;
};

struct cursor {
	const uint8_t *at, *end;
	bool is_64bit;
};

/* The number alone; what it is relative to is the caller's to add. */
static bool read_encoded(struct cursor *cursor, uint8_t encoding, uint64_t *value)
{
	static const uint8_t sizes[8] = {
		[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8
	};
	size_t size = encoding & 7 ? sizes[encoding & 7] : cursor->is_64bit ? 8 : 4;
	unsigned int spare_bits = (unsigned int)(64 - 8 * size);

	if (!size || size > (size_t)(cursor->end - cursor->at))
		return false;
	*value = 0;
	memcpy(value, cursor->at, size);
	cursor->at += size;
	if (encoding & DW_EH_PE_signed)
		*value = (uint64_t)((int64_t)(*value << spare_bits) >> spare_bits);
	return true;
}

/* How the FDEs of @cie give their addresses, or DW_EH_PE_omit if we cannot tell. */
static uint8_t address_encoding(const Dwarf_CIE *cie, bool is_64bit)
{
	struct cursor data = { cie->augmentation_data, cie->augmentation_data, is_64bit };
	uint64_t personality;

	if (cie->augmentation[0] != 'z')
		return cie->augmentation[0] ? DW_EH_PE_omit : DW_EH_PE_absptr;
	data.end += cie->augmentation_data_size;
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		uint8_t encoding;

		if (!strchr("LPR", *letter))
			continue;
		if (data.at == data.end)
			return DW_EH_PE_omit;
		encoding = *data.at++;
		if (*letter == 'R')
			return encoding;
		if (*letter == 'P' && !read_encoded(&data, encoding, &personality))
			return DW_EH_PE_omit;
	}
	return DW_EH_PE_absptr;
}

/* @address is where the FDE's first field is loaded. */
static void add_range(struct frame_index *frames, struct cursor fde, uint8_t encoding,
		      uint64_t address)
{
	int relative_to = encoding & 0xf0;
	uint64_t start, length;

	if ((relative_to && relative_to != DW_EH_PE_pcrel) ||
	    !read_encoded(&fde, encoding, &start) || !read_encoded(&fde, encoding, &length))
		return;
	start += relative_to ? address : 0;
	if (start)
		spans_add(&frames->code, start, start + length, 0);
}

static struct frame_index *index_frames(const struct elf_file *file)
{
	const unsigned char *ident = (const unsigned char *)elf_getident(file->elf, NULL);
	struct frame_index *frames = mem_zalloc(sizeof(*frames));
	struct idmap encodings = { 0 }; /* by the offset of their CIE, and plus one */
	Dwarf_CFI_Entry entry;
	GElf_Shdr header;
	Elf_Data *data = section_table(elf_file_section(file, ".eh_frame", &header));

	if (!data || !data->d_buf || ident[EI_DATA] != ELFDATA2LSB || elf_file_has_changed(file))
		return frames;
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
			add_range(frames,
				  (struct cursor){ entry.fde.start, entry.fde.end, file->is_64bit },
				  (uint8_t)(known - 1),
				  header.sh_addr +
					  (entry.fde.start - (const uint8_t *)data->d_buf));
	}
	idmap_clear(&encodings, NULL);
	spans_sort(&frames->code, NULL, NULL);
	return frames;
}

bool elf_file_frame_range(struct elf_file *file, uint64_t address, struct address_range *range)
{
	const struct span *span;

	if (!file->frames)
		file->frames = index_frames(file);
	span = spans_find(&file->frames->code, address, NULL);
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
