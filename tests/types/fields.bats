# pi-sym --fields: the member that an instruction touches.

load ../helpers

SOURCES=$STAGE/tests/fixtures/types

# build COMPILER FLAG...
build() {
	"$@" -g -Wl,--build-id -o forms "$SOURCES/forms.c" "$SOURCES/hidden.c"
}

# The addresses of a function's instructions that read memory, by objdump. Those that go by the stack
# pointer or by their own address are left out.
loads_of() {
	"${OBJDUMP:-objdump}" -d --no-show-raw-insn --disassemble="$1" "${PROGRAM:-forms}" |
		awk '/\(.*%|\[x/ && !/lea |nop|%rip|\(%[re]sp[,)]/ && !is_page[$4] { sub(":", "", $1); print $1 }
			{ sub(",", "", $3); is_page["[" $3 ","] = is_page["[" $3 "]"] = $2 == "adrp" }'
}

# answers COLUMNS FUNCTION: those columns for each of its loads, on one line.
answers() {
	loads_of "$2" | pi-sym -H -e "${PROGRAM:-forms}" --fields -o "$1" | tr '\t' , | paste -sd' '
}

assert_forms() {
	assert_equal "$(answers field chase)" 'Tree.left Tree.right'
	assert_equal "$(answers field through_global)" 'forest[] Tree.key'
	assert_equal "$(answers field through_result)" Tree.key
	assert_equal "$(answers field by_typedef)" Object.references
	assert_equal "$(answers field in_union)" 'Item.{whole|real}'
	assert_equal "$(answers field in_bits)" 'Item.{ready|busy}'
	assert_equal "$(answers field in_array) $(answers field before_index)" 'Item.scores[] Item.scores[]'
	assert_equal "$(answers field of_element)" Item.tag
	assert_equal "$(answers field of_text)" 'char[]'
	assert_equal "$(answers field of_hidden)" Hidden.second
}

@test "each form of access gets its member, from gcc and clang, with any DWARF and linker" {
	for way in 'gcc -O2' 'gcc -O1 -gdwarf-4' 'gcc -O2 -no-pie -fno-pie' 'gcc -O2 -fPIC -shared' 'gcc -O2 -gz' \
		'clang -O2' 'clang -O3 -gdwarf-4 -fuse-ld=lld' 'clang -O2 -fPIC -shared -fuse-ld=lld'; do
		echo "$way"
		# shellcheck disable=SC2086 # words
		build $way
		assert_forms
	done
}

@test "split DWARF, dwz and a separate debug file give the same members" {
	for way in 'gcc -gdwarf-4' 'gcc -gdwarf-5' 'clang -gdwarf-4' 'clang -gdwarf-5'; do
		echo "$way"
		$way -O2 -gsplit-dwarf -c "$SOURCES/forms.c" "$SOURCES/hidden.c"
		gcc -o forms forms.o hidden.o
		assert_forms
	done
	build gcc -O2
	cp forms twin
	dwz -m "$PWD/common.debug" forms twin
	assert_forms
	objcopy --only-keep-debug forms forms.debug
	objcopy --strip-debug --add-gnu-debuglink=forms.debug forms
	assert_forms
}

@test "code that is not optimised gets its members through the stack" {
	build gcc -O0
	# Only x86 reaches its locals by a frame pointer.
	assert_equal "$(answers field chase)" "${M32:+tree tree }Tree.left Tree.right"
}

@test "32-bit code gets its members through the stack" {
	require_x86 "32-bit code"
	printf 'struct T { int a; struct T *b; }; int f(struct T *t) { return t->b->a; }' >small.c
	gcc -O2 -g -m32 -shared -nostdlib -o small small.c
	assert_equal "$(PROGRAM=small answers field f)" 'T.b T.a'
}

@test "data_type and field_offset give the type and the place in it" {
	build gcc -O2
	assert_equal "$(answers data_type,field_offset chase)" 'Tree,8 Tree,16'
	assert_equal "$(answers data_type,field_offset before_index)" Item,10
	assert_equal "$(answers data_type,field_offset of_text)" char,0
	assert_equal "$(pi-sym -H -e forms -o field,data_type,field_offset "$(printf %x $(($(address_of forms hidden) + 8)))")" \
		"$(rows 'hidden.second|Hidden|8')"
}

@test "where paths meet, only what is true of both is said" {
	build gcc -O2
	assert_equal "$(answers field,field_offset either_child)" 'Tree.{left|right},-'
	assert_equal "$(answers field of_siblings)" Object.references
	assert_equal "$(answers field,why of_strangers)" '-,untyped pointer'
}

