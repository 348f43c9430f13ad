# The cookbook's recipes for failed opens and crashes, against real servers.
# bats file_tags=extra

load ../helpers
load ../servers
load ../cores
load recipes

@test "what a job that starts nginx could not open" {
	printf '#!/bin/sh\nenv ./backup.sh\nnginx -t -p . -e stderr -c site.conf\n:\n' >nightly.sh
	printf 'events {}\ninclude missing.conf;\n' >site.conf
	touch backup.sh
	chmod +x nightly.sh
	run -0 --separate-stderr follow_recipe 'What could it not open?'
	assert_line --partial "$(rows 'nginx|open|ENOENT|./missing.conf')"
	assert_line --partial "$(rows 'env|exec-error|EACCES|./backup.sh')"
}

@test "why a running nginx answers 403 and 404" {
	require_bpf
	start_nginx
	install -m 0 /dev/null nginx/html/secret
	pid=$NGINX observe rows follow_recipe 'What can a running server not open?'
	ask_nginx /secret -o /dev/null
	ask_nginx /missing -o /dev/null
	ask_nginx / -o /dev/null
	kill "$NGINX"
	wait "$OBSERVER"
	assert_equal "$(<rows)" \
		"$(rows 'uid|error|path' "65534|EACCES|$PWD/nginx/html/secret" "65534|ENOENT|$PWD/nginx/html/missing")"
}

@test "a PostgreSQL that a traced pg_ctl has started goes on serving" {
	start_postgres
	kill -INT "$POSTGRES"
	wait "$POSTGRES"
	"${AS_POSTGRES[@]}" pi-watch --source ptrace -H -e open,exec-error -o comm,error,path -- \
		"$POSTGRES_BIN/pg_ctl" -s -t 100 -D postgres/data -l postgres/log start \
		-o "-h '' -p $POSTGRES_PORT -k $POSTGRES_FOLDER -F -c dynamic_shared_memory_type=mmap" >rows
	STARTED+=("$(head -n1 postgres/data/postmaster.pid)")
	ipcrm -m "$(awk 'NR == 7 { print $2 }' postgres/data/postmaster.pid)"
	grep -q '^postgres.-.*/postgresql.conf$' rows
	assert_equal "$(ask_postgres -c 'CREATE TABLE t AS SELECT 42' -c 'TABLE t')" 42
}

@test "where redis crashed" {
	require_kernel_cores
	ulimit -Sc unlimited
	start_redis --crash-log-enabled no
	ask_redis debug segfault || true
	finish "$REDIS"
	take_core redis
	run -0 follow_recipe 'Where did it crash?'
	assert_equal "${#lines[@]}" 2
	assert_line -n 1 --regexp $'^redis-server\tSIGSEGV\t_start;.*;main;aeMain;.*;processCommand;call;debugCommand$'
	assert_agrees_with_gdb "$(command -v redis-server)" core
}

@test "where the threads of a running redis are, from gcore" {
	start_redis
	plain_gdb -p "$REDIS" -ex 'gcore core' &>/dev/null || skip "gdb may not attach here"
	assert_agrees_with_gdb "$(command -v redis-server)" core
	assert_regex "$(pi-stack -w "tid=$REDIS" core | pi-sym -H -o stack)" '^_start;.*;main;aeMain;'
}
