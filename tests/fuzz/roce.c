/*
 * Two QPs of the real engine talk RoCE. An input is a script of what their programs do, what the
 * network does to their packets, and what packets a forger adds. So hostile bytes meet a requester
 * and a responder in any state that honest traffic can reach.
 */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include "tests/fuzz/frame/fuzz.h"
#include "tests/wire/sim/rig.h"

#define REGION_BYTES 20000U
#define IOVA 0x1000U
#define QUEUE 128U
#define MOST_STEPS 200
#define RECEIVE_BIT (1ULL << 32)

/* A step is a byte, with the side in its lowest bit, and then its operands. */
enum step {
	POST,
	RECEIVE,
	DELIVER,
	DROP,
	REPEAT,
	ALTER,
	FORGE,
	WAIT,
	MISHAP,
	MODIFY,
	STEPS
};

/* What a forger is granted to know. */
enum knowledge {
	KNOWS_PSN = 1,
	KNOWS_KEY = 2,
	KNOWS_SECRET_KEY = 4,
	KNOWS_QP = 8
};

struct datagram {
	/* Exactly so long, for the sanitizer. */
	uint8_t *bytes;
	uint32_t size;
	uint8_t knowledge;
};

static struct side {
	struct rig_host host;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct ibv_qp_attr attr;
	/* The peer has every right to the first, and none to the second. */
	struct ibv_mr *open, *secret;
	void *memory;
	uint32_t open_lkey, open_rkey;
	uint32_t posted[2], completed[2];
	struct datagram inbox[QUEUE];
	uint32_t queued;
} sides[2];

static const uint8_t *script, *script_end;

void rig_fail(const char *file, int line, const char *condition)
{
	fuzz_fail(file, line, condition);
}

static uint32_t take(int bytes)
{
	uint32_t value = 0;

	while (bytes--)
		value = value << 8 | (script < script_end ? *script++ : 0);
	return value;
}

static struct side *peer_of(const struct side *side)
{
	return &sides[side == sides];
}

/* Zeros follow the bytes that are given. */
static void enqueue(struct side *to, const uint8_t *bytes, uint32_t given, uint32_t size,
		    uint8_t knowledge)
{
	uint8_t *copy;

	if (to->queued == QUEUE || !size)
		return;
	copy = calloc(1, size);
	fuzz_check(copy);
	to->inbox[to->queued++] = (struct datagram){ memcpy(copy, bytes, given), size, knowledge };
}

void rig_emit(struct rig_host *host, const uint8_t *bytes, uint32_t size, uint32_t index VB_UNUSED)
{
	struct roce_packet packet;

	fuzz_check(roce_parse(&packet, bytes, size) && packet.traits);
	enqueue(peer_of(vb_container_of(host, struct side, host)), bytes, size - ROCE_ICRC_BYTES,
		size, 0);
}

static void drop(struct side *side, uint32_t count)
{
	count = vb_min(count, side->queued);
	for (uint32_t i = 0; i < count; i++)
		free(side->inbox[i].bytes);
	side->queued -= count;
	memmove(side->inbox, side->inbox + count, side->queued * sizeof(side->inbox[0]));
}

static void inform(const struct side *side, struct roce_packet *packet, uint8_t knowledge)
{
	const struct ibv_qp_attr *attr = &soft_qp_of(side->qp)->attr;

	if (knowledge & KNOWS_PSN) {
		packet->psn = (packet->traits & ROCE_IS_RESPONSE) ? attr->sq_psn - 1 - packet->psn
								  : attr->rq_psn + packet->psn;
		packet->psn &= ROCE_24_BITS;
	}
	if (knowledge & KNOWS_KEY)
		packet->key = side->open_rkey;
	if (knowledge & KNOWS_SECRET_KEY)
		packet->key = side->secret->rkey;
	if (knowledge & KNOWS_QP)
		packet->qp_num = side->qp->qp_num;
}

static void deliver(struct side *side, uint32_t operand)
{
	uint32_t count = vb_min(operand % ROCE_MAX_RUN + 1, side->queued), parsed = 0;
	const struct side *source = operand == 0x80 ? side : peer_of(side);
	struct roce_packet packets[ROCE_MAX_RUN];

	for (uint32_t i = 0; i < count; i++)
		if (roce_parse(&packets[parsed], side->inbox[i].bytes, side->inbox[i].size))
			inform(side, &packets[parsed++], side->inbox[i].knowledge);
	if (parsed)
		rig_deliver(&side->host, &source->host.device.port.gids[0], packets, parsed);
	drop(side, count);
	rig_serve(&side->host, operand & 0x40);
}

