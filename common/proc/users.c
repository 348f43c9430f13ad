#include <pwd.h>

#include <pi/hash.h>
#include <pi/number.h>
#include <pi/proc.h>

/* The user database may be across a network, so misses are remembered too. */
const char *user_name(uid_t uid)
{
	static struct idmap names;
	const char *known = idmap_get(&names, uid);
	const struct passwd *entry;
	struct buf name = { 0 };

	if (known)
		return known;
	entry = getpwuid(uid);
	if (entry)
		buf_add_text(&name, entry->pw_name);
	else
		put_uint(&name, uid);
	buf_text(&name);
	idmap_put(&names, uid, name.data);
	return name.data;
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
