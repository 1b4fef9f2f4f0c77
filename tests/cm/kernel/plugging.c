/* A device that comes, goes and changes. Each test finds it plugged in, and leaves it so. */
#include "system.h"

#define PLUG "rdma link add $DEVICE type $KIND netdev $INTERFACE"
#define UNPLUG "rdma link delete $DEVICE"

static bool is_listed(void)
{
	struct ibv_context **list = rdma_get_devices(NULL);
	bool listed = false;

	for (int i = 0; list[i]; i++)
		listed |= !strcmp(ibv_get_device_name(list[i]->device), setting("DEVICE"));
	rdma_free_devices(list);
	return listed;
}

static bool resolves(struct rdma_cm_id *id, uint16_t port)
{
	return !rdma_resolve_addr(id, NULL, address(host, port), TIMEOUT_MS);
}

/* A device gets its addresses a little after it appears. */
static struct rdma_cm_id *plug_and_call(struct rdma_cm_id *listener)
{
	struct rdma_cm_id *active = new_id(NULL, RDMA_PS_TCP);

	administer(PLUG);
	peer_await(resolves(active, port_of(listener)));
	assert_ok(rdma_resolve_route(active, TIMEOUT_MS));
	assert_ok(rdma_migrate_id(active, new_channel()));
	assert_string_equal(device_of(active), setting("DEVICE"));
	return active;
}

/* The peer's removal may come first, and show as a disconnection. */
static void expect_removal(struct rdma_cm_id *id)
{
	enum rdma_cm_event_type type;

	do {
		struct rdma_cm_event *event = next_event(id->channel);

		type = event->event;
		assert_ok(rdma_ack_cm_event(event));
	} while (type == RDMA_CM_EVENT_DISCONNECTED || type == RDMA_CM_EVENT_TIMEWAIT_EXIT);
	assert_int_equal(type, RDMA_CM_EVENT_DEVICE_REMOVAL);
	assert_explained("has been removed");
}

PEER_TEST(it_comes_is_used_goes_and_comes_back, 1)
{
	struct rdma_cm_id *listener, *ids[2];
	int others;
	pid_t removal;

	administer(UNPLUG);
	listener = listen_at(new_channel(), RDMA_PS_TCP, wildcard(), 0);
	assert_false(is_listed());
	others = descriptors_for(UVERBS);
	ids[0] = plug_and_call(listener);
	ids[1] = connect_here(ids[0], listener);
	assert_true(is_listed());

	removal = start_administering(UNPLUG);
	for (int i = 0; i < 2; i++) {
		expect_removal(ids[i]);
		assert_fails(rdma_listen(ids[i], 0), EINVAL, "lost its device");
		assert_ok(rdma_disconnect(ids[i]));
	}
	assert_false(is_listed());
	assert_int_equal(descriptors_for(UVERBS), others + 1);
	for (int i = 0; i < 2; i++)
		destroy(ids[i]);
	assert_false(is_listed());
	assert_int_equal(descriptors_for(UVERBS), others);
	/* The kernel cannot take these devices from a process, so it has waited until now. */
	peer_join(removal);

	connect_here(plug_and_call(listener), listener);
}

PEER_TEST(its_bond_fails_over, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);

	assert_ok(rdma_bind_addr(id, address(host, 0)));
	administer("ip link set $INTERFACE type bond active_slave second");
	expect(id, RDMA_CM_EVENT_ADDR_CHANGE);
	assert_explained("bond");
}
