#include "ends.h"

#include <arpa/inet.h>
#include <infiniband/verbena.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/behaviour/support/hosts.h"
#include "tests/behaviour/support/random.h"
#include "tests/model/kernel/wire.h"

#define GRH_SIZE 40
#define BURST 16
#define RESEND_MS 5

const char *device_name = "soft0";
uint8_t gid_index;

static uint64_t pattern_words[(LARGEST + 256) / 8 + 1];

void make_pattern(void)
{
	for (size_t i = 0; i < sizeof(pattern_words) / 8; i++)
		pattern_words[i] = scramble(i + 1);
}

const char *pattern(uint8_t variant)
{
	return (const char *)pattern_words + variant;
}

static int free_list(struct ibv_device **list)
{
	ibv_free_device_list(list);
	return 0;
}

/* Closing would end whatever a failed call had left in the kernel, and so hide it. */
static int close_device(struct ibv_context *context)
{
	if (is_on_model())
		REQUIRE(ioctl(context->cmd_fd, COUNT_OBJECTS) == 0);
	return ibv_close_device(context);
}

struct ibv_context *open_device(void)
{
	struct ibv_device **list = OWN(ibv_get_device_list(NULL), free_list);

	while (*list && strcmp(ibv_get_device_name(*list), device_name))
		list++;
	if (!*list)
		trial_fail("the list lacks %s", device_name);
	return OWN(ibv_open_device(*list), close_device);
}

struct end open_end(void)
{
	struct end end = { .context = open_device() };

	end.pd = OWN(ibv_alloc_pd(end.context), ibv_dealloc_pd);
	return end;
}

void add_cq(struct end *end, bool with_channel)
{
	if (with_channel)
		end->channel = OWN(ibv_create_comp_channel(end->context), ibv_destroy_comp_channel);
	end->cq =
		OWN(ibv_create_cq(end->context, 4 * DEPTH, NULL, end->channel, 0), ibv_destroy_cq);
	if (with_channel)
		VERB(ibv_req_notify_cq(end->cq, 0));
}

int destroy_cq_ex(struct ibv_cq_ex *cq)
{
	return ibv_destroy_cq(ibv_cq_ex_to_cq(cq));
}

static int free_bytes(void *bytes)
{
	free(bytes);
	return 0;
}

/* Each has a byte more, which must never change. */
void add_memory(struct end *end, size_t size)
{
	end->bytes = calloc(1, size + 1);
	REQUIRE(end->bytes);
	UNDO(free_bytes, end->bytes);
	end->mr = OWN(ibv_reg_mr(end->pd, end->bytes, size + 1, ALL_ACCESS), ibv_dereg_mr);
}

static int free_buffer(struct ibv_buf *buffer)
{
	ibv_free_buf(buffer);
	return 0;
}

void add_shared_memory(struct end *end, size_t size)
{
	struct ibv_buf *buffer;

	end->bytes = MAKE(ibv_alloc_buf(end->pd, size + 1, &buffer));
	UNDO(free_buffer, buffer);
	end->mr = OWN(ibv_reg_buf_mr(end->pd, buffer, end->bytes, size + 1, ALL_ACCESS),
		      ibv_dereg_mr);
}

struct ibv_qp_init_attr qp_attributes(const struct end *end, enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr){ .send_cq = end->cq,
					  .recv_cq = end->cq,
					  .srq = end->srq,
					  .cap = { DEPTH, DEPTH, 1, 1, 0 },
					  .qp_type = type };
}

void add_qp(struct end *end, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attributes = qp_attributes(end, type);

	end->qp = OWN(ibv_create_qp(end->pd, &attributes), ibv_destroy_qp);
}

struct card card_of(const struct end *end)
{
	struct card card = { .address = (uintptr_t)end->bytes,
			     .rkey = end->mr->rkey,
			     .qp_num = end->qp->qp_num };
	struct ibv_port_attr port;

	VERB(ibv_query_port(end->context, 1, &port));
	CALL(ibv_query_gid(end->context, 1, gid_index, &card.gid));
	card.lid = port.lid;
	if (end->qp->qp_type == IBV_QPT_XRC_RECV)
		VERB(ibv_get_srq_num(end->srq, &card.srq_num));
	return card;
}