static void forge(struct side *side)
{
	uint8_t knowledge = (uint8_t)take(1);
	uint32_t given = take(1), zeros = take(2) % (2 * ROCE_MAX_PAYLOAD);

	given = vb_min(given, (uint32_t)(script_end - script));
	enqueue(side, script, given, given + zeros, knowledge);
	script += given;
}

static void alter(struct side *side)
{
	uint32_t which = take(1), at = take(1), bits = take(1);

	if (which < side->queued && at < side->inbox[which].size)
		side->inbox[which].bytes[at] ^= bits;
}

static void begin_request(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t key,
			  uint64_t address, uint32_t length)
{
	switch (opcode) {
	case IBV_WR_RDMA_WRITE:
		return ibv_wr_rdma_write(qp, key, address);
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return ibv_wr_rdma_write_imm(qp, key, address, 0);
	case IBV_WR_SEND_WITH_IMM:
		return ibv_wr_send_imm(qp, 0);
	case IBV_WR_SEND_WITH_INV:
		return ibv_wr_send_inv(qp, key);
	case IBV_WR_RDMA_READ:
		return ibv_wr_rdma_read(qp, key, address);
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		return ibv_wr_atomic_cmp_swp(qp, key, address, 0, 1);
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return ibv_wr_atomic_fetch_add(qp, key, address, 1);
	case IBV_WR_LOCAL_INV:
		return ibv_wr_local_inv(qp, key);
	case IBV_WR_FLUSH:
		return ibv_wr_flush(qp, key, address, length, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
	case IBV_WR_ATOMIC_WRITE:
		return ibv_wr_atomic_write(qp, key, address, &address);
	default:
		return ibv_wr_send(qp);
	}
}

static void post(struct side *side)
{
	const uint32_t dataless =
		SOFT_OPCODE(LOCAL_INV) | SOFT_OPCODE(FLUSH) | SOFT_OPCODE(ATOMIC_WRITE);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(side->qp);
	uint32_t choice = take(1), length = take(2), offset = take(1), opcode = choice % 16;

	if (!(soft_qp_of(side->qp)->sq.opcodes >> opcode & 1))
		opcode = IBV_WR_SEND;
	ibv_wr_start(qp);
	qp->wr_id = side->posted[0];
	qp->wr_flags = (choice & 0x10) ? IBV_SEND_FENCE : 0;
	begin_request(qp, opcode, peer_of(side)->open_rkey, IOVA + offset, length);
	if (side->ah)
		ibv_wr_set_ud_addr(qp, side->ah, side->attr.dest_qp_num, RIG_QKEY);
	if (!(dataless >> opcode & 1))
		ibv_wr_set_sge(qp, side->open_lkey, IOVA, length);
	side->posted[0] += !ibv_wr_complete(qp);
}

static void post_receive(struct side *side)
{
	struct ibv_sge sge = { IOVA, take(2), side->open_lkey };
	struct ibv_recv_wr wr = { RECEIVE_BIT | side->posted[1], NULL, &sge, 1 }, *bad;

	side->posted[1] += !ibv_post_recv(side->qp, &wr, &bad);
}

/* Whatever comes from the wire, each request completes once, and in its turn. */
static void poll_all(struct side *side)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(side->qp->send_cq, 1, &wc)) {
		bool receive = wc.wr_id & RECEIVE_BIT;

		fuzz_check(side->completed[receive] < side->posted[receive]);
		fuzz_check((uint32_t)wc.wr_id == side->completed[receive]++);
		fuzz_check(!receive || wc.status || wc.byte_len <= REGION_BYTES);
	}
}

static void register_open(struct side *side)
{
	side->open = ibv_reg_mr_iova2(side->host.pd, side->memory, REGION_BYTES, IOVA, RIG_RIGHTS);
	fuzz_check(side->open);
	side->open_lkey = side->open->lkey;
	side->open_rkey = side->open->rkey;
}

static void mishap(struct side *side, uint32_t bits)
{
	side->host.full = bits & 1;
	rig_faulting = bits & 2;
	if (bits & 4) {
		fuzz_check(!ibv_dereg_mr(side->open));
		register_open(side);
	}
}

static void modify(struct side *side, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	if (ibv_modify_qp(side->qp, &attr, IBV_QP_STATE) || state != IBV_QPS_RESET)
		return;
	memcpy(side->completed, side->posted, sizeof(side->posted));
	rig_connect(side->qp, side->attr);
}

