/*
 * What the processes of a fabric share. Each has one segment, which says what peers may do without
 * asking, and one ring of requests to each peer.
 *
 * A response is written over its request, and the advance of `head` is the acknowledgement. So a
 * responder keeps no queue and never waits for a requester. Whatever is read from here is copied
 * once and then checked.
 */
#ifndef VB_SOFT_LOCAL_LAYOUT_H
#define VB_SOFT_LOCAL_LAYOUT_H

#include <assert.h>
#include <stdatomic.h>

#include "providers/soft/keys.h"
#include "providers/soft/link.h"

#define LOCAL_MAGIC 0x6e627276U
/* Raised with every change to this file or to the connection manager's messages. */
#define LOCAL_VERSION 6U

/* A process claims QP numbers a block at a time. */
#define LOCAL_BLOCK_BITS 8
#define LOCAL_BLOCK_SIZE (1U << LOCAL_BLOCK_BITS)
#define LOCAL_BLOCKS (1U << (24 - LOCAL_BLOCK_BITS))

/* XRC targets outlive processes, so their numbers are in no block. Multicast's comes after. */
#define LOCAL_TARGETS_START 0xe00000U
#define LOCAL_TARGETS_END 0xff0000U

#define LOCAL_SLOTS 512U
#define LOCAL_ARENA (512U * 1024)
/* The most data in one request. */
#define LOCAL_PIECE (32U * 1024)
#define LOCAL_REASON 256
/* So many writes, of at most so many bytes each, are stored together: see placing.h. */
#define LOCAL_BURST_WRITES 64U
#define LOCAL_BURST_WRITE 128U

/* Sent once each way on a socket, with the descriptors below. The first two fields never change. */
struct local_hello {
	uint32_t magic;
	uint32_t version;
	/* 0 if the sender is hanging up for a shortage of its own. */
	uint64_t from;
	uint64_t to;
	/* Where the sender's private memory holds `from`; 0 forbids cross-process copy. */
	uint64_t nonce_address;
	/* In the sender's PID namespace. */
	int32_t pid;
	int32_t helper;
};

enum {
	LOCAL_FD_SEGMENT,
	LOCAL_FD_BELL,
	LOCAL_FD_RING,
	/* See heap.h. A process without one sends its segment again. */
	LOCAL_FD_HEAP,
	/* Only from a process that is capturing: see capture/local.h. */
	LOCAL_FD_CAPTURE,
	LOCAL_FDS
};

/* Who will notice a request: the low bits of `attention`. The rest counts the helper's sleeps. */
enum local_attention {
	/* Nobody, until the bell rings. */
	LOCAL_ASLEEP,
	/* The helper thread, before it sleeps. */
	LOCAL_AWAKE,
	/* The program, which has been polling; or the helper after its nap. */
	LOCAL_POLLING,
	/* As AWAKE, because a requester found that the program was not polling after all. */
	LOCAL_PRODDED,
	LOCAL_ATTENTION_MASK = 3,
	/* Beside the state: it looks again a while after any change, so wakers need no fence. */
	LOCAL_LOOKS_AGAIN = 4,
};

/* An RC QP's receives, by the low bits of their counters. */
union local_credits {
	struct {
		/* Those from here on are valid, and hold at least `length` bytes... */
		uint16_t from;
		/* ...up to here, which is also the end of all that have been checked. */
		uint16_t to;
		uint16_t length;
		/* The segment's epoch when they were checked. */
		uint16_t epoch;
	};
	uint64_t word;
};

struct local_grant {
	/* 0 unless `region` is valid. */
	_Atomic uint32_t key;
	struct soft_region region;
	/* With SOFT_KEY_SHARED: where the region starts in its owner's heap. */
	uint64_t heap_offset;
};

/* The low bit of `sleeper`. The rest counts sleeps. */
#define LOCAL_SLEEPER_WAITS 1U

