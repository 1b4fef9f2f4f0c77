/*
 * One end of an iWARP connection, on the real engine. The input is a script for both its program
 * and its peer. The peer sends raw bytes, or FPDUs that are right but for what the script spoils.
 *
 * Each region is a heap block that is freed when it is deregistered. Besides the sanitizers: the
 * peer reaches only what it has the right to, what is sent is well formed, and requests complete
 * once and in order.
 */
#include <stdlib.h>

#include "providers/soft/net/guard.h"
#include "tests/fuzz/frame/fuzz.h"
#include "tests/wire/ddp/rig.h"

#define WIRE_BYTES (1U << 20)
#define MOST_STEPS 400

enum step {
	POST_SEND,
	POST_RECEIVE,
	COMPOSE,
	COMPOSE_SPOILED,
	COMPOSE_RAW,
	READ,
	WRITE,
	MISHAP,
	STEPS
};

enum {
	LARGE,
	SMALL,
	READ_ONLY,
	PRIVATE,
	REGIONS,
	/* The other keys that a script can name. */
	WINDOW = REGIONS,
	STRANGE,
	KEYS
};

static struct region {
	uint32_t size;
	int access;
	uint8_t *bytes;
	struct ibv_mr *mr;
} regions[REGIONS] = {
	[LARGE] = { .size = 140000, .access = RIG_RIGHTS },
	[SMALL] = { .size = 256, .access = RIG_RIGHTS | IBV_ACCESS_MW_BIND },
	[READ_ONLY] = { .size = 256, .access = IBV_ACCESS_REMOTE_READ },
	[PRIVATE] = { .size = 256, .access = IBV_ACCESS_LOCAL_WRITE },
};

struct wire {
	uint8_t bytes[WIRE_BYTES];
	size_t head, tail;
};

static struct rig_end end;
static struct wire inbound, outbound;
static struct ibv_mw *window;
static const uint8_t *script, *script_end;

/* What starts afresh with each input. */
static struct run {
	uint32_t keys[KEYS];
	uint64_t addresses[KEYS];
	/* Of sends, and of receives. */
	uint64_t posted[2], completed[2];
	bool unmapped, terminated;
	/* The peer's state. It has not yet answered the requests from `answered` to `asked`. */
	uint32_t msn[DDP_QUEUES], heard_msn[DDP_QUEUES], sent, fetched, asked, answered;
	uint8_t fetches[2 * RIG_DEPTH][FPDU_UNTAGGED_HEADER + READ_BYTES];
	uint8_t last_heard[FPDU_UNTAGGED_HEADER];
} run;

void rig_fail(const char *file, int line, const char *condition)
{
	fuzz_fail(file, line, condition);
}

static bool is_granted(const void *address, size_t length, int access)
{
	for (const struct region *region = regions; region < regions + REGIONS; region++) {
		uintptr_t at = (uintptr_t)address - (uintptr_t)region->bytes;

		if (region->mr && at <= region->size && length <= region->size - at)
			return (region->access & access) == access;
	}
	return false;
}

/* These three stand in for copies by the kernel, which no sanitizer would see. */
bool net_guard_store(void *registered, const struct iovec *parts, int count, bool last VB_UNUSED)
{
	fuzz_check(count == 1);
	fuzz_check(is_granted(registered, parts->iov_len,
			      end.rdmap.in.segment.opcode == RDMAP_WRITE ? IBV_ACCESS_REMOTE_WRITE
									 : IBV_ACCESS_LOCAL_WRITE));
	memcpy(registered, parts->iov_base, parts->iov_len);
	return !run.unmapped;
}

bool net_guard_load(const struct iovec *parts, int count, const void *registered)
{
	fuzz_check(count == 1);
	fuzz_check(!rdmap_live(&end.rdmap) ||
		   is_granted(registered, parts->iov_len, IBV_ACCESS_REMOTE_READ));
	memcpy(parts->iov_base, registered, parts->iov_len);
	return !run.unmapped;
}

bool net_guard_probe(const void *registered, size_t length, bool write VB_UNUSED)
{
	return !run.unmapped || !is_granted(registered, length, 0);
}

static uint32_t next(void)
{
	return script < script_end ? *script++ : 0;
}

/* Every size up to 127, and then ever fewer up to 131,000 or so. */
static uint32_t next_size(void)
{
	uint32_t code = next();

	return code < 128 ? code : (code - 127) * (code - 127) * 8 + code % 8;
}

static struct ibv_sge next_range(void)
{
	uint32_t key = next() % KEYS, offset = next_size();

