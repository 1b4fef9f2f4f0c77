/* The repoll instances of the process, by descriptor. */
#include <errno.h>
#include <stdlib.h>

#include "common/descriptor.h"
#include "libibverbs/forking.h"
#include "librdmacm/rsocket/epoll.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rs_epoll **table;
/* It only grows, and is read without the lock to pass over most descriptors. */
static _Atomic size_t table_size;

static void init_state(struct rs_epoll *epoll, int fd)
{
	*epoll = (struct rs_epoll){ .fd = fd, .references = 1, .inner = -1, .bell = -1 };
	pthread_mutex_init(&epoll->scan, NULL);
	pthread_mutex_init(&epoll->lock, NULL);
	vb_list_init(&epoll->hot);
	vb_list_init(&epoll->gone);
}

static void lock_table(void)
{
	pthread_mutex_lock(&table_lock);
}

static void unlock_table(void)
{
	pthread_mutex_unlock(&table_lock);
}

/* The sockets are the parent's, and another thread may have been changing the items. */
static void forget_sockets(void)
{
	for (size_t fd = 0; fd < table_size; fd++) {
		if (!table[fd])
			continue;
		vb_fd_close(&table[fd]->inner);
		vb_fd_close(&table[fd]->bell);
		init_state(table[fd], (int)fd);
	}
	unlock_table();
}

static struct vb_fork_watcher fork_watcher = { .before = lock_table,
					       .in_parent = unlock_table,
					       .in_child = forget_sockets };

static bool make_room(int fd)
{
	size_t size = 2 * (size_t)fd + 1;
	struct rs_epoll **grown;

	if ((size_t)fd < table_size)
		return true;
	grown = reallocarray(table, size, sizeof(struct rs_epoll *));
	if (!grown)
		return false;
	memset(grown + table_size, 0, (size - table_size) * sizeof(struct rs_epoll *));
	table = grown;
	table_size = size;
	return true;
}

struct rs_epoll *rs_epoll_get(int fd)
{
	struct rs_epoll *epoll;

	if ((size_t)fd >= table_size)
		return NULL;
	lock_table();
	epoll = table[fd];
	if (epoll)
		epoll->references++;
	unlock_table();
	return epoll;
}

static bool enter(int fd)
{
	struct rs_epoll *epoll;

	vb_watch_forks(&fork_watcher);
	lock_table();
	epoll = make_room(fd) ? malloc(sizeof(*epoll)) : NULL;
	if (epoll) {
		init_state(epoll, fd);
		table[fd] = epoll;
	}
	unlock_table();
	return epoll;
}

int rs_epoll_explain_missing(const char *call, int fd)
{
	if (fcntl(fd, F_GETFD) < 0)
		return vb_fail(EBADF, "%s(%d): the descriptor is not open", call, fd);
	return vb_fail(EINVAL, "%s(%d): the descriptor is not from repoll_create()", call, fd);
}

void rs_epoll_put(struct rs_epoll *epoll)
{
	if (--epoll->references)
		return;
	if (epoll->owns_fd)
		close(epoll->fd);
	vb_fd_close(&epoll->inner);
	vb_fd_close(&epoll->bell);
	pthread_mutex_destroy(&epoll->scan);
	pthread_mutex_destroy(&epoll->lock);
	free(epoll->items);
	free(epoll);
}

/* Ends the instance of that number, if there is one, and wakes its sleepers. */
static bool retire(int fd, bool close_fd)
{
	struct rs_epoll *epoll;

	if ((size_t)fd >= table_size)
		return false;
	lock_table();
	epoll = table[fd];
	table[fd] = NULL;
	unlock_table();
	if (!epoll)
		return false;
	pthread_mutex_lock(&epoll->scan);
	epoll->closed = true;
	epoll->owns_fd = close_fd;
	rs_epoll_remove_all(epoll);
	pthread_mutex_unlock(&epoll->scan);
	rs_epoll_put(epoll);
	return true;
}

bool rs_epoll_close(int fd)
{
	int cancel_state;
	bool ours;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	ours = retire(fd, true);
	pthread_setcancelstate(cancel_state, NULL);
	return ours;
}

static int create(int flags)
{
	int fd = epoll_create1(flags & EPOLL_CLOEXEC);

	if (fd < 0)
		return -1;
	/* The number's last owner may have been given to close(). */
	retire(fd, false);
	if (!enter(fd))
		vb_fd_close(&fd);
	return fd;
}

/* rdma-core takes any flags, so programs may pass the size that epoll_create() has. */
int repoll_create(int flags)
{
	int fd, cancel_state;

	if (flags < 0) {
		errno = vb_fail(EINVAL, "repoll_create: flags is %d; use 0 or EPOLL_CLOEXEC",
				flags);
		return -1;
	}
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	fd = create(flags);
	if (fd < 0)
		vb_explain("repoll_create: %m");
	pthread_setcancelstate(cancel_state, NULL);
	return fd;
}