/* Written by its owner only, but for `attention` and `sleeper`. */
struct local_segment {
	/* A robust futex of the helper thread: its id, until the kernel marks its death or exec. */
	_Atomic uint32_t life;
	_Atomic uint32_t attention;
	/* Changes when a region goes that receives may lie in. */
	_Atomic uint32_t epoch;
	/* The process is ending, or leaving, of its own will. */
	_Atomic uint32_t leaving;
	/* See fence.h. */
	uint32_t enrolled;
	/* A futex, on which a thread of the program waits in the helper's place: see sleeper.h. */
	_Atomic uint32_t sleeper;

	_Atomic uint8_t owns_block[LOCAL_BLOCKS] VB_ALIGNED(VB_CACHE_LINE);
	/* A QP's gate is its index into these two. A generation ends with any loss of rights. */
	_Atomic uint32_t generations[SOFT_MAX_QP];
	_Atomic uint64_t credits[SOFT_MAX_QP];
	/* By soft_key_index(). */
	struct local_grant grants[SOFT_MAX_MR + 1];
};

enum local_kind {
	LOCAL_RC = IBV_QPT_RC,
	LOCAL_UC = IBV_QPT_UC,
	LOCAL_UD = IBV_QPT_UD,
	/* Does nothing, for the sake of its flags. */
	LOCAL_NOP,
	/* The receiver of RC QP `target` has a receive again. */
	LOCAL_RESUME,
	LOCAL_MAIL,
	/* A datagram for each QP of a group. Its data is never in the slot. */
	LOCAL_MULTICAST,
	/* As LOCAL_RC, for an XRC target. It names an SRQ too: see local_xrc_number_in_body(). */
	LOCAL_XRC,
	/* XRC target `target` has had an event, or has stopped. */
	LOCAL_TARGET_NEWS,
	/* Half of a copy, for the taking: see halves.h. */
	LOCAL_HALF,
};

enum local_flags {
	/* The first, and the last, request of a work request. */
	LOCAL_FIRST = 1 << 0,
	LOCAL_LAST = 1 << 1,
	/* The whole message is in the slot. */
	LOCAL_INLINE = 1 << 2,
	LOCAL_SOLICITED = 1 << 3,
	/* Sent against a credit, so its sender may have seen it succeed already. */
	LOCAL_EAGER = 1 << 4,
	/* The requester must be woken once this is consumed. */
	LOCAL_NOTIFY = 1 << 5,
	/* UD: the address is global. */
	LOCAL_GLOBAL = 1 << 6,
	/* RC: the receiver is to fetch the send's data. See pull.h. */
	LOCAL_PULL = 1 << 6,
	/* UD: a RoCE device sent it to its own address, which `group` has. */
	LOCAL_ROUTED = 1 << 7,
};

/* These extend enum soft_verdict. They stand for silence on a real wire. */
enum local_verdict {
	LOCAL_NO_QP = 16,
	/* `found` in the slot is what the target has instead. */
	LOCAL_WRONG_TYPE,
	LOCAL_WRONG_STATE,
	LOCAL_WRONG_PEER,
	LOCAL_WRONG_ADDRESS,
	LOCAL_WRONG_PSN,
	LOCAL_WRONG_QKEY,
	/* These two are no faults: the data must come through the ring, this time or always. */
	LOCAL_NOT_PULLED,
	LOCAL_CANNOT_PULL,
};

/* The answer to a connected request with no actions. */
struct local_terms {
	uint32_t gate;
	uint32_t generation;
	uint32_t pd;
	uint32_t rights;
	/* The counter of the next receive. */
	uint16_t taken;
	/* Its credits say nothing about this sender's requests, as with an SRQ. */
	uint8_t no_credits;
};

#define LOCAL_INLINE_SEND 32U
#define LOCAL_INLINE_DATAGRAM 24U
#define LOCAL_INLINE_WRITE 16U

struct local_request {
	uint8_t kind;
	uint8_t flags;
	/* 0 until the responder refuses. */
	uint8_t verdict;
	/* QP numbers, below the sender's enum ibv_mtu and its service level. */
	uint32_t target;
	uint32_t source;
	union {
		/* One for each request that has actions. */
		uint32_t psn;
		uint32_t qkey;
		/* LOCAL_HALF: where its sender is running. */
		uint32_t cpu;
	};
	union {
		__be32 immediate;
		uint32_t srq_num;
		uint32_t found;
		/* LOCAL_HALF: as in struct local_reach. */
		uint32_t access;
	};
	/* enum soft_action */
	uint16_t actions;
	/* The data of this request: how much, and where in the arena. */
	uint16_t length;
	uint32_t data_at;
} VB_ALIGNED(4);