void trade_cards(struct end *end)
{
	struct card card = card_of(end);

	trade(&card, &end->peer, sizeof(card));
}

struct ibv_ah_attr path_to(const struct card *card)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = card->gid, .sgid_index = gid_index, .hop_limit = 1 },
		.dlid = card->lid,
		.is_global = 1,
		.port_num = 1,
	};
}

void bring_up(const struct end *end)
{
	enum ibv_qp_type type = end->qp->qp_type;
	int init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	int rtr = IBV_QP_STATE, rts = IBV_QP_STATE | IBV_QP_SQ_PSN;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .path_mtu = IBV_MTU_1024,
				    .qkey = QKEY,
				    .dest_qp_num = end->peer.qp_num,
				    .qp_access_flags = ALL_ACCESS,
				    .ah_attr = path_to(&end->peer),
				    .max_rd_atomic = 1,
				    .max_dest_rd_atomic = 1,
				    .min_rnr_timer = 12,
				    .port_num = 1,
				    .timeout = 16,
				    .retry_cnt = 7,
				    .rnr_retry = 7 };

	init |= type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
	if (type != IBV_QPT_UD)
		rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV)
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND)
		rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_MAX_QP_RD_ATOMIC;
	VERB(ibv_modify_qp(end->qp, &attr, init));
	attr.qp_state = IBV_QPS_RTR;
	VERB(ibv_modify_qp(end->qp, &attr, rtr));
	attr.qp_state = IBV_QPS_RTS;
	if (type != IBV_QPT_XRC_RECV)
		VERB(ibv_modify_qp(end->qp, &attr, rts));
}

static struct ibv_sge piece(const struct end *end, size_t offset, size_t size)
{
	return (struct ibv_sge){ (uintptr_t)end->bytes + offset, (uint32_t)size, end->mr->lkey };
}

void post_receive(const struct end *end, size_t offset, size_t size)
{
	struct ibv_sge sge = piece(end, offset, size);
	struct ibv_recv_wr request = { .sg_list = &sge, .num_sge = size != 0 }, *bad;

	if (end->srq)
		VERB(ibv_post_srq_recv(end->srq, &request, &bad));
	else
		VERB(ibv_post_recv(end->qp, &request, &bad));
}

bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 1;
}

bool take_completion(const struct end *end, struct ibv_wc *wc)
{
	int count = ibv_poll_cq(end->cq, 1, wc);

	REQUIRE(count >= 0);
	if (count && wc->status)
		give_up(ibv_wc_status_str(wc->status), verbena_wc_error(wc));
	return count;
}

struct ibv_wc await_completion(const struct end *end)
{
	struct ibv_wc wc;
	struct ibv_cq *cq;
	void *context;

	if (!end->channel) {
		AWAIT(take_completion(end, &wc));
		return wc;
	}
	while (!take_completion(end, &wc)) {
		AWAIT(is_readable(end->channel->fd));
		CALL(ibv_get_cq_event(end->channel, &cq, &context));
		ibv_ack_cq_events(cq, 1);
		VERB(ibv_req_notify_cq(cq, 0));
	}
	return wc;
}

/* As so many requests in one call, of which the last is signalled. */
static void perform(const struct end *end, enum ibv_wr_opcode opcode, size_t size, size_t count)
{
	struct ibv_send_wr requests[BURST], *bad;
	struct ibv_sge sges[BURST];

	for (size_t i = 0; i < count; i++) {
		struct ibv_send_wr *request = &requests[i];
		size_t offset = size * i / count;

		sges[i] = piece(end, offset, size * (i + 1) / count - offset);
		*request = (struct ibv_send_wr){
			.next = i + 1 < count ? request + 1 : NULL,
			.sg_list = &sges[i],
			.num_sge = size != 0,
			.opcode = opcode,
			.send_flags = i + 1 < count ? 0 : IBV_SEND_SIGNALED,
			.wr.rdma = { end->peer.address + offset, end->peer.rkey },
			.qp_type.xrc.remote_srqn = end->peer.srq_num,
		};
		if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
			request->wr.atomic.compare_add = 1;
			request->wr.atomic.rkey = end->peer.rkey;
		}
	}
	STEP(ibv_post_send(end->qp, requests, &bad), RETURNS_ERRNO | CONNECTED);
	await_completion(end);
}

