/* What the device says about itself is usable, and every limit that it states is enforced. */
#include <endian.h>
#include <fcntl.h>
#include <string.h>

#include "support/traffic.h"

static struct ibv_qp_init_attr smallest_qp(void)
{
	struct ibv_cq *cq = new_cq(1, NULL);

	return (struct ibv_qp_init_attr){
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
}

PEER_TEST(port_is_ready_for_traffic, 1)
{
	const struct ibv_port_attr *port = &device()->port;
	__be16 pkey;

	assert_int_equal(port->state, IBV_PORT_ACTIVE);
	assert_in_range(port->active_mtu, IBV_MTU_256, port->max_mtu);
	assert_in_range(port->max_mtu, IBV_MTU_256, IBV_MTU_4096);
	assert_in_range(port->max_msg_sz, device()->mtu, 1U << 31);
	/* An iWARP port's GID is a MAC, and zeros. */
	assert_int_not_equal(device_is_iwarp() ? device()->gid.global.subnet_prefix
					       : device()->gid.global.interface_id,
			     0);
	if (port->link_layer != IBV_LINK_LAYER_ETHERNET)
		assert_in_range(port->lid, 1, 0xbfff);
	expect_ok(ibv_query_pkey(device()->context, options.port, 0, &pkey));
	assert_int_equal(be16toh(pkey), 0xffff);
	assert_int_equal(device()->attr.node_guid, ibv_get_device_guid(device()->context->device));
}

PEER_TEST(queries_beyond_the_tables_fail, 1)
{
	struct ibv_context *context = device()->context;
	struct ibv_port_attr port;
	union ibv_gid gid;
	__be16 pkey;

	expect_error(ibv_query_port(context, 0, &port), EINVAL);
	expect_error(ibv_query_port(context, device()->attr.phys_port_cnt + 1, &port), EINVAL);
	assert_int_not_equal(ibv_query_gid(context, options.port, device()->port.gid_tbl_len, &gid),
			     0);
	assert_int_not_equal(
		ibv_query_pkey(context, options.port, device()->port.pkey_tbl_len, &pkey), 0);
}

PEER_TEST(qp_limits_are_enforced, 1)
{
	const struct ibv_device_attr *limits = &device()->attr;
	const struct ibv_qp_cap excessive[] = {
		{ limits->max_qp_wr + 1, 1, 1, 1, 0 },
		{ 1, limits->max_qp_wr + 1, 1, 1, 0 },
		{ 1, 1, limits->max_sge + 1, 1, 0 },
		{ 1, 1, 1, limits->max_sge + 1, 0 },
		{ 1, 1, 1, 1, MIB },
		{ UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX },
	};
	struct ibv_qp_init_attr attr = smallest_qp();

	for (size_t i = 0; i < sizeof(excessive) / sizeof(excessive[0]); i++) {
		peer_note("excessive[%zu]", i);
		attr.cap = excessive[i];
		if (((i == 2 || i == 3) && device_differs(SGE_LIMIT_IS_NOT_ENFORCED)) ||
		    (i == 4 && device_differs(NO_INLINE_DATA)))
			new_qp(device()->pd, &attr);
		else
			expect_not_created(ibv_create_qp(device()->pd, &attr), EINVAL);
	}
	attr.cap = (struct ibv_qp_cap){ 1, 1, limits->max_sge, limits->max_sge, 0 };
	new_qp(device()->pd, &attr);
}

PEER_TEST(cq_limits_are_enforced, 1)
{
	struct ibv_context *context = device()->context;

	expect_not_created(ibv_create_cq(context, 0, NULL, NULL, 0), EINVAL);
	expect_not_created(ibv_create_cq(context, -1, NULL, NULL, 0), EINVAL);
	expect_not_created(ibv_create_cq(context, device()->attr.max_cqe + 1, NULL, NULL, 0),
			   EINVAL);
	expect_not_created(ibv_create_cq(context, 1, NULL, NULL, context->num_comp_vectors),
			   EINVAL);
	assert_true(new_cq(100, NULL)->cqe >= 100);
}

PEER_TEST(srq_limits_are_enforced, 1)
{
	const struct ibv_device_attr *limits = &device()->attr;
	struct ibv_srq_init_attr too_deep = { .attr = { limits->max_srq_wr + 1, 1, 0 } };
	struct ibv_srq_init_attr too_wide = { .attr = { 1, limits->max_srq_sge + 1, 0 } };

	new_srq(device()->pd, 1, limits->max_srq_sge);
	expect_not_created(ibv_create_srq(device()->pd, &too_deep), EINVAL);
	expect_not_created(ibv_create_srq(device()->pd, &too_wide), EINVAL);
}

static void expect_real_capacities(struct ibv_qp *qp, const struct ibv_qp_cap *asked,
				   const struct ibv_qp_cap *given)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	assert_true(given->max_send_wr >= asked->max_send_wr);
	assert_true(given->max_recv_wr >= asked->max_recv_wr);
	assert_true(given->max_send_sge >= asked->max_send_sge);
	assert_true(given->max_recv_sge >= asked->max_recv_sge);
	if (device_differs(NO_INLINE_DATA))
		assert_int_equal(given->max_inline_data, 0);
	else
		assert_true(given->max_inline_data >= asked->max_inline_data);
	expect_ok(ibv_query_qp(qp, &attr, IBV_QP_CAP, &init_attr));
	assert_memory_equal(&attr.cap, given, sizeof(*given));
	assert_memory_equal(&init_attr.cap, given, sizeof(*given));
}

