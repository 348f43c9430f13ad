/* The text of an instruction in a file. */
#include <pi/arch/decoder.h>

enum { SWEEP_MAX = 4 << 20, INSTRUCTION_SIZE_MAX = 16 };

bool disassemble_in_file(const struct elf_file *file, uint64_t start, uint64_t address,
			 struct buf *out, uint64_t *target)
{
	const struct arch *arch = arch_of_file(file);
	size_t size = address - start + INSTRUCTION_SIZE_MAX, at;
	struct buf code = { 0 };
	bool is_done;

	if (!arch || !arch->decoder || address - start > SWEEP_MAX)
		return false;
	code.len = elf_file_read(file, start, buf_reserve(&code, size), size);
	at = arch->decoder->find_start(arch, buf_str(&code), address - start);
	is_done = at < code.len && elf_file_segment(file, start)->is_code &&
		  !elf_file_has_changed(file) &&
		  arch->decoder->disassemble(arch, str_skip(buf_str(&code), at), start + at, out,
					     target);
	buf_free(&code);
	return is_done;
}
