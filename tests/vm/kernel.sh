#!/usr/bin/env bash
# kernel.sh SUITE PACKAGE FILE: unless FILE exists, writes there the kernel of a release of Debian.
# PACKAGE is a name such as linux-image-cloud-amd64, which ends in the architecture. It is not installed.
set -euo pipefail

suite=$1 package=$2 file=$3
[[ ! -e $file ]] || exit 0
mkdir -p "$(dirname "$file")"
work=$(mktemp -d "$(realpath "$file").XXXXXX")
trap 'rm -rf "$work"' EXIT
apt=("$(realpath "$(dirname "$0")/../../.dist/apt.sh")" "$work" "$suite" "$(grep -oE 'amd64|arm64' <<<"$package")")

image=$("${apt[@]}" apt-cache depends "$package" | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')
(cd "$work" && "${apt[@]}" apt-get download -qq "$image")
dpkg-deb --fsys-tarfile "$work"/*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$work/vmlinuz"
mv "$work/vmlinuz" "$file"