@test "a cast, a mask or an instruction that is not modelled gives no field, and why says so" {
	for compiler in gcc clang; do
		build "$compiler" -O2
		assert_equal "$(answers field,why of_void)" '-,untyped pointer'
		assert_equal "$(answers field,why of_vector)" '-,untyped pointer'
		assert_equal "$(answers field,why of_scalar)" '-,pointer to one scalar'
		assert_equal "$(answers field,why past_the_end)" "-,outside the pointer's type"
		assert_equal "$(answers field,why before_the_start)" "-,outside the pointer's type"
		assert_equal "$(answers field after_masking) $(answers field after_unmodelled)" '- -'
	done
	build gcc -O2
	strip -g forms
	assert_equal "$(answers field,why by_typedef)" '-,no debug information'
}

@test "a choice of two arrays is not given to the first, nor a payload to its header" {
	for compiler in gcc clang; do
		build "$compiler" -O2
		assert_regex "$(answers field either_array)" '^-$'
		assert_regex "$(answers field after_header)" '^(-|Real.base.references)$'
	done
}

@test "an index by a character is not given to the array that lies before" {
	require_x86 "a constant folded into the address"
	cat >text.c <<-'END'
		struct Text { int lengths[100], letters[26], spare[30], digits[10]; };
		int of_letter(struct Text *text, long c) { return text->letters[c - 'a']; }
		int of_digit(struct Text *text, long c) { return text->digits[c - '0']; }
		int of_length(struct Text *text, long i) { return text->lengths[i + 2]; }
	END
	for compiler in gcc clang; do
		"$compiler" -O2 -g -shared -o forms text.c
		assert_equal "$(answers field of_letter) $(answers field of_digit) $(answers field of_length)" \
			'- - Text.lengths[]'
	done
}

@test "an array of structs that end in an array of one is not taken for that array" {
	cat >rows.c <<-'END'
		struct Row { long key, value, extra[1]; };
		long of_row(struct Row *rows, long i) { return rows[i].value; }
		long of_extra(struct Row *rows, long i) { return rows[i].extra[0]; }
		long in_extra(struct Row *row, long i) { return row->extra[i - 1]; }
	END
	gcc -O2 -g -shared -o forms rows.c
	assert_regex "$(answers field of_row)" '^(-|Row.value)$'
	assert_equal "$(answers field of_extra) $(answers field in_extra)" 'Row.extra[] Row.extra[]'
}

@test "a pointer that DWARF describes by an index alone does not hide the array" {
	cat >indexed.c <<-'END'
		struct Row { long key, value, spare; };
		long sum(struct Row *rows, long size) {
			long total = 0;
			for (long at = 0; at < size; at += sizeof(*rows)) {
				long *value = (long *)(at + 8);
				total += ((struct Row *)((char *)rows + at))->value;
			}
			return total;
		}
	END
	gcc -O1 -fno-ivopts -g -shared -o forms indexed.c
	assert_equal "$(answers field sum)" Row.value
}

@test "a hash table's bucket is not one of its control bytes, which a newer Rust calls Tag" {
	cat >table.cc <<-'END'
		struct Entry { long key, value; };
		struct Tag { char bits; };
		template <class T> struct RawTable { Tag *ctrl; };
		extern "C" long value(RawTable<Entry> *table, long i) { return ((Entry *)table->ctrl)[-i - 1].value; }
	END
	g++ -O2 -g -shared -o forms table.cc
	assert_equal "$(answers field value)" 'RawTable<Entry>.ctrl Entry.value'
}

@test "an access to the stack is named by its local variable" {
	for compiler in gcc clang; do
		build "$compiler" -O2 -fno-stack-protector
		objdump -d --no-show-raw-insn --disassemble=on_the_stack forms >code
		run -0 pi-sym -H -e forms -o field,data_type "$(awk '/movswl|ldrsh/ { sub(":", "", $1); print $1 }' code)"
		assert_rows 'item.scores[]|Item'
	done
}

# bats test_tags=extra
@test "an empty array of Rust's has no bytes, and so is never the member" {
	cat >empty.rs <<-'END'
		#[repr(C)] pub struct Row { before: [u64; 0], key: u64, value: u64, after: [u64; 0] }
		#[no_mangle] pub fn key(row: &Row) -> u64 { row.key }
		#[no_mangle] pub unsafe fn value(rows: *const Row, i: usize) -> u64 { (*rows.add(i)).value }
	END
	rustc -A warnings -O -g --crate-type cdylib -o forms empty.rs
	assert_equal "$(answers field key) $(answers field value)" 'empty::Row.key empty::Row.value'
}

