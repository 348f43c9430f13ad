/* What we use of later versions of glibc, for 2.31. */
#pragma once

#include <elf.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif
#ifndef IPPROTO_MPTCP
#define IPPROTO_MPTCP 262
#endif
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef SYS_openat2
#define SYS_openat2 __NR_openat2
#endif

#if !__GLIBC_PREREQ(2, 34)
#include <bsd/unistd.h> /* closefrom() */
#endif

#if !__GLIBC_PREREQ(2, 32)
/* These two are libiberty's. They make up a name with a space in it for a number that has none. */
const char *strerrno(int error);
const char *strsigno(int number);

static inline const char *strerrorname_np(int error)
{
	const char *name = strerrno(error);

	return name && !strchr(name, ' ') ? name : NULL;
}

static inline const char *sigabbrev_np(int number)
{
	const char *name = strsigno(number);

	return name && !strchr(name, ' ') ? name + strlen("SIG") : NULL;
}
#endif
