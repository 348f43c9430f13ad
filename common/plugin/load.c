/* Loading a plug-in, and checking that it speaks our interface. */
#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include <pi/base/config.h>
#include <pi/base/diag.h>
#include <pi/plugin/plugin.h>

#define SYMBOL "procinspect_plugin"

/* Far beyond any later version of the structure. */
enum { DESCRIPTION_SIZE_MAX = 4096 };

/* The loader would die of SIGBUS on one that is cut short. */
static const char *why_unloadable(const char *path)
{
	struct elf_file *file;
	int err = elf_file_open_path(path, &file);
	bool is_damaged = file && elf_file_is_damaged(file);

	elf_file_close(file);
	if (err == -ENOEXEC || err == -EINVAL)
		return "not a shared library; 'pi-script --new c DIR' shows how to make a plug-in";
	return err ? strerror(-err) : is_damaged ? "the file is cut short or damaged" : NULL;
}

static void *open_library(const char *path)
{
	/* A plug-in is the caller's own code, which must not get what the file was granted. */
	const char *problem =
		getauxval(AT_SECURE) ? "this program has file capabilities" : why_unloadable(path);
	struct buf exact = { 0 };
	void *library = NULL;

	/* Without a slash the loader would search for it. */
	buf_printf(&exact, "%s%s", strchr(path, '/') ? "" : "./", path);
	if (HAS_LOADER && !problem && !(library = dlopen(exact.data, RTLD_NOW | RTLD_LOCAL))) {
		struct str said = str_from(dlerror());

		if (str_strip_prefix(&said, exact.data))
			str_strip_prefix(&said, ": ");
		problem = said.ptr;
	}
	if (!library)
		diag_error("cannot load %s: %s", path, HAS_LOADER ? problem : NO_LOADER);
	buf_free(&exact);
	return library;
}

static bool uses_later_fields(const struct pi_plugin *found)
{
	for (size_t i = sizeof(*found); i < found->size; i++)
		if (((const char *)found)[i])
			return true;
	return false;
}

bool plugin_load(const char *path, struct pi_plugin *plugin)
{
	void *library = open_library(path);
	const struct pi_plugin *found = HAS_LOADER && library ? dlsym(library, SYMBOL) : NULL;

	if (!library)
		return false;
	if (!found) {
		diag_error("%s is not a plug-in: it exports no symbol " SYMBOL, path);
	} else if (!found->abi || !PI_HAS(found, abi) || found->size > DESCRIPTION_SIZE_MAX ||
		   found->size % sizeof(void *)) {
		diag_error("%s: " SYMBOL " must start with its size and PI_PLUGIN_ABI", path);
	} else if (found->abi > PI_PLUGIN_ABI) {
		diag_error("%s is for plug-in ABI %u, and this procinspect has ABI %u: it needs a "
			   "newer one",
			   path, found->abi, PI_PLUGIN_ABI);
	} else if (uses_later_fields(found)) {
		diag_error("%s has a callback that this procinspect lacks: it needs a newer one",
			   path);
	} else {
		*plugin = (struct pi_plugin){ 0 };
		memcpy(plugin, found, MIN(found->size, sizeof(*plugin)));
		return true;
	}
	return false;
}
