/* Each thread's descriptor, through which others end its sleep. */
#include <sys/eventfd.h>

#include "common/descriptor.h"
#include "common/event_fd.h"
#include "libibverbs/forking.h"
#include "librdmacm/rsocket/wait.h"

#define NO_KEY ((pthread_key_t)-1)

struct rs_waker {
	bool open;
	int fd;
	/* The descriptor has a token, or is about to. */
	_Atomic bool rung;
};

static __thread struct rs_waker own;
static _Atomic pthread_key_t key = NO_KEY;

/* A daemon may have closed it, and opened something else. */
static void close_own(void *unused VB_UNUSED)
{
	if (own.open && vb_fd_is_marked(own.fd))
		vb_fd_close(&own.fd);
	own.open = false;
	own.rung = false;
}

static void in_child(void)
{
	close_own(NULL);
}

static struct vb_fork_watcher fork_watcher = { .in_child = in_child };

/* Not pthread_once(), which would keep a failure. The later of two threads gives way. */
static int make_key(void)
{
	pthread_key_t made, none = NO_KEY;

	if (key == NO_KEY && !pthread_key_create(&made, close_own) &&
	    !atomic_compare_exchange_strong(&key, &none, made))
		pthread_key_delete(made);
	/* EAGAIN would pass for a socket that is not ready. */
	return key == NO_KEY ? ENOMEM : 0;
}

struct rs_waker *rs_waker_of_thread(void)
{
	int error;

	if (own.open)
		return &own;
	vb_watch_forks(&fork_watcher);
	error = make_key() ?: pthread_setspecific(key, &own);
	if (error) {
		errno = error;
		return NULL;
	}
	own.fd = vb_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (own.fd < 0)
		return NULL;
	vb_fd_mark(own.fd);
	own.open = true;
	return &own;
}

int rs_waker_fd(const struct rs_waker *waker)
{
	return waker->fd;
}

void rs_waker_ring(struct rs_waker *waker)
{
	if (!atomic_exchange(&waker->rung, true))
		vb_event_fd_post(waker->fd);
}

void rs_waker_clear(struct rs_waker *waker)
{
	eventfd_t tokens;

	/* A token that is still on its way costs one more wake-up, and is taken then. */
	if (waker->rung && !eventfd_read(waker->fd, &tokens))
		waker->rung = false;
}
