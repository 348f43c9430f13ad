/* An instruction as text. */
#include <Zydis/Zydis.h>
#include <elf.h>

#include <pi/elf.h>

enum { SWEEP_MAX = 4 << 20 };

static void init_decoder(ZydisDecoder *decoder, bool is_32bit)
{
	ZydisDecoderInit(decoder,
			 is_32bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
			 is_32bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
}

static void set_style(ZydisFormatter *formatter)
{
	static const ZydisFormatterProperty turned_off[] = {
		ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
	};

	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(turned_off); i++)
		ZydisFormatterSetProperty(formatter, turned_off[i], 0);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
}

static bool is_relative(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE
		       ? operand->imm.is_relative
		       : operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
				 operand->mem.base == ZYDIS_REGISTER_RIP;
}

size_t disassemble(struct str bytes, bool is_32bit, uint64_t address, struct buf *out,
		   uint64_t *target)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisFormatter formatter;
	ZydisDecoder decoder;
	char text[256];

	*target = 0;
	init_decoder(&decoder, is_32bit);
	set_style(&formatter);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.ptr, bytes.len, &instruction,
						 operands)) ||
	    !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &instruction, operands,
							  instruction.operand_count_visible, text,
							  sizeof(text), address, NULL)))
		return 0;
	buf_add_text(out, text);
	for (size_t i = 0; i < instruction.operand_count_visible; i++)
		if (is_relative(&operands[i]))
			ZydisCalcAbsoluteAddress(&instruction, &operands[i], address, target);
	return instruction.length;
}

/* Where in @code the instruction that holds byte @wanted starts. Past the end if there is no
 * telling. */
static size_t sweep(struct str code, bool is_32bit, size_t wanted)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	init_decoder(&decoder, is_32bit);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	for (size_t at = 0; ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
		     &decoder, NULL, code.ptr + at, code.len - at, &instruction));
	     at += instruction.length)
		if (at + instruction.length > wanted)
			return at;
	return code.len;
}

bool elf_file_disassemble(const struct elf_file *file, uint64_t start, uint64_t address,
			  struct buf *out, uint64_t *target)
{
	size_t size = address - start + ZYDIS_MAX_INSTRUCTION_LENGTH, at;
	bool is_32bit = file->machine == EM_386, is_done;
	struct buf code = { 0 };

	if ((!is_32bit && file->machine != EM_X86_64) || address - start > SWEEP_MAX)
		return false;
	code.len = elf_file_read(file, start, buf_reserve(&code, size), size);
	at = sweep(buf_str(&code), is_32bit, address - start);
	is_done = at < code.len && elf_file_segment(file, start)->is_code &&
		  !elf_file_has_changed(file) &&
		  disassemble(str_skip(buf_str(&code), at), is_32bit, start + at, out, target);
	buf_free(&code);
	return is_done;
}
