#include "providers/soft/roce/share.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/descriptor.h"
#include "common/file_size.h"
#include "common/random.h"
#include "libibverbs/explain.h"
#include "providers/soft/roce/core/packet.h"
#include "providers/soft/roce/sockets.h"

/* How long a newcomer waits for stopped members, and for one that has opened the door. */
#define PATIENCE_SECONDS 10
#define ANSWER_WAIT VB_SECOND
/* The port of a group that has just ended may outlive its door. */
#define RELEASE_WAIT (500 * VB_MILLISECOND)
#define NAP_MS 1
#define ADMISSIONS_AT_ONCE 64

/* The roll has each slot's node id. Slot 0's place has the identity, and its lock is the turn. */
#define ROLL_AT(slot) ((off_t)(slot) * (off_t)sizeof(uint64_t))
#define TURN 0

/* Both ends of the vault, and the roll. */
#define KEYS 3

/* The byte that comes in their place from a member that has met ETOOMANYREFS. */
#define TOO_MANY 1

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(KEYS * sizeof(int))];
};

static struct vb_list shares = VB_LIST_INIT(shares);

/* One byte goes with them. */
static bool give(int socket, const int *fds, size_t count)
{
	union rights rights = { .header = { .cmsg_len = CMSG_LEN(count * sizeof(int)),
					    .cmsg_level = SOL_SOCKET,
					    .cmsg_type = SCM_RIGHTS } };
	char byte = 0;
	struct iovec data = { &byte, 1 };
	const struct msghdr message = { .msg_iov = &data,
					.msg_iovlen = 1,
					.msg_control = &rights,
					.msg_controllen = CMSG_SPACE(count * sizeof(int)) };

	memcpy(rights.bytes + CMSG_LEN(0), fds, count * sizeof(int));
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

/* Gets all `count` or none. */
static int take(int socket, int *fds, size_t count, int flags)
{
	union rights rights = { 0 };
	char byte;
	struct iovec data = { &byte, 1 };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = CMSG_LEN(count * sizeof(int)) };
	ssize_t length = recvmsg(socket, &message, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	size_t got = 0;
	bool whole;

	if (length <= 0)
		return length ? errno : ECONNRESET;
	if (byte == TOO_MANY)
		return ETOOMANYREFS;
	if (message.msg_controllen && rights.header.cmsg_type == SCM_RIGHTS)
		got = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
	memcpy(fds, rights.bytes + CMSG_LEN(0), got * sizeof(int));
	whole = got == count;
	for (size_t i = 0; i < got; i++) {
		fds[i] = vb_fd_keep(fds[i]);
		whole &= fds[i] >= 0;
	}
	for (size_t i = 0; !whole && i < got; i++)
		vb_fd_close(&fds[i]);
	return whole ? 0 : EMFILE;
}

static bool is_our_user(int socket)
{
	struct ucred peer;
	socklen_t length = sizeof(peer);

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) &&
	       peer.uid == geteuid();
}

void roce_share_admit(const struct roce_share *share)
{
	const int keys[KEYS] = { share->vault_in, share->vault_out, share->roll };

	for (int i = 0; i < ADMISSIONS_AT_ONCE; i++) {
		int guest = accept4(share->door, NULL, NULL, SOCK_CLOEXEC);

		if (guest < 0)
			return;
		/* The door follows in a message of its own, so that the guest can admit others. */
		if (is_our_user(guest) &&
		    !(give(guest, keys, KEYS) && give(guest, &share->door, 1)) &&
		    errno == ETOOMANYREFS)
			send(guest, &(char){ TOO_MANY }, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
		close(guest);
	}
}

/* Whoever we wait for may be waiting at the door of another of our interfaces. */
static void nap(int fd)
{
	struct pollfd awaited = { .fd = fd, .events = POLLIN };
	const struct roce_share *other;

	vb_list_for_each(other, &shares, joined)
		roce_share_admit(other);
	poll(&awaited, 1, NAP_MS);
}

/* These locks are the process's: a child inherits none, and exec ends them with the descriptor. */
static bool set_lock(const struct roce_share *share, uint32_t slot, short type)
{
	struct flock lock = { .l_type = type, .l_start = ROLL_AT(slot), .l_len = 1 };

	return !fcntl(share->roll, F_SETLK, &lock);
}

static bool held_by_another(const struct roce_share *share, uint32_t slot)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = ROLL_AT(slot), .l_len = 1 };

	return fcntl(share->roll, F_GETLK, &lock) || lock.l_type != F_UNLCK;
}

