#!/usr/bin/env bash
# run.sh BUILD [NAME.sh...]: runs these scripts, or else tests/vm/*.guest.sh, in a QEMU guest with no network.
#
# They watch a whole machine and change its kernel's settings. KERNEL names a kernel image; by
# default it is Debian's cloud kernel, which is downloaded and unpacked but not installed.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
shift
(($#)) || set -- "$here"/*.guest.sh
mkdir -p "$build/vm"
cd "$build/vm"

if [[ ! ${KERNEL:-} && ! -e vmlinuz ]]; then
	apt-get download -qq -o APT::Sandbox::User="$(id -un)" \
		"$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2; exit }')"
	dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards './boot/vmlinuz-*' >vmlinuz.new
	mv vmlinuz.new vmlinuz
	rm linux-image-*.deb
fi

rm -rf root
mkdir -p root/{bin,dev,proc,sys,tmp,guests}
cp -a "$build"/bin/* "$build"/tests/{huge,lives,process,stacks,storm,traffic,traffic-32} root/bin/
cp "$(command -v busybox)" /usr/bin/{setpriv,unshare} root/bin/
[[ $* != *forkstat* ]] || cp "$(command -v forkstat)" root/bin/
find root/bin -type f -exec ldd {} + 2>/dev/null | grep -o '[[:space:]]/[^ ]*' | sort -u |
	xargs cp -L --parents -t root
cp "$here/init.sh" root/init
for name in "$@"; do
	cp "$here/${name##*/}" root/guests/
done
chmod -R a+rX root
(cd root && find . | cpio --quiet -o -H newc -R 0:0) >initramfs

timeout --foreground 900 qemu-system-x86_64 -accel tcg -cpu max -smp "${CPUS:-4}" -m 1G -nic none -display none \
	-serial stdio -no-reboot -kernel "${KERNEL:-vmlinuz}" -initrd initramfs \
	-append 'console=ttyS0 loglevel=1 panic=-1 hugepages=4' </dev/null | tr -d '\r' | tee results
grep -q '^[1-9][0-9]* passed, 0 failed$' results
