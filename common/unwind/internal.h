/* What the files of the unwinder share. */
#pragma once

#include <elfutils/libdw.h>

#include <pi/elf/sections.h>
#include <pi/unwind/rules.h>

/* The rules in a file's .debug_frame, and what holds them. */
struct debug_frame {
	Dwarf_CFI *rules; /* NULL if there are none */
	Dwarf *dwarf;
	Elf *elf;
	char *bytes;
};

/* Reads the .debug_frame of @file, and no other section. */
struct debug_frame debug_frame_open(const struct elf_file *file);
void debug_frame_close(const struct debug_frame *frames);

/* Whether the rules of @frame say that the return address is still in the link register. */
bool returns_by_link_register(Dwarf_Frame *frame, const struct arch *arch);
/* Steps to the caller as cfi_step() does, by evaluating every rule that @frame has. */
enum step_result cfi_step_in_full(Dwarf_Frame *frame, const struct stack_copy *stack,
				  struct registers *registers);

/* Whether ELF @address is in the code of the signal_frame of @arch, if that has one. */
bool is_in_signal_return(const struct elf_file *file, const struct arch *arch, uint64_t address);
/* Steps from that code to what the signal interrupted. */
enum step_result step_out_of_signal(const struct stack_copy *stack, struct registers *registers);
/*
 * Whether a signal frame starts at the stack pointer, for when the code is not at hand. The kernel
 * saves the frame pointer and the link register twice: with the rest, and as a frame record.
 */
bool stack_shows_signal_frame(const struct stack_copy *stack, const struct registers *registers);

/*
 * Returns how far the stack pointer is below the canonical frame address, before the instruction at
 * ELF @address. Returns 0 if that varies or is not known. The frame pointer is @size_at_fp below
 * it.
 */
int32_t frame_size_at(struct elf_file *file, const struct arch *arch, uint64_t address,
		      int32_t size_at_fp);
