# Locks on files: lock and blocked_by in pi-fd, and owner in pi-stack.
# shellcheck disable=SC2016,SC2030,SC2031 # scripts for inner shells; each test is a subshell

load ../helpers

HOLD=$FIXTURES/holders

before_each() {
	require_own_pids
	head -c 200 /dev/zero >guard
}

# hold KIND read|write [START LENGTH]. Sets HOLDER.
hold() {
	start "$HOLD" lock guard "$@"
	HOLDER=$PID
}

# await KIND read|write [START LENGTH [WHENCE]]. Sets WAITER, and THREAD to its thread that waits.
await() {
	start "${PROGRAM:-$HOLD}" wait guard "$@"
	WAITER=$PID THREAD=$READY
	eventually is_waiting "$THREAD"
}

is_waiting() {
	grep -E 'lock_inode_wait|setlk|flock|break_lease' "/proc/$1/wchan"
}

# assert_blocker PID: both applets name it, for the one descriptor and thread that wait.
assert_blocker() {
	assert_equal "$(pi-fd -H -o fd,blocked_by guard "$WAITER" | xargs)" "20 $1 21 -"
	assert_equal "$(pi-stack -H -o tid,owner "$WAITER" | xargs)" "$WAITER - $THREAD $1"
}

@test "each kind of lock has its holder and its waiter" {
	for kinds in flock,flock posix,posix ofd,ofd posix,ofd ofd,posix; do
		rm guard
		: >guard
		hold "${kinds%,*}" write
		await "${kinds#*,}" read
		run -0 pi-fd -q -H -o pid,lock,blocked_by -w fd=20 guard
		assert_rows "$HOLDER|${kinds%,*}:write|-" "$WAITER|waiting:${kinds#*,}:read|$HOLDER"
		assert_blocker "$HOLDER"
	done
}

@test "a lock's name that cannot occur is refused" {
	run -2 pi-fd guard -w lock=flock
	assert_output --partial "did you mean 'lock~flock'?"
}

@test "the blocker is the one that lslocks names" {
	hold flock read
	await flock write
	assert_blocker "$(lslocks -n -o BLOCKER -p "$WAITER" | xargs)"
}

@test "only a lock that conflicts blocks: by its kind, its mode and its bytes" {
	hold flock write
	hold posix read 0 10
	local reader=$HOLDER
	hold ofd write 10 90
	local low=$HOLDER
	hold posix write 100 50
	local middle=$HOLDER
	hold ofd write 150 0
	local high=$HOLDER
	for PROGRAM in "$HOLD" ${BITS_32:+"$HOLD-32"}; do
		for request in "$reader posix write 9 1" "$low ofd read 0 11" "$middle raw-posix read 100 50" \
			"$low raw-posix write 100 -1" "$middle posix read 49 1 1" "$high ofd write -50 1 2"; do
			# shellcheck disable=SC2086 # several words
			await ${request#* }
			assert_blocker "${request%% *}"
		done
	done
}

@test "a second waiter is blocked by the holder, not by the first" {
	hold posix write
	await posix write
	await posix write
	assert_blocker "$HOLDER"
}

@test "the holder is the shell, when the flock command that took the lock has ended" {
	start bash -c 'exec 9<guard; flock 9; exec "$0" rest' "$FIXTURES/process"
	HOLDER=$PID
	await flock write
	assert_equal "$(pi-fd -H -o lock -w fd=9 "$HOLDER")" flock:write
	assert_blocker "$HOLDER"
}

@test "of a parent and a child that share a lock, the one that took it is named" {
	start flock guard sh -c 'exec "$0" rest' "$FIXTURES/process"
	HOLDER=$PID
	await flock write
	assert_equal "$(pi-fd -q -H -o comm -w lock=flock:write guard | xargs)" 'flock process'
	assert_blocker "$HOLDER"
}

@test "a flock that only a mapping keeps has its holder" {
	start "$HOLD" map guard shared locked
	HOLDER=$PID
	await flock read
	assert_blocker "$HOLDER"
}

@test "one who waits for a lease has a row, though no descriptor yet" {
	[[ $(</proc/sys/fs/leases-enable) == 1 ]] || skip "leases are disabled"
	hold lease read
	assert_equal "$(pi-fd -H -o lock -w fd=20 "$HOLDER")" lease:read
	await lease write
	run -0 pi-fd -q -H -o pid,use,fd,name,lock,blocked_by guard
	assert_rows "$HOLDER|fd|20|$PWD/guard|lease:breaking|-" "$WAITER|opening|-|$PWD/guard|waiting:lease:write|$HOLDER"
	assert_equal "$(pi-fd -H -o blocked_by -w 'lock!=-' "$WAITER")" "$HOLDER"
	assert_equal "$(pi-stack -H -o tid,owner "$WAITER" | xargs)" "$WAITER - $THREAD $HOLDER"
}

@test "a holder and a waiter in different containers are told by our pids" {
	require_namespaces
	start unshare --pid --fork --mount-proc "$HOLD" lock guard ofd write
	HOLDER=$(xargs <"/proc/$PID/task/$PID/children")
	await ofd write
	assert_blocker "$HOLDER"
}

@test "another user's lock is known from /proc/locks, if that has a pid" {
	require_root
	chmod o+x . "$BATS_RUN_TMPDIR"
	chmod 666 guard
	printf '#!/bin/sh\nexec setpriv --reuid=65534 --regid=65534 --clear-groups %s "$@"\n' "$HOLD" >as-nobody
	chmod +x as-nobody
	hold flock write
	PROGRAM=./as-nobody await flock write
	assert_equal "$(as_nobody pi-fd -H -o blocked_by -w fd=20 "$WAITER")" "$HOLDER"
	local other=$WAITER
	await flock read
	run -0 as_nobody pi-fd -q -H -o pid,use,lock,blocked_by -w 'lock!=-' guard
	assert_rows "$HOLDER|lock|flock:write|-" "$other|fd|waiting:flock:write|$HOLDER" "$WAITER|lock|waiting:flock:read|$HOLDER"
	hold ofd write
	PROGRAM=./as-nobody await posix write
	assert_equal "$(as_nobody pi-fd -H -o lock,blocked_by -w fd=20 "$WAITER" | xargs)" 'waiting:posix:write -'
}

# The kernel does so when another lock is taken between two reads.
@test "a line that /proc/locks repeats gives one row" {
	require_namespaces
	chmod o+x . "$BATS_RUN_TMPDIR"
	hold flock write
	cat /proc/locks /proc/locks >twice
	chmod 644 twice
	run -0 unshare -m sh -c 'mount --bind twice /proc/locks && exec "$@"' - \
		setpriv --reuid=65534 --regid=65534 --clear-groups pi-fd -q -H -o pid,lock -w 'lock!=-' guard
	assert_rows "$HOLDER|flock:write"
}

# As under Yama, for a process that is not our descendant.
@test "a waiter whose system call may not be read is known from /proc/locks" {
	hold posix write
	await posix write
	run -0 --separate-stderr strace -f -o trace -P syscall -e inject=openat:error=EPERM \
		pi-fd -H -o fd,blocked_by guard "$WAITER"
	grep -q INJECTED trace
	assert_rows "20|$HOLDER" "21|$HOLDER"
}
