# The C tests in unit/, for what no process here can be made to do.

load ../helpers

@test "escapes, numbers, locations and hash tables" {
	"$FIXTURES/unit-base"
}

@test "any bytes come back from the writer through the reader" {
	"$FIXTURES/unit-table"
}

@test "hand-built rings and records: wrapped, lost and corrupt" {
	"$FIXTURES/unit-ring"
}

@test "published IBS registers, and data sources from IBS and PEBS" {
	"$FIXTURES/unit-hardware"
}

@test "the access before each form of x86 instruction" {
	require_x86 "these instructions"
	"$FIXTURES/unit-x86"
}

@test "the verdict on where a timer's interrupts land" {
	"$FIXTURES/unit-landing"
}

@test "unwinding with a link register" {
	"$FIXTURES/unit-unwind"
}

@test "address spaces through fork, exec, exit, overlap and pid reuse" {
	"$FIXTURES/unit-tracker"
}

@test "cgroup paths of container runtimes, and odd smaps files" {
	"$FIXTURES/unit-proc"
}
