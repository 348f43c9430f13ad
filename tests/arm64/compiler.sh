#!/usr/bin/env bash
# compiler.sh DIRECTORY: unpacks Debian's cross-compiler as DIRECTORY/cross/{gcc,g++}. To install it
# would remove gcc-multilib, which the x86 fixtures need. The C library is the one in DIRECTORY/root.
set -euo pipefail

[[ ! -d $1/cross ]] || exit 0
mkdir -p "$1"
work=$(mktemp -d "$(realpath "$1")/cross.XXXXXX")
trap 'rm -rf "$work"' EXIT
apt=("$(realpath "$(dirname "$0")/../../.dist/apt.sh")" "$work" - - apt-get -qq)
cd "$work"

version=$(gcc -dumpversion)
echo "setup: fetching gcc-$version-aarch64-linux-gnu"
"${apt[@]}" download {cpp,gcc,g++}-"$version"-aarch64-linux-gnu \
	{libgcc-"$version"-dev,libstdc++-"$version"-dev,libstdc++6}-arm64-cross
printf '%s\0' ./*.deb | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} cross
mkdir -p cross/usr/aarch64-linux-gnu/bin
ln -s /usr/bin/aarch64-linux-gnu-as cross/usr/aarch64-linux-gnu/bin/as
ln -s /usr/bin/aarch64-linux-gnu-ld cross/usr/aarch64-linux-gnu/bin/ld
ln -s /usr/bin/ld.lld cross/usr/aarch64-linux-gnu/bin/
for program in gcc g++; do
	ln -s "usr/bin/aarch64-linux-gnu-$program-$version" "cross/$program"
done
mv cross ..
