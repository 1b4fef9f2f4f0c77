/* Joining multicast groups on soft0. kernel/roce.c has the kernel's. */
#include <infiniband/ib.h>

#include "support.h"

#define GROUP (strchr(host, ':') ? "ff0e::1:7" : "239.1.1.7")
#define FULL RDMA_MC_JOIN_FLAG_FULLMEMBER
#define SEND_ONLY RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER

static struct rdma_cm_id *member(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(channel, space);

	only_on_soft0("maps groups by its link layer, and its own tests join them");
	assert_ok(rdma_bind_addr(id, address(host, 0)));
	add_qp(id);
	return id;
}

/* The id is synchronous. */
static struct rdma_ud_param join(struct rdma_cm_id *id, struct sockaddr *group, uint32_t flags)
{
	struct rdma_cm_join_mc_attr_ex attr = {
		RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS, flags, group
	};

	assert_ok(rdma_join_multicast_ex(id, &attr, id));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_MULTICAST_JOIN);
	assert_ptr_equal(id->event->param.ud.private_data, id);
	assert_int_equal(id->event->param.ud.qp_num, 0xffffff);
	assert_int_equal(id->event->param.ud.qkey, query_qp(id->qp).qkey);
	return id->event->param.ud;
}

static struct sockaddr *as_gid(const char *text)
{
	static struct sockaddr_ib gid = { .sib_family = AF_IB };

	assert_int_equal(inet_pton(AF_INET6, text, &gid.sib_addr), 1);
	return (struct sockaddr *)&gid;
}

static void say(struct rdma_cm_id *id, struct rdma_ud_param *group, size_t length)
{
	struct ibv_ah *ah = ibv_create_ah(id->pd, &group->ah_attr);
	struct ibv_mr *mr = new_buffer(id->pd, length);

	assert_non_null(ah);
	assert_ok(rdma_post_ud_send(id, NULL, memcpy(mr->addr, pattern(), length), length, mr,
				    IBV_SEND_SIGNALED, ah, group->qp_num));
	assert_int_equal(next_completion(id->send_cq).status, IBV_WC_SUCCESS);
	assert_ok(ibv_destroy_ah(ah));
}

static const char *post_receive(struct rdma_cm_id *id)
{
	struct ibv_mr *mr = new_buffer(id->pd, GRH + 100);

	assert_ok(rdma_post_recv(id, NULL, mr->addr, mr->length, mr));
	return (char *)mr->addr + GRH;
}

static void hear(struct rdma_cm_id *id, const char *buffer, size_t length)
{
	struct ibv_wc wc = next_completion(id->recv_cq);

	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.byte_len, GRH + length);
	assert_memory_equal(buffer, pattern(), length);
}

static void members_hear_a_sender(enum rdma_port_space space, const char *gid)
{
	struct rdma_cm_id *id = member(NULL, space);
	struct rdma_ud_param group =
		join(id, gid ? as_gid(gid) : address(GROUP, 0), is_server() ? SEND_ONLY : FULL);
	const char *buffer = post_receive(id);
	struct ibv_wc wc;

	peer_barrier();
	if (is_server())
		say(id, &group, 100);
	else
		hear(id, buffer, 100);
	peer_barrier();
	assert_int_equal(ibv_poll_cq(id->recv_cq, 1, &wc), 0);
	destroy(id);
}
PEER_CASE(members_hear_a_sender, udp, 3, RDMA_PS_UDP, NULL);
PEER_CASE(members_hear_a_sender, ipoib, 3, RDMA_PS_IPOIB, NULL);
PEER_CASE(members_hear_a_sender, by_gid, 3, RDMA_PS_UDP, "ff15::9");

