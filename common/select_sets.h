/*
 * select() in terms of poll(). Its three sets are words of bits, and any may be NULL. FD_ISSET() is
 * no use, since a program's sets may be larger than an fd_set.
 */
#ifndef VB_COMMON_SELECT_SETS_H
#define VB_COMMON_SELECT_SETS_H

#include <limits.h>
#include <poll.h>
#include <stdbool.h>

/* For reading, writing and exceptions. */
#define VB_SELECT_SETS 3
#define VB_SELECT_WORD_BITS (CHAR_BIT * sizeof(unsigned long))

static const short vb_select_questions[VB_SELECT_SETS] = { POLLIN, POLLOUT, POLLPRI };

/* What poll() must be asked about the descriptor. */
static inline short vb_select_events(unsigned long *const *sets, int fd)
{
	int events = 0;

	for (int set = 0; set < VB_SELECT_SETS; set++) {
		if (sets[set] &&
		    (sets[set][fd / VB_SELECT_WORD_BITS] >> fd % VB_SELECT_WORD_BITS & 1))
			events |= vb_select_questions[set];
	}
	return (short)events;
}

static inline bool vb_select_is_ready(const struct pollfd *entry, int set)
{
	static const short answers[VB_SELECT_SETS] = { POLLIN | POLLHUP | POLLERR,
						       POLLOUT | POLLERR, POLLPRI };

	return (entry->events & vb_select_questions[set]) && (entry->revents & answers[set]);
}

/*
 * After a poll(): counts the bits that will be set, or gives -1 if a descriptor is not open. A
 * hang-up ends every poll, but a select only if it is for reading. So an entry with news that is no
 * answer has its `fd` inverted, which leaves it out of the next poll.
 */
static inline int vb_select_count(struct pollfd *fds, nfds_t count)
{
	int total = 0;

	for (struct pollfd *entry = fds; entry < fds + count; entry++) {
		int before = total;

		if (entry->revents & POLLNVAL)
			return -1;
		for (int set = 0; set < VB_SELECT_SETS; set++)
			total += vb_select_is_ready(entry, set);
		if (entry->revents && total == before)
			entry->fd = ~entry->fd;
	}
	return total;
}

#endif
