# Every example in procinspect-cookbook(7) is run, with shorter waits and more samples.

load ../helpers

BOOK=$STAGE/man/procinspect-cookbook.7

before_each() {
	require_own_pids
	mkdir -p "$BATS_TEST_TMPDIR"/{examples,home}
	cd "$BATS_TEST_TMPDIR/home" || return
	# Each block goes to examples/NEEDS.LINE.
	awk '/^\.\\" needs/ { needs = $3 } /^\.Ed/ { file = needs = "" }
		file { gsub(/\\e/, "\\"); print >file }
		/^\.Bd/ { file = "../examples/" (needs ? needs : "nothing") "." NR }' "$BOOK"
	cp "$FIXTURES/server" program
	cp program server
	printf '#!/bin/sh\nsleep 0.1; cat program >/dev/null; /bin/false; :\n' >nightly.sh
	chmod +x nightly.sh
	start ./server server.log
	export pid=$PID
	rm server
}

# It must succeed, and print a row or write a file.
try() {
	local script written
	script=$(sed -E 's/-d [0-9]+d?/-d 0.7/; s/-i [0-9]+/-i 0.1/; s/-F [0-9]+/-F 999/; s/^pi-alloc/& -c 1/' <<<"$1")
	echo "$script"
	rm -f ./*.svg ./*.tsv ./*.gz
	bash -e -c "$script" >../output </dev/null
	written=$(find . -regex '\./[^/]*\.\(svg\|tsv\|gz\)' -exec cat {} + | wc -l)
	(($(wc -l <../output) + written > 1)) || [[ $1 == *' -H '* && -s ../output ]] || fail "it gave nothing"
}

try_all() {
	local example
	for example in ../examples/"$1".[0-9]*; do
		assert [ -s "$example" ]
		try "$(<"$example")"
	done
}

record() {
	require_perf
	require_program perf
	perf record -q -N -g --user-callchains --no-bpf-event -e cpu-clock:u -o perf.data -- ./program
}

@test "each example says on which of these terms it runs" {
	assert_equal "$(printf '%s\n' ../examples/* | sed 's|.*/||; s/\.[0-9]*$//' | sort -u | xargs)" \
		'bpf cron nothing perf perf.data staging systemd'
}

@test "each example that needs staging is asked for by another file's test" {
	mapfile -t questions < <(awk -F'"' '/^\.It Sy/ { question = $2 } /needs staging$/ { print question }' "$BOOK")
	assert_between 1 "${#questions[@]}" 100
	for question in "${questions[@]}"; do
		grep -rqF --include='*.bats' "$question" "$STAGE/tests" || fail "no test asks: $question"
	done
}

@test "examples that need nothing" {
	try_all nothing
}

@test "examples that need perf events" {
	require_perf
	(($(nproc) > 1)) || skip "false sharing needs two CPUs"
	try_all perf
}

@test "examples that need BPF" {
	require_bpf
	try_all bpf
}

# bats test_tags=extra
@test "examples that need a perf.data" {
	record
	try_all perf.data
}

@test "the crontab's commands say nothing" {
	assert [ -s ../examples/cron.* ]
	while read -r _ _ _ _ _ command; do
		try "env -i PATH=$PATH /bin/sh -c ${command@Q} 2>../errors"
		assert_equal "$(cat ../output ../errors)" ''
	done < <(cat ../examples/cron.*)
}

# bats test_tags=extra
@test "the unit is one that systemd accepts, and its command works" {
	require_perf
	cp ../examples/systemd.* profile.service
	run -0 systemd-analyze verify --man=no ./profile.service
	refute_output --partial profile.service
	try "$(sed -n '/^ExecStart=/,/[^\\]$/p' profile.service | sed 's/^ExecStart=//; s/\$\$/$/; s/\\$//' | tr -d '\n')"
}

table_commands() {
	sed -n 's/^\.It .* Ta Li "\(.*\)"$/\1/p' "$BOOK"
}

# bats test_tags=extra
@test "the table for those who come from other tools" {
	record
	mapfile -t commands < <(table_commands | grep -v ^pi-watch)
	assert_between 14 "${#commands[@]}" 100
	for command in "${commands[@]}"; do
		try "$command"
	done
}

# Only BPF keeps to our pid namespace.
@test "the table's commands that watch the machine" {
	require_bpf
	mapfile -t commands < <(table_commands | grep ^pi-watch)
	for command in "${commands[@]}"; do
		# Once it is ready, a process ends.
		start ./program server.log
		try "$command | { head -n 1; kill $PID; cat; }"
	done
}
