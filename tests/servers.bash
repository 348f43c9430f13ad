# Starts Debian's nginx, redis and PostgreSQL, for the tests (with the tag "extra") and the benchmarks.
#
# Each server keeps its files in a new folder of the current directory, which has the server's name.
# It listens on a free port of 127.0.0.1 and on a unix socket in that folder. A start_ function
# returns when the server answers, and sets PID and PORT. The server ends with the test.
# shellcheck disable=SC2034 # for the callers

# serve FOLDER RUN IS_READY [ARGUMENT...]: runs the function RUN in the background until IS_READY
# succeeds. A server that finds its port taken is started again on another. IS_READY must not use
# the port, where another test's server may answer.
serve() {
	local deadline=$((SECONDS + 60))
	while ((SECONDS < deadline)); do
		# These ports are below those that the kernel gives to clients.
		PORT=$((10000 + SRANDOM % 20000))
		"$2" "${@:4}" </dev/null >"$1/stderr" 2>&1 3>&- &
		PID=$!
		STARTED+=("$PID")
		while ((SECONDS < deadline)) && kill -0 "$PID" 2>/dev/null; do
			! "$3" &>/dev/null || return 0
			sleep 0.02
		done
		grep -q 'Address already in use' "$1/stderr" || break
	done
	echo "$1 never became ready: $(<"$1/stderr")" >&2
	return 1
}

# Under root, nginx's workers and PostgreSQL run as nobody, who must be able to reach the folder.
make_server_folder() {
	mkdir "$1"
	chmod o+x . ${BATS_RUN_TMPDIR:+"$BATS_RUN_TMPDIR"}
}

run_nginx() {
	cat >nginx/nginx.conf <<-END
		daemon off;
		worker_processes 2;
		pid nginx.pid;
		error_log error.log;
		events {}
		http {
			access_log access.log;
			$(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
			server {
				listen 127.0.0.1:$PORT;
				listen unix:$NGINX_SOCKET;
				root html;
				$*
			}
		}
	END
	exec nginx -p "$PWD/nginx/" -c nginx.conf -e stderr
}

# One worker can answer before the other has started.
nginx_is_ready() {
	local worker workers
	read -ra workers <<<"$(<"/proc/$PID/task/$PID/children")"
	((${#workers[@]} == 2)) || return
	for worker in "${workers[@]}"; do
		grep -q 'worker process' "/proc/$worker/cmdline" || return
	done
	ask_nginx / --fail
}

# start_nginx [DIRECTIVES]: a master and two workers, which serve nginx/html and write
# nginx/access.log and nginx/error.log. The directives go in the server block.
start_nginx() {
	make_server_folder nginx
	mkdir nginx/html
	echo hello >nginx/html/index.html
	NGINX_SOCKET=$PWD/nginx/socket
	serve nginx run_nginx nginx_is_ready "$@" || return
	NGINX=$PID NGINX_PORT=$PORT
}

# ask_nginx PATH [CURL-FLAG...]
ask_nginx() {
	curl -sS --noproxy '*' --unix-socket "$NGINX_SOCKET" "${@:2}" "http://localhost$1"
}

run_redis() {
	exec redis-server --bind 127.0.0.1 --port "$PORT" --unixsocket "$REDIS_SOCKET" --dir redis \
		--save '' --enable-debug-command yes "$@"
}

redis_is_ready() {
	[[ $(ask_redis ping) == PONG ]]
}

# start_redis [FLAG...]: its log is redis/stderr.
start_redis() {
	make_server_folder redis
	REDIS_SOCKET=$PWD/redis/socket
	serve redis run_redis redis_is_ready "$@" || return
	REDIS=$PID REDIS_PORT=$PORT
}

# ask_redis WORD...
ask_redis() {
	redis-cli -s "$REDIS_SOCKET" "$@"
}

run_postgres() {
	exec "${AS_POSTGRES[@]}" "$POSTGRES_BIN/postgres" -D postgres/data -h 127.0.0.1 -p "$PORT" \
		-k "$POSTGRES_FOLDER" -F -c dynamic_shared_memory_type=mmap "$@"
}

postgres_is_ready() {
	grep -q '^ready' postgres/data/postmaster.pid
}

# initdb wants a name for its uid, so nss_wrapper gives it a passwd file that has one.
make_postgres_data() {
	echo "postgres:x:$(stat -c %u:%g postgres)::/:/bin/sh" >postgres/passwd
	"${AS_POSTGRES[@]}" env LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD="$POSTGRES_FOLDER/passwd" \
		NSS_WRAPPER_GROUP=/etc/group "$POSTGRES_BIN/initdb" --no-sync --no-locale --wal-segsize=1 \
		--auth=trust postgres/data >/dev/null
}

# start_postgres [FLAG...]: its files are in postgres/data, and its log is postgres/stderr. It takes
# a second or two. POSTGRES_BIN is the folder of its programs, such as pgbench.
start_postgres() {
	POSTGRES_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
	POSTGRES_FOLDER=$PWD/postgres
	AS_POSTGRES=()
	make_server_folder postgres
	if ((EUID == 0)); then
		AS_POSTGRES=(setpriv --reuid=65534 --regid=65534 --clear-groups)
		chown 65534:65534 postgres
	fi
	make_postgres_data || return
	serve postgres run_postgres postgres_is_ready "$@" || return
	POSTGRES=$PID POSTGRES_PORT=$PORT
	# A killed server would leave its System V segment behind. Now that goes with its last user.
	ipcrm -m "$(awk 'NR == 7 { print $2 }' postgres/data/postmaster.pid)"
}

# ask_postgres [PSQL-FLAG...], as in: ask_postgres -c 'SELECT 1'. It prints bare values.
ask_postgres() {
	"$POSTGRES_BIN/psql" -XqAt -v ON_ERROR_STOP=1 -h "$POSTGRES_FOLDER" -p "$POSTGRES_PORT" -U postgres "$@"
}
