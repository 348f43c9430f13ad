# real_faults FILE...: prints the name of each of these that exists and reports a fault.
#
# When a test's end kills a process in its check for leaks, the helper that makes the check may live
# long enough to say that it has lost a thread. That alone is no fault.
real_faults() {
	grep -slv '^==[0-9]*==Unable to get registers from thread [0-9]*\.$' "$@" || true
}
