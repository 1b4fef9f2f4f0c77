#include "librdmacm/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/event_fd.h"
#include "libibverbs/explain.h"
#include "libibverbs/forking.h"
#include "librdmacm/channel_fd.h"
#include "librdmacm/device.h"

/* A closed channel is reused only after this many more have closed. */
#define QUARANTINE 1024

/*
 * Channels are never freed, and are reused late. Programs, rping among them, destroy a channel
 * while their event thread is in rdma_get_cm_event() or about to call it again.
 */
struct cm_channel {
	/* The descriptor is -1 while the channel is closed. */
	struct rdma_event_channel rdma;
	struct cm_channel *older;
	struct vb_list spare;
	struct cm_channel_fd fd;
	/* Threads that wait, or are about to. The last closes a destroyed channel's descriptors. */
	unsigned readers;
	pthread_t closer;
	bool was_blocking;
	struct vb_list inboxes, events;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t acknowledged = PTHREAD_COND_INITIALIZER;
static struct cm_channel *_Atomic newest;
static struct vb_list spares = VB_LIST_INIT(spares);
static size_t spare_count;
/* Counts the forks that lead to this process. */
static unsigned generation;

static struct cm_channel *channel_of(struct rdma_event_channel *channel)
{
	return vb_container_of(channel, struct cm_channel, rdma);
}

static void clear_lists(struct cm_channel *channel)
{
	vb_list_init(&channel->spare);
	vb_list_init(&channel->inboxes);
	vb_list_init(&channel->events);
}

static void add_spare(struct cm_channel *channel)
{
	vb_list_append(&spares, &channel->spare);
	spare_count++;
}

/*
 * The lock nests inside the back ends', so it cannot be taken before a fork in any safe order.
 * The child therefore trusts no list, and keeps only the channels, empty.
 */
static void in_child(void)
{
	int saved_errno = errno;

	generation++;
	pthread_mutex_init(&lock, NULL);
	pthread_cond_init(&acknowledged, NULL);
	vb_list_init(&spares);
	spare_count = 0;
	for (struct cm_channel *channel = newest; channel; channel = channel->older) {
		clear_lists(channel);
		channel->readers = 0;
		if (channel->fd.shown >= 0)
			cm_channel_fd_renew(&channel->fd);
		if (channel->rdma.fd < 0) {
			cm_channel_fd_close(&channel->fd);
			add_spare(channel);
		}
	}
	errno = saved_errno;
}

static struct vb_fork_watcher fork_watcher = { .in_child = in_child };

static struct cm_channel *unused_channel(void)
{
	struct cm_channel *channel;

	if (spare_count > QUARANTINE) {
		channel = vb_list_first(&spares, struct cm_channel, spare);
		vb_list_remove(&channel->spare);
		spare_count--;
		return channel;
	}
	channel = calloc(1, sizeof(*channel));
	if (!channel)
		return NULL;
	channel->rdma.fd = -1;
	channel->fd = CM_CHANNEL_FD_CLOSED;
	clear_lists(channel);
	channel->older = newest;
	newest = channel;
	return channel;
}

/* Programs learn from this call whether they can connect, so the only back end is tried now. */
static int open_descriptors(const char *call, struct cm_channel_fd *fd)
{
	int error = cm_channel_fd_open(fd, cm_devices_expect_kernel());
	struct vb_cm_text why;

	if (error)
		return vb_fail(
			error,
			"%s: no descriptor for an event channel, which a synchronous id needs "
			"too: %s",
			call, strerror(error));
	error = cm_software_backend_count() ? 0 : cm_channel_fd_add_kernel(fd, &why);
	return error ? vb_fail(error, "%s: %s", call, why.text) : 0;
}

static int add_channel(const char *call, const struct cm_channel_fd *fd,
		       struct rdma_event_channel **channel)
{
	struct cm_channel *unused;

