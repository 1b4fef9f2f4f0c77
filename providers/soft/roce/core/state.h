/* The transports' state, which a shell embeds but does not touch. PSNs here run over 32 bits. */
#ifndef VB_SOFT_ROCE_STATE_H
#define VB_SOFT_ROCE_STATE_H

#include "providers/soft/qp.h"
#include "providers/soft/roce/core/ahead.h"

#define ROCE_PEER_BUCKETS 64U

/* A host that RC QPs are connected to. They share one congestion window, in bytes. */
struct roce_peer {
	struct vb_list node;
	union ibv_gid gid;
	uint32_t users;
	uint32_t window;
	uint32_t in_flight;
	/* Until the first loss, the window doubles each round trip. */
	bool congested;
	/* For causes: a request with packets above ROCE_USUAL_PAYLOAD has made progress. */
	bool carries_jumbo_frames;
	/* QPs that wait for room in the window, in turn. */
	struct vb_list waiting;
	uint64_t heard_at;
	int error;
	uint64_t error_at;
};

struct roce_port {
	const struct roce_port_ops *ops;
	uint32_t window;
	/* As of the call in hand. */
	uint64_t now;
	/* QPs that have something to send, and those that owe an acknowledgement. */
	struct vb_list ready;
	struct vb_list owing;
	struct vb_list peers[ROCE_PEER_BUCKETS];
	/* Drops, so that the log need not tell of each. */
	struct {
		uint64_t strangers, dropped;
	} counts;
	/* Of the latest request sent, and of the latest write received. */
	struct roce_ahead to_read, to_write;
};

/* A packet's place in the send queue. */
struct roce_position {
	uint32_t request;
	uint32_t offset;
	uint32_t psn;
};

/*
 * The send queue's `sent` and `offset`, and sq_psn, mark what has never gone, and only advance.
 * `next` is there too, or behind while packets go again.
 */
struct roce_requester {
	/* The first packet that is not acknowledged. */
	struct roce_position oldest;
	struct roce_position next;
	/* Our part of the peer's in_flight. */
	uint32_t charged;
	/* Packets since one asked for an acknowledgement. */
	uint32_t unasked;
	/* Requests between `oldest` and `next` that take a responder resource. */
	uint8_t fetches;
	/* Covers the remote memory of those that are reads. */
	uint64_t read_from, read_to;
	/* After a time-out or an RNR NAK, only probes go until one is answered. */
	bool probing;
	bool paused;
	/* Times that it went back at once, and RNR NAKs, since the last progress. */
	uint8_t rewinds;
	uint8_t rnr_naks;
	uint8_t backoff;
	bool timing;
	uint32_t timed_psn;
	/* The latest response that came ahead of its turn. */
	uint32_t stray_psn;
	/* A congestion notification before this PSN has shrunk the window already. */
	uint32_t recovery_psn;
	/* A lap ends when all that had gone as it began is acknowledged, however often it went. */
	uint32_t lap_psn;
	uint64_t lap_at;
	/* Smoothed, in nanoseconds; 0 before the first sample. */
	uint32_t round_trip;
	uint32_t deviation;
	uint64_t timed_at;
	/* Since when it has waited without progress, and when it will send again. */
	uint64_t stalled_at;
	uint64_t retry_at;
	uint64_t rnr_until;
	/* The timer ran late, and the peer got more time for that. */
	uint64_t excused_until;
	/* For causes: the latest response, and the latest that made no sense. */
	uint64_t heard_at;
	uint64_t puzzled_at;
	uint32_t puzzling_psn;
	uint8_t puzzling_syndrome;
	struct soft_timer timer;
	struct vb_list waiting;
};

/* A read, atomic or flush, kept so that it can be answered again. */
struct roce_resource {
	/* Or an atomic's original value. */
	uint64_t address;
	uint32_t key;
	uint32_t length;
	uint32_t psn;
	uint32_t msn;
	/* The response in hand, as offsets in the request. */
	uint32_t start, at, end;
	uint8_t opcode;
	bool pending;
	/* It has been answered before, so the requester may no longer care. */
	bool repeated;
	/* More of the same work request follows. */
	bool partial;
};

struct roce_responder {
	/* ROCE_IS_SEND or ROCE_IS_WRITE while a message is partly here. */
	uint16_t message;
	uint32_t offset;
	uint32_t length;
	uint32_t key;
	uint64_t address;
	uint32_t msn;
	/* The latest packet of a send or write. */
	uint32_t ack_psn;
	/* What is owed, while on the port's list: an ACK, or a NAK of rq_psn. */
	uint8_t syndrome;
	/* The NAK that rq_psn has had, or 0; and the latest packet that came ahead of it. */
	uint8_t refusal;
	uint32_t stray_psn;
	/* Above 0, the program has been replying at once, so an ACK may wait for the reply. */
	int8_t promptness;
	bool urgent;
	uint64_t asked_at;
	struct vb_list owing;
	/* Bytes of the earlier parts of a read, for the tally. */
	uint32_t read_so_far;
	/* How many resources were ever taken, and how many have a response to send. */
	uint64_t taken;
	uint32_t pending;
	/* While any has: none that was taken before this one. */
	uint64_t answering;
	struct roce_resource resources[SOFT_ROCE_RD_ATOMIC];
};

struct roce_transport {
	struct soft_qp *qp;
	struct roce_port *port;
	/* RC only, from RTR to RESET. */
	struct roce_peer *peer;
	/* A connected QP keeps its address, though another may come to have that GID index. */
	union ibv_gid source;
	/* enum roce_service */
	uint8_t service;
	/* The path MTU is 1 << mtu_shift. */
	uint8_t mtu_shift;
	struct vb_list ready;
	struct roce_requester requester;
	struct roce_responder responder;
};

#endif
