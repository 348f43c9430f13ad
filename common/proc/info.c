#include <elf.h>
#include <errno.h>
#include <limits.h>

#include <pi/base/number.h>
#include <pi/base/secrets.h>
#include <pi/base/signal-name.h>
#include <pi/proc/info.h>

const char *const info_section_names[] = { "env", "auxv", "signals", "limits", "ns", "caps", NULL };

struct fact_builder {
	struct process *task;
	const struct info_sink *sink;
	struct buf key, value;
};

/* Passes on the value that has been built, under @name and any key that has been built. */
static void give(struct fact_builder *facts, const char *name)
{
	buf_add_text(&facts->key, name);
	facts->sink->take(buf_str(&facts->key), buf_str(&facts->value), facts->sink->context);
	facts->key.len = facts->value.len = 0;
}

static int read_env(struct fact_builder *facts)
{
	for (struct str rest = process_text(facts->task, PROC_ENVIRON); rest.len;) {
		struct str value = str_cut(&rest, '\0'), name = str_cut(&value, '=');

		/* A program that sets its title clears this area. */
		if (!name.len && !value.len)
			continue;
		if (facts->sink->reveals)
			buf_add(&facts->value, value);
		else if (value.len && is_secret_name(name))
			buf_add_text(&facts->value, SECRET_MASK);
		else
			buf_add_redacted(&facts->value, value);
		buf_add(&facts->key, name);
		give(facts, "");
	}
	return facts->task->errors[PROC_ENVIRON];
}

static void put_string_at(struct buf *out, struct process *task, uint64_t address)
{
	struct buf bytes = { 0 };
	struct str rest;

	process_read_memory(task, address, PATH_MAX, &bytes);
	rest = buf_str(&bytes);
	if (str_has(rest, '\0'))
		buf_add(out, str_cut(&rest, '\0'));
	buf_free(&bytes);
}

static void give_auxv_entry(struct fact_builder *facts, uint64_t type, uint64_t value)
{
	enum form { AS_HEX, AS_DECIMAL, AS_STRING };
	static const struct {
		const char *name;
		enum form form;
	} types[] = {
#define AUXV(name, form) [name] = { #name, form }
		AUXV(AT_EXECFD, AS_DECIMAL),
		AUXV(AT_PHDR, AS_HEX),
		AUXV(AT_PHENT, AS_DECIMAL),
		AUXV(AT_PHNUM, AS_DECIMAL),
		AUXV(AT_PAGESZ, AS_DECIMAL),
		AUXV(AT_BASE, AS_HEX),
		AUXV(AT_FLAGS, AS_HEX),
		AUXV(AT_ENTRY, AS_HEX),
		AUXV(AT_UID, AS_DECIMAL),
		AUXV(AT_EUID, AS_DECIMAL),
		AUXV(AT_GID, AS_DECIMAL),
		AUXV(AT_EGID, AS_DECIMAL),
		AUXV(AT_PLATFORM, AS_STRING),
		AUXV(AT_HWCAP, AS_HEX),
		AUXV(AT_CLKTCK, AS_DECIMAL),
		AUXV(AT_SECURE, AS_DECIMAL),
		AUXV(AT_BASE_PLATFORM, AS_STRING),
		AUXV(AT_RANDOM, AS_HEX),
		AUXV(AT_HWCAP2, AS_HEX),
		AUXV(AT_EXECFN, AS_STRING),
		AUXV(AT_SYSINFO, AS_HEX),
		AUXV(AT_SYSINFO_EHDR, AS_HEX),
#undef AUXV
		[27] = { "AT_RSEQ_FEATURE_SIZE", AS_DECIMAL },
		[28] = { "AT_RSEQ_ALIGN", AS_DECIMAL },
		[29] = { "AT_HWCAP3", AS_HEX },
		[30] = { "AT_HWCAP4", AS_HEX },
		[51] = { "AT_MINSIGSTKSZ", AS_DECIMAL },
	};
	bool is_known = type < ARRAY_SIZE(types) && types[type].name;
	enum form form = is_known ? types[type].form : AS_HEX;

	if (form == AS_STRING)
		put_string_at(&facts->value, facts->task, value);
	else
		(form == AS_DECIMAL ? put_uint : put_hex)(&facts->value, value);
	if (!is_known)
		put_uint(&facts->key, type);
	give(facts, is_known ? types[type].name : "");
}

static int read_auxv(struct fact_builder *facts)
{
	struct str rest = process_text(facts->task, PROC_AUXV);
	const struct arch *arch;
	size_t word;

	process_arch(facts->task, &arch);
	word = arch->word_size;
	for (; rest.len >= 2 * word; rest = str_skip(rest, 2 * word)) {
		uint64_t type = 0, value = 0;

		memcpy(&type, rest.ptr, word);
		memcpy(&value, rest.ptr + word, word);
		if (type == AT_NULL)
			break;
		give_auxv_entry(facts, type, value);
	}
	return facts->task->errors[PROC_AUXV];
}

