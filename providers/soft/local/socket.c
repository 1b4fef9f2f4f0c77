#include "providers/soft/local/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "common/shortage.h"
#include "providers/soft/capture/capture.h"

#define TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define RETRY (5 * VB_MILLISECOND)
#define RETRY_ACCEPT (100 * VB_MILLISECOND)

struct local_socket {
	struct vb_list node;
	/* -1 once it is of no use; it is freed when no epoll event can name it any more. */
	int fd;
	/* NULL until the caller has said who it is. */
	struct local_peer *peer;
};

union descriptors {
	struct cmsghdr header;
	char space[CMSG_SPACE(LOCAL_FDS * sizeof(int))];
};

static struct vb_list sockets = VB_LIST_INIT(sockets);
static struct soft_timer accept_timer;

static bool watch(int fd, void *tag)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.ptr = tag };

	return !epoll_ctl(local_node.epoll, EPOLL_CTL_ADD, fd, &event);
}

/* Or the peer would report that this process has ended. */
static void plead_shortage(int fd)
{
	const struct local_hello plea = { .magic = LOCAL_MAGIC, .version = LOCAL_VERSION };
	int saved_errno = errno;

	send(fd, &plea, sizeof(plea), MSG_NOSIGNAL);
	errno = saved_errno;
}

/* Closes `fd` if it fails. */
static struct local_socket *adopt(int fd, struct local_peer *peer)
{
	struct local_socket *sock = malloc(sizeof(*sock));

	if (!sock || !watch(fd, sock)) {
		plead_shortage(fd);
		vb_fd_close(&fd);
		free(sock);
		return NULL;
	}
	sock->fd = fd;
	sock->peer = peer;
	vb_list_append(&sockets, &sock->node);
	return sock;
}

static void hang_up(struct local_socket *sock, bool forked)
{
	/* A child that has not yet called exec may hold a copy, so closing is not enough. */
	if (sock->fd >= 0 && !forked) {
		if (sock->peer && sock->peer->starved)
			plead_shortage(sock->fd);
		epoll_ctl(local_node.epoll, EPOLL_CTL_DEL, sock->fd, NULL);
		shutdown(sock->fd, SHUT_RDWR);
	}
	vb_fd_close(&sock->fd);
}

void local_sockets_close(const struct local_peer *peer, bool forked)
{
	struct local_socket *sock, *next;

	vb_list_for_each_safe(sock, next, &sockets, node) {
		if (sock->peer != peer)
			continue;
		hang_up(sock, forked);
		vb_list_remove(&sock->node);
		free(sock);
	}
}

void local_sockets_forget(bool forked)
{
	struct local_socket *sock, *next;

	vb_list_for_each_safe(sock, next, &sockets, node) {
		hang_up(sock, forked);
		free(sock);
	}
	vb_list_init(&sockets);
}

static ssize_t send_hello(int fd, uint64_t to, int ring)
{
	const struct local_node *node = &local_node;
	int heap = local_heap_file();
	const int fds[LOCAL_FDS] = { node->segment_fd, node->bell, ring,
				     heap < 0 ? node->segment_fd : heap, capture_fd };
	size_t size = sizeof(fds) - (capture_fd < 0 ? sizeof(int) : 0);
	struct local_hello hello = {
		.magic = LOCAL_MAGIC,
		.version = LOCAL_VERSION,
		.from = node->id,
		.to = to,
		.nonce_address = node->may_copy ? (uintptr_t)&node->id : 0,
		.pid = getpid(),
		.helper = (int32_t)node->helper,
	};
	struct iovec data = { &hello, sizeof(hello) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	union descriptors control = { .space = { 0 } };

	if (ring >= 0) {
		control.header.cmsg_len = CMSG_LEN(size);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), fds, size);
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(size);
	}
	return sendmsg(fd, &message, MSG_NOSIGNAL);
}