static uint64_t read_roll(const struct roce_share *share, uint32_t slot)
{
	uint64_t word;

	return pread(share->roll, &word, sizeof(word), ROLL_AT(slot)) == sizeof(word) ? word : 0;
}

static bool write_roll(const struct roce_share *share, uint32_t slot, uint64_t word)
{
	return vb_file_put(share->roll, &word, sizeof(word), ROLL_AT(slot));
}

uint64_t roce_share_node(const struct roce_share *share, uint32_t slot)
{
	if (slot == share->slot)
		return share->node;
	if (slot == TURN || slot >= ROCE_SLOTS || !held_by_another(share, slot))
		return 0;
	return read_roll(share, slot);
}

/*
 * Needs the turn, and every lower slot to be bound. A new socket is parked before it is bound, so
 * that a kill in between leaves the group as it was, and the binding to the slot's next owner.
 */
static int open_slot(const struct roce_share *share, uint32_t slot, int *fd)
{
	int offset = (int)slot;
	int error;

	if (setsockopt(share->vault_out, SOL_SOCKET, SO_PEEK_OFF, &offset, sizeof(offset)))
		return errno;
	error = take(share->vault_out, fd, 1, MSG_PEEK);
	if (error == EAGAIN) {
		*fd = roce_socket_for_receiving(share->ifindex);
		error = *fd >= 0 && give(share->vault_in, fd, 1) ? 0 : errno;
	}
	return error ?: roce_socket_bind(*fd, !slot) ? 0 : errno;
}

static int claim_slot(struct roce_share *share, uint64_t deadline)
{
	uint32_t slot = 1;
	int error;

	while (!set_lock(share, TURN, F_WRLCK)) {
		if (errno != EAGAIN && errno != EACCES)
			return errno;
		if (vb_now() > deadline)
			return ETIMEDOUT;
		nap(-1);
	}
	while (slot < ROCE_SLOTS && held_by_another(share, slot))
		slot++;
	if (slot == ROCE_SLOTS)
		return EUSERS;
	error = open_slot(share, 0, &share->common) ?: open_slot(share, slot, &share->own);
	if (error)
		return error;
	if (!write_roll(share, slot, share->node) || !set_lock(share, slot, F_WRLCK))
		return errno;
	set_lock(share, TURN, F_UNLCK);
	share->slot = slot;
	share->identity = read_roll(share, TURN);
	return 0;
}

/* The same each time, so that what is named after it does not pile up. */
static uint64_t choose_identity(const struct roce_share *share)
{
	struct stat namespace;

	if (stat("/proc/thread-self/ns/net", &namespace))
		return vb_random();
	return (uint64_t) namespace.st_ino << 32 | share->ifindex;
}

/* This process has the door, and nobody gets in until it has finished. */
static int found(struct roce_share *share, uint64_t deadline)
{
	/* The default is too little for a message for each slot. */
	const int room = 1 << 20;
	int ends[2];
	int error;

	if (listen(share->door, SOMAXCONN) ||
	    socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends))
		return errno;
	share->vault_in = vb_fd_keep(ends[0]);
	share->vault_out = vb_fd_keep(ends[1]);
	share->roll = vb_fd_keep(memfd_create("verbena-roce", MFD_CLOEXEC));
	if (share->vault_in < 0 || share->vault_out < 0 || share->roll < 0 ||
	    !write_roll(share, TURN, choose_identity(share)))
		return errno;
	setsockopt(share->vault_in, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
	error = claim_slot(share, deadline);
	return error ?: roce_socket_steer(share->own) ? 0 : errno;
}

static int await_rights(int socket, int *fds, size_t count, uint64_t deadline)
{
	int error;

	while ((error = take(socket, fds, count, 0)) == EAGAIN && vb_now() < deadline)
		nap(socket);
	return error == ECONNRESET ? EAGAIN : error;
}

