#define PEER_HELPER
#include "endpoint.h"

#include <stdlib.h>
#include <string.h>

#include "hosts.h"
#include "manager.h"

#define PSN_MASK 0xffffff

/* Neighbouring QPs start differently, and some just short of the wrap. */
static uint32_t first_psn(const struct ibv_qp *qp)
{
	return qp->qp_num % 4 ? (qp->qp_num * 0x1d3a7b) & PSN_MASK : PSN_MASK - qp->qp_num % 61;
}

struct endpoint *(new_endpoint)(const struct settings *settings)
{
	struct endpoint *endpoint = new_memory(sizeof(*endpoint));
	/* A device may round a queue up, and tests fill the queues that they are given. */
	int entries = 4 * settings->depth;
	struct ibv_qp_init_attr attr = {
		.qp_context = endpoint,
		.send_cq = settings->send_cq ?: new_cq(entries, settings->channel),
		.recv_cq = settings->recv_cq ?: new_cq(entries, settings->channel),
		.srq = settings->srq,
		.cap = { settings->depth, settings->depth, settings->sges, settings->sges,
			 settings->max_inline },
		.qp_type = settings->type,
		.sq_sig_all = settings->signal_all,
	};

	if (device_is_iwarp() && !host_address(0))
		peer_skip("an iWARP QP connects only through rdma_cm, which needs -H");
	if (settings->max_inline)
		skip_if_differs(NO_INLINE_DATA);
	endpoint->settings = *settings;
	endpoint->settings.pd = settings->pd ?: device()->pd;
	if (settings->send_ops) {
		skip_if_differs(NO_BUILDERS);
		endpoint->qp = new_built_qp(endpoint->settings.pd, &attr, settings->send_ops);
		endpoint->builder = expect_created(ibv_qp_to_qp_ex(endpoint->qp));
	} else {
		endpoint->qp = new_qp(endpoint->settings.pd, &attr);
	}
	endpoint->send_cq = attr.send_cq;
	endpoint->recv_cq = attr.recv_cq;
	endpoint->cap = attr.cap;
	endpoint->self = (struct address){ device()->gid, endpoint->qp->qp_num,
					   first_psn(endpoint->qp), device()->port.lid };
	endpoint->peer = endpoint->self;
	endpoint->met = -1;
	endpoint->created_ms = peer_now_ms();
	return endpoint;
}

void(meet)(struct endpoint *endpoint, int rank)
{
	peer_send(rank, &endpoint->self, sizeof(endpoint->self));
	peer_receive(rank, &endpoint->peer, sizeof(endpoint->peer));
	endpoint->met = rank;
}

struct ibv_ah_attr path_to(const struct address *address, bool global)
{
	struct ibv_ah_attr path = { .dlid = address->lid, .port_num = options.port };

	if (global) {
		path.is_global = 1;
		path.grh.dgid = address->gid;
		path.grh.sgid_index = device()->gid_index;
		path.grh.hop_limit = 1;
	}
	return path;
}

struct ibv_qp_attr attributes_for(const struct endpoint *endpoint, enum ibv_qp_state state)
{
	const struct settings *settings = &endpoint->settings;
	const struct ibv_device_attr *limits = &device()->attr;

	return (struct ibv_qp_attr){
		.qp_state = state,
		.path_mtu = settings->mtu ?: device()->port.active_mtu,
		.qkey = QKEY,
		.rq_psn = endpoint->peer.psn,
		.sq_psn = endpoint->self.psn,
		.dest_qp_num = endpoint->peer.qp_num,
		.qp_access_flags = settings->access,
		.cap = endpoint->cap,
		.ah_attr = path_to(&endpoint->peer, device()->global),
		.alt_ah_attr = path_to(&endpoint->peer, device()->global),
		.max_rd_atomic = settings->max_rd_atomic < 0 ? limits->max_qp_init_rd_atom
							     : settings->max_rd_atomic,
		.max_dest_rd_atomic = settings->max_dest_rd_atomic < 0
					      ? limits->max_qp_rd_atom
					      : settings->max_dest_rd_atomic,
		.min_rnr_timer = settings->min_rnr_timer,
		.port_num = options.port,
		.alt_port_num = options.port,
		.timeout = settings->timeout,
		.retry_cnt = settings->retry_cnt,
		.rnr_retry = settings->rnr_retry,
	};
}

