/*
 * An rsocket, and what its type must supply. One lock covers a socket. Ops run under it and never
 * wait: they give EAGAIN, and the calls wait for readiness (wait.h) and try again.
 *
 * Readiness. After rs_arm() has returned, any change either makes the socket's descriptor readable
 * or is announced to its watchers. A sleeper therefore watches, arms, and sleeps on the descriptor
 * and on its own waker. Only arming consumes what makes the descriptor readable.
 */
#ifndef VB_LIBRDMACM_RSOCKET_SOCKET_H
#define VB_LIBRDMACM_RSOCKET_SOCKET_H

#include <pthread.h>
#include <rdma/rsocket.h>
#include <stdatomic.h>

#include "common/clock.h"
#include "common/list.h"
#include "libibverbs/explain.h"
#include "libibverbs/provider_cm.h"
#include "librdmacm/rsocket/message.h"
#include "librdmacm/rsocket/options.h"

struct rs_socket;

/* An op returns 0 or an errno, which it has explained unless it is EAGAIN. */
struct rs_ops {
	/* Addresses have the length that their family needs. Only connect() sees AF_UNSPEC. */
	int (*bind)(struct rs_socket *sock, const union vb_cm_address *address);
	/* Only streams have these two. */
	int (*listen)(struct rs_socket *sock, int backlog);
	int (*accept)(struct rs_socket *sock, int *fd, union vb_cm_address *peer);
	/* With EINPROGRESS, the outcome is POLLOUT, or POLLERR and `error`. */
	int (*connect)(struct rs_socket *sock, const union vb_cm_address *address);
	int (*name)(struct rs_socket *sock, bool of_peer, union vb_cm_address *address);
	int (*shutdown)(struct rs_socket *sock, int how);

	/* These advance `message`. After EAGAIN they are called again with what is left of it. */
	int (*send)(struct rs_socket *sock, struct rs_message *message);
	int (*receive)(struct rs_socket *sock, struct rs_message *message);

	/* Takes completions, and returns all the POLL* events that hold. It is called in spins. */
	short (*events)(struct rs_socket *sock);
	/* Empties the descriptors given to rs_sleep_on(), and asks for the next notification. */
	void (*arm)(struct rs_socket *sock);

	/* Optional. Follows a change of `options`, which is undone if this fails. */
	int (*option_changed)(struct rs_socket *sock, int level, int name);
	/* Optional. The program has closed it. It may drop the lock to wait. */
	void (*close)(struct rs_socket *sock);
	/* With the last reference, and without the lock. Frees the socket's memory too. */
	void (*destroy)(struct rs_socket *sock);
};

struct rs_watcher {
	struct vb_list link;
	/*
	 * Called under the socket's lock, in any thread, with the events that have just had an
	 * edge. POLLNVAL means that the socket was closed. It may remove itself, but no other.
	 */
	void (*changed)(struct rs_watcher *watcher, short events);
};

struct rs_socket {
	const struct rs_ops *ops;
	/* The program's name for it: an epoll instance, which is open until the last reference. */
	int fd;
	int domain, type;
	_Atomic unsigned references;

	pthread_mutex_t lock;
	/* Threads that wait for the lock. One that spins makes way for them. */
	_Atomic unsigned contenders;
	/* Of the thread that holds the lock. */
	const char *call;
	int cancel_state;

	bool closed, nonblocking, listening;
	/* SO_ERROR. */
	int error;
	struct vb_list watchers;
	struct rs_options options;
};

/* Explains a failure of the call that holds the socket's lock. */
#define rs_fail(sock, error, format, ...)                                                          \
	vb_fail(error, "%s(rsocket %d): " format, (sock)->call, (sock)->fd, ##__VA_ARGS__)

/* table.c */

/* Fills in a zeroed socket, with one reference. After a failure there is nothing to undo. */
int rs_socket_init(struct rs_socket *sock, const struct rs_ops *ops, int domain, int type);
/* Gives the socket, and one reference, to the program. */
void rs_publish(struct rs_socket *sock);
/* Takes them back. Without a socket, `inherited` says that the number was one before a fork. */
struct rs_socket *rs_withdraw(int fd, bool *inherited);
/* The socket of that number, held; or NULL for any other descriptor. Sets no errno. */
struct rs_socket *rs_get(int fd);
/* The same for the lowest number from `fd` on that has one. */
struct rs_socket *rs_get_next(int fd);
void rs_hold(struct rs_socket *sock);
/* False if the socket is being destroyed. */
bool rs_try_hold(struct rs_socket *sock);
/* Needs the socket's lock not to be held. */
void rs_put(struct rs_socket *sock);

/* Cancellation is off under the lock. */
void rs_lock(struct rs_socket *sock, const char *call);
void rs_unlock(struct rs_socket *sock);
/* Whether this thread has any socket's lock, as it may in a signal's handler. */
bool rs_locked_here(void);
/* Begins a public call: returns the socket held and locked, or NULL with errno. */
struct rs_socket *rs_enter(int fd, const char *call);
/* Ends one, and turns `error` into 0, or -1 with errno. */
int rs_leave(struct rs_socket *sock, int error);

/* ready.c. All of these need the lock. */

/* For types: makes the socket's descriptor readable while `fd` is. */
int rs_sleep_on(struct rs_socket *sock, int fd);
void rs_stop_sleeping_on(struct rs_socket *sock, int fd);
/* For types: more data, more room or a new state has come, whichever call found it. */
void rs_announce(struct rs_socket *sock, short events);

/* The POLL* events that hold, without the aliases such as POLLRDNORM. POLLNVAL once closed. */
short rs_events(struct rs_socket *sock);
/* The same, after arming. It costs system calls, so it comes only before a sleep. */
short rs_arm(struct rs_socket *sock);
/* The watcher's owner keeps a reference. Removing one twice is harmless. */
void rs_watch(struct rs_socket *sock, struct rs_watcher *watcher);
void rs_unwatch(struct rs_watcher *watcher);

/* The types. Each returns a socket that has been through rs_socket_init(). */

int rs_stream_create(int domain, struct rs_socket **sock);
int rs_datagram_create(int domain, struct rs_socket **sock);

/* For rclose(): closes `fd` and returns true if repoll_create() made it. */
bool rs_epoll_close(int fd);

#endif
