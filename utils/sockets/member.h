/*
 * A connection's place in an epoll instance. The kernel holds a silent watch for it there, so that
 * the return to TCP only changes a watch, which no shortage can refuse. All but
 * members_give_up_watches() need the connection's lock.
 */
#ifndef VB_UTILS_SOCKETS_MEMBER_H
#define VB_UTILS_SOCKETS_MEMBER_H

#include "utils/sockets/connection.h"

/* The data of an event that is not for the program. No pointer looks so. */
#define MEMBER_OWN_EVENT UINT64_C(0xd3b7e2a95c41f68d)

/* 0 or an errno. */
int member_join(struct connection *connection, int epoll);
/* Keeps the watch, since many programs add a socket again for each message. */
void member_leave(struct connection *connection);
/* Leaves, and gives up the watch. */
void member_quit(struct connection *connection);
/* From now on the kernel reports its events. */
void member_hand_back(struct connection *connection);

/* Of those that have left the instance; or of all, if it is closing. */
void members_give_up_watches(int epoll, bool closing);

#endif
