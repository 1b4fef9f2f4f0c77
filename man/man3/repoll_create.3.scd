repoll_create(3)

# NAME

repoll_create, repoll_ctl, repoll_wait - wait for many rsockets and ordinary descriptors

# SYNOPSIS

```
#include <rdma/rsocket.h>

int repoll_create(int flags);
int repoll_ctl(int epfd, int op, int fd,
               struct epoll_event *event);
int repoll_wait(int epfd, struct epoll_event *events,
                int maxevents, int timeout);
```

# DESCRIPTION

These are *epoll*(7) for any mix of rsockets and ordinary descriptors.

*repoll_create*() makes an instance, which *rclose*(3) closes. It heeds
*EPOLL_CLOEXEC* in _flags_ and ignores the rest, so a size may stand there.

*repoll_ctl*() adds, modifies or deletes _fd_. An rsocket is reported while an
event holds; with *EPOLLET*, after each arrival of data, room or a new state;
and with *EPOLLONESHOT*, once until it is modified. *EPOLLEXCLUSIVE* is accepted
and has no effect on it. Closing it deletes it.

*repoll_wait*() stores up to _maxevents_ events. It waits up to _timeout_
milliseconds, or for ever if that is negative. When more are ready than fit,
successive calls take them in turn. Any number of threads may wait. It is a
cancellation point.

A wait looks only at the rsockets that have lately had events, so idle ones cost
nothing. If one of those is ready, it makes one system call.

An instance may itself be given to *rpoll*(3), *rselect*(3) or *repoll_ctl*(). Its
waits then cost more, and it may be readable with no event to report. The
kernel's calls do not work on it, and it is known only by its own number, not a
duplicate's. A forked child may use an instance only if no rsocket had been
added to it, and the parent then must not.

# RETURN VALUE

*repoll_create*() returns the descriptor, *repoll_ctl*() 0, and *repoll_wait*()
the number of events, which is 0 when the time is up. All fail with -1 and
_errno_ set.

# ERRORS

*EBADF*
	_epfd_ or _fd_ is not open, or another thread has closed the instance.

*EEXIST*, *ENOENT*
	_fd_ is in the instance already, or is not in it.

*EINTR*
	A signal's handler ran, with or without *SA_RESTART*.

*EINVAL*
	_epfd_ is not an instance, _op_ is unknown, _flags_ is negative or
	_maxevents_ is not positive.

For an ordinary descriptor, *repoll_ctl*() also fails as *epoll_ctl*(2) does.

# EXAMPLE

```
/* Sends back to each client what it sends. */
static void serve(int listener)
{
    struct epoll_event event = { EPOLLIN, { .fd = listener } };
    int epfd = repoll_create(EPOLL_CLOEXEC);
    char data[4096];
    ssize_t size;

    repoll_ctl(epfd, EPOLL_CTL_ADD, listener, &event);
    while (repoll_wait(epfd, &event, 1, -1) == 1) {
        int fd = event.data.fd;

        if (fd == listener) {
            event.events = EPOLLIN;
            event.data.fd = fd = raccept(fd, NULL, NULL);
            repoll_ctl(epfd, EPOLL_CTL_ADD, fd, &event);
        } else if ((size = rread(fd, data, sizeof(data))) <= 0 ||
                   rsend(fd, data, size, MSG_NOSIGNAL) < 0) {
            rclose(fd);
        }
    }
    rclose(epfd);
}
```

# SEE ALSO

*rpoll*(3), *epoll*(7), *rsocket*(7)