static void step(struct side *side, enum step kind)
{
	switch (kind) {
	case POST:
		return post(side);
	case RECEIVE:
		return post_receive(side);
	case DELIVER:
		return deliver(side, take(1));
	case DROP:
		return drop(side, 1);
	case REPEAT:
		if (side->queued)
			enqueue(side, side->inbox->bytes, side->inbox->size, side->inbox->size,
				side->inbox->knowledge);
		return;
	case ALTER:
		return alter(side);
	case FORGE:
		return forge(side);
	case WAIT:
		side->host.now += VB_MICROSECOND << take(1) % 24;
		return rig_serve(&side->host, false);
	case MISHAP:
		return mishap(side, take(1));
	default:
		return modify(side, take(1) % (IBV_QPS_ERR + 1));
	}
}

static void equip(struct side *side)
{
	void *secret;

	/* An IOVA and its address have the same offset in a page. */
	fuzz_check(!posix_memalign(&secret, IOVA, REGION_BYTES));
	fuzz_check(!posix_memalign(&side->memory, IOVA, REGION_BYTES));
	side->secret =
		ibv_reg_mr_iova2(side->host.pd, secret, REGION_BYTES, IOVA, IBV_ACCESS_LOCAL_WRITE);
	fuzz_check(side->secret);
	/* The sanitizer then reports any read or write of it. */
	ASAN_POISON_MEMORY_REGION(secret, REGION_BYTES);
	register_open(side);
}

static void begin(void)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	uint32_t kind = take(1), limits = take(1), psn = ROCE_24_BITS - take(1);

	for (int i = 0; i < 2; i++) {
		rig_start(&sides[i].host, (uint8_t)(i + 1), (kind & 4) ? 8192 : 1U << 20);
		if (!sides[i].memory)
			equip(&sides[i]);
		memset(sides[i].memory, 0, REGION_BYTES);
		sides[i].qp = rig_create_qp(&sides[i].host, types[kind % 4]);
	}
	for (struct side *side = sides; side < sides + 2; side++) {
		struct ibv_qp_attr *attr = &side->attr;

		*attr = rig_attributes(&peer_of(side)->host);
		attr->dest_qp_num = peer_of(side)->qp->qp_num;
		attr->path_mtu = IBV_MTU_256 + (kind >> 3) % 5;
		attr->sq_psn = attr->rq_psn = psn;
		attr->max_rd_atomic = attr->max_dest_rd_atomic = 16 >> limits % 8;
		attr->rnr_retry = 7 - (limits >> 3) % 8;
		attr->timeout = 14 >> (limits >> 6) * 2;
		rig_connect(side->qp, *attr);
		side->ah = side->qp->qp_type == IBV_QPT_UD
				   ? ibv_create_ah(side->host.pd, &attr->ah_attr)
				   : NULL;
	}
}

static void end(struct side *side)
{
	modify(side, IBV_QPS_ERR);
	poll_all(side);
	fuzz_check(!memcmp(side->completed, side->posted, sizeof(side->posted)));
	for (size_t i = 0; i < ROCE_PEER_BUCKETS; i++) {
		const struct roce_peer *peer;

		vb_list_for_each(peer, &side->host.port.peers[i], node)
			fuzz_check(!peer->in_flight);
	}
	rig_destroy_qp(side->qp);
	fuzz_check(!side->ah || !ibv_destroy_ah(side->ah));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	script = data;
	script_end = data + size;
	begin();
	for (int steps = 0; script < script_end && steps < MOST_STEPS; steps++) {
		uint32_t byte = take(1);

		step(&sides[byte & 1], (byte >> 1) % STEPS);
		poll_all(&sides[byte & 1]);
	}
	end(&sides[0]);
	end(&sides[1]);
	drop(&sides[0], QUEUE);
	drop(&sides[1], QUEUE);
	return 0;
}

#define AT(side, step) ((step) << 1 | (side))
#define TWO_BYTES(value) (uint8_t)((value) >> 8), (uint8_t)(value)
#define POSTS(side, opcode, length, offset) AT(side, POST), opcode, TWO_BYTES(length), offset
#define OFFERS(side, length) AT(side, RECEIVE), TWO_BYTES(length)
#define GETS_ALL(side) AT(side, DELIVER), ROCE_MAX_RUN - 1
#define WAITS(side, exponent) AT(side, WAIT), exponent
#define EXCHANGE GETS_ALL(1), GETS_ALL(0)

