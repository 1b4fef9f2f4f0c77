/* Every form of sending and receiving becomes one message. */
#include "librdmacm/rsocket/transfer.h"

#include <limits.h>
#include <signal.h>

#include "librdmacm/rsocket/address.h"
#include "librdmacm/rsocket/wait.h"

int rs_message_open(struct rs_socket *sock, struct rs_message *message, const struct iovec *buffers,
		    size_t count, int flags)
{
	/* As with TCP, this drops bytes instead of storing them. */
	bool drops = (flags & MSG_TRUNC) && sock->type == SOCK_STREAM;

	message->buffer = buffers;
	message->offset = message->done = message->left = 0;
	message->flags = flags;
	message->result_flags = 0;
	message->address.any.sa_family = AF_UNSPEC;
	if (count > IOV_MAX)
		return rs_fail(sock, EINVAL, "there are %zd buffers; it takes 0 to %d",
			       (ssize_t)count, IOV_MAX);
	if (count && !buffers)
		return rs_fail(sock, EFAULT, "the list of buffers is NULL");
	if (flags & MSG_OOB)
		return rs_fail(sock, EOPNOTSUPP, "an rsocket has no out-of-band data");
	for (size_t i = 0; i < count; i++) {
		if (buffers[i].iov_len > SSIZE_MAX - message->left)
			return rs_fail(sock, EINVAL, "the buffers hold more than SSIZE_MAX bytes");
		if (!buffers[i].iov_base && buffers[i].iov_len && !drops)
			return rs_fail(sock, EFAULT, "a buffer of %zu bytes is NULL",
				       buffers[i].iov_len);
		message->left += buffers[i].iov_len;
	}
	return 0;
}

struct attempt {
	struct rs_message *message;
	rs_mover *move;
	int error;
};

static bool try_moving(struct rs_socket *sock, void *argument)
{
	struct attempt *attempt = argument;
	size_t before = attempt->message->done;

	attempt->error = attempt->move(sock, attempt->message);
	return attempt->error != EAGAIN || attempt->message->done != before;
}

int rs_transfer(struct rs_socket *sock, struct rs_message *message, rs_mover *move,
		uint64_t timeout)
{
	struct attempt attempt = { message, move, move(sock, message) };
	int error = 0;

	if (attempt.error == EAGAIN && !sock->nonblocking && !(message->flags & MSG_DONTWAIT)) {
		uint64_t deadline = rs_deadline(timeout);

		while (!error && attempt.error == EAGAIN)
			error = rs_wait(sock, try_moving, &attempt, deadline);
	}
	return message->done ? 0 : error ?: attempt.error;
}

ssize_t rs_leave_send(struct rs_socket *sock, const struct rs_message *message, int error)
{
	bool signals =
		error == EPIPE && sock->type == SOCK_STREAM && !(message->flags & MSG_NOSIGNAL);

	if (!rs_leave(sock, error))
		return (ssize_t)message->done;
	if (signals) {
		raise(SIGPIPE);
		errno = EPIPE;
	}
	return -1;
}

static ssize_t send_message(int fd, const char *call, const struct msghdr *header, int flags)
{
	struct rs_socket *sock = rs_enter(fd, call);
	struct rs_message message;
	int error;

	if (!sock)
		return -1;
	if (!header)
		return rs_leave(sock, rs_fail(sock, EFAULT, "msg is NULL"));
	error = rs_message_open(sock, &message, header->msg_iov, header->msg_iovlen,
				flags & ~MSG_TRUNC);
	if (!error && header->msg_control && header->msg_controllen)
		error = rs_fail(sock, EOPNOTSUPP, "an rsocket carries no control messages");
	if (!error && header->msg_name && header->msg_namelen)
		error = rs_read_address(sock, header->msg_name, header->msg_namelen,
					&message.address);
	error = error ?: rs_transfer(sock, &message, sock->ops->send, sock->options.send_timeout);
	return rs_leave_send(sock, &message, error);
}

