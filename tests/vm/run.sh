#!/usr/bin/env bash
# run.sh BUILD [NAME.sh...]: runs these scripts, or else tests/vm/*.guest.sh, in a QEMU guest with no network.
#
# They watch a whole machine and change its kernel's settings. It boots once for each word of KERNELS:
# the path of an image, or one of the versions below, which is downloaded but not installed.
set -euo pipefail

declare -A SUITE_OF=([5.10]=bullseye [6.1]=bookworm [6.12]=trixie)
: "${KERNELS:=5.10 6.1 6.12}"

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
shift
(($#)) || set -- "$here"/*.guest.sh
mkdir -p "$build/vm"

images=()
for kernel in $KERNELS; do
	if [[ ${SUITE_OF[$kernel]:-} ]]; then
		"$here/kernel.sh" "${SUITE_OF[$kernel]}" linux-image-cloud-amd64 "$build/vm/linux-$kernel"
		kernel=$build/vm/linux-$kernel
	fi
	images+=("$(realpath -e "$kernel")")
done

cd "$build/vm"
rm -rf root results
mkdir -p results root/{bin,dev,proc,sys,tmp,guests}
cp -a "$build"/bin/* "$build"/tests/{crash,crash-32,exits-counted,huge,lives,opens,opens-32,process,stacks,storm,traffic,traffic-32} root/bin/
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

# boot IMAGE: prints the guest's results in one piece, and fails unless all have passed.
# On a busy host the guest would fail its own test of the timer, hence no_timer_check.
# With a thread for each CPU, QEMU may go on running code that the kernel has patched, which panics.
boot() {
	local results=results/$BASHPID
	timeout --foreground 900 qemu-system-x86_64 -accel tcg,thread=single -cpu max -smp "${CPUS:-4}" -m 1G \
		-nic none -display none -serial "file:$results" -no-reboot -kernel "$1" -initrd initramfs \
		-append 'console=ttyS0 loglevel=1 panic=-1 no_timer_check mitigations=off hugepages=4' </dev/null || true
	flock . tr -d '\r' <"$results"
	grep -q '^[1-9][0-9]* passed, 0 failed' "$results"
}

# A guest keeps one core busy, so they run side by side.
guests=() status=0
for image in "${images[@]}"; do
	boot "$image" &
	guests+=($!)
done
for i in "${!guests[@]}"; do
	wait "${guests[i]}" || { echo "# failed on ${images[i]##*/}" && status=1; }
done
exit "$status"
