/* The rsockets in an repoll instance: repoll_ctl(), and how one becomes hot. */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "common/descriptor.h"
#include "librdmacm/rsocket/epoll.h"
#include "librdmacm/rsocket/poll_call.h"

#define CALL "repoll_ctl"

void rs_epoll_set_bell(struct rs_epoll *epoll)
{
	bool heard = epoll->sleepers || epoll->exposed;
	bool wanted = heard && (epoll->hot_count || epoll->closed);
	eventfd_t count;

	if (wanted == epoll->rung || epoll->bell < 0)
		return;
	epoll->rung = wanted;
	if (wanted)
		eventfd_write(epoll->bell, 1);
	else
		eventfd_read(epoll->bell, &count);
}

void rs_epoll_heat(struct rs_epoll_item *item)
{
	struct rs_epoll *epoll = item->epoll;

	if (!vb_list_empty(&item->link))
		return;
	vb_list_append(&epoll->hot, &item->link);
	epoll->hot_count++;
	rs_epoll_set_bell(epoll);
}

void rs_epoll_cool(struct rs_epoll_item *item)
{
	if (vb_list_empty(&item->link))
		return;
	vb_list_remove(&item->link);
	item->epoll->hot_count--;
}

static void lock_and_heat(struct rs_epoll_item *item)
{
	item->edge = true;
	pthread_mutex_lock(&item->epoll->lock);
	rs_epoll_heat(item);
	pthread_mutex_unlock(&item->epoll->lock);
}

/* Under the socket's lock, and with another reference to it. A scan may still know the item. */
static void detach(struct rs_epoll_item *item)
{
	struct rs_epoll *epoll = item->epoll;
	struct rs_socket *sock = item->sock;

	rs_unwatch(&item->watcher);
	epoll_ctl(epoll->inner, EPOLL_CTL_DEL, item->fd, NULL);
	pthread_mutex_lock(&epoll->lock);
	rs_epoll_cool(item);
	item->sock = NULL;
	epoll->items[item->fd] = NULL;
	vb_list_append(&epoll->gone, &item->link);
	pthread_mutex_unlock(&epoll->lock);
	rs_put(sock);
}

static void changed(struct rs_watcher *watcher, short events)
{
	struct rs_epoll_item *item = vb_container_of(watcher, struct rs_epoll_item, watcher);

	if (events & POLLNVAL)
		detach(item);
	else if (!item->spent && rs_poll_answer(events, item->asked.events))
		lock_and_heat(item);
}

/* Under `scan`. */
static void free_gone(struct rs_epoll *epoll)
{
	struct rs_epoll_item *item, *spare;

	pthread_mutex_lock(&epoll->lock);
	vb_list_for_each_safe(item, spare, &epoll->gone, link)
		free(item);
	vb_list_init(&epoll->gone);
	pthread_mutex_unlock(&epoll->lock);
}

void rs_epoll_remove_all(struct rs_epoll *epoll)
{
	pthread_mutex_lock(&epoll->lock);
	for (size_t fd = 0; fd < epoll->capacity; fd++) {
		struct rs_epoll_item *item = epoll->items[fd];
		struct rs_socket *sock;

		if (!item)
			continue;
		sock = item->sock;
		rs_hold(sock);
		pthread_mutex_unlock(&epoll->lock);
		rs_lock(sock, "rclose");
		if (item->sock)
			detach(item);
		rs_unlock(sock);
		rs_put(sock);
		pthread_mutex_lock(&epoll->lock);
	}
	rs_epoll_set_bell(epoll);
	pthread_mutex_unlock(&epoll->lock);
	free_gone(epoll);
}

static int open_inner(struct rs_epoll *epoll)
{
	struct epoll_event bell_entry = { EPOLLIN, { .fd = -1 } };
	struct epoll_event inner_entry = { EPOLLIN, { .u64 = RS_EPOLL_COOKIE } };
	int inner = vb_fd_keep(epoll_create1(EPOLL_CLOEXEC));
	int bell = vb_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));

	if (inner < 0 || bell < 0 || epoll_ctl(inner, EPOLL_CTL_ADD, bell, &bell_entry) ||
	    epoll_ctl(epoll->fd, EPOLL_CTL_ADD, inner, &inner_entry)) {
		vb_fd_close(&inner);
		vb_fd_close(&bell);
		return errno;
	}
	pthread_mutex_lock(&epoll->lock);
	epoll->inner = inner;
	epoll->bell = bell;
	pthread_mutex_unlock(&epoll->lock);
	return 0;
}

