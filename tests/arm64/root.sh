#!/usr/bin/env bash
# root.sh DIRECTORY PACKAGE...: adds these arm64 packages, and what they need, to DIRECTORY/root.
#
# That is both the cross-compiler's sysroot and, as DIRECTORY/root.img, the guest's disk. Packages
# are only unpacked, so nothing of theirs runs on this machine.
set -euo pipefail

apt=("$(realpath "$(dirname "$0")/../../.dist/apt.sh")" "$(realpath -m "$1")/apt" - arm64 apt-get -qq)
mkdir -p "$1"
cd "$1"
shift
exec 9>lock
flock 9
touch asked unpacked
missing=$(printf '%s\n' "$@" | grep -vxFf asked) || exit 0

# What the packages' own scripts would have done, as far as the tests need it.
configure() {
	local link
	mkdir -p root/{dev,proc,sys,run,root}
	cp root/usr/share/base-passwd/passwd.master root/etc/passwd
	cp root/usr/share/base-passwd/group.master root/etc/group
	echo '127.0.0.1 localhost guest' >root/etc/hosts
	for link in awk=mawk which=which.debianutils cc=gcc c++=g++; do
		[[ ! -e root/usr/bin/${link#*=} ]] || ln -sf "${link#*=}" "root/usr/bin/${link%=*}"
	done
	find root/usr/lib -path '*/jvm/*/bin/*' -exec ln -sfr -t root/usr/bin {} +
	# The cross-linker would follow an absolute link out of the root.
	find root/usr/lib/aarch64-linux-gnu -maxdepth 1 -lname '/*' | while read -r link; do
		ln -sfnr "root$(readlink "$link")" "$link"
	done
}

echo "setup: fetching for arm64: ${missing//$'\n'/ }"
# shellcheck disable=SC2086 # words
files=$("${apt[@]}" install --no-install-recommends --print-uris $missing | cut -d' ' -f2 |
	sed 's/_.*//' | { grep -vxFf unpacked || true; })
mkdir -p root/usr/{bin,sbin,lib} debs
ln -sfn -t root usr/{bin,sbin,lib}
if [[ $files ]]; then
	# shellcheck disable=SC2086 # words
	(cd debs && "${apt[@]}" download $files)
	# shellcheck disable=SC2016 # for the inner shell
	printf '%s\0' debs/*.deb | xargs -0 -n 1 -P "$(nproc)" bash -o pipefail -c \
		'dpkg-deb --fsys-tarfile "$0" | tar -xp -C root --keep-directory-symlink --no-same-owner \
			--exclude=./usr/share/{doc,info,locale}'
fi
rm -r debs
configure

# A guest that is running keeps the old disk.
rm -f root.new
PATH=$PATH:/usr/sbin mke2fs -q -t ext4 -O ^has_journal,^metadata_csum -b 4096 -d root root.new 8G >/dev/null
mv root.new root.img
echo "$files" >>unpacked
echo "$missing" >>asked
