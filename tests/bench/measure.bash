# What every benchmark loads. Only ratios mean anything, so each takes turns with its peer.
set -euo pipefail

ROUNDS=${ROUNDS:-7}
PAIRS=${PAIRS:-300}

# A figure is a number, or "WALL/CPU" for a time. Awk's arithmetic takes the first part alone.

# Prints the seconds that a line of shell takes, and the CPU seconds (user and system) of all the
# processes that it waits for. Its output is thrown away.
wall_time() {
	local TIMEFORMAT='%3U %3S' clocks
	{
		clocks=$({
			start=$EPOCHREALTIME
			time eval "$1" >/dev/null 2>&3 3>&-
			echo "$start $EPOCHREALTIME"
		} 2>&1)
	} 3>&2
	awk -v RS= '{ print $4 - $3 "/" $1 + $2 }' <<<"$clocks"
}

middle() {
	sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# median FIGURE...: of times, the median of each part.
median() {
	local cpu=
	[[ $1 != */* ]] || cpu=/$(printf '%s\n' "${@#*/}" | middle)
	echo "$(printf '%s\n' "${@%/*}" | middle)$cpu"
}

# report TITLE OURS PEER RATIO TARGET. The target is the most that the ratio may be, or "-".
report() {
	awk -v title="$1" -v ours="$2" -v peer="$3" -v ratio="$4" -v target="$5" '
	function cpu(figure,    parts) {
		return split(figure, parts, "/") == 2 ? sprintf("%.4g", parts[2]) : "-"
	}
	BEGIN {
		printf "%-58s %9.4g %9.4g %7.3f %7s %9s %9s%s\n", title, ours, peer, ratio, target,
			cpu(ours), cpu(peer), (target != "-" && ratio > target + 0) ? "  MISSED" : ""
	}'
}

ratio() {
	awk -v ours="$1" -v peer="$2" 'BEGIN { print ours / peer }'
}

# compare TITLE TARGET OURS PEER [MEASURE]: the median of each, and the median of the ratios.
# MEASURE is a function like wall_time.
compare() {
	local measure=${5:-wall_time} ours=() peers=() ratios=() round
	"$measure" "$3" >/dev/null
	for ((round = 0; round < ROUNDS; round++)); do
		peers+=("$("$measure" "$4")")
		ours+=("$("$measure" "$3")")
		ratios+=("$(ratio "${ours[round]}" "${peers[round]}")")
	done
	report "$1" "$(median "${ours[@]}")" "$(median "${peers[@]}")" "$(median "${ratios[@]}")" "$2"
}

# overhead TITLE TARGET OBSERVER JOB: how much "OBSERVER JOB" slows a job that prints its own time.
# A shared machine's speed wanders by more than that within a second, so this takes many short pairs,
# each in the other order than the last. The title gets the 95% confidence interval of the median.
overhead() {
	local ours=() peers=() ratios=() pair margin
	for ((pair = 0; pair < PAIRS; pair++)); do
		((pair % 2)) || peers+=("$(eval "$4")")
		ours+=("$(eval "$3 $4")")
		((pair % 2 == 0)) || peers+=("$(eval "$4")")
		ratios+=("$(ratio "${ours[pair]}" "${peers[pair]}")")
	done
	margin=$(printf '%s\n' "${ratios[@]}" | sort -g | awk '{ all[NR] = $1 } END {
		low = int(NR / 2 - 0.98 * sqrt(NR)); if (low < 1) low = 1
		printf "%.3f", (all[NR + 1 - low] - all[low]) / 2 }')
	report "$1, +-$margin" "$(median "${ours[@]}")" "$(median "${peers[@]}")" "$(median "${ratios[@]}")" "$2"
}

# Makes a JOB of a line of shell.
timed() {
	printf 'bash -c %q' "$(declare -f wall_time); wall_time ${1@Q}"
}

# Prints the most memory that a command held at once, in MB.
peak_memory() {
	eval "/usr/bin/time -f %M -o peak $1" >/dev/null
	awk '{ print $1 / 1024 }' peak
}

# A MEASURE for a command that prints its own time.
own_time() {
	eval "$1"
}

# Starts a fixture, and waits until it is ready. Sets PID.
start() {
	mkfifo ready
	"$FIXTURES/$1" "${@:2}" >ready &
	# shellcheck disable=SC2034 # for the benchmarks
	PID=$!
	read -r _ <ready
	rm ready
}
