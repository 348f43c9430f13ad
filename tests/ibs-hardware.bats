# pi-ibs's hardware sources, against made-up sysfs trees and fixtures/fake-kernel.c.
# shellcheck disable=SC2154 # "run" sets stderr

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	put sys/devices/system/cpu/online 0
	put proc/sys/kernel/perf_event_paranoid 2
	put proc/sys/kernel/perf_event_max_sample_rate 100000
	start "$FIXTURES/process" rest
	read -r VARIABLE FUNCTION <<<"$READY"
}

put() {
	mkdir -p "$(dirname "$1")"
	echo "$2" >"$1"
}

# pmu NAME FILE=CONTENTS...
pmu() {
	local entry
	for entry in "${@:2}"; do
		put "sys/bus/event_source/devices/$1/${entry%%=*}" "${entry#*=}"
	done
}

intel() {
	pmu "$1" type="$2" format/event=config:0-7 format/umask=config:8-15 format/ldlat=config1:0-15 \
		events/mem-loads=event=0xcd,umask=0x1,ldlat=3 events/mem-stores=event=0xd0,umask=0x82 "${@:3}"
}

fake_ibs() {
	"$FIXTURES/fake-kernel" ibs -p "$PID" -d 0.05 "$@"
}

assert_opens() {
	assert_equal "$(<opens)" "$(printf '%s\n' "$@")"
	rm opens
}

EXACT=0x4002

@test "with no hardware, --source names what is missing and a command never runs" {
	run -3 fake_ibs --source ibs
	assert_output --regexp '^pi-ibs: cannot use ibs: there is no /sys/bus/event_source/devices/ibs_op'
	run -3 fake_ibs --source pebs
	assert_output --partial events/mem-loads
	run -125 "$FIXTURES/fake-kernel" ibs --source ibs -- touch ran
	assert [ ! -e ran ]
}

@test "auto falls back to the timer, and says so only on a terminal or for a column that is lost" {
	run -0 fake_ibs -H
	assert_output ""
	assert_opens 'cpu=0 task type=1 config=0,0,0 period=2004008 user ok'
	run -0 fake_ibs -H -o +latency
	assert_output --regexp '^pi-ibs: the timer source cannot give latency; cannot use ibs'
	run -0 fake_ibs -H -q -o +latency
	assert_output ""
	run -0 script -qec "$FIXTURES/fake-kernel ibs -p $PID -d 0.05" /dev/null
	assert_output --partial "sampling by timer"
}

@test "ibs: a new kernel filters for us, so no privilege is needed" {
	pmu ibs_op type=11 format/swfilt=config2:0
	KERNEL=unprivileged run -0 fake_ibs
	assert_opens 'cpu=0 task type=11 config=0,0,0x1 freq=999 user ok'
}

@test "ibs: older kernels take no exclude bits, and then only whole CPUs" {
	pmu ibs_op type=11 format/swfilt=config2:0
	KERNEL='no-swfilt no-task-ibs' run -0 fake_ibs -c 100000
	assert_opens 'cpu=0 task type=11 config=0,0,0x1 period=100000 user EINVAL' \
		'cpu=0 task type=11 config=0,0,0 period=100000 EINVAL' \
		'cpu=0 all type=11 config=0,0,0 period=100000 ok'
}

@test "ibs: with no filter and no privilege the capability is named, and auto goes on" {
	pmu ibs_op type=11
	KERNEL=unprivileged run -3 fake_ibs --source ibs
	assert_output --regexp 'before Linux 6.14.*perf_event_paranoid is 2 and must be 1 or less.*CAP_PERFMON'
	rm opens
	KERNEL=unprivileged run -0 fake_ibs
	assert_opens 'cpu=0 task type=11 config=0,0,0 freq=999 EACCES' \
		'cpu=0 task type=1 config=0,0,0 period=2004008 user ok'
}

@test "ibs: periods are made valid, and filters are checked and warned of" {
	pmu ibs_op type=11 format/l3missonly=config:16
	run -0 fake_ibs -c 1
	assert_opens 'cpu=0 task type=11 config=0,0,0 period=144 ok'
	run -0 fake_ibs -H -c 1001 --l3-miss
	assert_output --partial "periods no longer add up"
	assert_opens 'cpu=0 task type=11 config=0x10000,0,0 period=992 ok'
	run -3 fake_ibs --min-latency 256
	assert_output --partial format/ldlat
	pmu ibs_op format/ldlat=config1:0-11
	run -3 fake_ibs --min-latency 100
	assert_output --partial "from 128 to 2048"
	run -0 fake_ibs --min-latency 256
	assert_opens 'cpu=0 task type=11 config=0,0x100,0 freq=999 ok'
}

@test "ibs: samples become rows; other ops, the kernel's and other processes' do not" {
	pmu ibs_op type=11
	cat >records <<END
sample $PID $EXACT $FUNCTION $VARIABLE 0x83629808042 0x7100000068 0xbff 0x4500070008 $FUNCTION 0x710002 2 0x681d1700a1 $VARIABLE 0x5000
sample $PID $EXACT $FUNCTION 0 0x1e05080021 0
sample $PID $EXACT $FUNCTION 0 0x205080144 0
sample $PID 2 $FUNCTION $VARIABLE 0x229080144 55
sample $PID $EXACT $FUNCTION 0xffff888000001000 0x229080142 0
sample $PID 0x4001 0xffffffff8204aea7 $VARIABLE 0x229080142 0
sample $$ $EXACT $FUNCTION $VARIABLE 0x229080142 0
END
	KERNEL=no-task-ibs fake_ibs -o +tlb,snoop,locked,width,phys >rows
	run -0 pi-sym -H -o source,op,data_sym,sym,level,latency,period,tlb,snoop,locked,width,phys <rows
	assert_rows 'ibs|load|known_variable|run_rest|peer-cache|104|27501|L1|hitm|0|8|0x5000' \
		'ibs|store|-|run_rest|L1|-|27501|-|-|0|-|-' \
		'ibs|store|known_variable|-|L1|-|27501|L1|-|0|-|-'
}

