/* Decoding one instruction, and the table of all that builds on it. */
#include "internal.h"

void x86_init_decoder(ZydisDecoder *decoder, const struct arch *arch)
{
	if (arch == &arch_i386)
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

bool x86_decode_bytes(const struct arch *arch, struct str bytes, uint64_t address,
		      struct instruction *instruction)
{
	ZydisDecoder decoder;

	instruction->arch = arch;
	instruction->address = address;
	x86_init_decoder(&decoder, arch);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.ptr, bytes.len,
						   &instruction->info, instruction->operands));
}

bool x86_decode(const struct elf_file *file, uint64_t address, struct instruction *instruction)
{
	char bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = elf_file_read(file, address, bytes, sizeof(bytes));

	return size &&
	       x86_decode_bytes(arch_of_file(file), (struct str){ bytes, size }, address,
				instruction) &&
	       !elf_file_has_changed(file);
}

uint8_t x86_register_number(const struct arch *arch, ZydisRegister reg)
{
	/* Zydis lists registers as instructions encode them, which is how i386 numbers them. */
	static const uint8_t numbers_64[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					      R8,  R9,	R10, R11, R12, R13, R14, R15 };

	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return REGISTER_NONE;
	return arch == &arch_i386 ? (uint8_t)(reg - ZYDIS_REGISTER_RAX)
				  : numbers_64[reg - ZYDIS_REGISTER_RAX];
}

const struct decoder x86_decoder = {
	.disassemble = x86_disassemble,
	.describe = x86_describe,
	.find_start = x86_find_start,
	.access_before = x86_access_before,
	.faulting_access = x86_faulting_access,
};