static const struct ibv_qp_cap odd_capacities = { 37, 101, 3, 3, 33 };

PEER_TEST(capacities_are_written_back, 1)
{
	struct ibv_qp_init_attr attr = smallest_qp();
	struct ibv_qp *qp;

	attr.cap = odd_capacities;
	qp = new_qp(device()->pd, &attr);
	expect_real_capacities(qp, &odd_capacities, &attr.cap);
}

PEER_TEST(extended_creation_ignores_unmasked_fields, 1)
{
	struct ibv_qp_init_attr basic = smallest_qp();
	struct ibv_qp_init_attr_ex attr;
	struct ibv_qp *qp;

	skip_if_differs(NO_CREATION_FLAGS);
	basic.cap = odd_capacities;
	memset(&attr, 0xa5, sizeof(attr));
	memcpy(&attr, &basic, sizeof(basic));
	attr.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS;
	attr.pd = device()->pd;
	attr.create_flags = 0;
	qp = expect_created(ibv_create_qp_ex(device()->context, &attr));
	expect_real_capacities(qp, &odd_capacities, &attr.cap);
	expect_ok(ibv_destroy_qp(qp));
}

static void qp_remembers_its_creation(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type, .signal_all = true));
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	assert_in_range(endpoint->qp->qp_num, 2, 0xfffffe);
	expect_ok(ibv_query_qp(endpoint->qp, &attr, IBV_QP_STATE, &init_attr));
	assert_int_equal(attr.qp_state, IBV_QPS_RESET);
	assert_int_equal(init_attr.qp_type, type);
	assert_true(init_attr.sq_sig_all);
	assert_ptr_equal(init_attr.qp_context, endpoint);
	assert_ptr_equal(init_attr.send_cq, endpoint->send_cq);
	assert_ptr_equal(init_attr.recv_cq, endpoint->recv_cq);
	assert_null(init_attr.srq);
}
FOR_ALL_TYPES(qp_remembers_its_creation, 1);

PEER_TEST(objects_in_use_are_busy, 1)
{
	struct ibv_pd *pd = new_pd();
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = new_endpoint(RC(.pd = pd, .channel = channel));
	struct ibv_ah_attr path = path_to(&endpoint->self, device()->global);
	struct ibv_mr *mr;
	struct ibv_ah *ah;

	expect_error(try_destroy(pd), EBUSY);
	expect_error(try_destroy(endpoint->send_cq), EBUSY);
	expect_error(try_destroy(endpoint->recv_cq), EBUSY);
	destroy(endpoint->qp);
	destroy(endpoint->send_cq);
	expect_error(try_destroy(channel), EBUSY);
	destroy(endpoint->recv_cq);
	destroy(channel);

	mr = new_buffer_in(pd, 1, 0)->mr;
	expect_error(try_destroy(pd), EBUSY);
	destroy(mr);
	if (device_differs(NO_ADDRESS_HANDLES)) {
		expect_not_created(ibv_create_ah(pd, &path), EOPNOTSUPP);
	} else {
		ah = new_ah(pd, &path);
		if (!device_differs(THE_KERNEL_SEES_NO_AH))
			expect_error(try_destroy(pd), EBUSY);
		destroy(ah);
	}
	destroy(pd);
}

/* Here and below: a feature either works and is advertised, or gives EOPNOTSUPP and is not. */
PEER_TEST(memory_windows_are_as_advertised, 1)
{
	if (device()->attr.device_cap_flags & IBV_DEVICE_MEM_WINDOW)
		expect_ok(
			ibv_dealloc_mw(expect_created(ibv_alloc_mw(device()->pd, IBV_MW_TYPE_1))));
	else
		expect_not_created(ibv_alloc_mw(device()->pd, IBV_MW_TYPE_1), EOPNOTSUPP);
}

PEER_TEST(xrc_is_as_advertised, 1)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	if (device()->attr.device_cap_flags & IBV_DEVICE_XRC)
		expect_ok(ibv_close_xrcd(expect_created(ibv_open_xrcd(device()->context, &attr))));
	else
		expect_not_created(ibv_open_xrcd(device()->context, &attr), EOPNOTSUPP);
}

PEER_TEST(on_demand_paging_is_as_advertised, 1)
{
	struct ibv_device_attr_ex attr;
	uint8_t *page = new_pages(page_size());

	expect_ok(ibv_query_device_ex(device()->context, NULL, &attr));
	if (attr.odp_caps.general_caps & IBV_ODP_SUPPORT)
		new_mr(device()->pd, page, page_size(), IBV_ACCESS_ON_DEMAND);
	else
		expect_not_created(ibv_reg_mr(device()->pd, page, 1, IBV_ACCESS_ON_DEMAND),
				   EOPNOTSUPP);
}

PEER_TEST(multicast_is_as_advertised, 1)
{
	const union ibv_gid group = { .raw = { 0xff, 0x11, [15] = 1 } };
	struct endpoint *endpoint = new_endpoint(UD());

	bring_up(endpoint, IBV_QPS_RTS);
	if (device()->attr.max_mcast_grp) {
		expect_ok(ibv_attach_mcast(endpoint->qp, &group, 0xc001));
		expect_ok(ibv_detach_mcast(endpoint->qp, &group, 0xc001));
	} else {
		expect_error(ibv_attach_mcast(endpoint->qp, &group, 0xc001), EOPNOTSUPP);
	}
}
