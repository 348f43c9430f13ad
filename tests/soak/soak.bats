# Ten minutes of churn, or SOAK_SECONDS, under three observers at once.

load ../helpers

# shellcheck disable=SC2034 # for bats
BATS_TEST_TIMEOUT=$((SOAK_SECONDS + 300))

# Prints its anonymous memory in KiB and its descriptors.
footprint() {
	local descriptors=("/proc/$1/fd"/*)
	echo "$(awk '/^RssAnon/ { print $2 }' "/proc/$1/status") ${#descriptors[@]}"
}

# most FILE COLUMN QUARTER
most() {
	awk -v column="$2" -v quarter="$3" '{ all[NR] = $column } END {
		for (i = int(NR * (quarter - 1) / 4) + 1; i <= NR * quarter / 4; i++) most = all[i] > most ? all[i] : most
		print most }' "$1"
}

@test "memory and descriptors stay flat, and every process is reported" {
	local -A observers
	require_perf
	mkfifo lines
	"$FIXTURES/churn" "$SOAK_SECONDS" >lines 3>&- &
	STARTED+=($!)
	exec {lines}<lines
	read -r target <&"$lines"
	for applet in pi-watch pi-prof pi-ibs; do
		observe "$applet" "$applet" -p "$target"
		observers[$applet]=$OBSERVER
	done
	kill -USR1 "$target"
	until read -r -t 1 made <&"$lines"; do
		kill -0 "$target"
		for applet in "${!observers[@]}"; do
			footprint "${observers[$applet]}" >>"$applet.footprint" || true
		done
	done

	for applet in "${!observers[@]}"; do
		wait "${observers[$applet]}"
		read -r early late early_fds late_fds <<<"$(for column in 1 2; do
			most "$applet.footprint" $column 2 && most "$applet.footprint" $column 4
		done | xargs)"
		echo "# $applet: $(($(wc -l <"$applet") - 1)) rows; $early KiB and $early_fds descriptors in the" \
			"second quarter, $late and $late_fds in the last. $(xargs <"$applet.err")" >&3
		assert_between 1 "$late" $((early + early / 10 + 1024))
		assert_between 1 "$late_fds" $((early_fds + 16))
		assert_between 100 "$(wc -l <"$applet")" 1e12
	done
	# A record that was lost may or may not have been an exec.
	lost=$(awk '$2 == "lost" { n += $3 == "at" ? $5 : $3 } END { print n + 0 }' pi-watch.err)
	assert_between $((made - lost)) "$(count_rows 'F["action"] == "exec"' pi-watch)" "$made"
}
