/* Collecting the sums of io.bpf.c, interval by interval. */
#include <errno.h>
#include <inttypes.h>

#include <pi/base/clock.h>
#include <pi/base/diag.h>
#include <pi/base/hash.h>
#include <pi/bpf/probe.h>
#include <pi/source/io/traffic.h>

#include "file.h"

extern const struct bpf_image io_bpf;

enum {
	BATCH = 1024,
	HARVEST_AT = TRAFFIC_SUMS_MAX / 4, /* files, so that the kernel's table seldom fills */
	TOTALS_MAX = 1 << 17,		   /* an interval with more than this ends early */
};

struct named_file {
	const char *type;
	size_t name_len;
	char name[];
};

/* The key of a total. The file's name follows it. */
struct subject {
	const char *type;
	uint32_t pid, is_write;
	char comm[TASK_COMM_SIZE];
};

struct total {
	uint64_t calls, bytes;
};

struct meter {
	struct feed feed;
	const struct meter_options *options;
	struct probe *probe;
	int turn;	    /* which of the two tables the kernel is filling */
	struct idmap files; /* by id, until their sums are harvested */
	struct dict totals;
	struct buf scratch;
	int64_t due;
	uint64_t unnamed, uncounted; /* as far as they have been reported */
};

static void take_file(struct str bytes, void *context)
{
	const struct file_record *record = (const void *)bytes.ptr;
	struct meter *meter = context;
	struct buf *name = &meter->scratch;
	const char *type;
	struct named_file *file;

	name->len = 0;
	type = file_describe(record, str_skip(bytes, sizeof(*record)), name);
	file = mem_zalloc(sizeof(*file) + name->len);
	file->type = type;
	file->name_len = name->len;
	memcpy(file->name, buf_text(name), name->len);
	free(idmap_put(&meter->files, record->id, file));
}

/* Several of the kernel's sums can have one name, as when a file is removed and made again. */
static void add_sum(struct meter *meter, const struct traffic_key *key,
		    const struct traffic_sum *sum)
{
	struct named_file *file = idmap_remove(&meter->files, sum->file_id);
	struct subject subject = { file ? file->type : "", key->pid, key->is_write, "" };
	struct total *total;

	str_copy(subject.comm, sizeof(subject.comm),
		 (struct str){ key->comm, strnlen(key->comm, sizeof(key->comm)) });
	meter->scratch.len = 0;
	buf_add(&meter->scratch, (struct str){ (const char *)&subject, sizeof(subject) });
	if (file)
		buf_add(&meter->scratch, (struct str){ file->name, file->name_len });
	total = (void *)dict_enter(&meter->totals, buf_str(&meter->scratch), sizeof(*total))->value;
	total->calls += sum->calls;
	total->bytes += sum->bytes;
	free(file);
}

static int empty_table(struct meter *meter, const char *table)
{
	struct traffic_key *keys = mem_zarray(BATCH, sizeof(*keys));
	struct traffic_sum *sums = mem_zarray(BATCH, sizeof(*sums));
	uint32_t position = 0;
	int err = 0;

	while (!err) {
		uint32_t count = BATCH;

		err = probe_remove_batch(meter->probe, table, &position, keys, sums, &count);
		for (uint32_t i = 0; i < count && (!err || err == -ENOENT); i++)
			add_sum(meter, &keys[i], &sums[i]);
	}
	free(keys);
	free(sums);
	return err == -ENOENT ? 0 : err;
}

/* Gives the kernel the other table, and adds this one to the totals. */
static void harvest(struct meter *meter)
{
	static const char *const tables[] = { "even_sums", "odd_sums" };
	int other = probe_map_fd(meter->probe, tables[!meter->turn]);
	int err = probe_store(meter->probe, "current_sums", &(uint32_t){ 0 }, &other);

	if (!err) {
		probe_drain(meter->probe);
		err = empty_table(meter, tables[meter->turn]);
		meter->turn = !meter->turn;
	}
	if (err)
		diag_error("cannot read the sums: %s", strerror(-err));
}

static struct traffic traffic_of(const struct dict_entry *entry, int64_t time)
{
	const struct total *total = (const void *)entry->value;
	struct subject subject;

