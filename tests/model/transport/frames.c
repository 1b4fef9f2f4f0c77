/* Raw packet QPs. The port has a loopback plug, so every frame that it sends comes back in. */
#include <string.h>

#include "transport.h"

/* The sender pads to this, which leaves out the frame check. */
#define MIN_FRAME 60

void frame_deliver(const struct burst *burst)
{
	struct burst padded = *burst;
	struct qp *qp;

	if (padded.length < MIN_FRAME) {
		memset(padded.bytes + padded.length, 0, MIN_FRAME - padded.length);
		padded.total = padded.length = MIN_FRAME;
	}
	qp = rules_steer(padded.bytes);
	if (qp && is_listening(qp))
		receive_send(qp, qp->srq, &padded);
}
