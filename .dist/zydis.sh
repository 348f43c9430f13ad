#!/usr/bin/env bash
# zydis.sh DIRECTORY: unpacks there the distribution's source of the installed Zydis, of which
# Debian has no static archive.
set -euo pipefail

[[ ! -d $1 ]] || exit 0
mkdir -p "$(dirname "$1")"
work=$(mktemp -d "$(realpath "$1").XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir "$work/source"
apt=$(realpath "$(dirname "$0")/apt.sh")
# shellcheck disable=SC2016 # for dpkg
package=$(dpkg-query -Wf '${source:Package}=${source:Version}' libzydis-dev)
echo "setup: fetching the source of $package"
(cd "$work" && "$apt" . - - apt-get -qq source --download-only "$package")
tar -xf "$work"/*.orig.tar.* -C "$work/source" --strip-components=1 --no-same-owner
mv "$work/source" "$1"
