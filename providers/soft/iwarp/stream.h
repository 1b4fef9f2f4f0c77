/*
 * A connection's data path: a TCP socket that is past MPA's exchange, joined to a QP. The stream
 * watches the socket through the pump and has its own timer. All calls need the engine's lock.
 */
#ifndef VB_SOFT_IWARP_STREAM_H
#define VB_SOFT_IWARP_STREAM_H

#include "providers/soft/iwarp/core/terms.h"
#include "providers/soft/qp.h"

struct iwarp_stream;

/*
 * Called once, unless the stream has been released, and never from inside iwarp_stream_open() or
 * iwarp_stream_close(). The stream has left the QP, which it has put in ERR unless the owner closed
 * first. `cause` lasts for the call. The owner may release the stream here.
 */
typedef void iwarp_ended_fn(void *owner, enum iwarp_end how, const char *cause);

/*
 * Takes `fd` if it succeeds: a non-blocking socket that nothing else watches, of which exactly the
 * MPA frame has been read. The QP is in RTS, with max_dest_rd_atomic and qp_access_flags set. It
 * sends nothing yet: call iwarp_stream_transmit() next, which also sends an initiator's RTR.
 * Returns an errno, unexplained.
 */
int iwarp_stream_open(struct soft_qp *qp, int fd, const struct iwarp_terms *terms,
		      iwarp_ended_fn *ended, void *owner, struct iwarp_stream **opened);

/* The link ops of the same names. They may call `ended`, and do nothing on a closed stream. */
void iwarp_stream_transmit(struct iwarp_stream *stream);
void iwarp_stream_resume(struct iwarp_stream *stream);

/*
 * Leaves the QP, whose state is the caller's business, and never touches it or its memory again.
 * Call it whenever the QP enters ERR or RESET: it is safe inside qp_changed, and more than once.
 * All that has completed still reaches the peer, then any Terminate that is due, then FIN. `ended`
 * follows when the peer has closed too, or after a few seconds.
 */
void iwarp_stream_close(struct iwarp_stream *stream);

/* The owner lets go. This closes in order if need be; the stream frees itself when that is done. */
void iwarp_stream_release(struct iwarp_stream *stream);

/* Has any stream that is closing in order still bytes that the peer's TCP has not acknowledged? */
bool iwarp_streams_closing(void);

/*
 * Frees the streams that were released and are still closing, before the pump stops. In a forked
 * child it frees every stream, without a word to peers or owners, who must forget theirs.
 */
void iwarp_streams_discard(bool forked);

#endif
