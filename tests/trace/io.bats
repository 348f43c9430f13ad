# pi-io
# shellcheck disable=SC2016 # scripts for inner shells
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers

# totals CONDITION COMMAND...: the sums over the whole run, by type, op and name.
totals() {
	local condition=$1
	shift
	pi-io --strict -O rows -- "$@" >said || return
	by_name "$condition"' { key = F["type"] "|" F["op"] "|" F["name"]
			calls[key] += F["calls"]; bytes[key] += F["bytes"] }
		END { for (key in calls) print key "|" calls[key] "|" bytes[key] }' rows | sort
}

assert_lines() {
	assert_output "$(printf '%s\n' "$@")"
}

@test "a file's totals, by every call and from both ABIs, though it has been removed" {
	require_bpf
	for fixture in traffic ${BITS_32:+traffic-32}; do
		run -0 totals 'F["name"] ~ /data/' "$FIXTURES/$fixture" file $'my\tdata'
		assert_lines "file|read|$(pwd -P)/my\\tdata|5|150" "file|write|$(pwd -P)/my\\tdata|5|1500"
	done
	assert_equal "$(head -n1 rows)" "$(rows 'pid|time|comm|type|op|calls|bytes|name')"
}

@test "a pipe's totals" {
	require_bpf
	for fixture in traffic ${BITS_32:+traffic-32}; do
		run -0 totals 'F["type"] != "file"' "$FIXTURES/$fixture" pipe
		assert_output --regexp $'^pipe\\|read\\|pipe:\\[[0-9]+]\\|2\\|300\npipe\\|write\\|pipe:\\[[0-9]+]\\|2\\|300$'
	done
}

@test "a Unix socket's totals, in which a peek moves nothing" {
	require_bpf
	for fixture in traffic ${BITS_32:+traffic-32}; do
		for name in "$fixture.sock" "@$BATS_TEST_TMPDIR"; do
			run -0 totals 'F["type"] != "file"' "$FIXTURES/$fixture" unix "$name"
			assert_lines "unix|read|$name|6|1500" "unix|write|->$name|4|1500"
		done
	done
}

# converse_by_tcp FIXTURE MODE ADDRESS
converse_by_tcp() {
	run -0 totals 'F["type"] == "tcp"' "$FIXTURES/$1" "$2"
	local server client
	client=$(by_name 'F["type"] == "tcp" && F["op"] == "read" { sub(/.*->/, "", F["name"]); print F["name"]; exit }' rows)
	server=$3:$(<said)
	assert_equal "${client%:*}" "$3"
	assert_lines "tcp|read|$server->$client|6|1500" "tcp|write|$client->$server|4|1500"
}

@test "loopback TCP's totals" {
	require_bpf
	converse_by_tcp traffic tcp 127.0.0.1
	[[ ! $BITS_32 ]] || converse_by_tcp traffic-32 tcp 127.0.0.1
}

@test "an IPv6 address is in brackets" {
	require_bpf
	"$FIXTURES/traffic" tcp6 || skip "there is no IPv6 loopback here"
	converse_by_tcp traffic tcp6 '[::1]'
}

@test "sendfile, copy_file_range and splice count at both ends" {
	require_bpf
	local here
	here=$(pwd -P)
	for fixture in traffic ${BITS_32:+traffic-32}; do
		run -0 totals 'F["name"] ~ /\/[a-d]$/' "$FIXTURES/$fixture" copy
		assert_lines "file|read|$here/a|3|600" "file|write|$here/b|1|100" \
			"file|write|$here/c|1|200" "file|write|$here/d|1|300"
		assert_equal "$(count_rows 'F["type"] == "pipe" && F["bytes"] == 300' rows)" 2
	done
}

@test "other kinds of descriptor" {
	require_bpf
	mkfifo queue
	run -0 totals 'F["op"] == "write"' "$FIXTURES/traffic" kinds queue
	output=$(sed -E 's/:\[[0-9]+]/:[N]/; s/1:[0-9]+/1:N/' <<<"$output")
	assert_lines 'char|write|/dev/null|1|8' 'eventfd|write|anon_inode:[eventfd]|1|8' \
		"fifo|write|$(pwd -P)/queue|1|8" 'memfd|write|/memfd:notes|1|8' \
		'udp|write|127.0.0.1:N|1|8' 'unix|write|socket:[N]|1|8'
}

@test "a socket that is connected again has a sum for each peer" {
	require_bpf
	pi-io --strict -i 1h -O rows -o type,calls,bytes,name -w op=write -s type,bytes -H -- "$FIXTURES/traffic" reconnect
	run -0 sed -E 's/:[0-9]+/:N/g' rows
	assert_rows 'udp|1|20|127.0.0.1:N->127.0.0.1:N' 'udp|2|50|127.0.0.1:N->127.0.0.1:N' \
		'unix|1|20|->second' 'unix|2|50|->first'
}

@test "files that reuse a descriptor and an inode number are told apart" {
	require_bpf
	pi-io --strict -i 1h -O rows -w op=write -- "$FIXTURES/traffic" files 12000
	assert_equal "$(count_rows 'F["calls"] == 1 && sub(/.*\//, "", F["name"]) && F["name"] % 4096 == F["bytes"]' rows)" 12000
}

@test "no call is lost or counted twice between intervals or threads" {
	require_bpf
	pi-io -i 5ms -O rows -w name=/dev/null -- sh -c '"$0" threads 300000; sleep 0.1; "$0" threads 1' "$FIXTURES/traffic"
	assert_equal "$(by_name '{ calls += F["calls"]; bytes += F["bytes"] } END { print calls, bytes }' rows)" "600002 600002"
	assert_equal "$(tail -n +2 rows | cut -f1 | sort -u | wc -l)" 2
}

@test "short-lived processes are named, under the name that they had" {
	require_bpf
	pi-io -O rows -w 'name~/out$' -- sh -c 'for i in $(seq 50); do (echo ab; exec /bin/echo c); done >out'
	assert_equal "$(count_rows 'F["comm"] == "sh" && F["bytes"] == 3' rows)" 50
	assert_equal "$(count_rows 'F["comm"] == "echo" && F["bytes"] == 2' rows)" 50
}

@test "a running target gives rows each interval, no one else does, and its end ends us" {
	require_bpf
	mkfifo in
	exec 8<>in
	start sh -c 'echo; read -r _ <in; echo first >out; read -r _ <in; /bin/echo second >out'
	observe rows pi-io -i 50ms -o comm,bytes -w 'name~/out$' "$PID"
	echo stranger >out
	echo >&8
	eventually grep -q ^sh rows
	echo >&8
	finish "$OBSERVER"
	assert_equal "$status $(<rows.err)$(<rows)" "0 $(rows 'comm|bytes' 'sh|6' 'echo|7')"
}

@test "in a pid namespace -a sees that namespace alone, and not itself" {
	require_bpf
	require_namespaces
	mkfifo in
	exec 8<>in
	observe rows unshare -pf --kill-child --mount-proc sh -c \
		'pi-io -a -i 20ms -o pid,comm,name -w op=write & read -r _ <in; echo >inner; kill $!; wait'
	echo >outer
	echo >&8
	wait "$OBSERVER"
	assert_equal "$(tail -n +2 rows)" "$(rows "1|sh|$(pwd -P)/inner")"
}

@test "without BPF it says what it takes, and does not run the command" {
	run -125 --separate-stderr "$FIXTURES/lives" without bpf pi-io -- touch ran
	assert_output ""
	assert_regex "$stderr" 'CAP_BPF and CAP_PERFMON.*run as root.*/proc/PID/io'
	assert [ ! -e ran ]
}
