/* The PLT stubs that x86 linkers write. Each starts with a jump through a slot of the GOT. */
#include <pi/base/cursor.h>

#include "abi.h"

/* sh_entsize is unreliable. A short stub is a jump and a two-byte nop. */
static size_t stub_size(struct str code)
{
	return code.len >= 8 && !memcmp(code.ptr + 6, "\x66\x90", 2) ? 8 : 16;
}

/* The code from a stub's jump onwards, without any @endbr or bnd prefix before that. */
static struct str jump_at(struct str code, size_t at, const char *endbr)
{
	struct str jump = str_skip(code, at);

	str_strip_prefix(&jump, endbr);
	str_strip_prefix(&jump, "\xf2");
	return jump;
}

struct plt_stub x86_64_stub_at(struct str code, size_t at, uint64_t address, uint64_t got)
{
	struct plt_stub stub = { .address = address + at, .size = stub_size(code) };
	struct str jump = jump_at(code, at, "\xf3\x0f\x1e\xfa");
	uint64_t operand;

	(void)got;
	if (str_strip_prefix(&jump, "\xff\x25") && table_entry(jump, 0, 0, 4, &operand))
		stub.slot =
			address + (uint64_t)(jump.ptr + 4 - code.ptr) + (uint64_t)(int32_t)operand;
	return stub;
}

struct plt_stub i386_stub_at(struct str code, size_t at, uint64_t address, uint64_t got)
{
	struct plt_stub stub = { .address = address + at, .size = stub_size(code) };
	struct str jump = jump_at(code, at, "\xf3\x0f\x1e\xfb");
	/* Position-independent code keeps the address of the GOT in ebx. */
	bool is_from_ebx = str_strip_prefix(&jump, "\xff\xa3");
	uint64_t operand;

	if ((is_from_ebx || str_strip_prefix(&jump, "\xff\x25")) &&
	    table_entry(jump, 0, 0, 4, &operand))
		stub.slot = (uint32_t)(operand + (is_from_ebx ? got : 0));
	return stub;
}
