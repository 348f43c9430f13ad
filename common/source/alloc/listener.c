/* The socket at which programs hand us their channels. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <pi/base/diag.h>

#include "internal.h"

/* The kernel lets a user have only about so many descriptors in flight. */
enum { CALLERS_MAX = 1000 };

bool listener_open(struct listener *listener, uint64_t settings[static SETTINGS])
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), length;
	uint64_t random[2] = { 0 };
	bool is_random = getrandom(random, sizeof(random), 0) == sizeof(random);

	*listener = (struct listener){ .socket = { fd, POLLIN, 0 },
				       .secret = random[1],
				       .channel_size = channel_size(settings[SETTING_RING_WORDS]) };
	settings[SETTING_SOCKET] = random[0];
	settings[SETTING_SECRET] = random[1];
	length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, SOCKET_PREFIX "%016" PRIx64,
			  random[0]);
	if (fd >= 0 && is_random &&
	    !bind(fd, (struct sockaddr *)&name,
		  (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) &&
	    !listen(fd, SOMAXCONN))
		return true;
	diag_error("cannot make a socket for the command's records: %s", strerror(errno));
	return false;
}

/* Only a file in memory that cannot shrink is safe to map. Any other could raise SIGBUS. */
static void map_channel(struct arrival *arrival, int received, size_t size)
{
	int seals = fcntl(received, F_GET_SEALS);
	void *memory = MAP_FAILED;
	struct statfs filesystem;
	struct stat info;
	char path[64];

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(received, &filesystem) ||
	    filesystem.f_type != TMPFS_MAGIC || fstat(received, &info) ||
	    (size_t)info.st_size != size)
		return;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", received);
	arrival->file = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (arrival->file >= 0)
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, arrival->file, 0);
	if (memory != MAP_FAILED)
		arrival->channel = memory;
	else if (arrival->file >= 0)
		close(arrival->file);
}

/* Returns 0, -EAGAIN if the hello has yet to come, or -EPROTO if it is none of ours. */
static int receive(const struct listener *listener, int caller, struct arrival *arrival)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = { .msg_iov =
					  &(struct iovec){ &arrival->hello, sizeof(struct hello) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t length = recvmsg(caller, &message, MSG_CMSG_CLOEXEC);
	const struct cmsghdr *rights = length < 0 ? NULL : CMSG_FIRSTHDR(&message);
	struct ucred peer = { 0 };
	int received = -1;
	bool is_ours;

	if (length < 0 && errno == EAGAIN)
		return -EAGAIN;
	if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(&received, CMSG_DATA(rights), sizeof(received));
	is_ours = length == sizeof(struct hello) && arrival->hello.secret == listener->secret &&
		  !getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	arrival->pid = peer.pid;
	arrival->channel = NULL;
	if (is_ours && received >= 0)
		map_channel(arrival, received, listener->channel_size);
	if (received >= 0)
		close(received);
	return is_ours ? 0 : -EPROTO;
}

/* Closes a connection. The others keep their order, which is that of a process's programs. */
static void hang_up(struct listener *listener, size_t index)
{
	int *caller = &listener->callers.at[index];

	close(*caller);
	memmove(caller, caller + 1, (--listener->callers.len - index) * sizeof(*caller));
}

bool listener_take(struct listener *listener, struct arrival *arrival)
{
	for (size_t i = 0, tries = 0; tries < 2 * CALLERS_MAX; tries++) {
		int err;

		if (i == listener->callers.len) {
			int caller = accept4(listener->socket.fd, NULL, NULL,
					     SOCK_CLOEXEC | SOCK_NONBLOCK);

			if (caller < 0)
				break;
			vec_push(&listener->callers, caller);
		}
		err = receive(listener, listener->callers.at[i], arrival);
		if (err != -EAGAIN)
			hang_up(listener, i);
		else if (listener->callers.len > CALLERS_MAX)
			hang_up(listener, 0);
		else
			i++;
		if (!err) {
			listener->was_swamped |= ++listener->in_a_row == CALLERS_MAX;
			return true;
		}
	}
	listener->in_a_row = 0;
	return false;
}

void listener_close(struct listener *listener)
{
	vec_foreach(caller, &listener->callers)
		close(*caller);
	vec_free(&listener->callers);
	if (listener->socket.fd >= 0)
		close(listener->socket.fd);
}
