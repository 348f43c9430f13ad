# pi-sym

load ../helpers

PROGRAM=$FIXTURES/patterns

@test "every function and variable has the name that nm gives, to its last byte" {
	for variant in '' -no-pie -lld $BITS_32; do
		nm -S "$PROGRAM$variant" | awk 'NF == 4 && $3 ~ /[tTbBdD]/ && $4 !~ /@|own_table|^_/' >symbols
		(($(wc -l <symbols) > 30))
		while read -r address size _; do
			printf '%s\n0x%x\n' "$address" $((0x$address + 0x$size - 1))
		done <symbols | pi-sym -H -o sym -e "$PROGRAM$variant" >names
		assert_equal "$(<names)" "$(awk '{ print $4; print $4 }' symbols)"
	done
}

@test "rows gain sym and data_sym, and keep the rest" {
	local code data
	code=$(location_of "$PROGRAM" gather 5)
	data=$(location_of "$PROGRAM" hot_table 4096)
	run -0 pi-sym < <(rows 'note|data|loc' "a\\tb|$data|$code" "c|-|$code")
	assert_rows 'note|data|loc|sym|data_sym' "a\\tb|$data|$code|gather|hot_table" "c|-|$code|gather|-"
	assert_equal "$(pi-sym <<<"$output")" "$output"
}

@test "with no header, locations are known by their form" {
	local code data
	code=$(location_of "$PROGRAM" gather)
	data=$(location_of "$PROGRAM" hot_table)
	run -0 pi-sym < <(rows "7|-|$code" "7|$data|$code")
	assert_rows "7|-|$code|gather|-" "7|$data|$code|gather|hot_table"
	run -0 pi-sym "$code" "$data"
	assert_rows "$code|gather" "$data|hot_table"
}

@test "a stack is named, and kept as stack_loc" {
	local stack
	stack="[truncated];$(location_of "$PROGRAM" main 1);+$(address_of "$PROGRAM" gather);/no/libx.so@ab+0x12"
	run -0 pi-sym < <(rows 'pid|stack' "1|$stack")
	assert_rows 'pid|stack|stack_loc' "1|[truncated];main;gather;[libx.so+0x12]|$stack"
	assert_equal "$(rows stack "$stack" | pi-sym -H -o why)" 'file not found'
}

@test "a file offset is translated through its segment" {
	local offset
	offset=$(objdump -dF "$PROGRAM-lld" | sed -n 's/.*<gather> (File Offset: \(.*\)):/\1/p')
	assert_equal "$(pi-sym -o sym "$PROGRAM-lld@$(build_id_of "$PROGRAM-lld"):$offset")" gather
}

@test "an object with another build id, or no object, gives no name" {
	local address
	address=$(address_of "$PROGRAM" gather)
	mkfifo fifo
	head -c 3000 "$PROGRAM" >truncated
	for object in "$PROGRAM@$(build_id_of "$PROGRAM-lld")" "$PROGRAM@zz" /no/such "$PWD/fifo" /dev/zero \
		"$PWD/truncated" '[vdso]@abcd' '[jit]@1.2'; do
		assert_equal "$(timeout 30 pi-sym -o sym "$object+$address")" -
	done
}

@test "stripped code is not given its neighbour's name" {
	strip -o stripped "$PROGRAM"
	run -0 pi-sym -H -o sym -e stripped "$(printf %x $(($(address_of "$PROGRAM" gather) + 9)))" \
		"$(address_of "$PROGRAM" hot_table)"
	assert_rows "[stripped+$(address_of "$PROGRAM" gather)]" -
}

@test ".dynsym gives the public one of several names" {
	local libc
	libc=$(pi-maps -H -o path -w 'path~/libc\.so' -n1 $$)
	for name in malloc free write environ; do
		assert_equal "$(pi-sym -H -o sym -e "$libc" "$(nm -D "$libc" | awk "/ $name@@/ { print \$1 }")")" "$name"
	done
}

