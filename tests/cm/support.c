#define PEER_HELPER
#include "support.h"

#include <dirent.h>
#include <poll.h>
#include <unistd.h>

#include "tests/behaviour/support/hosts.h"

const char *host, *server_host;

const char *host_of(int rank)
{
	return host_address(rank) ?: host;
}

struct sockaddr *address(const char *numeric, uint16_t port)
{
	static _Thread_local union address recent[8];
	static _Thread_local unsigned made;
	union address *result = &recent[made++ % 8];

	memset(result, 0, sizeof(*result));
	if (inet_pton(AF_INET, numeric, &result->ipv4.sin_addr) == 1)
		result->any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, numeric, &result->ipv6.sin6_addr) == 1)
		result->any.sa_family = AF_INET6;
	else
		peer_fail("%s is not a numeric address", numeric);
	result->ipv4.sin_port = htons(port);
	return &result->any;
}

const char *wildcard(void)
{
	return strchr(host, ':') ? "::" : "0.0.0.0";
}

const char *remote_host(void)
{
	return strchr(host, ':') ? "2001:db8::77" : "203.0.113.77";
}

void assert_address(const struct sockaddr *actual, const char *numeric, uint16_t port)
{
	const struct sockaddr *wanted = address(numeric, port);

	assert_non_null(actual);
	assert_memory_equal(actual, wanted,
			    wanted->sa_family == AF_INET ? sizeof(struct sockaddr_in)
							 : sizeof(struct sockaddr_in6));
}

uint16_t port_of(struct rdma_cm_id *id)
{
	return ntohs(rdma_get_src_port(id));
}

/* Makes no call, so it can be asked at any point of a test. */
bool on_softiwarp(void)
{
	return !strncmp(getenv("VERBENA_DEVICES") ?: "", "iwarp:", strlen("iwarp:"));
}

static bool on_device(const char *stem)
{
	struct rdma_cm_id *id = new_id(NULL, on_softiwarp() ? RDMA_PS_TCP : RDMA_PS_IB);
	bool found;

	assert_ok(rdma_bind_addr(id, address(host, 0)));
	found = !strncmp(ibv_get_device_name(id->verbs->device), stem, strlen(stem));
	destroy(id);
	return found;
}

bool on_soft0(void)
{
	return on_device("soft0");
}

bool on_softroce(void)
{
	return on_device("softroce");
}

bool in_software(void)
{
	return on_device("soft");
}

void only_in_software(const char *difference)
{
	if (!in_software())
		peer_skip("the kernel's connection manager %s", difference);
}

void only_on_soft0(const char *difference)
{
	only_in_software(difference);
	if (!on_soft0())
		peer_skip("a network device's connection manager %s", difference);
}

void only_without_kernel_devices(void)
{
	if (count_entries("/sys/class/infiniband"))
		peer_skip("the kernel has RDMA devices");
}

int count_entries(const char *directory)
{
	DIR *listing = opendir(directory);
	int count = 0;

	if (!listing && errno == ENOENT)
		return 0;
	if (!listing)
		peer_fail("cannot list %s: %m", directory);
	for (struct dirent *entry; (entry = readdir(listing));)
		count += entry->d_name[0] != '.';
	closedir(listing);
	return count;
}

void check_success(int result, const char *call)
{
	if (result)
		peer_fail("%s gave %d (%m): %s", call, result, verbena_last_error());
}

void assert_explained(const char *words)
{
	if (!strstr(verbena_last_error(), words))
		peer_fail("the explanation lacks \"%s\": %s", words, verbena_last_error());
}

void check_failure(int result, int error, const char *words, const char *call)
{
	if (result != -1 || errno != error)
		peer_fail("%s gave %d with errno %d, not -1 with %d: %s", call, result, errno,
			  error, verbena_last_error());
	assert_explained(words);
}

struct rdma_event_channel *new_channel(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	if (!channel)
		peer_fail("no event channel: %s", verbena_last_error());
	return channel;
}

struct rdma_cm_id *new_id(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	assert_ok(rdma_create_id(channel, &id, NULL, space));
	return id;
}

void set_flag(struct rdma_cm_id *id, int option, int value)
{
	assert_ok(rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value)));
}

