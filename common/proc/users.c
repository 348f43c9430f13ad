#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <pi/base/config.h>
#include <pi/base/hash.h>
#include <pi/base/number.h>
#include <pi/proc/login.h>
#include <pi/proc/proc.h>

/* By @name, or if that is NULL by @uid. A static program cannot load the name service. */
static const struct passwd *find_user(const char *name, uid_t uid)
{
	const struct passwd *entry = NULL;
	FILE *file;

	if (HAS_LOADER)
		return name ? getpwnam(name) : getpwuid(uid);
	file = fopen("/etc/passwd", "re");
	while (file && (entry = fgetpwent(file)) &&
	       (name ? strcmp(entry->pw_name, name) != 0 : entry->pw_uid != uid))
		;
	if (file)
		fclose(file);
	return entry;
}

static const struct group *find_group(gid_t gid)
{
	const struct group *entry = NULL;
	FILE *file;

	if (HAS_LOADER)
		return getgrgid(gid);
	file = fopen("/etc/group", "re");
	while (file && (entry = fgetgrent(file)) && entry->gr_gid != gid)
		;
	if (file)
		fclose(file);
	return entry;
}

void user_each_name(void (*visit)(const char *name, void *context), void *context)
{
	FILE *file = fopen("/etc/passwd", "re");

	if (!file)
		return;
	for (const struct passwd *entry; (entry = fgetpwent(file));)
		visit(entry->pw_name, context);
	fclose(file);
}

/* The database may be across a network, so misses are remembered too. */
static const char *remember(struct idmap *names, uint32_t id, const char *found)
{
	struct buf name = { 0 };

	if (found)
		buf_add_text(&name, found);
	else
		put_uint(&name, id);
	buf_text(&name);
	idmap_put(names, id, name.data);
	return name.data;
}

const char *user_name(uid_t uid)
{
	static struct idmap names;
	const char *known = idmap_get(&names, uid);
	const struct passwd *entry = known ? NULL : find_user(NULL, uid);

	return known ? known : remember(&names, uid, entry ? entry->pw_name : NULL);
}

const char *group_name(gid_t gid)
{
	static struct idmap names;
	const char *known = idmap_get(&names, gid);
	const struct group *entry = known ? NULL : find_group(gid);

	return known ? known : remember(&names, gid, entry ? entry->gr_name : NULL);
}

bool user_parse(struct str text, uid_t *uid)
{
	const struct passwd *entry;
	uint64_t number;
	char *name;

	if (parse_uint(text, &number) && number < UINT32_MAX) {
		*uid = (uid_t)number;
		return true;
	}
	name = str_dup(text);
	entry = find_user(name, 0);
	free(name);
	if (entry)
		*uid = entry->pw_uid;
	return entry;
}

/* A static program knows only the groups in /etc/group. */
static void add_listed_groups(struct login *login)
{
	FILE *file = fopen("/etc/group", "re");

	vec_push(&login->groups, login->gid);
	for (const struct group *entry; file && (entry = fgetgrent(file));)
		for (char *const *member = entry->gr_mem; *member; member++)
			if (!strcmp(*member, login->name))
				vec_push(&login->groups, entry->gr_gid);
	if (file)
		fclose(file);
}

bool login_find(uid_t uid, struct login *login)
{
	const struct passwd *entry = find_user(NULL, uid);
	int count = NGROUPS_MAX;

	if (!entry)
		return false;
	*login = (struct login){ .uid = uid,
				 .gid = entry->pw_gid,
				 .name = str_dup(str_from(entry->pw_name)),
				 .home = str_dup(str_from(entry->pw_dir)) };
	if (!HAS_LOADER) {
		add_listed_groups(login);
		return true;
	}
	vec_reserve(&login->groups, NGROUPS_MAX);
	getgrouplist(login->name, login->gid, login->groups.at, &count);
	login->groups.len = MIN(count, NGROUPS_MAX);
	return true;
}

int login_become(const struct login *login)
{
	if (setgroups(login->groups.len, login->groups.at) || setgid(login->gid) ||
	    setuid(login->uid) || setenv("HOME", login->home, 1) ||
	    setenv("USER", login->name, 1) || setenv("LOGNAME", login->name, 1))
		return -errno;
	return 0;
}
