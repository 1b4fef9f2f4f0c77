/* Readiness: what a sleeper waits on, and who is told of a change. */
#include "librdmacm/rsocket/socket.h"

int rs_sleep_on(struct rs_socket *sock, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (epoll_ctl(sock->fd, EPOLL_CTL_ADD, fd, &event))
		return rs_fail(sock, errno, "cannot watch descriptor %d: %m", fd);
	return 0;
}

void rs_stop_sleeping_on(struct rs_socket *sock, int fd)
{
	epoll_ctl(sock->fd, EPOLL_CTL_DEL, fd, NULL);
}

void rs_announce(struct rs_socket *sock, short events)
{
	struct rs_watcher *watcher, *next;

	vb_list_for_each_safe(watcher, next, &sock->watchers, link)
		watcher->changed(watcher, events);
}

short rs_events(struct rs_socket *sock)
{
	if (sock->closed)
		return POLLNVAL;
	return sock->ops->events(sock);
}

short rs_arm(struct rs_socket *sock)
{
	if (!sock->closed)
		sock->ops->arm(sock);
	return rs_events(sock);
}

void rs_watch(struct rs_socket *sock, struct rs_watcher *watcher)
{
	vb_list_append(&sock->watchers, &watcher->link);
}

void rs_unwatch(struct rs_watcher *watcher)
{
	vb_list_remove(&watcher->link);
}