void destroy(struct rdma_cm_id *id)
{
	if (id->qp)
		rdma_destroy_qp(id);
	assert_ok(rdma_destroy_id(id));
}

static bool readable(struct rdma_event_channel *channel, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

bool has_event(struct rdma_event_channel *channel)
{
	return readable(channel, 0);
}

void await_event(struct rdma_event_channel *channel)
{
	if (!readable(channel, PEER_WAIT_MS))
		peer_fail("no event came");
}

struct rdma_cm_event *next_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event;

	await_event(channel);
	assert_ok(rdma_get_cm_event(channel, &event));
	return event;
}

int reject_status(int reason)
{
	return on_softiwarp() ? -ECONNREFUSED : reason;
}

struct rdma_cm_event *take_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
				 int status)
{
	struct rdma_cm_event *event = next_event(channel);

	if (type == RDMA_CM_EVENT_REJECTED)
		status = reject_status(status);
	/* It comes by the clock, so on a slow machine it could come anywhere. */
	while (event->event == RDMA_CM_EVENT_TIMEWAIT_EXIT && type != event->event) {
		assert_ok(rdma_ack_cm_event(event));
		event = next_event(channel);
	}
	if (event->event != type || event->status != status)
		peer_fail("got %s with status %d, not %s with %d; last explanation: %s",
			  rdma_event_str(event->event), event->status, rdma_event_str(type), status,
			  verbena_last_error());
	return event;
}

void expect_status(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status)
{
	struct rdma_cm_event *event = take_event(id->channel, type, status);

	assert_ptr_equal(event->id, id);
	assert_ok(rdma_ack_cm_event(event));
}

struct rdma_cm_id *take_request(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event = take_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	struct rdma_cm_id *id = event->id;

	assert_ok(rdma_ack_cm_event(event));
	return id;
}

struct rdma_cm_id *listen_at(struct rdma_event_channel *channel, enum rdma_port_space space,
			     const char *numeric, uint16_t port)
{
	struct rdma_cm_id *id = new_id(channel, space);

	assert_ok(rdma_bind_addr(id, address(numeric, port)));
	assert_ok(rdma_listen(id, 0));
	return id;
}

struct rdma_cm_id *route_to(struct rdma_event_channel *channel, enum rdma_port_space space,
			    const char *numeric, uint16_t port)
{
	struct rdma_cm_id *id = new_id(channel, space);

	assert_ok(rdma_resolve_addr(id, NULL, address(numeric, port), TIMEOUT_MS));
	if (channel)
		expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_ok(rdma_resolve_route(id, TIMEOUT_MS));
	if (channel)
		expect(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

struct rdma_cm_id *meet(enum rdma_port_space space)
{
	struct rdma_cm_id *listener;

	if (!is_server())
		return route_to(new_channel(), space, server_host, peer_swap_value(0));
	listener = listen_at(new_channel(), space, host, 0);
	peer_swap_value(port_of(listener));
	return listener;
}

struct ibv_qp_init_attr qp_attr(enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr){ .qp_type = type,
					  .sq_sig_all = 1,
					  .cap = { .max_send_wr = QUEUE_DEPTH,
						   .max_recv_wr = QUEUE_DEPTH,
						   .max_send_sge = 1,
						   .max_recv_sge = 1 } };
}

struct rdma_conn_param *without_qp(void)
{
	static struct rdma_conn_param param;
	static uint8_t made;

	param = (struct rdma_conn_param){ .qp_num = (getpid() << 8 | made++) & 0xffffff };
	if (on_softiwarp()) {
		struct rdma_cm_id *owner = new_id(NULL, RDMA_PS_TCP);

		assert_ok(rdma_bind_addr(owner, address(host, 0)));
		add_qp(owner);
		param.qp_num = owner->qp->qp_num;
	}
	return &param;
}

void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = qp_attr(id->qp_type);

	assert_ok(rdma_create_qp(id, NULL, &attr));
}

struct rdma_cm_id *connect_pair(void)
{
	struct rdma_cm_id *first = meet(RDMA_PS_TCP);
	struct rdma_cm_id *id = is_server() ? take_request(first->channel) : first;

