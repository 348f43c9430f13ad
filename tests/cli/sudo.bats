# Under sudo, a launched command can run as the user who called it.
# shellcheck disable=SC2016 # for inner shells

load ../helpers

before_each() {
	require_root
	export SUDO_UID=65534
}

@test "the command has the caller's ids, groups and variables" {
	require_namespaces
	{ cat /etc/group && echo friends:x:4321:root,nobody; } >group
	mount --bind group /etc/group
	MOUNTED+=(/etc/group)
	run -0 pi-watch --as-caller -O /dev/null -- sh -c 'id -ru; id -u; id -G; echo $HOME $USER $LOGNAME; grep CapPrm /proc/$$/status'
	assert_output "$(rows 65534 65534 "$(id -G nobody)" "$(getent passwd nobody | cut -d: -f6) nobody nobody" 'CapPrm:|0000000000000000')"
	assert_line --partial ' 4321'
}

@test "every kind of observer still sees it" {
	require_perf
	busy='id -u >&7; i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; cat /etc/passwd >/dev/null'
	for observer in 'pi-ibs --all-samples' 'pi-ibs --all-samples --alloc' pi-prof 'pi-prof --wall' pi-stat \
		'pi-alloc -c 1' 'pi-watch --source ptrace' 'pi-watch --source ptrace -e open'; do
		# shellcheck disable=SC2086 # words
		run -0 --separate-stderr $observer -q -H --as-caller -- sh -c "$busy" 7>uid
		assert_equal "$observer $(<uid)" "$observer 65534"
		assert_between 1 "${#lines[@]}" 100000
	done
}

@test "a terminal is offered the flag, under sudo alone" {
	hints() {
		script -qec "pi-watch -O /dev/null $* -- true" /dev/null >screen
		grep -c -- 'give --as-caller to run it as nobody' screen || true
	}
	assert_equal "$(hints)" 1
	assert_equal "$(hints --as-caller)" 0
	assert_equal "$(SUDO_UID=0 hints)" 0
	run -0 pi-watch -O /dev/null -- id -u
	assert_output 0
}

@test "with no caller to be found, the command is not run as root instead" {
	run -2 env -u SUDO_UID pi-watch --as-caller -- touch ran
	assert_output --partial '--as-caller is for a run under sudo'
	run -2 env SUDO_UID=54321 pi-watch --as-caller -- touch ran
	assert_output --partial 'no user has the id 54321'
	run -2 pi-watch --as-caller -p $$
	assert_output --partial '--as-caller takes a command'
	assert [ ! -e ran ]
}
