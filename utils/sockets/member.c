#include "utils/sockets/member.h"

#include <errno.h>

#include "utils/sockets/kernel.h"
#include "utils/sockets/table.h"

static void give_up_watch(struct connection *connection)
{
	int epoll = atomic_exchange(&connection->member.watched_by, -1);

	if (epoll >= 0)
		KERNEL(epoll_ctl, epoll, EPOLL_CTL_DEL, connection->fd);
}

int member_join(struct connection *connection, int epoll)
{
	/* An error or a hang-up cannot be left out, so there may be one event. */
	struct epoll_event silence = { EPOLLONESHOT, { .u64 = MEMBER_OWN_EVENT } };
	struct member *member = &connection->member;

	if (member->watched_by != epoll) {
		give_up_watch(connection);
		if (KERNEL(epoll_ctl, epoll, EPOLL_CTL_ADD, connection->fd, (long)&silence))
			return errno;
		member->watched_by = epoll;
	}
	member->epoll = epoll;
	table_slots[epoll].members++;
	return 0;
}

void member_leave(struct connection *connection)
{
	struct slot *slot = table_slot(atomic_exchange(&connection->member.epoll, -1));

	if (!slot)
		return;
	slot->members--;
	waker_ring(&slot->sleepers);
}

void member_quit(struct connection *connection)
{
	member_leave(connection);
	give_up_watch(connection);
}

void member_hand_back(struct connection *connection)
{
	struct member *member = &connection->member;
	struct epoll_event interest = member->interest;

	if (member->epoll < 0)
		return;
	/* A change may not have EPOLLEXCLUSIVE, which only spares some waiters a wake-up. */
	interest.events = member->spent ? EPOLLONESHOT : interest.events & ~EPOLLEXCLUSIVE;
	KERNEL(epoll_ctl, member->epoll, EPOLL_CTL_MOD, connection->fd, (long)&interest);
	member->watched_by = -1;
	member_leave(connection);
}

void members_give_up_watches(int epoll, bool closing)
{
	int error = errno;

	table_for_each(connection)
	{
		struct member *member = &connection->member;
		struct guard guard;

		if (member->watched_by != epoll)
			continue;
		guard_enter(&guard);
		pthread_mutex_lock(&connection->lock);
		if (member->watched_by == epoll && (closing || member->epoll != epoll))
			member_quit(connection);
		connection_unlock(connection);
		guard_leave(&guard);
	}
	errno = error;
}