	memcpy(&subject, entry->key.ptr, sizeof(subject));
	return (struct traffic){ .time = time,
				 .pid = (pid_t)subject.pid,
				 .is_write = subject.is_write,
				 .calls = total->calls,
				 .bytes = total->bytes,
				 .comm = str_from(entry->key.ptr + offsetof(struct subject, comm)),
				 .type = str_from(subject.type),
				 .name = str_skip(entry->key, sizeof(subject)) };
}

static int compare_traffic(const void *left, const void *right)
{
	const struct traffic *a = left, *b = right;
	int order = a->pid != b->pid ? COMPARE(a->pid, b->pid) : str_compare(a->name, b->name);

	return order ? order : COMPARE(a->is_write, b->is_write);
}

static void emit_totals(struct meter *meter, int64_t time)
{
	VEC(struct traffic) rows = { 0 };

	vec_foreach(entry, &meter->totals.entries)
		vec_push(&rows, traffic_of(*entry, time));
	vec_sort(&rows, compare_traffic);
	vec_foreach(row, &rows)
		meter->options->emit(row, meter->options->context);
	vec_free(&rows);
	dict_clear(&meter->totals, NULL);
}

static void report_losses(struct meter *meter)
{
	struct probe_state state = probe_state(meter->probe);
	uint64_t unnamed = state.lost - meter->unnamed;
	uint64_t uncounted = state.uncounted + probe_skipped_runs(meter->probe) - meter->uncounted;

	if (unnamed)
		diag_loss("lost the names of %" PRIu64
			  " file%s that came faster than they were read",
			  unnamed, plural(unnamed));
	if (uncounted)
		diag_loss("lost %" PRIu64 " call%s that the kernel could not add to a sum",
			  uncounted, plural(uncounted));
	meter->unnamed += unnamed;
	meter->uncounted += uncounted;
}

static int64_t meter_due(const struct feed *feed)
{
	return CONTAINER_OF(feed, const struct meter, feed)->due;
}

static bool meter_step(struct feed *feed, bool is_last)
{
	struct meter *meter = CONTAINER_OF(feed, struct meter, feed);
	int64_t interval = meter->options->interval, now = clock_ns(CLOCK_MONOTONIC);
	int64_t time = clock_ns(CLOCK_REALTIME);
	bool is_due = is_last || now >= meter->due;

	if (!is_last && !probe_has_members(meter->probe))
		return false;
	if (is_last)
		probe_stop(meter->probe);
	probe_drain(meter->probe);
	if (is_due || meter->files.len >= HARVEST_AT)
		harvest(meter);
	if (is_due || meter->totals.entries.len >= TOTALS_MAX) {
		emit_totals(meter, time);
		report_losses(meter);
	}
	if (now >= meter->due)
		meter->due += ((now - meter->due) / interval + 1) * interval;
	return true;
}

static void meter_close(struct feed *feed)
{
	struct meter *meter = CONTAINER_OF(feed, struct meter, feed);

	probe_free(meter->probe);
	idmap_clear(&meter->files, free);
	dict_clear(&meter->totals, NULL);
	buf_free(&meter->scratch);
	free(meter);
}

struct feed *meter_open(const struct scope *scope, const struct meter_options *options)
{
	struct meter *meter = mem_zalloc(sizeof(*meter));
	const struct probe_options probe = {
		.image = &io_bpf, .ring_size = 4 << 20, .take = take_file, .context = meter
	};
	struct refusal why;

	meter->options = options;
	meter->probe = probe_load(scope, &probe, &why);
	if (!meter->probe || !probe_start(meter->probe, &why)) {
		refusal_write(
			why.alternative,
			"There is no other source; the next best is /proc/PID/io, which has a process's totals");
		diag_refusal(&why, NULL);
		meter_close(&meter->feed);
		return NULL;
	}
	meter->due = clock_ns(CLOCK_MONOTONIC) + options->interval;
	meter->feed = (struct feed){ .fds = probe_pollfd(meter->probe),
				     .fd_count = 1,
				     .step = meter_step,
				     .due = meter_due,
				     .close = meter_close };
	return &meter->feed;
}
