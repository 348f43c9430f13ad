# Go's own table of functions, in pi-sym and in the unwinder. To try another Go, put it on PATH.
# bats file_tags=extra
# shellcheck disable=SC2016 # awk programs

load ../helpers
load oracle
load programs

# go_build OUTPUT [ARGUMENT...]
go_build() {
	cp "$SOURCES/deep.go" .
	GOCACHE=$BATS_FILE_TMPDIR/cache GOPROXY=off go build -o "$@" deep.go
}

# assert_like_dwarf FILE STRIPPED: the table gives all that the symbols and DWARF of FILE give.
assert_like_dwarf() {
	local start size
	nm -S "$1" | awk '$3 ~ /[Tt]/ && $4 ~ /^(main\.|runtime\.(mallocgc|gcDrain|schedule)$)/ { print $1, $2 }' |
		while read -r start size; do
			seq $((0x$start)) 3 $((0x$start + 0x$size - 1))
		done | xargs printf '0x%x\n' >addresses
	llvm_answers "$1" <addresses >expected
	grep -q 'deep.go.*main.twice;main.mix$' expected
	pi-sym -H -o addr,file,line,inlined -e "$2" <addresses | diff expected -
	pi-sym -H -o addr,sym_file,sym_line,inlined_at -e "$2" <addresses |
		diff <(llvm-addr2line -aif -e "$1" <addresses | call_sites_of_peer) -
	assert_equal "$(ask sym -e "$2" <addresses)" "$(ask sym -e "$1" <addresses)"
}

@test "stripped Go has the names, lines and inlined calls of its DWARF, however it was linked" {
	printf 'package main\n\nimport _ "runtime/cgo"\n' >cgo.go
	for flags in -buildmode=exe -buildmode=pie '-ldflags=-linkmode=external cgo.go' \
		'-buildmode=pie -ldflags=-extldflags=-fuse-ld=lld cgo.go' '-buildmode=c-shared cgo.go'; do
		echo "$flags"
		# shellcheck disable=SC2086 # several words
		go_build full $flags
		llvm-objcopy --strip-sections full bare
		assert_like_dwarf full bare
		strip -o stripped full
		assert_equal "$(ask sym,line,inlined -e stripped <addresses)" "$(ask sym,line,inlined -e bare <addresses)"
	done
	assert_equal "$(ask why -l -i -e stripped main.leaf+0)" -
}

@test "Go is named though its table does not say where the code starts, as from 1.26" {
	go_build full
	strip -o stripped full
	table=$(objdump -h stripped | awk '$2 == ".gopclntab" { print $6 }')
	dd if=/dev/zero of=stripped bs=1 seek=$((0x$table + 24)) count=8 conv=notrunc status=none
	assert_like_dwarf full stripped
}

@test "every frame of stripped Go has its true caller, even while it is being made" {
	require_perf
	go_build stripped -ldflags='-s -w'
	pi-prof -e cpu-clock:u -F 4000 -- ./stripped | pi-sym >named
	assert_share 100 'F["stack"] ~ /^runtime.goexit;runtime.main;main.main;main.batch;main.framed(;main.leaf)?$/' \
		'F["sym"] ~ /^main.(leaf|framed)$/' named
}

@test "the collector's stacks hang from their true callers, or are truncated, by the table alone" {
	require_perf
	go_build full
	pi-prof --runtime none -e cpu-clock:u -F 4000 -- ./full collect | pi-sym >named
	assert_share 100 'F["stack"] ~ /(^\[truncated\]|;runtime.gcBgMarkWorker);runtime.systemstack[.a-z0-9]*;runtime.gcBgMarkWorker.func/' \
		'F["stack"] ~ /gcBgMarkWorker.func/ && F["stack"] !~ /;runtime.park_m;runtime.gcBgMarkWorker.func/' named
}
