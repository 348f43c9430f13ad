#!/usr/bin/env bash
# What sampling at the default rate costs the target, and how many samples give an address.
# shellcheck disable=SC2016 # for perl, or for later
source "$(dirname "$0")/measure.bash"

seq 2000000 | shuf >numbers
head -n 500000 numbers >some
head -n 40000 numbers >few
overhead "pi-ibs: a busy loop, against alone (s)" 1.03 'pi-ibs -O rows --' '"$FIXTURES/patterns" timed 80'
overhead "pi-ibs: xz, against alone (s)" 1.03 'pi-ibs -O rows --' "$(timed 'xz -c -2 few')"
compare "pi-ibs: start to end for true, against perf record (s)" - 'pi-ibs -O rows -- true' \
	'perf record -q -N -B -e cpu-clock -o perf.data -- true'

share() {
	local title=$1 with all
	shift
	pi-ibs --source timer -F 2000 --all-samples -O rows -- "$@" >/dev/null
	all=$(($(wc -l <rows) - 1))
	with=$(pi-sym -H -o addr -w 'addr!=-' <rows | wc -l)
	report "pi-ibs: $title, samples with an address against all" "$with" "$all" "$(ratio "$with" "$all")" -
}

share sort sort numbers
share xz xz -c -6 some
share perl perl -ne '$h{$_}++' numbers
