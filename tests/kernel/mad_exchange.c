/* mad_exchange DEVICE GID_INDEX ADDRESS: two agents on a real RoCE port talk to each other. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>
#include <infiniband/umad_types.h>

#define CLASS 0x32
#define OUI 0x123456
#define PATIENCE_MS 20000
#define LONG_DATA 1000
#define VENDOR_HEADER offsetof(struct umad_vendor_packet, data)

static const char *device;
static ib_mad_addr_t route = { .hop_limit = 64 };
static int client, server, asker, answerer;
static uint64_t buffer[512];

static int open_ports(void **state)
{
	struct umad_reg_attr serving = { CLASS, 1,
					 0,	{ 1 << UMAD_METHOD_GET | 1 << UMAD_METHOD_SET },
					 OUI,	UMAD_RMPP_VERSION };
	uint32_t agent;

	(void)state;
	client = umad_open_port(device, 1);
	server = umad_open_port(device, UMAD_ANY_PORT);
	assert_true(client >= 0 && server >= 0);
	assert_int_equal(umad_size(), sizeof(ib_user_mad_t));
	asker = umad_register_oui(client, CLASS, UMAD_RMPP_VERSION, (uint8_t[]){ 0x12, 0x34, 0x56 },
				  NULL);
	assert_true(asker >= 0);
	assert_int_equal(umad_register2(server, &serving, &agent), 0);
	answerer = (int)agent;
	return 0;
}

static int close_ports(void **state)
{
	(void)state;
	return umad_unregister(client, asker) || umad_close_port(client) || umad_close_port(server);
}

static struct umad_vendor_packet *compose(uint8_t method, uint32_t transaction)
{
	struct umad_vendor_packet *mad = umad_get_mad(memset(buffer, 0, sizeof(buffer)));

	*mad = (struct umad_vendor_packet){
		.mad_hdr = { UMAD_BASE_VERSION, CLASS, 1, method, .tid = htobe64(transaction) },
		.oui = { 0x12, 0x34, 0x56 },
	};
	umad_set_addr(buffer, 0, 1, 0, (int)UMAD_QKEY);
	umad_set_grh(buffer, &route);
	umad_get_mad_addr(buffer)->gid_index = route.gid_index;
	return mad;
}

static void receive(int port, int agent, int status)
{
	int length = 256;

	memset(buffer, 0, sizeof(buffer));
	assert_int_equal(umad_recv(port, buffer, &length, PATIENCE_MS), agent);
	assert_int_equal(umad_status(buffer), status);
}

static void a_request_gets_its_response(void **state)
{
	struct umad_vendor_packet *mad = compose(UMAD_METHOD_GET, 7);

	(void)state;
	memcpy(mad->data, "question", 9);
	assert_int_equal(umad_send(client, asker, buffer, sizeof(*mad), PATIENCE_MS, 0), 0);
	receive(server, answerer, 0);
	assert_string_equal((char *)mad->data, "question");
	assert_memory_equal(umad_get_mad_addr(buffer)->gid, route.gid, sizeof(route.gid));

	mad->mad_hdr.method = UMAD_METHOD_GET_RESP;
	memcpy(mad->data, "answer", 7);
	umad_get_mad_addr(buffer)->qkey = htobe32(UMAD_QKEY);
	assert_int_equal(umad_send(server, answerer, buffer, sizeof(*mad), 0, 0), 0);
	receive(client, asker, 0);
	assert_string_equal((char *)mad->data, "answer");
	assert_int_equal((uint32_t)be64toh(mad->mad_hdr.tid), 7);
}

static void an_ignored_request_is_sent_again_and_times_out(void **state)
{
	struct umad_vendor_packet *mad = compose(UMAD_METHOD_GET, 8);
	int length = 256;

	(void)state;
	assert_int_equal(umad_send(client, asker, buffer, sizeof(*mad), 50, 1), 0);
	receive(client, asker, ETIMEDOUT);
	assert_int_equal((uint32_t)be64toh(mad->mad_hdr.tid), 8);
	receive(server, answerer, 0);
	receive(server, answerer, 0);
	assert_int_equal(umad_recv(server, buffer, &length, 0), -EAGAIN);
	assert_int_equal(umad_poll(server, 1), -ETIMEDOUT);
}

static void a_long_message_waits_for_a_buffer_that_holds_it(void **state)
{
	uint8_t data[LONG_DATA], *bytes = umad_get_mad(buffer);
	int length = 256;

	(void)state;
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (uint8_t)(i % 251);
	compose(UMAD_METHOD_SET, 9)->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	memcpy(bytes + VENDOR_HEADER, data, sizeof(data));
	assert_int_equal(umad_send(client, asker, buffer, VENDOR_HEADER + LONG_DATA, 0, 0), 0);

	memset(buffer, 0, sizeof(buffer));
	assert_int_equal(umad_recv(server, buffer, &length, PATIENCE_MS), -ENOSPC);
	assert_int_equal(length, VENDOR_HEADER + LONG_DATA);
	assert_int_equal(umad_recv(server, buffer, &length, 0), answerer);
	assert_memory_equal(bytes + VENDOR_HEADER, data, sizeof(data));
}

static void the_kernels_refusals_come_through(void **state)
{
	struct umad_reg_attr attr = { CLASS, 1, 1 << 9, .oui = OUI };
	uint32_t agent;

	(void)state;
	assert_int_equal(umad_register2(client, &attr, &agent), EINVAL);
	assert_int_equal(attr.flags, UMAD_USER_RMPP);
	attr.method_mask[0] = 1 << UMAD_METHOD_GET;
	assert_int_equal(umad_register2(client, &attr, &agent), EINVAL);
	assert_int_equal(umad_register(client, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL), -EPERM);
	assert_int_equal(errno, EPROTONOSUPPORT);
	compose(UMAD_METHOD_GET, 10);
	assert_int_equal(umad_send(client, asker + 1, buffer, 256, 0, 0), -EIO);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_gets_its_response),
		cmocka_unit_test(an_ignored_request_is_sent_again_and_times_out),
		cmocka_unit_test(a_long_message_waits_for_a_buffer_that_holds_it),
		cmocka_unit_test(the_kernels_refusals_come_through),
	};

	if (argc != 4 || inet_pton(AF_INET6, argv[3], route.gid) != 1)
		return 2;
	device = argv[1];
	route.gid_index = (uint8_t)strtoul(argv[2], NULL, 0);
	return cmocka_run_group_tests(tests, open_ports, close_ports);
}
