/*
 * One end of an RDMAP stream, with no socket, clock or thread. Its driver asks where to read to and
 * what to write, does so without dropping the engine's lock, and says how many bytes moved.
 *
 * No address in registered memory is kept from one call to the next: keys are looked up again. So
 * a region may go at any byte, and a QP may once rdmap_leave() has been called.
 */
#ifndef VB_SOFT_IWARP_RDMAP_H
#define VB_SOFT_IWARP_RDMAP_H

#include "providers/soft/iwarp/core/fpdu.h"
#include "providers/soft/iwarp/core/terms.h"
#include "providers/soft/qp.h"

/* The most parts that rdmap_input() and rdmap_output() give. */
#define RDMAP_MAX_PARTS 128
/* FPDUs that are framed ahead, and so may share a write. */
#define RDMAP_BATCH 64U
/* Two long FPDUs, which are still in the cache when the kernel copies what the CRC has read. */
#define RDMAP_BATCH_BYTES (120U * 1024)
/* About the sizes of the buffer that is read to, and of the stage. */
#define RDMAP_IN_BYTES (256U * 1024)
#define RDMAP_OUT_BYTES (256U * 1024)
/* A request's own payload up to this size is simply copied. */
#define RDMAP_SMALL 2048U

/* A read or an atomic of the peer's that has not been wholly answered. */
struct rdmap_fetch {
	/* The request as it came, which a Terminate quotes. */
	uint8_t fpdu[FPDU_UNTAGGED_HEADER + ATOMIC_BYTES];
	/* It is an atomic that has been carried out, and found `original`. */
	bool done;
	uint64_t original;
};

struct rdmap_in {
	uint8_t *buffer;
	/* The bytes that have been read and not yet dealt with. */
	uint32_t start, end;
	/* The segment in hand, and its header as it came. */
	struct ddp_segment segment;
	uint8_t header[FPDU_UNTAGGED_HEADER];
	/* Its header and `placed` bytes of its payload have left the buffer. */
	bool begun;
	/* More of that payload can be read straight to its place. */
	bool direct;
	uint32_t placed;
	/* It waits for a receive, and nothing can be read until rdmap_resume(). */
	bool starved;
	/* The next is the initiator's RTR. */
	bool rtr_due;
	/* An FPDU has come. */
	bool heard;
	/* The bytes so far of the send, the write and the read's answer that are arriving. */
	uint32_t received, written, fetched;
	/* The length of the write that has just ended, for immediate data. */
	uint32_t last_write;
	/* The next of each queue. */
	uint32_t msn[DDP_QUEUES];
};

/* An FPDU of the batch. Its header, any copied payload and its trailer are in the stage. */
struct rdmap_frame {
	uint32_t stage_at;
	uint32_t staged;
	/* The payload stays in the request's memory, and this is its size. */
	uint32_t lent;
	uint32_t request;
	uint32_t offset;
	/* Of the staged bytes, those that go before a lent payload. */
	uint8_t header;
	/* Writing it completes `request`. */
	bool completes;
	bool answer;
};

struct rdmap_out {
	uint8_t *stage;
	uint32_t staged;
	/* Frames before `first` have been written, and `written` bytes of that one. */
	uint32_t first, count, written;
	/* The size of the whole batch. */
	uint32_t bytes;
	uint32_t max_payload;
	uint32_t msn[DDP_QUEUES];
	/* Own reads and atomics that await their answers, an RTR among them. */
	uint32_t fetches;
	bool rtr_unanswered;
	/* RFC 5044 7.1.2: a responder is silent until it has heard an FPDU. */
	bool held;
	/* Answers and requests take turns, by whole messages. */
	bool answered_last;
	/* The peer's fetches: a ring, and the bytes of the oldest that have been framed. */
	uint32_t oldest, owed, answered;
	/* Request `failing` is at fault, and fails with this when those before it are done. */
	enum ibv_wc_status failure;
	uint32_t failing;
	/* Its memory went after it was framed. */
	bool dropped;
	/* That was in the middle of an FPDU, which nothing can follow. */
	bool torn;
	struct rdmap_frame frames[RDMAP_BATCH];
};

struct rdmap {
	/* NULL after rdmap_leave(). */
	struct soft_qp *qp;
	struct iwarp_terms terms;
	/* `how` and `cause` are final, and the QP is in ERR. */
	bool ended;
	enum iwarp_end how;
	struct rdmap_in in;
	struct rdmap_out out;
	uint32_t terminate_size;
	uint8_t terminate[FPDU_MAX_TERMINATE];
	char cause[VB_SENTENCE_MAX];
	struct rdmap_fetch fetches[IWARP_MAX_READS];
};

/* Returns ENOMEM or 0. */
int rdmap_init(struct rdmap *rdmap, struct soft_qp *qp, const struct iwarp_terms *terms);
void rdmap_release(struct rdmap *rdmap);

/* Once it is not, only rdmap_leave() is of use. */
static inline bool rdmap_live(const struct rdmap *rdmap)
{
	return rdmap->qp && rdmap->qp->state != IBV_QPS_ERR;
}

/* Where the next bytes go. Returns the number of parts: 0 if it is starved, or not live. */
int rdmap_input(struct rdmap *rdmap, struct iovec *parts);
void rdmap_received(struct rdmap *rdmap, size_t bytes);
/* The read failed with EFAULT, and took nothing. Go on: the fault will be found and reported. */
void rdmap_input_faulted(struct rdmap *rdmap);
/* A receive may have been posted. */
void rdmap_resume(struct rdmap *rdmap);
/* None was, in the `waited` nanoseconds. */
void rdmap_stop_waiting(struct rdmap *rdmap, uint64_t waited);
/* No more will come: TCP has failed with `error`, or with 0 the peer has closed. */
void rdmap_input_ended(struct rdmap *rdmap, int error);

/*
 * Frames an initiator's empty write again. False if it had none, or has heard from the peer. siw
 * starts to watch its socket only after it has sent its reply, and overlooks what came in between
 * until something more does.
 */
bool rdmap_repeat_rtr(struct rdmap *rdmap);

/* What to write next. Returns the number of parts, or 0. */
int rdmap_output(struct rdmap *rdmap, struct iovec *parts);
void rdmap_written(struct rdmap *rdmap, size_t bytes);
/* The write failed with EFAULT, and took nothing. Go on likewise. */
void rdmap_output_faulted(struct rdmap *rdmap);

/*
 * Leaves the QP, before its queues are cleared or their memory is reused. Gives the last bytes to
 * write: the rest of an FPDU, answers that are ready, and any Terminate. They last until
 * rdmap_release(). False if an FPDU has been begun and cannot be finished.
 */
bool rdmap_leave(struct rdmap *rdmap, struct iovec *farewell);

#endif
