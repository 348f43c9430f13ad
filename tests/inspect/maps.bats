# pi-maps
# shellcheck disable=SC2016 # scripts for awk and inner shells

load ../helpers

PAGE=$(getconf PAGESIZE)

at() {
	pi-maps -H -o "$2" --at "$1" "$PID" | tr '\t' '|'
}

@test "the default columns, and values that agree with pmap" {
	start "$FIXTURES/memory" kinds
	eventually is_in_state "$PID" S
	assert_equal "$(pi-maps "$PID" | head -n1)" "$(rows 'pid|start|end|size|perms|offset|kind|path')"
	assert_equal "$(pi-maps -H -o start,size,rss,dirty,perms "$PID" |
		awk '{ print substr($1, 3), $2 / 1024, $3 / 1024, $4 / 1024, substr($5, 1, 3) }')" \
		"$(pmap -xq "$PID" | awk 'NR > 1 { sub(/^0+/, "", $1); print $1, $2, $3, $4, substr($5, 1, 3) }')"
}

@test "kinds go by facts, and shared memory is not deleted" {
	start "$FIXTURES/memory" kinds
	read -r sparse anonymous memfd system_v <<<"$READY"
	local used=$((11 * PAGE))
	assert_equal "$(at "$sparse" size,rss,pss,private,dirty,swap,huge,hugetlb,kind,path,inode,deleted)" \
		"$((100 * PAGE))|$used|$used|$used|$used|0|0|0|anon|-|-|0"
	assert_regex "$(at "$sparse" flags)" '^rd wr mr mw me'
	assert_equal "$(at "$anonymous" kind,deleted) $(at "$system_v" kind,deleted)" "shm|0 shm|0"
	assert_equal "$(at "$memfd" kind,deleted,path)" "shm|0|/memfd:scratch"
	run -0 pi-top -H -o kind kind < <(pi-maps "$PID")
	for kind in exe lib heap stack vdso; do
		assert_line "$kind"
	done
	run -1 pi-maps --at 0x10 "$PID"
}

@test "a private mapping of /dev/zero is not shared memory" {
	start "$FIXTURES/process" map /dev/zero
	run -0 pi-maps -H -o kind -w path=/dev/zero "$PID"
	assert_output anon
}

@test "a library is one by being loaded, whatever it is called" {
	cp "$FIXTURES/plugin" no-suffix
	cp "$FIXTURES/plugin-second" data.so
	LD_PRELOAD=$PWD/no-suffix start "$FIXTURES/process" map data.so
	run -0 pi-top -H -o kind,build_id,inode,device kind build_id inode device \
		< <(pi-maps -o +build_id,inode,device -w "path~^$PWD" "$PID")
	assert_rows "lib|$(build_id_of no-suffix)|$(stat -c '%i|%Hd:%Ld' no-suffix)" "file|-|$(stat -c '%i|%Hd:%Ld' data.so)"
}

@test "who still maps a replaced library" {
	require_own_pids
	cp "$FIXTURES/plugin" library
	cp "$FIXTURES/process" program
	start env LD_PRELOAD="$PWD/library" ./program rest
	local old=$PID
	cp "$FIXTURES/plugin-second" new
	mv new library
	start env LD_PRELOAD="$PWD/library" ./program rest
	run -0 pi-top -H -o pid,comm,path pid comm path < <(pi-maps -q -a -o +comm -w deleted=1)
	assert_rows "$old|program|$PWD/library"
	# Only root may open the old file, and the new one's id must not stand in for it.
	assert_regex "$(pi-maps -H -o build_id -w deleted=1 -n1 "$old")" "^($(build_id_of "$FIXTURES/plugin")|-)$"
	rm program
	assert_equal "$(pi-maps -H -o deleted,build_id -w kind=exe "$PID" | uniq)" "$(rows "1|$(build_id_of "$FIXTURES/process")")"
}

@test "paths that look alike in the maps file are told apart" {
	local names=($'a\nb' 'a\012b' $'a\tb' 'a (deleted)' 'a')
	for name in "${names[@]}"; do
		echo >"$name"
	done
	start "$FIXTURES/process" map "${names[@]}"
	rm a
	run -0 pi-maps -H -o path,deleted -w "path~^$PWD" -s path "$PID"
	assert_rows "$PWD/a|1" "$PWD/a (deleted)|0" "$PWD/a\\\\012b|0" "$PWD/a\\nb|0" "$PWD/a\\tb|0"
}

@test "a file on an overlay is not taken for replaced" {
	require_namespaces
	mkdir lower top merged
	mount -t tmpfs none lower
	mount -t tmpfs none top
	MOUNTED+=("$PWD/lower" "$PWD/top")
	mkdir top/upper top/work
	cp "$FIXTURES/process" lower/
	mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work none merged || skip "no overlayfs"
	MOUNTED+=("$PWD/merged")
	start merged/process rest
	assert_equal "$(pi-maps -H -o deleted,build_id -w kind=exe "$PID" | uniq)" "$(rows "0|$(build_id_of lower/process)")"
}

@test "smaps is read only when a column needs it, and totals come from the rollup" {
	start "$FIXTURES/memory" forked
	assert_equal "$(count_opens smaps pi-maps -o +deleted,inode "$PID")" 0
	assert_equal "$(count_opens smaps pi-maps -w 'rss>0' "$PID")" 1
	assert_equal "$(count_opens smaps pi-maps --total "$PID")" 0
	assert_equal "$(at "$READY" rss,pss,private,dirty)" "$((256 * PAGE))|$((128 * PAGE))|0|$((256 * PAGE))"
	assert_equal "$(pi-maps -H --total -o rss,dirty "$PID")" \
		"$(pi-maps -o pid,rss,dirty "$PID" | pi-top -H -o rss,dirty pid --sum rss,dirty)"
}

@test "an address space that two processes have counts once" {
	start "$FIXTURES/memory" vfork
	run -0 pi-maps -H --total -o pid,same_as,pss "$PID" "$READY"
	assert_line -n 0 --regexp "^$PID"$'\t-\t[0-9]+$'
	assert_line -n 1 "$(rows "$READY|$PID|-")"
}

@test "a zombie has no mappings, and is neither gone nor a failure" {
	start "$FIXTURES/process" zombie
	run -0 pi-maps -H --strict "$READY"
	assert_output ""
	run -0 pi-maps -H --total -o pid,rss,comm "$READY"
	assert_rows "$READY|-|process"
}

@test "--pages gives the runs in use, also on a kernel with no PAGEMAP_SCAN" {
	start "$FIXTURES/memory" kinds
	local sparse=${READY%% *}
	for wrapper in env "$FIXTURES/without-ioctl"; do
		run -0 "$wrapper" pi-maps -H --pages -o start,size,pages -w "start>=$sparse" -n2 "$PID"
		assert_rows "$(printf %#x $((sparse + 10 * PAGE)))|$((10 * PAGE))|resident" \
			"$(printf %#x $((sparse + 50 * PAGE)))|$PAGE|resident"
	done
}

@test "mappings that change while they are read never overlap" {
	start "$FIXTURES/memory" many 4000 changing
	for _ in {1..20}; do
		pi-maps -H -o start,end "$PID" | perl -ane 'exit 1 if hex $F[0] < $end; $end = hex $F[1]; END { $? ||= $. < 100 }'
	done
}