# bats test_tags=extra
@test "what Go's runtime allocates or finds in a map has the type that it was asked for" {
	cat >maps.go <<-'END'
		package main
		type Order struct{ id, price int; next *Order }
		//go:noinline
		func byValue(orders map[string]Order) int { return orders["first"].price }
		//go:noinline
		func byPointer(orders map[int]*Order) int { return orders[7].price }
		//go:noinline
		func made(price int) interface{} { return &Order{price: price} }
		func main() { println(byValue(nil), byPointer(nil), made(1)) }
	END
	GOCACHE=$PWD/cache CGO_ENABLED=0 go build -o forms maps.go
	# Each function first compares its stack with the goroutine's limit.
	assert_equal "$(answers field main.byValue)" 'runtime.g.stackguard0 main.Order.price'
	assert_equal "$(answers field main.byPointer)" 'runtime.g.stackguard0 - main.Order.price'
	assert_equal "$(answers field main.made)" 'runtime.g.stackguard0 main.Order.price'
}

@test "a list that starts out empty has its type where it is walked" {
	require_x86 "assembly"
	cat >empty.c <<-'END'
		struct Link { struct Link *next; };
		struct List { long length; struct Link *first; };
		/* Twice walks a list: an empty one, and then @list. No variable holds the cursor. */
		void walk(struct List *list) {
			__asm__ volatile("xor %%eax, %%eax; mov $2, %%ecx; jmp 2f;"
				"1: mov (%%rax), %%rax; 2: test %%rax, %%rax; jnz 1b;"
				"mov 8(%0), %%rax; dec %%ecx; jnz 2b" : : "D"(list) : "rax", "rcx", "memory");
		}
	END
	gcc -O2 -g -shared -o forms empty.c
	assert_equal "$(answers field walk)" 'Link.next List.first'
}

@test "a pointer that starts out null and is changed unseen gives no index of 0" {
	cat >unseen.c <<-'END'
		struct Table { long first, second, cells[8]; };
		long cell(long **out, long *index, struct Table *table) {
			long *mine = 0;
			*(out ? out : &mine) = index;
			return mine ? table->cells[*mine - 1] : 0;
		}
	END
	gcc -O2 -g -shared -o forms unseen.c
	assert_regex "$(answers field cell)" ' (Table\.cells\[\]|-)$'
}

@test "functions that were folded into one get no field, and aliases keep theirs" {
	build clang -O2 -ffunction-sections -fuse-ld=lld -Wl,--icf=all
	assert_equal "$(address_of forms weigh)" "$(address_of forms squeeze)"
	run -0 pi-sym -H -e forms -o field,why "$(address_of forms weigh)" "$(address_of forms pare)"
	assert_rows '-|code shared by several functions' 'Pear.ripeness|-'
}

@test "a row's variable comes before its instruction, and its op must be the instruction's" {
	build gcc -O2
	load=$(location_of forms by_typedef)
	run -0 pi-sym -H -o field,why < <(rows 'op|loc|data' "load|$load|-" "load|$load|$(location_of forms hidden)" \
		"store|$load|-" "-|$load|-")
	assert_rows 'Object.references|-' 'hidden.first|-' '-|the instruction makes no such access' \
		'-|not a load or store'
	run -0 pi-sym -H -o field < <(rows 'op|addr|loc|data' "-|0x1000|$load|-" "-|0x1000|$load|$load")
	assert_rows Object.references -
	run -0 pi-sym -H -o field,why < <(rows 'event|loc' "cpu-clock|$load")
	assert_rows '-|not a sample of an access'
}

@test "a function beyond the stated limit gets no field, and its neighbour does" {
	cat >long.c <<-'END'
		#ifdef __aarch64__
		#define FILLER "yield"
		#else
		#define FILLER "cld"
		#endif
		struct T { long a; };
		long longest(struct T *t) { __asm__ volatile(".rept " COUNT "; " FILLER "; .endr"); return t->a; }
		long next(struct T *t) { return t->a + 1; }
	END
	gcc -O2 -g -shared -DCOUNT='"65534"' -o fits long.c
	gcc -O2 -g -shared -DCOUNT='"65535"' -o over long.c
	assert_equal "$(PROGRAM=fits answers field,why longest)" 'T.a,-'
	assert_equal "$(PROGRAM=over answers field,why longest)" '-,function too large'
	assert_equal "$(PROGRAM=over answers field next)" T.a
}

