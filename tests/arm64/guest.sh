#!/usr/bin/env bash
# guest.sh COMMAND...: runs a command as root on Debian's arm64 kernel in QEMU, with no network.
#
# The guest shares the checkout and the current directory, and has the arm64 applets on its PATH.
# All else that it writes is lost. The command's output and exit status become ours.
#
#   BUILD=DIR       is the arm64 build, by default build/arm64
#   ARM64_DIR=DIR   has the guest's disk and kernels, by default build/arm64-debian
#   PAGES=4k|16k    chooses the kernel
#   CPU=, CPUS=     are QEMU's -cpu and -smp
#   CLOCK=host      gives the guest the host's time. By default an instruction takes 4 ns, so that
#                   a profile has the same samples however busy the host is
#   LIMIT=SECONDS   ends a guest that hangs
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
checkout=$(realpath "$here/../..")
build=$(realpath "${BUILD:-$checkout/build/arm64}")
debian=$(realpath -m "${ARM64_DIR:-$checkout/build/arm64-debian}")
linux=$debian/linux-${PAGES:-4k}
: "${1:?no command is named}"
if [[ ! -e $debian/root.img || ! -d $linux ]]; then
	echo "guest.sh: $debian lacks the disk or the kernel; \"make setup test-arm64\" fetches them" >&2
	exit 2
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -r "$debian/root/usr/bin/busybox" "$linux/modules" "$work/"
cp "$here/init.sh" "$work/init"
shares=()
for directory in "$checkout" "$build" "$PWD"; do
	[[ $directory != "$checkout"/* ]] || continue
	! grep -qsxF "$directory" "$work/shares" || continue
	echo "$directory" >>"$work/shares"
	tag=share$(wc -l <"$work/shares")
	shares+=(-fsdev "local,id=$tag,path=${directory//,/,,},security_model=none,multidevs=remap"
		-device "virtio-9p-device,fsdev=$tag,mount_tag=$tag")
done
{
	printf 'cd %q || exit\n' "$PWD"
	printf '%q ' exec env -i PATH="$build/bin:/usr/bin:/usr/sbin" HOME=/root "$@"
} >"$work/command"
(cd "$work" && find busybox command init modules shares | cpio --quiet -o -H newc -R 0:0 >initramfs)

# A counted clock has one thread of the host for all CPUs, where a second is more cost than help.
clock=(-icount shift=2 -smp "${CPUS:-1}")
[[ ${CLOCK:-} != host ]] || clock=(-smp "${CPUS:-2}")
# The architected cipher of pointer authentication, and SVE, are very slow to emulate.
timeout --foreground "${LIMIT:-14400}" qemu-system-aarch64 -M virt,gic-version=3 -accel tcg "${clock[@]}" \
	-cpu "${CPU:-max,pauth-impdef=on,sve=off,sme=off}" -m 3G -nic none -display none \
	-monitor none -serial stdio -no-reboot -kernel "$linux/vmlinuz" -initrd "$work/initramfs" \
	-drive "file=${debian//,/,,}/root.img,format=raw,if=none,id=root,snapshot=on" \
	-device virtio-blk-device,drive=root "${shares[@]}" \
	-append 'console=ttyAMA0 loglevel=0 panic=-1 cryptomgr.notests mitigations=off nosoftlockup' </dev/null |
	while IFS= read -r line; do
		if [[ $line =~ (.*)guest:\ exit\ ([0-9]+)$ ]]; then
			printf %s "${BASH_REMATCH[1]}"
			echo "${BASH_REMATCH[2]}" >"$work/status"
		elif [[ ! -e $work/status ]]; then
			printf '%s\n' "$line"
		fi
	done
[[ -e $work/status ]] || { echo "guest.sh: the guest ended before its command did" >&2 && exit 1; }
exit "$(<"$work/status")"
