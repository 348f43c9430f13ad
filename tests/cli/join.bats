# Every applet with a live pid offers the columns of pi-ps.
# shellcheck disable=SC2016 # scripts for inner shells

load ../helpers

FACTS=ppid,ruser,args,net_ns

# What FACTS are for a child of ours, by ps and stat.
facts_of() {
	rows "$BASHPID_OF_TEST|$(ps -o ruser:32= "$1")|$(ps -ww -o args= "$1")|$(stat -Lc %i "/proc/$1/ns/net")"
}

before_each() {
	BASHPID_OF_TEST=$BASHPID
}

columns_of() {
	"$@" -H -o help | cut -f1 | sort
}

@test "each applet with a live pid offers every column of pi-ps, and no other applet does" {
	for applet in pi-{maps,fd,info,stack,mem,watch,io,ibs,prof,alloc,stat}; do
		assert_equal "$applet: $(comm -23 <(columns_of pi-ps) <(columns_of "$applet") | xargs)" "$applet: "
	done
	run -2 pi-read -o +net_ns /dev/null
	assert_output --partial "no column 'net_ns'"
	run -2 pi-stat --list -o +net_ns
	assert_output --partial "no column 'net_ns'"
}

@test "the applets that look once give each row its own process's" {
	start "$FIXTURES/process" rest first
	local first=$PID
	start "$FIXTURES/process" rest second
	for applet in pi-{maps,fd,info,stack}; do
		assert_equal "$("$applet" -H -o "$FACTS" "$first" "$PID" | uniq)" "$(facts_of "$first" && facts_of "$PID")"
	done
	assert_equal "$(pi-mem -H -o "$FACTS" -p "$PID" main 1)" "$(facts_of "$PID")"
	assert_equal "$(pi-fd -H -o pid -w 'args~second$' "$first" "$PID" | uniq)" "$PID"
	assert_equal "$(pi-fd -H -o pid -s -args "$first" "$PID" | uniq | xargs)" "$PID $first"
}

@test "a thread's row has the thread's, and a descriptor's row the process's" {
	start "$FIXTURES/descriptors" threads 1
	renice -n 19 -p "$READY" >/dev/null
	assert_equal "$(pi-stack -H -o tid,nice "$PID" | xargs)" "$(ps -L -o tid=,ni= "$PID" | xargs)"
	assert_equal "$(pi-fd -H -o nice -w "tid=$READY" -w fd=20 "$PID")" "$(nice)"
}

@test "a process is read once for all its rows, and not at all unless asked" {
	start "$FIXTURES/descriptors" kinds
	assert_equal "$(count_opens cmdline pi-fd -o +args "$PID") $(count_opens cmdline pi-fd "$PID")" '1 0'
	assert_equal "$(count_opens fd pi-fd -o +fds "$PID")" 2
}

@test "--redact masks joined arguments" {
	start "$FIXTURES/process" rest --password=hunter2
	run -0 pi-fd -H --redact -o args -w fd=1 "$PID"
	assert_output --regexp 'password=\*\*\*'
}

@test "a sampler's rows have them" {
	require_perf
	spawn "$FIXTURES/stacks" split 60000
	eventually pi-ps -w comm=stacks "$PID"
	run -0 pi-prof -H -o "$FACTS" -n 20 "$PID"
	assert_equal "$(uniq -c <<<"$output" | sed 's/^ *//')" "20 $(facts_of "$PID")"
}

@test "an event has its user even when its process has ended, and never another's facts" {
	# The perf source reads the user from /proc, by when a brief process has gone.
	assert_regex "$(pi-watch -H -e exit -o source,user -- true)" '^(bpf|ptrace)'
	run -0 --separate-stderr pi-watch -H -e exit -o user,session -- sh -c '/bin/true; /bin/true'
	assert_equal "$(cut -f1 <<<"$output" | uniq -c | xargs)" "3 $(pi-ps -H -o user $$)"
	while read -r _ session; do
		assert_regex "$session" "^(-|$(ps -o sid= $$ | xargs))\$"
	done <<<"$output"
}
