/* Listing goroutines. Their variables are found by the code that uses them, and not by symbols. */
#include <sys/param.h>

#include <pi/base/cursor.h>

#include "internal.h"

enum status {
	STATUS_IDLE,
	STATUS_RUNNABLE,
	STATUS_RUNNING,
	STATUS_SYSCALL,
	STATUS_WAITING,
	STATUS_DEAD = 6,
	STATUS_COPYING_STACK = 8,
	STATUS_PREEMPTED,
	STATUS_LEAKED,
	STATUS_DEAD_EXTRA,
	STATUS_IS_SCANNED = 0x1000,
};

enum { WORD = 8, TRIES = 3, GOROUTINES_MAX = 1 << 24, COPY_MAX = 512 << 10, REASON_SIZE_MAX = 64 };
/* The registers that a goroutine has saved start with these. */
enum { SAVED_SP = 0, SAVED_PC = 8 };

static bool refers_to(const struct references *references, uint64_t target)
{
	vec_foreach(reference, references)
		if (reference->target == target)
			return true;
	return false;
}

/* A slice is an address, a length and a capacity. Appending to it uses all three. */
static bool is_list(struct listing *listing, const struct references *references, uint64_t target)
{
	struct remote *remote = &listing->remote;
	uint64_t slice[3], first;

	if (!refers_to(references, target + WORD) || !refers_to(references, target + 2 * WORD) ||
	    !remote_read(remote, target + listing->go->bias, slice, sizeof(slice)) || !slice[1] ||
	    slice[1] > slice[2] || slice[2] > GOROUTINES_MAX)
		return false;
	/* Among its saved registers, a goroutine has its own address. */
	first = remote_pointer(remote, slice[0]);
	return first && remote_pointer(remote, first + listing->layout.saved + 2 * WORD) == first;
}

static bool read_reason(struct listing *listing, uint64_t reasons, uint64_t number)
{
	uint64_t text[2];

	listing->reason.len = 0;
	return remote_read(&listing->remote, reasons + number * sizeof(text), text, sizeof(text)) &&
	       text[1] && text[1] <= REASON_SIZE_MAX &&
	       remote_append(&listing->remote, text[0], text[1], &listing->reason);
}

static bool is_reasons(struct listing *listing, const struct references *references,
		       uint64_t target)
{
	(void)references;
	return read_reason(listing, target + listing->go->bias, 2) &&
	       str_is(buf_str(&listing->reason), "IO wait");
}

/* Returns the address of the variable that @function_name uses and that passes @test, or 0. */
static uint64_t find_variable(struct listing *listing, struct str function_name,
			      bool (*test)(struct listing *, const struct references *, uint64_t))
{
	struct references references = { 0 };
	struct symbol function;
	uint64_t found = 0;

	if (go_function_named(listing->go->file, function_name, &function))
		go_references(listing->go, &function, &references);
	for (size_t i = 0; i < references.len && !found; i++)
		if (test(listing, &references, references.at[i].target))
			found = references.at[i].target + listing->go->bias;
	vec_free(&references);
	return found;
}

static uint64_t member(const struct buf *record, uint64_t offset, size_t size)
{
	struct cursor cursor = cursor_at(buf_str(record), offset);

	return take_uint(&cursor, size);
}

static enum status status_of(const struct listing *listing, const struct buf *record)
{
	return (enum status)(member(record, listing->layout.status, sizeof(uint32_t)) &
			     ~STATUS_IS_SCANNED);
}

static struct str state_of(struct listing *listing, enum status status)
{
	static const char *const names[] = {
		[STATUS_RUNNABLE] = "runnable",	      [STATUS_RUNNING] = "running",
		[STATUS_SYSCALL] = "syscall",	      [STATUS_WAITING] = "waiting",
		[STATUS_COPYING_STACK] = "copystack", [STATUS_PREEMPTED] = "preempted",
		[STATUS_LEAKED] = "leaked",
	};

	if (status == STATUS_WAITING && listing->reasons &&
	    read_reason(listing, listing->reasons,
			member(&listing->record, listing->layout.reason, 1)))
		return buf_str(&listing->reason);
	return str_from(status < ARRAY_SIZE(names) ? names[status] : NULL);
}

