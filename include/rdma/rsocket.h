/*
 * Sockets over RDMA. Each call is the socket call of its name without the "r", and fails with -1
 * and errno. Its descriptor is good for these calls only. See rsocket(7).
 */
#ifndef RSOCKET_H
#define RSOCKET_H

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Connections. */

int rsocket(int domain, int type, int protocol);
int rbind(int socket, const struct sockaddr *addr, socklen_t addrlen);
int rlisten(int socket, int backlog);
int raccept(int socket, struct sockaddr *addr, socklen_t *addrlen);
int rconnect(int socket, const struct sockaddr *addr, socklen_t addrlen);
int rgetsockname(int socket, struct sockaddr *addr, socklen_t *addrlen);
int rgetpeername(int socket, struct sockaddr *addr, socklen_t *addrlen);
int rshutdown(int socket, int how);
int rclose(int socket);

/* Sending. */

ssize_t rwrite(int socket, const void *buf, size_t count);
ssize_t rwritev(int socket, const struct iovec *iov, int iovcnt);
ssize_t rsend(int socket, const void *buf, size_t len, int flags);
ssize_t rsendto(int socket, const void *buf, size_t len, int flags,
		const struct sockaddr *dest_addr, socklen_t addrlen);
ssize_t rsendmsg(int socket, const struct msghdr *msg, int flags);

/* Receiving. */

ssize_t rread(int socket, void *buf, size_t count);
ssize_t rreadv(int socket, const struct iovec *iov, int iovcnt);
ssize_t rrecv(int socket, void *buf, size_t len, int flags);
ssize_t rrecvfrom(int socket, void *buf, size_t len, int flags, struct sockaddr *src_addr,
		  socklen_t *addrlen);
ssize_t rrecvmsg(int socket, struct msghdr *msg, int flags);

/* Writing straight into memory that the peer has mapped at an offset. */

off_t riomap(int socket, void *buf, size_t len, int prot, int flags, off_t offset);
int riounmap(int socket, void *buf, size_t len);
/* Fails with (size_t)-1. */
size_t riowrite(int socket, const void *buf, size_t count, off_t offset, int flags);

/* Waiting. These take ordinary descriptors too. */

int rpoll(struct pollfd *fds, nfds_t nfds, int timeout);
int rselect(int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds,
	    struct timeval *timeout);
int repoll_create(int flags);
int repoll_ctl(int epfd, int op, int fd, struct epoll_event *event);
int repoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout);

/* Options. Those of this level are set before the socket connects or listens. */

#define SOL_RDMA 0x10000

enum {
	RDMA_SQSIZE,	/* int: entries of the send queue */
	RDMA_RQSIZE,	/* int: entries of the receive queue */
	RDMA_INLINE,	/* int: bytes that a request can hold */
	RDMA_IOMAPSIZE, /* int: mappings that the peer may offer to this socket */
	RDMA_ROUTE	/* struct ibv_path_data: the path to connect over */
};

int rgetsockopt(int socket, int level, int optname, void *optval, socklen_t *optlen);
int rsetsockopt(int socket, int level, int optname, const void *optval, socklen_t optlen);
int rfcntl(int socket, int cmd, ...);

#ifdef __cplusplus
}
#endif

#endif
