#!/usr/bin/env bash
# apt.sh STATE SUITE ARCH apt-get|apt-cache ARGUMENT...: runs apt on the packages and sources of any
# release and architecture. It has lists of its own in the directory STATE, which the first call
# fetches, so it takes no root and leaves the machine's apt alone. To apt, nothing is installed.
#
# A SUITE or ARCH of "-" is the machine's. The mirror is the machine's too, unless MIRROR names one.
set -euo pipefail

type=deb
[[ " $* " != *" source "* ]] || type=deb-src
state=$(realpath -m "$1/$type") suite=$2 arch=$3 tool=$4
shift 4
mkdir -p "$state"/{lists,archives}/partial
own_suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
[[ $suite != - ]] || suite=$own_suite
[[ $arch != - ]] || arch=$(dpkg --print-architecture)
options=(-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-
	-o Dir::State::Lists="$state/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$state"
	-o APT::Architecture="$arch" -o APT::Architectures="$arch" -o APT::Sandbox::User="$(id -un)"
	-o Acquire::Languages=none -o Acquire::Retries=3 -o Debug::NoLocking=1)

# Prints the mirror, the suite and the component of each list to fetch.
archives() {
	# shellcheck disable=SC2016 # for apt
	apt-get indextargets --format '$(REPO_URI) $(COMPONENT)' 'Created-By: Packages' "Codename: $own_suite" |
		awk -v mirror="${MIRROR:-}" -v suite="$suite" '
			BEGIN { if (mirror) print mirror, suite, "main" }
			!mirror || $2 != "main" { print mirror ? mirror : $1, suite, $2 }' | sort -u
}

if [[ ! -e $state/fetched ]]; then
	archives | sed "s/^/$type /" >"$state/sources.list"
	if [[ ! -s $state/sources.list ]]; then
		echo "apt.sh: apt knows no mirror of $own_suite; run 'apt-get update', or set MIRROR" >&2
		exit 1
	fi
	apt-get "${options[@]}" -qq --error-on=any update >&2
	touch "$state/fetched"
fi
exec "$tool" "${options[@]}" "$@"