	return (struct ibv_sge){ run.addresses[key] + offset, next_size(), run.keys[key] };
}

static int next_list(struct ibv_sge *list)
{
	int count = (int)(next() % (RIG_SGE + 1));

	for (int i = 0; i < count; i++)
		list[i] = next_range();
	return count;
}

static void post_send(void)
{
	struct ibv_sge list[RIG_SGE];
	struct ibv_send_wr wr = { .wr_id = run.posted[0] << 1, .sg_list = list }, *bad;

	wr.opcode = next() % (IBV_WR_SEND_WITH_INV + 1);
	wr.send_flags = next() & (IBV_SEND_FENCE | IBV_SEND_SOLICITED);
	wr.num_sge = next_list(list);
	wr.invalidate_rkey = run.keys[WINDOW];
	if (wr.opcode == IBV_WR_BIND_MW) {
		if (!regions[SMALL].mr)
			return;
		wr.bind_mw.mw = window;
		wr.bind_mw.rkey = run.keys[WINDOW];
		wr.bind_mw.bind_info =
			(struct ibv_mw_bind_info){ regions[SMALL].mr, run.addresses[WINDOW], 64,
						   IBV_ACCESS_REMOTE_WRITE };
	}
	run.posted[0] += !ibv_post_send(end.qp, &wr, &bad);
}

static void post_receive(void)
{
	struct ibv_sge list[RIG_SGE];
	struct ibv_recv_wr wr = { .wr_id = run.posted[1] << 1 | 1, .sg_list = list }, *bad;

	wr.num_sge = next_list(list);
	run.posted[1] += !(end.srq ? ibv_post_srq_recv(end.srq, &wr, &bad)
				   : ibv_post_recv(end.qp, &wr, &bad));
}

static void reap(void)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(end.cq, 1, &wc) == 1)
		fuzz_check(wc.wr_id >> 1 == run.completed[wc.wr_id & 1]++);
}

/* Fills in a segment and the start of its payload as a sound peer might. */
static void devise(struct ddp_segment *segment, uint8_t *body)
{
	const uint8_t *asked =
		run.fetches[run.answered % VB_ARRAY_SIZE(run.fetches)] + FPDU_UNTAGGED_HEADER;
	struct ibv_sge range = next_range();
	enum ddp_queue queue = rdmap_queue(segment->opcode);

	segment->msn = run.msn[queue] + 1;
	segment->stag = range.lkey;
	segment->length = vb_min(range.length, UINT16_MAX + 2U - FPDU_UNTAGGED_HEADER);
	switch (segment->opcode) {
	case RDMAP_WRITE:
		segment->offset = range.addr;
		return;
	case RDMAP_READ_ANSWER:
		segment->stag = fpdu_get32(asked + READ_SINK_STAG);
		segment->offset = run.fetched;
		if (segment->last)
			segment->length =
				vb_min(fpdu_get32(asked + READ_LENGTH) - run.fetched, 65000U);
		run.fetched = segment->last ? 0 : run.fetched + segment->length;
		run.answered += segment->last;
		return;
	case RDMAP_READ:
		segment->length = READ_BYTES;
		fpdu_put32(body + READ_LENGTH, range.length);
		fpdu_put32(body + READ_STAG, range.lkey);
		fpdu_put64(body + READ_OFFSET, range.addr);
		break;
	case RDMAP_ATOMIC:
		segment->length = ATOMIC_BYTES;
		fpdu_put32(body + ATOMIC_OPERATION, range.length);
		fpdu_put32(body + ATOMIC_STAG, range.lkey);
		fpdu_put64(body + ATOMIC_OFFSET, range.addr);
		fpdu_put64(body + ATOMIC_DATA, 1);
		fpdu_put64(body + ATOMIC_DATA_MASK, range.length ? UINT64_MAX : 0);
		fpdu_put64(body + ATOMIC_COMPARE_MASK, UINT64_MAX);
		break;
	case RDMAP_ATOMIC_ANSWER:
		segment->length = ANSWER_BYTES;
		fpdu_put32(body + ANSWER_ID, fpdu_get32(asked + ATOMIC_ID));
		run.answered++;
		break;
	case RDMAP_IMMEDIATE:
	case RDMAP_IMMEDIATE_SE:
		segment->length = RDMAP_IMMEDIATE_BYTES;
		break;
	case RDMAP_TERMINATE:
		for (int i = 0; i < 3; i++)
			body[i] = (uint8_t)next();
		memcpy(body + 4, run.last_heard, sizeof(run.last_heard));
		break;
	default:
		segment->offset = run.sent;
		run.sent = segment->last ? 0 : run.sent + segment->length;
	}
	run.msn[queue] += segment->last;
}