static void expect_bytes(const struct end *end, uint8_t variant, size_t size, char next)
{
	if (memcmp(end->bytes, pattern(variant), size) || end->bytes[size] != next)
		trial_fail("wrong bytes, of %zu in transfer %d", size, variant);
}

static void move(const struct end *end, enum ibv_wr_opcode opcode, size_t size, size_t count)
{
	uint8_t variant = (uint8_t)(opcode + 16 * count + size);
	bool source = rank == (opcode == IBV_WR_RDMA_READ);
	char next = end->bytes[size];

	if (source)
		memcpy(end->bytes, pattern(variant), size);
	if (rank)
		post_receive(end, 0, opcode == IBV_WR_SEND ? size : 0);
	meet();
	if (rank) {
		REQUIRE(await_completion(end).byte_len == (opcode == IBV_WR_SEND ? size : 0));
	} else {
		perform(end, opcode, size, count);
		if (opcode != IBV_WR_SEND)
			perform(end, IBV_WR_SEND, 0, 1);
	}
	expect_bytes(end, variant, size, next);
}

/* It must happen once, whatever is retried. */
static void add_atomically(const struct end *end)
{
	uint64_t *word = (uint64_t *)end->bytes;

	*word = rank ? 41 : 0;
	if (rank)
		post_receive(end, 0, 0);
	meet();
	if (rank) {
		await_completion(end);
	} else {
		perform(end, IBV_WR_ATOMIC_FETCH_AND_ADD, sizeof(*word), 1);
		perform(end, IBV_WR_SEND, 0, 1);
	}
	REQUIRE(*word == 41U + (unsigned)rank);
}

void exchange(const struct end *end, size_t size)
{
	move(end, IBV_WR_SEND, size, 1);
	move(end, IBV_WR_RDMA_WRITE, size, 1);
	move(end, IBV_WR_RDMA_READ, size, 1);
	if (size > 256)
		return;
	move(end, IBV_WR_RDMA_WRITE, size, BURST);
	if (end->context->device->transport_type != IBV_TRANSPORT_IWARP)
		add_atomically(end);
}

void deliver_unreliably(const struct end *end, struct ibv_ah *ah, uint32_t qkey, size_t size)
{
	size_t header = end->qp->qp_type == IBV_QPT_UD ? GRH_SIZE : 0;
	struct ibv_sge sge = piece(end, 0, size);
	struct ibv_send_wr *bad, request = { .sg_list = &sge,
					     .num_sge = 1,
					     .opcode = IBV_WR_SEND,
					     .send_flags = IBV_SEND_SIGNALED,
					     .wr.ud = { ah, end->peer.qp_num, qkey } };
	uint64_t due = 0;

	memset(end->bytes, 0, header + size);
	if (rank)
		post_receive(end, 0, header + size);
	else
		memcpy(end->bytes, pattern(1), size);
	meet();
	if (rank) {
		REQUIRE(await_completion(end).byte_len == header + size);
		REQUIRE(!memcmp(end->bytes + header, pattern(1), size));
	}
	for (struct patience patience = { 0, 0 }; !rank && !partner_waits();) {
		if (peer_now_ms() >= due) {
			VERB(ibv_post_send(end->qp, &request, &bad));
			await_completion(end);
			due = peer_now_ms() + RESEND_MS;
		}
		keep_waiting(&patience, "a delivery");
	}
	meet();
}

void raise_event(const struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_async_event event;

	VERB(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE));
	AWAIT(is_readable(end->context->async_fd));
	CALL(ibv_get_async_event(end->context, &event));
	ibv_ack_async_event(&event);
	REQUIRE(event.event_type == IBV_EVENT_QP_LAST_WQE_REACHED);
}

struct sockaddr_in address_of(int of_rank)
{
	struct sockaddr_in address = { .sin_family = AF_INET };

	inet_pton(AF_INET, host_address(of_rank) ?: "127.0.0.1", &address.sin_addr);
	return address;
}
