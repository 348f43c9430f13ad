#!/usr/bin/env bash
# root.sh DIRECTORY SUITE COMMAND...: runs a command in a minimal root of a release of Debian, which
# is made unless the directory has it. Its mounts and processes end with the command. Takes root.
#
# The mirror is the machine's, unless MIRROR names one.
set -euo pipefail

if [[ $$ != 1 ]]; then
	exec unshare --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi
root=$(realpath -m "$1") suite=$2
shift 2

bootstrap() {
	local own_suite mirror
	own_suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	# shellcheck disable=SC2016 # for apt
	mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' "Codename: $own_suite" | sed -n 1p)}
	debootstrap --variant=minbase --include=make,ca-certificates "$suite" "$root" "$mirror" >/dev/null
	apt-config dump | grep '^Acquire::http' >"$root/etc/apt/apt.conf.d/99proxy" || true
	echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/disposable"
	cp /etc/hosts "$root/etc/"
	printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d"
}

install -d -m 755 "$root"
mount --bind "$root" "$root"
[[ -e $root/usr/sbin/policy-rc.d ]] || bootstrap
mount -t proc proc "$root/proc"
mount --rbind /sys "$root/sys"
mount --rbind /dev "$root/dev"

# Not chroot, under which /proc gives the paths of another mount namespace from outside the root.
# This shell stays as pid 1, to reap orphans.
# shellcheck disable=SC2016 # for the inner shell
unshare --mount sh -c 'cd "$0" && pivot_root . mnt && umount -l /mnt && exec "$@"' "$root" \
	env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root "$@"
exit
