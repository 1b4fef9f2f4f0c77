/* poll() refuses more entries than `ulimit -n`, unused ones included. So those are left out. */
#ifndef VB_UTILS_SOCKETS_DENSE_H
#define VB_UTILS_SOCKETS_DENSE_H

#include <poll.h>

/* Returns how many entries `dense` has. */
static inline nfds_t dense_pack(struct pollfd *dense, const struct pollfd *fds, nfds_t count)
{
	nfds_t length = 0;

	for (nfds_t index = 0; index < count; index++)
		if (fds[index].fd >= 0)
			dense[length++] = (struct pollfd){ fds[index].fd, fds[index].events, 0 };
	return length;
}

static inline void dense_unpack(const struct pollfd *dense, struct pollfd *fds, nfds_t count)
{
	for (nfds_t index = 0; index < count; index++)
		fds[index].revents = (short)(fds[index].fd >= 0 ? dense++->revents : 0);
}

#endif
