/*
 * The program's epoll instance is the kernel's, but the events of our connections come from here.
 * Each of those remembers the one instance that it is in: see member.h.
 */

#include "utils/sockets/member.h"
#include "utils/sockets/scratch.h"
#include "utils/sockets/service.h"
#include "utils/sockets/transfer.h"
#include "utils/sockets/wait.h"
#include "utils/sockets/wrap.h"

#define POLL_EVENTS (EPOLLIN | EPOLLPRI | EPOLLOUT | EPOLLRDNORM | EPOLLWRNORM | EPOLLRDHUP)

static int created(int fd)
{
	if (table_slot(fd) && library_wanted()) {
		descriptor_forget(fd);
		table_slots[fd].kind = SLOT_EPOLL;
	}
	return fd;
}

WRAP(int, epoll_create, int size)
{
	return created(NEXT(epoll_create)(size));
}

WRAP(int, epoll_create1, int flags)
{
	return created(NEXT(epoll_create1)(flags));
}

/* A thread that began to wait while the instance had no member is watching none. 0 or errno. */
static int summon_waiter(int epoll)
{
	struct epoll_event summons = { EPOLLOUT | EPOLLONESHOT, { .u64 = MEMBER_OWN_EVENT } };

	if (!table_slots[epoll].kernel_waiters || !service_start() ||
	    !KERNEL(epoll_ctl, epoll, EPOLL_CTL_ADD, service_bell(), (long)&summons))
		return 0;
	if (errno == ENOMEM || errno == ENOSPC)
		return errno;
	KERNEL(epoll_ctl, epoll, EPOLL_CTL_MOD, service_bell(), (long)&summons);
	return 0;
}

static int change(struct connection *connection, int epoll, int operation,
		  const struct epoll_event *event)
{
	struct member *member = &connection->member;
	int error;

	if ((member->epoll == epoll) == (operation == EPOLL_CTL_ADD))
		return operation == EPOLL_CTL_ADD ? EEXIST : ENOENT;
	if (operation == EPOLL_CTL_DEL) {
		member_leave(connection);
		return 0;
	}
	error = operation == EPOLL_CTL_ADD ? member_join(connection, epoll) : 0;
	if (error)
		return error;
	member->interest = *event;
	member->reported = 0;
	member->spent = false;
	error = summon_waiter(epoll);
	if (error && operation == EPOLL_CTL_ADD)
		member_leave(connection);
	waker_ring(&table_slots[epoll].sleepers);
	return error;
}

/* 0 or an errno; or -1 if it is for the kernel. */
static int control(int epoll, int operation, int fd, const struct epoll_event *event)
{
	struct connection *connection = table_lock(fd);
	int error = -1;

	if (!connection && operation == EPOLL_CTL_ADD && table_kind(fd) == SLOT_NEW &&
	    table_is_ours())
		connection = table_add(fd);
	if (!connection)
		return -1;
	if (operation != EPOLL_CTL_ADD || connection->member.epoll < 0 ||
	    connection->member.epoll == epoll)
		error = change(connection, epoll, operation, event);
	connection_unlock(connection);
	return error;
}

WRAP(int, epoll_ctl, int epoll, int operation, int fd, struct epoll_event *event)
{
	bool valid = operation == EPOLL_CTL_DEL ||
		     (event && (operation == EPOLL_CTL_ADD || operation == EPOLL_CTL_MOD));
	struct guard guard;
	int error = -1;

	if (valid && table_kind(epoll) == SLOT_EPOLL &&
	    (table_has(fd) || table_kind(fd) == SLOT_NEW)) {
		guard_enter(&guard);
		error = control(epoll, operation, fd, event);
		guard_leave(&guard);
	}
	if (error > 0)
		errno = error;
	if (error >= 0)
		return error ? -1 : 0;
	if (valid && operation == EPOLL_CTL_ADD)
		handover_descriptor(fd, "it is in a second, shared or nested epoll instance");
	return NEXT(epoll_ctl)(epoll, operation, fd, event);
}

static int drop_own_events(struct epoll_event *events, int count)
{
	for (int index = 0; index < count; index++)
		if (events[index].data.u64 == MEMBER_OWN_EVENT)
			events[index--] = events[--count];
	return count;
}

/* Each of our own events comes once, and must not hide the program's. */
static int take_kernel_events(int epoll, struct epoll_event *events, int room)
{
	for (;;) {
		int count = (int)KERNEL(epoll_pwait, epoll, (long)events, room, 0);

		if (count <= 0)
			return count;
		count = drop_own_events(events, count);
		if (count)
			return count;
	}
}

/* The instance itself comes first. Returns how many entries there are. */
static nfds_t list_members(int epoll, struct pollfd *fds, nfds_t room)
{
	nfds_t count = 1;

	fds[0] = (struct pollfd){ epoll, POLLIN, 0 };
	table_for_each(connection)
	{
		struct member *member = &connection->member;
		unsigned reported;

		if (member->epoll != epoll || count == room)
			continue;
		pthread_mutex_lock(&connection->lock);
		waker_subscribe(&connection->sleepers);
		reported = member->reported;
		if (member->epoll == epoll && !member->spent && !(reported & (EPOLLHUP | EPOLLERR)))
			fds[count++] = (struct pollfd){
				connection->fd,
				(short)(member->interest.events & POLL_EVENTS & ~reported), 0
			};
		connection_unlock(connection);
	}
	return count;
}

