/* Becoming another user. */
#pragma once

#include <sys/types.h>

#include <pi/base/alloc.h>

/* What a login as some user would have. */
struct login {
	uid_t uid;
	gid_t gid;
	char *name, *home;
	VEC(gid_t) groups;
};

/* Fills in @login, which is kept for good. Returns false if no user has @uid. */
bool login_find(uid_t uid, struct login *login);
/* Takes on its ids and its variables of the environment. Returns 0 or a negative errno. */
int login_become(const struct login *login);
