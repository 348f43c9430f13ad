/* /proc's texts. The input is every file of a made-up process at once. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include <pi/proc/descriptors.h>
#include <pi/proc/info.h>
#include <pi/proc/maps.h>
#include <pi/ring/pmu.h>

#include "../../common/proc/sockets/internal.h"
#include "fuzz.h"

static struct buf out;

static void make_directory(int input)
{
	struct str names =
		STR("stat statm status cmdline environ smaps_rollup auxv cgroup io limits "
		    "syscall wchan net/unix net/tcp net/udp6 net/netlink net/packet");
	char target[32], path[64];

	mkdir("process", 0700);
	mkdir("process/net", 0700);
	snprintf(target, sizeof(target), "/proc/self/fd/%d", input);
	for (struct str name; (name = str_word(&names)).len;) {
		snprintf(path, sizeof(path), "process/%.*s", STR_ARG(name));
		unlink(path);
		if (symlink(target, path))
			abort();
	}
}

static void take_fact(struct str key, struct str value, void *context)
{
	(void)context;
	put_text(&out, key);
	put_text(&out, value);
}

static void read_sockets(struct process *process)
{
	struct sockets *sockets = sockets_new();

	table_read_unix(sockets, process);
	table_read_inet(sockets, process, SOCKET_TCP, false);
	table_read_inet(sockets, process, SOCKET_UDP, true);
	table_read_netlink(sockets, process);
	table_read_packet(sockets, process);
	for (size_t i = 0; i < sockets->fresh.len; i++) {
		put_socket_name(&out, sockets->fresh.at[i]);
		put_socket_protocol(&out, sockets->fresh.at[i]);
	}
	sockets_free(sockets);
}

static void read_process(void)
{
	int dir = open("process", O_PATH);
	struct process process = {
		.pid = getpid(), .tid = getpid(), .is_open = true, .dir = dir, .memory_dir = -1
	};
	struct str arguments;
	uint64_t bytes;
	pid_t pid;
	uid_t uid;

	if (process_stat(&process))
		proc_start_time(&process.stat);
	process_uid(&process, &uid);
	process_rss(&process, &bytes);
	process_vsz(&process, &bytes);
	process_nspid(&process, &pid);
	process_arguments(&process, &arguments);
	process_usage(&process, &(struct usage){ 0 });
	put_syscall(&out, &process);
	put_wchan(&out, &process);
	for (enum info_section section = 0; section < INFO_SECTIONS; section++)
		info_read(&process, section, &(struct info_sink){ .take = take_fact });
	read_sockets(&process);
	process_free(&process);
}

static void fuzz(struct str input)
{
	static bool is_ready;
	struct maps maps = { .wants_details = input.len & 1 };
	struct cpus cpus = { 0 };
	int fd = file_of(input);

	if (!is_ready)
		make_directory(fd);
	is_ready = true;
	maps_parse(&maps, fd);
	for (size_t i = 1; i < maps.len; i++)
		assert(maps.at[i - 1].end <= maps.at[i].start);
	maps_free(&maps);
	cgroup_parse(input);
	cpus_parse((struct str){ input.ptr, MIN(input.len, 24) }, &cpus);
	vec_free(&cpus);
	put_open_flags(&out, input);
	read_process();
	check_field(&out);
}