	pthread_mutex_lock(&lock);
	unused = unused_channel();
	if (unused) {
		unused->fd = *fd;
		unused->rdma.fd = fd->shown;
		*channel = &unused->rdma;
	}
	pthread_mutex_unlock(&lock);
	return unused ? 0 : vb_fail(ENOMEM, "%s: out of memory", call);
}

int cm_channel_open(const char *call, struct rdma_event_channel **channel)
{
	struct cm_channel_fd fd;
	int error;

	vb_watch_forks(&fork_watcher);
	vb_setup_begin();
	error = open_descriptors(call, &fd) ?: add_channel(call, &fd, channel);
	if (error)
		cm_channel_fd_close(&fd);
	vb_setup_end();
	return error;
}

static bool is_abandoned(const struct cm_channel *channel)
{
	return channel->rdma.fd < 0 && channel->fd.shown >= 0 && !channel->readers;
}

/*
 * Unlocks, and lets go of a destroyed channel that has no reader left. Until then its descriptor's
 * number must not become another's, which a late or restarted read() would take from.
 */
static void unlock_and_retire(struct cm_channel *channel)
{
	struct cm_channel_fd fd = CM_CHANNEL_FD_CLOSED;
	bool abandoned = is_abandoned(channel);

	pthread_mutex_unlock(&lock);
	if (!abandoned)
		return;
	vb_setup_begin();
	pthread_mutex_lock(&lock);
	if (is_abandoned(channel)) {
		fd = channel->fd;
		channel->fd = CM_CHANNEL_FD_CLOSED;
		add_spare(channel);
	}
	pthread_mutex_unlock(&lock);
	cm_channel_fd_close(&fd);
	vb_setup_end();
}

struct cm_inbox *cm_channel_try_close(struct rdma_event_channel *channel)
{
	struct cm_channel *closing = channel_of(channel);
	struct cm_inbox *inbox = NULL;

	pthread_mutex_lock(&lock);
	if (!vb_list_empty(&closing->inboxes)) {
		inbox = vb_list_first(&closing->inboxes, struct cm_inbox, on_channel);
		inbox->unacknowledged++;
	} else if (channel->fd >= 0) {
		closing->was_blocking = !(fcntl(channel->fd, F_GETFL) & O_NONBLOCK);
		closing->closer = pthread_self();
		channel->fd = -1;
	}
	unlock_and_retire(closing);
	return inbox;
}

bool cm_channel_is_open(struct rdma_event_channel *channel)
{
	bool open;

	pthread_mutex_lock(&lock);
	open = channel->fd >= 0;
	pthread_mutex_unlock(&lock);
	return open;
}

int cm_channel_kernel_file(struct rdma_event_channel *channel, struct ucma_file **file,
			   struct vb_cm_text *why)
{
	struct cm_channel_fd *fd = &channel_of(channel)->fd;
	int error;

	vb_setup_begin();
	pthread_mutex_lock(&lock);
	if (channel->fd < 0)
		error = vb_cm_fail(why, EBADF, "the event channel has been destroyed");
	else
		error = cm_channel_fd_add_kernel(fd, why);
	if (!error)
		*file = ucma_file_hold(fd->kernel);
	pthread_mutex_unlock(&lock);
	vb_setup_end();
	return error;
}

static struct cm_event *pop(struct cm_channel *channel)
{
	struct cm_event *event;

