/*
 * An repoll instance. The program's descriptor is a kernel epoll set that holds the ordinary
 * descriptors, with the program's own data, and one entry for an inner set of the rsockets'.
 *
 * A socket is hot or cold. A cold one is armed and costs nothing until its descriptor or its
 * watcher heats it. A hot one is not armed; each wait looks at it, with no system call, until it
 * has been idle for a while or a thread wants to sleep. While any is hot and a thread sleeps, the
 * bell is rung.
 *
 * The order of locks is `scan`, a socket's, `lock`.
 */
#ifndef VB_LIBRDMACM_RSOCKET_EPOLL_H
#define VB_LIBRDMACM_RSOCKET_EPOLL_H

#include "librdmacm/rsocket/socket.h"

/* The data of that entry. It is no address, and unlike a program's numbers. */
#define RS_EPOLL_COOKIE 0x9d5c72736f636b65ULL

struct rs_epoll_item {
	struct rs_epoll *epoll;
	int fd;

	/* Under the socket's lock. */
	struct rs_watcher watcher;
	struct epoll_event asked;
	/* There has been an edge since the last report; EPOLLONESHOT has fired. */
	bool edge, spent;

	/* Under `lock`. `sock` is held, or NULL once the item is on the list of the gone. */
	struct rs_socket *sock;
	struct vb_list link;

	/* Under `scan`. */
	unsigned idle_looks;
	uint64_t idle_since;
};

struct rs_epoll {
	int fd;
	/* rclose() has left `fd` to the last reference, since a wait may be using it. */
	bool owns_fd;
	_Atomic unsigned references;
	_Atomic bool closed;
	/* It is waited for from outside, which is like a thread that always sleeps. */
	_Atomic bool exposed;
	/* Which kind goes first. It changes whenever a wait has no room for all. */
	_Atomic bool sockets_first;

	/* Held to look at items, or to add or free one. */
	pthread_mutex_t scan;
	/* The inner set and an eventfd in it; -1 until a socket is added. */
	int inner, bell;

	pthread_mutex_t lock;
	/* By descriptor. */
	struct rs_epoll_item **items;
	size_t capacity;
	struct vb_list hot, gone;
	unsigned hot_count, sleepers;
	bool rung;
};

/* epoll_table.c */

/* The instance of that number, held; or NULL. */
struct rs_epoll *rs_epoll_get(int fd);
/* Says why that was NULL, and returns the errno. */
int rs_epoll_explain_missing(const char *call, int fd);
void rs_epoll_put(struct rs_epoll *epoll);

/* epoll_items.c. The first three need `lock`, and the last `scan`. */

void rs_epoll_heat(struct rs_epoll_item *item);
void rs_epoll_cool(struct rs_epoll_item *item);
/* Rings the bell if someone could miss a hot socket or the close, and otherwise stills it. */
void rs_epoll_set_bell(struct rs_epoll *epoll);
void rs_epoll_remove_all(struct rs_epoll *epoll);

/* epoll_wait.c */

/* If `fd` is an instance, makes the kernel find it readable whenever a wait may have events. */
void rs_epoll_expose(int fd);

#endif
