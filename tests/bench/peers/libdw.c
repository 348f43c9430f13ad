/* libdw-peer FILE: the line of each address on stdin, from libdw under our own index of units. */
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>

#include <pi/base/spans.h>

int main(int argc, char **argv)
{
	Dwarf *dwarf = argc == 2 ? dwarf_begin(open(argv[1], O_RDONLY), DWARF_C_READ) : NULL;
	VEC(Dwarf_Die) units = { 0 };
	struct spans code = { 0 };
	Dwarf_Die root;
	char text[64];

	if (!dwarf)
		errx(2, "give a file that has DWARF");
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL);) {
		Dwarf_Addr base, start, end;

		for (ptrdiff_t at = 0; (at = dwarf_ranges(&root, at, &base, &start, &end)) > 0;)
			spans_add(&code, start, start ? end : 0, units.len);
		vec_push(&units, root);
	}
	spans_sort(&code, NULL, NULL);
	while (fgets(text, sizeof(text), stdin)) {
		uint64_t address = strtoull(text, NULL, 16);
		const struct span *span = spans_find(&code, address, NULL);
		Dwarf_Line *row = span ? dwarf_getsrc_die(&units.at[span->value], address) : NULL;
		const char *file = dwarf_linesrc(row, NULL, NULL);
		int line = 0;

		dwarf_lineno(row, &line);
		printf("%s\t%d\n", file ? file : "-", line);
	}
	vec_free(&units);
	spans_free(&code);
	return 0;
}
