# The main job on AArch64, which takes no privilege.
# bats file_tags=brief

load ../helpers

@test "a hot array is found by name" {
	pi-ibs -q -- "$FIXTURES/patterns" stream 500 | pi-sym >named
	run -0 pi-top -H -n1 -o data_sym,sym data_sym sym -w sym=stream <named
	assert_rows 'hot_table|stream'
	assert_equal "$(pi-top -H -n1 -o data_sym data_sym -w data_sym!=- <named)" hot_table
}

@test "a member on the heap is found by name, and in its struct" {
	pi-ibs -q -O rows -- "$FIXTURES/linked-list" 500
	pi-sym --fields <rows >named
	assert_share 100 'F["field"] == "node.next"' 'F["sym"] == "walk" && F["data"] == "-"' named
	run -0 pi-layout -H -o field,size -w 'count>0' node < <(pi-sym -w sym=walk <rows)
	assert_rows 'node.next|8'
}

# The wrong landing spoils only the ranks.
@test "with either landing, every address is one that the loop uses" {
	for landing in on after; do
		pi-ibs -q -F 2000 --landing "$landing" -- "$FIXTURES/patterns" stream 500 | pi-sym >named
		assert_share 100 'F["op"] F["data_sym"] == "loadhot_table" && F["addr"] ~ /0$/' \
			'F["sym"] == "stream" && F["data_sym"] != "sink"' named
	done
}
