/* What happens to a stream while the program makes no call. */
#include "librdmacm/rsocket/stream/stream.h"

void rs_stream_take_end(struct rs_stream *stream, const struct rs_cm_event *event)
{
	stream->draining = true;
	rs_stream_progress(stream);
	rs_stream_lost(stream, event->type == RDMA_CM_EVENT_DEVICE_REMOVAL
				       ? "the device was removed"
				       : "the peer went away without closing it");
}

void rs_stream_event(struct rs_stream *stream, const struct rs_cm_event *event)
{
	if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST)
		return rs_listener_request(stream, event);
	if (event->ids_before != stream->ids_before || event->type == RDMA_CM_EVENT_TIMEWAIT_EXIT ||
	    event->type == RDMA_CM_EVENT_ADDR_CHANGE)
		return;
	if (stream->parent)
		rs_accepting_event(stream, event);
	else if (stream->state == RS_CONNECTING)
		rs_connecting_event(stream, event);
	else if (stream->state >= RS_CONNECTED)
		rs_stream_take_end(stream, event);
	else if (stream->state == RS_LISTENING && event->type == RDMA_CM_EVENT_DEVICE_REMOVAL)
		rs_listener_stop(stream);
}

void rs_stream_plan_probe(struct rs_stream *stream)
{
	const struct rs_options *options = &stream->sock.options;

	stream->probe_at = 0;
	if (stream->state != RS_CONNECTED || !options->keep_alive)
		return;
	stream->probe_at = vb_now() + (uint64_t)options->keep_idle * VB_SECOND;
	rs_service_call_at(stream, stream->probe_at);
}

/* An empty write, which the peer never sees. The QP's own retries decide that it has failed. */
static void probe(struct rs_stream *stream)
{
	if (vb_now() < stream->probe_at)
		return rs_service_call_at(stream, stream->probe_at);
	if (stream->state == RS_CONNECTED && stream->farewell != RS_LEAVING && !stream->peer.left &&
	    rs_post_has_room(stream, false))
		rs_post_control(stream, NULL, 0, 0, RS_NO_WORD, false);
	rs_stream_plan_probe(stream);
}

void rs_stream_tick(struct rs_stream *stream)
{
	rs_listener_admit(stream);
	rs_stream_progress(stream);
	rs_stream_settle(stream);
	if (stream->lingers_until)
		rs_stream_linger_on(stream);
	else if (stream->probe_at)
		probe(stream);
}
