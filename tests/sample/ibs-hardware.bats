# pi-ibs's hardware sources, against made-up sysfs trees and fixtures/fake-kernel.c.
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers

before_each() {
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
	assert_output --partial "on Zen 5, --min-latency implies --l3-miss"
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
	FIRING=0x1cd KERNEL=precise-2 run -0 fake_ibs -H -o source,op,addr,level,latency,tlb,locked
	assert_rows "pebs|load|$VARIABLE|L3|64|miss|0"
	assert_opens 'cpu=0 task type=4 config=0x1cd,0x1e,0 freq=999 user precise=3 EOPNOTSUPP' \
		'cpu=0 task type=4 config=0x1cd,0x1e,0 freq=999 user precise=2 ok' \
		'cpu=0 task type=4 config=0x82d0,0,0 freq=999 user precise=2 ok'
}

@test "pebs: a stack is asked of the sampled events alone, and is unknown where loc is" {
	intel cpu 4 events/mem-loads-aux=event=0x03,umask=0x82
	printf 'sample %s\n' "$PID "{$EXACT,2}" $FUNCTION $VARIABLE 0x10650100842 0x4500000040" >records
	KERNEL=needs-aux fake_ibs -c 5000 -o loc,stack >rows 2>errors
	run -0 pi-sym -H -o sym,stack <rows
	assert_rows 'run_rest|[truncated];run_rest' '-|-'
	assert_opens 'cpu=0 task type=4 config=0x8203,0,0 period=0 user ok' \
		'cpu=0 task type=4 config=0x1cd,0x1e,0 period=5000 user member precise=3 stack=32768 ok' \
		'cpu=0 task type=4 config=0x82d0,0,0 period=5000 user precise=3 stack=32768 ok'
}

@test "pebs: each kind of core on its own online CPUs, with the auxiliary leader" {
	put sys/devices/system/cpu/online 0,2,4
	intel cpu_core 4 cpus=0-1 caps/max_precise=3 events/mem-loads-aux=event=0x03,umask=0x82
	intel cpu_atom 10 cpus=2-3 caps/max_precise=2 events/mem-loads=event=0xd0,umask=0x5,ldlat=3
	intel cpu_lowpower 12 cpus=4 caps/max_precise=2 events/mem-loads=event=0xd0,umask=0x5,ldlat=3
	KERNEL=needs-aux run -0 fake_ibs -c 5000
	assert_opens 'cpu=0 task type=4 config=0x8203,0,0 period=0 user ok' \
		'cpu=0 task type=4 config=0x1cd,0x1e,0 period=5000 user member precise=3 ok' \
		'cpu=0 task type=4 config=0x82d0,0,0 period=5000 user precise=3 ok' \
		'cpu=2 task type=10 config=0x5d0,0x1e,0 period=5000 user precise=2 ok' \
		'cpu=2 task type=10 config=0x82d0,0,0 period=5000 user precise=2 ok' \
		'cpu=4 task type=12 config=0x5d0,0x1e,0 period=5000 user precise=2 ok' \
		'cpu=4 task type=12 config=0x82d0,0,0 period=5000 user precise=2 ok'
}

@test "pebs: --min-latency leaves out the stores" {
	intel cpu 4
	run -0 fake_ibs -c 5000 --min-latency 64
	assert_opens 'cpu=0 task type=4 config=0x1cd,0x40,0 period=5000 user precise=3 ok'
}

@test "pebs: an E-core's store is a store, though the kernel calls it a load" {
	intel cpu 4 events/mem-loads=event=0xd0,umask=0x5,ldlat=3 events/mem-stores=event=0xd0,umask=0x6
	for expected in '0x5d0 load|L1|9' '0x6d0 store|L1|-'; do
		echo "sample $PID $EXACT $FUNCTION $VARIABLE 0x10268100142 9" >records
		FIRING=${expected% *} run -0 fake_ibs -H -o op,level,latency
		assert_rows "${expected#* }"
	done
}

