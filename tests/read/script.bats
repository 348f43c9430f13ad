# pi-script
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load ../helpers
load recordings

before_each() {
	{ event && event 8=2 && text_feature 3 there && ID=2 sample 2 && mapping 1 /a && sample 3; } | assemble file >perf.data
}

probe() {
	pi-script "$FIXTURES/probe" -H "$@"
}

# trace CALLBACK VERDICT: sets output to the callbacks that were then made.
trace() {
	run "-$3" --separate-stderr probe --arg trace --arg "$1" --arg "$2" -o callback
	output=${lines[*]}
}

assert_starter_works() {
	pi-script --new "$1" new
	run -0 make -s -C new
	assert_output ""
	record -e cpu-clock:u,page-faults:u -- "$FIXTURES/stacks" split 30
	pi-script new/plugin.so -H -o sym,count | sort >counted
	pi-read | pi-sym | pi-top -H sym -o sym,count | sort | diff - counted
	run -0 pi-script new/plugin.so --arg cpu-clock:u -s -count -n1 --json
	assert_output "$(pi-read -w event=cpu-clock:u | pi-sym | by_name 'F["sym"] == "spin" { n++; sum += F["period"] }
		END { printf "{\"sym\":\"spin\",\"count\":%d,\"period\":%d}", n, sum }')"
	run -3 pi-script new/plugin.so --arg a --arg b
	assert_output "pi-script: new/plugin.so: expected at most one --arg, the name of an event"
}

# bats test_tags=extra
@test "the C starter builds, and counts as pi-read, pi-sym and pi-top do" {
	assert_starter_works c
}

# bats test_tags=extra
@test "the Rust starter builds with plain rustc, and counts the same" {
	assert_starter_works rust
}

@test "the header stands alone in C and C++, and the Rust bindings have its layout" {
	pi-script --new c c
	pi-script --new rust rust
	cc -std=c89 -pedantic -Wall -Werror -fsyntax-only -x c c/procinspect-plugin.h
	c++ -pedantic -Wall -Werror -fsyntax-only -x c++ c/procinspect-plugin.h
	# Each field's name, in order. Rust cannot have one that is called "type".
	for name in header event record branch sample host plugin; do
		in_c=$(cc -E -P c/procinspect-plugin.h | sed -n "/^struct pi_$name {/,/^};/p" | tr -d '\n' |
			sed -E 's/\(\*([a-z_]+)\)\([^)]*\)/\1/g' | grep -oP '\w+(?=[,;])' | sed 's/^type$/kind/')
		name=${name/plugin/callbacks}
		assert_equal "$(sed -n "/^pub struct ${name^} {/,/^}/p" rust/procinspect.rs | grep -oP '^    (pub )?\K\w+(?=:)' | grep -vx not_sync)" "$in_c"
		assert [ -n "$in_c" ]
	done
}

@test "--new replaces no file" {
	mkdir new
	echo mine >new/Makefile
	run -3 pi-script --new c new
	assert_output "pi-script: cannot write new/Makefile: File exists"
	assert_equal "$(ls new && cat new/Makefile)" $'Makefile\nmine'
	run -2 pi-script --new go new
	run -2 pi-script --new c
}

@test "the callbacks come in order, and records in that of time" {
	run -0 probe --arg trace --arg 'last one'
	assert_rows 'begin|last one' 'header|there' 'event|cpu-clock' 'event|page-faults' 'record|1/1/72' \
		'record|9/9/48' 'sample|page-faults' 'record|9/9/48' 'sample|cpu-clock' 'end|-'
}

@test "a pipe's header and events come before its first record" {
	{ text_feature 3 there && event && sample 1; } | assemble pipe >saved
	run -0 probe - --arg trace -n4 < <(cat saved)
	assert_rows 'begin|trace' 'header|there' 'event|cpu-clock' 'record|80/80/28'
}

@test "a callback can drop, stop or fail" {
	trace event 1 0
	assert_output 'begin header event event record end'
	trace record 1 0
	assert_output 'begin header event event record record record end'
	trace sample 2 0
	assert_output 'begin header event event record record sample end'
	trace begin 2 0
	assert_output 'begin end'
	trace header -1 3
	assert_output 'begin header end'
	assert_regex "$stderr" 'its header callback failed'
	trace begin -1 3
	assert_output begin
	trace record 7 3
	assert_regex "$stderr" 'its record callback returned 7'
}

@test "a filter prints the samples that it keeps, with its own columns" {
	run -0 pi-script "$FIXTURES/probe" --arg filter
	assert_rows 'pid|tid|time|comm|event|period|loc|stack|ordinal' '10|10|2.000000|-|page-faults|7|/a:0x10|[truncated];/a:0x10|1'
}

