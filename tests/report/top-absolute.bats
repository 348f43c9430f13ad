# pi-top --diff --absolute, and its gate
# shellcheck disable=SC2154 # "run" sets stderr
# shellcheck disable=SC2094 # a file is read twice, and never written

load ../helpers

# samples SYM=COUNT...: that many samples of a millisecond each.
samples() {
	local group
	rows 'event|period|sym'
	for group; do
		awk -v sym="${group%=*}" -v count="${group#*=}" 'BEGIN { while (count--) print "cpu-clock\t1000000\t" sym }'
	done
}

gate() {
	pi-top sym --absolute --fail-above "$@"
}

@test "weights are compared in their unit, with a margin and a total" {
	samples same=400 grew=100 gone=100 >before
	samples same=400 grew=300 new=50 >after
	run -0 pi-top sym --diff before --absolute -o sym,before,after,delta,delta_percent <after
	assert_rows 'sym|before|after|delta|delta_percent' 'grew|100000000|300000000|200000000|33.33' \
		'gone|100000000|0|-100000000|-16.67' 'new|0|50000000|50000000|8.33' 'same|400000000|400000000|0|0.00' \
		'[total]|600000000|750000000|150000000|25.00'
	# The normal quantiles for 1 in 2000 and 1 in 8000 are 3.2905 and 3.6623.
	run -0 pi-top sym --diff before --absolute --format table -w 'delta<-20ms' <after
	assert_output - <<-END
		before  after   delta  margin  delta_percent  sym
		 100ms     0s  -100ms    36ms         -16.67  gone
		 600ms  750ms   150ms   120ms          25.00  [total]
	END
}

@test "bytes, events, counts and sums are compared as such" {
	compare() {
		rows "$1" "$2" >before
		rows "$1" "$3" | pi-top -H --format table -o before,after,delta,margin --diff before --absolute -n 0 sym "${@:4}" | xargs
	}
	assert_equal "$(compare 'sym|event|period|count' 'f|peak|1024|100' 'f|peak|1024|300')" '100K 300K 200K 66K'
	assert_equal "$(compare 'sym|event|count|period' 'f|page-faults|100|100' 'f|page-faults|300|300')" '100 300 200 65.81'
	assert_equal "$(compare 'sym|count' 'f|100' 'f|300')" '100 300 200 65.81'
	assert_equal "$(compare 'sym|rss' 'f|1048576' 'f|3145728' --sum rss)" '1.0M 3.0M 2.0M 0B'
}

@test "the gate fails a doubling and passes a speed-up, which shares get wrong" {
	samples f=500 g=500 >before
	samples f=1000 g=1000 >doubled
	samples f=100 g=500 >faster
	run -3 --separate-stderr gate 5 --diff before -n 0 <doubled
	assert_equal "$stderr" "pi-top: grew by 50.00% of the earlier total, which is more than 5: f
pi-top: grew by 50.00% of the earlier total, which is more than 5: g
pi-top: grew by 100.00% of the earlier total, which is more than 5: [total]"
	run -0 --separate-stderr gate 5 --diff before <faster
	assert_equal "$stderr" ''
	run -0 gate 100 --diff before <doubled
	run -3 gate 150% --diff faster <doubled
	run -0 pi-top sym --diff before --fail-above 5 <doubled
	run -3 pi-top sym --diff before --fail-above 5 <faster
}

@test "a group fails the gate by itself, unless the whole has become faster" {
	samples f=500 g=500 >before
	run -3 --separate-stderr gate 5 --diff before < <(samples f=800 g=200)
	assert_equal "$stderr" 'pi-top: grew by 30.00% of the earlier total, which is more than 5: f'
	run -0 --separate-stderr gate 5 --diff before < <(samples renamed=100 g=500)
	assert_equal "$stderr" 'pi-top: grew by 10.00% of the earlier total, but the total has shrunk: renamed'
}

@test "a change within its margin never fails, and is told" {
	samples f=10 >before
	run -0 --separate-stderr gate 0 --diff before < <(samples f=15)
	assert_equal "$stderr" 'pi-top: grew by 50.00% of the earlier total, but chance explains up to 164.53%: [total]'
}

@test "several earlier runs give their mean, and their spread widens the margin" {
	mkdir steady noisy
	for run in 1 2 3 4 5; do
		rows 'sym|count' "f|$((99970 + run * 10))" >steady/$run
		rows 'sym|count' "f|$((85000 + run * 5000))" >noisy/$run
	done
	rows 'sym|count' 'f|110000' >after
	run -3 --separate-stderr gate 5 -H -o before,delta --diff steady <after
	assert_rows '100000|10000' '100000|10000'
	run -0 --separate-stderr gate 5 -H -o before,delta --diff noisy/ <after
	assert_rows '100000|10000' '100000|10000'
	run -3 gate 5 --diff noisy/3 <after
	run -3 gate 5 --diff noisy < <(rows 'sym|count' 'f|200000')
	assert_equal "$(pi-top sym --absolute --diff noisy <after)" "$(pi-top sym --absolute --diff=noisy/{1..5} <after)"
	run -0 pi-top -H -o before -n 1 sym --absolute --diff after --diff <(rows 'sym|count' 'g|1') <after
	assert_line -n 0 55000
	run -0 pi-top -H -o sym sym --diff noisy <after
	assert_rows 'pi-top: only noisy/5 is compared with; several earlier runs take --absolute' f
}

