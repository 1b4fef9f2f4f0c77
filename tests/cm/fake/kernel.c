/* The fake's connection manager. It has one open file at a time, and no peer. */
#define PEER_HELPER
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fake.h"

#define MOST 16
#define AT(response) ((void *)(uintptr_t)(response))

struct fake_id {
	uint64_t uid;
	struct sockaddr_storage source, destination;
	bool has_device;
	unsigned paths;
};

struct fake_kernel fake_kernel;

static struct fake_id ids[MOST];
static struct rdma_ucm_event_resp events[MOST];
static unsigned id_count, queued, taken;
static uint64_t group_uid;
static int node = -1;

int open(const char *path, int flags, ...)
{
	if (strcmp(path, "/dev/infiniband/rdma_cm"))
		return syscall(SYS_openat, AT_FDCWD, path, flags, 0600);
	node = eventfd(0, EFD_SEMAPHORE | (flags & (O_NONBLOCK | O_CLOEXEC)));
	return node;
}

static void queue(struct rdma_ucm_event_resp event)
{
	uint64_t one = 1;

	events[queued++ % MOST] = event;
	assert_int_equal(syscall(SYS_write, node, &one, sizeof(one)), sizeof(one));
}

static void answer(uint32_t id, struct rdma_ucm_event_resp event)
{
	event = fake_kernel.answer.event ? fake_kernel.answer : event;
	event.uid = ids[id].uid;
	event.id = id;
	queue(event);
}

void fake_event(struct rdma_ucm_event_resp event)
{
	event.id = id_count - 1;
	event.uid = ids[event.id].uid;
	if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		ids[id_count] =
			(struct fake_id){ 0, ids[event.id].source, ids[event.id].source, true, 2 };
		event.id = id_count++;
	}
	queue(event);
}

void fake_group_event(enum rdma_cm_event_type type, int status)
{
	queue((struct rdma_ucm_event_resp){
		.uid = group_uid,
		.event = type,
		.status = status,
		.param.ud = { .qp_num = 0xffffff, .qkey = FAKE_QKEY, .ah_attr.dlid = FAKE_MLID } });
}

/* An old kernel writes only as much as it knows. */
static int respond(uint64_t to, size_t room, const void *response, size_t size, size_t old_size)
{
	if (room < old_size)
		return ENOSPC;
	size = fake_kernel.old ? old_size : size;
	memcpy(AT(to), response, size < room ? size : room);
	return 0;
}

static int get_event(const struct rdma_ucm_get_event *request, size_t room)
{
	uint64_t token;

	if (read(node, &token, sizeof(token)) < 0)
		return errno;
	return respond(request->response, room, &events[taken++ % MOST], sizeof(events[0]),
		       offsetof(struct rdma_ucm_event_resp, reserved));
}

static int query_route(const struct rdma_ucm_query *request, size_t room)
{
	const struct fake_id *id = &ids[request->id];
	struct rdma_ucm_query_route_resp response = { .num_paths = id->paths };

	memcpy(&response.src_addr, &id->source, sizeof(response.src_addr));
	memcpy(&response.dst_addr, &id->destination, sizeof(response.dst_addr));
	if (id->has_device) {
		response.node_guid = FAKE_GUID(fake_kernel.device);
		response.ibdev_index = fake_kernel.device;
		response.port_num = FAKE_PORT;
	}
	for (unsigned i = 0; i < 2; i++)
		response.ib_route[i] = (struct ib_user_path_rec){ .dgid = { 0xfe, 0x80, [15] = 2 },
								  .sgid = { 0xfe, 0x80, [15] = 1 },
								  .dlid = htons(FAKE_DLID + i),
								  .pkey = htons(FAKE_PKEY),
								  .sl = 3,
								  .mtu = IBV_MTU_4096 };
	return respond(request->response, room, &response, sizeof(response),
		       offsetof(struct rdma_ucm_query_route_resp, ibdev_index));
}

static int query_addresses(const struct rdma_ucm_query *request, size_t room)
{
	struct rdma_ucm_query_addr_resp response = { 0 };

	assert_int_equal(request->option, RDMA_USER_CM_QUERY_ADDR);
	memcpy(&response.src_addr, &ids[request->id].source, sizeof(response.src_addr));
	memcpy(&response.dst_addr, &ids[request->id].destination, sizeof(response.dst_addr));
	return respond(request->response, room, &response, sizeof(response),
		       offsetof(struct rdma_ucm_query_addr_resp, ibdev_index));
}

static int give_qp_attr(const struct rdma_ucm_init_qp_attr *request, size_t room)
{
	struct ib_uverbs_qp_attr response = { .qp_attr_mask = IBV_QP_STATE | IBV_QP_PORT,
					      .port_num = FAKE_PORT,
					      .pkey_index = 5,
					      .qkey = FAKE_QKEY };

	if (request->qp_state == IBV_QPS_RTR) {
		response.qp_attr_mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_DEST_QPN;
		response.ah_attr.dlid = FAKE_DLID;
		response.dest_qp_num = FAKE_PEER_QP;
	}
	return respond(request->response, room, &response, sizeof(response), sizeof(response));
}

