# pi-top's views of stacks
# shellcheck disable=SC2016,SC2154 # awk programs; "run" sets stderr

load ../helpers

stacks() {
	rows 'comm|period|stack' 'a|40|main;walk;walk;walk;visit' 'a|30|main;walk' 'a|20|main;load;visit' \
		'b|10|walk;load'
}

# Stacks over a few functions, so with much recursion.
random_stacks() {
	awk -v OFS='\t' 'BEGIN {
		srand(1)
		print "count", "stack"
		for (i = 0; i < 5000; i++) {
			stack = "f" int(3 * rand())
			while (rand() < 0.85)
				stack = stack ";f" int(200 * rand() ^ 4)
			print 1 + int(5 * rand()), stack
		}
	}'
}

@test "--inclusive counts a recursive function once" {
	run -0 pi-top --inclusive < <(stacks)
	assert_rows 'sym|count|percent|self_count|self_percent' 'main|3|90.00|0|0.00' 'walk|3|80.00|1|30.00' \
		'visit|2|60.00|2|60.00' 'load|2|30.00|1|10.00'
	assert_equal "$(stacks | pi-top --inclusive sym)" "$output"
	assert_equal "$(stacks | sort | pi-top --inclusive)" "$output"
	assert_equal "$(stacks | pi-top stack --sum period | pi-top --inclusive)" "$output"
}

@test "columns divide a view, and -w picks rows or functions" {
	run -0 pi-top -H -o comm,sym,percent --inclusive comm -w sym=load < <(stacks)
	assert_rows 'a|load|20.00' 'b|load|10.00'
	run -0 pi-top -H -o sym,percent --inclusive -w comm=b < <(stacks)
	assert_rows 'load|100.00' 'walk|100.00'
	run -0 pi-top -H -o comm,sym --tree comm -w depth=0 < <(stacks | tac)
	assert_rows 'a|main' 'b|walk'
}

@test "--tree lists callees under their caller, and draws them for people" {
	run -0 pi-top --tree -o +stack < <(stacks)
	assert_rows 'depth|sym|count|percent|self_count|self_percent|stack' '0|main|3|90.00|0|0.00|main' \
		'1|walk|2|70.00|1|30.00|main;walk' '2|walk|1|40.00|0|0.00|main;walk;walk' \
		'3|walk|1|40.00|0|0.00|main;walk;walk;walk' '4|visit|1|40.00|1|40.00|main;walk;walk;walk;visit' \
		'1|load|1|20.00|0|0.00|main;load' '2|visit|1|20.00|1|20.00|main;load;visit' \
		'0|walk|1|10.00|0|0.00|walk' '1|load|1|10.00|1|10.00|walk;load'
	run -0 pi-top --tree --format table -o percent,sym --min-percent 20 < <(stacks)
	assert_output - <<-'EOF'
		percent  sym
		  90.00  main
		  70.00  `- walk
		  40.00    `- walk
		  40.00      `- walk
		  40.00        `- visit
		  20.00  `- load
		  20.00    `- visit
	EOF
}

@test "--callers and --callees give direct neighbours, each once a stack" {
	run -0 pi-top --callers walk < <(stacks)
	assert_rows 'sym|count|percent' 'main|2|70.00' 'walk|1|40.00' '[root]|1|10.00'
	run -0 pi-top -H --callees walk < <(stacks)
	assert_rows 'visit|1|40.00' 'walk|1|40.00' '[self]|1|30.00' 'load|1|10.00'
	run -1 --separate-stderr pi-top -H --callers wal < <(stacks)
	assert_equal "$output$stderr" "pi-top: no stack has the function 'wal'; --inclusive lists them"
}

