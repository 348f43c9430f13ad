/* What to say of a column that a table does not have. */
#include <pi/base/diag.h>
#include <pi/table/column.h>

/* What ps and top call our columns. */
static const char *const foreign_names[COL_DYNAMIC] = {
	[COL_CPU_PERCENT] = "%cpu pcpu c cp",
	[COL_MEM_PERCENT] = "%mem pmem",
	[COL_ARGS] = "cmd command cmdline",
	[COL_COMM] = "ucmd ucomm fname",
	[COL_ELAPSED] = "etime etimes",
	[COL_STARTED] = "start lstart stime start_time",
	[COL_CPU_TIME] = "cputime cputimes times time+",
	[COL_STATE] = "stat s",
	[COL_THREADS] = "nlwp thcount",
	[COL_TID] = "lwp spid",
	[COL_PGID] = "pgrp",
	[COL_SESSION] = "sid sess",
	[COL_USER] = "euser uname",
	[COL_UID] = "euid",
	[COL_TTY] = "tt tname",
	[COL_NICE] = "ni",
	[COL_PRIORITY] = "pri pr",
	[COL_POLICY] = "cls class",
	[COL_CPU] = "psr",
	[COL_RSS] = "rsz rssize res",
	[COL_VSZ] = "vsize virt",
	[COL_MINOR_FAULTS] = "min_flt minflt",
	[COL_MAJOR_FAULTS] = "maj_flt majflt",
};

static enum column_id by_foreign_name(struct str name)
{
	for (enum column_id id = COL_NONE + 1; id < COL_DYNAMIC; id++)
		for (struct str rest = str_from(foreign_names[id]), word;
		     (word = str_word(&rest)).len;)
			if (word.len == name.len && !strncasecmp(word.ptr, name.ptr, name.len))
				return id;
	return COL_NONE;
}

static bool is_of_interval(enum column_id id)
{
	return id >= COL_CPU_PERCENT && id <= COL_WRITE_CHAR_RATE;
}

/* Returns false if we have no other spelling of it. */
static bool suggest(const struct columns *columns, const char *flag, struct str name)
{
	struct str bare = name;
	bool hides_header = str_strip_suffix(&bare, "=");
	enum column_id id = column_lookup(bare) ? column_lookup(bare) : by_foreign_name(bare);
	const char *ours = column_by_id(id).name;

	if (!id)
		return false;
	if (columns_find_id(columns, id) >= 0)
		diag_error("%s: no column '%.*s'; ours is %s%s", flag, STR_ARG(name), ours,
			   hides_header ? ", and -H leaves out the header" : "");
	else if (is_of_interval(id) && columns_find_id(columns, COL_CPU_PERCENT) < 0)
		diag_error(
			"%s: no column '%.*s'; %s is of an interval, so give pi-ps -i 1 or --top 10",
			flag, STR_ARG(name), ours);
	else
		return false;
	return true;
}

void columns_complain(const struct columns *columns, const char *flag, struct str name)
{
	struct buf names = { 0 };

	if (suggest(columns, flag, str_trim(name)))
		return;
	vec_foreach(column, columns)
		buf_printf(&names, " %s", column->name);
	diag_error("%s: no column '%.*s'; the columns are%s", flag, STR_ARG(name),
		   buf_text(&names));
	buf_free(&names);
}
