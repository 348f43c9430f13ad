# Recordings from AArch64 kernels of each page size. Debian has no kernel for 64 KiB to record on.

load ../helpers
load recordings

BASE=0xaaaa00000000
ADDRESS=0x8 DATA_MAPPING=0x2000

# Prints the records of the mappings that a kernel with pages of that size makes of "program".
mappings_with_pages_of() {
	local page=$1 offset address in_file in_memory flags mode start end top
	readelf -lW program | awk '$1 == "LOAD" { print $2, $3, $5, $6, $7 $8 }' >segments
	while read -r offset address in_file in_memory flags; do
		mode=$((USER_MODE | DATA_MAPPING))
		[[ $flags != *E* ]] || mode=$USER_MODE
		start=$((address & -page)) end=$(((address + in_file + page - 1) & -page))
		top=$(((address + in_memory + page - 1) & -page))
		side 1 1 "$mode" 10,10 $((BASE + start)) $((end - start)) $((offset & -page)) "\"$PWD/program"
		((top == end)) || side 1 1 "$mode" 10,10 $((BASE + end)) $((top - end)) 0 '"//anon'
	done <segments
}

# touch_at SYMBOL OFFSET: a sample in main of an access there.
touch_at() {
	echo "record 9 $USER_MODE 1 $((BASE + $(address_of program main))) 10,10 2000000000" \
		"$((BASE + $(address_of program "$1") + $2)) 7"
}

@test "code, constants, data and .bss are told apart with pages of 4, 16 and 64 KiB" {
	echo 'const char constant[9] = "x"; char data[9] = "x", zeros[200000]; int main(void) {}' >program.c
	for linker in bfd lld; do
		gcc -pie -fuse-ld=$linker -Wl,-z,max-page-size=65536 -o program program.c
		for page in 4096 16384 65536; do
			echo "$linker $page"
			{
				event 24=$((FIELDS | ADDRESS)) && text_feature 6 aarch64
				mappings_with_pages_of $page
				touch_at constant 8 && touch_at data 8
				touch_at zeros 0 && touch_at zeros 30000 && touch_at zeros 199999
			} | assemble file >perf.data
			run -0 pi-sym -H -o sym,data_sym < <(pi-read --mem --root /)
			assert_rows 'main|constant' 'main|data' 'main|zeros' 'main|zeros' 'main|zeros'
		done
	done
}
