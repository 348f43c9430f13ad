#!/usr/bin/env bash
# record.sh BIN FOLDER: saves in FOLDER the promises of the release that is built in BIN.
#
# To add a release, copy the last one's folder to the next number, and put the new
# procinspect-plugin.h in it. Add commands to its transcripts for whatever is new. Then run this as
# root, with perf installed, and read the result. Never record an older folder again.
set -euo pipefail

if [[ $$ != 1 ]]; then
	(($# == 2)) || { echo "usage: $0 BIN FOLDER" >&2 && exit 2; }
	exec unshare --pid --fork --kill-child --mount-proc --uts "$0" "$@"
fi

# shellcheck source=transcript.bash
source "$(dirname "$0")/transcript.bash"
bin=$(realpath "$1")
folder=$(realpath "$2")

# What is saved has a neutral host name and neutral paths.
hostname example
mkdir -p /tmp/release
mount -t tmpfs -o mode=777 tmpfs /tmp/release
cd /tmp/release
cp -a "$bin" bin
export PATH=$PWD/bin:/usr/bin:/bin HOME=$PWD LC_ALL=C

# An ordinary user's samples have no kernel frames, which only this boot could name.
as_nobody() {
	setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}

cp "$folder/program.c" .
cc -O1 -g -nostdlib -static-pie -fno-stack-protector -fno-omit-frame-pointer \
	-ffile-prefix-map="$PWD"=. -Wl,--build-id,-z,noseparate-code -o program program.c
mkdir -m 777 rows
as_nobody pi-ibs --source timer -F 300 -n 24 -o +width --keep kept -O rows/ibs.tsv -- ./program
as_nobody pi-ibs --source faults -n 8 -O rows/faults.tsv -- ./program
as_nobody pi-prof -e cpu-clock:u -F 100 -n 24 --keep kept -O rows/prof.tsv -- ./program
as_nobody pi-stat -e page-faults -O rows/stat.tsv -- ./program
as_nobody perf record -q -N --no-bpf-event --buildid-mmap -e page-faults:u -c 4096 -d -g \
	--user-callchains --user-regs=ip -o rows/perf.data -- ./program
pi-read -O rows/read.tsv rows/perf.data
pi-watch -O rows/watch.tsv -- sh -c './program; exit 7' || (($? == 7))
pi-io -w op=write -O rows/io.tsv -- sh -c 'exec ./program >output'
mkfifo ready
./program wait >ready &
export pid=$!
read -r <ready
until grep -q '^State:.S' "/proc/$pid/status"; do sleep 0.01; done
pi-stack -O rows/stack.tsv "$pid"
pi-ps -i 0.01 --count 3 -O rows/ps.tsv "$pid"

rm -rf "$folder"/{rows,kept}
cp -R --no-preserve=all rows kept "$folder"

# The answers must come from the kept copy of the program, as they will in the test.
rm program program.c
mkdir replay
cd replay
unpack_release "$folder"
for transcript in *.txt; do
	replay "$transcript" >"$folder/$transcript"
done
