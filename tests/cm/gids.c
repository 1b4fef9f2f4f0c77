/* AF_IB addresses on soft0. fake/infiniband.c has the kernel's. */
#include <endian.h>
#include <infiniband/ib.h>

#include "support.h"

#define PORT 7471

static const char *own_gid(void)
{
	static char text[INET6_ADDRSTRLEN];
	struct rdma_cm_id *id = new_id(NULL, RDMA_PS_TCP);

	only_on_soft0("has AF_IB only on InfiniBand");
	assert_ok(rdma_bind_addr(id, address(host, 0)));
	inet_ntop(AF_INET6, &id->route.addr.addr.ibaddr.sgid, text, sizeof(text));
	destroy(id);
	return text;
}

/* It lives until four more are made. */
static struct sockaddr_ib *service(const char *gid, enum rdma_port_space space, uint16_t port)
{
	static struct sockaddr_ib recent[4];
	static unsigned made;
	struct sockaddr_ib *result = &recent[made++ % 4];

	*result = (struct sockaddr_ib){ .sib_family = AF_IB,
					.sib_pkey = 0xffff,
					.sib_sid = htobe64((uint64_t)space << 16 | port),
					.sib_sid_mask = UINT64_MAX };
	assert_int_equal(inet_pton(AF_INET6, gid, &result->sib_addr), 1);
	return result;
}

static int bind_to(struct rdma_cm_id *id, struct sockaddr_ib *place)
{
	return rdma_bind_addr(id, (struct sockaddr *)place);
}

static struct rdma_cm_id *listen_on(struct sockaddr_ib *place, enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(new_channel(), space);

	assert_ok(bind_to(id, place));
	assert_ok(rdma_listen(id, 0));
	return id;
}