static void greet(struct local_peer *peer, const struct local_socket *sock)
{
	if (peer->out_fd < 0)
		return;
	if (send_hello(sock->fd, peer->id, peer->out_fd) >= 0) {
		vb_fd_close(&peer->out_fd);
		soft_timer_cancel(&peer->greeting);
	} else if (errno == EPIPE || errno == ECONNRESET) {
		local_peer_doom(peer, LOCAL_ENDED);
	} else {
		/* ETOOMANYREFS: a user's descriptors in flight count against its limit of files. */
		local_timer_start(&peer->greeting, vb_now() + RETRY);
	}
}

bool local_sockets_call(struct local_peer *peer)
{
	int fd = vb_fd_keep(socket(AF_UNIX, TYPE, 0));
	struct sockaddr_un address;
	struct local_socket *sock;

	if (fd < 0)
		return false;
	local_fabric_address(&local_node.fabric, peer->id, &address);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address))) {
		if (vb_is_shortage(errno))
			local_timer_start(&peer->greeting, vb_now() + RETRY);
		else
			local_peer_doom(peer, LOCAL_ENDED ", or its socket was removed");
		close(fd);
		return true;
	}
	sock = adopt(fd, peer);
	if (sock)
		greet(peer, sock);
	return sock;
}

void local_sockets_greet_again(struct soft_timer *timer)
{
	struct local_peer *peer = vb_container_of(timer, struct local_peer, greeting);
	struct local_socket *sock;

	vb_list_for_each(sock, &sockets, node) {
		if (sock->peer == peer && sock->fd >= 0) {
			greet(peer, sock);
			return;
		}
	}
	if (!peer->doom && !local_sockets_call(peer))
		local_timer_start(&peer->greeting, vb_now() + RETRY_ACCEPT);
}

/*
 * A peer that speaks and ends at once leaves its hello behind either of two answers: the end of the
 * stream, which Linux looks for after the queue; and a reset, if our own hello was unread.
 */
static ssize_t receive_past_end(int fd, struct msghdr *message)
{
	const struct msghdr empty = *message;
	ssize_t length;

	for (int tries = 0; tries < 3; tries++) {
		*message = empty;
		length = recvmsg(fd, message, MSG_CMSG_CLOEXEC);
		if (length > 0 || (length < 0 && errno != ECONNRESET))
			break;
	}
	return length;
}

/* Returns the length, as recvmsg. Descriptors that did not come are -1. */
static ssize_t receive_hello(int fd, struct local_hello *hello, int fds[LOCAL_FDS])
{
	union descriptors control = { .space = { 0 } };
	struct iovec data = { hello, sizeof(*hello) };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(LOCAL_FDS * sizeof(int)),
	};
	ssize_t length = receive_past_end(fd, &message);

	memset(fds, -1, LOCAL_FDS * sizeof(int));
	if (length >= 0 && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
	for (int i = 0; i < LOCAL_FDS; i++)
		fds[i] = vb_fd_keep(fds[i]);
	return length;
}

/* Returns `fault`. */
static const char *starve(const struct local_socket *sock, const char *fault)
{
	if (sock->peer)
		sock->peer->starved = true;
	else
		plead_shortage(sock->fd);
	return fault;
}

/* NULL if the hello is good, or else why not, as for local_peer_doom(). */
static const char *judge(const struct local_socket *sock, const struct local_hello *hello,
			 ssize_t length, const int fds[LOCAL_FDS])
{
	if (length < 0 && vb_is_shortage(errno))
		return starve(sock, LOCAL_STARVED);
	if (length <= 0)
		return LOCAL_ENDED ", called exec or closed the device";
	if (hello->magic == LOCAL_MAGIC && hello->version != LOCAL_VERSION) {
		vb_log(VB_LOG_WARN, "soft0: a process in %s speaks version %u, and this one %u",
		       local_node.fabric.path, hello->version, LOCAL_VERSION);
		/* So that it can say the same. */
		send_hello(sock->fd, 0, -1);
		return "runs a version of Verbena whose shared memory is laid out differently";
	}
	if (hello->magic == LOCAL_MAGIC && length == sizeof(*hello) && !hello->from)
		return "hung up, as it is short of memory or descriptors";
	if (hello->magic != LOCAL_MAGIC || length != sizeof(*hello) ||
	    hello->from == local_node.id || (sock->peer && hello->from != sock->peer->id))
		return "does not speak Verbena's protocol";
	if (hello->to != local_node.id)
		return "was looking for a process that has ended";
	if (fds[LOCAL_FD_SEGMENT] < 0 || fds[LOCAL_FD_BELL] < 0 || fds[LOCAL_FD_RING] < 0) {
		vb_log(VB_LOG_WARN, "soft0: no descriptors left for process %d; raise ulimit -n",
		       hello->pid);
		return starve(sock, "cannot be reached, as this one has no descriptors left");
	}
	return NULL;
}

