# The program as a whole: its own flags, doctor, and the progress of long work.
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers

@test "--list names every link" {
	run -0 procinspect --list
	assert_equal "$(sort <<<"$output")" "$(cd "$STAGE/build/bin" && printf '%s\n' pi-*)"
}

@test "--install makes links that work, again and again, and replaces nothing" {
	mkdir bin
	run -0 procinspect --install bin
	run -0 procinspect --install bin
	assert_output ''
	assert_equal "$(ls bin)" "$(procinspect --list | sort)"
	assert_equal "$(bin/pi-ps -H -o pid $$)" $$

	rm bin/pi-fd bin/pi-top
	echo mine >bin/pi-fd
	run -3 procinspect --install bin
	assert_output --partial 'bin/pi-fd: File exists'
	assert_equal "$(cat bin/pi-fd)" mine
	assert [ -L bin/pi-top ]
	run -3 procinspect --install absent
	assert_output --partial 'absent: No such file'
	run -2 procinspect --install
}

@test "it refuses to run set-uid or set-gid" {
	require_root
	for id in --ruid=65534 '--rgid=65534 --clear-groups'; do
		# LeakSanitizer cannot attach to such a process.
		# shellcheck disable=SC2086 # flags
		run setpriv $id pi-ps $$
		assert_line -n 0 --partial 'refusing to run set-uid or set-gid'
		refute_output --partial ppid
		[[ $SANITIZED ]] || assert_failure 3
	done
}

@test "it is built hardened" {
	run -0 readelf -W -h -l -d --dyn-syms "$STAGE/build/bin/procinspect"
	assert_line --regexp 'Type: +DYN'
	assert_line --partial GNU_RELRO
	assert_line --partial BIND_NOW
	assert_line --regexp 'GNU_STACK.* RW +0x'
	assert_line --partial __stack_chk_fail
}

@test "doctor agrees with the machine" {
	# Its trial of ptrace traces a copy of us, in which LeakSanitizer cannot work.
	LSAN_OPTIONS=detect_leaks=0 run -0 --separate-stderr procinspect doctor
	assert_line -n 0 "$(rows 'source|available|used_by|why|remedy')"
	assert_equal "$stderr" ''
	echo "$output" >rows
	says() { by_name "F[\"source\"] == \"$1\" { print F[\"available\"] }" rows; }
	succeeds() { "$@" && echo 1 || echo 0; }
	assert_equal "$(says proc)" 1
	assert_equal "$(says preload)" 1
	assert_equal "$(says timer)" "$(succeeds "$FIXTURES/perf-allowed")"
	assert_equal "$(says bpf)" "$(succeeds "$FIXTURES/bpf-allowed")"
	assert_equal "$(says kallsyms)" "$(succeeds grep -qv '^0000000000000000' /proc/kallsyms)"
	[[ -e /sys/bus/event_source/devices/ibs_op ]] || assert_equal "$(says ibs)" 0
	assert_equal "$(count_rows '(F["available"] == 1) != (F["why"] == "-")' rows)" 0
	assert_equal "$(count_rows '(F["available"] == 1) != (F["remedy"] == "-")' rows)" 0
}

@test "doctor says where a timer's interrupt lands" {
	require_arm64 "more than one landing"
	require_perf
	run -0 procinspect doctor -H -w source~^landing- -o source,available,why
	counts='of the interrupts in a loop, [0-9]+ landed on its slow load, [0-9]+ just after it and [0-9]+ elsewhere'
	assert_line -n 0 --regexp "^landing-on.(1.-|0.$counts)$"
	assert_line -n 1 --regexp "^landing-after.(1.-|0.$counts)$"
	assert_output --regexp "$counts"
}

@test "doctor names the setting, its value and the remedy" {
	require_ordinary_user
	paranoid=$(</proc/sys/kernel/perf_event_paranoid)
	((paranoid > 1)) || skip "this machine refuses nothing"
	# Its trial of ptrace traces a copy of us, in which LeakSanitizer cannot work.
	LSAN_OPTIONS=detect_leaks=0 run -0 procinspect doctor -H -w 'source~^(machine|kernel-frames)$' -o why,remedy
	assert_equal "${#lines[@]}" 2
	for line in "${lines[@]}"; do
		assert_regex "$line" "^kernel.perf_event_paranoid is $paranoid .*"$'\t'"run 'sudo sysctl"
	done
}

@test "a timed capture shows its progress on a terminal, and then takes it away" {
	require_perf
	start "$FIXTURES/process" threads 1
	run -0 script -qec "pi-stat -O rows -p $PID -d 1.5" /dev/null
	assert_output --regexp $'^(pi-stat: observing: [0-9]+%\e\\[K\r)+\e\\[K$'
	run -0 script -qec "pi-stat -q -O rows -p $PID -d 0.8" /dev/null
	assert_output ''
	run -0 pi-stat -O rows -p "$PID" -d 0.8
	assert_output ''
}
