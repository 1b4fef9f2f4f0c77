/* From descriptors to sockets; and a socket's references and lock. */
#include <stdlib.h>

#include "common/descriptor.h"
#include "common/spinlock.h"
#include "libibverbs/forking.h"
#include "librdmacm/rsocket/socket.h"

#define PAGE_SLOTS 1024
#define PAGES 4096

struct slot {
	/* Held while the table's reference is being copied. */
	struct vb_spinlock lock;
	bool inherited;
	struct rs_socket *_Atomic sock;
};

/* A page is never freed. */
static struct slot *_Atomic pages[PAGES];
static __thread unsigned locks_held;

static struct slot *slot_of(int fd)
{
	struct slot *page;

	if ((unsigned)fd >= PAGES * PAGE_SLOTS)
		return NULL;
	page = atomic_load_explicit(&pages[fd / PAGE_SLOTS], memory_order_acquire);
	return page ? &page[fd % PAGE_SLOTS] : NULL;
}

/* The queues and the threads that served them are the parent's. */
static void in_child(void)
{
	for (int i = 0; i < PAGES; i++) {
		struct slot *page = pages[i];

		for (int at = 0; page && at < PAGE_SLOTS; at++) {
			page[at].inherited |= page[at].sock != NULL;
			page[at].sock = NULL;
			vb_spin_unlock(&page[at].lock);
		}
	}
}

static struct vb_fork_watcher fork_watcher = { .in_child = in_child };

static int make_slot(int fd)
{
	struct slot *page, *none = NULL;

	if (slot_of(fd))
		return 0;
	if (fd >= PAGES * PAGE_SLOTS)
		return vb_fail(EMFILE, "rsocket: descriptor %d is free, but the highest can be %d",
			       fd, PAGES * PAGE_SLOTS - 1);
	vb_watch_forks(&fork_watcher);
	page = calloc(PAGE_SLOTS, sizeof(*page));
	if (!page)
		return vb_fail(ENOMEM, "rsocket: out of memory");
	if (!atomic_compare_exchange_strong(&pages[fd / PAGE_SLOTS], &none, page))
		free(page);
	return 0;
}

int rs_socket_init(struct rs_socket *sock, const struct rs_ops *ops, int domain, int type)
{
	int error;

	sock->fd = vb_fd_keep(epoll_create1(EPOLL_CLOEXEC));
	if (sock->fd < 0)
		return vb_fail(errno, "rsocket: cannot open a descriptor: %m");
	error = make_slot(sock->fd);
	if (error) {
		vb_fd_close(&sock->fd);
		return error;
	}
	sock->ops = ops;
	sock->domain = domain;
	sock->type = type;
	sock->references = 1;
	sock->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	sock->call = "rsocket";
	vb_list_init(&sock->watchers);
	rs_options_init(&sock->options);
	return 0;
}

static struct rs_socket *replace(struct slot *slot, struct rs_socket *sock, bool *inherited)
{
	vb_spin_lock(&slot->lock);
	sock = atomic_exchange(&slot->sock, sock);
	*inherited = slot->inherited;
	slot->inherited = false;
	vb_spin_unlock(&slot->lock);
	return sock;
}

void rs_publish(struct rs_socket *sock)
{
	bool inherited;

	replace(slot_of(sock->fd), sock, &inherited);
}

struct rs_socket *rs_withdraw(int fd, bool *inherited)
{
	struct slot *slot = slot_of(fd);

	*inherited = false;
	return slot ? replace(slot, NULL, inherited) : NULL;
}

struct rs_socket *rs_get(int fd)
{
	struct slot *slot = slot_of(fd);
	struct rs_socket *sock;

	if (!slot || !atomic_load_explicit(&slot->sock, memory_order_relaxed))
		return NULL;
	vb_spin_lock(&slot->lock);
	sock = atomic_load_explicit(&slot->sock, memory_order_relaxed);
	if (sock)
		rs_hold(sock);
	vb_spin_unlock(&slot->lock);
	return sock;
}

struct rs_socket *rs_get_next(int fd)
{
	struct rs_socket *sock = NULL;

	while (fd < PAGES * PAGE_SLOTS && !(sock = rs_get(fd)))
		fd += slot_of(fd) ? 1 : PAGE_SLOTS - fd % PAGE_SLOTS;
	return sock;
}

void rs_hold(struct rs_socket *sock)
{
	atomic_fetch_add_explicit(&sock->references, 1, memory_order_relaxed);
}

bool rs_try_hold(struct rs_socket *sock)
{
	unsigned count = sock->references;

	while (count && !atomic_compare_exchange_weak(&sock->references, &count, count + 1))
		continue;
	return count;
}

static VB_NOINLINE void destroy(struct rs_socket *sock)
{
	int fd = sock->fd, saved_errno = errno, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	sock->ops->destroy(sock);
	close(fd);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

void rs_put(struct rs_socket *sock)
{
	if (atomic_fetch_sub_explicit(&sock->references, 1, memory_order_acq_rel) == 1)
		destroy(sock);
}

void rs_lock(struct rs_socket *sock, const char *call)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	locks_held++;
	if (vb_unlikely(pthread_mutex_trylock(&sock->lock))) {
		sock->contenders++;
		pthread_mutex_lock(&sock->lock);
		sock->contenders--;
	}
	sock->cancel_state = cancel_state;
	sock->call = call;
}

void rs_unlock(struct rs_socket *sock)
{
	int cancel_state = sock->cancel_state;

	pthread_mutex_unlock(&sock->lock);
	locks_held--;
	pthread_setcancelstate(cancel_state, NULL);
}

bool rs_locked_here(void)
{
	return locks_held;
}

static VB_COLD int not_a_socket(int fd, const char *call)
{
	struct slot *slot = slot_of(fd);

	if (slot && slot->inherited)
		return vb_fail(EBADF, "%s(%d): an rsocket does not pass to a forked child", call,
			       fd);
	return vb_fail(EBADF, "%s(%d): the descriptor is not an open rsocket", call, fd);
}

struct rs_socket *rs_enter(int fd, const char *call)
{
	struct rs_socket *sock = rs_get(fd);

	if (vb_likely(sock)) {
		rs_lock(sock, call);
		if (vb_likely(!sock->closed))
			return sock;
		rs_leave(sock, 0);
	}
	errno = not_a_socket(fd, call);
	return NULL;
}

int rs_leave(struct rs_socket *sock, int error)
{
	/* Both are routine, so they are not logged. */
	if (error == EAGAIN || error == EINTR)
		vb_explain_quietly("%s(rsocket %d): %s", sock->call, sock->fd,
				   error == EINTR ? "interrupted by a signal"
						  : "not ready, and the call may wait no longer");
	rs_unlock(sock);
	rs_put(sock);
	if (!error)
		return 0;
	errno = error;
	return -1;
}
