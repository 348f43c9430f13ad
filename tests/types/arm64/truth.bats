# Every access of AArch64 builds of the shop, run in QEMU, and named by this machine's build.
# "make test-arm64-types" builds them.

load ../../helpers
load ../truth

@test "the fields of every build are right" {
	[[ -d $FIXTURES/arm64-shops ]] || skip "make test-arm64-types builds the programs"
	for program in "$FIXTURES"/arm64-shops/shop-*; do
		echo "$program"
		"$BATS_TEST_DIRNAME/trace.pl" "$FIXTURES/arm64-shops/root" "$program" >accesses
		judge <accesses >verdicts
		assert_verdicts verdicts 70
	done
}
