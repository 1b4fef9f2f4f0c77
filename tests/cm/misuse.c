/* Bad arguments, and calls out of order. */
#include <sys/resource.h>

#include "support.h"

PEER_TEST(null_arguments, 1)
{
	struct rdma_cm_id *id = route_to(new_channel(), RDMA_PS_TCP, host, 1), *other;
	struct rdma_conn_param no_data = { .private_data_len = 1, .qp_num = 7 };
	struct rdma_cm_event *event;

	assert_fails(rdma_create_id(NULL, NULL, NULL, RDMA_PS_TCP), EINVAL, "id is NULL");
	assert_fails(rdma_destroy_id(NULL), EINVAL, "rdma_destroy_id");
	assert_fails(rdma_listen(NULL, 0), EINVAL, "rdma_listen: id is NULL");
	assert_fails(rdma_get_cm_event(NULL, &event), EINVAL, "channel is NULL");
	assert_fails(rdma_get_cm_event(id->channel, NULL), EINVAL, "event is NULL");
	assert_fails(rdma_ack_cm_event(NULL), EINVAL, "rdma_ack_cm_event");
	assert_fails(rdma_bind_addr(id, NULL), EINVAL, "addr is NULL");
	assert_fails(rdma_resolve_addr(id, NULL, NULL, 1), EINVAL, "dst_addr is NULL");
	assert_fails(rdma_create_qp(id, NULL, NULL), EINVAL, "qp_init_attr is NULL");
	assert_fails(rdma_create_qp_ex(id, NULL), EINVAL, "rdma_create_qp_ex");
	assert_fails(rdma_create_srq(id, NULL, NULL), EINVAL, "attr is NULL");
	assert_fails(rdma_create_srq_ex(id, NULL), EINVAL, "rdma_create_srq_ex");
	assert_fails(rdma_init_qp_attr(id, NULL, NULL), EINVAL, "qp_attr is NULL");
	assert_fails(rdma_get_remote_ece(id, NULL), EINVAL, "ece is NULL");
	assert_fails(rdma_connect(id, &no_data), EINVAL, "private_data is NULL");
	assert_fails(rdma_create_ep(&other, NULL, NULL, NULL), EINVAL, "res is NULL");
	assert_fails(rdma_getaddrinfo(host, NULL, NULL, NULL), EINVAL, "res is NULL");
}

PEER_TEST(families_and_port_spaces, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP), *other;
	struct sockaddr_storage strange = { .ss_family = AF_UNIX };

	assert_fails(rdma_create_id(NULL, &other, NULL, 77), EINVAL, "port space is 0x4d");
	assert_fails(rdma_bind_addr(id, (struct sockaddr *)&strange), EINVAL, "family 1");
	assert_fails(rdma_resolve_addr(id, address("0.0.0.0", 0), address("::1", 1), TIMEOUT_MS),
		     EINVAL, "differ in family");
}

PEER_TEST(calls_out_of_order, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);

	assert_fails(rdma_resolve_route(id, TIMEOUT_MS), EINVAL, "ADDR_RESOLVED");
	assert_fails(rdma_accept(id, NULL), EINVAL, "CONNECT_REQUEST");
	assert_fails(rdma_reject(id, NULL, 0), EINVAL, "rdma_reject");
	assert_fails(rdma_establish(id), EINVAL, "CONNECT_RESPONSE");
	assert_fails(rdma_notify(id, IBV_EVENT_COMM_EST), EINVAL, "ESTABLISHED");
	assert_ok(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS));
	assert_fails(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS), EINVAL, "awaits");
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_fails(rdma_connect(id, NULL), EINVAL, "no route");
	assert_fails(rdma_listen(id, 0), EINVAL, "rdma_listen");
	assert_fails(rdma_disconnect(id), EINVAL, "rdma_disconnect");
}

