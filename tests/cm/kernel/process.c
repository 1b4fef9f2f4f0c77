/* What the kernel's back end costs a process, and what fork does to it. */
#include <unistd.h>

#include "system.h"

PEER_TEST(there_is_no_thread, 2)
{
	struct rdma_cm_id *id = connect_pair();

	exchange(id);
	assert_int_equal(count_entries("/proc/self/task"), 1);
}

PEER_TEST(only_the_device_in_use_is_opened, 1)
{
	int count;

	listen_at(new_channel(), RDMA_PS_TCP, wildcard(), 0);
	assert_int_equal(descriptors_for(UVERBS), 0);
	listen_at(new_channel(), RDMA_PS_TCP, host, 0);
	assert_int_equal(descriptors_for(UVERBS), 1);
	rdma_free_devices(rdma_get_devices(&count));
	assert_true(count > 1);
	assert_int_equal(descriptors_for(UVERBS), count);
}

static void connect_on_the_old_channel(void *channel)
{
	struct rdma_cm_id *listener;

	assert_int_equal(descriptors_for(NODE), 0);
	listener = listen_at(channel, RDMA_PS_TCP, host, 0);
	connect_here(route_to(new_channel(), RDMA_PS_TCP, host, port_of(listener)), listener);
}

PEER_TEST(a_child_gets_files_of_its_own, 1)
{
	struct rdma_cm_id *id = route_to(new_channel(), RDMA_PS_TCP, host, 1);

	assert_int_equal(descriptors_for(NODE), 1);
	peer_join(peer_fork(connect_on_the_old_channel, id->channel));
	assert_false(has_event(id->channel));
}
