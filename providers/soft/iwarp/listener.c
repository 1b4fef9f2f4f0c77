/*
 * A listener and the callers that its program has not been told of. Anyone on the network can be
 * one, so their number and their time are bounded.
 */
#include <sys/socket.h>

#include "common/descriptor.h"
#include "common/shortage.h"
#include "providers/soft/iwarp/endpoint.h"

#define MAX_CALLERS 128U
#define LONGEST_SILENCE (10 * VB_SECOND)
/* A silent caller keeps its place for so long, whoever else wants it. */
#define GRACE (250 * VB_MILLISECOND)
/* Between attempts while descriptors or memory are short. */
#define RESPITE (50 * VB_MILLISECOND)

static bool admit(struct net_source *source, uint32_t events);

static struct iwarp_endpoint *oldest(struct vb_list *callers)
{
	return vb_list_empty(callers) ? NULL : vb_list_first(callers, struct iwarp_endpoint, queue);
}

static void reopen(struct soft_timer *timer)
{
	struct iwarp_endpoint *listener = iwarp_endpoint_of_timer(timer);

	soft_timer_cancel(timer);
	if (iwarp_endpoint_watch(listener, EPOLLIN, admit))
		iwarp_endpoint_wait(listener, RESPITE, reopen);
}

/* Newcomers wait in the kernel until a caller leaves, or for so long unless that is 0. */
static void pause_for(struct iwarp_endpoint *listener, uint64_t nanoseconds)
{
	net_source_remove(&listener->socket);
	if (nanoseconds)
		iwarp_endpoint_wait(listener, nanoseconds, reopen);
}

static void leave_listener(struct iwarp_endpoint *caller)
{
	struct iwarp_endpoint *listener = caller->listener;

	vb_list_remove(&caller->queue);
	caller->listener = NULL;
	listener->callers--;
	reopen(&listener->timer);
}

static void drop(struct iwarp_endpoint *caller, const char *why)
{
	vb_log(VB_LOG_INFO, "%s: dropped the caller %s of port %u: %s",
	       soft_device_name(&caller->device->soft), vb_cm_name(&caller->destination).text,
	       vb_cm_port(&caller->source), why);
	if (caller->listener)
		leave_listener(caller);
	iwarp_endpoint_free(caller);
}

static void present_held(struct iwarp_endpoint *listener)
{
	struct iwarp_endpoint *caller;

	while (listener->room && (caller = oldest(&listener->held))) {
		const struct vb_cm_event event = { .type = RDMA_CM_EVENT_CONNECT_REQUEST,
						   .offer = iwarp_request_offer(caller),
						   .request = &caller->base };

		leave_listener(caller);
		if (iwarp_request_await_answer(caller) || soft_cm_deliver(&listener->base, &event))
			drop(caller, "its request could not be handed to the program");
		else
			listener->room--;
	}
}

void iwarp_listener_request_taken(struct iwarp_endpoint *listener)
{
	if (listener->state != IWARP_LISTENING)
		return;
	listener->room++;
	present_held(listener);
}

static void time_out(struct soft_timer *timer)
{
	struct iwarp_endpoint *caller = iwarp_endpoint_of_timer(timer);

	drop(caller, caller->state == IWARP_SILENT ? "it sent no whole MPA request in time"
						   : "the backlog stayed full");
}

static bool withdrawn(struct net_source *source, uint32_t events VB_UNUSED)
{
	drop(iwarp_endpoint_of_socket(source), "it left while the backlog was full");
	return true;
}

static void hold(struct iwarp_endpoint *caller)
{
	struct iwarp_endpoint *listener = caller->listener;
	const char *objection = mpa_setup_objection(&caller->request);

	caller->state = IWARP_HELD;
	if (!objection && iwarp_endpoint_watch(caller, EPOLLRDHUP, withdrawn))
		objection = "its socket cannot be watched";
	if (objection)
		return drop(caller, objection);
	iwarp_endpoint_wait(caller, iwarp_endpoint_patience(caller), time_out);
	vb_list_remove(&caller->queue);
	vb_list_append(&listener->held, &caller->queue);
	present_held(listener);
}