static int bind_id(uint32_t id, const void *address, size_t size)
{
	memcpy(&ids[id].source, address, size);
	ids[id].has_device = true;
	return 0;
}

static int resolve(uint32_t id, const void *destination, size_t size)
{
	memcpy(&ids[id].destination, destination, size);
	if (!ids[id].has_device)
		bind_id(id, destination, size);
	queue((struct rdma_ucm_event_resp){ ids[id].uid, .event = RDMA_CM_EVENT_ADDR_RESOLVED });
	return 0;
}

static int find_route(uint32_t id)
{
	ids[id].paths = 1;
	answer(id, (struct rdma_ucm_event_resp){ .event = RDMA_CM_EVENT_ROUTE_RESOLVED });
	return 0;
}

static int join(uint64_t response, uint64_t uid)
{
	*(uint32_t *)AT(response) = 77;
	group_uid = uid;
	fake_group_event(RDMA_CM_EVENT_MULTICAST_JOIN, 0);
	return 0;
}

static int execute(uint32_t command, const struct fake_request *request, size_t room)
{
	switch (command) {
	case RDMA_USER_CM_CMD_CREATE_ID:
		assert_true(id_count < MOST);
		ids[id_count].uid = request->create.uid;
		*(uint32_t *)AT(request->create.response) = id_count++;
		return 0;
	case RDMA_USER_CM_CMD_GET_EVENT:
		return get_event(&request->get_event, room);
	case RDMA_USER_CM_CMD_QUERY_ROUTE:
		return query_route(&request->query, room);
	case RDMA_USER_CM_CMD_QUERY:
		return query_addresses(&request->query, room);
	case RDMA_USER_CM_CMD_INIT_QP_ATTR:
		return give_qp_attr(&request->qp_attr, room);
	case RDMA_USER_CM_CMD_BIND_IP:
		return bind_id(request->bind_ip.id, &request->bind_ip.addr,
			       sizeof(struct sockaddr_in6));
	case RDMA_USER_CM_CMD_BIND:
		return bind_id(request->bind.id, &request->bind.addr, request->bind.addr_size);
	case RDMA_USER_CM_CMD_RESOLVE_IP:
		return resolve(request->resolve_ip.id, &request->resolve_ip.dst_addr,
			       sizeof(struct sockaddr_in6));
	case RDMA_USER_CM_CMD_RESOLVE_ADDR:
		return resolve(request->resolve.id, &request->resolve.dst_addr,
			       request->resolve.dst_size);
	case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
		return find_route(request->route.id);
	case RDMA_USER_CM_CMD_SET_OPTION:
		assert_true(request->option.optlen <= sizeof(fake_kernel.option_value));
		memcpy(fake_kernel.option_value, AT(request->option.optval),
		       request->option.optlen);
		return request->option.level == RDMA_OPTION_IB ? find_route(request->option.id) : 0;
	case RDMA_USER_CM_CMD_CONNECT:
		answer(request->connect.id,
		       (struct rdma_ucm_event_resp){ .event = RDMA_CM_EVENT_CONNECT_RESPONSE,
						     .ece = { FAKE_VENDOR, 0x35 } });
		return 0;
	case RDMA_USER_CM_CMD_ACCEPT:
		if (request->accept.conn_param.valid) {
			ids[request->accept.id].uid = request->accept.uid;
			answer(request->accept.id,
			       (struct rdma_ucm_event_resp){ .event = RDMA_CM_EVENT_ESTABLISHED });
		}
		return 0;
	case RDMA_USER_CM_CMD_JOIN_IP_MCAST:
		return join(request->join_ip.response, request->join_ip.uid);
	case RDMA_USER_CM_CMD_JOIN_MCAST:
		return join(request->join.response, request->join.uid);
	default:
		return 0;
	}
}

ssize_t write(int fd, const void *data, size_t size)
{
	const struct rdma_ucm_cmd_hdr *header = data;
	struct fake_request *request;

	if (fd != node)
		return syscall(SYS_write, fd, data, size);
	assert_int_equal(size, sizeof(*header) + header->in);
	assert_true(header->cmd <= RDMA_USER_CM_CMD_JOIN_MCAST);
	request = &fake_kernel.last[header->cmd];
	request->count++;
	memcpy(request->bytes, header + 1, header->in);
	if (fake_kernel.old && header->cmd >= RDMA_USER_CM_CMD_QUERY)
		errno = EINVAL;
	else
		errno = execute(header->cmd, request, header->out);
	return errno ? -1 : (ssize_t)size;
}
