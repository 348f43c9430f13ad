# The examples of procinspect-fleet(7), taken from the page and run against the real programs.
# shellcheck disable=SC2016,SC2154 # programs for other tools; "run" sets stderr

load ../helpers

# Prints the example under a heading.
example() {
	sed -n "/^\.Ss $1\$/,/^\.Ed/p" "$STAGE/man/procinspect-fleet.7" | sed -e '1,/^\.Bd/d; $d; s/\\e/\\/g' | grep .
}

run_example() {
	example "$1" >example.sh
	bash -e example.sh
}

# Sets SERVER, and CLICKHOUSE to its address.
start_clickhouse() {
	require_program clickhouse-server
	cp "$STAGE/tests/fixtures/fleet/clickhouse.xml" .
	clickhouse-server --config-file=clickhouse.xml >server.log 2>&1 3>&- &
	SERVER=$!
	STARTED+=("$SERVER")
	eventually grep -s 'Ready for connections' server.log
	CLICKHOUSE=http://$(pi-fd -H -o name -w state=LISTEN "$SERVER")
	assert_regex "$CLICKHOUSE" '^http://127\.0\.0\.1:[0-9]+$'
	export CLICKHOUSE HOME=$PWD SPOOL=$PWD/spool
	example Access | sed 's/clickhouse.example.com/127.0.0.1/; s/SECRET/for-this-test/' >.netrc
	example 'The script' >fleet-profile
	chmod +x fleet-profile
}

replace_pi_prof() {
	mkdir bin
	printf '%s\n' '#!/bin/bash' 'set -o pipefail' "$1" >bin/pi-prof
	chmod +x bin/pi-prof
	PATH=$PWD/bin:$PATH
}

query() {
	curl -sS --netrc --fail-with-body --data-binary "$1" "$CLICKHOUSE"
}

# The name and the figures of each box in a flame graph.
boxes() {
	sed -n '/<title>/{N; s/.*<title>//; s/<\/title>.*//p}' | grep .
}

# on_machine NAME COMMAND...
on_machine() {
	unshare --map-root-user --uts sh -c 'hostname "$0" && exec "$@"' "$@"
}

# bats test_tags=extra
@test "two machines' samples go through ClickHouse into a flame graph, and none is lost" {
	require_perf
	on_machine probe true || skip "needs a user namespace, for a host name of its own"
	start_clickhouse
	run_example 'The table'
	# What the script's pi-prof saw is kept for comparison.
	replace_pi_prof 'procinspect prof "$@" | tee -a ~/samples'
	on_machine web1 ./fleet-profile -F 199 -- "$FIXTURES/stacks" split 100
	on_machine web2 ./fleet-profile -F 999 -- "$FIXTURES/stacks" qsort 400
	assert_equal "$(ls spool)" lock
	pi-sym <samples >named

	run_example 'The flame graph'
	assert_equal "$(boxes <fleet.svg)" "$(pi-top -o stack,count stack <named | pi-plot flame | boxes)"
	grep -q '<title>three_parts' fleet.svg
	grep -q '<title>compare_slowly' fleet.svg

	run_example 'The functions of each machine' >functions
	assert_equal "$(awk '$2 == "spin" { print $1, $4 }' functions)" \
		"web1 $(pi-top -H --inclusive -o percent -w sym=spin <named)"
	assert_equal "$(awk '$2 == "compare_slowly" { print $1 }' functions)" web2

	for day in $(query 'SELECT DISTINCT toDate(toDateTime(toUInt32(time))) FROM profile'); do
		query "ALTER TABLE profile DROP PARTITION '$day'"
	done
	assert_equal "$(query 'SELECT sum(count) FROM profile')" 0
}

# bats test_tags=extra
@test "rows that the server refuses wait for the next run" {
	require_perf
	start_clickhouse
	run ! ./fleet-profile -- "$FIXTURES/stacks" split 20
	assert_output --partial "profile doesn't exist"
	waiting=$(jq -s 'map(.count) | add' spool/*.json)
	assert_between 20 "$waiting" 1000
	run_example 'The table'
	run -1 ./fleet-profile -p "$(</proc/sys/kernel/pid_max)"
	assert_equal "$(query 'SELECT sum(count) FROM profile') $(ls spool)" "$waiting lock"
}

# bats test_tags=extra
@test "odd names and unknown fields come back from ClickHouse as they went in" {
	start_clickhouse
	run_example 'The table'
	rows 'time|comm|period|stack' "$(date +%s)|"{'-|1|main;f<'"'a"'>;"é"','a\tb\xff|1|main;x\\y\n<z>','c|1|-'} >samples
	replace_pi_prof 'cat ~/samples'
	./fleet-profile
	run_example 'The flame graph'
	assert_equal "$(boxes <fleet.svg)" "$(cut -f4 samples | pi-plot flame | boxes)"
	run_example 'The functions of each machine' >functions
	assert_equal "$(pi-top sym --json -o sym <functions | sort)" "$(pi-top --inclusive --json -o sym <samples | sort)"
}

@test "the schedule's flags are pi-prof's" {
	read -ra words < <(example 'The schedule' | sed -n 's/.* fleet-profile //p')
	assert_equal "${#words[@]}" 5
	run -0 pi-prof "${words[@]}" --version
}

# Real rows of processes with awkward names, and of a zombie, whose args are unknown.
make_rows() {
	local pids=() name
	NAMES=('"quoted' $'tab\tand\nline' 'back\slash' 'é,;#' "it's")
	for name in "${NAMES[@]}"; do
		start "$FIXTURES/process" named "$name"
		eventually is_in_state "$PID" S
		pids+=("$PID")
	done
	start "$FIXTURES/process" zombie
	pids+=("$READY")
	NAMES+=(process)
	pi-ps -o comm,pid,user,rss,args "${pids[@]}" >rows.tsv
	pi-ps -o comm,pid,user,rss,args --json "${pids[@]}" >rows.json
	TOTAL=$(pi-top -H -o user,rss user --sum rss <rows.tsv)
	assert_regex "$TOTAL" $'\t[0-9]{5,}$'
}

# bats test_tags=extra
@test "Miller reads our rows, and we read its" {
	make_rows
	assert_equal "$(mlr --itsv --ojsonl cut -f comm rows.tsv | jq -r .comm)" "$(printf '%s\n' "${NAMES[@]}")"
	assert_equal "$(mlr --tsv sort -nr pid rows.tsv | pi-top comm)" "$(pi-top comm <rows.tsv)"
	rows "unreadable|1|$(id -un)|-|-" >>rows.tsv
	assert_equal "$(run_example Miller | tail -n +2)" "$TOTAL"
}

# bats test_tags=extra
@test "sqlite3 reads our rows, and we read its" {
	make_rows
	run -0 run_example SQLite
	assert_rows 'user|rss' "$TOTAL"
	assert_equal "$(pi-top -H -o user,rss user --sum rss <<<"$output")" "$TOTAL"
	example SQLite | sed "s/'SELECT.*/'SELECT * FROM ps'/" >all.sh
	assert_equal "$(bash all.sh)" "$(<rows.tsv)"
}

@test "jq reads our rows, with their types" {
	make_rows
	assert_equal "$(run_example jq)" "$TOTAL"
	assert_equal "$(jq -r .comm rows.json)" "$(printf '%s\n' "${NAMES[@]}")"
	assert_equal "$(jq -c 'map(type)' rows.json | uniq)" \
		$'["string","number","string","number","string"]\n["string","number","string","number","null"]'
}