int required_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	bool reliable = type == IBV_QPT_RC, connected = type != IBV_QPT_UD;
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			(connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
	if (state == IBV_QPS_RTR && connected)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (state == IBV_QPS_RTR && reliable)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN;
	if (state == IBV_QPS_RTS && reliable)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

static void connect_by_manager(struct endpoint *endpoint)
{
	if (endpoint->met >= 0)
		manager_connect(endpoint, endpoint->met);
	else if (!memcmp(&endpoint->peer, &endpoint->self, sizeof(endpoint->self)))
		connect_locally(endpoint,
				new_endpoint(RC(.pd = endpoint->settings.pd, .depth = 1)));
	else
		skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	endpoint->met = -1;
}

void(move_to)(struct endpoint *endpoint, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = attributes_for(endpoint, state);
	bool upwards = state <= IBV_QPS_RTS && endpoint->qp->state + 1 == state;
	int mask = upwards ? required_mask(endpoint->qp->qp_type, state) : IBV_QP_STATE;

	if (state == IBV_QPS_RTR)
		skip_if_differs(NO_RTR);
	if (state == IBV_QPS_SQD)
		skip_if_differs(NO_SQD);
	expect_ok(ibv_modify_qp(endpoint->qp, &attr, mask));
	if (upwards && state == IBV_QPS_RTS && endpoint->qp->qp_type == IBV_QPT_UD)
		endpoint->ah = new_ah(endpoint->settings.pd, &attr.ah_attr);
}

void(bring_up)(struct endpoint *endpoint, enum ibv_qp_state state)
{
	bool managed = device_is_iwarp() && state == IBV_QPS_RTS;

	if (managed)
		state = IBV_QPS_INIT;
	for (enum ibv_qp_state next = endpoint->qp->state + 1; next <= state; next++)
		move_to(endpoint, next);
	if (managed && endpoint->qp->state == IBV_QPS_INIT)
		connect_by_manager(endpoint);
}

static void join(struct endpoint *endpoint, int rank)
{
	meet(endpoint, rank);
	bring_up(endpoint, IBV_QPS_RTS);
	peer_wake(rank);
	peer_wait(rank);
}

struct endpoint *(connect_to)(int rank, const struct settings *settings)
{
	struct endpoint *endpoint = new_endpoint(settings);

	join(endpoint, rank);
	return endpoint;
}

struct endpoint *(connect_pair)(const struct settings *settings)
{
	return connect_to(peer_rank() ^ 1, settings);
}

void connect_locally(struct endpoint *one, struct endpoint *other)
{
	enum ibv_qp_state state = device_is_iwarp() ? IBV_QPS_INIT : IBV_QPS_RTS;

	one->peer = other->self;
	other->peer = one->self;
	bring_up(one, state);
	bring_up(other, state);
	if (state == IBV_QPS_INIT)
		manager_connect_locally(one, other);
}

void connect_to_itself(struct endpoint *endpoint)
{
	struct settings settings = endpoint->settings;

	if (!device_is_iwarp()) {
		bring_up(endpoint, IBV_QPS_RTS);
		return;
	}
	settings.send_cq = NULL;
	settings.recv_cq = endpoint->recv_cq;
	endpoint->twin = new_endpoint(&settings);
	connect_locally(endpoint, endpoint->twin);
}

void destroy_loop(struct endpoint *endpoint)
{
	if (endpoint->twin)
		destroy(endpoint->twin->qp);
	destroy(endpoint->qp);
}

void connect_all(struct endpoint *const *endpoints, size_t count)
{
	struct address *addresses = expect_created(calloc(count, sizeof(*addresses)));

	for (size_t i = 0; i < count; i++)
		addresses[i] = endpoints[i]->self;
	peer_swap(addresses, addresses, count * sizeof(*addresses));
	for (size_t i = 0; i < count; i++) {
		endpoints[i]->peer = addresses[i];
		endpoints[i]->met = peer_rank() ^ 1;
		bring_up(endpoints[i], IBV_QPS_RTS);
	}
	free(addresses);
	peer_swap_value(0);
}

void(reconnect)(struct endpoint *endpoint)
{
	move_to(endpoint, IBV_QPS_RESET);
	endpoint->refused_late = false;
	/* Far from the old sequence, so that nothing still on its way can pass for new. */
	endpoint->self.psn = (endpoint->self.psn + 0x312345) & PSN_MASK;
	join(endpoint, peer_rank() ^ 1);
}

void set_patience(const struct endpoint *endpoint, const struct settings *settings)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD,
				    .timeout = settings->timeout,
				    .retry_cnt = settings->retry_cnt };

	if (!device_differs(ANSWERS_NEED_THE_PEERS_PROCESSOR))
		return;
	expect_ok(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE));
	expect_ok(ibv_modify_qp(endpoint->qp, &attr,
				IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT));
	attr.qp_state = IBV_QPS_RTS;
	expect_ok(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE));
}

struct ibv_qp_attr query(const struct endpoint *endpoint, int mask)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr = { 0 };

	expect_ok(ibv_query_qp(endpoint->qp, &attr, mask, &init_attr));
	return attr;
}

enum ibv_qp_state state_of(const struct endpoint *endpoint)
{
	return query(endpoint, IBV_QP_STATE).qp_state;
}

void(expect_state)(const struct endpoint *endpoint, enum ibv_qp_state state)
{
	if ((state == IBV_QPS_ERR || state == IBV_QPS_SQE) && !device_is_software())
		await_state(endpoint, state);
	assert_int_equal(state_of(endpoint), state);
}

size_t header_bytes(const struct endpoint *endpoint)
{
	return endpoint->settings.type == IBV_QPT_UD ? GRH_BYTES : 0;
}
