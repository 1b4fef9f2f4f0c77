#include "librdmacm/rsocket/embed.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "librdmacm/rsocket/socket.h"

struct outside_watcher {
	struct rs_watcher watcher;
	struct rs_socket *sock;
	void (*changed)(void *data, short events);
	void *data;
};

static void pass_on(struct rs_watcher *watcher, short events)
{
	struct outside_watcher *outside = vb_container_of(watcher, struct outside_watcher, watcher);

	outside->changed(outside->data, events);
	if (!(events & POLLNVAL))
		return;
	rs_unwatch(watcher);
	rs_put(outside->sock);
	free(outside);
}

int vb_rsocket_watch(int fd, void (*changed)(void *data, short events), void *data)
{
	struct rs_socket *sock = rs_enter(fd, __func__);
	struct outside_watcher *outside;

	if (!sock)
		return -1;
	outside = malloc(sizeof(*outside));
	if (!outside)
		return rs_leave(sock, rs_fail(sock, ENOMEM, "out of memory"));
	*outside = (struct outside_watcher){ { .changed = pass_on }, sock, changed, data };
	rs_hold(sock);
	rs_watch(sock, &outside->watcher);
	return rs_leave(sock, 0);
}

short vb_rsocket_events(int fd, bool arm)
{
	struct rs_socket *sock = rs_enter(fd, __func__);
	short events;

	if (!sock)
		return POLLNVAL;
	if (arm)
		events = rs_arm(sock);
	else
		events = rs_events(sock);
	rs_leave(sock, 0);
	return events;
}