struct local_pull_request {
	/* This chunk, under the sender's lkey, and its place in the message. */
	uint64_t iova;
	uint32_t key;
	uint32_t length;
	uint32_t offset;
	/* Of the sender's QP, as in struct local_terms. */
	uint32_t gate;
	uint32_t generation;
	uint32_t pd;
};

enum local_half {
	LOCAL_HALF_OFFERED,
	/* The peer is copying it; and the same once its owner has stopped waiting. */
	LOCAL_HALF_TAKEN,
	LOCAL_HALF_AWAITED,
	LOCAL_HALF_COPIED,
	/* Its owner has taken it back, or the peer has failed. */
	LOCAL_HALF_LEFT,
};

struct local_half_offer {
	/* In the taker's region, and in the owner's memory. */
	uint64_t iova;
	uint64_t address;
	uint32_t key;
	uint32_t length;
	/* Of the taker's QP. */
	uint32_t generation;
	/* enum local_half. Both sides change it, atomically. */
	uint32_t state;
};

union local_body {
	uint8_t bytes[LOCAL_INLINE_SEND];
	struct {
		union {
			uint8_t bytes[LOCAL_INLINE_DATAGRAM];
			struct soft_group_name group;
		};
		uint32_t flow_label;
		uint8_t traffic_class;
		uint8_t hop_limit;
	} datagram;
	/* A send that is not inline uses `offset` alone. */
	struct {
		/* Of the whole transfer. */
		uint64_t address;
		uint32_t key;
		uint32_t length;
		union {
			uint32_t offset;
			uint8_t bytes[LOCAL_INLINE_WRITE];
			struct {
				/* As in struct soft_send. It comes back as the original value. */
				uint64_t operand;
				uint64_t swap;
			};
		};
	} transfer;
	struct local_terms terms;
	struct local_pull_request pull;
	struct local_half_offer half;
	struct {
		uint8_t others[LOCAL_INLINE_SEND - sizeof(uint32_t)];
		uint32_t srq_num;
	} xrc;
};

/* One cache line holds a small message and all that its completion needs. */
struct local_slot {
	/* The slot's position in the stream, plus 1. Stored last. */
	_Atomic uint32_t stamp;
	struct local_request request;
	union local_body body;
};

static_assert(sizeof(struct local_slot) == VB_CACHE_LINE, "a slot is one cache line");

struct local_ring {
	/* The responder's: how many requests it has consumed, and the stamp of the last refused. */
	_Atomic uint32_t head;
	_Atomic uint32_t last_refused;
	/* The requester's: the key, QP and generation under which it is copying directly, or 0. */
	_Atomic uint64_t copying VB_ALIGNED(2 * VB_CACHE_LINE);

	struct local_slot slots[LOCAL_SLOTS] VB_ALIGNED(2 * VB_CACHE_LINE);
	uint8_t arena[LOCAL_ARENA] VB_ALIGNED(4096);
	/* The responder's: data on its way to a region, in one piece. */
	uint8_t staging[LOCAL_BURST_WRITES * LOCAL_BURST_WRITE];
	/* The responder's sentence on why the slot's request is fatal. */
	char reasons[LOCAL_SLOTS][LOCAL_REASON];
};

/* A ring's file, which is sparse, has room for a huge page: see placing.c. */
#define LOCAL_RING_FILE (2UL * 1024 * 1024)

static_assert(sizeof(struct local_ring) <= LOCAL_RING_FILE, "a ring fits its file");

static inline bool local_is_target_number(uint32_t number)
{
	return number >= LOCAL_TARGETS_START && number < LOCAL_TARGETS_END;
}

static inline uint64_t local_copying(uint32_t key, uint32_t qp_num, uint8_t generation)
{
	return (uint64_t)key << 32 | (uint64_t)generation << 24 | qp_num;
}

#endif
