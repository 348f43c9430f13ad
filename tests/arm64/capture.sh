#!/usr/bin/env bash
# capture.sh BUILD DIRECTORY: captures rows, a perf.data and a core on this machine, for across.bats
# to read on the other. Beside each is what BUILD makes of it, and "objects" has the programs.
set -euo pipefail

build=$(realpath "$1")
rm -rf "$2"
mkdir -p "$2"
out=$(realpath "$2")
PATH=$build/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# The other machine has nothing at these paths.
cp "$build"/tests/{stacks,patterns,linked-list,crash} .
[[ $HOSTTYPE != aarch64 ]] || cp "$build/tests/stacks-signed" stacks
mkdir captured
echo "$HOSTTYPE" >captured/machine

if "$build/tests/perf-allowed"; then
	pi-prof -q -e cpu-clock:u -F 499 --keep captured/objects -O captured/prof.rows -- ./stacks qsort 1500
	pi-ibs -q --source timer --keep captured/objects -O captured/ibs.rows -- ./patterns gather 1000 >/dev/null
	pi-sym -q --fields --asm -o sym,data_sym,field,insn -w sym=gather <captured/ibs.rows >captured/ibs.named
	pi-ibs -q --source timer --keep captured/objects -O captured/heap.rows -- ./linked-list 1000
	# By default perf caches only the objects that samples fell in, and not those of their callers.
	HOME=$work perf record -q --no-bpf-event --buildid-all --user-callchains -e cpu-clock:u -F 499 -m 8M \
		--call-graph dwarf,8192 -o captured/perf.data -- \
		sh -c './stacks qsort 1000; ./stacks signal 600; ./stacks vdso 1000'
	HOME=$work pi-read -q captured/perf.data >captured/perf.rows
	cp -r .debug captured/perf-cache
else
	touch captured/no-perf
fi

if [[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]]; then
	bash -c 'ulimit -c unlimited -s 256; ./crash write handled; :' &>/dev/null
	mv core* captured/core
	pi-stack --strict captured/core >captured/core.rows
	mkdir captured/root
	# shellcheck disable=SC2046 # paths
	cp -L --parents "$work/crash" $(ldd crash | grep -o '/[^ ]*' | xargs realpath) captured/root
else
	touch captured/no-cores
fi
chmod -R a+rX captured
cp -r captured/. "$out"
