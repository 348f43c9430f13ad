# What every test file loads. tests/run.sh sets STAGE, and puts the applets on PATH.

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert
load "$STAGE/tests/runner/faults"
load "$STAGE/tests/runner/reports"

FIXTURES=$STAGE/build/tests
: "${SLOWNESS:=1}"
# What differs by processor: the suffixes of the fixtures that only it has, the compiler's flag for
# 32 bits, the names of some registers, the system calls behind pause() and epoll_wait(), and a
# thread's outermost function.
# shellcheck disable=SC2034 # for the tests
if [[ $HOSTTYPE == x86_64 ]]; then
	BITS_32=-32 SIGNED='' M32=-m32 SP=rsp PC=rip ARGUMENT=rdi PAUSE=pause EPOLL_WAIT=epoll_wait
	THREAD_ROOT='_*clone3?'
else
	BITS_32='' SIGNED=-signed M32='' SP=sp PC=pc ARGUMENT=x0 PAUSE=ppoll EPOLL_WAIT=epoll_pwait
	THREAD_ROOT='(_*clone3?|thread_start)'
fi
# Matches the frames that glibc 2.41 has below a call that blocks, if there are any.
# shellcheck disable=SC2034 # for the tests
SHARED_ENTRY='(;__[a-z_]*syscall_cancel[a-z_]*)*'
STARTED=()
MOUNTED=()

# A file that prepares each of its tests defines before_each, and leaves setup and teardown alone.
before_each() {
	:
}

setup() {
	catch_faults
	cd "$BATS_TEST_TMPDIR" || return
	before_each
}

# Not by pgrep, which waits for a process whose memory is locked.
with_descendants() {
	local child
	echo "$1"
	# shellcheck disable=SC2013 # words
	for child in $(cat "/proc/$1/task/"*/children 2>/dev/null || true); do
		with_descendants "$child"
	done
}