@test "ibs: where the kernel decodes nothing, the raw registers serve" {
	pmu ibs_op type=11
	cat >records <<END
sample $PID $EXACT $FUNCTION 0 0x5080021 0 0x3ff 0x9e009e8968 $FUNCTION 0xb0002 2 0xc60002 $VARIABLE 0x270485ce0
sample $PID $EXACT $FUNCTION 0 0x5080021 0 0x3ff 0x9e009e8968 $FUNCTION 0xb0002 2 0xc00001 0xdead 0xdead
sample $PID $EXACT $FUNCTION 0 0x5080021 0 0x3ff 0x9e009e8968 $FUNCTION 0xb0002 0 0 0xdead 0xdead
END
	KERNEL='5.10 no-task-ibs' run -0 fake_ibs -H -c 10M -o op,addr,level,latency,width,phys,period
	assert_rows "store|$VARIABLE|L1|-|4|0x270485ce0|10000000" 'load|-|L1|-|4|-|10000000'
}

@test "pebs: loads and stores from sysfs, stepping down in precision" {
	intel cpu 4
	echo "sample $PID $EXACT $FUNCTION $VARIABLE 0x10650100842 0x4500000040" >records
	KERNEL=precise-2 run -0 fake_ibs -H -o source,op,addr,level,latency,tlb,locked
	assert_rows "pebs|load|$VARIABLE|L3|64|miss|0"
	assert_opens 'cpu=0 task type=4 config=0x1cd,0x1e,0 freq=999 user precise=3 EOPNOTSUPP' \
		'cpu=0 task type=4 config=0x1cd,0x1e,0 freq=999 user precise=2 ok' \
		'cpu=0 task type=4 config=0x82d0,0,0 freq=999 user precise=2 ok'
}

@test "pebs: each kind of core on its own online CPUs, with the auxiliary leader" {
	put sys/devices/system/cpu/online 0,2
	intel cpu_core 4 cpus=0-1 caps/max_precise=3 events/mem-loads-aux=event=0x03,umask=0x82
	intel cpu_atom 10 cpus=2-3 caps/max_precise=2 events/mem-loads=event=0xd0,umask=0x5,ldlat=3
	KERNEL=needs-aux run -0 fake_ibs -c 5000 --min-latency 64
	assert_opens 'cpu=0 task type=4 config=0x8203,0,0 period=0 user ok' \
		'cpu=0 task type=4 config=0x1cd,0x40,0 period=5000 user member precise=3 ok' \
		'cpu=0 task type=4 config=0x82d0,0,0 period=5000 user precise=3 ok' \
		'cpu=2 task type=10 config=0x5d0,0x40,0 period=5000 user precise=2 ok' \
		'cpu=2 task type=10 config=0x82d0,0,0 period=5000 user precise=2 ok'
}

@test "losses and throttling are counted even with -q, and a loss lengthens the period" {
	pmu ibs_op type=11
	printf '%s\n' 'lost 40' throttle 'lost 2' throttle throttle >records
	run -0 fake_ibs -H -q -c 1600 -d 0.2
	assert_line -n 0 --partial "lost 42 records"
	assert_line -n 1 --partial "throttled sampling 3 times"
	assert_opens 'cpu=0 task type=11 config=0,0,0 period=1600 ok' \
		'cpu=0 task type=11 config=0,0,0 period=3200 ok'
	echo 'lost 1' >records
	run -3 fake_ibs --strict
}

@test "a corrupt ring is a failure, not one lost record, and keeps what came before" {
	pmu ibs_op type=11
	printf '%s\n' "sample $PID $EXACT $FUNCTION $VARIABLE 0x229080142 0" corrupt >records
	run -3 --separate-stderr fake_ibs -H -o addr
	assert_output "$VARIABLE"
	assert_regex "$stderr" '^pi-ibs: skipped 56 corrupt bytes'
}

@test "a rate above the kernel's limit is clamped and reported" {
	put proc/sys/kernel/perf_event_max_sample_rate 500
	run -0 fake_ibs -H -F 999
	assert_output --partial "sampling at 500 Hz"
	assert_opens 'cpu=0 task type=1 config=0,0,0 period=2000000 user ok'
}

@test "a refusal names the setting, its value and the remedy" {
	KERNEL=seccomp run -3 fake_ibs
	assert_output --partial "docker run --cap-add PERFMON"
	KERNEL=unprivileged run -3 "$FIXTURES/fake-kernel" ibs -a
	assert_output --partial "whole machine: kernel.perf_event_paranoid is 2 and must be 0 or less"
	put proc/sys/kernel/perf_event_paranoid 3
	KERNEL=forbidden run -3 fake_ibs
	assert_output --regexp "is 3 and must be 2 or less; run 'sudo sysctl kernel.perf_event_paranoid=2'"
}

@test "the demo runs, or says how to allow perf events" {
	mkdir bin
	ln -s "$FIXTURES/fake-kernel" bin/pi-ibs
	KERNEL=forbidden PATH=$PWD/bin:$PATH run -1 "$BATS_TEST_DIRNAME/demo.sh"
	assert_output --partial "sudo sysctl kernel.perf_event_paranoid=2"
	require_perf
	run -0 "$BATS_TEST_DIRNAME/demo.sh"
	assert_output --regexp ' PL_[a-z_]+ '
}