/* An edge reports all that holds. One that comes during this look is left for the next call. */
static unsigned claim_edge(struct connection *connection, unsigned found)
{
	struct member *member = &connection->member;
	struct readiness ready;

	if (!(found & ~member->reported))
		return 0;
	ready = transfer_readiness(connection, (short)(member->interest.events & POLL_EVENTS),
				   false);
	found |= (unsigned short)ready.events;
	if (ready.uses_tcp)
		found |= (unsigned short)kernel_events(connection->tcp, ready.ask_tcp);
	member->reported |= found;
	return found;
}

/* Another thread may have taken the event, or changed the interest. */
static bool claim(int epoll, const struct pollfd *entry, struct epoll_event *event)
{
	struct connection *connection = table_lock(entry->fd);
	struct member *member;
	unsigned found = 0;

	if (!connection)
		return false;
	member = &connection->member;
	if (member->epoll == epoll && !member->spent)
		found = (unsigned short)entry->revents &
			(member->interest.events | EPOLLHUP | EPOLLERR);
	if (member->interest.events & EPOLLET)
		found = claim_edge(connection, found);
	if (found) {
		*event = (struct epoll_event){ found, member->interest.data };
		member->spent = member->interest.events & EPOLLONESHOT;
	}
	connection_unlock(connection);
	return found;
}

/* Each call starts at another entry, so that none starves when there is little room. */
static int harvest(const struct pollfd *fds, nfds_t count, struct epoll_event *events, int room)
{
	static __thread nfds_t turn;
	nfds_t start = turn++;
	int taken = 0;

	for (nfds_t step = 0; step < count && taken < room; step++) {
		const struct pollfd *entry = &fds[(start + step) % count];
		int got;

		if (!entry->revents)
			continue;
		if (entry != fds) {
			taken += claim(fds->fd, entry, &events[taken]);
			continue;
		}
		got = take_kernel_events(fds->fd, &events[taken], room - taken);
		if (got < 0)
			return taken ?: -1;
		taken += got;
	}
	return taken;
}

static int take_round(const struct wait *wait, int epoll, struct epoll_event *events, int room)
{
	struct pollfd few[64], *fds;
	nfds_t count;
	int result;

	waker_reset();
	waker_subscribe(&table_slots[epoll].sleepers);
	count = (nfds_t)table_slots[epoll].members + 1;
	fds = count <= VB_ARRAY_SIZE(few) ? few
					  : scratch_take(SCRATCH_ENTRIES, count * sizeof(*fds));
	if (!fds)
		return -1;
	count = list_members(epoll, fds, count);
	result = wait_round(wait, fds, count);
	return result > 0 ? harvest(fds, count, events, room) : result;
}

static int wait_with_members(int epoll, struct epoll_event *events, int room, uint64_t deadline,
			     const sigset_t *mask)
{
	struct wait wait = { .deadline = deadline, .mask = mask };
	int before = errno, result;

	guard_enter(&wait.guard);
	result = take_round(&wait, epoll, events, room);
	/* An edge that was found on the way is not in that round's list. */
	if (!result && waker_was_rung())
		result = take_round(&wait, epoll, events, room);
	while (!result && vb_now() < deadline)
		result = take_round(&wait, epoll, events, room);
	guard_leave(&wait.guard);
	if (result >= 0)
		errno = before;
	return result;
}

/* Counts the thread as waiting in the kernel, if that is enough. Pairs with summon_waiter(). */
static bool enter_kernel(int epoll, const struct epoll_event *events, int room)
{
	struct slot *slot = table_slot(epoll);

	if (!slot)
		return true;
	slot->kernel_waiters++;
	if (!slot->members || !events || room <= 0)
		return true;
	slot->kernel_waiters--;
	return false;
}

/* False if the thread got only our own events, and must go on waiting. */
static bool leave_kernel(int epoll, struct epoll_event *events, int *result)
{
	if (table_slot(epoll))
		table_slots[epoll].kernel_waiters--;
	if (*result <= 0)
		return true;
	*result = drop_own_events(events, *result);
	return *result;
}

WRAP(int, epoll_pwait, int epoll, struct epoll_event *events, int room, int timeout,
     const sigset_t *mask)
{
	uint64_t deadline = wait_deadline_ms(timeout);

	if (enter_kernel(epoll, events, room)) {
		int result = NEXT(epoll_pwait)(epoll, events, room, timeout, mask);

		if (leave_kernel(epoll, events, &result))
			return result;
	}
	return wait_with_members(epoll, events, room, deadline, mask);
}

WRAP(int, epoll_wait, int epoll, struct epoll_event *events, int room, int timeout)
{
	uint64_t deadline = wait_deadline_ms(timeout);

	if (enter_kernel(epoll, events, room)) {
		int result = NEXT(epoll_wait)(epoll, events, room, timeout);

		if (leave_kernel(epoll, events, &result))
			return result;
	}
	return wait_with_members(epoll, events, room, deadline, NULL);
}

WRAP(int, epoll_pwait2, int epoll, struct epoll_event *events, int room,
     const struct timespec *timeout, const sigset_t *mask)
{
	uint64_t deadline = wait_deadline(timeout);

	if (enter_kernel(epoll, events, wait_is_valid(timeout) ? room : 0)) {
		int result = NEXT(epoll_pwait2)(epoll, events, room, timeout, mask);

		if (leave_kernel(epoll, events, &result))
			return result;
	}
	return wait_with_members(epoll, events, room, deadline, mask);
}
