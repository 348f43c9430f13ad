# pi-layout, on rows that are written for chosen instructions.

load ../helpers

# build COMPILER ARGUMENT...: makes "structs".
build() {
	"$@" -O2 -g -shared -fPIC -fcf-protection=none -Wl,--build-id -o structs
}

before_each() {
	cat >structs.c <<-'END'
		#define STORE(type, member) void type##_##member(struct type *p) { p->member = __COUNTER__ + 1; }
		struct Wide { long id; char note[100]; int amount; char rest[60]; double price; };
		struct Small { char flag; long a, b; unsigned x : 3, y : 9; union { int i; float f; }; };
		struct Outer { long own; struct Small small; char tail[]; };
		struct Padded { long head; char pad[56]; long tail; };
		struct Unused { int only; } unused;
		struct { long reads, writes; } counters;
		STORE(Wide, id) STORE(Wide, amount) STORE(Small, a) STORE(Small, b) STORE(Outer, own)
		STORE(Padded, head) STORE(Padded, tail)
		double Wide_price(struct Wide *p) { return p->price; }
		long Outer_small(struct Outer *p) { return p->small.b; }
		double Wide_all(struct Wide *p) { return p->price * (double)p->id; }
		double Small_add(struct Small *p, long n) { return (double)(p->a = p->a * n + 1); }
		long untyped(void *p) { return *(long *)p; }
	END
	build gcc structs.c
	rows 'pid|tid|time|op|addr|loc' >input
}

# samples COUNT OP FUNCTION [TID ADDRESS]: adds rows for the first access in that function.
samples() {
	local offset location
	offset=$(objdump -d --disassemble="$3" structs | awk '/\(%rdi\)|\[x[0-9]/ && !n++ { sub(":", "", $1); print "0x" $1 }')
	location=$(location_of structs "$3" $((offset - $(address_of structs "$3"))))
	awk -v count="$1" -v rest="$2\t${5:--}\t$location" -v tid="${4:-1}" -v start="${START:-100}" \
		'BEGIN { for (i = 0; i < count; i++) printf "1\t%d\t%.3f\t%s\n", tid, start + i / 500, rest }' >>input
}

in_order_of_time() {
	sort -s -t$'\t' -k3,3n input
}

@test "a struct is listed with its cold members, holes, lines and shares" {
	samples 6 store Wide_id
	samples 2 store Wide_amount
	samples 8 load Wide_price
	samples 4 load untyped
	run -0 pi-layout <input
	assert_rows 'data_type|field|field_offset|size|count|percent|store_percent' \
		'Wide|Wide.id|0|8|6|30.00|75.00' 'Wide|Wide.note[]|8|100|0|0.00|0.00' 'Wide|(cache line)|64|0|-|-|-' \
		'Wide|Wide.amount|108|4|2|10.00|25.00' 'Wide|Wide.rest[]|112|60|0|0.00|0.00' \
		'Wide|(cache line)|128|0|-|-|-' 'Wide|(hole)|172|4|-|-|-' 'Wide|Wide.price|176|8|8|40.00|0.00'
	assert_equal "$(pi-sym --fields <input | pi-layout)" "$output"
	assert_equal "$(pi-top loc op <input | pi-layout)" "$output"
}

@test "a sample counts for each struct that it is in, and members that share bytes share a row" {
	samples 3 load Outer_small
	samples 1 store Small_a
	run -0 pi-layout -H -o field,field_offset,size,count <input
	assert_output "$(printf '%s\t%s\t%s\t%s\n' Small.flag 0 1 0 '(hole)' 1 7 - Small.a 8 8 1 Small.b 16 8 3 \
		'Small.{x|y}' 24 2 0 '(hole)' 26 2 - 'Small.{i|f}' 28 4 0 \
		Outer.own 0 8 0 Outer.small 8 32 3 'Outer.tail[]' 40 0 0)"
}

