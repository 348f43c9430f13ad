/* The functions of the running kernel, from /proc/kallsyms. */
#pragma once

#include <pi/elf/symbols.h>

/* Reads the functions. The table is empty if the kernel hides their addresses. */
struct symbols *kernel_symbols_read(void);
/* The module that one of those symbols is in, such as "[ext4]", or nothing. */
struct str kernel_symbol_owner(const struct symbol *symbol);