@test "types in type units are found, loose and in a package" {
	cat >units.cc <<-'END'
		namespace shop { struct Stats { long hits, misses; }; }
		shop::Stats stats;
		extern "C" __attribute__((noinline)) long misses(shop::Stats *stats) { return stats->misses; }
		int main() {}
	END
	for way in 'g++ -gdwarf-4' 'g++ -gdwarf-5' 'clang++ -gdwarf-5' 'clang++ -gdwarf-4'; do
		echo "$way"
		$way -O2 -gsplit-dwarf -fdebug-types-section -c units.cc
		g++ -o forms units.o
		assert_equal "$(answers field misses)" shop::Stats.misses
	done
	dwp -o forms.dwp units.dwo
	rm units.dwo
	assert_equal "$(answers field misses)" shop::Stats.misses
}

@test "libstdc++'s own walk of a tree is named without its DWARF" {
	objcopy -R .note.gnu.build-id -R .gnu_debuglink "$(g++ -print-file-name=libstdc++.so)" library
	read -r start size < <(nm -DS library | awk '/_ZSt18_Rb_tree_incrementPSt/ { print $1, $2 }')
	objdump -d --no-show-raw-insn --start-address="0x$start" --stop-address=$((0x$start + 0x$size)) library |
		awk '/\(%|\[x/ && !/nop/ { sub(":", "", $1); print $1 }' | pi-sym -H -e library -o field | sort -u >members
	assert_equal "$(xargs <members)" "$(echo std::_Rb_tree_node_base._M_{left,parent,right})"
}

@test "a step through a set leads to another of its nodes, where DWARF has lost the iterator" {
	printf '%s\n' '#include <set>' \
		'extern "C" long sum(std::set<int> &all) { long n = 0; for (int x : all) n += x; return n; }' >sum.cc
	g++ -O2 -g -fPIC -shared -o forms sum.cc
	assert_regex "$(answers field sum)" '_M_left std::_Rb_tree_node<int>._M_storage$'
}

# bats test_tags=extra
@test "on any machine, AArch64 code gets the same members" {
	OBJDUMP=aarch64-linux-gnu-objdump
	for way in '-O2 -fPIC -shared' '-O1 -static -e main' '-O3 -fPIE -pie -e main -mbranch-protection=standard'; do
		echo "$way"
		# shellcheck disable=SC2086 # words
		build clang --target=aarch64-linux-gnu -nostdlib -fuse-ld=lld $way
		assert_forms
		assert_equal "$(answers field either_child) $(answers field of_siblings)" 'Tree.{left|right} Object.references'
	done
}

# bats test_tags=extra
@test "AArch64's steps, pairs, atomics, vectors, tags and anchors get their members" {
	cat >odd.c <<-'END'
		struct T { long a, b; struct U { int x, y; } *u; char rest[16]; long last; };
		static struct T first, second;
		#define F(name, code) void name(struct T *t, long i) { __asm__ volatile(code :: "r"(t), "r"(i)); }
		F(pre_index, "mov x9, %0; ldr x10, [x9, 8]!; ldr x10, [x9, 8]")
		F(post_index, "mov x9, %0; ldr x10, [x9], 8; ldr x10, [x9]")
		F(pair, "mov x10, %0; ldp x10, x9, [x10, 8]; ldr w9, [x9, 4]")
		F(exclusive, "add x9, %0, 8; ldaxr x10, [x9]; stlxr w11, x10, [x9]")
		F(atomic, "add x9, %0, 40; ldaddal x10, x10, [x9]; cas x10, x11, [%0]")
		F(vector, "add x9, %0, 24; ld1 {v0.16b}, [x9], 16; ldr x9, [x9]")
		F(untag, "and x9, %0, 0xffffffffffffff; ldr x9, [x9, 8]")
		F(multiply, "mov x9, 48; madd x9, %1, x9, %0; ldr x9, [x9, 40]")
		F(page, "adrp x9, second + 8; ldr x9, [x9, :lo12:second + 8]")
		F(anchor, "adrp x9, first; add x9, x9, :lo12:first; ldr x10, [x9, 64]; ldr w10, [x10]")
		void *keep(int which) { return which ? &first : &second; }
	END
	clang --target=aarch64-linux-gnu -march=armv8.1-a -O2 -g -mno-global-merge -nostdlib -shared -fuse-ld=lld -o forms odd.c
	assert_equal $(($(address_of forms second) - $(address_of forms first))) 48
	OBJDUMP=aarch64-linux-gnu-objdump
	for function in pre_index post_index pair exclusive atomic vector untag multiply anchor; do
		answers field "$function"
	done >members
	assert_equal "$(<members)" "$(printf '%s\n' 'T.b T.u' 'T.a T.b' 'T.b U.y' 'T.b T.b' 'T.last T.a' \
		'T.rest[] T.last' T.b T.last 'second.u U.x')"
	assert_equal "$(pi-sym -H -o field "$(location_of forms page 4)")" second.b
}
