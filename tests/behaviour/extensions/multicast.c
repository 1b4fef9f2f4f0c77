/* UD multicast. Rank 0 sends. On InfiniBand, the groups would need a subnet manager's routes. */
#include "multicast.h"

static void require_multicast(void)
{
	if (!device()->attr.max_mcast_grp)
		peer_skip("the device has no multicast");
}

static void require_delivery(void)
{
	require_multicast();
	require_software_device("to deliver to groups that no subnet manager or switch knows");
}

/* Negative for that much less than the MTU, plus 1. */
static void every_attached_qp_gets_one_copy(int bytes)
{
	size_t size = bytes < 0 ? device()->mtu + 1 + bytes : (size_t)bytes;
	struct address group = group_numbered(0);
	struct member *members[2], *outsider;

	require_delivery();
	outsider = equip(new_endpoint(UD()), size);
	attach(outsider, 1);
	for (int i = 0; i < 2; i++) {
		members[i] = equip(new_endpoint(UD()), size);
		attach(members[i], 0);
	}
	expect_ok(ibv_attach_mcast(members[1]->endpoint->qp, &group.gid, GROUP_LID));
	peer_barrier();
	for (uint32_t number = 0; number < 3 && is_requester(); number++)
		say(members[0], number);
	for (int i = 0; i < 2; i++) {
		for (uint32_t number = 0; number < 3; number++) {
			struct ibv_grh grh = hear(members[i], number);

			assert_memory_equal(&grh.dgid, &group.gid, sizeof(grh.dgid));
			assert_memory_equal(&grh.sgid, &device()->gid, sizeof(grh.sgid));
		}
		expect_quiet(members[i]->endpoint);
	}
	expect_empty(outsider->endpoint->recv_cq);
}
PEER_CASE(every_attached_qp_gets_one_copy, empty, 3, 0);
PEER_CASE(every_attached_qp_gets_one_copy, small, 3, 8);
PEER_CASE(every_attached_qp_gets_one_copy, largest, 3, -1);

PEER_TEST(a_sender_need_not_be_attached, 2)
{
	struct member *member;
	uint64_t other;

	require_delivery();
	member = new_member();
	if (!is_requester())
		attach(member, 0);
	other = peer_swap_value(member->endpoint->qp->qp_num);
	if (is_requester()) {
		say(member, 1);
		expect_quiet(member->endpoint);
	} else {
		struct ibv_wc wc = expect_received(member->endpoint, 0, NOTE_BYTES);

		assert_int_equal(wc.src_qp, other);
		assert_int_equal(wc.slid, device()->port.lid);
	}
}

PEER_TEST(a_change_of_members_takes_effect_at_once, 2)
{
	struct member *member;

	require_delivery();
	member = new_member();
	for (uint32_t round = 0; round < 2 * scaled(100); round += 2) {
		struct attachment *attachment;

		if (is_requester()) {
			say(member, round);
			peer_barrier();
			peer_barrier();
			say(member, round + 1);
			peer_barrier();
			peer_barrier();
			continue;
		}
		peer_barrier();
		attachment = attach(member, 0);
		peer_barrier();
		peer_barrier();
		destroy(attachment);
		peer_barrier();
		hear(member, round + 1);
	}
	expect_quiet(member->endpoint);
}

PEER_TEST(one_detach_undoes_any_number_of_attaches, 1)
{
	struct address group = group_numbered(0);
	struct member *leaver, *stayer;

	require_delivery();
	leaver = new_member();
	stayer = new_member();
	attach(stayer, 0);
	expect_ok(ibv_attach_mcast(leaver->endpoint->qp, &group.gid, GROUP_LID));
	destroy(attach(leaver, 0));
	say(leaver, 1);
	hear(stayer, 1);
	expect_quiet(leaver->endpoint);
}

PEER_TEST(a_qp_in_several_groups_can_tell_them_apart, 1)
{
	struct member *member;

	require_delivery();
	member = new_member();
	for (uint16_t number = 0; number < 20; number++)
		attach(member, number);
	for (uint16_t number = 0; number < 20; number++) {
		aim(member, group_numbered(number));
		say(member, number);
		assert_int_equal(hear(member, number).dgid.raw[15], number);
	}
}

