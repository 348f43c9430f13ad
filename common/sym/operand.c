#include <inttypes.h>

#include <pi/base/diag.h>
#include <pi/base/number.h>
#include <pi/sym/operand.h>
#include <pi/sym/sym.h>

#include "module.h"

static bool resolve(struct str operand, pid_t pid, uint64_t *address, uint64_t *size)
{
	const struct sym_options options = { 0 };
	struct addresses found = { 0 };
	struct symbolizer *symbolizer;
	const struct symbol *symbol;
	struct spot spot;
	bool is_clear;

	*size = 0;
	if (operand.len && is_digit(operand.ptr[0]) && parse_hex(operand, address))
		return true;
	symbolizer = symbolizer_new(&options);
	symbolizer_lookup(symbolizer, NULL, pid, operand, &found);
	is_clear = found.len == 1 || (!found.len && parse_hex(operand, address));
	if (found.len == 1) {
		*address = found.at[0];
		spot = spot_in_process(symbolizer, &(struct origin){ .pid = pid }, *address);
		symbol = spot.module && !spot.obstacle ? module_symbol(spot.module, spot.address)
						       : NULL;
		*size = symbol ? symbol->size : 0;
	} else if (found.len) {
		diag_error("%zu things in process %d are named '%.*s', the first at %#" PRIx64
			   "; 'pi-sym -p %d --lookup' lists their addresses",
			   found.len, pid, STR_ARG(operand), found.at[0], pid);
	} else if (!is_clear) {
		diag_error("nothing that process %d has loaded is named '%.*s'", pid,
			   STR_ARG(operand));
	}
	symbolizer_free(symbolizer);
	vec_free(&found);
	return is_clear;
}

bool operand_resolve(struct str operand, pid_t pid, uint64_t *address, uint64_t *size)
{
	const char *plus = memrchr(operand.ptr, '+', operand.len);
	uint64_t offset = 0;

	if (plus && parse_uint_or_hex(str_between(plus + 1, str_end(operand)), &offset))
		operand = str_between(operand.ptr, plus);
	if (!resolve(operand, pid, address, size))
		return false;
	*address += offset;
	*size = offset < *size ? *size - offset : 0;
	return true;
}
