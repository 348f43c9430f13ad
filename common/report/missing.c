#include <pi/base/diag.h>
#include <pi/report/missing.h>

static const char *const remedies[COL_DYNAMIC] = {
	[COL_MACHINE] = "-o +machine adds it in any applet",
	[COL_TIME] = "pi-prof, pi-ibs, pi-watch, pi-io, pi-stat -i and pi-ps -i add it",
	[COL_TID] = "pi-prof, pi-ibs, pi-stack and pi-ps -T add it",
	[COL_PPID] = "pi-ps and pi-watch add it",
	[COL_ACTION] = "pi-watch adds it",
	[COL_PEER_PID] = "pi-fd --peers adds it",
	[COL_LOC] = "pi-prof, pi-ibs and pi-read add it",
	[COL_STACK] = "pi-prof, pi-stack and pi-read add it",
	[COL_ADDR] = "pi-ibs and pi-read --mem add it",
	[COL_OP] = "pi-ibs and pi-read --mem add it",
	[COL_REGION] = "pi-ibs and pi-read --mem add it",
	[COL_DATA] = "pi-ibs and pi-read --mem add it",
	[COL_LATENCY] = "pi-ibs and pi-read --mem add it",
	[COL_CACHELINE] = "pi-ibs -o +cacheline adds it",
	[COL_SHARED] = "pi-ibs --sharing adds it",
	[COL_PAGE] = "pi-ibs -o +page adds it",
	[COL_BLOCKS] = "pi-alloc -o +blocks adds it",
	[COL_LIFETIME] = "pi-alloc -o +lifetime adds it",
	[COL_ALLOC_STACK] = "pi-ibs --alloc adds it",
	[COL_ALLOC_SIZE] = "pi-ibs --alloc adds it",
	[COL_ALLOC_OFFSET] = "pi-ibs --alloc adds it",
	[COL_ALLOC_SITE] =
		"pi-sym adds it for pi-ibs --alloc, and with -o +alloc_site for pi-alloc",
	[COL_SYM] = "pi-sym adds it",
	[COL_DATA_SYM] = "pi-sym adds it",
	[COL_OBJECT] = "pi-sym -o +object adds it",
	[COL_FILE] = "pi-sym -l adds it",
	[COL_LINE] = "pi-sym -l adds it",
	[COL_INLINED] = "pi-sym -i adds it",
	[COL_INLINED_AT] = "pi-sym -o +inlined_at adds it",
	[COL_SYM_FILE] = "pi-sym -o +sym_file,sym_line adds it",
	[COL_SYM_LINE] = "pi-sym -o +sym_file,sym_line adds it",
	[COL_FIELD] = "pi-sym --fields adds it",
	[COL_DATA_TYPE] = "pi-sym -o +data_type adds it",
	[COL_FIELD_OFFSET] = "pi-sym -o +field_offset adds it",
	[COL_INSN] = "pi-sym --asm adds it",
};

void input_complain_of_missing(const struct input *input, struct str name)
{
	const char *remedy = remedies[column_lookup(name)];

	if (!input->has_header)
		diag_error(
			"line %ju has no column '%.*s': without a header, columns go by number, here from 1 to %zu",
			(uintmax_t)input->line_number, STR_ARG(name), input->columns.len);
	else if (remedy)
		diag_error("the input has no column '%.*s'; %s", STR_ARG(name), remedy);
	else
		columns_complain(&input->columns, "the input", name);
}