static ssize_t send_buffer(int fd, const char *call, const void *buffer, size_t size, int flags,
			   const struct sockaddr *address, socklen_t address_size)
{
	struct iovec only = { (void *)buffer, size };
	const struct msghdr header = { .msg_name = (void *)address,
				       .msg_namelen = address_size,
				       .msg_iov = &only,
				       .msg_iovlen = 1 };

	return send_message(fd, call, &header, flags);
}

ssize_t rwrite(int socket, const void *buf, size_t count)
{
	return send_buffer(socket, __func__, buf, count, 0, NULL, 0);
}

ssize_t rwritev(int socket, const struct iovec *iov, int iovcnt)
{
	const struct msghdr header = { .msg_iov = (struct iovec *)iov, .msg_iovlen = iovcnt };

	return send_message(socket, __func__, &header, 0);
}

ssize_t rsend(int socket, const void *buf, size_t len, int flags)
{
	return send_buffer(socket, __func__, buf, len, flags, NULL, 0);
}

ssize_t rsendto(int socket, const void *buf, size_t len, int flags,
		const struct sockaddr *dest_addr, socklen_t addrlen)
{
	return send_buffer(socket, __func__, buf, len, flags, dest_addr, addrlen);
}

ssize_t rsendmsg(int socket, const struct msghdr *msg, int flags)
{
	return send_message(socket, __func__, msg, flags);
}

/* `address_size` stands in for the header's own. */
static ssize_t receive_message(int fd, const char *call, struct msghdr *header,
			       socklen_t *address_size, int flags)
{
	struct rs_socket *sock = rs_enter(fd, call);
	struct rs_message message;
	int error;

	if (!sock)
		return -1;
	if (!header)
		return rs_leave(sock, rs_fail(sock, EFAULT, "msg is NULL"));
	error = rs_message_open(sock, &message, header->msg_iov, header->msg_iovlen, flags);
	error = error ?: rs_check_address_room(sock, header->msg_name, address_size);
	/* That queue is always empty. */
	if (!error && (flags & MSG_ERRQUEUE))
		error = EAGAIN;
	if (!error)
		error = rs_transfer(sock, &message, sock->ops->receive,
				    sock->options.receive_timeout);
	if (!error) {
		rs_write_address(&message.address, header->msg_name, address_size);
		header->msg_controllen = 0;
		header->msg_flags = message.result_flags;
	}
	return rs_leave(sock, error) ?: (ssize_t)message.done;
}

static ssize_t receive_buffer(int fd, const char *call, void *buffer, size_t size, int flags,
			      struct sockaddr *address, socklen_t *address_size)
{
	struct iovec only = { buffer, size };
	struct msghdr header = { .msg_name = address, .msg_iov = &only, .msg_iovlen = 1 };

	return receive_message(fd, call, &header, address_size, flags);
}

ssize_t rread(int socket, void *buf, size_t count)
{
	return receive_buffer(socket, __func__, buf, count, 0, NULL, NULL);
}

ssize_t rreadv(int socket, const struct iovec *iov, int iovcnt)
{
	struct msghdr header = { .msg_iov = (struct iovec *)iov, .msg_iovlen = iovcnt };

	return receive_message(socket, __func__, &header, NULL, 0);
}

ssize_t rrecv(int socket, void *buf, size_t len, int flags)
{
	return receive_buffer(socket, __func__, buf, len, flags, NULL, NULL);
}

ssize_t rrecvfrom(int socket, void *buf, size_t len, int flags, struct sockaddr *src_addr,
		  socklen_t *addrlen)
{
	return receive_buffer(socket, __func__, buf, len, flags, src_addr, addrlen);
}

ssize_t rrecvmsg(int socket, struct msghdr *msg, int flags)
{
	return receive_message(socket, __func__, msg, msg ? &msg->msg_namelen : NULL, flags);
}
