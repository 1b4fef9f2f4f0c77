/* One process makes an object of each kind that a kernel device has, on an adapter model. */
#include <infiniband/mlx5dv.h>
#include <string.h>

#include "ends.h"
#include "scenarios.h"

#define PAGE 4096
/* More than mlx5's first page of doorbells serves. */
#define MANY_QPS 6
/* More than the command layer has room for on its stack. */
#define LONG_LIST 24

static bool is(const char *family)
{
	return !strncmp(device_name, family, strlen(family));
}

/* Each way to fail has its own negative result, but all set errno. */
static int move_region(const struct end *end)
{
	int result = ibv_rereg_mr(end->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, end->bytes + PAGE,
				  2 * PAGE, 0);

	return result < 0 ? -1 : result;
}

static void make_memory(struct end *end)
{
	add_memory(end, 4 * PAGE);
	if (is("mlx")) {
		CALL(move_region(end));
		REQUIRE(end->mr->addr == end->bytes + PAGE);
		OWN(ibv_alloc_mw(end->pd, IBV_MW_TYPE_1), ibv_dealloc_mw);
		OWN(ibv_alloc_mw(end->pd, IBV_MW_TYPE_2), ibv_dealloc_mw);
	}
	add_shared_memory(end, PAGE);
}

/* A completion must outlast the move, and a move that fails. */
static void resize_cq(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_wc wc;

	add_qp(end, IBV_QPT_RC);
	end->peer = card_of(end);
	bring_up(end);
	post_receive(end, 0, 8);
	VERB(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE));
	AWAIT(is_readable(end->channel->fd));
	VERB(ibv_resize_cq(end->cq, 1000));
	AWAIT(ibv_poll_cq(end->cq, 1, &wc) == 1);
	REQUIRE(wc.status == IBV_WC_WR_FLUSH_ERR && wc.qp_num == end->qp->qp_num);
	attr.qp_state = IBV_QPS_RESET;
	VERB(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE));
}

static void send_a_list(const struct end *end)
{
	struct ibv_send_wr requests[LONG_LIST], *first = requests;

	for (int i = 0; i < LONG_LIST; i++) {
		requests[i] = (struct ibv_send_wr){
			.next = i + 1 < LONG_LIST ? &requests[i + 1] : NULL,
			.opcode = IBV_WR_SEND,
			.send_flags = IBV_SEND_SIGNALED,
		};
		post_receive(end, 0, 0);
	}
	/* A post that fails says where to go on, and none may then arrive twice. */
	VERB(ibv_post_send(end->qp, first, &first));
	for (int i = 0; i < 2 * LONG_LIST; i++)
		await_completion(end);
}

static void use_srq(struct end end)
{
	struct ibv_srq_init_attr shared = { .attr = { DEPTH, 1, 0 } };
	struct ibv_srq_attr attr = { .max_wr = 4 * DEPTH, .srq_limit = 1 };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr state;

	end.srq = OWN(ibv_create_srq(end.pd, &shared), ibv_destroy_srq);
	if (!is("mlx"))
		VERB(ibv_modify_srq(end.srq, &attr, IBV_SRQ_MAX_WR));
	VERB(ibv_query_srq(end.srq, &attr));
	add_qp(&end, IBV_QPT_RC);
	end.peer = card_of(&end);
	bring_up(&end);
	VERB(ibv_query_qp(end.qp, &state, IBV_QP_STATE, &init));
	REQUIRE(state.qp_state == IBV_QPS_RTS);
	send_a_list(&end);
	raise_event(&end);
}

static void make_stamped_cq(const struct end *end)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 8,
					    .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };

	if (is("mlx5"))
		attr.wc_flags |= IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
	OWN(ibv_create_cq_ex(end->context, &attr), destroy_cq_ex);
}

void scenario_adapter(void)
{
	struct end end = { .context = open_device() };
	struct ibv_ah_attr path;

	begin_shortage();
	end.pd = OWN(ibv_alloc_pd(end.context), ibv_dealloc_pd);
	make_memory(&end);
	add_cq(&end, true);
	resize_cq(&end);
	use_srq(end);
	if (is("mlx"))
		make_stamped_cq(&end);
	add_qp(&end, IBV_QPT_UC);
	add_qp(&end, IBV_QPT_UD);
	path = path_to(&end.peer);
	OWN(ibv_create_ah(end.pd, &path), ibv_destroy_ah);
}

