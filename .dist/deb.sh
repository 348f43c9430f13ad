#!/usr/bin/env bash
# deb.sh BUILD VERSION: makes a Debian package of what "make deb" has installed under BUILD/deb.
set -euo pipefail
umask 022

version=$2
maintainer=${DEB_MAINTAINER:-procinspect developers <procinspect@packages.invalid>}
license=$PWD/LICENSE readme=$PWD/README.md
cd "$1/deb"
root=debian/procinspect
docs=$root/usr/share/doc/procinspect

strip --remove-section=.comment --remove-section=.note "$root/usr/bin/procinspect"
mkdir -p "$docs" "$root/DEBIAN"
cp "$readme" "$docs/"
{
	cat "$license"
	echo
	echo "The embedded BPF programs may also be used under the GNU GPL, version 2, and the program"
	echo "includes the demanglers of libiberty, (C) Free Software Foundation, under the GNU GPL and"
	echo "LGPL, version 2 or later. See /usr/share/common-licenses/GPL-2 and LGPL-2."
} >"$docs/copyright"
cat >"$docs/changelog" <<END
procinspect ($version) unstable; urgency=medium

  * Package version $version.

 -- $maintainer  $(date -R ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"})
END
gzip -9n "$docs"/{changelog,README.md} "$root"/usr/share/man/man?/*
chmod -R go-w,a+rX "$root"

# dpkg-shlibdeps wants to be in a source package.
printf 'Source: procinspect\n\nPackage: procinspect\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O "$root/usr/bin/procinspect")
cat >"$root/DEBIAN/control" <<END
Package: procinspect
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: bash-completion, libcapstone4 | libcapstone5, libdebuginfod1
Section: utils
Priority: optional
Description: inspect Linux processes, and print tab-separated rows
 One program whose applets list processes, mappings and descriptors, watch
 commands start and end, sample stacks and memory accesses, and name
 addresses. They chain in pipes, and find a program's hot data and false
 sharing on machines that have no hardware counters.
END
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" ..
