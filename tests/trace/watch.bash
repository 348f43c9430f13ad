# For the tests of pi-watch. A check that holds for several sources is a function, with a test for
# each source, so that one which is forbidden here is counted as a skip.

# Sets SOURCE, and WATCH to the command that uses it.
use_source() {
	[[ $1 == ptrace ]] || "require_$1"
	SOURCE=$1
	WATCH=(pi-watch --source "$SOURCE")
}

# with SOURCE CHECK
with() {
	use_source "$1"
	"$2"
}

# A FIFO named "in", from which a job reads a line to wait until the test calls "go".
make_gate() {
	mkfifo in
	exec 8<>in
}

go() {
	echo >&8
}

# For perf, which has to find a program in /proc: a job that waits until its row is out.
# held FLAG... -- COMMAND...
held() {
	make_gate
	observe rows "${WATCH[@]}" "$@" head -n1 in
	eventually grep -q head rows
	go
	wait "$OBSERVER"
}
