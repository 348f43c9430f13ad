#!/busybox sh
# The guest's first process: mounts the disk and the shared directories, and runs /command there.
# shellcheck shell=dash

/busybox mkdir -p /bin /dev /disk
/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in /modules/*; do
	insmod "$module"
done
mount -t ext4 -o noatime,noinit_itable /dev/vda /disk
mount -t proc proc /disk/proc
mount -t sysfs sysfs /disk/sys
mount -t cgroup2 cgroup /disk/sys/fs/cgroup
mount -t tracefs tracefs /disk/sys/kernel/tracing
mount -t devtmpfs dev /disk/dev
mkdir /disk/dev/pts /disk/dev/shm
mount -t devpts -o ptmxmode=666,gid=5,mode=620 devpts /disk/dev/pts
mount -t tmpfs tmpfs /disk/dev/shm
ln -s /proc/self/fd /disk/dev/fd
ln -s fd/0 /disk/dev/stdin
ln -s fd/1 /disk/dev/stdout
ln -s fd/2 /disk/dev/stderr
chmod 666 /disk/dev/fuse
hostname guest
ip link set lo up
# Debian's own setting refuses an ordinary user any perf event.
echo 2 >/disk/proc/sys/kernel/perf_event_paranoid
# An emulated interrupt is slow, for which the kernel would lower the greatest rate of sampling.
echo 0 >/disk/proc/sys/kernel/perf_cpu_time_max_percent

number=0
while read -r directory; do
	mkdir -p "/disk$directory"
	mount -t 9p -o trans=virtio,version=9p2000.L,cache=loose,msize=512000 "share$((number += 1))" "/disk$directory"
done </shares
cp /busybox /command /disk/run/

# A process in a chroot may make no user namespace, hence switch_root. The command writes to a
# pipe, as in CI, and not to a terminal.
# shellcheck disable=SC2016 # for the inner shell
exec switch_root /disk /run/busybox sh -c '
	stty -opost
	{ /bin/bash /run/command 2>&1 </dev/null; echo "guest: exit $?"; } | /bin/sed -u "/guest: exit [0-9]*$/q"
	sync
	poweroff -f'
