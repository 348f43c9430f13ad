#!/usr/bin/env bash
# run.sh BUILD [PATTERN]: installs each runtime of versions.txt under BUILD/runtimes, and runs its
# language's tests with it first in PATH. PATTERN picks runtimes by name, such as "python-3.1[34]".
set -uo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
if ! command -v micromamba >/dev/null; then
	echo "test-runtimes: micromamba is not in PATH, and it installs the runtimes" >&2
	exit 1
fi
cd "$here/../.." || exit 1

passed=() failed=()
while read -r -u 3 language version packages; do
	name=$language-$version
	[[ $language != '#'* && $name =~ ^(${2:-.*}) ]] || continue
	prefix=$build/runtimes/$name
	echo "# $name"
	# shellcheck disable=SC2086 # a list of words
	if { [[ -d $prefix/bin ]] || micromamba create -q -y -r "$build/runtimes/cache" -p "$prefix" \
		--override-channels -c conda-forge $packages; } &&
		RUNTIME=$prefix tests/run.sh "$build" "tests/runtimes/$language"*.bats; then
		passed+=("$name")
	else
		failed+=("$name")
	fi
done 3<"$here/versions.txt"
echo "passed: ${passed[*]:-none}; failed: ${failed[*]:-none}"
((${#failed[@]} == 0 && ${#passed[@]} > 0))
