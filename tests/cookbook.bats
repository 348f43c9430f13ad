# Every example in procinspect-cookbook(7) is run, with shorter waits and more samples.

load helpers

BOOK=$STAGE/man/procinspect-cookbook.7

setup() {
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
	script=$(sed -E 's/-d [0-9]+d?/-d 0.7/; s/-i [0-9]+/-i 0.1/; s/-F [0-9]+/-F 999/' <<<"$1")
	echo "$script"
	rm -f ./*.svg ./*.tsv ./*.gz
	bash -e -o pipefail -c "$script" >../output </dev/null
	written=$(cat ./*.svg ./*.tsv ./*.gz 2>/dev/null | wc -l)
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
		'bpf cron nothing perf perf.data root systemd'
}

@test "examples that need nothing" {
	try_all nothing
}

@test "examples that need perf events" {
	require_perf
	try_all perf
}

@test "examples that need root" {
	require_perf
	require_root
	try_all root
}

@test "examples that need BPF" {
	"$FIXTURES/bpf-allowed" || skip "BPF is not permitted"
	try_all bpf
}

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

@test "the unit is one that systemd accepts, and its command works" {
	require_perf
	cp ../examples/systemd.* profile.service
	run -0 systemd-analyze verify --man=no ./profile.service
	refute_output --partial profile.service
	try "$(sed -n '/^ExecStart=/,/[^\\]$/p' profile.service | sed 's/^ExecStart=//; s/\$\$/$/; s/\\$//' | tr -d '\n')"
}

@test "the table for those who come from other tools" {
	record
	mapfile -t commands < <(sed -n 's/^\.It .* Ta Li "\(.*\)"$/\1/p' "$BOOK")
	assert_between 15 "${#commands[@]}" 100
	for command in "${commands[@]}"; do
		if [[ $command == pi-watch* ]]; then
			# Only BPF keeps to our pid namespace. Once it is ready, a process ends.
			"$FIXTURES/bpf-allowed" || continue
			start ./program server.log
			command="$command | { head -n 1; kill $PID; cat; }"
		fi
		try "$command"
	done
}