teardown() {
	local pid
	for pid in "${STARTED[@]}"; do
		# shellcheck disable=SC2046 # several pids
		kill -KILL $(with_descendants "$pid") 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	((${#MOUNTED[@]} == 0)) || umount -l "${MOUNTED[@]}" || return
	assert_no_faults
}

require_root() {
	((EUID == 0)) || skip "needs root"
}

require_ordinary_user() {
	((EUID != 0)) || skip "needs an ordinary user"
}

require_own_pids() {
	[[ $OWN_PIDS ]] || skip "needs a pid namespace, so as to see only the tests' processes"
}

require_namespaces() {
	require_root
	require_own_pids
}

# For one that only some distributions have.
require_program() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

# require_x86 WHAT: for a test of what only that processor has.
require_x86() {
	[[ $HOSTTYPE == x86_64 ]] || skip "only x86 has $1"
}

# require_arm64 WHAT: for a test of what only that processor has.
require_arm64() {
	[[ $HOSTTYPE == aarch64 ]] || skip "only AArch64 has $1"
}

require_perf() {
	"$FIXTURES/perf-allowed" || skip "perf events are forbidden here"
}

# Whether this machine has a counter of cycles for us.
counts_cycles() {
	"$FIXTURES/perf-allowed" 0 0
}

require_bpf() {
	"$FIXTURES/bpf-allowed" || skip "BPF is not permitted here"
}

# Runs a command in the background until the test ends. Sets PID.
spawn() {
	"$@" 3>&- &
	PID=$!
	STARTED+=("$PID")
}

# Spawns a fixture and waits for the line that it prints when it is ready. Sets PID and READY.
start() {
	local fifo
	fifo=$(mktemp -u "$BATS_TEST_TMPDIR/ready.XXXXXX")
	mkfifo "$fifo"
	"$@" >"$fifo" 3>&- &
	PID=$!
	STARTED+=("$PID")
	# shellcheck disable=SC2034 # for the tests
	read -r -t $((60 * SLOWNESS)) READY <"$fifo" || fail "$1 never became ready"
}

# Repeats a command until it succeeds, for a state that gives no signal of its own. A command that
# aborts or has a segmentation fault gets no second try.
eventually() {
	local deadline=$((SECONDS + 30 * SLOWNESS))
	until "$@" >/dev/null; do
		(($? != 134 && $? != 139)) || fail "crashed: $*" || return
		((SECONDS < deadline)) || fail "never true: $*" || return
		sleep 0.01
	done
}

# observe FILE APPLET...: spawns an observer, and waits for the header that says it is attached.
# Its rows go to FILE and its messages to FILE.err. Sets OBSERVER.
observe() {
	local file=$1
	shift
	"$@" >"$file" 2>"$file.err" 3>&- &
	OBSERVER=$!
	STARTED+=("$OBSERVER")
	eventually test -s "$file"
}

# Waits for a background process, and sets status as "run" does.
# shellcheck disable=SC2034 # for the tests
finish() {
	status=0
	wait "$1" || status=$?
}

is_in_state() {
	[[ $(sed 's/.*) //' "/proc/$1/stat" | tail -n 1) == "$2 "* ]]
}

all_asleep() {
	run -1 pi-ps -T -w state!=S "$PID"
}

# As start, and waits until each thread has blocked. pi-stack would stop one that has not.
asleep() {
	start "$@"
	eventually all_asleep
}

# set_clock HH:MM: chooses a time zone in which it is now that time.
set_clock() {
	local behind=$((($(date +%s) / 60 - 10#${1%:*} * 60 - 10#${1#*:}) % 1440))
	export TZ=TEST$((behind / 60)):$((behind % 60))
}

# Prints each argument as a line, with "|" for a tab.
rows() {
	printf '%s\n' "$@" | tr '|' '\t'
}

# Compares the output of the last "run" with lines given as for "rows".
assert_rows() {
	assert_output "$(rows "$@")"
}

# Runs an awk program on rows, with each field in F under its column's name.
by_name() {
	local program=$1
	shift
	awk -F'\t' 'FNR == 1 { split($0, names); next }
		{ for (i = 1; i <= NF; i++) F[names[i]] = $i }'"$program" "$@"
}

# count_rows AWK-CONDITION FILE
count_rows() {
	by_name "$1"' { rows_counted++ } END { print rows_counted + 0 }' "$2"
}

# assert_share PERCENT CONDITION AMONG FILE: of at least 50 rows where AMONG holds, CONDITION
# holds in at least PERCENT.
assert_share() {
	local part whole
	whole=$(count_rows "$3" "$4")
	part=$(count_rows "($2) && ($3)" "$4")
	((whole >= 50 && part * 100 >= whole * $1)) || fail "$part of $whole rows have $2"
}

# assert_stacks FUNCTION PATTERN: in the file "named", 99% of the samples in FUNCTION match.
assert_stacks() {
	assert_share 99 "F[\"stack\"] ~ /$2/" "F[\"sym\"] == \"$1\"" named
}

assert_between() {
	awk -v low="$1" -v value="$2" -v high="$3" \
		'BEGIN { exit !(value ~ /^-?[0-9.]+$/ && low <= value + 0 && value + 0 <= high) }' ||
		fail "$2 is not between $1 and $3"
}

# address_of FILE SYMBOL, as nm has it.
address_of() {
	nm "$1" | awk -v name="$2" '$3 == name && !seen++ { sub(/^0+/, "", $1); print "0x" $1 }'
}

build_id_of() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# location_of FILE SYMBOL [OFFSET]
location_of() {
	printf '%s@%s+0x%x\n' "$(realpath "$1")" "$(build_id_of "$1")" $(($(address_of "$1" "$2") + ${3:-0}))
}

as_nobody() {
	setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}

# Mounts "mount", which has a "file". Sets SERVER; once that is stopped, the mount is dead.
mount_stalling_fs() {
	require_namespaces
	[[ -w /dev/fuse ]] || skip "no FUSE"
	mkdir mount
	start "$FIXTURES/stalling-fs" mount
	SERVER=$PID
	MOUNTED+=("$PWD/mount")
	# bats ends a slow test by pkill, which a dead mount can hold up. So can it LeakSanitizer.
	spawn sh -c "sleep 100; kill -KILL $SERVER"
	export LSAN_OPTIONS=detect_leaks=0
}

# lock_memory_of PID: has the fixture "memory stuck" hang in mmap(), by stopping SERVER.
lock_memory_of() {
	local exiting=4
	kill -STOP "$SERVER"
	eventually is_in_state "$SERVER" T
	kill -USR1 "$1"
	eventually pi-ps -w 'wchan~fuse|folio|page|writeback' -o pid "$1"
	(($(cut -d' ' -f9 "/proc/$1/stat") & exiting)) || return 0
	skip "this kernel unmaps a file without waiting for its file system"
}

# Runs a command under strace, and prints how often it opened a file of that name.
count_opens() {
	strace -f -qq -e trace=openat -o trace "${@:2}" >/dev/null
	grep -c "[\"/]$1\"" trace || true
}
