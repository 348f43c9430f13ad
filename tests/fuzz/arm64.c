/* Any bytes as one function of AArch64 code, which is also the table of each of its switches. */
#include <elf.h>

#include <pi/arch/arm64/arm64.h>
#include <pi/arch/decoder.h>

#include "fuzz.h"

enum { START = 0x10000, WORD = 4, SIZE_TRIED = 1024 };

static void try_samples(struct elf_file *file, uint64_t address, const struct operation *operation)
{
	const struct decoder *decoder = arch_arm64.decoder;
	struct decoded_access ahead, back;
	struct registers registers;

	registers_init(&registers, &arch_arm64);
	for (unsigned int number = 0; number < ARM64_PC; number++)
		register_set(&registers, number, (number + 1) * 0x9e3779b97f4a7c15);
	register_set(&registers, ARM64_PC, address);
	if (decoder->access_at(file, address, &registers, &ahead) != FOUND_ACCESS)
		return;
	assert(ahead.is_store == operation->memory.stores &&
	       ahead.width == operation->memory.width);
	assert(decoder->faulting_access(file, address, &registers, ahead.addr, &back) ==
	       !!ahead.addr);
	register_set(&registers, ARM64_PC, address + WORD);
	if (decoder->access_before(file, address + WORD, &registers, &back) == FOUND_ACCESS)
		assert(back.ip == ahead.ip && back.width == ahead.width);
}

static void try_instruction(struct elf_file *file, struct str code, uint64_t address)
{
	struct operation operation;
	struct buf text = { 0 };
	uint64_t target;

	assert(arch_arm64.decoder->describe(&arch_arm64, code, address, &operation));
	assert(operation.effect_count <= EFFECTS_MAX);
	for (size_t i = 0; i < operation.effect_count; i++)
		assert(operation.effects[i].reg <= ARM64_PC ||
		       operation.effects[i].kind == EFFECT_STORE);
	/* Text is slow, and owes nothing to the neighbours. */
	if (address == START)
		assert(arch_arm64.decoder->disassemble(&arch_arm64, code, address, &text,
						       &target) == WORD);
	buf_free(&text);
	try_samples(file, address, &operation);
}

static void fuzz(struct str input)
{
	const struct str code = { input.ptr, MIN(input.len, SIZE_TRIED) / WORD * WORD };
	struct jump_tables tables = { 0 };
	struct elf_file *file;

	if (!code.len)
		return;
	file = elf_file_of_code(EM_AARCH64, true, START, code, NULL, 0);
	symbols_add(file->symbols, &(struct symbol){ .address = START,
						     .size = code.len,
						     .name = STR("code"),
						     .is_code = true });
	symbols_sort(file->symbols);
	for (size_t at = 0; at < code.len; at += WORD)
		try_instruction(file, str_skip(code, at), START + at);
	arch_arm64.decoder->find_tables(file, (struct address_range){ START, START + code.len },
					&tables);
	vec_foreach(target, &tables.cases)
		assert(*target - START < code.len);
	vec_free(&tables.cases);
	vec_free(&tables.addresses);
	elf_file_close(file);
}
