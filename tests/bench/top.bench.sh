#!/usr/bin/env bash
# Grouping a million rows.
source "$(dirname "$0")/measure.bash"

awk -v OFS='\t' 'BEGIN {
	print "pid", "tid", "time", "comm", "op", "addr", "loc", "period", "sym", "data_sym"
	for (i = 0; i < 1000000; i++) {
		f = int(2000 * rand() ^ 3)
		print 4242, 4242 + i % 8, sprintf("%.6f", 1.8e9 + i / 1000), "server", "load",
			sprintf("0x7f3c%08x", i * 64),
			sprintf("/usr/bin/server@93ac61ec5a8eb1396f9fbd350e3169a558528a40+0x%x", 4096 + f * 96),
			1001001, "function_" f, "table_" int(50 * rand() ^ 2)
	}
}' >rows
cut -f9 rows >names

compare "pi-top: 1M sample rows against sort | uniq -c on them (s)" 0.333 \
	'pi-top sym data_sym <rows' 'sort -k9,10 rows | uniq -c -f8'
compare "pi-top: the same against cut | sort | uniq -c (s)" - \
	'pi-top sym data_sym <rows' 'cut -f9,10 rows | sort | uniq -c'
compare "pi-top: 1M bare names against sort | uniq -c (s)" 0.333 'pi-top sym <names' 'sort names | uniq -c'

awk -v OFS='\t' 'BEGIN {
	print "pid", "tid", "time", "comm", "period", "stack"
	for (i = 0; i < 200000; i++) {
		stack = "_start;main"
		for (f = depth = 0; depth < 8 + i % 24; depth++)
			stack = stack ";server::function_" (f = (f * 7 + 1 + int(4 * rand() ^ 8)) % 5000)
		print 4242, 4242 + i % 8, sprintf("%.6f", 1.8e9 + i / 1000), "server", 1001001, stack
	}
}' >stacks

for view in --inclusive '--tree --min-percent 0.1'; do
	compare "pi-top ${view%% *}: 200k stacks against sort | uniq (s)" - \
		"pi-top $view <stacks" 'cut -f6 stacks | sort | uniq -c'
done
compare "pi-top --inclusive: the same (MB)" - 'pi-top --inclusive <stacks' 'sort -k6 stacks' peak_memory
compare "pi-top --sharing: 1M rows against the first 100k (MB)" 1.5 \
	'pi-top --sharing <rows' 'pi-top --sharing < <(head -n 100000 rows)' peak_memory