static void read_clocks(struct ibv_context *context)
{
	const uint64_t clocks =
		MLX5DV_CONTEXT_MASK_CLOCK_INFO_UPDATE | MLX5DV_CONTEXT_MASK_HCA_CORE_CLOCK;
	struct ibv_values_ex values;
	struct mlx5dv_context direct;

	VERB((values.comp_mask = IBV_VALUES_MASK_RAW_CLOCK,
	      ibv_query_rt_values_ex(context, &values)));
	VERB((direct.comp_mask = clocks, mlx5dv_query_device(context, &direct)));
	REQUIRE(direct.comp_mask == clocks);
}

static void make_dc(const struct end *end)
{
	struct ibv_srq_init_attr shared = { .attr = { DEPTH, 1, 0 } };
	struct mlx5dv_qp_init_attr direct = { .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
					      .dc_init_attr.dc_type = MLX5DV_DCTYPE_DCT };
	struct ibv_qp_init_attr_ex attr = { .send_cq = end->cq,
					    .recv_cq = end->cq,
					    .qp_type = IBV_QPT_DRIVER,
					    .comp_mask = IBV_QP_INIT_ATTR_PD,
					    .pd = end->pd };

	attr.srq = OWN(ibv_create_srq(end->pd, &shared), ibv_destroy_srq);
	OWN(mlx5dv_create_qp(end->context, &attr, &direct), ibv_destroy_qp);
	attr.srq = NULL;
	attr.cap = (struct ibv_qp_cap){ .max_send_wr = DEPTH, .max_send_sge = 1 };
	attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	attr.send_ops_flags = IBV_QP_EX_WITH_SEND;
	direct.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCI;
	OWN(mlx5dv_create_qp(end->context, &attr, &direct), ibv_destroy_qp);
}

/* What only mlx5 has. */
void scenario_direct(void)
{
	struct end end = open_end();
	struct ibv_parent_domain_init_attr parent = { .pd = end.pd };
	struct ibv_td_init_attr thread = { 0 };

	add_cq(&end, false);
	begin_shortage();
	read_clocks(end.context);
	make_dc(&end);
	for (int i = 0; i < MANY_QPS; i++)
		add_qp(&end, IBV_QPT_RC);
	parent.td = OWN(ibv_alloc_td(end.context, &thread), ibv_dealloc_td);
	end.pd = OWN(ibv_alloc_parent_domain(end.context, &parent), ibv_dealloc_pd);
	add_qp(&end, IBV_QPT_RC);
}

static void steer(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_eth ethernet;
	} rule = { { .size = sizeof(rule), .num_of_specs = 1, .port = 1 },
		   { .type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.ethernet) } };

	add_qp(end, IBV_QPT_RAW_PACKET);
	VERB(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_PORT));
	OWN(ibv_create_flow(end->qp, &rule.attr), ibv_destroy_flow);
}

/* The library must find the MAC of the model's silent neighbour, whose address ends in 9. */
void scenario_ethernet(void)
{
	struct end end = open_end();
	struct ibv_gid_entry table[8], entry;
	struct ibv_ah_attr path;

	add_cq(&end, false);
	begin_shortage();
	REQUIRE(STEP(ibv_query_gid_table(end.context, table, 8, 0), RETURNS_NEGATED) == 6);
	VERB(ibv_query_gid_ex(end.context, 1, gid_index, &entry, 0));
	REQUIRE(entry.gid_type == IBV_GID_TYPE_ROCE_V2 && entry.ndev_ifindex);
	REQUIRE(!memcmp(&entry, &table[gid_index], sizeof(entry)));
	end.peer.gid = entry.gid;
	end.peer.gid.raw[15] = 9;
	path = path_to(&end.peer);
	OWN(ibv_create_ah(end.pd, &path), ibv_destroy_ah);
	if (is("mlx5"))
		steer(&end);
}
