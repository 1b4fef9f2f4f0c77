#include "utils/sockets/wait.h"

#include <errno.h>

#include "utils/preload/wrap.h"
#include "utils/sockets/dense.h"
#include "utils/sockets/kernel.h"
#include "utils/sockets/scratch.h"
#include "utils/sockets/transfer.h"

/* In a dialogue, a spin must outlast the peer's waking, or both ends go on sleeping. */
#define SHORT_SPIN (20 * VB_MICROSECOND)
#define LONG_SPIN (150 * VB_MICROSECOND)
#define SHORT_SLEEP (500 * VB_MICROSECOND)
/* The longest sleep of a thread that has no descriptor to be woken by. */
#define BLIND_SLEEP (10 * VB_MILLISECOND)
#define FEW 16

/* What the kernel is asked: each of the program's entries, and then our own descriptors. */
struct round {
	struct pollfd *fds, *asked, *dense;
	/* Whose data rsocket each of the later entries is. */
	struct connection **owners;
	nfds_t count, length;
	bool ready, uses_kernel, polled;
	/* An rsocket that was armed has news, for the next look to find. */
	bool stirred;
};

static __thread bool in_dialogue;

uint64_t wait_deadline_ms(int milliseconds)
{
	return milliseconds < 0 ? VB_NEVER : vb_now() + (uint64_t)milliseconds * VB_MILLISECOND;
}

uint64_t wait_deadline(const struct timespec *timeout)
{
	if (!timeout || timeout->tv_sec > INT32_MAX)
		return VB_NEVER;
	return vb_now() + (uint64_t)timeout->tv_sec * VB_SECOND + (uint64_t)timeout->tv_nsec;
}

bool wait_is_valid(const struct timespec *timeout)
{
	return !timeout || (timeout->tv_sec >= 0 && (uint64_t)timeout->tv_nsec < VB_SECOND);
}

struct timespec wait_time_left(uint64_t deadline)
{
	return vb_timespec(deadline - vb_min(deadline, vb_now()));
}

static void look_at(struct round *round, nfds_t index, bool arm)
{
	struct pollfd *entry = &round->fds[index], *asked = &round->asked[index];
	struct connection *connection = table_lock(entry->fd);
	struct readiness ready;

	entry->revents = 0;
	*asked = *entry;
	if (!connection) {
		round->uses_kernel |= entry->fd >= 0;
		return;
	}
	waker_subscribe(&connection->sleepers);
	ready = transfer_readiness(connection, entry->events, arm);
	entry->revents = ready.events;
	*asked = (struct pollfd){ ready.uses_tcp ? entry->fd : -1, ready.ask_tcp, 0 };
	round->ready |= ready.events != 0;
	round->uses_kernel |= ready.uses_tcp || ready.armed;
	round->polled |= ready.polled;
	if (ready.armed) {
		round->owners[round->length - round->count] = connection;
		round->asked[round->length++] = (struct pollfd){ connection->data, POLLIN, 0 };
	}
	connection_unlock(connection);
}

static void look(struct round *round, bool arm)
{
	round->length = round->count;
	round->ready = round->uses_kernel = round->polled = round->stirred = false;
	for (nfds_t index = 0; index < round->count; index++)
		look_at(round, index, arm);
}

static int gather(struct round *round)
{
	int ready = 0;

	for (nfds_t index = 0; index < round->count; index++) {
		struct pollfd *entry = &round->fds[index];

		entry->revents = (short)(entry->revents | round->asked[index].revents);
		ready += entry->revents != 0;
	}
	for (nfds_t index = round->count; index < round->length; index++) {
		if (!round->asked[index].revents)
			continue;
		round->owners[index - round->count]->armed = false;
		round->stirred = true;
	}
	return ready;
}

static int glance(struct round *round)
{
	struct timespec now = { 0, 0 };

	look(round, false);
	if (round->uses_kernel) {
		nfds_t length = dense_pack(round->dense, round->asked, round->length);

		if (KERNEL(ppoll, (long)round->dense, (long)length, (long)&now) < 0)
			return -1;
		dense_unpack(round->dense, round->asked, round->length);
	}
	return gather(round);
}

/* Signals and cancellation come only here, where nothing is held. */
static int sleep_in_kernel(const struct wait *wait, struct pollfd *fds, nfds_t count,
			   uint64_t deadline)
{
	static void *_Atomic found;
	__typeof__(&ppoll) next = found ?: wrap_find(&found, "ppoll", NULL);
	struct timespec left = wait_time_left(deadline);
	int result;

	pthread_setcancelstate(wait->guard.cancel_state, NULL);
	result = next(fds, count, deadline == VB_NEVER ? NULL : &left,
		      wait->mask ?: &wait->guard.mask);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return result;
}

static int arm_and_sleep(const struct wait *wait, struct round *round)
{
	struct pollfd waker = { -1, POLLIN, 0 };
	uint64_t deadline = wait->deadline;
	int result;

	look(round, true);
	if (round->ready)
		return glance(round);
	if (!waker_begin_sleep(&waker.fd))
		deadline = 0;
	else if (waker.fd < 0)
		deadline = vb_min(deadline, vb_now() + BLIND_SLEEP);
	round->asked[round->length] = waker;
	result = sleep_in_kernel(wait, round->dense,
				 dense_pack(round->dense, round->asked, round->length + 1),
				 deadline);
	if (result < 0) {
		waker_end_sleep(false);
		return -1;
	}
	dense_unpack(round->dense, round->asked, round->length + 1);
	waker_end_sleep(round->asked[round->length].revents);
	return gather(round);
}

static int run(const struct wait *wait, struct round *round)
{
	int ready = glance(round);
	uint64_t now, until;

	if (ready >= 0 && round->stirred)
		ready = glance(round);
	if (ready)
		return ready;
	now = vb_now();
	if (now >= wait->deadline)
		return wait->mask ? sleep_in_kernel(wait, NULL, 0, 0) : 0;
	until = vb_min(now + (in_dialogue ? LONG_SPIN : SHORT_SPIN), wait->deadline);
	while (!ready && round->polled && !waker_was_rung() && vb_now() < until) {
		vb_cpu_relax();
		ready = glance(round);
	}
	if (ready)
		return ready;
	ready = arm_and_sleep(wait, round);
	in_dialogue = vb_now() - now < SHORT_SLEEP;
	return ready;
}

int wait_round(const struct wait *wait, struct pollfd *fds, nfds_t count)
{
	struct connection *owners[FEW];
	struct pollfd asked[2 * FEW + 1], dense[2 * FEW + 1];
	struct round round = {
		.fds = fds, .asked = asked, .dense = dense, .owners = owners, .count = count
	};
	nfds_t room = 2 * count + 1;

	if (count <= FEW)
		return run(wait, &round);
	round.owners = scratch_take(SCRATCH_ROUND,
				    count * sizeof(owners[0]) + 2 * room * sizeof(asked[0]));
	if (!round.owners)
		return -1;
	round.asked = (struct pollfd *)(round.owners + count);
	round.dense = round.asked + room;
	return run(wait, &round);
}

int wait_for(const struct wait *wait, struct pollfd *fds, nfds_t count)
{
	int ready;

	do {
		waker_reset();
		ready = wait_round(wait, fds, count);
	} while (!ready && vb_now() < wait->deadline);
	return ready;
}
