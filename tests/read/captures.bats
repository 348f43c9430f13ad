# pi-read on public captures from real machines.
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers
load recordings

before_each() {
	require_captures
}

@test "each gives the samples that its index counts, in order of time, and a header" {
	while IFS=$'\t' read -r file samples _ _ _ _ notes; do
		echo "$file"
		[[ $notes == *"stderr text"* ]] && expected=3 || expected=0
		run "-$expected" pi-read -H -o +mono -O rows "$CAPTURES/$file"
		assert_equal "$(wc -l <rows)" "$samples"
		cut -f9 rows | sort -cn
		run "-$expected" --separate-stderr pi-read --info "$CAPTURES/$file"
		assert_line --regexp "^event.*attr_size=$(grep -oP 'attr \K[0-9]+' <<<"$notes") "
	done < <(tail -n +2 "$CAPTURES/INDEX.tsv")
	assert [ -s rows ]
}

# bats test_tags=extra
@test "pid, tid, time, period, ip, name and event are perf's, wherever it can read the file" {
	compared=0
	for file in "$CAPTURES"/*.data; do
		echo "$file"
		# perf gives up on some files before their first sample, and on others after their last.
		by_perf "$file" >theirs || true
		[[ -s theirs ]] || continue
		by_us "$file" 2>/dev/null | diff theirs -
		perf script -i "$file" --no-itrace -G -F comm 2>/dev/null | sed -E 's/^ *//; s/ *$//; s/^:[0-9]+$/-/' >theirs
		pi-read -H -o comm "$file" 2>/dev/null | diff theirs -
		compared=$((compared + 1))
		[[ $file == *piped* ]] && continue
		perf script -i "$file" --no-itrace -G -F event 2>/dev/null | sed -E 's/^ *//; s/: *$//' >theirs
		pi-read -H -o event "$file" 2>/dev/null | diff theirs -
	done
	((compared >= 25))
}

# bats test_tags=extra
@test "locations have the objects that perf finds, with their recorded build ids" {
	for name in armv7-3.4 i686-3.4 remmap-3.2 forkexit-3.8; do
		file=$CAPTURES/quipper-$name.data
		perf buildid-list -i "$file" >ids
		perf script -i "$file" -F ip,dso 2>/dev/null | awk 'NR == FNR { ids[$2] = "@" $1; next }
			{ gsub(/[()]/, "", $2); print $2 ~ /^\/.*\.ko$|^[^\/]/ ? "-" : $2 ids[$2] }' ids - >theirs
		pi-read -H -o loc "$file" | sed -E 's/[:+]0x.*//; s/^\[.*/-/' | diff theirs -
		grep -q @ theirs
	done
}

# bats test_tags=extra
@test "PEBS levels, latencies and addresses are perf's" {
	file=$CAPTURES/quipper-weight_struct.data
	perf script -i "$file" -F addr,data_src,weight 2>/dev/null |
		sed -E 's/^ *([0-9a-f]+) .*LVL (L[123]|LFB).* ([0-9]+) *$/pebs\tload\t0x\1\t\2\t\3/' >theirs
	assert_equal "$(wc -l <theirs)" 14
	pi-read --mem -H -o source,op,addr,level,latency "$file" | diff theirs -
}

@test "raw IBS registers decode to the published values" {
	run -0 pi-read --mem -H -o source,op,addr,phys,width,level,latency,tlb,snoop "$CAPTURES"/synthetic-ibs-raw-prezen4.data
	assert_rows 'ibs|store|0x7f133c319ce0|0x270485ce0|4|L1|-|L1|-' 'ibs|fetch|0x56016b2ead40|0x115cedfd40|-|L1|7|L1|-'
	run -0 pi-read --mem -H -o op,width,level,latency,snoop "$CAPTURES"/synthetic-ibs-raw-zen4.data
	assert_rows 'store|32|-|-|-' 'load|8|peer-cache|104|hitm' 'fetch|-|L3-miss|199|-'
	run -0 pi-read -H -o detail "$CAPTURES"/synthetic-ibs-raw-zen4.data
	assert_line -n 0 --partial 'ibs_period=100000 ibs_count=707 completion_to_retire=1 tag_to_retire=597 microcode=1 page_size=2097152 requests=12 ibs_data_source=0x1e29080024'
	assert_line -n 1 --partial 'ibs_period=128 ibs_count=69 completion_to_retire=2 tag_to_retire=113 l3_miss_only=1 page_size=1073741824 requests=7 ibs_data_source=0x83629808042'
	assert_line -n 2 --partial 'ibs_period=128 ibs_count=128 complete=1 l3_miss_only=1 page_size=4096 op_cache_miss=1'
}

@test "perf's own messages at the end of a pipe are named, after the samples" {
	run -3 pi-read -H "$CAPTURES"/mstange-sleep.compressed2.pipe.data
	assert_line -n 7 --regexp "at offset 31808: text where a record should be"
}
