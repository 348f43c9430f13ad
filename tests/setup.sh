#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that the given make goals need and the machine lacks.
# With no goal: those for building, the demo and the tests.
set -euo pipefail

goals=" all ${*:-demo test} "
missing=()
if ! command -v apt-get >/dev/null; then
	echo "setup: this is not Debian or Ubuntu; install the equivalents of tests/packages/" >&2
	exit 1
fi
while read -r goal packages; do
	[[ $goals == *" $goal "* ]] || continue
	for package in $packages; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done
done < <(cat "$(dirname "$0")"/packages/*.txt)
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
echo "setup: installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq

# Tests start their own servers. Debian would start each at once, and again at every boot.
policy=/usr/sbin/policy-rc.d
if [[ ! -e $policy ]]; then
	trap '"${as_root[@]}" rm -f "$policy"' EXIT
	printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" install -m 755 /dev/stdin "$policy"
fi
"${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}" </dev/null
for service in $(dpkg-query -L "${missing[@]}" | sed -n 's|^/etc/init\.d/||p'); do
	"${as_root[@]}" update-rc.d "$service" disable
done