static int set(struct rdma_cm_id *id, int option, int value, size_t size)
{
	uint8_t byte = value;

	return rdma_set_option(id, RDMA_OPTION_ID, option, size == 1 ? (void *)&byte : &value,
			       size);
}

PEER_TEST(options, 1)
{
	struct rdma_cm_id *id = new_id(NULL, RDMA_PS_TCP), *datagram = new_id(NULL, RDMA_PS_UDP);
	struct ibv_path_data path = { 0 };

	assert_fails(set(id, RDMA_OPTION_ID_TOS, 0, sizeof(int)), EINVAL, "optlen is 4");
	assert_fails(set(id, RDMA_OPTION_ID_REUSEADDR, 0, 1), EINVAL, "optlen is 1");
	assert_fails(set(id, RDMA_OPTION_ID_ACK_TIMEOUT, 32, 1), EINVAL, "the most is 31");
	assert_fails(set(datagram, RDMA_OPTION_ID_ACK_TIMEOUT, 1, 1), EINVAL, "datagram");
	assert_fails(set(id, 99, 0, 1), ENOSYS, "no option 99");
	assert_fails(rdma_set_option(id, 9, 0, &path, 1), ENOSYS, "level 9");
	assert_fails(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, NULL, 1), EINVAL,
		     "optval is NULL");

	assert_ok(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS));
	assert_fails(set(id, RDMA_OPTION_ID_AFONLY, 1, sizeof(int)), EINVAL, "AFONLY");
	assert_fails(set(id, RDMA_OPTION_ID_REUSEADDR, 0, sizeof(int)), EINVAL, "clear REUSEADDR");
	assert_ok(set(id, RDMA_OPTION_ID_TOS, 0x68, 1));
	assert_ok(rdma_resolve_route(id, TIMEOUT_MS));
	if (!on_softiwarp())
		assert_int_equal(id->route.path_rec->traffic_class, 0x68);
}

PEER_TEST(given_paths_need_the_kernel, 1)
{
	struct rdma_cm_id *id = new_id(NULL, RDMA_PS_TCP);
	struct ibv_path_data path = { 0 };

	only_without_kernel_devices();
	assert_ok(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS));
	assert_fails(rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &path, sizeof(path)),
		     EOPNOTSUPP, "IB_PATH");
}

PEER_TEST(no_device, 1)
{
	struct rdma_cm_id *id;
	int count = 1;
	char *asked;

	only_without_kernel_devices();
	asked = strdup(getenv("VERBENA_DEVICES") ?: "");
	setenv("VERBENA_DEVICES", "none", 1);
	assert_fails(rdma_create_event_channel() ? 0 : -1, ENODEV, "verbena run");
	assert_fails(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), ENODEV, "rdma_create_id");
	assert_fails(rdma_get_devices(&count) ? 0 : -1, ENODEV, "rdma_get_devices");
	assert_int_equal(count, 0);
	setenv("VERBENA_DEVICES", asked, 1);
	free(asked);
	assert_non_null(listen_at(NULL, RDMA_PS_TCP, host, 0)->verbs);
}

PEER_TEST(no_descriptor_left, 1)
{
	struct rdma_cm_id *listener = listen_at(NULL, RDMA_PS_TCP, host, 0), *id;
	struct rdma_cm_id *caller = route_to(new_channel(), RDMA_PS_TCP, host, port_of(listener));
	struct rlimit normal, none;

	assert_ok(rdma_connect(caller, without_qp()));
	await_event(listener->channel);
	assert_ok(getrlimit(RLIMIT_NOFILE, &normal));
	none = (struct rlimit){ 1, normal.rlim_max };
	assert_ok(setrlimit(RLIMIT_NOFILE, &none));
	assert_fails(rdma_create_event_channel() ? 0 : -1, EMFILE, "no descriptor");
	assert_fails(rdma_get_request(listener, &id), EMFILE, "rdma_get_request");
	assert_ok(setrlimit(RLIMIT_NOFILE, &normal));
	expect_status(caller, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
}