static void seed_honest(uint8_t kind, uint8_t opcode, uint16_t length)
{
	const uint8_t bytes[] = { kind, 0, 2,
				  /* It goes through, if it needs no receive. */
				  POSTS(0, opcode, length, 0), AT(1, REPEAT), EXCHANGE,
				  /* Another has a loss each way. */
				  OFFERS(1, 0x2000), OFFERS(1, 0x2000), POSTS(0, opcode, length, 8),
				  AT(1, DROP), EXCHANGE, WAITS(0, 12), GETS_ALL(1), AT(0, DROP),
				  WAITS(0, 13), AT(1, ALTER), 0, 0, 0, EXCHANGE, EXCHANGE };

	fuzz_seed(bytes, sizeof(bytes));
}

static void seed_forged(uint8_t opcode, uint16_t length)
{
	const struct roce_packet packet = { .opcode = opcode,
					    .length = length,
					    .feth = IBV_FLUSH_GLOBAL,
					    .qkey = RIG_QKEY,
					    .address = IOVA,
					    .dma_length = length };
	const uint8_t headers = (uint8_t)(roce_packet_size(opcode, 0) - ROCE_ICRC_BYTES);
	const uint8_t kind = opcode >= ROCE_UD ? 3 : opcode >= ROCE_UC ? 2 : 0;
	const uint8_t lead[] = { kind, 0, 2,
				 /* So that a message or a response is awaited. */
				 OFFERS(0, 0x2000), POSTS(0, IBV_WR_RDMA_READ, length, 0),
				 AT(0, FORGE), KNOWS_PSN | KNOWS_KEY | KNOWS_QP, headers,
				 TWO_BYTES(length + ROCE_ICRC_BYTES) };
	uint8_t bytes[sizeof(lead) + ROCE_MAX_PACKET];
	uint8_t *at = roce_encode(mempcpy(bytes, lead, sizeof(lead)), &packet);

	*at++ = AT(0, DELIVER);
	*at++ = 0;
	fuzz_seed(bytes, (size_t)(at - bytes));
}

/* More reads than the responder keeps, while its socket is full. */
static void seed_flood(void)
{
	struct roce_packet packet = { .opcode = ROCE_READ_REQUEST };
	const uint8_t headers = (uint8_t)(roce_packet_size(packet.opcode, 0) - ROCE_ICRC_BYTES);
	const uint8_t lead[] = { AT(0, FORGE), KNOWS_QP, headers, 0, ROCE_ICRC_BYTES };
	uint8_t bytes[2 * ROCE_MAX_PACKET] = { 0, 0, 0, AT(0, MISHAP), 1 };
	uint8_t *at = bytes + 5;

	for (uint32_t i = 0; i <= SOFT_ROCE_RD_ATOMIC; i++) {
		packet.psn = ROCE_24_BITS + i;
		at = roce_encode(mempcpy(at, lead, sizeof(lead)), &packet);
		if (i % 8 == 0) {
			*at++ = AT(0, DELIVER);
			*at++ = 63;
		}
	}
	fuzz_seed(bytes, (size_t)(at - bytes));
}

static void seed_mixture(uint8_t kind)
{
	const uint8_t bytes[] = { kind, 0, 9, OFFERS(1, 0x4000),
				  /* Requests of several kinds at once. */
				  POSTS(0, IBV_WR_RDMA_READ, 0x3000, 0),
				  POSTS(0, IBV_WR_SEND, 0x3000, 0),
				  POSTS(0, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, 0),
				  POSTS(0, IBV_WR_RDMA_WRITE_WITH_IMM, 0x3000, 0),
				  /* A response is lost. */
				  GETS_ALL(1), AT(0, DROP), GETS_ALL(0), WAITS(0, 12), EXCHANGE,
				  /* The queue drains, until a receive is missing. */
				  AT(0, MODIFY), IBV_QPS_SQD, EXCHANGE, EXCHANGE, EXCHANGE,
				  /* It comes, and then a long silence. */
				  OFFERS(1, 0), GETS_ALL(0), WAITS(0, 10), WAITS(0, 23),
				  WAITS(0, 23) };

	fuzz_seed(bytes, sizeof(bytes));
}

void fuzz_seeds(void)
{
	seed_flood();
	for (uint8_t kind = 0; kind < 40; kind += 4)
		seed_mixture(kind);
	for (unsigned opcode = 0; opcode <= IBV_WR_ATOMIC_WRITE; opcode++) {
		for (uint8_t kind = 0; kind < 5; kind++) {
			seed_honest(kind, opcode, 8);
			seed_honest(kind, opcode, 3000);
		}
	}
	for (unsigned opcode = 0; opcode <= ROCE_CNP; opcode++) {
		seed_forged(opcode, 0);
		seed_forged(opcode, opcode == ROCE_ATOMIC_WRITE ? 8 : 256);
	}
}
