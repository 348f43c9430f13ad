# The cookbook's recipes for last night, for alerts from cron and for a gate in CI.
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers
load ../servers
load recipes

KEEP="Keep the largest processes every five minutes, and each night's failures:"
MAIL='Mail me when a server is down or too large, or a job has failed:'

# cron QUESTION: runs each line of that crontab as cron would, and prints what cron would mail.
cron() {
	local command
	while read -r _ _ _ _ _ command; do
		env -i PATH="$PATH" TZ="${TZ:-UTC}" ASAN_OPTIONS="$ASAN_OPTIONS" UBSAN_OPTIONS="$UBSAN_OPTIONS" \
			/bin/sh -c "$command" </dev/null 2>&1 || true
	done < <(recipe "$1")
}

# nightly_job COMMAND
nightly_job() {
	printf '#!/bin/sh\n%s\nexit 0\n' "$1" >nightly.sh
	chmod +x nightly.sh
}

grow_redis() {
	ask_redis setrange large 150000000 x >/dev/null
}

# bats test_tags=extra
@test "in the morning, the night's rows tell what grew, what was restarted and what failed" {
	require_own_pids
	start_redis
	first=$REDIS
	nightly_job 'cat no-such-backup 2>/dev/null'
	grow_redis
	assert_equal "$(cron "$KEEP")" ''
	ask_redis shutdown nosave
	wait "$first"
	rm -r redis
	start_redis
	nightly_job :
	assert_equal "$(cron "$KEEP")" ''
	# The first rows become those of 03:01, and the others those of 05:00.
	set_clock 09:00
	awk -F'\t' -v OFS='\t' -v first="$(date -d 03:01 +%s)" -v second="$(date -d 05:00 +%s)" '
		$1 == "pid" { tables++; for (at = 1; $at != "time"; at++) {} print; next }
		{ $at = tables == 1 ? first : second; print }' sizes.tsv >shifted
	mv shifted sizes.tsv

	run -0 follow_recipe 'What happened last night?'
	assert_line -n 1 --regexp $'\t1\t.*cat no-such-backup$'
	assert_line -n 3 --regexp "^$first"$'\t.*redis-server'
	refute_line --regexp "^$REDIS"$'\t'
	follow_recipe 'Who grew or was restarted in the night?' >grown
	assert_equal "$(by_name 'FNR == 2 { print F["comm"], F["distinct_pid"], (F["min_pss"] < 1e8), (F["max_pss"] > 1e8) }' grown)" \
		'redis-server 2 1 1'
}

# bats test_tags=extra
@test "cron mails nothing while all is well, and then each trouble" {
	require_own_pids
	start_nginx
	start_redis
	nightly_job :
	assert_equal "$(cron "$KEEP")$(cron "$MAIL")" ''
	grow_redis
	kill "$NGINX"
	wait "$NGINX"
	nightly_job 'cat no-such-backup 2>/dev/null'
	assert_equal "$(cron "$KEEP")" ''
	run -0 cron "$MAIL"
	assert_line -n 0 'nginx is down'
	assert_line -n 2 --regexp "^$REDIS"$'\t[0-9]{9}\tredis-server$'
	assert_line -n 4 --partial 'cat no-such-backup'
	assert_equal "${#lines[@]}" 5
}

# bats test_tags=extra
@test "the textfile has a server's processes, and promtool accepts it" {
	require_own_pids
	start_nginx
	assert_equal "$(cron "Give Prometheus each command's memory and threads:")" ''
	run -0 promtool check metrics <ps.prom
	run -0 grep -F '{comm="nginx"}' ps.prom
	assert_line 'procinspect_rows{comm="nginx"} 3'
	assert_line 'procinspect_threads{comm="nginx"} 3'
	assert_line --regexp '^procinspect_rss_bytes.* [0-9]{7,}$'
}

# build_that_takes NAME MILLISECONDS of CPU time.
build_that_takes() {
	printf '#!/bin/sh\nexec %s split %s\n' "$FIXTURES/stacks" "$2" >"$1"
	chmod +x "$1"
}

@test "the gate fails a slower build, and passes a faster one" {
	require_perf
	build_that_takes old 20
	build_that_takes new 200
	run -3 follow_recipe 'Is the new build slower?'
	assert_line --regexp 'which is more than 5: \[total\]$'
	assert grep -q 'as the mean of 5 runs' change.svg
	build_that_takes new 8
	run -0 follow_recipe 'Is the new build slower?'
}