@test "a sample has the fields that pi-read shows, and its arrays" {
	{
		event 24=$((FIELDS | CHAIN | 0xc00)) && side 1 3 0 10,11 '"worker'
		TID=11 sample 2 2 "$IN_USER" 4112 4: 33: 2 1 2 0 3 44 0
	} | assemble file >perf.data
	run -0 probe --arg fields
	assert_rows "$(pi-read -H -o pid,tid,time,comm,event,period,ip)|4112|44|33"
	assert_output --partial worker
}

# bats test_tags=extra
@test "location, symbol, source line and stack are those of pi-read and pi-sym" {
	cp "$FIXTURES/stacks" $'odd;\tname'
	record --call-graph dwarf -e cpu-clock:u -F 1000 -- $'./odd;\tname' qsort 100
	probe --arg facts -o loc,sym,file,line,stack,stack_loc,ip 2>errors >ours
	pi-read -o +ip 2>errors | pi-sym -l -H -o loc,sym,file,line,stack,stack_loc,ip | diff - ours
	pi-script "$FIXTURES/probe" --arg facts >rows 2>errors
	assert_share 100 'F["own_sym"] == F["sym"] && F["file"] ~ /stacks.c$/' 'F["sym"] == "compare_slowly"' rows
	record -d -e page-faults -c 1 -- true
	assert_equal "$(probe --arg facts -o region)" "$(pi-read --mem -H -o region)"
}

# bats test_tags=extra
@test "a helper costs nothing until it is called" {
	record --call-graph dwarf -- "$FIXTURES/stacks" qsort 20
	assert_equal "$(count_opens stacks pi-script "$FIXTURES/probe")" 0
	(($(count_opens stacks pi-script "$FIXTURES/probe" --arg facts) > 0))
}

@test "values are escaped and written by their columns' types, and the flags for rows apply" {
	run -0 probe --arg types
	assert_rows 'a\tb\n\\|-5|18446744073709551615|0.3|-|0xff|1.500000|0x10' '-|-|-|-|-|-|-|-'
	run -0 probe --arg types --json -o below,place,nan,words -w 'took>1200ms'
	assert_output '{"below":-5,"place":"0xff","nan":null,"words":"a\tb\n\\"}'
	run -1 probe --arg types -w below=1
	run -2 probe --arg types -o absent
	assert_output --partial "the columns are words below"
}

@test "a plug-in with no columns may print for itself" {
	run -0 pi-script "$FIXTURES/probe" --arg print
	assert_output "2 samples"
}

@test "a damaged file gives the plug-in's result, and then status 3" {
	head -c -40 perf.data >short
	run -3 probe short
	assert_line -n 0 "$(rows '2|1')"
	assert_line -n 1 --partial truncated
}

@test "a call that the interface does not allow is named" {
	for case in 'column Bad|is not of lower-case' 'late -|only in begin' 'beyond -|sets column 2, and has added 2' \
		'ask absent|asks for the field .absent.'; do
		read -r mode argument <<<"${case%|*}"
		run -3 probe --arg "$mode" --arg "$argument"
		assert_output --regexp "^pi-script: .*probe: .*${case#*|}"
	done
	run -3 probe --arg column --arg 'twice twice'
	assert_output --partial "there is a column twice already"
}

@test "an older plug-in, whose structure is shorter, is called only as far as that goes" {
	cp "$FIXTURES/probe-older" older.so
	run -0 pi-script older.so -H --arg trace -o callback
	assert_rows begin header event event
}

@test "what cannot be a plug-in here gets a clear error" {
	head -c 5000 "$FIXTURES/probe" >short.so
	echo 'int other;' | cc -shared -x c -o other.so -
	echo 'unsigned long procinspect_plugin[8] = { 1UL << 32 | 64, [7] = 1 };' | cc -shared -x c -o later.so -
	for case in 'absent.so|No such file' 'perf.data|not a shared library' '.|not a shared library' \
		'short.so|cut short' "$FIXTURES/stacks|executable" 'other.so|no symbol procinspect_plugin' \
		"$FIXTURES/probe-newer|is for plug-in ABI 2, and this procinspect has ABI 1" \
		'later.so|a callback that this procinspect lacks' "$FIXTURES/probe-sizeless|must start with its size" \
		"$FIXTURES/probe-undefined|undefined symbol: nobody_has_this"; do
		run -3 pi-script "${case%|*}"
		assert_output --regexp "^pi-script: .*${case#*|}"
	done
	run -2 pi-script
}
