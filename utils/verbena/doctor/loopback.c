#include "utils/verbena/doctor/loopback.h"

#include <unistd.h>

#include "common/random.h"
#include "utils/verbena/calls.h"
#include "utils/verbena/libraries.h"

static const struct operation {
	enum ibv_wr_opcode opcode;
	const char *name;
} operations[] = {
	{ IBV_WR_SEND, "the send" },
	{ IBV_WR_RDMA_WRITE, "the RDMA write" },
	{ IBV_WR_RDMA_READ, "the RDMA read" },
};

/* Each operation copies the source to a target of its own. */
struct buffers {
	uint8_t source[LOOPBACK_BYTES];
	uint8_t targets[VB_ARRAY_SIZE(operations)][LOOPBACK_BYTES];
};

/* The trial's time limit ends a wait for what never completes. */
static bool complete(struct ibv_cq *cq, int count, const char *name)
{
	while (count) {
		struct ibv_wc wc;
		int polled = ibv_poll_cq(cq, 1, &wc);

		if (polled < 0)
			return calls_fail();
		if (!polled)
			usleep(200);
		else if (wc.status)
			return trial_fail("%s failed: %s", name, CALL(verbena_wc_error, &wc));
		count -= polled;
	}
	return true;
}

static bool perform(const struct loopback_pair *pair, const struct ibv_mr *mr, size_t index)
{
	const struct operation *operation = &operations[index];
	struct buffers *buffers = mr->addr;
	struct ibv_sge source = { (uintptr_t)buffers->source, LOOPBACK_BYTES, mr->lkey };
	struct ibv_sge target = { (uintptr_t)buffers->targets[index], LOOPBACK_BYTES, mr->lkey };
	bool sends = operation->opcode == IBV_WR_SEND,
	     reads = operation->opcode == IBV_WR_RDMA_READ;
	struct ibv_recv_wr receive = { .sg_list = &target, .num_sge = 1 }, *bad_receive;
	struct ibv_send_wr *bad_request;
	struct ibv_send_wr request = {
		.sg_list = reads ? &target : &source,
		.num_sge = 1,
		.opcode = operation->opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { reads ? source.addr : target.addr, mr->rkey },
	};

	trial_step(operation->name);
	if ((sends && ibv_post_recv(pair->qps[1], &receive, &bad_receive)) ||
	    ibv_post_send(pair->qps[0], &request, &bad_request))
		return calls_fail();
	return complete(pair->cq, 1 + sends, operation->name);
}

static bool verify(const struct buffers *buffers, size_t index)
{
	for (size_t at = 0; at < LOOPBACK_BYTES; at++) {
		uint8_t arrived = buffers->targets[index][at], sent = (uint8_t)vb_mix(at);

		if (arrived != sent)
			return trial_fail(
				"%s completed, but byte %zu arrived as 0x%02x, not 0x%02x",
				operations[index].name, at, arrived, sent);
	}
	return true;
}

static bool transfer(const struct loopback_pair *pair)
{
	static struct buffers buffers;
	struct ibv_mr *mr;

	for (size_t at = 0; at < LOOPBACK_BYTES; at++) {
		buffers.source[at] = (uint8_t)vb_mix(at);
		for (size_t i = 0; i < VB_ARRAY_SIZE(operations); i++)
			buffers.targets[i][at] = ~buffers.source[at];
	}
	mr = CALL(ibv_reg_mr, pair->pd, &buffers, sizeof(buffers),
		  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ);
	if (!mr)
		return calls_fail();
	for (size_t i = 0; i < VB_ARRAY_SIZE(operations); i++) {
		if (!perform(pair, mr, i))
			return false;
	}
	/* Only now, since on iWARP a write is known to have landed when a later read completes. */
	for (size_t i = 0; i < VB_ARRAY_SIZE(operations); i++) {
		if (!verify(&buffers, i))
			return false;
	}
	return !CALL(ibv_dereg_mr, mr) || calls_fail();
}

bool loopback_run(void *data)
{
	struct loopback *loopback = data;
	struct loopback_pair pair = { 0 };

	calls_load(loopback->libraries, LIBRARIES_CORE);
	if (loopback->device->iwarp ? !loopback_connect_by_cm(loopback, &pair)
				    : !loopback_connect_by_hand(loopback, &pair))
		return false;
	if (!transfer(&pair))
		return false;
	trial_step("its exit");
	return true;
}