	add_qp(id);
	assert_ok(is_server() ? rdma_accept(id, NULL) : rdma_connect(id, NULL));
	expect(id, RDMA_CM_EVENT_ESTABLISHED);
	if (is_server())
		destroy(first);
	return id;
}

struct rdma_cm_id *connect_here(struct rdma_cm_id *active, struct rdma_cm_id *listener)
{
	struct rdma_cm_id *passive;

	add_qp(active);
	assert_ok(rdma_connect(active, NULL));
	passive = take_request(listener->channel);
	assert_ok(rdma_migrate_id(passive, new_channel()));
	add_qp(passive);
	assert_ok(rdma_accept(passive, NULL));
	expect(active, RDMA_CM_EVENT_ESTABLISHED);
	expect(passive, RDMA_CM_EVENT_ESTABLISHED);
	return passive;
}

void expect_departure(struct rdma_cm_id *id)
{
	struct rdma_cm_event *event;

	if (!on_softiwarp()) {
		expect(id, RDMA_CM_EVENT_DISCONNECTED);
		return;
	}
	event = next_event(id->channel);
	assert_ptr_equal(event->id, id);
	assert_int_equal(event->event, RDMA_CM_EVENT_DISCONNECTED);
	assert_true(!event->status || event->status == -ECONNRESET);
	assert_ok(rdma_ack_cm_event(event));
}

int withdrawn_error(void)
{
	return on_softiwarp() ? ECONNRESET : EINVAL;
}

void accept_in_vain(struct rdma_cm_id *request)
{
	struct rdma_cm_event *event;

	if (rdma_accept(request, NULL)) {
		assert_int_equal(errno, withdrawn_error());
		assert_explained("withdrawn");
		assert_false(has_event(request->channel));
	} else if (on_softiwarp()) {
		/* iWARP's server does not wait for a confirmation. */
		expect(request, RDMA_CM_EVENT_ESTABLISHED);
		expect_departure(request);
	} else {
		event = next_event(request->channel);
		assert_int_equal(event->event, RDMA_CM_EVENT_REJECTED);
		assert_ok(rdma_ack_cm_event(event));
	}
	assert_int_equal(query_qp(request->qp).qp_state, IBV_QPS_ERR);
	destroy(request);
}

struct ibv_qp_attr query_qp(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_ok(ibv_query_qp(qp, &attr,
			       IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY | IBV_QP_DEST_QPN |
				       IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				       IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC,
			       &init));
	return attr;
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	peer_await((count = ibv_poll_cq(cq, 1, &wc)));
	assert_int_equal(count, 1);
	return wc;
}

struct ibv_mr *new_buffer(struct ibv_pd *pd, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, calloc(1, size), size,
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
					       IBV_ACCESS_REMOTE_READ);

	if (!mr)
		peer_fail("no memory region: %s", verbena_last_error());
	return mr;
}

void exchange(struct rdma_cm_id *id)
{
	struct ibv_mr *mr = new_buffer(id->pd, 2 * sizeof(uint32_t));
	uint32_t *words = mr->addr;

	words[0] = id->qp->qp_num;
	assert_ok(rdma_post_recv(id, NULL, &words[1], sizeof(words[1]), mr));
	peer_swap_value(0);
	assert_ok(rdma_post_send(id, NULL, &words[0], sizeof(words[0]), mr, IBV_SEND_SIGNALED));
	assert_int_equal(next_completion(id->qp->send_cq).status, IBV_WC_SUCCESS);
	assert_int_equal(next_completion(id->qp->recv_cq).status, IBV_WC_SUCCESS);
	assert_int_equal(words[1], peer_swap_value(words[0]));
	assert_ok(rdma_dereg_mr(mr));
	free(words);
}

const uint8_t *pattern(void)
{
	static _Thread_local uint8_t bytes[UINT8_MAX];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = UINT8_MAX - i;
	return bytes;
}

void assert_private_data(const struct rdma_cm_event *event, size_t length, size_t size)
{
	uint8_t wanted[UINT8_MAX] = { 0 };

	if (on_softiwarp())
		size = length;
	memcpy(wanted, pattern(), length);
	assert_int_equal(event->param.conn.private_data_len, size);
	assert_memory_equal(event->param.conn.private_data, wanted, size);
}
