# pi-ibs --alloc: the block that each sampled address was in.

load ../helpers
load alloc

before_each() {
	require_perf
}

# sample ARGUMENT...: leaves named samples of heap-use in "rows".
sample() {
	pi-ibs --source timer --alloc -F 4000 -O raw -- "$FIXTURES/heap-use" "$@"
	pi-sym <raw >rows
}

FIRST='(F["sym"] == "use_first" && F["addr"] != "-" && F["region"] != "[stack]")'
SECOND=${FIRST/use_first/use_second}

@test "an address that is reused every microsecond never gets the other block's stack" {
	sample reuse 400
	assert_share 95 'F["alloc_stack"] ~ /;main;.*make_first$/ && F["alloc_size"] == 2000 && F["alloc_offset"] == "0x8"' "$FIRST" rows
	assert_share 95 'F["alloc_stack"] ~ /;main;.*make_second$/ && F["alloc_offset"] == "0x10"' "$SECOND" rows
	assert_equal "$(count_rows "($FIRST && F[\"alloc_stack\"] ~ /second/) || ($SECOND && F[\"alloc_stack\"] ~ /first/)" rows)" 0
}

@test "a child's samples have the blocks of its parent, tiny, large or mapped" {
	sample inherited 100 8
	assert_share 100 'F["alloc_stack"] ~ /;make_first$/ && F["alloc_size"] == 8 && F["alloc_offset"] == "0x0"' "$FIRST" rows
	sample inherited 100 2048
	assert_share 100 'F["alloc_size"] == 2048 && F["alloc_offset"] == "0x7f8"' "$FIRST" rows
	sample inherited 100 1000000
	assert_share 100 'F["alloc_size"] == 1000000 && F["alloc_offset"] == "0xf4238"' "$FIRST" rows
	sample inherited 100 65536 mapped
	assert_share 100 'F["alloc_stack"] ~ /;inherited$/ && F["alloc_offset"] == "0xfff8"' "$FIRST" rows
}

@test "memory that has been freed is in no block" {
	sample freed 100
	assert_share 100 'F["alloc_stack"] == "-" && F["alloc_size"] == "-" && F["alloc_offset"] == "-"' "$FIRST" rows
}

@test "samples in our library are left out" {
	pi-ibs --source timer --alloc --all-samples -F 4000 -O rows -- "$FIXTURES/heap-busy" pairs 10000000 >/dev/null
	assert_between 50 "$(count_rows 'F["loc"] ~ /libc.so/' rows)" 1e9
	assert_equal "$(count_rows 'F["loc"] ~ /alloc-[0-9a-f]*.so|vdso/' rows)" 0
}

@test "pi-top tells members of one block from neighbouring blocks" {
	(($(nproc) > 1)) || skip "needs two CPUs"
	for case in 'members|make_first' 'blocks|make_first,make_second'; do
		# Whether the two threads ran side by side depends on the machine's load, so that is left out.
		sample sharing 300 "${case%|*}"
		run -0 pi-top -qH --sharing --within 10 -n 1 -o sharing,between,alloc_sites \
			< <(pi-sym -o pid,tid,time,op,addr,alloc_offset,alloc_site <raw)
		assert_rows "false|$case"
	done
}

@test "a heat map has a band for each site" {
	sample reuse 200
	pi-plot heat <rows >heat.svg
	grep -c '>make_first' heat.svg
	grep -c '>make_second' heat.svg
}

@test "xz, though stripped, spends its time in the tables of its match finder" {
	seq 300000 | shuf --random-source=<(yes) >numbers
	pi-ibs --source timer --alloc -F 2000 -O raw -- xz -T1 -6 -k numbers
	xz -dc numbers.xz | cmp - numbers
	pi-sym <raw >rows
	assert_share 50 'F["alloc_site"] ~ /lzma/' 'F["region"] != "[stack]" && F["addr"] != "-"' rows
	# The binary tree has 8 bytes for each of the dictionary's 8 MiB.
	assert_between 20 "$(count_rows 'int(F["alloc_size"] / 2^20) == 64' rows)" 1e9
	assert_between 3 "$(pi-top -H alloc_site -w 'alloc_size>1M' <rows | wc -l)" 3
}

@test "a site is outside the standard containers, wrappers and the C library" {
	pi-alloc -c 1 -e alloc -O rows -- "$FIXTURES/heap-busy" containers 1000 >/dev/null
	for flags in -q --no-demangle; do
		pi-sym $flags -o +alloc_site <rows >named
		assert_between 1 "$(count_rows 'F["sym"] ~ /std::|_ZNS/ && F["alloc_site"] ~ /fill_containers/' named)" 100
		assert_equal "$(count_rows 'F["stack"] ~ /fill_containers/ && F["alloc_site"] !~ /fill_containers/' named)" 0
	done
	rows alloc_stack 'main;load;xmalloc' 'main;load;g_strdup;g_malloc' 'xmalloc' '[truncated]' '-' \
		'main;void std::vector<int>::_M_insert<int>(int);operator new(unsigned long)' \
		'main;std::string make<int>(int)' 'run;<T as alloc::slice::ConvertVec>::to_vec;__rust_alloc' \
		'run;<app::Order as core::clone::Clone>::clone;<alloc::string::String as core::clone::Clone>::clone' >named
	run -0 pi-sym -H -o alloc_site <named
	assert_rows load load xmalloc - - main 'std::string make<int>(int)' run '<app::Order as core::clone::Clone>::clone'
}

@test "pi-sym can name its own output again" {
	sample reuse 100
	pi-sym <rows >again
	cmp rows again
}

@test "--alloc takes a command that can load the library, and its columns take --alloc" {
	run -3 pi-ibs --alloc -p $$
	assert_output --partial 'launch the command'
	run -125 pi-ibs --alloc -- "$FIXTURES/heap-static"
	assert_output --partial 'linked statically'
	run -2 pi-ibs -o +alloc_size -- true
	assert_output --partial 'takes --alloc'
}
