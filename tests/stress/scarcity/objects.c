/* One process lists and opens devices, and makes an object of each kind. */
#include <rdma/rdma_cma.h>
#include <string.h>

#include "ends.h"
#include "scenarios.h"

/*
 * Two kinds of block are kept for reuse, within bounds: a closed event channel, and the record of a
 * freed buffer. This finds where they are allocated.
 */
void scenario_spares(void)
{
	struct end end = open_end();
	struct ibv_buf *buffer;
	long before;

	rdma_destroy_event_channel(MAKE(rdma_create_event_channel()));
	before = holdings_now().blocks;
	rdma_destroy_event_channel(MAKE(rdma_create_event_channel()));
	if (holdings_now().blocks == before + 1)
		holdings_excuse_newest();

	before = holdings_now().blocks;
	MAKE(ibv_alloc_buf(end.pd, 1, &buffer));
	ibv_free_buf(buffer);
	if (holdings_now().blocks == before + 1)
		holdings_excuse_newest();
}

void scenario_devices(void)
{
	struct ibv_device_attr_ex device;
	struct ibv_context *context;
	struct ibv_gid_entry table[8];
	struct ibv_port_attr port;
	union ibv_gid gid;
	__be16 pkey;

	begin_shortage();
	context = open_device();
	REQUIRE(ibv_get_device_guid(context->device));
	VERB(ibv_query_device_ex(context, NULL, &device));
	VERB(ibv_query_port(context, 1, &port));
	REQUIRE(port.state == IBV_PORT_ACTIVE);
	CALL(ibv_query_gid(context, 1, gid_index, &gid));
	REQUIRE(gid.global.interface_id || gid.global.subnet_prefix);
	REQUIRE(STEP(ibv_query_gid_table(context, table, 8, 0), RETURNS_NEGATED) > gid_index);
	if (context->device->transport_type != IBV_TRANSPORT_IWARP)
		CALL(ibv_query_pkey(context, 1, 0, &pkey));
	REQUIRE(open_device()->device == context->device);
}

static void make_memory(struct end *end)
{
	struct ibv_alloc_dm_attr attributes = { .length = 4096 };
	struct ibv_dm *dm = OWN(ibv_alloc_dm(end->context, &attributes), ibv_free_dm);
	char back[64];

	OWN(ibv_reg_dm_mr(end->pd, dm, 0, 4096, IBV_ACCESS_ZERO_BASED | ALL_ACCESS), ibv_dereg_mr);
	VERB(ibv_memcpy_to_dm(dm, 0, pattern(0), sizeof(back)));
	VERB(ibv_memcpy_from_dm(back, dm, 0, sizeof(back)));
	REQUIRE(!memcmp(back, pattern(0), sizeof(back)));
	add_shared_memory(end, 4096);
	add_memory(end, 4096);
	OWN(ibv_reg_mr(end->pd, end->bytes, 4096, IBV_ACCESS_ON_DEMAND | ALL_ACCESS), ibv_dereg_mr);
	OWN(ibv_alloc_mw(end->pd, IBV_MW_TYPE_1), ibv_dealloc_mw);
	OWN(ibv_alloc_mw(end->pd, IBV_MW_TYPE_2), ibv_dealloc_mw);
}

static void make_queues(struct end *end)
{
	struct ibv_cq_init_attr_ex extended = { .cqe = 8, .wc_flags = IBV_WC_STANDARD_FLAGS };
	struct ibv_srq_init_attr shared = { .attr = { DEPTH, 1, 0 } };
	struct ibv_comp_cntr_init_attr counter = { 0 };

	add_cq(end, true);
	VERB(ibv_resize_cq(end->cq, 1000));
	OWN(ibv_create_cq_ex(end->context, &extended), destroy_cq_ex);
	OWN(ibv_create_comp_cntr(end->context, &counter), ibv_destroy_comp_cntr);
	add_qp(end, IBV_QPT_RC);
	end->srq = OWN(ibv_create_srq(end->pd, &shared), ibv_destroy_srq);
	post_receive(end, 0, 8);
	VERB(ibv_modify_srq(end->srq, &(struct ibv_srq_attr){ .srq_limit = 1 }, IBV_SRQ_LIMIT));
	add_qp(end, IBV_QPT_RC);
}

void scenario_objects(void)
{
	struct end end = { .context = open_device() };
	struct ibv_parent_domain_init_attr parent = { 0 };
	struct ibv_td_init_attr thread = { 0 };
	struct ibv_ah_attr path;

	begin_shortage();
	parent.pd = end.pd = OWN(ibv_alloc_pd(end.context), ibv_dealloc_pd);
	parent.td = OWN(ibv_alloc_td(end.context, &thread), ibv_dealloc_td);
	OWN(ibv_alloc_parent_domain(end.context, &parent), ibv_dealloc_pd);
	make_memory(&end);
	make_queues(&end);
	if (end.context->device->transport_type == IBV_TRANSPORT_IWARP)
		return;
	end.peer = card_of(&end);
	bring_up(&end);
	raise_event(&end);
	end.srq = NULL;
	add_qp(&end, IBV_QPT_UC);
	add_qp(&end, IBV_QPT_UD);
	path = path_to(&end.peer);
	OWN(ibv_create_ah(end.pd, &path), ibv_destroy_ah);
}