@test "types are chosen by name or by share, and one that is not there is said" {
	samples 99 store Wide_id
	samples 1 store Small_a
	assert_equal "$(pi-layout -H -o data_type <input | uniq | xargs)" Wide
	assert_equal "$(pi-layout -H -o data_type --min-percent 1 <input | uniq | xargs)" 'Wide Small'
	assert_equal "$(pi-layout -H -o data_type 'struct Small' Unused <input | uniq | xargs)" 'Small Unused'
	run -1 --separate-stderr pi-layout -H Missing <input
	assert_output ''
	# shellcheck disable=SC2154 # set by run
	assert_equal "$stderr" "pi-layout: no sample touches a struct named 'Missing'"
}

@test "two structs of one name and size stay apart, though their members start alike" {
	echo 'struct node { long key, value; }; long first(struct node *p) { return p->value; }' >one.c
	echo 'struct node { long kind, visits; }; long second(struct node *p) { return p->visits; }' >two.c
	build gcc -fno-ipa-icf one.c two.c
	samples 3 load first
	samples 2 load second
	run -0 pi-layout -H -o field,count <input
	assert_rows 'node.key|0' 'node.value|3' 'node.kind|0' 'node.visits|2'
}

@test "a variable's struct that has no name goes by the variable's" {
	run -0 pi-layout -H -o field,count < <(rows 'loc|data' "-|$(location_of structs counters 8)")
	assert_rows 'counters.reads|0' 'counters.writes|1'
}

@test "rows with no types get the reason, and rows with no locations are refused" {
	samples 5 load untyped
	run -0 pi-layout -H <input
	assert_output 'pi-layout: no struct is hot; the commonest reason for no type is: untyped pointer'
	run -2 pi-layout < <(rows 'comm|rss' 'init|1')
	assert_output --partial "no column 'loc'"
}

@test "--suggest puts hot members in one line, with those that their block touches unsampled" {
	samples 50 load Wide_all
	samples 50 store Wide_amount
	run -0 --separate-stderr pi-layout --suggest -H -o field,field_offset,lines_before,lines_after -w 'size>0' <input
	assert_rows 'Wide.id|0|3|1' 'Wide.price|8|3|1' 'Wide.amount|16|3|1' 'Wide.note[]|20|3|1' \
		'Wide.rest[]|120|3|1' '(hole)|180|3|1'
	assert_regex "$stderr" 'Wide: cache lines touched: 3 before, 1 after'
}

@test "virtual bases and a shared pointer to the vtable are no holes, and --suggest keeps them" {
	cat >virtual.cc <<-'END'
		struct Face { virtual void show() {} };
		struct Store { long kept[20]; };
		struct Both : virtual Face, virtual Store { long first; char cold[200]; long last; } both;
		extern "C" long first(Both *p) { return p->first; }
		extern "C" long last(Both *p) { return p->last; }
	END
	build g++ virtual.cc
	samples 50 load first
	samples 40 load last
	run -0 pi-layout -H -o field,field_offset,size -w 'size>0' <input
	assert_rows 'Both._vptr|0|8' 'Both.first|8|8' 'Both.cold[]|16|200' 'Both.last|216|8' \
		'Both.(virtual bases)|224|160'
	run -0 --separate-stderr pi-layout --suggest -H -o field,field_offset -w 'size>0' <input
	assert_rows 'Both._vptr|0' 'Both.first|8' 'Both.last|16' 'Both.cold[]|24' 'Both.(virtual bases)|224'
	assert_regex "$stderr" 'bytes: 384, 384'
}

@test "--suggest puts no member in the padding of a base class that keeps it" {
	cat >based.cc <<-'END'
		struct alignas(64) Base { long count; };
		struct Derived : Base { long first; char cold[200]; long last; };
		extern "C" long first(Derived *p) { return p->first; }
		extern "C" long last(Derived *p) { return p->last; }
	END
	build g++ based.cc
	samples 50 load first
	samples 40 load last
	run -0 pi-layout --suggest -q -H -o field,field_offset -w 'count>0' <input
	assert_rows 'Derived.first|64' 'Derived.last|72'
}

