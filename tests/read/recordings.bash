# For the tests of pi-read and pi-script: recordings by perf, and ones that are made to order.
# shellcheck disable=SC2034 # for the tests

KERNEL=1 USER_MODE=2
IN_KERNEL=-128 IN_USER=-512 DEFERRED=-640
# IDENTIFIER, IP, TID, TIME and PERIOD, and what can be added to them.
FIELDS=0x10107 CHAIN=0x20

PERF_RECORD=(perf record -q --no-bpf-event)
# Recent kernels refuse an ordinary user any call chain unless it leaves out their own frames.
((EUID == 0)) || PERF_RECORD+=(--user-callchains)

# record PERF-ARGUMENT...: with a cache of build ids that is the test's own.
record() {
	require_perf
	export HOME=$BATS_TEST_TMPDIR
	"${PERF_RECORD[@]}" "$@" 3>&-
}

require_captures() {
	[[ -d $STAGE/captures ]] || skip "the public captures are not beside the project"
	CAPTURES=$STAGE/captures
}

# Turns the lines that the functions below print into a recording. See fixtures/perf-data.c.
assemble() {
	"$FIXTURES/perf-data" "$@"
}

# event [OFFSET=WORD...]: cpu-clock with FIELDS and sample_id_all, unless told otherwise.
event() {
	echo "event ${ATTR_SIZE:-128} 0=1: 24=$FIELDS 40=0x40000 $*"
}

# sample SECOND [WORD...]: of the event ID, in thread TID of process 10, at IP in MODE.
sample() {
	echo "record 9 ${MODE:-$USER_MODE} ${ID:-1} ${IP:-0x1010} 10,${TID:-10} ${1}000000000 7 ${*:2}"
}

# side SECOND TYPE MISC WORD...: any other record of the kernel's, with its trailer.
side() {
	echo "record ${*:2} 10,${TID:-10} $(($1 * 1000000000)) ${ID:-1}"
}

# mapping SECOND PATH: code from 0x1000 to 0x2000.
mapping() {
	side "$1" 1 "$USER_MODE" 10,10 0x1000 0x1000 0 "\"$2"
}

round() {
	echo "record 68 0"
}

# text_feature NUMBER TEXT
text_feature() {
	echo "feature $1 $((${#2} / 8 * 8 + 8)): \"$2"
}

# Prints pid, tid, time, period and ip as perf script has them, or as pi-read does.
by_perf() {
	perf script -i "$1" --no-itrace -G -F pid,tid,time,period,ip 2>/dev/null |
		awk -v OFS='\t' '{ sub("/", " "); sub(":", ""); print $1, $2, $3, $4, "0x" $5 }'
}

by_us() {
	pi-read -H -o pid,tid,mono,period,ip "$@"
}

assert_agrees_with_perf() {
	by_perf "$1" >theirs
	by_us "$1" >ours
	(($(wc -l <theirs) >= 50)) || fail "perf finds too few samples in $1"
	diff theirs ours
}

# overwrite FILE OFFSET BYTES, which are as for printf.
overwrite() {
	# shellcheck disable=SC2059
	printf "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
