/* rselect(), over rpoll()'s work. Sets may be longer than fd_set, as the kernel allows. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/select_sets.h"
#include "librdmacm/rsocket/poll_call.h"

struct selection {
	unsigned long *sets[VB_SELECT_SETS];
	int end;
	struct pollfd *fds;
	nfds_t count;
};

static int list_descriptors(struct selection *selection)
{
	size_t count = 0;

	for (int fd = 0; fd < selection->end; fd++)
		count += vb_select_events(selection->sets, fd) != 0;
	selection->fds = calloc(count + 1, sizeof(*selection->fds));
	if (!selection->fds)
		return ENOMEM;
	for (int fd = 0; fd < selection->end && selection->count < count; fd++) {
		short events = vb_select_events(selection->sets, fd);

		if (events)
			selection->fds[selection->count++] = (struct pollfd){ fd, events, 0 };
	}
	return 0;
}

static void write_sets(const struct selection *selection)
{
	size_t words = ((size_t)selection->end + VB_SELECT_WORD_BITS - 1) / VB_SELECT_WORD_BITS;

	for (int set = 0; set < VB_SELECT_SETS; set++) {
		unsigned long *bits = selection->sets[set];

		if (!bits)
			continue;
		memset(bits, 0, words * sizeof(*bits));
		for (nfds_t i = 0; i < selection->count; i++) {
			int fd = selection->fds[i].fd;

			if (vb_select_is_ready(&selection->fds[i], set))
				bits[fd / VB_SELECT_WORD_BITS] |= 1UL << fd % VB_SELECT_WORD_BITS;
		}
	}
}

static int wait_for_any(struct rs_poll_call *call, struct selection *selection)
{
	int ready;

	while ((ready = rs_poll(call, selection->fds, selection->count)) > 0) {
		ready = vb_select_count(selection->fds, selection->count);
		if (ready < 0)
			return -EBADF;
		if (ready)
			break;
	}
	if (ready >= 0)
		write_sets(selection);
	return ready;
}

static void release(void *selection)
{
	free(((struct selection *)selection)->fds);
}

static int run(struct rs_poll_call *call, struct selection *selection)
{
	int ready;

	if (list_descriptors(selection))
		return -ENOMEM;
	pthread_cleanup_push(release, selection);
	ready = wait_for_any(call, selection);
	pthread_cleanup_pop(1);
	return ready;
}

/*
 * Programs pass their limit on descriptors with sets of the usual size. That works because the
 * kernel stops at the end of its table.
 */
static int bits_to_read(int nfds)
{
	char line[128];
	long size = nfds;
	FILE *status = nfds > FD_SETSIZE ? fopen("/proc/self/status", "rce") : NULL;

	if (!status)
		return nfds;
	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "FDSize:", strlen("FDSize:")))
			size = strtol(line + strlen("FDSize:"), NULL, 10);
	}
	fclose(status);
	return (int)vb_min(size, (long)nfds);
}

/* Decades count as for ever, so that the deadline cannot overflow. */
static uint64_t time_of(const struct timeval *timeout)
{
	if (!timeout || timeout->tv_sec >= INT_MAX || timeout->tv_usec / 1000000 >= INT_MAX)
		return VB_NEVER;
	return (uint64_t)timeout->tv_sec * VB_SECOND + (uint64_t)timeout->tv_usec * VB_MICROSECOND;
}

int rselect(int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds, struct timeval *timeout)
{
	struct selection selection = { .sets = { (unsigned long *)readfds,
						 (unsigned long *)writefds,
						 (unsigned long *)exceptfds } };
	struct rs_poll_call call;
	int ready;

	if (nfds < 0) {
		errno = vb_fail(EINVAL, "rselect: nfds is %d", nfds);
		return -1;
	}
	if (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0)) {
		errno = vb_fail(EINVAL, "rselect: the timeout is negative");
		return -1;
	}
	rs_poll_call_init(&call, __func__, time_of(timeout));
	selection.end = bits_to_read(nfds);
	ready = run(&call, &selection);
	if (call.deadline != VB_NEVER && timeout)
		*timeout = vb_timeval(rs_poll_call_left(&call));
	return rs_poll_call_result(&call, ready);
}
