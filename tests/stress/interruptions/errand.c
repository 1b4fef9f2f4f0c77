#include "errand.h"

#include <fcntl.h>

void errand_listen(void)
{
	struct side side = { 0 };
	in_port_t port = side_listen(&side, 0);

	side_close(&side);
	side_listen(&side, port);
	side_close(&side);
}

static void use_datagrams(struct ibv_pd *pd, struct ibv_cq *cq, bool multicast)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_UD, .cap = { 1, 1, 1, 1, 0 }
	};
	struct ibv_ah_attr path = { .is_global = 1, .port_num = options.port };
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
	struct ibv_qp *qp = expect_created(ibv_create_qp(pd, &attr));

	expect_zero(ibv_query_gid(pd->context, options.port, 0, &path.grh.dgid));
	expect_ok(ibv_destroy_ah(expect_created(ibv_create_ah(pd, &path))));
	if (multicast) {
		expect_ok(ibv_attach_mcast(qp, &group, 0xc001));
		expect_ok(ibv_detach_mcast(qp, &group, 0xc001));
	}
	expect_ok(ibv_destroy_qp(qp));
}

static void use_xrc(struct ibv_context *context)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_qp_init_attr_ex target = { .qp_type = IBV_QPT_XRC_RECV,
					      .comp_mask = IBV_QP_INIT_ATTR_XRCD };

	target.xrcd = expect_created(ibv_open_xrcd(context, &domain));
	expect_ok(ibv_destroy_qp(expect_created(ibv_create_qp_ex(context, &target))));
	expect_ok(ibv_close_xrcd(target.xrcd));
}

void errand_objects(void)
{
	struct ibv_context *context = expect_created(device_open());
	struct ibv_pd *pd = expect_created(ibv_alloc_pd(context));
	struct ibv_comp_channel *channel = expect_created(ibv_create_comp_channel(context));
	struct ibv_cq *cq = expect_created(ibv_create_cq(context, 4, NULL, channel, 0));
	struct ibv_srq_init_attr shared = { .attr = { 4, 1, 0 } };
	struct ibv_device_attr attr;
	struct ibv_port_attr port;

	expect_ok(ibv_query_device(context, &attr));
	expect_ok(ibv_query_port(context, options.port, &port));
	expect_ok(ibv_destroy_srq(expect_created(ibv_create_srq(pd, &shared))));
	expect_ok(ibv_dereg_mr(expect_created(ibv_reg_mr(pd, &attr, sizeof(attr), FULL_ACCESS))));
	if (context->device->transport_type != IBV_TRANSPORT_IWARP)
		use_datagrams(pd, cq, attr.max_mcast_grp);
	if (attr.device_cap_flags & IBV_DEVICE_XRC)
		use_xrc(context);
	expect_ok(ibv_destroy_cq(cq));
	expect_ok(ibv_destroy_comp_channel(channel));
	expect_ok(ibv_dealloc_pd(pd));
	expect_zero(ibv_close_device(context));
}

static void connect_to_partner(struct side *side, bool listens, bool shareable)
{
	if (listens) {
		peer_swap_value(side_listen(side, 0));
		side_take_request(side);
	} else {
		side_resolve(side, peer_rank() ^ 1, (in_port_t)peer_swap_value(0));
	}
	side_add_qp(side, shareable);
	expect_zero(listens ? rdma_accept(side->id, NULL) : rdma_connect(side->id, NULL));
	side_expect(side, RDMA_CM_EVENT_ESTABLISHED);
}

static void request(const struct side *side, struct remote remote, size_t size, uint64_t origin)
{
	fill_pattern(side->bytes, size, origin);
	side_post(side, IBV_WR_RDMA_WRITE, size, remote);
	await_success(side->id->send_cq);
	fill_blank(side->bytes, size);
	side_post(side, IBV_WR_RDMA_READ, size, remote);
	await_success(side->id->send_cq);
	expect_pattern(side->bytes, size, origin);

	fill_pattern(side->bytes, size, origin + 1);
	peer_wait(peer_rank() ^ 1);
	side_post(side, IBV_WR_SEND, size, remote);
	await_success(side->id->send_cq);
	peer_wait(peer_rank() ^ 1);
}

static void respond(const struct side *side, size_t size, uint64_t origin)
{
	side_post_receive(side);
	peer_wake(peer_rank() ^ 1);
	assert_int_equal(await_success(side->id->recv_cq).byte_len, size);
	expect_pattern(side->bytes, size, origin + 1);
	peer_wake(peer_rank() ^ 1);
}

void errand_traffic(unsigned round)
{
	struct random random = random_stream(round);
	const size_t sizes[] = { random_size(&random, 6), random_size(&random, 16),
				 round % 4 ? random_below(&random, LARGE) : SIDE_BYTES };
	bool listens = (unsigned)peer_rank() == round % 2;
	struct side side = { 0 };
	struct remote remote;

	connect_to_partner(&side, listens, random_next(&random) >> peer_rank() & 1);
	remote = trade_remote(peer_rank() ^ 1, remote_of(side.mr));
	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		if (listens)
			respond(&side, sizes[i], PATTERN(i + 1));
		else
			request(&side, remote, sizes[i], PATTERN(i + 1));
	}
	if (!listens)
		expect_zero(rdma_disconnect(side.id));
	else
		side_expect(&side, RDMA_CM_EVENT_DISCONNECTED);
	side_close(&side);
}

void errand(unsigned round)
{
	errand_objects();
	errand_listen();
	errand_traffic(round);
}
