#include "utils/sockets/service.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "common/descriptor.h"
#include "utils/sockets/dense.h"
#include "utils/sockets/handover.h"
#include "utils/sockets/kernel.h"
#include "utils/sockets/library.h"
#include "utils/sockets/meeting.h"
#include "utils/sockets/table.h"

/* Each connection's entries in `watched`, which follow the bell's. */
#define WATCHES 2

static pthread_mutex_t start_lock;
static pthread_t thread;
static atomic_int bell = -1;
static atomic_bool rung, refusing, stopping;
static struct pollfd watched[1 + WATCHES * TABLE_CONNECTIONS];

void service_close(int *fd)
{
	if (*fd >= 0)
		library.rclose(*fd);
	*fd = -1;
}

static void choose_watches(const struct connection *connection, struct pollfd *watches)
{
	watches[0] = watches[1] = (struct pollfd){ -1, 0, 0 };
	if (connection->phase == PHASE_FREE || !connection->used)
		return;
	watches[0] = (struct pollfd){ connection->control, POLLIN, 0 };
	if (connection->phase == PHASE_DIALING) {
		watches[0].events = POLLOUT;
	} else if (connection->phase == PHASE_DIALING_DATA) {
		watches[0] = (struct pollfd){ connection->data, POLLOUT, 0 };
	} else if (connection->listener >= 0 && connection->data < 0) {
		watches[0].events = POLLRDHUP;
		watches[1] = (struct pollfd){ connection->listener, POLLIN, 0 };
	} else if (handover_is_resending(connection)) {
		watches[1] = (struct pollfd){ connection->tcp, POLLOUT, 0 };
	} else if (handover_watches_tcp(connection)) {
		watches[1] = (struct pollfd){ connection->tcp, POLLRDHUP, 0 };
	}
}

static void step(struct connection *connection)
{
	if (connection_is_bound(connection))
		handover_step(connection);
	else if (connection->phase != PHASE_ENDED && connection->used)
		meeting_step(connection);
	if (connection->phase == PHASE_ENDED)
		connection_free(connection);
	connection->attention = false;
}

/* Returns its next deadline. */
static uint64_t serve(struct connection *connection, struct pollfd *watches, uint64_t now)
{
	uint64_t deadline = VB_NEVER;

	pthread_mutex_lock(&connection->lock);
	if (connection->phase != PHASE_FREE && (connection->attention || watches[0].revents ||
						watches[1].revents || now >= connection->deadline))
		step(connection);
	if (connection->phase != PHASE_FREE)
		deadline = connection->deadline;
	choose_watches(connection, watches);
	connection_unlock(connection);
	return deadline;
}

static int milliseconds_until(uint64_t deadline)
{
	uint64_t now = vb_now();

	if (deadline == VB_NEVER)
		return -1;
	return deadline <= now ? 0 : (int)((deadline - now) / VB_MILLISECOND + 1);
}

static void sleep_until(uint64_t deadline, nfds_t length)
{
	static struct pollfd dense[VB_ARRAY_SIZE(watched)];
	nfds_t used = dense_pack(dense, watched, length);

	if (library.rpoll(dense, used, milliseconds_until(deadline)) < 0)
		usleep(1000);
	dense_unpack(dense, watched, length);
}

static void *run(void *unused VB_UNUSED)
{
	pthread_setname_np(pthread_self(), "verbena-sockets");
	for (;;) {
		uint64_t now = vb_now(), deadline = VB_NEVER, count;
		bool last = stopping;
		nfds_t length = 1;

		KERNEL(read, bell, (long)&count, sizeof(count));
		rung = false;
		table_for_each(connection)
		{
			deadline = vb_min(deadline, serve(connection, &watched[length], now));
			length += WATCHES;
		}
		if (last)
			return NULL;
		watched[0] = (struct pollfd){ bell, POLLIN, 0 };
		if (!stopping)
			sleep_until(deadline, length);
	}
}

bool service_start(void)
{
	if (refusing || bell >= 0)
		return !refusing;
	pthread_mutex_lock(&start_lock);
	if (bell < 0 && library_load()) {
		bell = vb_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
		/* It inherits the guard's mask, and so takes none of the program's signals. */
		if (bell >= 0 && pthread_create(&thread, NULL, run, NULL))
			KERNEL(close, atomic_exchange(&bell, -1));
	}
	pthread_mutex_unlock(&start_lock);
	return bell >= 0;
}

static void ring(void)
{
	uint64_t one = 1;

	KERNEL(write, bell, (long)&one, sizeof(one));
}

void service_ring(void)
{
	if (!atomic_exchange(&rung, true))
		ring();
}

int service_bell(void)
{
	return bell;
}

void service_refuse(void)
{
	refusing = true;
}

void service_stop(void)
{
	static atomic_bool begun;
	struct guard guard;

	if (bell < 0 || atomic_exchange(&begun, true))
		return;
	refusing = true;
	handover_all_and_closed("the program is closing every descriptor");
	guard_enter(&guard);
	stopping = true;
	ring();
	pthread_join(thread, NULL);
	bell = -1;
	guard_leave(&guard);
}

void service_forget_parent(void)
{
	start_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	if (bell >= 0)
		KERNEL(close, atomic_exchange(&bell, -1));
	rung = false;
}