static void compose(bool spoiled)
{
	uint32_t code = next();
	struct ddp_segment segment = { .opcode = code & 0xf, .last = !(code & 0x10) };
	uint8_t *fpdu = inbound.bytes + inbound.tail, body[ATOMIC_BYTES] = { 0xee };

	if (inbound.tail + FPDU_MAX > WIRE_BYTES)
		return;
	devise(&segment, body);
	memcpy(fpdu + fpdu_encode(fpdu, &segment), body, sizeof(body));
	for (uint32_t left = spoiled ? 1 + next() % 4 : 0; left; left--) {
		uint32_t at = next() % (FPDU_UNTAGGED_HEADER + ATOMIC_BYTES);

		fpdu[at] ^= (uint8_t)next();
	}
	inbound.tail += fpdu_seal(fpdu, end.rdmap.terms.crc);
}

static void compose_raw(void)
{
	for (uint32_t left = next(); left && inbound.tail < WIRE_BYTES; left--)
		inbound.bytes[inbound.tail++] = (uint8_t)next();
}

static size_t feed(size_t most)
{
	size_t size = vb_min(most, inbound.tail - inbound.head);
	size_t moved = size ? rig_read(&end, inbound.bytes + inbound.head, size) : 0;

	inbound.head += moved;
	return moved;
}

static void hear(const uint8_t *fpdu)
{
	struct ddp_segment segment;

	fpdu_decode(fpdu, &segment);
	fuzz_check(!run.terminated && segment.opcode < RDMAP_OPCODES);
	fuzz_check(segment.length <= FPDU_MAX_PAYLOAD);
	fuzz_check(segment.tagged == rdmap_is_tagged(segment.opcode));
	/* The peer or a receive may change a buffer after its CRC has been taken. */
	if (end.rdmap.terms.crc && segment.opcode != RDMAP_WRITE &&
	    (segment.tagged || segment.queue != DDP_SENDS))
		fuzz_check(fpdu_crc_is_right(fpdu));
	if (!segment.tagged) {
		fuzz_check(segment.queue == rdmap_queue(segment.opcode));
		fuzz_check(segment.msn == run.heard_msn[segment.queue] + 1);
		run.heard_msn[segment.queue] += segment.last;
	}
	if (!segment.tagged && segment.queue == DDP_FETCHES)
		memcpy(run.fetches[run.asked++ % VB_ARRAY_SIZE(run.fetches)], fpdu,
		       sizeof(*run.fetches));
	memcpy(run.last_heard, fpdu, sizeof(run.last_heard));
	run.terminated = segment.opcode == RDMAP_TERMINATE;
}

static void drain(size_t most)
{
	size_t left;

	outbound.tail += rig_write(&end, outbound.bytes + outbound.tail,
				   vb_min(most, WIRE_BYTES - outbound.tail));
	for (outbound.head = 0;; outbound.head += fpdu_size(outbound.bytes + outbound.head)) {
		left = outbound.tail - outbound.head;
		if (left < FPDU_LENGTH_FIELD || left < fpdu_size(outbound.bytes + outbound.head))
			break;
		hear(outbound.bytes + outbound.head);
	}
	memmove(outbound.bytes, outbound.bytes + outbound.head, left);
	outbound.tail = left;
}

static void deregister(struct region *region)
{
	if (!region->mr || ibv_dereg_mr(region->mr))
		return;
	if (!(region->access & IBV_ACCESS_LOCAL_WRITE))
		fuzz_check(!region->bytes[0] &&
			   !memcmp(region->bytes, region->bytes + 1, region->size - 1));
	region->mr = NULL;
	free(region->bytes);
}

static void befall(uint32_t code)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };

	if (code < REGIONS) {
		deregister(&regions[code]);
	} else if (code == REGIONS) {
		run.unmapped = end.careful = true;
	} else if (code == REGIONS + 1) {
		rig_stop_waiting(&end);
	} else if (code == REGIONS + 2) {
		rig_hang_up(&end);
	} else {
		fuzz_check(!ibv_modify_qp(end.qp, &error, IBV_QP_STATE));
	}
}