@test "pebs: reports do not add the periods of loads to those of stores in silence" {
	rows 'source|op|stack|period' 'pebs|load|f|100' 'pebs|store|g|90000' >mixed
	for report in 'pi-top stack' 'pi-plot flame'; do
		# shellcheck disable=SC2086 # several words
		run -0 --separate-stderr $report <mixed
		assert_regex "$stderr" 'pebs loads and stores cannot be compared'
		# shellcheck disable=SC2086 # several words
		run -0 --separate-stderr $report -w op=load <mixed
		assert_equal "$stderr" ''
	done
	sed s/pebs/ibs/ mixed >alike
	run -0 --separate-stderr pi-top stack <alike
	assert_equal "$stderr" ''
}

@test "pebs: a miss is no hit, whichever field names its level" {
	intel cpu 4
	# L3 by number, by flag and by both; L1 and L2 by number; and the miss of no cache.
	printf "sample $PID $EXACT $FUNCTION $VARIABLE %s 9\n" 0x668080082 0x68080882 0x668080882 \
		0x268080082 0x468080082 0x1a68080082 >records
	FIRING=0x1cd run -0 fake_ibs -H -o level
	assert_rows L3-miss L3-miss L3-miss L1-miss L2-miss -
}

@test "ibs: a cache of the same node is a peer's, on Zen 4 before Linux 6.6 too" {
	pmu ibs_op type=11
	printf "sample $PID $EXACT $FUNCTION $VARIABLE %s 99\n" 0x29808042 0x83629808042 0x29810042 \
		0x103629810042 >records
	run -0 fake_ibs -H -o level
	assert_rows peer-cache peer-cache remote-cache remote-cache
}

hybrid() {
	# pi-stat lists /proc, which this would hide.
	rm -r proc
	put sys/devices/system/cpu/online 0-2
	intel cpu_core 4 cpus=0
	intel cpu_atom 10 cpus=1
	intel cpu_lowpower 12 cpus=2
}

fake_stat() {
	"$FIXTURES/fake-kernel" stat -H -d 0.01 "$@"
}

@test "hybrid: pi-stat adds up every kind of core, and scales only for time that none counted" {
	hybrid
	printf '%s\n' '0 0x400000000 500 100 50' '0 0xa00000000 60 100 30' '0 0xc00000000 7 100 20' \
		'0 0x400000001 500 100 25' '0 0xa00000001 60 100 15' '0 0xc00000001 7 100 10' \
		'4 0x3c 500 100 50' '10 0x3c 60 100 30' >counts
	run -0 fake_stat -p "$PID" -o event,value,running -e cycles,instructions,r3c,cpu_atom/event=0x3c/
	assert_rows 'cycles|567|1.000' 'instructions|1134|0.500' 'r3c|500|-' 'cpu_atom/event=0x3c/|60|-'
	run -0 fake_stat -p "$PID" --per-cpu -o cpu,value -e cycles
	assert_rows '0|500' '1|60' '2|7'
	printf '%s\n' '0 0x400000000 500 100 100' '0 0xa00000000 60 100 100' '0 0xc00000000 7 100 100' >counts
	run -0 fake_stat -a -o value,running -e cycles
	assert_rows '567|1.000'
}

@test "hybrid: pi-prof samples an event on every kind of core" {
	hybrid
	"$FIXTURES/fake-kernel" prof -p "$PID" -d 0.01 -e instructions >rows
	# shellcheck disable=SC2016 # for awk
	run -0 awk '$1 != "cpu=-1" { print $1, $4 }' opens
	assert_rows 'cpu=0 config=0x400000001,0,0' 'cpu=1 config=0xa00000001,0,0' 'cpu=2 config=0xc00000001,0,0'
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

@test "the demo says how to allow perf events" {
	mkdir bin
	ln -s "$FIXTURES/fake-kernel" bin/pi-ibs
	KERNEL=forbidden PATH=$PWD/bin:$PATH run -1 "$STAGE/tests/demo.sh"
	assert_output --partial "sudo sysctl kernel.perf_event_paranoid=2"
}

# bats test_tags=extra
@test "the demo names the heap of the installed Python" {
	require_perf
	run -0 "$STAGE/tests/demo.sh"
	assert_line --regexp '^ +[0-9]+ +[0-9.]+  PyObject\.ob_(refcnt|type) '
	assert_line --regexp '^PyGC_Head.PyGC_Head\._gc_prev.8.8.'
}
