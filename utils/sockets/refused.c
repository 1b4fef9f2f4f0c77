#include "utils/sockets/refused.h"

#include "utils/sockets/kernel.h"

/* 0, or the shortage that it must wait out. */
static int try_to_add(int epoll, int fd)
{
	struct slot *slot = &table_slots[fd];

	if (!KERNEL(epoll_ctl, epoll, EPOLL_CTL_ADD, fd, (long)&slot->interest) ||
	    !kernel_lacks_watch(errno))
		return 0;
	/* In this order: a retry clears the flag before it looks. */
	slot->refused_by = &table_slots[epoll];
	table_slots[epoll].has_refused = true;
	return errno;
}

void refused_add(int epoll, int fd, struct epoll_event interest)
{
	table_slots[fd].interest = interest;
	try_to_add(epoll, fd);
}

bool refused_drop(int epoll, int fd)
{
	struct slot *instance = &table_slots[epoll];

	/* The load spares the table's untouched pages. */
	return table_slot(fd) && table_slots[fd].refused_by == instance &&
	       atomic_compare_exchange_strong(&table_slots[fd].refused_by, &instance, NULL);
}

int refused_retry(int epoll)
{
	int error = 0;

	if (!refused_any(epoll))
		return 0;
	table_slots[epoll].has_refused = false;
	for (int fd = 0; fd < TABLE_DESCRIPTORS && !error; fd++) {
		if (refused_drop(epoll, fd))
			error = try_to_add(epoll, fd);
	}
	return error;
}

void refused_forget(int fd)
{
	table_slots[fd].refused_by = NULL;
	if (!refused_any(fd))
		return;
	table_slots[fd].has_refused = false;
	for (int member = 0; member < TABLE_DESCRIPTORS; member++)
		refused_drop(fd, member);
}
