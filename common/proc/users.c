#include <grp.h>
#include <pwd.h>

#include <pi/hash.h>
#include <pi/number.h>
#include <pi/proc.h>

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
	const struct passwd *entry = known ? NULL : getpwuid(uid);

	return known ? known : remember(&names, uid, entry ? entry->pw_name : NULL);
}

const char *group_name(gid_t gid)
{
	static struct idmap names;
	const char *known = idmap_get(&names, gid);
	const struct group *entry = known ? NULL : getgrgid(gid);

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
	entry = getpwnam(name);
	free(name);
	if (entry)
		*uid = entry->pw_uid;
	return entry;
}