@test "an anonymous union's padding is no hole, and --suggest puts nothing there" {
	cat >union.c <<-'END'
		struct Cell { union { long whole; char text[9]; }; char cold[200]; char flag; };
		long whole(struct Cell *p) { return p->whole; }
		long flag(struct Cell *p) { return p->flag; }
	END
	build gcc union.c
	samples 50 load whole
	samples 40 load flag
	run -0 pi-layout --suggest -q -H -o field,field_offset,size -w 'count>0' <input
	assert_output $'Cell.{whole|text[]}\t0\t16\nCell.flag\t16\t1'
}

@test "--suggest keeps a vector as aligned as it was" {
	cat >vector.c <<-'END'
		typedef float lanes __attribute__((vector_size(32)));
		struct Body { long id; char cold[184]; lanes speed; char rest[24]; long mass; };
		long id(struct Body *p) { return p->id; }
		long mass(struct Body *p) { return p->mass; }
	END
	build gcc vector.c
	samples 50 load id
	samples 50 load mass
	offset=$(pi-layout --suggest -q -H -o field_offset -w 'field~speed' <input)
	assert_equal "$((offset % 32))" 0
}

@test "--suggest pads apart members that different threads write at once" {
	samples 50 store Small_a 1 0x1008
	samples 50 store Small_b 2 0x1010
	in_order_of_time | pi-layout --suggest -q >better
	assert_equal "$(by_name 'F["count"] > 0 { print F["field"], F["field_offset"] }' better)" $'Small.a 0\nSmall.b 64'
	assert_equal "$(by_name '{ end = F["field_offset"] + F["size"] } END { print end }' better)" 128
}

@test "--suggest takes a load that is stored back for a write" {
	samples 50 load Small_add 1 0x1008
	samples 50 load Outer_small 2 0x1010
	run -0 pi-layout --suggest -q -H -o field,field_offset -w 'count>0' Small < <(in_order_of_time)
	assert_rows 'Small.a|0' 'Small.b|64'
}

@test "--suggest pads the end of a struct whose neighbours other threads write" {
	samples 50 store Small_a 1 0x1008
	samples 50 store Small_a 2 0x1028
	run -0 pi-layout --suggest -q -H -o field,field_offset,size -w 'field~padding' < <(in_order_of_time)
	assert_rows '(padding)|24|40'
}

assert_nothing_to_gain() {
	run -0 pi-layout --suggest -H < <(in_order_of_time)
	assert_output "pi-layout: $1: nothing is to be gained from another order"
	rows 'pid|tid|time|op|addr|loc' >input
}

@test "--suggest says when nothing is to be gained" {
	# One thread; two threads with an object each; two at different times; two that both write both.
	samples 50 store Small_a 1 0x1008
	samples 50 store Small_b 1 0x1010
	assert_nothing_to_gain Small
	samples 50 store Small_a 1 0x1008
	samples 50 store Small_b 2 0x2010
	assert_nothing_to_gain Small
	samples 50 store Small_a 1 0x1008
	START=200 samples 50 store Small_b 2 0x1010
	assert_nothing_to_gain Small
	for tid in 1 2; do
		samples 50 store Small_a "$tid" 0x1008
		samples 50 store Small_b "$tid" 0x1010
	done
	assert_nothing_to_gain Small
	# Padding that is there already.
	samples 50 store Padded_head
	samples 50 store Padded_tail
	assert_nothing_to_gain Padded
}

@test "--suggest keeps padding that is called _, as Go's is" {
	sed -i 's/pad\[56]/_[56]/' structs.c
	build gcc structs.c
	samples 50 store Padded_head
	samples 50 store Padded_tail
	assert_nothing_to_gain Padded
}

@test "a terminal gets bars, within 80 columns" {
	samples 10 store Wide_id
	samples 5 load Wide_price
	script -qec 'stty cols 80; pi-layout <input' /dev/null | tr -d '\r' >screen
	assert_regex "$(grep Wide.id screen)" '100.00  ##########$'
	assert_regex "$(grep Wide.price screen)" '0.00  ##### *$'
}

@test "live samples of false sharing on the heap name both members" {
	require_perf
	pi-ibs -q -F 2000 -O samples -- "$FIXTURES/layouts" shared 8 >/dev/null
	run -0 pi-layout -H -o field -w 'count>0' Stats <samples
	assert_output $'Stats.hits\nStats.misses'
}
