/* What both links ask of a socket. None of these is a cancellation point. */
#ifndef VB_SOFT_NET_SOCKET_H
#define VB_SOFT_NET_SOCKET_H

#include <errno.h>
#include <linux/sockios.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* Returns 0 or an errno. */
static inline int net_socket_set(int fd, int level, int option, int value)
{
	return setsockopt(fd, level, option, &value, sizeof(value)) ? errno : 0;
}

/* Takes its pending error. */
static inline int net_socket_error(int fd)
{
	socklen_t size = sizeof(int);
	int error = 0;

	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) ? errno : error;
}

/* UDP's charge for packets that have not left, or the bytes that TCP has not had acknowledged. */
static inline uint32_t net_socket_backlog(int fd)
{
	int bytes = 0;

	ioctl(fd, SIOCOUTQ, &bytes);
	return (uint32_t)bytes;
}

#endif
