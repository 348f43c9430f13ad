/* Fetching by build id. The library brings in curl and TLS, so it is loaded only when asked for. */
#include <errno.h>

#include <pi/base/config.h>
#include <pi/base/diag.h>
#include <pi/base/loader.h>

#include "search.h"

#define LIBRARY "libdebuginfod.so.1"

enum { FAILURES_MAX = 4096 };

typedef int fetcher(void *client, const unsigned char *id, int id_len, char **path);

struct debuginfod {
	void *client;
	void (*end)(void *client);
	fetcher *find_executable, *find_debuginfo;
	struct dict failures; /* each may have cost a timeout */
	bool has_complained;
};

struct debuginfod *debuginfod_load(void)
{
	struct debuginfod loaded = { 0 };
	void *library, *(*begin)(void);

	if (!HAS_LOADER) {
		diag_refusal(&(struct refusal){ .cause = "--debuginfod: " NO_LOADER_CAUSE,
						.remedy = NO_LOADER_REMEDY },
			     NULL);
		return NULL;
	}
	if (!str_trim(str_from(getenv("DEBUGINFOD_URLS"))).len) {
		diag_error("--debuginfod needs a server, but DEBUGINFOD_URLS names none");
		return NULL;
	}
	library = dlopen(LIBRARY, RTLD_NOW);
	if (!library || !bind_function(library, "debuginfod_begin", &begin) ||
	    !bind_function(library, "debuginfod_end", &loaded.end) ||
	    !bind_function(library, "debuginfod_find_executable", &loaded.find_executable) ||
	    !bind_function(library, "debuginfod_find_debuginfo", &loaded.find_debuginfo)) {
		diag_error("--debuginfod needs " LIBRARY " from elfutils: %s", dlerror());
		return NULL;
	}
	loaded.client = begin();
	if (loaded.client)
		return mem_dup(&loaded, sizeof(loaded));
	diag_error("cannot start a debuginfod client");
	return NULL;
}

void debuginfod_unload(struct debuginfod *debuginfod)
{
	if (!debuginfod)
		return;
	debuginfod->end(debuginfod->client);
	dict_clear(&debuginfod->failures, NULL);
	free(debuginfod);
}

int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id, bool wants_code)
{
	fetcher *find = wants_code ? debuginfod->find_executable : debuginfod->find_debuginfo;
	bool *has_failed;
	int fd;

	if (debuginfod->failures.entries.len == FAILURES_MAX)
		dict_clear(&debuginfod->failures, NULL);
	has_failed = (bool *)dict_enter(&debuginfod->failures,
					(struct str){ (const char *)id->bytes, id->len },
					sizeof(bool[2]))
			     ->value;
	if (has_failed[wants_code])
		return -ENOENT;
	fd = find(debuginfod->client, id->bytes, id->len, NULL);
	if (fd >= 0)
		return fd;
	has_failed[wants_code] = true;
	if (fd != -ENOENT && !debuginfod->has_complained) {
		diag_skip("cannot fetch from DEBUGINFOD_URLS: %s", strerror(-fd));
		debuginfod->has_complained = true;
	}
	return -ENOENT;
}
