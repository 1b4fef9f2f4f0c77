/* RoCE's multicast, given paths, and the kernel's side of options. */
#include <infiniband/ib.h>
#include <infiniband/sa.h>

#include "system.h"

#define GROUP "239.1.1.7"

static struct rdma_cm_id *member(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id = new_id(channel, RDMA_PS_UDP);

	assert_ok(rdma_bind_addr(id, address(host, 0)));
	add_qp(id);
	return id;
}

static int join(struct rdma_cm_id *id, uint32_t flags, void *context)
{
	struct rdma_cm_join_mc_attr_ex attr = { .comp_mask = RDMA_CM_JOIN_MC_ATTR_ADDRESS |
							     RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS,
						.join_flags = flags,
						.addr = address(GROUP, 0) };

	return rdma_join_multicast_ex(id, &attr, context);
}

/* Detaches the QP, if so. */
static bool was_attached(struct rdma_cm_id *id, const struct ibv_ah_attr *group)
{
	return !ibv_detach_mcast(id->qp, &group->grh.dgid, group->dlid);
}

PEER_TEST(a_full_member_is_attached_until_it_leaves, 1)
{
	struct rdma_cm_id *id = member(new_channel());
	struct rdma_cm_event *event;
	struct ibv_ah_attr group;

	assert_ok(rdma_join_multicast(id, address(GROUP, 0), &group));
	event = take_event(id->channel, RDMA_CM_EVENT_MULTICAST_JOIN, 0);
	assert_ptr_equal(event->id, id);
	assert_ptr_equal(event->param.ud.private_data, &group);
	assert_int_equal(event->param.ud.qp_num, 0xffffff);
	assert_int_equal(event->param.ud.qkey, RDMA_UDP_QKEY);
	group = event->param.ud.ah_attr;
	assert_memory_equal(&group.grh.dgid.raw[12], "\xef\x01\x01\x07", 4);
	assert_non_null(ibv_create_ah(id->pd, &group));
	assert_ok(rdma_ack_cm_event(event));
	assert_int_equal(ibv_destroy_qp(id->qp), EBUSY);

	assert_ok(rdma_leave_multicast(id, address(GROUP, 0)));
	assert_false(was_attached(id, &group));
	assert_fails(rdma_leave_multicast(id, address(GROUP, 0)), EADDRNOTAVAIL, "has not joined");
	destroy(id);
}

PEER_TEST(a_synchronous_join_and_a_sender, 1)
{
	struct rdma_cm_id *full = member(NULL), *sender = member(NULL);

	assert_ok(join(full, RDMA_MC_JOIN_FLAG_FULLMEMBER, full));
	assert_ok(join(sender, RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, sender));
	assert_int_equal(sender->event->event, RDMA_CM_EVENT_MULTICAST_JOIN);
	assert_ptr_equal(sender->event->param.ud.private_data, sender);
	assert_false(was_attached(sender, &sender->event->param.ud.ah_attr));
	assert_true(was_attached(full, &full->event->param.ud.ah_attr));
}

PEER_TEST(a_member_hears_a_sender, 1)
{
	struct rdma_cm_id *full = member(NULL), *sender = member(NULL);
	struct ibv_mr *mr = new_buffer(full->pd, 2 * (GRH + 8));
	char *received = mr->addr, *sent = received + GRH + 8;
	struct rdma_ud_param *group;

	assert_ok(join(full, RDMA_MC_JOIN_FLAG_FULLMEMBER, NULL));
	assert_ok(join(sender, RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, NULL));
	group = &sender->event->param.ud;
	assert_ok(rdma_post_recv(full, NULL, received, GRH + 8, mr));
	assert_ok(rdma_post_ud_send(sender, NULL, memcpy(sent, pattern(), 8), 8, mr, 0,
				    ibv_create_ah(sender->pd, &group->ah_attr), group->qp_num));
	assert_int_equal(next_completion(full->recv_cq).status, IBV_WC_SUCCESS);
	assert_memory_equal(received + GRH, pattern(), 8);
}

PEER_TEST(leaving_withdraws_the_event, 1)
{
	struct rdma_cm_id *id = member(new_channel());

	assert_ok(join(id, RDMA_MC_JOIN_FLAG_FULLMEMBER, NULL));
	await_event(id->channel);
	assert_ok(rdma_leave_multicast(id, address(GROUP, 0)));
	assert_false(has_event(id->channel));
}

