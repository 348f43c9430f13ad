#!/usr/bin/env bash
# kernel.sh DIRECTORY 4k|16k: puts in DIRECTORY/linux-4k, or -16k, Debian's arm64 kernel with pages of
# that size, and the modules that the guest loads. Their names sort in the order of loading.
set -euo pipefail

MODULES=(virtio_mmio virtio_blk crc32c_generic ext4 9pnet_virtio 9p fuse overlay unix_diag tcp_diag udp_diag
	raw_diag netlink_diag af_packet_diag)

# The cloud kernels cannot share a directory with the host.
case $2 in
4k) suite=- package=linux-image-arm64 ;;
16k) suite=trixie package=linux-image-arm64-16k ;;
*) echo "kernel.sh: Debian has kernels for 4k and 16k pages, not $2" >&2 && exit 2 ;;
esac
[[ ! -d $1/linux-$2 ]] || exit 0
mkdir -p "$1"
work=$(mktemp -d "$(realpath "$1")/linux.XXXXXX")
trap 'rm -rf "$work"' EXIT
apt=("$(realpath "$(dirname "$0")/../../.dist/apt.sh")" "$work" "$suite" arm64)
cd "$work"

# Takes a module, after those that it depends on. One that has no file is built in.
take_module() {
	local file needed
	file=$(find tree -name "${1//[-_]/[-_]}.ko*")
	[[ $file ]] || return 0
	xz -dcf "$file" >"$1.ko"
	rm "$file"
	for needed in $(tr '\0,' '\n ' <"$1.ko" | sed -n 's/^depends=//p'); do
		take_module "$needed"
	done
	mv "$1.ko" "linux/modules/$((++taken))-$1.ko"
}

echo "setup: fetching for arm64: $package"
image=$("${apt[@]}" apt-cache depends "$package" | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')
"${apt[@]}" apt-get download -qq "$image"
mkdir -p tree linux/modules
dpkg-deb --fsys-tarfile ./*.deb | tar -x -C tree --no-same-owner --exclude='*/drivers/[!bv]*'
mv tree/boot/vmlinuz-* linux/vmlinuz
mv tree/boot/config-* linux/config
taken=10
for module in "${MODULES[@]}"; do
	take_module "$module"
done
mv linux "../linux-$2"
