# The static file, in a root that has nothing else but /proc, /sys and the programs to inspect.

load ../helpers

before_each() {
	require_namespaces
	mkdir root root/proc root/sys
	cp "$STAGE/build/bin/procinspect" root/
	mount -t proc proc root/proc
	mount -t sysfs sysfs root/sys
	MOUNTED+=("$PWD/root/proc" "$PWD/root/sys")
}

# pi-alloc has to write its library somewhere, and there is no /tmp.
inside() {
	env -i TMPDIR=/ /usr/sbin/chroot root /procinspect "$@"
}

@test "it finds hot data by the timer, with its type" {
	cp "$FIXTURES/patterns-static" root/
	inside ibs -q --source timer -- /patterns-static gather 1000 | inside sym --fields >accesses
	assert_equal "$(inside top -H -n1 -o data_sym,field data_sym field -w data_sym!=- <accesses)" \
		"$(rows 'hot_table|hot_table[]')"
}

# The library of pi-alloc is preloaded, so this program has its loader and its C library with it.
@test "it names a member on the heap, and who allocated it" {
	cp "$FIXTURES/linked-list" root/
	# shellcheck disable=SC2046 # paths
	cp -L --parents $(ldd root/linked-list | grep -o '/[^ ]*') root/
	inside ibs -q --source timer -- /linked-list 1000 | inside sym -q --fields >accesses
	assert_equal "$(inside top -H -n1 -o field field -w sym=walk <accesses)" node.next
	inside alloc -q -- /linked-list 0 | inside sym -q >allocations
	assert_regex "$(inside top -H -n1 -o stack stack <allocations)" '^_start;.*;main;grow$'
}