PEER_TEST(a_wrong_address_reaches_nobody, 1)
{
	struct address wrong[] = { group_numbered(0), group_numbered(0), group_numbered(0),
				   group_numbered(1) };
	struct ibv_ah_attr local;
	struct member *member;

	require_delivery();
	member = new_member();
	attach(member, 0);
	local = path_to(&wrong[0], false);
	member->endpoint->ah = new_ah(device()->pd, &local);
	say(member, 9);
	wrong[0].lid++;
	wrong[1].lid = device()->port.lid;
	wrong[2].qp_num = member->endpoint->qp->qp_num;
	for (uint32_t i = 0; i < 4; i++) {
		aim(member, wrong[i]);
		say(member, i);
	}
	aim(member, group_numbered(0));
	say(member, 10);
	hear(member, 10);
}

PEER_TEST(a_member_that_cannot_receive_costs_the_others_nothing, 1)
{
	struct ibv_qp_attr other_key = { .qkey = QKEY + 1 };
	struct member *keyed, *good, *cramped, idle = { 0 }, unready = { 0 };

	require_delivery();
	keyed = new_member();
	expect_ok(ibv_modify_qp(keyed->endpoint->qp, &other_key, IBV_QP_QKEY));
	idle.endpoint = new_endpoint(UD());
	bring_up(idle.endpoint, IBV_QPS_RTS);
	unready.endpoint = new_endpoint(UD());
	bring_up(unready.endpoint, IBV_QPS_INIT);
	post_receive(unready.endpoint, 0, whole(new_buffer(KIB)));
	cramped = equip(new_endpoint(UD()), NOTE_BYTES - 1);
	good = new_member();
	attach(keyed, 0);
	attach(&idle, 0);
	attach(&unready, 0);
	attach(cramped, 0);
	attach(good, 0);

	say(good, 1);
	hear(good, 1);
	expect_receive_status(cramped->endpoint, 0, IBV_WC_LOC_LEN_ERR);
	expect_quiet(keyed->endpoint);
	expect_empty(idle.endpoint->recv_cq);
	expect_empty(unready.endpoint->recv_cq);
}

PEER_TEST(an_attachment_outlasts_a_reset, 1)
{
	struct member *member;

	require_delivery();
	member = new_member();
	attach(member, 0);
	move_to(member->endpoint, IBV_QPS_RESET);
	member->endpoint->peer = member->endpoint->self;
	member = equip(member->endpoint, NOTE_BYTES);
	say(member, 1);
	hear(member, 1);
}

PEER_TEST(a_qp_can_block_its_own_messages, 1)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB,
	};
	struct member *blocker, *neighbour;
	struct endpoint *endpoint;

	require_delivery();
	endpoint = new_endpoint(UD());
	attr.send_cq = endpoint->send_cq;
	attr.recv_cq = endpoint->recv_cq;
	attr.cap = endpoint->cap;
	attr.pd = device()->pd;
	endpoint->qp =
		own(expect_created(ibv_create_qp_ex(device()->context, &attr)), qp_destructor);
	endpoint->self.qp_num = endpoint->qp->qp_num;
	blocker = equip(endpoint, NOTE_BYTES);
	neighbour = new_member();
	attach(blocker, 0);
	attach(neighbour, 0);
	say(blocker, 1);
	say(neighbour, 2);
	hear(neighbour, 1);
	hear(neighbour, 2);
	hear(blocker, 2);
}

PEER_TEST(an_attached_qp_cannot_be_destroyed, 1)
{
	struct attachment *attachment;
	struct member *member;

	require_multicast();
	member = new_member();
	attachment = attach(member, 0);
	expect_error(try_destroy(member->endpoint->qp), EBUSY);
	expect_state(member->endpoint, IBV_QPS_RTS);
	destroy(attachment);
	destroy(member->endpoint->qp);
}

PEER_TEST(bad_attachments_are_refused, 1)
{
	const union ibv_gid group = group_numbered(0).gid, other = group_numbered(1).gid;
	struct member *member;
	struct ibv_qp *qp;

	require_multicast();
	member = new_member();
	qp = member->endpoint->qp;
	expect_error(ibv_attach_mcast(new_endpoint(RC())->qp, &group, GROUP_LID), EINVAL);
	expect_error(ibv_attach_mcast(qp, &device()->gid, GROUP_LID), EINVAL);
	expect_error(ibv_detach_mcast(qp, &group, GROUP_LID), EINVAL);
	attach(member, 0);
	expect_error(ibv_detach_mcast(qp, &other, GROUP_LID), EINVAL);
	if (device()->port.link_layer == IBV_LINK_LAYER_ETHERNET)
		return;
	expect_error(ibv_attach_mcast(qp, &group, 0xbfff), EINVAL);
	expect_error(ibv_attach_mcast(qp, &group, 0xffff), EINVAL);
	expect_error(ibv_detach_mcast(qp, &group, GROUP_LID + 1), EINVAL);
}