/* Returns false if the goroutine moved while it was read. */
static bool copy_stack(struct listing *listing, uint64_t g, struct goroutine *goroutine)
{
	const struct g_layout *layout = &listing->layout;
	const struct go *go = listing->go;
	struct symbol function;
	const struct buf *record = &listing->record;
	uint64_t sp = member(record, layout->syscall_sp, WORD), size;
	uint64_t ip = member(record, sp ? layout->syscall_pc : layout->saved + SAVED_PC, WORD);

	sp = sp ? sp : member(record, layout->saved + SAVED_SP, WORD);
	if (sp < goroutine->stack.start || sp >= goroutine->stack.end)
		return false;
	size = MIN(goroutine->stack.end - sp, COPY_MAX);
	listing->stack.len = listing->again.len = 0;
	if (!remote_append(&listing->remote, sp, size, &listing->stack) ||
	    !remote_append(&listing->remote, g, layout->size, &listing->again) ||
	    !str_equal(buf_str(record), buf_str(&listing->again)))
		return false;
	goroutine->ip = ip;
	if (layout->saved_link && !member(record, layout->syscall_sp, WORD))
		goroutine->link = member(record, layout->saved + layout->saved_link, WORD);
	/* One that has not run yet is at the very start of its function. */
	goroutine->has_called = !go_function_at(go->file, ip - go->bias, &function) ||
				function.address != ip - go->bias;
	goroutine->copy = (struct stack_copy){ .start = sp, .bytes = buf_str(&listing->stack) };
	return true;
}

bool go_read_goroutine(struct listing *listing, uint64_t g, struct goroutine *goroutine)
{
	const struct buf *record = &listing->record;

	listing->remote.budget = REMOTE_BUDGET;
	for (int tries = TRIES; tries; tries--) {
		enum status status;

		listing->record.len = 0;
		if (!remote_append(&listing->remote, g, listing->layout.size, &listing->record))
			return false;
		status = status_of(listing, record);
		if (status == STATUS_IDLE || status == STATUS_DEAD || status == STATUS_DEAD_EXTRA)
			return false;
		*goroutine = (struct goroutine){
			.id = member(record, listing->layout.id, WORD),
			.state = state_of(listing, status),
			.has_thread = status == STATUS_RUNNING || status == STATUS_SYSCALL,
			.stack = { member(record, G_STACK_LOW, WORD),
				   member(record, G_STACK_HIGH, WORD) },
		};
		if (status == STATUS_RUNNING ||
		    (status != STATUS_COPYING_STACK && copy_stack(listing, g, goroutine)))
			break;
	}
	return true;
}

void go_free_listing(struct listing *listing)
{
	buf_free(&listing->record);
	buf_free(&listing->again);
	buf_free(&listing->stack);
	buf_free(&listing->reason);
}

static const char *list(struct listing *listing,
			bool (*take)(const struct goroutine *goroutine, void *context),
			void *context)
{
	struct goroutine goroutine;
	uint64_t all, count;

	if (!listing->go->arch->decoder)
		return "this build cannot decode instructions";
	if (!go_read_layout(listing->go, &listing->remote, &listing->layout))
		return "its version of Go is not known";
	all = find_variable(listing, STR("runtime.allgadd"), is_list);
	if (!all)
		return "its runtime has not started, or its version of Go is not known";
	listing->reasons = find_variable(listing, STR("runtime.goroutineheader"), is_reasons);
	count = MIN(remote_pointer(&listing->remote, all + WORD), GOROUTINES_MAX);
	/* The list moves when it grows, so its address is read each time. */
	for (uint64_t i = 0; i < count; i++) {
		uint64_t g = remote_pointer(&listing->remote,
					    remote_pointer(&listing->remote, all) + i * WORD);

		if (!g)
			return "its list of goroutines could not be read to the end";
		if (go_read_goroutine(listing, g, &goroutine) && !take(&goroutine, context))
			break;
	}
	return NULL;
}

const char *goroutines_each(struct space *space, const struct runtime_thread *thread,
			    bool (*take)(const struct goroutine *goroutine, void *context),
			    void *context)
{
	struct listing listing = { .remote = runtime_remote(space, thread) };
	const char *why;

	runtimes_search(space);
	listing.go = runtime_state(space, &go_runtime);
	why = listing.go ? list(&listing, take, context)
			 : "it is not a program in Go 1.18 or later";
	go_free_listing(&listing);
	return why;
}