static void start(void)
{
	static const uint32_t payloads[] = { FPDU_MAX_PAYLOAD, 16, 61, 1000 };
	uint32_t code = next(), depths = next();
	struct iwarp_terms terms = {
		.initiator = code & 1,
		.crc = code & 2,
		.rtr = (code >> 2) & 3,
		.ird = depths == UINT8_MAX ? IWARP_MAX_READS : depths & 0xf,
		.ord = (uint16_t)(depths >> 4),
	};

	if (!end.context)
		rig_open(&end);
	run = (struct run){ .keys[STRANGE] = 0x7777700, .addresses[STRANGE] = UINT64_MAX - 100 };
	inbound.head = inbound.tail = outbound.tail = 0;
	rig_connect(&end, &terms, payloads[(code >> 4) & 3], code & 0x40);
	for (int i = 0; i < REGIONS; i++) {
		struct region *region = &regions[i];

		region->bytes = calloc(1, region->size);
		region->mr = ibv_reg_mr(end.pd, region->bytes, region->size, region->access);
		fuzz_check(region->mr);
		run.keys[i] = region->mr->rkey;
		run.addresses[i] = (uintptr_t)region->bytes;
	}
	window = ibv_alloc_mw(end.pd, IBV_MW_TYPE_2);
	fuzz_check(window);
	run.keys[WINDOW] = ibv_inc_rkey(window->rkey);
	run.addresses[WINDOW] = run.addresses[SMALL];
}

static void finish(void)
{
	while (feed(WIRE_BYTES))
		drain(WIRE_BYTES);
	drain(WIRE_BYTES);
	rig_hang_up(&end);
	drain(WIRE_BYTES);
	reap();
	fuzz_check(!end.rdmap.qp && (!end.rdmap.ended || end.rdmap.cause[0]));
	fuzz_check(run.completed[0] == run.posted[0]);
	fuzz_check(end.srq || run.completed[1] == run.posted[1]);
	fuzz_check(!ibv_dealloc_mw(window));
	rig_disconnect(&end);
	for (struct region *region = regions; region < regions + REGIONS; region++) {
		deregister(region);
		fuzz_check(!region->mr);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	script = data;
	script_end = data + size;
	start();
	for (int steps = 0; script < script_end && steps < MOST_STEPS; steps++) {
		enum step step = next() % STEPS;

		if (step == POST_SEND)
			post_send();
		else if (step == POST_RECEIVE)
			post_receive();
		else if (step == COMPOSE || step == COMPOSE_SPOILED)
			compose(step == COMPOSE_SPOILED);
		else if (step == COMPOSE_RAW)
			compose_raw();
		else if (step == READ)
			feed(next_size());
		else if (step == WRITE)
			drain(next_size());
		else
			befall(next() % (REGIONS + 4));
		reap();
	}
	finish();
	return 0;
}

/* Rounds of a request of the program's and a message of the peer's. A busy socket takes little. */
static void seed(uint8_t terms, uint8_t request, uint8_t message, uint8_t size, int rounds,
		 bool busy)
{
	uint8_t own = request == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : size;
	const uint8_t receive[] = { POST_RECEIVE, 1, LARGE, 0, 250 };
	const uint8_t post[] = { POST_SEND, request, 0, 1, LARGE, 0, own, WRITE, busy ? 10 : 250 };
	const uint8_t arrive[] = { COMPOSE, message, LARGE, 8, size, READ, 30, READ, 250 };
	uint8_t bytes[1024] = { terms, UINT8_MAX }, *at = bytes + 2;

	while (rounds--) {
		at = mempcpy(at, receive, sizeof(receive));
		at = mempcpy(at, post, sizeof(post));
		at = mempcpy(at, arrive, sizeof(arrive));
	}
	fuzz_seed(bytes, (size_t)(at - bytes));
}

void fuzz_seeds(void)
{
	static const uint8_t requests[RDMAP_OPCODES] = {
		[RDMAP_READ] = IBV_WR_RDMA_WRITE_WITH_IMM,
		[RDMAP_READ_ANSWER] = IBV_WR_RDMA_READ,
		[RDMAP_SEND] = IBV_WR_SEND,
		[RDMAP_SEND_INV] = IBV_WR_BIND_MW,
		[RDMAP_TERMINATE] = IBV_WR_RDMA_READ,
		[RDMAP_ATOMIC_ANSWER] = IBV_WR_ATOMIC_FETCH_AND_ADD,
	};

	for (uint8_t message = 0; message < (uint8_t)RDMAP_OPCODES; message++) {
		for (uint8_t terms = 0; terms < 16; terms++)
			seed(terms, requests[message], message, terms < 4 ? 210 : 0, 2, false);
		seed(0x21, requests[message], message, 100, 3, false);
		seed(0x01, requests[message], message, 210, 12, false);
		seed(0x13, requests[message], message, 2, 20, true);
		seed(0x03, IBV_WR_RDMA_WRITE, message, 210, 8, true);
	}
}
