/* What each mistake gives at each end of an iWARP connection, and the Terminate between them. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "rig.h"

#define NOTHING (-1)

static struct rig_end ends[2], *const requester = ends, *const responder = ends + 1;
static _Alignas(8) uint8_t memory[2][256];
static struct ibv_mr *local, *remote, *unreachable, *foreign;
static const char *current = "set-up";
/* The first two bytes of the last Terminate's payload. */
static int told;

void rig_fail(const char *file, int line, const char *condition)
{
	printf("%s: %s:%d: %s\nTerminate 0x%04x; causes: \"%s\", \"%s\"\n", current, file, line,
	       condition, told, ends[0].rdmap.cause, ends[1].rdmap.cause);
	exit(1);
}

static void carry(struct rig_end *from, struct rig_end *to)
{
	uint8_t bytes[4096];
	size_t size = rig_write(from, bytes, sizeof(bytes));

	for (size_t at = 0; at < size; at += fpdu_size(bytes + at))
		if (fpdu_opcode(bytes + at) == RDMAP_TERMINATE)
			told = (int)fpdu_get16(bytes + at + FPDU_UNTAGGED_HEADER);
	CHECK(!size || rig_read(to, bytes, size) == size);
	rig_stop_waiting(to);
}

static void exchange(void)
{
	for (int i = 0; i < 8; i++)
		carry(&ends[i % 2], &ends[!(i % 2)]);
}

static void connect_ends(uint16_t ord, uint16_t ird)
{
	told = NOTHING;
	rig_connect(requester, &(struct iwarp_terms){ .initiator = true, .crc = true, .ord = ord },
		    FPDU_MAX_PAYLOAD, false);
	rig_connect(responder, &(struct iwarp_terms){ .crc = true, .ird = ird }, FPDU_MAX_PAYLOAD,
		    false);
}

static void reconnect(void)
{
	rig_disconnect(requester);
	rig_disconnect(responder);
	connect_ends(4, 4);
}

static void post(struct rig_end *end, enum ibv_wr_opcode opcode, uint32_t lkey, uint32_t rkey,
		 size_t offset)
{
	struct ibv_sge sge = { (uintptr_t)memory[0], 8, lkey };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode }, *bad;

	wr.invalidate_rkey = rkey;
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = (uintptr_t)memory[1] + offset;
		wr.wr.atomic.rkey = rkey;
	} else {
		wr.wr.rdma.remote_addr = (uintptr_t)memory[1] + offset;
		wr.wr.rdma.rkey = rkey;
	}
	CHECK(!ibv_post_send(end->qp, &wr, &bad));
}

