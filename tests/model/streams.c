/* The streams whose descriptors descriptors.py compares. */
#include <stdlib.h>

#include "stream.h"

/* Near the longest descriptors, which are too long for BlueFlame. */
#define WIDE_SHAPE .type = IBV_QPT_RC, .sges = MOST_SGES, .max_inline = 800

static void run(struct shape shape)
{
	struct stream *stream = new_stream(shape);

	stream->one_doorbell_at_a_time = true;
	stream->compacts_receives = shape.shared_receives && getenv("STREAM_COMPACTS_SRQS");
	stream_run(stream);
}

static void posted(struct shape shape)
{
	run(shape);
}
FOR_EACH_SHAPE(posted);
PEER_CASE(posted, wide, 1, (struct shape){ WIDE_SHAPE });

static void built(struct shape shape)
{
	run(shape);
}
FOR_EACH_SHAPE(built, .builders = true, .extended_polls = true, .timestamps = true);
PEER_CASE(built, wide, 1, (struct shape){ WIDE_SHAPE, .builders = true });
PEER_CASE(built, in_a_thread_domain, 1,
	  (struct shape){ RC_SHAPE, .builders = true, .thread_domain = true });

static void polled_by_cursor(struct shape shape)
{
	stream_run(new_stream(shape));
}
PEER_CASE(polled_by_cursor, rc, 1, (struct shape){ RC_SHAPE, .extended_polls = true });
PEER_CASE(polled_by_cursor, ud, 1, (struct shape){ UD_SHAPE, .extended_polls = true });