static struct rdma_cm_id *aim_at(struct sockaddr_ib *place, enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(new_channel(), space);

	assert_ok(rdma_resolve_addr(id, NULL, (struct sockaddr *)place, TIMEOUT_MS));
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_ok(rdma_resolve_route(id, TIMEOUT_MS));
	expect(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

#define assert_service(shown, wanted) assert_memory_equal(shown, wanted, sizeof(struct sockaddr_ib))

/* NULL stands for the port's GID. */
static void connecting(enum rdma_port_space space, const char *bound, const char *called)
{
	struct rdma_conn_param param = { .private_data = pattern(), .private_data_len = 93 };
	const char *gid = own_gid();
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	if (is_server()) {
		struct rdma_cm_id *listener = listen_on(service(bound ?: gid, space, 0), space);
		struct sockaddr_ib *client = service(gid, 0, 0);

		assert_service(rdma_get_local_addr(listener),
			       service(bound ?: gid, space, port_of(listener)));
		peer_swap_value(port_of(listener));
		event = take_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
		id = event->id;
		assert_private_data(event, 92, 92);
		assert_service(rdma_get_local_addr(id), service(gid, space, port_of(listener)));
		client->sib_sid_mask = 0;
		assert_service(rdma_get_peer_addr(id), client);
		add_qp(id);
		param.private_data_len = 196;
		assert_ok(rdma_accept(id, &param));
		assert_ok(rdma_ack_cm_event(event));
		expect(id, RDMA_CM_EVENT_ESTABLISHED);
	} else {
		uint16_t port = peer_swap_value(0);

		id = aim_at(service(called ?: gid, space, port), space);
		assert_int_equal(ntohs(rdma_get_dst_port(id)), port);
		assert_in_range(port_of(id), 32768, 60999);
		assert_service(rdma_get_local_addr(id), service(called ?: gid, space, port_of(id)));
		add_qp(id);
		assert_fails(rdma_connect(id, &param), EINVAL, "at most 92");
		param.private_data_len = 92;
		assert_ok(rdma_connect(id, &param));
		event = take_event(id->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
		assert_private_data(event, 196, 196);
		assert_ok(rdma_ack_cm_event(event));
	}
	exchange(id);
}
PEER_CASE(connecting, to_a_gid, 2, RDMA_PS_IB, NULL, NULL);
PEER_CASE(connecting, to_the_wildcard, 2, RDMA_PS_TCP, "::", NULL);
PEER_CASE(connecting, through_loopback, 2, RDMA_PS_IB, NULL, "::1");
PEER_CASE(connecting, to_loopback, 2, RDMA_PS_IB, "::1", NULL);

static void looking_up(enum rdma_port_space space)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_FAMILY | (is_server() ? RAI_PASSIVE : 0),
				       .ai_family = AF_IB,
				       .ai_qp_type = IBV_QPT_UD,
				       .ai_port_space = space };
	struct rdma_conn_param param = { .private_data = pattern(), .private_data_len = 217 };
	struct ibv_qp_init_attr attr = qp_attr(IBV_QPT_UD);
	struct rdma_addrinfo *info;
	struct rdma_cm_id *id;

	assert_ok(rdma_getaddrinfo(own_gid(), "7471", &hints, &info));
	assert_ok(rdma_create_ep(&id, info, NULL, &attr));
	rdma_freeaddrinfo(info);
	if (is_server()) {
		assert_ok(rdma_listen(id, 0));
		peer_barrier();
		assert_ok(rdma_get_request(id, &id));
		assert_private_data(id->event, 216, 216);
		assert_ok(rdma_accept(id, NULL));
		peer_swap_value(id->qp->qp_num);
		return;
	}
	peer_barrier();
	assert_fails(rdma_connect(id, &param), EINVAL, "at most 216");
	param.private_data_len = 216;
	assert_ok(rdma_connect(id, &param));
	assert_int_equal(id->event->param.ud.qp_num, peer_swap_value(0));
	assert_int_equal(id->event->param.ud.qkey, RDMA_UDP_QKEY);
}
PEER_CASE(looking_up, udp, 2, RDMA_PS_UDP);
PEER_CASE(looking_up, ib, 2, RDMA_PS_IB);

PEER_TEST(the_service_id_chooses_the_port_space, 1)
{
	const char *gid = own_gid();
	struct rdma_cm_id *listener = listen_on(service(gid, RDMA_PS_TCP, PORT), RDMA_PS_IB);
	struct rdma_cm_id *id = new_id(NULL, RDMA_PS_IB);
	struct sockaddr_ib *open = service(gid, RDMA_PS_UDP, PORT);

	assert_fails(bind_to(new_id(NULL, RDMA_PS_TCP), service("::1", RDMA_PS_TCP, PORT)),
		     EADDRINUSE, "7471");
	assert_fails(rdma_bind_addr(new_id(NULL, RDMA_PS_TCP), address("::", PORT)), EADDRINUSE,
		     "7471");
	assert_fails(bind_to(new_id(NULL, RDMA_PS_TCP), open), EPROTONOSUPPORT, "0x1111d2f");
	assert_fails(bind_to(new_id(NULL, RDMA_PS_IPOIB), open), EPROTONOSUPPORT, "IPOIB");
	/* What the mask leaves open is chosen. */
	open->sib_sid_mask = htobe64(RDMA_IB_IP_PORT_MASK);
	assert_ok(bind_to(id, open));
	assert_service(rdma_get_local_addr(id), service(gid, RDMA_PS_IB, PORT));
	id = new_id(NULL, RDMA_PS_UDP);
	open->sib_sid_mask = htobe64(RDMA_IB_IP_PS_MASK);
	assert_ok(bind_to(id, open));
	assert_in_range(port_of(id), 32768, 60999);

	assert_ok(rdma_connect(aim_at(service(gid, RDMA_PS_TCP, PORT), RDMA_PS_IB), without_qp()));
	assert_int_equal(port_of(take_request(listener->channel)), PORT);
}

static void expect_no_listener(struct rdma_cm_id *id, const char *words)
{
	assert_ok(rdma_connect(id, without_qp()));
	expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_NO_LISTENER);
	assert_explained(words);
}

PEER_TEST(only_the_same_service_and_family_answers, 1)
{
	const char *gid = own_gid();
	struct rdma_cm_id *by_ip = listen_at(new_channel(), RDMA_PS_TCP, "::", 0);

	listen_on(service("::", RDMA_PS_TCP, PORT), RDMA_PS_TCP);
	expect_no_listener(aim_at(service(gid, RDMA_PS_IB, PORT), RDMA_PS_IB), "nobody");
	expect_no_listener(aim_at(service(gid, 0x1234, PORT), RDMA_PS_TCP), "sib_sid");
	expect_no_listener(aim_at(service(gid, RDMA_PS_TCP, port_of(by_ip)), RDMA_PS_TCP),
			   "nobody");
	expect_no_listener(route_to(new_channel(), RDMA_PS_TCP, host, PORT), "nobody");
}

PEER_TEST(another_gid_or_partition_is_out_of_reach, 1)
{
	const char *gid = own_gid();
	struct sockaddr_ib *places[] = { service("fe80::7", RDMA_PS_IB, PORT),
					 service(gid, RDMA_PS_IB, PORT) };

	only_without_kernel_devices();
	assert_fails(bind_to(new_id(NULL, RDMA_PS_IB), places[0]), EADDRNOTAVAIL, gid);
	places[1]->sib_pkey = htons(0x8001);
	for (int i = 0; i < 2; i++) {
		struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_IB);

		assert_ok(rdma_resolve_addr(id, NULL, (struct sockaddr *)places[i], TIMEOUT_MS));
		expect_status(id, RDMA_CM_EVENT_ADDR_ERROR, -EHOSTUNREACH);
		assert_explained(i ? "0x8001" : gid);
	}
}
