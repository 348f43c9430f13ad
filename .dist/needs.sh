#!/usr/bin/env bash
# needs.sh DIRECTORY: tries each row of needs.txt, and names all that is missing or too old. If the
# build can go on, writes there "libs", the linker's flags, and "lacks", the parts to leave out.
#
# It asks only the compilers, so it is as right for a cross-build. They are commands in the environment:
#   TRY_CC    compiles and links for the target
#   TRY_BPF   compiles for BPF
#   STATIC    is set for a static build
#   BUILT_IN  names the libraries that are compiled from source, and so need only their headers
set -euo pipefail

out=$1 table=$(dirname "$0")/needs.txt
asked=$(printf '%s\n' "$TRY_CC" "$TRY_BPF" "$STATIC" "$BUILT_IN" && cksum "$0" "$table")
# What was lacking may have been installed since, so only a whole answer is kept.
[[ ! -e $out/asked || -s $out/lacks || $(<"$out/asked") != "$asked" ]] || exit 0
rm -rf "$out"
mkdir -p "$out"
work=$(mktemp -d "$out/try.XXXXXX")
trap 'rm -rf "$work"' EXIT

# compiles COMPILER SOURCE ARGUMENT...
compiles() {
	sh -c "$1"' -w -x c - -x none "$@"' sh "${@:3}" <<<"$2" &>/dev/null
}

# Prints C that compiles only if the row's version is new enough.
proof_of_version() {
	local minor=0
	[[ $least != *.* ]] || minor=${least#*.}
	if [[ $proof == *.* ]]; then
		echo "_Static_assert(${proof%.*} * 1000 + ${proof#*.} >= ${least%.*} * 1000 + $minor, \"\");"
	else
		echo "__typeof__($proof) *proof;"
	fi
}

# Prints the row's flags for the linker, or else fails and prints what is wrong.
try_row() {
	local compiler=$TRY_CC include='' choice flags
	[[ $name,$part != clang,bpf ]] || compiler=$TRY_BPF
	for choice in ${headers//|/ }; do
		[[ $choice == - ]] || include="#include <$choice>"
		! compiles "$compiler" "$include" -E || break
		[[ $choice != "${headers##*|}" ]] || { echo "is missing" && return 1; }
	done
	compiles "$compiler" "$include"$'\n'"$(proof_of_version)" -fsyntax-only || { echo "is too old" && return 1; }
	[[ $links != - && " $BUILT_IN " != *" $name "* ]] || return 0
	for choice in ${links//|/ }; do
		IFS=, read -ra flags <<<"$choice"
		if compiles "$compiler" 'int main(void) { return 0; }' -o "$work/$row.out" "${flags[@]}"; then
			printf '%s ' "${flags[@]}"
			return
		fi
	done
	echo "has no ${STATIC:+static }library to link"
	return 1
}

# Calls a function for each row that concerns this build, with the columns in variables.
each_row() {
	local row=0
	while read -r name least part debian fedora headers links proof; do
		case $name,$part in
		\#* | "$other_compiler",all) continue ;;
		*,static) [[ $STATIC ]] || continue ;;
		esac
		row=$((row + 1))
		"$1"
	done <"$table"
}

start_row() {
	{ try_row >"$work/$row" || touch "$work/$row.failed"; } &
}

judge_row() {
	local remedy="install ${debian//,/ } (Debian, Ubuntu) or $fedora (Fedora), $least or later"
	[[ -e $work/$row.failed ]] || return 0
	[[ $name,${STATIC:+static} != Zydis,static ]] || remedy='"make setup static" gets its source'
	[[ $name,$STATIC != Zydis, ]] || remedy+=", or name its source in ZYDIS_SOURCE"
	if [[ $part == all || $part == static ]]; then
		echo "make: $name $(<"$work/$row"): $remedy" >&2
		can_build=false
	else
		echo "make: $name $(<"$work/$row"), so this build has no ${part/bpf/BPF}: $remedy" >&2
		[[ $lacks == *$part* ]] || lacks+="$part "
	fi
}

link_row() {
	[[ $lacks == *$part* ]] || cat "$work/$row"
}

# Were the compiler or a flag at fault, every row would seem to be missing.
if ! sh -c "$TRY_CC"' -w -x c - -o "$0"' "$work/empty" <<<'int main(void) { return 0; }'; then
	echo "make: '$TRY_CC' cannot build a program: install gcc and libc6-dev (Debian, Ubuntu) or glibc-devel (Fedora)" >&2
	exit 1
fi
other_compiler=clang lacks='' can_build=true
! compiles "$TRY_CC" 'int version = __clang_major__;' -fsyntax-only || other_compiler=gcc
each_row start_row
wait
each_row judge_row
$can_build || exit 1
each_row link_row >"$out/libs"
printf %s "$lacks" >"$out/lacks"
echo "$asked" >"$out/asked"