/* EAGAIN if nobody answered: the members are busy or stopped, or the last has just gone. */
static int knock(struct roce_share *share, int socket, const struct sockaddr_un *door,
		 socklen_t length)
{
	uint64_t deadline = vb_now() + ANSWER_WAIT;
	int keys[KEYS] = { -1, -1, -1 };
	int error;

	if (connect(socket, door, length))
		return errno == ECONNREFUSED ? EAGAIN : errno;
	if (!is_our_user(socket))
		return EADDRINUSE;
	error = await_rights(socket, keys, KEYS, deadline);
	if (error)
		return error;
	share->vault_in = keys[0];
	share->vault_out = keys[1];
	share->roll = keys[2];
	return await_rights(socket, &share->door, 1, deadline);
}

/* The door's name is abstract, so each network namespace has its own, and it leaves no file. */
static int enter(struct roce_share *share, uint64_t deadline)
{
	struct sockaddr_un door = { .sun_family = AF_UNIX };
	socklen_t length =
		offsetof(struct sockaddr_un, sun_path) + 1 +
		snprintf(door.sun_path + 1, sizeof(door.sun_path) - 1,
			 "verbena-roce-%016" PRIx64 "-%u", share->fabric, share->ifindex);
	int fd = vb_fd_keep(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
	int error;

	if (fd < 0)
		return errno;
	if (!bind(fd, &door, length)) {
		share->door = fd;
		return found(share, deadline);
	}
	error = errno == EADDRINUSE ? knock(share, fd, &door, length) : errno;
	close(fd);
	return error ?: claim_slot(share, deadline);
}

static int explain(const struct roce_share *share, int error, const char *call)
{
	const char *name = share->interface;

	switch (error) {
	case EADDRINUSE:
		return vb_fail(
			error,
			"%s: UDP port %u of %s is taken: by the kernel's rxe (see `rdma "
			"link`), another user, or a job with another VERBENA_FABRIC (see `ss "
			"-uap sport = %u`)",
			call, ROCE_UDP_PORT, name, ROCE_UDP_PORT);
	case ETIMEDOUT:
		return vb_fail(error,
			       "%s: the processes that have UDP port %u of %s did not share it "
			       "within %u s; are they stopped?",
			       call, ROCE_UDP_PORT, name, PATIENCE_SECONDS);
	case EUSERS:
		return vb_fail(ENOMEM, "%s: %u processes already use RoCE on %s, the most that can",
			       call, ROCE_SLOTS - 1, name);
	case ETOOMANYREFS:
		return vb_fail(
			error,
			"%s: cannot share UDP port %u of %s: this user has more descriptors in "
			"Unix sockets than RLIMIT_NOFILE allows; raise `ulimit -n`",
			call, ROCE_UDP_PORT, name);
	case EPERM:
		return vb_fail(error,
			       "%s: not permitted to bind a socket to %s; without CAP_NET_RAW that "
			       "needs Linux 5.7",
			       call, name);
	default:
		errno = error;
		return vb_fail(error, "%s: cannot open UDP port %u of %s: %m", call, ROCE_UDP_PORT,
			       name);
	}
}

static void close_all(struct roce_share *share)
{
	vb_fd_close(&share->own);
	vb_fd_close(&share->common);
	vb_fd_close(&share->roll);
	vb_fd_close(&share->vault_in);
	vb_fd_close(&share->vault_out);
	/* Last, so that the next founder finds the port free. */
	vb_fd_close(&share->door);
	share->slot = 0;
}

/* Most of a user's descriptors in flight are soon received, when a job is starting. */
static bool may_pass(int error)
{
	return error == EAGAIN || error == ETOOMANYREFS;
}

int roce_share_join(struct roce_share *share, const char *call)
{
	uint64_t deadline = vb_now() + PATIENCE_SECONDS * VB_SECOND;
	uint64_t released = 0;
	int error;

	share->own = share->common = share->door = -1;
	share->vault_in = share->vault_out = share->roll = -1;
	while ((error = enter(share, deadline))) {
		close_all(share);
		/* It waits without the door, or a job's processes would wait one after another. */
		if (error == EADDRINUSE && !released)
			released = vb_now() + RELEASE_WAIT;
		if (error == EADDRINUSE ? vb_now() > released : !may_pass(error))
			return explain(share, error, call);
		if (vb_now() > deadline)
			return explain(share, error == EAGAIN ? ETIMEDOUT : error, call);
		nap(-1);
	}
	vb_list_append(&shares, &share->joined);
	return 0;
}

void roce_share_leave(struct roce_share *share)
{
	vb_list_remove(&share->joined);
	close_all(share);
}
