/* A JIT's perf map, read when half of it is written and again when all is. */
#include <fcntl.h>
#include <sys/stat.h>

#include <pi/base/number.h>
#include <pi/sym/sym.h>

#include "fuzz.h"

static void look_up_each_line(struct symbolizer *symbolizer, struct str map)
{
	static struct buf out;
	struct location location;

	location_parse(STR("[jit]@4194303.1+0x0"), &location);
	symbolizer_doubt(symbolizer);
	while (map.len) {
		struct str line = str_cut(&map, '\n');
		struct spot spot;

		parse_hex(str_word(&line), &location.value);
		spot = spot_of_location(symbolizer, &location, &(struct origin){ 0 });
		put_spot_fact(&out, symbolizer, &spot, FACT_NAME);
		put_spot_fact(&out, symbolizer, &spot, FACT_OFFSET);
		check_field(&out);
	}
}

static void fuzz(struct str input)
{
	static const struct sym_options options = { .root = "." };
	static int map;
	struct symbolizer *symbolizer = symbolizer_new(&options);

	if (!map) {
		mkdir("tmp", 0700);
		map = open("tmp/perf-4194303.map", O_WRONLY | O_CREAT, 0600);
	}
	overwrite(map, (struct str){ input.ptr, input.len / 2 });
	look_up_each_line(symbolizer, input);
	overwrite(map, input);
	look_up_each_line(symbolizer, input);
	symbolizer_free(symbolizer);
}