/* Do its process and thread ids mean the same here? */
static bool same_pid_namespace(int fd, const struct local_hello *hello)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) &&
	       credentials.pid > 0 && credentials.pid == hello->pid;
}

static const char *welcome(struct local_socket *sock, const struct local_hello *hello,
			   int fds[LOCAL_FDS])
{
	if (!sock->peer) {
		struct local_peer *known = local_peer_find(hello->from);

		if (known && known->segment)
			local_peer_doom(known, "dropped its connection to this one");
		sock->peer = local_peer_get(hello->from, false);
		if (!sock->peer) {
			vb_log(VB_LOG_WARN, "soft0: cannot accept process %d: %m", hello->pid);
			return starve(sock, LOCAL_STARVED);
		}
	}
	if (sock->peer->bell >= 0)
		return "does not speak Verbena's protocol";
	local_peer_attach(sock->peer, hello, same_pid_namespace(sock->fd, hello), fds);
	memset(fds, -1, LOCAL_FDS * sizeof(int));
	greet(sock->peer, sock);
	return NULL;
}

static void read_socket(struct local_socket *sock)
{
	while (sock->fd >= 0) {
		struct local_hello hello = { 0 };
		int fds[LOCAL_FDS];
		ssize_t length = receive_hello(sock->fd, &hello, fds);
		const char *fault;

		if (length < 0 && errno == EAGAIN)
			return;
		fault = judge(sock, &hello, length, fds);
		if (!fault)
			fault = welcome(sock, &hello, fds);
		if (!fault)
			continue;
		for (int i = 0; i < LOCAL_FDS; i++)
			vb_fd_close(&fds[i]);
		hang_up(sock, false);
		if (sock->peer)
			local_peer_doom(sock->peer, fault);
	}
}

static void accept_all(struct soft_timer *timer)
{
	for (;;) {
		int fd = vb_fd_keep(
			accept4(local_node.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
		struct local_socket *sock;

		if (fd < 0 && errno == EAGAIN)
			return;
		sock = fd < 0 ? NULL : adopt(fd, NULL);
		if (!sock)
			break;
		read_socket(sock);
	}
	if (!timer)
		vb_log(VB_LOG_WARN, "soft0: cannot accept a peer yet: %m");
	local_timer_start(&accept_timer, vb_now() + RETRY_ACCEPT);
}

bool local_sockets_listen(void)
{
	struct local_node *node = &local_node;
	struct sockaddr_un address;

	soft_timer_init(&accept_timer, accept_all);
	local_fabric_address(&node->fabric, node->id, &address);
	node->listener = vb_fd_keep(socket(AF_UNIX, TYPE, 0));
	return node->listener >= 0 &&
	       !bind(node->listener, (struct sockaddr *)&address, sizeof(address)) &&
	       !listen(node->listener, SOMAXCONN) && watch(node->listener, &node->listener);
}

void local_sockets_event(void *tag)
{
	if (tag == &local_node.listener)
		accept_all(NULL);
	else
		read_socket(tag);
}

void local_sockets_catch_up(void)
{
	struct local_socket *sock;

	accept_all(NULL);
	vb_list_for_each(sock, &sockets, node) {
		if (!sock->peer || !sock->peer->segment)
			read_socket(sock);
	}
}

void local_sockets_sweep(void)
{
	struct local_socket *sock, *next;

	vb_list_for_each_safe(sock, next, &sockets, node) {
		if (sock->fd >= 0)
			continue;
		vb_list_remove(&sock->node);
		free(sock);
	}
}