@test "a sleep that has doubled fails, and so does one large block among exact ones" {
	waits() {
		rows 'event|period|sym' 'cpu-clock|1000000|main' "off-cpu|$1|sleep" "off-cpu|$1|wait"
	}
	run -3 gate 5 --diff <(waits 300000000) < <(waits 600000000)
	run -0 gate 5 --diff <(waits 300000000) < <(waits 301000000)
	blocks() {
		rows 'event|period|sym' "peak|$1|table" 'peak|16|name'
	}
	run -3 gate 5 --diff <(blocks 1000000) < <(blocks 2000000)
}

@test "a leak at one stack fails the gate, though it is only one row" {
	leak() {
		rows "event|period|sym${2:+|size}" "live|$1|remember${2:+|$2}"
	}
	run -3 gate 5 --diff <(leak 50000000) < <(leak 100000000)
	run -0 gate 5 --diff <(leak 50000000) < <(leak 60000000)
	# A row with a size is one sample, whatever it weighs.
	run -0 gate 5 --diff <(leak 50000000 64) < <(leak 100000000 64)
}

@test "stacks, saved tables and windows compare as rows do" {
	printf '%s\n' 'main;f 100' 'main 100' >before
	run -0 pi-top -H --inclusive --absolute --diff before -o sym,before,after <<<'main;f 300'
	assert_rows 'f|100|300' 'main|200|300' '[total]|200|300'
	samples f=100 g=50 >before
	samples f=300 >after
	pi-top sym --sum period --total <before >saved
	assert_equal "$(pi-top sym --absolute --diff saved <after)" "$(pi-top sym --absolute --diff before <after)"
	rows 'time|event|period|sym' '1|cpu-clock|5|f' '61|cpu-clock|7|f' >timed
	run -0 pi-top -H -i 60 -n 0 -o after sym --absolute --diff before <timed
	assert_rows 5 7
}

@test "what cannot be compared fails the gate" {
	samples f=100 >before
	rows 'event|period|sym' 'cycles|1|f' >cycles
	run -3 gate 5 --diff before <cycles
	assert_output 'pi-top: cannot compare the earlier nanoseconds with cycles; -w can choose one event'
	run -3 gate 5 --diff <(pi-top sym <before) <before
	assert_output --partial 'earlier counts with nanoseconds; a table keeps its weights if pi-top saves it with --sum period'
	run -3 gate 5 --diff before </dev/null
	run -3 gate 5 --diff before --diff /dev/null <before
	run -3 gate 5 --sum nice --diff <(rows 'sym|nice' 'f|-5') < <(rows 'sym|nice' 'f|5')
	assert_output --partial 'the sum is below 0'
	mkdir empty
	run -2 gate 5 --diff empty <before
	run -2 pi-top sym --absolute <before
	run -2 pi-top sym --diff before --fail-above 150 <before
}

# draw KEYS SIGMA EVENT [COARSENESS]: writes runs 0 to 199 from one distribution, and "doubled" and
# "halved". Samples arrive at random, on keys of very unequal heat, with log-normal weights. The
# even runs are sampled COARSENESS times as seldom. Perl's generator is the same on every machine.
draw() {
	perl -e 'my ($keys, $sigma, $event, $coarseness) = @ARGV;
		srand 17;
		sub run {
			my ($name, $length, $step) = @_;
			open my $out, ">", $name or die;
			print $out "event\tperiod\tsym\n";
			for (my $time = 0; ($time -= $step * log(1 - rand)) < $length;) {
				my $normal = sqrt(-2 * log(1 - rand)) * cos(6.2831853 * rand);
				printf $out "%s\t%d\tf%d\n", $event, 1e6 * $step * exp($sigma * $normal), $keys * rand() ** 3;
			}
		}
		run($_, 1000, $_ % 2 ? 1 : $coarseness || 1) for 0 .. 199;
		run("doubled", 2000, 1);
		run("halved", 500, 1)' "$@"
}

# With a limit of 0, only the margins keep a pair from failing.
assert_few_false_alarms() {
	local pair failures=0
	for ((pair = 0; pair < 200; pair += 2)); do
		gate 0 -q --diff $pair <$((pair + 1)) >/dev/null || failures=$((failures + 1))
	done
	assert_between 0 $failures 1
	run -3 gate 5 --diff 1 <doubled
	run -0 gate 5 --diff 1 <halved
}

@test "at most 1 of 100 pairs from one distribution fails" {
	draw 5 0 cpu-clock
	assert_few_false_alarms
}

@test "at most 1 of 100 pairs fails with many keys and unequal weights" {
	draw 2000 1 off-cpu
	assert_few_false_alarms
}

@test "at most 1 of 100 pairs fails when the earlier run was sampled far less often" {
	draw 50 0 cpu-clock 40
	assert_few_false_alarms
}
