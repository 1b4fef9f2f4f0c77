/* poll() and select(). A set without any of our connections goes straight to the C library. */
#include <fcntl.h>
#include <sys/select.h>
#include <unistd.h>

#include "common/select_sets.h"
#include "utils/sockets/meeting.h"
#include "utils/sockets/scratch.h"
#include "utils/sockets/wait.h"
#include "utils/sockets/wrap.h"

static bool is_ours(int fd)
{
	/* The kernel would have to tell that the instance is ready. */
	if (table_kind(fd) == SLOT_EPOLL)
		handover_descriptor(fd, "its epoll instance is itself waited for");
	return table_has(fd);
}

static bool has_ours(const struct pollfd *fds, nfds_t count)
{
	bool any = false;

	for (nfds_t index = 0; fds && count <= TABLE_DESCRIPTORS && index < count; index++)
		any |= is_ours(fds[index].fd);
	return any;
}

static int poll_until(struct pollfd *fds, nfds_t count, uint64_t deadline, const sigset_t *mask)
{
	struct wait wait = { .deadline = deadline, .mask = mask };
	int before = errno, ready;

	guard_enter(&wait.guard);
	ready = wait_for(&wait, fds, count);
	guard_leave(&wait.guard);
	if (ready >= 0)
		errno = before;
	return ready;
}

WRAP(int, poll, struct pollfd *fds, nfds_t count, int timeout)
{
	if (!has_ours(fds, count))
		return NEXT(poll)(fds, count, timeout);
	return poll_until(fds, count, wait_deadline_ms(timeout), NULL);
}

WRAP(int, ppoll, struct pollfd *fds, nfds_t count, const struct timespec *timeout,
     const sigset_t *mask)
{
	if (!has_ours(fds, count) || !wait_is_valid(timeout))
		return NEXT(ppoll)(fds, count, timeout, mask);
	return poll_until(fds, count, wait_deadline(timeout), mask);
}

WRAP(int, __poll_chk, struct pollfd *fds, nfds_t count, int timeout, size_t room)
{
	if (count > room / sizeof(*fds))
		return NEXT(__poll_chk)(fds, count, timeout, room);
	return wrap_poll(fds, count, timeout);
}

WRAP(int, __ppoll_chk, struct pollfd *fds, nfds_t count, const struct timespec *timeout,
     const sigset_t *mask, size_t room)
{
	if (count > room / sizeof(*fds))
		return NEXT(__ppoll_chk)(fds, count, timeout, mask, room);
	return wrap_ppoll(fds, count, timeout, mask);
}

/* Old programs pass getdtablesize() with ordinary sets. The kernel stops at the last open one. */
static int useful_limit(int limit)
{
	return limit > FD_SETSIZE && limit >= getdtablesize() && fcntl(limit - 1, F_GETFD) < 0
		       ? FD_SETSIZE
		       : limit;
}

static bool sets_have_ours(int limit, unsigned long *const *sets)
{
	bool any = false;

	meeting_note_select();
	limit = useful_limit(limit);
	for (int fd = 0; fd < vb_min(limit, TABLE_DESCRIPTORS); fd++)
		if ((table_has(fd) || table_kind(fd) == SLOT_EPOLL) && vb_select_events(sets, fd))
			any |= is_ours(fd);
	return any;
}

static void write_answers(unsigned long *const *sets, const struct pollfd *fds, nfds_t count)
{
	for (const struct pollfd *entry = fds; entry < fds + count; entry++) {
		int fd = entry->fd < 0 ? ~entry->fd : entry->fd;

		for (int set = 0; set < VB_SELECT_SETS; set++)
			if (sets[set] && !vb_select_is_ready(entry, set))
				sets[set][fd / VB_SELECT_WORD_BITS] &=
					~(1UL << fd % VB_SELECT_WORD_BITS);
	}
}

static int wait_for_sets(const struct wait *wait, int limit, unsigned long *const *sets)
{
	struct pollfd few[64], *fds = few;
	nfds_t count = 0;
	int result;

	if (limit > (int)VB_ARRAY_SIZE(few))
		fds = scratch_take(SCRATCH_ENTRIES, (size_t)limit * sizeof(*fds));
	if (!fds)
		return -1;
	for (int fd = 0; fd < limit; fd++) {
		fds[count] = (struct pollfd){ fd, vb_select_events(sets, fd), 0 };
		count += fds[count].events != 0;
	}
	while ((result = wait_for(wait, fds, count)) > 0) {
		result = vb_select_count(fds, count);
		if (result < 0)
			errno = EBADF;
		if (result)
			break;
	}
	if (result >= 0)
		write_answers(sets, fds, count);
	return result;
}

static int select_until(int limit, unsigned long *const *sets, uint64_t deadline,
			const sigset_t *mask)
{
	struct wait wait = { .deadline = deadline, .mask = mask };
	int before = errno, ready;

	guard_enter(&wait.guard);
	ready = wait_for_sets(&wait, useful_limit(limit), sets);
	guard_leave(&wait.guard);
	if (ready >= 0)
		errno = before;
	return ready;
}

WRAP(int, select, int limit, fd_set *reading, fd_set *writing, fd_set *urgent,
     struct timeval *timeout)
{
	unsigned long *const sets[VB_SELECT_SETS] = { (void *)reading, (void *)writing,
						      (void *)urgent };
	uint64_t deadline = VB_NEVER;
	struct timespec left;
	int result;

	if (!sets_have_ours(limit, sets) ||
	    (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0)))
		return NEXT(select)(limit, reading, writing, urgent, timeout);
	if (timeout && timeout->tv_sec <= INT32_MAX)
		deadline = wait_deadline(
			&(struct timespec){ timeout->tv_sec + timeout->tv_usec / 1000000,
					    timeout->tv_usec % 1000000 * 1000 });
	result = select_until(limit, sets, deadline, NULL);
	if (deadline != VB_NEVER) {
		left = wait_time_left(deadline);
		*timeout = (struct timeval){ left.tv_sec, left.tv_nsec / 1000 };
	}
	return result;
}

WRAP(int, pselect, int limit, fd_set *reading, fd_set *writing, fd_set *urgent,
     const struct timespec *timeout, const sigset_t *mask)
{
	unsigned long *const sets[VB_SELECT_SETS] = { (void *)reading, (void *)writing,
						      (void *)urgent };

	if (!sets_have_ours(limit, sets) || !wait_is_valid(timeout))
		return NEXT(pselect)(limit, reading, writing, urgent, timeout, mask);
	return select_until(limit, sets, wait_deadline(timeout), mask);
}
