/*
 * The one thread that takes the connection events of all streams, and runs their timers. It starts
 * with the first id and then stays. A socket's lock comes before the service's.
 */
#include <fcntl.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "common/event_fd.h"
#include "common/thread.h"
#include "libibverbs/forking.h"
#include "libibverbs/trace/trace.h"
#include "librdmacm/rsocket/stream/stream.h"

#define CALL "rsockets' thread"
/* After a failure that may pass, such as lack of memory. */
#define PAUSE_MICROSECONDS 10000

static struct service {
	pthread_mutex_t lock;
	/* Of the process in which the thread runs. */
	_Atomic pid_t pid;
	struct rdma_event_channel *channel;
	int bell;
	/* Streams, in no order and not held. None is due before `due`. */
	struct vb_list timers;
	uint64_t due;
} service = { .lock = PTHREAD_MUTEX_INITIALIZER, .timers = VB_LIST_INIT(service.timers) };

/*
 * rdma_destroy_id() waits for the acknowledgement, and may do so under the socket's lock. So the
 * stream is held before the event is acknowledged, and locked after.
 */
static void dispatch(struct rdma_cm_event *taken)
{
	bool requests = taken->event == RDMA_CM_EVENT_CONNECT_REQUEST;
	struct rs_stream *stream = taken->id->context;
	struct rs_cm_event event = { .type = taken->event,
				     .status = taken->status,
				     .id = taken->id,
				     .conn = taken->param.conn };
	bool held = stream && rs_try_hold(&stream->sock);

	if (held)
		event.ids_before = stream->ids_before;
	if (event.conn.private_data_len)
		memcpy(event.data, event.conn.private_data, event.conn.private_data_len);
	if (requests)
		event.id->context = NULL;
	rdma_ack_cm_event(taken);
	if (held) {
		rs_lock(&stream->sock, CALL);
		rs_stream_event(stream, &event);
		rs_leave(&stream->sock, 0);
	} else if (requests) {
		rdma_destroy_id(event.id);
	}
}

/* Moves the timers that are due to `ripe`, which the lock covers too. */
static void collect(struct vb_list *ripe, uint64_t now)
{
	struct rs_stream *stream, *next;

	service.due = VB_NEVER;
	vb_list_for_each_safe(stream, next, &service.timers, timer) {
		if (stream->timer_at > now) {
			service.due = vb_min(service.due, stream->timer_at);
			continue;
		}
		vb_list_remove(&stream->timer);
		vb_list_append(ripe, &stream->timer);
	}
}

/* Returns the milliseconds until the next, or -1. */
static int run_timers(void)
{
	struct vb_list ripe = VB_LIST_INIT(ripe);
	uint64_t now = vb_now(), due;

	pthread_mutex_lock(&service.lock);
	if (service.due <= now)
		collect(&ripe, now);
	while (!vb_list_empty(&ripe)) {
		struct rs_stream *stream = vb_list_first(&ripe, struct rs_stream, timer);

		vb_list_remove(&stream->timer);
		if (!rs_try_hold(&stream->sock))
			continue;
		pthread_mutex_unlock(&service.lock);
		rs_lock(&stream->sock, CALL);
		rs_stream_tick(stream);
		rs_leave(&stream->sock, 0);
		pthread_mutex_lock(&service.lock);
	}
	due = service.due;
	pthread_mutex_unlock(&service.lock);
	if (due == VB_NEVER)
		return -1;
	return due <= now ? 0 : (int)((due - now) / VB_MILLISECOND) + 1;
}

static void *serve(void *unused VB_UNUSED)
{
	struct pollfd watched[] = { { service.channel->fd, POLLIN, 0 },
				    { service.bell, POLLIN, 0 } };

	pthread_setname_np(pthread_self(), "rsockets");
	vb_trace_mute_thread();
	for (;;) {
		struct rdma_cm_event *event;

		if (poll(watched, VB_ARRAY_SIZE(watched), run_timers()) <= 0)
			continue;
		/* The program has closed what is not its own. */
		if ((watched[0].revents | watched[1].revents) & POLLNVAL)
			return NULL;
		if (watched[1].revents)
			vb_event_fd_wait(service.bell);
		if (!watched[0].revents)
			continue;
		if (!rdma_get_cm_event(service.channel, &event))
			dispatch(event);
		else if (errno != EAGAIN)
			usleep(PAUSE_MICROSECONDS);
	}
}

/* The channel still has the parent's ids, so the child makes another when it needs one. */
static void in_child(void)
{
	if (service.pid && vb_fd_is_marked(service.bell))
		close(service.bell);
	service = (struct service){ .lock = PTHREAD_MUTEX_INITIALIZER,
				    .timers = VB_LIST_INIT(service.timers) };
}

static struct vb_fork_watcher fork_watcher = { .in_child = in_child };

static int start_thread(void)
{
	pthread_t thread;
	int error = vb_thread_start(&thread, serve, NULL);

	if (!error)
		pthread_detach(thread);
	return error;
}

static int start(struct rs_stream *stream)
{
	int error;

	service.channel = rdma_create_event_channel();
	if (!service.channel)
		return rs_stream_relay(stream, errno);
	fcntl(service.channel->fd, F_SETFL, O_NONBLOCK);
	service.due = VB_NEVER;
	service.bell = vb_event_fd_open();
	error = service.bell < 0 ? errno : start_thread();
	if (error) {
		vb_fd_close(&service.bell);
		rdma_destroy_event_channel(service.channel);
		return rs_fail(&stream->sock, error == EAGAIN ? ENOMEM : error,
			       "cannot start a thread: %s", strerror(error));
	}
	service.pid = getpid();
	return 0;
}

int rs_service_make_id(struct rs_stream *stream)
{
	int error;

	vb_watch_forks(&fork_watcher);
	pthread_mutex_lock(&service.lock);
	error = service.pid ? 0 : start(stream);
	pthread_mutex_unlock(&service.lock);
	if (!error && rdma_create_id(service.channel, &stream->id, stream, RDMA_PS_TCP))
		error = rs_stream_relay(stream, errno);
	return error;
}

void rs_service_call_at(struct rs_stream *stream, uint64_t when)
{
	pthread_mutex_lock(&service.lock);
	if (vb_list_empty(&stream->timer)) {
		vb_list_append(&service.timers, &stream->timer);
		stream->timer_at = when;
	}
	stream->timer_at = vb_min(stream->timer_at, when);
	if (when < service.due) {
		service.due = when;
		vb_event_fd_post(service.bell);
	}
	pthread_mutex_unlock(&service.lock);
}

void rs_service_forget(struct rs_stream *stream)
{
	pthread_mutex_lock(&service.lock);
	vb_list_remove(&stream->timer);
	pthread_mutex_unlock(&service.lock);
}

bool rs_service_runs(void)
{
	return service.pid == getpid();
}