PEER_TEST(a_members_qp_can_be_destroyed, 1)
{
	struct rdma_cm_id *id = member(NULL);
	struct ibv_pd *pd = ibv_alloc_pd(id->verbs);
	struct ibv_qp_init_attr attr = qp_attr(IBV_QPT_UD);

	rdma_destroy_qp(id);
	assert_ok(rdma_create_qp(id, pd, &attr));
	assert_ok(join(id, RDMA_MC_JOIN_FLAG_FULLMEMBER, NULL));
	destroy(id);
	assert_ok(ibv_dealloc_pd(pd));
}

PEER_TEST(bad_joins, 1)
{
	struct rdma_cm_join_mc_attr_ex nothing = { 0 };
	struct rdma_cm_id *id = member(NULL);

	assert_fails(join(new_id(NULL, RDMA_PS_UDP), 0, NULL), EINVAL, "no device");
	assert_fails(join(route_to(NULL, RDMA_PS_TCP, host, 1), 0, NULL), EINVAL, "needs UD");
	assert_fails(join(id, RDMA_MC_JOIN_FLAG_RESERVED, NULL), EINVAL, "join_flags is 2");
	assert_fails(rdma_join_multicast_ex(id, &nothing, NULL), EINVAL, "ATTR_ADDRESS");
	assert_fails(rdma_join_multicast(id, address("0.0.0.0", 0), NULL), EINVAL, "not a group");
}

PEER_TEST(a_path_is_given, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);
	struct ibv_path_data path = { .path = { .mtu = IBV_MTU_512, .tclass = 0x20 } };

	assert_ok(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS));
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_fails(rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &path, sizeof(path)),
		     EINVAL, "flags");
	path.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL;
	assert_ok(rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &path, sizeof(path)));
	expect(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	assert_int_equal(id->route.num_paths, 1);
	assert_int_equal(id->route.path_rec->mtu, IBV_MTU_512);
	assert_int_equal(id->route.path_rec->traffic_class, 0x20);
}

/* The kernel takes the commands for AF_IB, though it has no port to give them. */
PEER_TEST(a_gid_finds_no_infiniband_port, 1)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_FAMILY | RAI_PASSIVE,
				       .ai_family = AF_IB,
				       .ai_port_space = RDMA_PS_IB };
	struct rdma_addrinfo *info;
	struct rdma_cm_id *id;

	assert_ok(rdma_getaddrinfo(NULL, "7471", &hints, &info));
	assert_ok(rdma_create_ep(&id, info, NULL, NULL));
	assert_int_equal(rdma_get_local_addr(id)->sa_family, AF_IB);
	assert_int_equal(port_of(id), 7471);
	assert_ok(rdma_listen(id, 0));
	hints.ai_flags = RAI_FAMILY;
	assert_ok(rdma_getaddrinfo("fec0:0:0:7:2:c903:0:11", "7471", &hints, &info));
	assert_fails(rdma_create_ep(&id, info, NULL, NULL), ENODEV, "no active InfiniBand port");
}

static enum rdma_cm_event_type call_an_ipv6_listener(bool only)
{
	struct rdma_cm_id *listener = new_id(new_channel(), RDMA_PS_TCP), *caller;
	struct rdma_cm_event *event;
	enum rdma_cm_event_type type;

	set_flag(listener, RDMA_OPTION_ID_AFONLY, only);
	assert_ok(rdma_bind_addr(listener, address("::", 0)));
	assert_ok(rdma_listen(listener, 0));
	caller = route_to(listener->channel, RDMA_PS_TCP, host, port_of(listener));
	assert_ok(rdma_connect(caller, without_qp()));
	event = next_event(listener->channel);
	type = event->event;
	assert_ok(rdma_ack_cm_event(event));
	return type;
}

PEER_TEST(afonly_reaches_the_kernel, 1)
{
	assert_int_equal(call_an_ipv6_listener(false), RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_int_equal(call_an_ipv6_listener(true), RDMA_CM_EVENT_REJECTED);
}

PEER_TEST(a_server_disconnects_before_it_is_established, 1)
{
	struct rdma_cm_id *listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0), *passive;
	struct rdma_cm_id *active = route_to(new_channel(), RDMA_PS_TCP, host, port_of(listener));

	add_qp(active);
	assert_ok(rdma_connect(active, NULL));
	passive = take_request(listener->channel);
	add_qp(passive);
	assert_ok(rdma_accept(passive, NULL));
	assert_ok(rdma_disconnect(passive));
	expect(active, RDMA_CM_EVENT_ESTABLISHED);
	expect(passive, RDMA_CM_EVENT_ESTABLISHED);
	expect(active, RDMA_CM_EVENT_DISCONNECTED);
	assert_ok(rdma_disconnect(active));
	expect(passive, RDMA_CM_EVENT_DISCONNECTED);
}