	if (vb_list_empty(&channel->events))
		return NULL;
	event = vb_list_first(&channel->events, struct cm_event, in_channel);
	vb_list_remove(&event->in_channel);
	vb_list_remove(&event->in_inbox);
	event->inbox->unacknowledged++;
	return event;
}

static void reader_cancelled(void *argument)
{
	struct cm_channel *channel = argument;

	pthread_mutex_lock(&lock);
	channel->readers--;
	unlock_and_retire(channel);
}

/* Drops the lock meanwhile. */
static int read_token(struct cm_channel *channel)
{
	int error;

	channel->readers++;
	pthread_mutex_unlock(&lock);
	pthread_cleanup_push(reader_cancelled, channel);
	error = cm_channel_fd_take(&channel->fd);
	pthread_cleanup_pop(0);
	pthread_mutex_lock(&lock);
	channel->readers--;
	return error;
}

int cm_channel_take(const char *call, struct rdma_event_channel *channel, struct cm_event **event)
{
	struct cm_channel *from = channel_of(channel);
	bool closed, overtaken;
	int error = 0;

	*event = NULL;
	pthread_mutex_lock(&lock);
	closed = channel->fd < 0;
	while (!closed && !error && !*event) {
		error = read_token(from);
		closed = channel->fd < 0;
		if (!closed && !error)
			*event = pop(from);
	}
	overtaken = closed && from->was_blocking && !pthread_equal(from->closer, pthread_self());
	unlock_and_retire(from);

	/* rping's event thread turns a failure into the exit status, so main() gets time to end. */
	if (overtaken && error != EINTR)
		sleep(1);
	if (!closed && (error == EAGAIN || error == EINTR)) {
		vb_explain_no_event(call, error);
		return error;
	}
	if (closed)
		return vb_fail(EBADF, "%s: the event channel has been destroyed", call);
	if (error == EACCES)
		return vb_fail(error, "%s: " UCMA_NEW_CREDENTIALS, call);
	if (error)
		return vb_fail(error, "%s: cannot read the channel's descriptor: %s", call,
			       strerror(error));
	return 0;
}

void cm_inbox_release(struct cm_inbox *inbox)
{
	pthread_mutex_lock(&lock);
	if (!--inbox->unacknowledged)
		pthread_cond_broadcast(&acknowledged);
	pthread_mutex_unlock(&lock);
}

void cm_event_release(struct cm_event *event)
{
	if (event->inbox && event->generation == generation)
		cm_inbox_release(event->inbox);
	event->inbox = NULL;
}

void cm_inbox_init(struct cm_inbox *inbox)
{
	*inbox = (struct cm_inbox){ .generation = generation };
	vb_list_init(&inbox->on_channel);
	vb_list_init(&inbox->events);
}

bool cm_inbox_inherited(const struct cm_inbox *inbox)
{
	return inbox->generation != generation;
}

static void publish(struct rdma_event_channel *channel, struct cm_event *event)
{
	vb_list_append(&channel_of(channel)->events, &event->in_channel);
	vb_event_fd_post(channel_of(channel)->fd.tokens);
}

bool cm_inbox_put(struct cm_inbox *inbox, struct cm_event *event)
{
	bool open;

	event->inbox = inbox;
	event->generation = generation;
	pthread_mutex_lock(&lock);
	open = !inbox->closed;
	if (open)
		vb_list_append(&inbox->events, &event->in_inbox);
	if (open && inbox->channel)
		publish(inbox->channel, event);
	pthread_mutex_unlock(&lock);
	return open;
}

static void leave_channel(struct cm_inbox *inbox)
{
	struct cm_event *event;

	if (!inbox->channel)
		return;
	vb_list_for_each(event, &inbox->events, in_inbox) {
		vb_list_remove(&event->in_channel);
		vb_event_fd_retract(channel_of(inbox->channel)->fd.tokens);
	}
	vb_list_remove(&inbox->on_channel);
	inbox->channel = NULL;
}

/* A short wait is another thread finishing with its event. A long one is worth a word. */
static void await_acks(const char *call, struct cm_inbox *inbox)
{
	struct timespec patience;
	int cancel_state, late = 0;

	if (!inbox->unacknowledged)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	clock_gettime(CLOCK_REALTIME, &patience);
	patience.tv_sec++;
	while (inbox->unacknowledged && !late)
		late = pthread_cond_timedwait(&acknowledged, &lock, &patience);
	if (inbox->unacknowledged) {
		unsigned count = inbox->unacknowledged;

		pthread_mutex_unlock(&lock);
		vb_log(VB_LOG_WARN, "%s: waiting for rdma_ack_cm_event() of %u of the id's events",
		       call, count);
		pthread_mutex_lock(&lock);
	}
	while (inbox->unacknowledged)
		pthread_cond_wait(&acknowledged, &lock);
	pthread_setcancelstate(cancel_state, NULL);
}

void cm_inbox_move(const char *call, struct cm_inbox *inbox, struct rdma_event_channel *channel)
{
	struct cm_event *event;

	pthread_mutex_lock(&lock);
	await_acks(call, inbox);
	leave_channel(inbox);
	/* Another thread may have destroyed the channel that a new request came through. */
	if (channel->fd >= 0) {
		inbox->channel = channel;
		vb_list_append(&channel_of(channel)->inboxes, &inbox->on_channel);
		vb_list_for_each(event, &inbox->events, in_inbox)
			publish(channel, event);
	}
	pthread_mutex_unlock(&lock);
}

void cm_inbox_close(struct cm_inbox *inbox, struct vb_list *withdrawn)
{
	pthread_mutex_lock(&lock);
	inbox->closed = true;
	leave_channel(inbox);
	vb_list_splice(withdrawn, &inbox->events);
	pthread_mutex_unlock(&lock);
}

void cm_inbox_await_acks(const char *call, struct cm_inbox *inbox)
{
	pthread_mutex_lock(&lock);
	await_acks(call, inbox);
	pthread_mutex_unlock(&lock);
}
