#include <ctype.h>
#include <signal.h>
#include <sys/param.h>

#include <pi/base/errno-name.h>
#include <pi/base/signal-name.h>
#include <pi/table/values.h>

/* Where a column has several sets, the first one whose companion is in the table applies. */
static const struct value_set {
	enum column_id column, companion;
	const char *words;
} sets[] = {
	{ COL_STATE, COL_LOCAL_PORT,
	  "LISTEN ESTABLISHED UNCONNECTED PENDING SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT "
	  "CLOSE_WAIT LAST_ACK CLOSING" },
	{ COL_STATE, COL_NONE, "R S D T t Z I X P" },
	{ COL_POLICY, COL_NONE, "other batch idle fifo rr deadline ext" },
	{ COL_TYPE, COL_NONE,
	  "file dir char block link pipe fifo memfd eventfd epoll pidfd anon "
	  "unix tcp udp raw netlink packet socket" },
	{ COL_MODE, COL_NONE, "r w rw" },
	{ COL_USE, COL_NONE, "fd cwd root exe map opening lock" },
	{ COL_LOCK, COL_NONE,
	  "flock:write flock:read posix:write posix:read ofd:write ofd:read lease:write lease:read "
	  "lease:breaking waiting:flock:write waiting:flock:read waiting:posix:write "
	  "waiting:posix:read waiting:ofd:write waiting:ofd:read waiting:lease:write "
	  "waiting:lease:read" },
	{ COL_PROTOCOL, COL_NONE,
	  "tcp tcp6 udp udp6 raw raw6 stream dgram seqpacket route usersock sock_diag xfrm selinux "
	  "audit fib_lookup connector netfilter uevent generic rdma crypto" },
	{ COL_KIND, COL_PERMS, "exe lib file heap stack anon shm vdso vvar vsyscall kernel" },
	{ COL_PERMS, COL_NONE,
	  "---p r--p rw-p r-xp rwxp -w-p --xp -wxp ---s r--s rw-s r-xs rwxs -w-s --xs -wxs" },
	{ COL_PAGES, COL_NONE, "resident swapped" },
	{ COL_ACTION, COL_NONE, "exec exit fork rename signal open exec-error" },
	{ COL_SECTION, COL_PID, "env auxv signals limits ns caps" },
	{ COL_OP, COL_CALLS, "read write" },
	{ COL_OP, COL_NONE, "load store prefetch fetch" },
	{ COL_LEVEL, COL_NONE,
	  "L1 LFB L2 L2-buffer L3 L4 peer-cache memory-cache RAM PMEM CXL IO uncached remote-cache "
	  "remote-RAM remote-PMEM remote-CXL L1-miss L2-miss L3-miss L4-miss" },
	{ COL_TLB, COL_NONE, "L1 L2 hit miss" },
	{ COL_SNOOP, COL_NONE, "none hit miss hitm forward peer" },
};

/* What ps, lsof, ss and people call our values. Each line has ours first. */
static const char *const synonyms[] = {
	"R running runnable",
	"S sleeping sleep",
	"D uninterruptible disk blocked",
	"T stopped",
	"Z zombie defunct",
	"I idle",
	"UNCONNECTED unconn close closed",
	"ESTABLISHED connected",
	"file reg regular",
	"char chr",
	"block blk",
	"anon a_inode",
	"tcp ipv4 ipv6",
	"rw u",
	"other ts normal sched_other",
	"fifo ff",
	"load read",
	"store write",
	"RAM dram memory",
	"1 yes true",
	"0 no false",
};

static void put_signals(struct buf *words)
{
	for (int number = 1; number <= SIGRTMAX; number++) {
		put_signal(words, number);
		buf_add_char(words, ' ');
	}
}

bool values_of(struct buf *words, const struct column *column, const struct columns *columns)
{
	enum column_id id = column_lookup(str_from(column->name));
	bool is_of_input = column->id >= COL_DYNAMIC;
	size_t start = words->len;

	if (column->type == TYPE_BOOL)
		buf_add_text(words, "0 1 ");
	for (int error = 1; id == COL_ERROR && error <= ERRNO_NAMED_MAX; error++)
		if (errno_name(error))
			buf_printf(words, "%s ", errno_name(error));
	for (const struct value_set *set = sets; set < sets + ARRAY_SIZE(sets); set++) {
		bool applies = words->len == start &&
			       (!set->companion || columns_find_id(columns, set->companion) >= 0);

		if (set->column == id && (applies || is_of_input))
			buf_printf(words, "%s ", set->words);
	}
	if (id == COL_SIGNAL && (is_of_input || columns_find_id(columns, COL_HELD) >= 0))
		put_signals(words);
	return words->len > start;
}

bool values_include_numbers(const struct column *column)
{
	enum column_id id = column_lookup(str_from(column->name));

	return id == COL_POLICY || id == COL_PROTOCOL || id == COL_ERROR;
}

/* How many characters must be added, removed or replaced to make @a into @b, in any case. */
static size_t edit_distance(struct str a, struct str b)
{
	size_t costs[32];

	if (b.len >= ARRAY_SIZE(costs))
		return SIZE_MAX;
	for (size_t j = 0; j <= b.len; j++)
		costs[j] = j;
	for (size_t i = 0; i < a.len; i++) {
		size_t diagonal = costs[0]++;

		for (size_t j = 0; j < b.len; j++) {
			size_t replaced = diagonal + (tolower((uint8_t)a.ptr[i]) !=
						      tolower((uint8_t)b.ptr[j]));

			diagonal = costs[j + 1];
			costs[j + 1] = MIN(replaced, MIN(costs[j], costs[j + 1]) + 1);
		}
	}
	return costs[b.len];
}

static bool is_synonym(struct str ours, struct str word)
{
	if (str_starts(ours, "SIG") && !edit_distance(str_skip(ours, strlen("SIG")), word))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		struct str line = str_from(synonyms[i]);

		if (!str_equal(str_word(&line), ours))
			continue;
		for (struct str other; (other = str_word(&line)).len;)
			if (!edit_distance(other, word))
				return true;
	}
	return false;
}

enum likeness { UNLIKE, ONE_STARTS_OTHER, MISTYPED, SYNONYM, OTHER_CASE, SAME };

static enum likeness likeness(struct str ours, struct str word)
{
	enum { TELLING_LENGTH = 3 };
	size_t distance = edit_distance(ours, word), shorter = MIN(ours.len, word.len);

	if (!distance)
		return str_equal(ours, word) ? SAME : OTHER_CASE;
	if (is_synonym(ours, word))
		return SYNONYM;
	if (shorter > TELLING_LENGTH && distance == 1)
		return MISTYPED;
	/* ps follows the letter of a state with a few more, as in "Ssl+". */
	if (ours.len == 1 && word.len <= 4 && shorter && word.ptr[0] == ours.ptr[0])
		return ONE_STARTS_OTHER;
	return shorter >= TELLING_LENGTH && !edit_distance((struct str){ ours.ptr, shorter },
							   (struct str){ word.ptr, shorter })
		       ? ONE_STARTS_OTHER
		       : UNLIKE;
}

struct str values_guess(struct str words, struct str mistake)
{
	enum likeness best = UNLIKE;
	struct str guess = STR("");

	for (struct str word; (word = str_word(&words)).len;) {
		if (likeness(word, mistake) > best) {
			best = likeness(word, mistake);
			guess = word;
		}
	}
	return guess;
}