/* The members of the union of sets in the status file, by name. @keys is separated by spaces. */
static void give_set(struct fact_builder *facts, const char *name, const char *keys,
		     void (*put_member)(struct buf *, int))
{
	uint64_t all = 0, mask;

	for (struct str rest = str_from(keys), value; rest.len;) {
		char key[16];

		str_copy(key, sizeof(key), str_word(&rest));
		if (!process_status(facts->task, key, &value) || !parse_hex(value, &mask))
			return;
		all |= mask;
	}
	for (; all; all &= all - 1) {
		buf_fill(&facts->value, ' ', facts->value.len != 0);
		put_member(&facts->value, __builtin_ctzll(all));
	}
	give(facts, name);
}

static void put_signal_bit(struct buf *out, int bit)
{
	put_signal(out, bit + 1);
}

static int read_signals(struct fact_builder *facts)
{
	bool is_thread = facts->task->is_thread;

	give_set(facts, "pending", is_thread ? "SigPnd" : "ShdPnd SigPnd", put_signal_bit);
	give_set(facts, "blocked", "SigBlk", put_signal_bit);
	if (!is_thread) {
		give_set(facts, "ignored", "SigIgn", put_signal_bit);
		give_set(facts, "caught", "SigCgt", put_signal_bit);
	}
	return facts->task->errors[PROC_STATUS];
}

static int read_limits(struct fact_builder *facts)
{
	/* As prlimit(1) names them, in the order of their numbers, which is that of the lines. */
	static const char *const names[] = { "cpu",	 "fsize", "data",   "stack",
					     "core",	 "rss",	  "nproc",  "nofile",
					     "memlock",	 "as",	  "locks",  "sigpending",
					     "msgqueue", "nice",  "rtprio", "rttime" };
	enum { TITLE_WIDTH = 25 };
	struct str rest = process_text(facts->task, PROC_LIMITS);

	str_cut(&rest, '\n');
	for (size_t i = 0; i < ARRAY_SIZE(names) && rest.len > TITLE_WIDTH; i++) {
		struct str line;

		rest = str_skip(rest, TITLE_WIDTH);
		line = str_cut(&rest, '\n');
		for (int is_hard = 0; is_hard < 2; is_hard++) {
			buf_add_text(&facts->key, names[i]);
			buf_add(&facts->value, str_word(&line));
			give(facts, is_hard ? "_hard" : "_soft");
		}
	}
	return facts->task->errors[PROC_LIMITS];
}

static int read_namespaces(struct fact_builder *facts)
{
	static const char *const kinds[] = { "cgroup", "ipc",
					     "mnt",    "net",
					     "pid",    "pid_for_children",
					     "time",   "time_for_children",
					     "user",   "uts" };
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		uint64_t id;
		int failure = process_namespace(facts->task, kinds[i], &id);

		if (failure) {
			err = failure == -ENOENT ? err : failure;
			continue;
		}
		put_uint(&facts->value, id);
		give(facts, kinds[i]);
	}
	return err;
}

static void put_capability(struct buf *out, int bit)
{
	static const char *const names[] = {
		"chown",
		"dac_override",
		"dac_read_search",
		"fowner",
		"fsetid",
		"kill",
		"setgid",
		"setuid",
		"setpcap",
		"linux_immutable",
		"net_bind_service",
		"net_broadcast",
		"net_admin",
		"net_raw",
		"ipc_lock",
		"ipc_owner",
		"sys_module",
		"sys_rawio",
		"sys_chroot",
		"sys_ptrace",
		"sys_pacct",
		"sys_admin",
		"sys_boot",
		"sys_nice",
		"sys_resource",
		"sys_time",
		"sys_tty_config",
		"mknod",
		"lease",
		"audit_write",
		"audit_control",
		"setfcap",
		"mac_override",
		"mac_admin",
		"syslog",
		"wake_alarm",
		"block_suspend",
		"audit_read",
		"perfmon",
		"bpf",
		"checkpoint_restore",
	};

	buf_add(out, STR("cap_"));
	put_name_or_number(out, names, ARRAY_SIZE(names), bit);
}

static int read_capabilities(struct fact_builder *facts)
{
	static const char *const seccomp_modes[] = { "off", "strict", "filter" };
	uint64_t number;

	give_set(facts, "effective", "CapEff", put_capability);
	give_set(facts, "permitted", "CapPrm", put_capability);
	give_set(facts, "inheritable", "CapInh", put_capability);
	give_set(facts, "ambient", "CapAmb", put_capability);
	give_set(facts, "bounding", "CapBnd", put_capability);
	if (process_number(facts->task, PROC_STATUS, "NoNewPrivs", 0, &number)) {
		put_uint(&facts->value, number);
		give(facts, "no_new_privs");
	}
	if (process_number(facts->task, PROC_STATUS, "Seccomp", 0, &number)) {
		put_name_or_number(&facts->value, seccomp_modes, ARRAY_SIZE(seccomp_modes), number);
		give(facts, "seccomp");
	}
	return facts->task->errors[PROC_STATUS];
}

int info_read(struct process *task, enum info_section section, const struct info_sink *sink)
{
	static int (*const readers[INFO_SECTIONS])(struct fact_builder *) = {
		[INFO_ENV] = read_env,	       [INFO_AUXV] = read_auxv,
		[INFO_SIGNALS] = read_signals, [INFO_LIMITS] = read_limits,
		[INFO_NS] = read_namespaces,   [INFO_CAPS] = read_capabilities,
	};
	struct fact_builder facts = { .task = task, .sink = sink };
	int err = readers[section](&facts);

	buf_free(&facts.key);
	buf_free(&facts.value);
	return err;
}
