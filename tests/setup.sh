#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that the given make goals need and the machine lacks.
# With no goal: those for building, the demo and the core suite.
set -euo pipefail

here=$(dirname "$0")
goals=" ${*:-demo test} "
[[ $goals =~ \ (test-all|test-sanitized|test-runtimes)\  ]] && goals+="test test-all "
[[ $goals =~ \ (arm64-static|test-arm64(-brief|-types|-runtimes)?)\  ]] && goals+="arm64 "
[[ $goals =~ \ (test|test-arm64-(brief|types)|test-dist|test-vm|lint|fuzz|soak|bench)\  ]] && goals+="fixtures "
[[ $goals == *" test-dist "* ]] && goals+="static "
if ! command -v apt-get >/dev/null; then
	echo "setup: this is not Debian or Ubuntu. Run make without setup, and it names what to install" >&2
	exit 1
fi

# Prints lines of a goal and its packages. Every goal takes all parts of the build but "static".
wanted() {
	awk -v goals="$goals" '!/^#/ && ($3 != "static" || index(goals, " static ")) { print $3, $4 }' \
		"$here/../.dist/needs.txt" | sort
	awk -v goals="$goals" 'NF && index(goals, " " $1 " ")' "$here/packages.txt" |
		sed -E "s/\[$(dpkg --print-architecture)\]//g; s/ [^ ]+\[[^ ]+\]//g"
}

# What is a package in one release may be provided by another in an older one.
installed=$(dpkg-query -Wf '${db:Status-Status} ${Package} ${Provides} \n' | sed -n 's/^installed//p' | tr , ' ')
missing=()
declare -A wanted_for
while read -r goal packages; do
	for package in ${packages//,/ }; do
		[[ ! ${wanted_for[$package]:-} ]] || continue
		wanted_for[$package]=$goal
		[[ $installed == *" $package "* ]] || missing+=("$package")
	done
done < <(wanted)
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
can_go_on=true
for i in "${!missing[@]}"; do
	[[ $(LC_ALL=C apt-cache policy "${missing[i]}") == *'Candidate: '[0-9]* ]] && continue
	case ${wanted_for[${missing[i]}]} in
	all | static) outcome="the build needs it" can_go_on=false ;;
	fixtures) outcome="the tests need it" can_go_on=false ;;
	bpf) outcome="the build will have no BPF" ;;
	decoder) outcome="the build will have no decoder" ;;
	*) outcome="going on without it" ;;
	esac
	echo "setup: this distribution has no ${missing[i]}; $outcome" >&2
	unset 'missing[i]'
done
$can_go_on || exit 1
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
