# awk -f layers.awk common/README.md FILE...
#
# Checks the #include lines of C files against the table of layers in common/README.md. A row of
# that table has a layer's folders, its job, and the layers whose headers it includes.

function complain(where, what) {
	print where ": " what >"/dev/stderr"
	failed = 1
}

# Fills @names with the words that @cell has in backquotes, and returns how many there are.
function quoted_words(cell, names,    parts, count, i) {
	count = split(cell, parts, "`")
	for (i = 2; i < count; i += 2)
		names[i / 2] = parts[i]
	return int(count / 2)
}

function read_row(    cells, names, count, layer, i) {
	split($0, cells, "|")
	count = quoted_words(cells[2], names)
	layer = names[1]
	for (i = 1; i <= count; i++) {
		layer_of[names[i]] = layer
		line_of[names[i]] = FNR
	}
	count = quoted_words(cells[4], names)
	for (i = 1; i <= count; i++)
		allowed[layer, names[i]] = 1
}

# The folder of a file or a header, as the table names it.
function folder_of(path) {
	sub(/^(common|include\/pi|pi)\//, "", path)
	sub(/\/?[^\/]*$/, "", path)
	return path
}

function check_include(header, where,    from, to) {
	if (header ~ /^".*\/|\.\.\//)
		complain(where, header " is private to another folder, or should be written <pi/...>")
	if (header !~ /^<pi\// || !(folder in layer_of))
		return
	to = folder_of(substr(header, 2))
	if (!(to in layer_of))
		return
	from = layer_of[folder]
	to = layer_of[to]
	used[from, to] = 1
	if (to == from || to == "base" || (from, to) in allowed)
		return
	if (line_of[to] < line_of[from])
		complain(where, from " may not call " to ", which is above it in " table)
	else
		complain(where, from " calls " to ", which its row in " table " does not list")
}

FNR == NR {
	table = FILENAME
	if (/^\| Layer \|/)
		is_in_table = 1
	else if (!/^\|/)
		is_in_table = 0
	else if (is_in_table && /^\| `/)
		read_row()
	next
}

FNR == 1 {
	folder = FILENAME ~ /^applets\// ? "applets" : folder_of(FILENAME)
	if (!(folder in seen) && !(folder in layer_of) && folder != "applets")
		complain(FILENAME, "the folder '" folder "' is missing from the table in " table)
	seen[folder] = 1
}

/^[ \t]*#[ \t]*include/ && match($0, /["<][^">]*[">]/) {
	check_include(substr($0, RSTART, RLENGTH), FILENAME ":" FNR)
}

END {
	for (folder in layer_of)
		if (!(folder in seen))
			complain(table ":" line_of[folder], "there is no code in " folder)
	for (pair in allowed) {
		split(pair, ends, SUBSEP)
		where = table ":" line_of[ends[1]]
		if (!(pair in used))
			complain(where, ends[1] " does not call " ends[2] ", so its row must not list it")
		else if (line_of[ends[2]] < line_of[ends[1]])
			complain(where, ends[1] " may not call " ends[2] ", which is above it")
	}
	exit failed
}