@test "the views agree with awk on random stacks" {
	random_stacks >input
	assert_equal "$(pi-top -H --inclusive -o sym,count,self_count <input | sort)" "$(by_name '{
		n = split($2, frames, ";"); self[frames[n]] += $1; delete seen
		for (i = 1; i <= n; i++) if (!seen[frames[i]]++) all[frames[i]] += $1
	} END { for (f in all) print f "\t" all[f] "\t" self[f] + 0 }' input | sort)"
	assert_equal "$(pi-top -H --callers f1 -o sym,count <input | sort)" "$(by_name '{
		n = split("[root];" $2, frames, ";"); delete seen
		for (i = 1; i < n; i++) if (frames[i + 1] == "f1" && !seen[frames[i]]++) all[frames[i]] += $1
	} END { for (f in all) print f "\t" all[f] }' input | sort)"
	assert_equal "$(pi-top -H --tree -o stack,count <input | sort)" "$(by_name '{
		n = split($2, frames, ";")
		for (i = 1; i <= n; i++) all[path = (i > 1 ? path ";" : "") frames[i]] += $1
	} END { for (path in all) print path "\t" all[path] }' input | sort)"
}

@test "names are those of the sym column, and C++ ones need no parameters" {
	rows 'stack' 'a;f(int);g<[u8%3B 2]>' 'b;f(char, int) const' 'c;f2()' - >input
	run -0 pi-top -H -o sym --callers f <input
	assert_rows a b
	run -0 pi-top -H -o sym --callers 'g<[u8; 2]>' <input
	assert_rows 'f(int)'
	run -0 pi-top -H -o sym --inclusive -w 'self_count>0' <input
	assert_rows - 'f(char, int) const' 'f2()' 'g<[u8; 2]>'
}

@test "a lambda is not the function that it is written in" {
	rows stack 'main;f(int);apply;f(int)::{lambda()#1}::operator()() const;work' 'cold;f(int) [clone .cold]' >input
	run -0 pi-top -H -o sym --callers f <input
	assert_rows cold main
	run -0 pi-top -H -o sym --callees f <input
	assert_rows '[self]' apply
}

@test "a C++ name needs no ABI tag, and may be as a terminal shows it" {
	rows stack 'a;label[abi:cxx11](int)' 'b;int twice<int>(int)' 'c;std::vector<int>::clear()' \
		'd;label[abi:cxx11](int)::{lambda()#1}::operator()() const' >input
	assert_equal "$(pi-top -H -o sym --callers label <input)" a
	assert_equal "$(pi-top -H -o sym --callers twice <input)" b
	assert_equal "$(pi-top -H -o sym --callers std::vector::clear <input)" c
}

@test "folded stacks, and stacks that are not yet named" {
	run -0 pi-top -H --callees main < <(printf '%s\n' 'main;operator new 3' 'main 1')
	assert_rows 'operator new|3|75.00' '[self]|1|25.00'
	run -0 pi-top -H -o sym --tree < <(rows stack '/a@0f+0x10;+0x20;/b+0x30')
	assert_rows /a@0f+0x10 /a@0f+0x20 /b+0x30
}

@test "a stack of a hundred thousand frames" {
	{ echo stack && seq -s';' -f 'f%.0f' 100000; } >input
	assert_equal "$(pi-top --tree <input | tail -n1)" "$(rows '99999|f100000|1|100.00|1|100.00')"
}

@test "--diff compares the views, and -i divides them" {
	rows 'stack|count' 'main;walk|1' 'main;load|3' >before
	run -0 pi-top -H -o sym,change --inclusive --diff before -n2 < <(stacks)
	assert_rows 'visit|60.00' 'walk|55.00'
	stacks | pi-top --inclusive >saved
	run -0 pi-top -H -o sym,change sym --diff saved < <(rows 'sym|count' 'visit|6' 'walk|3' 'load|1')
	assert_rows 'visit|0.00' 'walk|0.00' 'load|0.00' 'main|0.00'
	run -0 pi-top -H -i 10 --callees a < <(rows 'time|stack' '1|a;b' '2|a;b' '11|a;c')
	assert_rows '0.000000|b|2|100.00' '10.000000|c|1|100.00'
}

@test "rows with no stack name the applets that have one" {
	run -2 pi-top --inclusive < <(pi-ps $$)
	assert_output "pi-top: the input has no column 'stack'; pi-prof, pi-stack and pi-read add it"
}

@test "time that a real program splits 3:1 shows in its callers" {
	require_perf
	pi-prof -- "$FIXTURES/stacks" split 250 | pi-sym >named
	run -0 pi-top -H -o percent --inclusive -w sym=three_parts <named
	assert_between 70 "$output" 80
	run -0 pi-top -H -o sym --callers spin <named
	assert_rows three_parts one_part
}