static bool make_room(struct rs_epoll *epoll, int fd)
{
	size_t capacity = 2 * (size_t)fd + 1;
	struct rs_epoll_item **grown;

	if ((size_t)fd < epoll->capacity)
		return true;
	pthread_mutex_lock(&epoll->lock);
	grown = reallocarray(epoll->items, capacity, sizeof(struct rs_epoll_item *));
	if (grown) {
		memset(grown + epoll->capacity, 0,
		       (capacity - epoll->capacity) * sizeof(struct rs_epoll_item *));
		epoll->items = grown;
		epoll->capacity = capacity;
	}
	pthread_mutex_unlock(&epoll->lock);
	return grown;
}

static int add(struct rs_epoll *epoll, struct rs_socket *sock, const struct epoll_event *asked)
{
	/* On an edge, since a hot socket's descriptor stays readable until it is armed. */
	struct epoll_event entry = { EPOLLIN | EPOLLET, { .fd = sock->fd } };
	int error = epoll->inner < 0 ? open_inner(epoll) : 0;
	struct rs_epoll_item *item;

	if (error)
		return error;
	item = make_room(epoll, sock->fd) ? malloc(sizeof(*item)) : NULL;
	if (!item)
		return ENOMEM;
	if (epoll_ctl(epoll->inner, EPOLL_CTL_ADD, sock->fd, &entry)) {
		error = errno;
		free(item);
		return error;
	}
	*item = (struct rs_epoll_item){ .epoll = epoll,
					.fd = sock->fd,
					.watcher.changed = changed,
					.asked = *asked,
					.edge = true,
					.sock = sock };
	vb_list_init(&item->link);
	rs_hold(sock);
	rs_watch(sock, &item->watcher);
	pthread_mutex_lock(&epoll->lock);
	epoll->items[item->fd] = item;
	rs_epoll_heat(item);
	pthread_mutex_unlock(&epoll->lock);
	return 0;
}

/* Under `scan` and the socket's lock, which between them keep its place in `items` still. */
static int control(struct rs_epoll *epoll, int op, struct rs_socket *sock,
		   const struct epoll_event *asked)
{
	struct rs_epoll_item *item;

	if (sock->closed || epoll->closed)
		return EBADF;
	item = (size_t)sock->fd < epoll->capacity ? epoll->items[sock->fd] : NULL;
	if (op == EPOLL_CTL_ADD)
		return item ? EEXIST : add(epoll, sock, asked);
	if (!item)
		return ENOENT;
	if (op == EPOLL_CTL_DEL) {
		detach(item);
		return 0;
	}
	if ((asked->events | item->asked.events) & EPOLLEXCLUSIVE)
		return EINVAL;
	item->asked = *asked;
	item->spent = false;
	lock_and_heat(item);
	return 0;
}

static int control_any(struct rs_epoll *epoll, int op, int fd, struct epoll_event *event)
{
	struct rs_socket *sock = rs_get(fd);
	int error;

	if (!sock) {
		if (epoll_ctl(epoll->fd, op, fd, event))
			return errno;
		if (op == EPOLL_CTL_ADD)
			rs_epoll_expose(fd);
		return 0;
	}
	pthread_mutex_lock(&epoll->scan);
	rs_lock(sock, CALL);
	error = control(epoll, op, sock, event);
	rs_unlock(sock);
	free_gone(epoll);
	pthread_mutex_unlock(&epoll->scan);
	rs_put(sock);
	return error;
}

static const char *meaning(int error)
{
	switch (error) {
	case EEXIST:
		return "it is in the set already";
	case ENOENT:
		return "it is not in the set";
	case EBADF:
		return "it is not open";
	case EINVAL:
		return "it is the instance itself, or EPOLLEXCLUSIVE is misused";
	case EPERM:
		return "its kind of file cannot be waited for";
	default:
		return strerror(error);
	}
}

static int check_and_control(int epfd, int op, int fd, struct epoll_event *event)
{
	struct rs_epoll *epoll;
	int error;

	if (op != EPOLL_CTL_ADD && op != EPOLL_CTL_MOD && op != EPOLL_CTL_DEL)
		return vb_fail(EINVAL, CALL "(%d): op is %d; use EPOLL_CTL_ADD, _MOD or _DEL", epfd,
			       op);
	if (op != EPOLL_CTL_DEL && !event)
		return vb_fail(EFAULT, CALL "(%d): event is NULL", epfd);
	epoll = rs_epoll_get(epfd);
	if (!epoll)
		return rs_epoll_explain_missing(CALL, epfd);
	error = control_any(epoll, op, fd, event);
	rs_epoll_put(epoll);
	return error ? vb_fail(error, CALL "(%d, descriptor %d): %s", epfd, fd, meaning(error)) : 0;
}

int repoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
	int error, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	error = check_and_control(epfd, op, fd, event);
	pthread_setcancelstate(cancel_state, NULL);
	if (error)
		errno = error;
	return error ? -1 : 0;
}
