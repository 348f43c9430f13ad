#!/usr/bin/env bash
# fresh.sh BUILD: runs the README's two commands in a new minimal Debian root, so that no package
# which happens to be on this machine can hide a missing one. Takes root, and this machine's mirror.
set -euo pipefail

build=$(cd "$1" && pwd)
if [[ $$ != 1 ]]; then
	exec unshare --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi

root=$(mktemp -d "$build/fresh.XXXXXX")
trap 'umount -Rq "$root"; rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
mount --bind "$root" "$root"

# shellcheck disable=SC1091 # the machine's
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016 # for apt
mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' "Codename: $suite" | sed -n 1p)}
debootstrap --variant=minbase --include=make,ca-certificates "$suite" "$root" "$mirror" >"$build/debootstrap.log"
apt-config dump | grep '^Acquire::http' >"$root/etc/apt/apt.conf.d/99proxy" || true
printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d"
cp /etc/hosts "$root/etc/"
mount -t proc proc "$root/proc"
mount --rbind /sys "$root/sys"
mount --rbind /dev "$root/dev"

mkdir "$root/src"
tar -xf "$build"/procinspect-*.tar.gz -C "$root/src" --strip-components=1
# Not chroot, under which /proc gives the paths of another mount namespace from outside the root.
for goal in demo test; do
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount sh -c 'cd "$0" && pivot_root . mnt && umount -l /mnt && exec "$@"' "$root" \
		env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root ${AS:+"AS=$AS"} \
		make -s -C /src -j"$(nproc)" setup "$goal"
done
