#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that the given make goals need and the machine lacks.
# With no goal: those for building, the demo and the tests.
set -euo pipefail

goals=" all ${*:-demo test} "
[[ $goals =~ \ (test|test-dist|test-vm|lint|fuzz|soak|bench)\  ]] && goals+="fixtures "
missing=()
if ! command -v apt-get >/dev/null; then
	echo "setup: this is not Debian or Ubuntu; install the equivalents of tests/packages.txt" >&2
	exit 1
fi
while read -r goal packages; do
	[[ $goals == *" $goal "* ]] || continue
	for package in $packages; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done
done <"$(dirname "$0")/packages.txt"
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
for i in "${!missing[@]}"; do
	[[ $(LC_ALL=C apt-cache policy "${missing[i]}") == *'Candidate: '[0-9]* ]] && continue
	echo "setup: this distribution has no ${missing[i]}; going on without it" >&2
	unset 'missing[i]'
done
((${#missing[@]})) || exit 0
echo "setup: installing ${missing[*]}"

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
