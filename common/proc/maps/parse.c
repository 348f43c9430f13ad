/* The text of maps and smaps files. */
#include <errno.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <pi/base/large.h>
#include <pi/base/number.h>
#include <pi/proc/maps.h>

void usage_add_line(struct usage *usage, struct str line)
{
	static const struct {
		const char *key;
		size_t len;
		unsigned int kinds;
	} keys[] = {
#define KEY(name, kinds) { name, sizeof(name) - 1, kinds }
		KEY("Rss", 1 << USAGE_RSS),
		KEY("Pss", 1 << USAGE_PSS),
		KEY("Private_Clean", 1 << USAGE_PRIVATE),
		KEY("Private_Dirty", 1 << USAGE_PRIVATE | 1 << USAGE_DIRTY),
		KEY("Shared_Dirty", 1 << USAGE_DIRTY),
		KEY("Swap", 1 << USAGE_SWAP),
		KEY("AnonHugePages", 1 << USAGE_HUGE),
		KEY("ShmemPmdMapped", 1 << USAGE_HUGE),
		KEY("FilePmdMapped", 1 << USAGE_HUGE),
		KEY("Shared_Hugetlb", 1 << USAGE_HUGETLB),
		KEY("Private_Hugetlb", 1 << USAGE_HUGETLB),
#undef KEY
	};
	uint64_t kilobytes;
	struct str key;

	/* Most lines say 0, and there are two dozen for each mapping. */
	if (line.len < 5 || !memcmp(str_end(line) - 5, " 0 kB", 5))
		return;
	key = str_cut(&line, ':');
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!str_equal(key, (struct str){ keys[i].key, keys[i].len }) ||
		    !parse_uint(str_word(&line), &kilobytes))
			continue;
		for (int kind = 0; kind < USAGE_KINDS; kind++)
			usage->bytes[kind] += (keys[i].kinds >> kind & 1) * kilobytes * 1024;
	}
}

int process_usage(struct process *process, struct usage *usage)
{
	*usage = (struct usage){ 0 };
	for (struct str rest = process_text(process, PROC_ROLLUP); rest.len;)
		usage_add_line(usage, str_cut(&rest, '\n'));
	return process->errors[PROC_ROLLUP];
}

/* Takes hexadecimal digits, and the one byte after them. */
static inline uint64_t take_hex(struct str *line)
{
	uint64_t value = 0;
	size_t len = 0;

	for (int digit; len < line->len && (digit = hex_digit(line->ptr[len])) >= 0; len++)
		value = value << 4 | digit;
	*line = str_skip(*line, len + (len < line->len));
	return value;
}

static bool parse_heading(struct str line, struct map *map)
{
	uint64_t major;

	*map = (struct map){ .start = take_hex(&line) };
	map->end = take_hex(&line);
	if (line.len <= sizeof(map->perms))
		return false;
	memcpy(map->perms, line.ptr, sizeof(map->perms));
	line = str_skip(line, sizeof(map->perms) + 1);
	map->offset = take_hex(&line);
	major = take_hex(&line);
	map->device = makedev((unsigned int)major, (unsigned int)take_hex(&line));
	if (!parse_uint(str_word(&line), &map->inode))
		return false;
	while (line.len && line.ptr[0] == ' ')
		line = str_skip(line, 1);
	map->name = line;
	return map->start < map->end;
}

/*
 * A process with many may have up to vm.max_map_count, and growing by steps is mostly page faults.
 */
static void make_room(struct maps *maps)
{
	enum { MANY = 8192, USUAL_LIMIT = 65530 };
	struct map *few = maps->at;

	if (maps->len != MANY || maps->cap >= USUAL_LIMIT)
		return;
	maps->cap = USUAL_LIMIT;
	maps->at = memcpy(mem_large(maps->cap, sizeof(*few)), few, MANY * sizeof(*few));
	free(few);
}

static void add_map(struct maps *maps, struct map map)
{
	/* Mappings that change between two reads can come again. The later word is the truer. */
	while (maps->len && maps->at[maps->len - 1].start >= map.start)
		maps->len--;
	if (maps->len && maps->at[maps->len - 1].end > map.start)
		maps->at[maps->len - 1].end = map.start;
	map.name.ptr = map.name.len ? dict_intern(&maps->texts, map.name) : "";
	if (maps->wants_details) {
		maps->details.len = maps->len;
		vec_push(&maps->details, (struct map_details){ 0 });
	}
	make_room(maps);
	vec_push(maps, map);
}

static void add_line(struct maps *maps, struct str line)
{
	struct map_details *details =
		maps->details.len ? &maps->details.at[maps->details.len - 1] : NULL;
	struct map map;

	/* An address is in lower case, and each key starts with a capital. */
	if (line.len && (line.ptr[0] < 'A' || line.ptr[0] > 'Z')) {
		if (parse_heading(line, &map))
			add_map(maps, map);
	} else if (details && line.len && line.ptr[0] == 'V' &&
		   str_strip_prefix(&line, "VmFlags:")) {
		details->flags = dict_intern(&maps->texts, str_trim(line));
	} else if (details) {
		usage_add_line(&details->usage, line);
	}
}

int maps_parse(struct maps *maps, int fd)
{
	enum { READ_SIZE = 16 << 10 };
	struct buf text = { 0 };
	ssize_t got;

	maps->len = maps->details.len = 0;
	dict_clear(&maps->texts, NULL);
	while ((got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(&text, READ_SIZE), READ_SIZE))) > 0) {
		const char *start = text.data, *end = start + text.len + got, *newline;

		for (; (newline = memchr(start, '\n', end - start)); start = newline + 1)
			add_line(maps, str_between(start, newline));
		text.len = end - start;
		memmove(text.data, start, text.len);
	}
	got = got ? -errno : 0;
	buf_free(&text);
	return (int)got;
}

void maps_parse_text(struct maps *maps, struct str text)
{
	while (text.len)
		add_line(maps, str_cut(&text, '\n'));
}

void maps_free(struct maps *maps)
{
	vec_free(maps);
	vec_free(&maps->details);
	dict_clear(&maps->texts, NULL);
}