/* False if the caller is still silent. Otherwise it may be gone. */
static bool read_request(struct net_source *source, uint32_t events VB_UNUSED)
{
	struct iwarp_endpoint *caller = iwarp_endpoint_of_socket(source);
	struct vb_cm_text why;

	switch (iwarp_tcp_receive(source->fd, &caller->arrival, false, &caller->request, &why)) {
	case IWARP_FRAME_AWAITED:
		return false;
	case IWARP_FRAME_WHOLE:
		hold(caller);
		break;
	case IWARP_FRAME_CUT:
		drop(caller, "it closed without a whole MPA request");
		break;
	case IWARP_FRAME_BAD:
		drop(caller, why.text);
		break;
	}
	return true;
}

/* A newcomer waits for a place. With no caller to give way, the listener rests for `otherwise`. */
static void make_way(struct iwarp_endpoint *listener, uint64_t otherwise)
{
	struct iwarp_endpoint *caller = oldest(&listener->silent);
	uint64_t now = vb_now();

	if (!caller)
		pause_for(listener, otherwise);
	else if (now < caller->called_at + GRACE)
		pause_for(listener, caller->called_at + GRACE - now);
	else if (!read_request(&caller->socket, EPOLLIN))
		drop(caller, "it was silent, and a newcomer needed its place");
}

static void greet(struct iwarp_endpoint *listener, struct iwarp_endpoint *caller)
{
	caller->state = IWARP_SILENT;
	caller->options = listener->options;
	caller->listener = listener;
	caller->called_at = vb_now();
	vb_list_append(&listener->silent, &caller->queue);
	listener->callers++;
	if (iwarp_endpoint_watch(caller, EPOLLIN, read_request))
		return drop(caller, "its socket cannot be watched");
	iwarp_endpoint_wait(caller,
			    vb_min(iwarp_endpoint_patience(caller), (uint64_t)LONGEST_SILENCE),
			    time_out);
	read_request(&caller->socket, EPOLLIN);
}

static bool admit(struct net_source *source, uint32_t events VB_UNUSED)
{
	struct iwarp_endpoint *listener = iwarp_endpoint_of_socket(source), *caller;
	int error;

	if (listener->callers == MAX_CALLERS) {
		make_way(listener, 0);
		return true;
	}
	caller = iwarp_endpoint_new(listener->context);
	if (!caller) {
		make_way(listener, RESPITE);
		return true;
	}
	caller->socket.fd = iwarp_tcp_accept(source->fd, &caller->source, &caller->destination);
	if (caller->socket.fd >= 0) {
		greet(listener, caller);
		return true;
	}
	error = errno;
	iwarp_endpoint_free(caller);
	if (error != EAGAIN && vb_is_shortage(error))
		make_way(listener, RESPITE);
	else if (error != EAGAIN && error != ECONNABORTED)
		pause_for(listener, RESPITE);
	return true;
}

int iwarp_listen(struct iwarp_endpoint *listener, unsigned backlog, struct vb_cm_text *why)
{
	/* First, since listening cannot be undone without losing the port. */
	int error = iwarp_endpoint_watch(listener, EPOLLIN, admit);

	if (error)
		return vb_cm_fail(why, error, "cannot watch the socket: %s", strerror(error));
	error = iwarp_tcp_listen(listener->socket.fd, &listener->source, why);
	if (error) {
		net_source_remove(&listener->socket);
		return error;
	}
	listener->state = IWARP_LISTENING;
	listener->room = backlog;
	return 0;
}

void iwarp_listener_stop(struct iwarp_endpoint *listener)
{
	struct iwarp_endpoint *caller;

	/* A child that is between fork and exec may hold the socket too. */
	shutdown(listener->socket.fd, SHUT_RDWR);
	while ((caller = oldest(&listener->held) ?: oldest(&listener->silent)))
		drop(caller, "the listener has stopped");
}
