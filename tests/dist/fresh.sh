#!/usr/bin/env bash
# fresh.sh BUILD RELEASE...: runs the README's two commands in a new minimal root of each release of
# Debian, so that no package which happens to be on this machine can hide a missing one. A root in
# which something fails is left in BUILD, for root.sh. Takes root.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
shift

# These take neither BPF, a decoder, nor a tool that is newer than Debian 11's.
OLDEST_TESTS='tests/inspect/fd.bats tests/report/export.bats tests/alloc/exact.bats tests/alloc/target.bats'

make_inside() {
	"$here/root.sh" "$root" "$release" make -s -C /src -j"$(nproc)" ${AS:+"AS=$AS"} ${JOBS:+"JOBS=$JOBS"} "$@"
}

# Debian 11 has the least versions in .dist/needs.txt. Its bats is too old, so it gets Debian 12's.
prove_oldest() {
	(cd "$root/tmp" && "$here/../../.dist/apt.sh" apt bookworm - apt-get download -qq bats bats-assert bats-support)
	"$here/root.sh" "$root" "$release" sh -c 'dpkg -i /tmp/*.deb'
	make_inside setup test TESTS="$OLDEST_TESTS"
}

for release; do
	root=$build/fresh-$release
	echo "# Debian $release, in $root"
	rm -rf --one-file-system "$root"
	"$here/root.sh" "$root" "$release" mkdir /src
	tar -xf "$build"/procinspect-*.tar.gz -C "$root/src" --strip-components=1
	if [[ $release == bullseye ]]; then
		prove_oldest
	else
		make_inside setup demo
		make_inside setup test
	fi
	rm -rf --one-file-system "$root"
done
