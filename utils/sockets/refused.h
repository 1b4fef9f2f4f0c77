/*
 * Sockets that returned to TCP while the kernel had no epoll watch to spare. Each call on their
 * instance tries again, and a wait fails rather than miss their events.
 */
#ifndef VB_UTILS_SOCKETS_REFUSED_H
#define VB_UTILS_SOCKETS_REFUSED_H

#include "utils/sockets/table.h"

/* Adds the socket to the kernel's instance, now or later. */
void refused_add(int epoll, int fd, struct epoll_event interest);

static inline bool refused_any(int epoll)
{
	return table_slot(epoll) && table_slots[epoll].has_refused;
}

/* 0, or why some are still left out. */
int refused_retry(int epoll);
/* Stops trying for one. False if it was not waiting for that instance. */
bool refused_drop(int epoll, int fd);
/* The descriptor, a socket or an instance, is closing. */
void refused_forget(int fd);

#endif
