/*
 * Capstone, for the text of instructions. It has some 77,000 relocations, which every applet would
 * pay for as it starts. So a dynamic build loads it on first use.
 */
#include <capstone/capstone.h>
#include <pthread.h>

#include <pi/base/config.h>
#include <pi/base/diag.h>
#include <pi/base/loader.h>

#include "internal.h"

#define LIBRARY_OF(major) "libcapstone.so." #major
#define LIBRARY(major) LIBRARY_OF(major)

/* Version 6 has another name for it. */
#define ARCH_AARCH64 ((cs_arch)1)

static struct {
	bool was_tried;
	csh handle;
	cs_insn *instruction; /* NULL if the library cannot be had */
	__typeof__(cs_open) *open;
	__typeof__(cs_malloc) *allocate;
	__typeof__(cs_disasm_iter) *decode;
} capstone;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#if HAS_LOADER
static bool bind_functions(void)
{
	void *library = dlopen(LIBRARY(CS_API_MAJOR), RTLD_NOW);

	if (library && bind_function(library, "cs_open", &capstone.open) &&
	    bind_function(library, "cs_malloc", &capstone.allocate) &&
	    bind_function(library, "cs_disasm_iter", &capstone.decode))
		return true;
	diag_note("AArch64 instructions are shown as numbers; install Capstone: %s", dlerror());
	return false;
}
#else
static bool bind_functions(void)
{
	capstone.open = cs_open;
	capstone.allocate = cs_malloc;
	capstone.decode = cs_disasm_iter;
	return true;
}

static cs_err refuse(void)
{
	return CS_ERR_ARCH;
}

/* With these two defined, the linker takes nothing for that processor from the archive. */
#define LEAVE_OUT(name) \
	__attribute__((weak, alias("refuse"))) cs_err name##_global_init(void); \
	__attribute__((weak, alias("refuse"))) cs_err name##_option(void)

LEAVE_OUT(ARM);
LEAVE_OUT(EVM);
LEAVE_OUT(M680X);
LEAVE_OUT(M68K);
LEAVE_OUT(Mips);
LEAVE_OUT(PPC);
LEAVE_OUT(Sparc);
LEAVE_OUT(SystemZ);
LEAVE_OUT(TMS320C64x);
LEAVE_OUT(X86);
LEAVE_OUT(XCore);
#endif

bool capstone_put(struct buf *out, uint32_t word, uint64_t address)
{
	const uint8_t *bytes = (const uint8_t *)&word;
	size_t size = sizeof(word);
	bool is_decoded;

	pthread_mutex_lock(&lock);
	if (!capstone.was_tried && bind_functions() &&
	    !capstone.open(ARCH_AARCH64, CS_MODE_LITTLE_ENDIAN, &capstone.handle))
		capstone.instruction = capstone.allocate(capstone.handle);
	capstone.was_tried = true;
	is_decoded = capstone.instruction && capstone.decode(capstone.handle, &bytes, &size,
							     &address, capstone.instruction);
	if (is_decoded)
		buf_printf(out, "%s%s%s", capstone.instruction->mnemonic,
			   capstone.instruction->op_str[0] ? " " : "",
			   capstone.instruction->op_str);
	pthread_mutex_unlock(&lock);
	return is_decoded;
}
