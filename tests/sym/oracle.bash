# Holding pi-sym to llvm-symbolizer. The tests and the benchmark both load it.

# random_addresses FILE COUNT: from its .text, and the same ones each time.
random_addresses() {
	local start size
	read -r start size < <(readelf -SW "$1" 2>/dev/null | sed -nE 's/.* \.text +[A-Z]+ +(\w+) \w+ (\w+) .*/\1 \2/p')
	awk -v start=$((0x$start)) -v size=$((0x$size)) -v count="$2" \
		'BEGIN { srand(1); while (count--) printf "0x%x\n", start + int(rand() * size) }'
}

# llvm_answers FILE: "addr file line inlined" for each address on stdin, as pi-sym would put it.
llvm_answers() {
	DEBUGINFOD_URLS='' llvm-symbolizer --no-demangle --addresses -e "$1" | awk -F'\n' -v RS= -v OFS='\t' '{
		match($3, /:[0-9]+:[0-9]+$/)
		file = substr($3, 1, RSTART - 1)
		line = substr($3, RSTART + 1) + 0
		chain = ""
		for (i = NF - 3; i >= 2; i -= 2)
			chain = chain (chain ? ";" : "") $i
		print $1, line ? file : "-", line ? line : "-", chain ? chain : "-" }'
}

# disagreements FILE ADDRESSES: prints each pair of answers that differ, and leaves ours in "ours".
# LLVM keeps "./" inside a path, and writes a relative directory of compilation twice.
disagreements() {
	pi-sym -H -o addr,file,line,inlined --no-demangle -e "$1" <"$2" >ours
	llvm_answers "$1" <"$2" | paste ours - | awk -F'\t' '{
		ours = $3 == "-" ? "-" : "/" $2
		theirs = $7 == "-" ? "-" : "/" $6
		while (gsub(/\/\.?\//, "/", ours) + gsub(/\/\.?\//, "/", theirs)) {}
		if ($6 !~ /^\//)
			theirs = substr(theirs, length(theirs) - length(ours) + 1)
		if ($1 != $5 || ours != theirs || $3 != $7 || $4 != $8)
			print }'
}

# call_sites_of_peer: "addr sym_file sym_line inlined_at" from what addr2line -aif prints, or
# llvm-symbolizer in that style. Both give the innermost place first.
call_sites_of_peer() {
	awk -v OFS='\t' 'function finish(   i, sites, own, line) {
			for (i = count; i > 1; i--)
				sites = sites (sites ? ";" : "") (places[i] ~ /:[0?]$/ ? "[unknown]" : places[i])
			own = line = places[count]
			sub(/:[^:]*$/, "", own)
			sub(/.*:/, "", line)
			print address, line + 0 ? own : "-", line + 0 ? line : "-", sites ? sites : "-"
		}
		/^0x/ { if (address) finish(); address = $0; sub(/^0x0*/, "0x", address); count = lines = 0; next }
		lines++ % 2 { sub(/ \(discriminator.*/, ""); places[++count] = $0 }
		END { finish() }'
}

# call_site_disagreements FILE ADDRESSES PEER...: prints each pair of answers that differ, and
# leaves ours in "our-sites". Paths are tidied as in disagreements.
call_site_disagreements() {
	pi-sym -H -o addr,sym_file,sym_line,inlined_at -e "$1" <"$2" >our-sites
	DEBUGINFOD_URLS='' "${@:3}" -aif -e "$1" <"$2" | call_sites_of_peer | paste our-sites - |
		perl -pe 's,(?<=[\t;])\./([^\t;]+?/)(\./)*\1,./$1,g' |
		awk -F'\t' '{ while (gsub(/\/\.?\//, "/")) {} }
			$1 != $5 || ($3 != "-" && $2 != $6) || $3 != $7 || $4 != $8'
}