PEER_TEST(addresses_map_to_gids_as_on_infiniband, 1)
{
	static const struct {
		enum rdma_port_space space;
		const char *address, *gid;
	} maps[] = {
		{ RDMA_PS_IPOIB, "224.0.0.2", "ff12:401b:ffff::2" },
		{ RDMA_PS_UDP, "239.1.2.3", "ff12:4001:ffff::f01:203" },
		{ RDMA_PS_IPOIB, "ff02::2", "ff12:601b:ffff::2" },
		{ RDMA_PS_UDP, "ff0e:1:2:3:4:5:6:7", "ff12:6001:ffff:3:4:5:6:7" },
		{ RDMA_PS_UDP, "ff15:a01b:1:2::3", "ff15:a01b:1:2::3" },
	};

	for (size_t i = 0; i < sizeof(maps) / sizeof(*maps); i++) {
		struct rdma_cm_id *id = member(NULL, maps[i].space);
		struct ibv_ah_attr mapped = join(id, address(maps[i].address, 0), FULL).ah_attr;
		struct ibv_ah_attr direct = join(id, as_gid(maps[i].gid), FULL).ah_attr;
		char text[INET6_ADDRSTRLEN];

		assert_string_equal(inet_ntop(AF_INET6, &mapped.grh.dgid, text, sizeof(text)),
				    maps[i].gid);
		assert_true(mapped.is_global);
		assert_in_range(mapped.dlid, 0xc000, 0xfffe);
		assert_int_equal(direct.dlid, mapped.dlid);
		assert_memory_equal(&direct.grh.dgid, &mapped.grh.dgid, sizeof(mapped.grh.dgid));
		destroy(id);
	}
}

PEER_TEST(the_wildcard_makes_a_group_that_others_can_join, 1)
{
	struct rdma_cm_id *founder = member(NULL, RDMA_PS_UDP), *other = member(NULL, RDMA_PS_UDP);
	struct rdma_ud_param made = join(founder, address(wildcard(), 0), SEND_ONLY);
	struct rdma_ud_param second = join(founder, as_gid("::"), SEND_ONLY);
	const char *buffer = post_receive(other);
	char text[INET6_ADDRSTRLEN];

	join(other, address(inet_ntop(AF_INET6, &made.ah_attr.grh.dgid, text, sizeof(text)), 0),
	     FULL);
	say(founder, &second, 1);
	say(founder, &made, 2);
	hear(other, buffer, 2);
}

PEER_TEST(a_member_hears_until_it_leaves, 1)
{
	struct rdma_cm_id *id = member(NULL, RDMA_PS_UDP);
	struct rdma_ud_param group = join(id, address(GROUP, 0), FULL);
	const char *buffer = post_receive(id);

	assert_int_equal(ibv_destroy_qp(id->qp), EBUSY);
	assert_ok(rdma_leave_multicast(id, address(GROUP, 0)));
	assert_fails(rdma_leave_multicast(id, address(GROUP, 0)), EADDRNOTAVAIL, "has not joined");
	say(id, &group, 1);
	join(id, address(GROUP, 0), FULL);
	say(id, &group, 2);
	hear(id, buffer, 2);
	destroy(id);
}

PEER_TEST(leaving_withdraws_the_event, 1)
{
	struct rdma_cm_id *id = member(new_channel(), RDMA_PS_UDP);
	struct rdma_cm_event *event;

	assert_ok(rdma_join_multicast(id, address(GROUP, 0), NULL));
	await_event(id->channel);
	assert_ok(rdma_leave_multicast(id, address(GROUP, 0)));
	assert_ok(rdma_join_multicast(id, as_gid("ff15::9"), id));
	event = take_event(id->channel, RDMA_CM_EVENT_MULTICAST_JOIN, 0);
	assert_ptr_equal(event->param.ud.private_data, id);
	assert_ok(rdma_ack_cm_event(event));
	assert_false(has_event(id->channel));
}

PEER_TEST(a_group_resolves_to_the_device_but_has_no_route, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_UDP);

	only_on_soft0("resolves a group by the routing table");
	assert_ok(rdma_resolve_addr(id, NULL, address(GROUP, 0), TIMEOUT_MS));
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_address(rdma_get_local_addr(id), strchr(host, ':') ? "::1" : "127.0.0.1",
		       port_of(id));
	assert_ok(rdma_resolve_route(id, TIMEOUT_MS));
	expect_status(id, RDMA_CM_EVENT_ROUTE_ERROR, -EHOSTUNREACH);
	assert_explained("rdma_join_multicast");
	assert_ok(rdma_join_multicast(id, address(GROUP, 0), NULL));
	expect(id, RDMA_CM_EVENT_MULTICAST_JOIN);
	assert_fails(rdma_bind_addr(new_id(NULL, RDMA_PS_UDP), address(GROUP, 0)), EADDRNOTAVAIL,
		     "not an address of this host");
}

PEER_TEST(a_unicast_gid_is_no_group, 1)
{
	struct rdma_cm_id *id = member(new_channel(), RDMA_PS_UDP);

	assert_ok(rdma_join_multicast(id, as_gid("fe80::9"), NULL));
	expect_status(id, RDMA_CM_EVENT_MULTICAST_ERROR, -EINVAL);
	assert_explained("no group");
}
