/* pi-mem: a process's memory as rows of bytes or instructions, or as it is. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include <pi/arch/decoder.h>
#include <pi/base/config.h>
#include <pi/base/diag.h>
#include <pi/base/escape.h>
#include <pi/cli/cli.h>
#include <pi/source/threads/snapshot.h>
#include <pi/sym/operand.h>

enum { ROW_BYTES = 16, DEFAULT_LENGTH = 256, READ_SIZE = 64 << 10 };

static pid_t pid;
static bool wants_raw, wants_code;

static const struct flag flags[] = {
	{ 'p', "pid", "PID", flag_pid, &pid, "the process" },
	{ 0, "raw", NULL, flag_bool, &wants_raw, "write the bytes themselves" },
	{ 0, "disasm", NULL, flag_bool, &wants_code, "a row for each instruction" },
	{ 0 },
};

static void columns(struct columns *offered)
{
	columns_add(offered, wants_code ? "pid addr hex text loc target_loc" : "pid addr hex text",
		    "loc region");
}

struct row {
	struct writer *writer;
	struct snapshot snapshot;
	const struct arch *arch;
	uint64_t address, target;
	struct str bytes;
	struct buf instruction;
};

static void put_as_text(struct buf *out, struct str bytes)
{
	char text[ROW_BYTES];

	for (size_t i = 0; i < bytes.len; i++)
		text[i] = (char)(bytes.ptr[i] >= ' ' && bytes.ptr[i] <= '~' ? bytes.ptr[i] : '.');
	put_text(out, (struct str){ text, bytes.len });
}

static bool field(struct buf *out, int column, void *context)
{
	struct row *row = context;
	uint64_t address = column == COL_TARGET_LOC ? row->target : row->address;
	struct place place;

	switch (column) {
	case COL_PID:
		put_int(out, pid);
		break;
	case COL_ADDR:
		put_hex(out, address);
		break;
	case COL_HEX:
		put_hex_bytes(out, (const uint8_t *)row->bytes.ptr, row->bytes.len);
		break;
	case COL_TEXT:
		if (wants_code)
			put_text(out, buf_str(&row->instruction));
		else
			put_as_text(out, row->bytes);
		break;
	default:
		subject_locate(&row->snapshot.subject, address, &place);
		if (column == COL_REGION)
			put_place_region(out, &place);
		else
			put_code_location(out, &row->snapshot.process, &place, address);
	}
	return true;
}

/* Prints what starts in the first @wanted of @bytes, and returns how many that took. */
static size_t print(struct row *row, struct str bytes, size_t wanted)
{
	size_t done = wants_raw ? wanted : 0;

	if (wants_raw)
		writer_bytes(row->writer, (struct str){ bytes.ptr, wanted });
	for (uint64_t start = row->address; done < wanted; done += row->bytes.len) {
		row->address = start + done;
		row->bytes = (struct str){ bytes.ptr + done, MIN(ROW_BYTES, wanted - done) };
		row->instruction.len = 0;
		if (wants_code)
			row->bytes.len = row->arch->decoder->disassemble(
				row->arch, str_skip(bytes, done), row->address, &row->instruction,
				&row->target);
		/* A byte that starts no instruction gets a row of its own. */
		row->bytes.len = MAX(row->bytes.len, 1);
		writer_row(row->writer, field, row);
	}
	return done;
}

static void dump(struct row *row, struct process *process, uint64_t start, uint64_t length)
{
	struct buf bytes = { 0 };
	uint64_t done = 0;

	while (done < length && !cli_should_stop()) {
		size_t wanted = MIN(length - done, READ_SIZE);
		/* The last instruction may end beyond what is wanted. */
		int err = process_read_memory(process, start + done,
					      wanted + (wants_code ? ROW_BYTES : 0), &bytes);

		if (err == -EACCES || err == -EPERM) {
			report_ptrace_refusal(process, "read the memory of");
			break;
		}
		if (!bytes.len) {
			diag_error("read %" PRIu64 " of %" PRIu64
				   " bytes: there is no readable memory at %#" PRIx64,
				   done, length, start + done);
			break;
		}
		row->address = start + done;
		done += print(row, buf_str(&bytes), MIN(wanted, bytes.len));
	}
	buf_free(&bytes);
}

static uint64_t parse_length(const struct words *operands)
{
	struct str text = str_from(operands->at[1]);
	uint64_t length = 0;
	decimal size;

	if (!parse_uint_or_hex(text, &length) && parse_quantity(text, UNITS_BYTES, &size) &&
	    size > 0)
		length = (uint64_t)(size / DECIMAL_ONE);
	if (!length)
		cli_usage_error("'%s': expected a length, such as 64, 0x40 or 4K", operands->at[1]);
	return length;
}

static void run(struct cli *cli)
{
	struct row row = { .writer = cli->writer };
	struct process process = { .is_guarded = true };
	uint64_t length, address, size;
	int err;

	if (!pid || cli->operands.len < 1 || cli->operands.len > 2)
		cli_usage_error("expected -p, and an address or a name");
	if (wants_raw && wants_code)
		cli_usage_error("give --raw or --disasm, not both");
	if (wants_raw && cli->rows->format != FORMAT_AUTO)
		cli_usage_error("--raw gives bytes, which have no format");
	if (wants_code && !arch_native()->decoder)
		cli_usage_error("--disasm: " NO_DECODER);
	length = cli->operands.len == 2 ? parse_length(&cli->operands) : 0;
	err = process_open(&process, pid);
	if (!err)
		err = snapshot_map(&row.snapshot, &process);
	if (err) {
		cli_report_unreadable(pid, "memory", err);
	} else if (!process_arch(&process, &row.arch) && wants_code) {
		diag_error("--disasm: there is no decoder for the code of process %d", pid);
	} else if (operand_resolve(str_from(cli->operands.at[0]), pid, &address, &size)) {
		dump(&row, &process, address, length ? length : size ? size : DEFAULT_LENGTH);
	}
	snapshot_free(&row.snapshot);
	process_free(&process);
	buf_free(&row.instruction);
}

const struct applet mem_applet = {
	.name = "mem",
	.summary = "read a process's memory, as bytes or as instructions",
	.synopsis = "-p PID ADDRESS|SYMBOL [LENGTH]",
	.examples = "  pi-mem -p 4242 config                       a variable, whole\n"
		    "  pi-mem -p 4242 0x7f3c1a29a000 1M --raw >dump\n"
		    "  pi-mem -p 4242 main --disasm                the code as it is now\n",
	.flags = flags,
	.input = INPUT_OPERANDS,
	.has_live_pid = true,
	.columns = columns,
	.run = run,
};
