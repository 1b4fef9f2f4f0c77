/*
 * Seeded streams of random requests, on a QP that sends to itself.
 *
 * The requests depend only on the seed and the QP's shape, not on the provider, the posting
 * interface or timing, so the descriptors of two runs can be compared. Every completion and every
 * byte is checked.
 */
#ifndef VB_TESTS_MODEL_STREAM_H
#define VB_TESTS_MODEL_STREAM_H

#include <stdatomic.h>

#include "tests/model/programs.h"

/* The most requests in a round, and the room that each has for its data. */
#define ROUND 8
#define SLOT ((size_t)2048)
#define MOST_SGES 30
#define PATHS 6

struct shape {
	enum ibv_qp_type type;
	uint32_t sges, max_inline;
	bool shared_receives, signal_all;
	/* How it is used. None of these changes the requests. */
	bool builders, extended_polls, timestamps, thread_domain;
};

#define RC_SHAPE .type = IBV_QPT_RC, .sges = 6, .max_inline = 300
#define SRQ_SHAPE                                                                                  \
	.type = IBV_QPT_RC, .sges = 14, .max_inline = 60, .shared_receives = true,                 \
	.signal_all = true
#define UC_SHAPE .type = IBV_QPT_UC, .sges = 1, .max_inline = 28
#define UD_SHAPE .type = IBV_QPT_UD, .sges = 4, .max_inline = 188
#define XRC_SHAPE .type = IBV_QPT_XRC_SEND, .sges = 3, .max_inline = 100, .shared_receives = true

/* Declares a test for each shape, which calls function(shape), with these fields added. */
#define FOR_EACH_SHAPE(function, ...)                                                              \
	PEER_CASE(function, rc, 1, (struct shape){ RC_SHAPE, __VA_ARGS__ });                       \
	PEER_CASE(function, srq, 1, (struct shape){ SRQ_SHAPE, __VA_ARGS__ });                     \
	PEER_CASE(function, uc, 1, (struct shape){ UC_SHAPE, __VA_ARGS__ });                       \
	PEER_CASE(function, ud, 1, (struct shape){ UD_SHAPE, __VA_ARGS__ });                       \
	PEER_CASE(function, xrc, 1, (struct shape){ XRC_SHAPE, __VA_ARGS__ })

/* It moves `length` bytes of the pattern to its slot of `in`. Its wr_id is that slot's number. */
struct item {
	struct ibv_send_wr request;
	struct ibv_recv_wr receive;
	struct ibv_sge gather[MOST_SGES], scatter[MOST_SGES];
	uint32_t origin, length;
	/* What an atomic finds. */
	uint64_t word;
	/* The next request, or the next receive, goes in another call. */
	bool ends_list, ends_receive_list;
};

struct round {
	unsigned count;
	struct item items[ROUND];
};

struct stream_cq {
	struct ibv_cq *cq;
	struct ibv_cq_ex *extended;
	uint64_t last_time;
};

struct stream {
	struct shape shape;
	/* The first draws the requests, and the second the ways to post and to poll them. */
	struct random random, habits;
	struct endpoint *end;
	struct ibv_qp_ex *builder;
	struct ibv_srq *srq;
	uint32_t srq_number;
	struct stream_cq sends, receives;
	struct buffer *out, *in, *words;
	struct ibv_ah *paths[PATHS];
	/* By type. NULL where the device or the QP has none. */
	struct ibv_mw *windows[IBV_MW_TYPE_2 + 1];
	uint32_t window_key;
	bool window_is_bound;
	/* As 1 << opcode: those that the QP has, and those drawn so far. */
	uint32_t opcodes, opcodes_drawn;
	uint32_t inlines_drawn;
	/* The model is made to hear each doorbell before the next replaces it. */
	bool one_doorbell_at_a_time;
	/* Receives go without their empty elements, for a provider that cannot take those. */
	bool compacts_receives;
	/* The QP is in ERR, so that everything is flushed. */
	bool failed;
};

/* stream.c */
struct stream *new_stream(struct shape shape);
/* Plays rounds until every opcode and inline size has been used, and each ring has wrapped. */
void stream_run(struct stream *stream);
void stream_play(struct stream *stream, struct round *round);

/* stream_draw.c */
void stream_draw(struct stream *stream, struct round *round);
bool takes_receive(const struct item *item);

/* stream_post.c */
void stream_post(struct stream *stream, struct round *round);

/* stream_check.c */
void stream_check(struct stream *stream, const struct round *round);

/* Set while a stream is inside the verbs that post and poll, for fast_path.c. */
extern atomic_bool on_fast_path;

#define FAST_PATH(call)                                                                            \
	({                                                                                         \
		on_fast_path = true;                                                               \
		int result_ = (call);                                                              \
		on_fast_path = false;                                                              \
		result_;                                                                           \
	})

#endif
