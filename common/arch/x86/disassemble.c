/* An instruction as text. */
#include "internal.h"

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

size_t x86_disassemble(const struct arch *arch, struct str bytes, uint64_t address, struct buf *out,
		       uint64_t *target)
{
	struct instruction instruction;
	const ZydisDecodedInstruction *info = &instruction.info;
	ZydisFormatter formatter;
	char text[256];

	*target = 0;
	set_style(&formatter);
	if (!x86_decode_bytes(arch, bytes, address, &instruction) ||
	    !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, info, instruction.operands,
							  info->operand_count_visible, text,
							  sizeof(text), address, NULL)))
		return 0;
	buf_add_text(out, text);
	for (size_t i = 0; i < info->operand_count_visible; i++)
		if (is_relative(&instruction.operands[i]))
			ZydisCalcAbsoluteAddress(info, &instruction.operands[i], address, target);
	return info->length;
}

size_t x86_find_start(const struct arch *arch, struct str code, size_t wanted)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	x86_init_decoder(&decoder, arch);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	for (size_t at = 0; ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
		     &decoder, NULL, code.ptr + at, code.len - at, &instruction));
	     at += instruction.length)
		if (at + instruction.length > wanted)
			return at;
	return code.len;
}
