/* What the x86 files share that needs no decoder. */
#pragma once

#include <pi/arch/x86/x86.h>

/* The DWARF numbers of the registers, as each of the two ABIs gives them. */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };

extern const struct decoder x86_decoder;

/* The stub_at() of each arch's struct plt_format. */
struct plt_stub x86_64_stub_at(struct str code, size_t at, uint64_t address, uint64_t got);
struct plt_stub i386_stub_at(struct str code, size_t at, uint64_t address, uint64_t got);