@test "addresses in a live process, even one whose file is gone" {
	cp "$FIXTURES/process" doomed
	start ./doomed rest
	rm doomed
	read -r variable function <<<"$READY"
	run -0 pi-sym -p "$PID" "${variable#0x}" "$function" 0x10
	assert_rows 'addr|sym' "$variable|known_variable" "$function|run_rest" '0x10|-'
	run -0 pi-sym -H -o sym,data_sym < <(rows 'pid|ip|addr' "$PID|$function|$variable")
	assert_rows 'run_rest|known_variable'
	assert_equal "$(pi-sym -o sym <<<"$PID $function")" run_rest
	run -0 pi-sym -H -o sym < <(rows 'pid|time|addr' "$PID|1000000000|$function")
	assert_equal "$output" -
}

@test "a pid that began at another time than its row says is another process" {
	start "$FIXTURES/process" rest
	started=$(pi-ps -H -o started "$PID")
	run -0 pi-sym -H -o sym,why < <(rows 'pid|started|addr' "$PID|$started|${READY% *}" "$PID|1000000000|${READY% *}")
	assert_line "$(rows 'known_variable|-')"
	assert_line -- "$(rows '-|pid reused')"
	assert_line "pi-sym: pid $PID is now another process"
}

@test "columns of an earlier run are filled in afresh, or kept, and a stranger's are left alone" {
	run -0 pi-sym < <(rows 'loc|sym|file|why' "$(location_of "$PROGRAM" gather)|-|mine|stripped" '/gone@abcd+0x10|old|mine|-')
	assert_equal "$(cut -f2- <<<"$output")" "$(rows 'sym|file|why' 'gather|mine|-' 'old|mine|file not found')"
}

@test "an earlier run's names stay where the object has gone, or has been stripped" {
	local code
	code=$(location_of "$PROGRAM" gather)
	cp "$PROGRAM" program
	rows 'loc|stack|alloc_stack' "$(location_of program gather)|$code;$(location_of program main)|$(location_of program main)" |
		pi-sym >named
	strip program
	run -0 pi-sym -H -o sym,stack,alloc_site,alloc_stack <named
	assert_rows 'gather|gather;main|main|main'
	rm program
	run -0 pi-sym -H -o sym,stack,alloc_site,alloc_stack <named
	assert_rows 'gather|gather;main|main|main'
	run -0 pi-sym -H -o stack < <(rows 'stack|stack_loc' "old;[patterns+0x1]|/gone@abcd+0x10;$code" \
		'old;inlined|/gone@abcd+0x10' "old;inlined|$code")
	assert_rows 'old;gather' 'old;inlined' gather
	run -0 pi-sym -H --no-kernel -o stack < <(rows 'stack|stack_loc' 'old;schedule|/gone@abcd+0x10;[kernel]@ab+0x20')
	assert_output old
}

@test "as a coprocess it answers each line, bad ones too, and notices a new file" {
	ask() {
		echo "$1" >&"${COPROC[1]}"
		read -r -t 30 answer <&"${COPROC[0]}"
		assert_equal "${answer##*$'\t'}" "$2"
	}
	cp "$PROGRAM-no-id" program
	coproc pi-sym 2>errors 3>&-
	ask nonsense -
	ask "$PWD/program+$(address_of program gather)" gather
	cp "$FIXTURES/process" program
	ask "$PWD/program+$(address_of program run_rest)" run_rest
	truncate -s 100 program
	ask "$PWD/program+$(address_of "$FIXTURES/process" run_rest)" -
	assert_equal "$(<errors)" "pi-sym: line 1: 'nonsense' is not a location"
}

@test "the total of pi-top is no bad location" {
	rows loc "$(location_of "$PROGRAM" gather)" >input
	run -0 pi-sym -H -o count,sym < <(pi-top loc --total <input)
	assert_rows '1|gather' '1|-'
	cp input before
	run -0 pi-sym -H -o delta,sym < <(pi-top loc --diff before --absolute <input)
	assert_rows '0|gather' '0|-'
}

@test "bad subjects are named" {
	run -3 pi-sym -e "$BATS_TEST_FILENAME" 0x10
	assert_output --partial "not an ELF file"
	run -2 pi-sym 0x10
	run -2 pi-sym < <(rows 'pid|comm' '1|x')
	assert_output --partial "nothing to name"
}