static void post_receive(uint32_t length, uint32_t lkey)
{
	struct ibv_sge sge = { (uintptr_t)memory[1], length, lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	CHECK(!ibv_post_recv(responder->qp, &wr, &bad));
}

static int next_status(struct rig_end *end)
{
	struct ibv_wc wc;

	return ibv_poll_cq(end->cq, 1, &wc) == 1 ? (int)wc.status : NOTHING;
}

struct outcome {
	int status, event;
};

static void expect(const char *name, int terminate, struct outcome here, struct outcome there)
{
	current = name;
	exchange();
	CHECK(told == terminate);
	CHECK(next_status(requester) == here.status &&
	      bare_event(requester->context) == here.event);
	CHECK(next_status(responder) == there.status &&
	      bare_event(responder->context) == there.event);
	for (int i = 0; i < 2; i++)
		CHECK(ends[i].rdmap.ended && ends[i].rdmap.how == IWARP_END_TERMINATED);
	printf("%s\n", name);
	reconnect();
}

#define STATUS(name) ((struct outcome){ IBV_WC_##name, NOTHING })
#define EVENT(name) ((struct outcome){ NOTHING, IBV_EVENT_##name })
#define SENT_THEN(name) ((struct outcome){ IBV_WC_SUCCESS, IBV_EVENT_##name })

static void bad_keys(void)
{
	const struct {
		const char *name;
		uint32_t key;
		size_t offset;
		int write, fetch;
	} cases[] = {
		{ "no such rkey", 0x7777700, 0, 0x1100, 0x0100 },
		{ "past the region", remote->rkey, sizeof(memory[1]), 0x1101, 0x0101 },
		{ "no rights", unreachable->rkey, 0, 0x0102, 0x0102 },
		{ "another PD", foreign->rkey, 0, 0x1102, 0x0103 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		post(requester, IBV_WR_RDMA_WRITE, local->lkey, cases[i].key, cases[i].offset);
		expect(cases[i].name, cases[i].write, SENT_THEN(QP_ACCESS_ERR),
		       EVENT(QP_ACCESS_ERR));
		post(requester, IBV_WR_RDMA_READ, local->lkey, cases[i].key, cases[i].offset);
		expect(cases[i].name, cases[i].fetch, STATUS(REM_ACCESS_ERR), EVENT(QP_ACCESS_ERR));
		post(requester, IBV_WR_ATOMIC_FETCH_AND_ADD, local->lkey, cases[i].key,
		     cases[i].offset);
		expect(cases[i].name, cases[i].fetch, STATUS(REM_ACCESS_ERR), EVENT(QP_ACCESS_ERR));
	}
}

static void bad_sends(void)
{
	post(requester, IBV_WR_SEND, local->lkey, 0, 0);
	expect("no receive", 0x1202, SENT_THEN(QP_FATAL), EVENT(QP_FATAL));

	post_receive(7, remote->lkey);
	post(requester, IBV_WR_SEND, local->lkey, 0, 0);
	expect("short receive", 0x1205, SENT_THEN(QP_REQ_ERR), STATUS(LOC_LEN_ERR));

	post_receive(8, 0x7777700);
	post(requester, IBV_WR_SEND, local->lkey, 0, 0);
	expect("bad receive", 0x1000, SENT_THEN(QP_FATAL), STATUS(LOC_PROT_ERR));

	post_receive(8, remote->lkey);
	post(requester, IBV_WR_SEND_WITH_INV, local->lkey, remote->rkey, 0);
	expect("bad invalidation", 0x0109, SENT_THEN(QP_ACCESS_ERR), STATUS(LOC_ACCESS_ERR));

	post(requester, IBV_WR_SEND, 0x7777700, 0, 0);
	expect("bad lkey", 0x0000, STATUS(LOC_PROT_ERR), EVENT(QP_FATAL));
}

static void bad_fetches(void)
{
	post(requester, IBV_WR_RDMA_READ, 0x7777700, remote->rkey, 0);
	expect("bad sink", 0x0000, STATUS(LOC_PROT_ERR), EVENT(QP_FATAL));

	post(requester, IBV_WR_ATOMIC_FETCH_AND_ADD, local->lkey, remote->rkey, 4);
	expect("misaligned", 0x0207, STATUS(REM_INV_REQ_ERR), EVENT(QP_ACCESS_ERR));

	soft_qp_of(responder->qp)->attr.qp_access_flags = 0;
	post(requester, IBV_WR_RDMA_READ, local->lkey, remote->rkey, 0);
	expect("QP without rights", 0x0206, STATUS(REM_INV_REQ_ERR), EVENT(QP_REQ_ERR));

	requester->rdmap.terms.ord = 0;
	post(requester, IBV_WR_RDMA_READ, local->lkey, remote->rkey, 0);
	expect("ORD 0", 0x0000, STATUS(LOC_QP_OP_ERR), EVENT(QP_FATAL));

	responder->rdmap.terms.ird = 0;
	post(requester, IBV_WR_RDMA_READ, local->lkey, remote->rkey, 0);
	expect("beyond IRD", 0x1202, STATUS(REM_INV_REQ_ERR), EVENT(QP_ACCESS_ERR));

	post(requester, IBV_WR_RDMA_READ, local->lkey, remote->rkey, 0);
	post(requester, IBV_WR_RDMA_READ, local->lkey, unreachable->rkey, 0);
	exchange();
	CHECK(next_status(requester) == IBV_WC_SUCCESS);
	expect("a good read, then a bad one", 0x0102, STATUS(REM_ACCESS_ERR), EVENT(QP_ACCESS_ERR));
}

static void windows(void)
{
	struct ibv_mw *window = ibv_alloc_mw(responder->pd, IBV_MW_TYPE_2);
	struct ibv_send_wr bind = { .opcode = IBV_WR_BIND_MW }, *bad;
	struct ibv_wc wc;

	CHECK(window);
	bind.bind_mw.mw = window;
	bind.bind_mw.rkey = ibv_inc_rkey(window->rkey);
	bind.bind_mw.bind_info = (struct ibv_mw_bind_info){ remote, (uintptr_t)memory[1], 8,
							    IBV_ACCESS_REMOTE_READ };
	CHECK(!ibv_post_send(responder->qp, &bind, &bad));
	exchange();
	CHECK(next_status(responder) == IBV_WC_SUCCESS);
	post_receive(8, remote->lkey);
	post(requester, IBV_WR_RDMA_READ, local->lkey, bind.bind_mw.rkey, 0);
	post(requester, IBV_WR_SEND_WITH_INV, local->lkey, bind.bind_mw.rkey, 0);
	post(requester, IBV_WR_RDMA_READ, local->lkey, bind.bind_mw.rkey, 0);
	exchange();
	CHECK(ibv_poll_cq(responder->cq, 1, &wc) == 1 && !wc.status &&
	      wc.wc_flags == IBV_WC_WITH_INV && wc.invalidated_rkey == bind.bind_mw.rkey);
	for (int i = 0; i < 2; i++)
		CHECK(next_status(requester) == IBV_WC_SUCCESS);
	CHECK(next_status(requester) == IBV_WC_REM_ACCESS_ERR);
	expect("an invalidated window", 0x0102, (struct outcome){ NOTHING, NOTHING },
	       EVENT(QP_ACCESS_ERR));
}

/*
 * Each end's bad request waits for a read, which the other end must still answer. After `good`
 * bytes of it that cannot be done, and they must not wait.
 */
static void both_at_fault(uint32_t good)
{
	struct ibv_mr *readable = ibv_reg_mr(requester->pd, memory[1], 8, RIG_RIGHTS);
	struct ibv_mr *sink = ibv_reg_mr(responder->pd, memory[0], 16, RIG_RIGHTS);

	current = "both at fault";
	CHECK(readable && sink);
	requester->rdmap.terms.ird = responder->rdmap.terms.ord = 1;
	soft_qp_of(requester->qp)->attr.max_dest_rd_atomic = 1;
	responder->rdmap.out.held = false;
	post(requester, IBV_WR_RDMA_READ, local->lkey, remote->rkey, 0);
	post(responder, IBV_WR_RDMA_READ, sink->lkey, readable->rkey, 0);
	for (int i = 0; i < 2; i++) {
		struct ibv_sge list[] = { { (uintptr_t)memory[0], good, (i ? sink : local)->lkey },
					  { (uintptr_t)memory[0], 32, 0x7777700 } };
		struct ibv_send_wr wr = { .sg_list = list, .num_sge = 2 }, *bad;

		wr.wr.rdma.remote_addr = (uintptr_t)memory[1];
		wr.wr.rdma.rkey = (i ? foreign : remote)->rkey;
		ends[i].rdmap.out.max_payload = 16;
		CHECK(!ibv_post_send(ends[i].qp, &wr, &bad));
		rig_write(&ends[i], (uint8_t[1]){ 0 }, 0);
	}
	exchange();
	for (int i = 0; i < 2; i++) {
		CHECK(next_status(&ends[i]) == (good ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS));
		CHECK(next_status(&ends[i]) > IBV_WC_SUCCESS && ends[i].rdmap.ended);
	}
	printf("%s\n", current);
	reconnect();
}

/* An atomic keeps its place before a write, even while its answer cannot leave. */
static void atomic_with_a_full_socket(void)
{
	struct ibv_mr *source = ibv_reg_mr(responder->pd, memory[0], 8, 0);
	uint64_t word = 7;
	uint8_t bytes[256];

	current = "an atomic while the socket is full";
	CHECK(source);
	responder->rdmap.out.held = false;
	for (int i = 0; i < RIG_DEPTH; i++)
		post(responder, IBV_WR_RDMA_WRITE, source->lkey, foreign->rkey, 64);
	rig_write(responder, bytes, 0);
	memcpy(memory[1], &word, sizeof(word));
	memset(memory[0], 0x55, sizeof(word));
	post(requester, IBV_WR_ATOMIC_FETCH_AND_ADD, local->lkey, remote->rkey, 0);
	post(requester, IBV_WR_RDMA_WRITE, local->lkey, remote->rkey, 0);
	exchange();
	CHECK(next_status(requester) == IBV_WC_SUCCESS && memory[1][0] == 0x55);
	CHECK(!memcmp(memory[0], &word, sizeof(word)));
	printf("%s\n", current);
	reconnect();
}

/* A long payload is to be read to, or written from, a posted buffer that has been protected. */
static void protected_buffers(void)
{
	const size_t size = 32768;
	uint8_t *bytes =
		mmap(NULL, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *wire = bytes + size;
	struct ibv_mr *mr = ibv_reg_mr(responder->pd, bytes, size, RIG_RIGHTS);
	struct ibv_sge sge = { (uintptr_t)bytes, size, mr ? mr->lkey : 0 };
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 }, *bad_receive;
	struct ibv_send_wr send = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND }, *bad;
	size_t length;

	CHECK(mr && !mprotect(bytes, size, PROT_NONE));
	for (int sending = 0; sending < 2; sending++) {
		requester->rdmap.terms.crc = responder->rdmap.terms.crc = false;
		responder->rdmap.out.held = false;
		responder->careful = true;
		if (sending) {
			CHECK(!ibv_post_send(responder->qp, &send, &bad));
		} else {
			CHECK(!ibv_post_recv(responder->qp, &receive, &bad_receive));
			fpdu_encode(wire, &(struct ddp_segment){ .msn = 1,
								 .length = size,
								 .opcode = RDMAP_SEND,
								 .last = true });
			length = fpdu_seal(wire, false) - FPDU_UNTAGGED_HEADER;
			rig_read(responder, wire, FPDU_UNTAGGED_HEADER);
			rig_read(responder, wire + FPDU_UNTAGGED_HEADER, length);
		}
		expect(sending ? "protected source" : "protected receive", sending ? 0 : 0x1000,
		       EVENT(QP_FATAL), STATUS(LOC_PROT_ERR));
	}
}

/* A sound segment of `length` bytes, but for one byte, comes to an end that has a read out. */
static void violations(void)
{
	static const struct {
		const char *cause;
		uint8_t opcode, length, at, value;
		int terminate;
	} cases[] = {
		{ "too few for DDP's header", RDMAP_SEND, 0, 1, 17, 0x2003 },
		{ "DDP version 2", RDMAP_SEND, 8, 2, 0x42, 0x1206 },
		{ "DDP version 0", RDMAP_WRITE, 8, 2, 0xc0, 0x1104 },
		{ "RDMAP version 2", RDMAP_SEND, 8, 3, 0x83, 0x0205 },
		{ "opcode 12 in an untagged", RDMAP_SEND, 8, 3, 0x4c, 0x0206 },
		{ "opcode 3 in a tagged", RDMAP_WRITE, 8, 3, 0x43, 0x0206 },
		{ "to DDP queue 1", RDMAP_SEND, 8, 11, 1, 0x1201 },
		{ "sequence number 2", RDMAP_SEND, 8, 15, 2, 0x1203 },
		{ "from offset 4", RDMAP_SEND, 8, 19, 4, 0x1204 },
		{ "not one segment of 28", RDMAP_READ, 24, 0, 0, 0x0207 },
		{ "not one segment of 8", RDMAP_IMMEDIATE, 8, 2, 0x01, 0x0207 },
		{ "unknown or masked", RDMAP_ATOMIC, ATOMIC_BYTES, 48, 0x80, 0x0206 },
		{ "atomic that nobody awaits", RDMAP_ATOMIC_ANSWER, ANSWER_BYTES, 0, 0, 0x1202 },
		{ "to STag 0x101", RDMAP_READ_ANSWER, 8, 7, 1, 0x1100 },
		{ "8 bytes at offset 1", RDMAP_READ_ANSWER, 8, 15, 1, 0x1101 },
		{ "7 bytes at offset 0", RDMAP_READ_ANSWER, 7, 0, 0, 0x1101 },
		{ "9 bytes at offset 0", RDMAP_READ_ANSWER, 9, 2, 0x81, 0x1101 },
	};

	for (size_t i = 0; i < VB_ARRAY_SIZE(cases); i++) {
		uint8_t fpdu[128] = { 0 }, request[128];

		current = cases[i].cause;
		post(requester, IBV_WR_RDMA_READ, local->lkey, remote->rkey, 0);
		CHECK(rig_write(requester, request, sizeof(request)));
		fpdu_encode(fpdu, &(struct ddp_segment){
					  .stag = fpdu_get32(request + FPDU_UNTAGGED_HEADER),
					  .msn = 1,
					  .length = cases[i].length,
					  .opcode = cases[i].opcode,
					  .last = true,
				  });
		fpdu[cases[i].at] = cases[i].value;
		rig_read(requester, fpdu, fpdu_seal(fpdu, true));
		carry(requester, responder);
		CHECK(told == cases[i].terminate && strstr(requester->rdmap.cause, current));
		CHECK(next_status(requester) == IBV_WC_WR_FLUSH_ERR);
		CHECK(bare_event(requester->context) == IBV_EVENT_QP_FATAL &&
		      responder->rdmap.ended);
		printf("%s\n", current);
		reconnect();
	}
}

/* The second write starts before the first and reaches into it, but is within the region. */
static void innocent_write_behind_an_overrun(void)
{
	current = "an innocent write behind an overrun";
	post(requester, IBV_WR_RDMA_WRITE, local->lkey, remote->rkey, sizeof(memory[1]) - 7);
	carry(requester, responder);
	CHECK(next_status(requester) == IBV_WC_SUCCESS);
	post(requester, IBV_WR_RDMA_READ, local->lkey, remote->rkey, 0);
	post(requester, IBV_WR_RDMA_WRITE, local->lkey, remote->rkey, sizeof(memory[1]) - 8);
	exchange();
	CHECK(next_status(requester) == IBV_WC_WR_FLUSH_ERR);
	CHECK(next_status(requester) == IBV_WC_WR_FLUSH_ERR);
	CHECK(bare_event(requester->context) == IBV_EVENT_QP_ACCESS_ERR);
	CHECK(bare_event(responder->context) == IBV_EVENT_QP_ACCESS_ERR);
	printf("%s\n", current);
	reconnect();
}

/* RDMAP's "base or bounds" for a write, with the fields in the order in which siw has them. */
static void mirrored_terminate(void)
{
	struct ddp_segment segment = {
		.msn = 1, .length = 4 + FPDU_TAGGED_HEADER, .opcode = RDMAP_TERMINATE, .last = true
	};
	uint8_t fpdu[FPDU_MAX_TERMINATE] = { 0 }, *body = fpdu + fpdu_encode(fpdu, &segment);

	current = "siw's Terminate";
	fpdu_put32(body, 0x10010300);
	fpdu_encode(body + 4, &(struct ddp_segment){ .opcode = RDMAP_WRITE });
	rig_read(requester, fpdu, fpdu_seal(fpdu, true));
	CHECK(bare_event(requester->context) == IBV_EVENT_QP_ACCESS_ERR);
	CHECK(strstr(requester->rdmap.cause, "over a write: the range is not all inside"));
	printf("%s\n", current);
}

int main(void)
{
	rig_open(requester);
	rig_open(responder);
	local = ibv_reg_mr(requester->pd, memory[0], sizeof(memory[0]), IBV_ACCESS_LOCAL_WRITE);
	remote = ibv_reg_mr(responder->pd, memory[1], sizeof(memory[1]),
			    RIG_RIGHTS | IBV_ACCESS_MW_BIND);
	unreachable = ibv_reg_mr(responder->pd, memory[1], sizeof(memory[1]), 0);
	foreign = ibv_reg_mr(requester->pd, memory[1], sizeof(memory[1]), RIG_RIGHTS);
	CHECK(local && remote && unreachable && foreign);
	connect_ends(4, 4);
	bad_keys();
	bad_sends();
	bad_fetches();
	windows();
	both_at_fault(0);
	both_at_fault(16);
	violations();
	atomic_with_a_full_socket();
	protected_buffers();
	innocent_write_behind_an_overrun();
	mirrored_terminate();
	return 0;
}
