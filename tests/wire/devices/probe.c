/* device_probe SCENARIO [ARGUMENT...] */
#include "tests/wire/devices/probe.h"

#include <arpa/inet.h>
#include <unistd.h>

#ifdef __SANITIZE_THREAD__
/* A forked child starts a helper of its own. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
	return "atexit_sleep_ms=0:die_after_fork=0";
}
#endif

void fail_as_cancelled(void *unused __attribute__((unused)))
{
	puts("the thread was cancelled inside a post");
	_exit(1);
}

void side_open(struct side *side, const char *device)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	CHECK(list);
	side->context = NULL;
	for (int i = 0; list[i]; i++) {
		if (!strcmp(list[i]->name, device))
			side->context = ibv_open_device(list[i]);
	}
	ibv_free_device_list(list);
	CHECK(side->context);
	CHECK((side->pd = ibv_alloc_pd(side->context)));
	CHECK((side->cq = ibv_create_cq(side->context, 16, NULL, NULL, 0)));
	CHECK((side->mr = ibv_reg_mr(side->pd, side->buffer, sizeof(side->buffer),
				     IBV_ACCESS_LOCAL_WRITE)));
}

struct ibv_qp *side_qp(const struct side *side, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = side->cq,
		.recv_cq = side->cq,
		.cap = { 4, 4, 1, 1, 0 },
		.qp_type = type,
		.sq_sig_all = 1,
	};

	return ibv_create_qp(side->pd, &attr);
}

struct ibv_ah_attr side_address(const struct side *side, uint8_t gid_index)
{
	struct ibv_ah_attr address = { .is_global = 1, .port_num = 1 };
	struct ibv_port_attr port;

	CHECK(!ibv_query_port(side->context, 1, &port));
	CHECK(!ibv_query_gid(side->context, 1, gid_index, &address.grh.dgid));
	address.dlid = port.lid;
	address.grh.sgid_index = gid_index;
	address.grh.hop_limit = 64;
	return address;
}

int loop_to_rtr(struct ibv_qp *qp, struct ibv_ah_attr address, enum ibv_mtu mtu)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RESET,
		.port_num = 1,
		.path_mtu = mtu,
		.dest_qp_num = qp->qp_num,
		.ah_attr = address,
	};

	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_INIT;
	CHECK(!ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	return ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				     IBV_QP_MIN_RNR_TIMER);
}

static void print_port(struct ibv_context *context, const char *occasion)
{
	struct ibv_gid_entry entries[64];
	struct ibv_port_attr port;
	ssize_t count = ibv_query_gid_table(context, entries, 64, 0);
	char text[INET6_ADDRSTRLEN];

	CHECK(count > 0 && !ibv_query_port(context, 1, &port));
	printf("%s: %s mtu %u", occasion, port.state == IBV_PORT_ACTIVE ? "up" : "down",
	       128U << port.active_mtu);
	for (int i = 0; i < count; i++)
		printf(" %u=%s", entries[i].gid_index,
		       inet_ntop(AF_INET6, &entries[i].gid, text, sizeof(text)));
	putchar('\n');
}

static const char *event_name(enum ibv_event_type type)
{
	if (type == IBV_EVENT_GID_CHANGE)
		return "GID_CHANGE";
	CHECK(type == IBV_EVENT_PORT_ERR || type == IBV_EVENT_PORT_ACTIVE);
	return type == IBV_EVENT_PORT_ERR ? "PORT_ERR" : "PORT_ACTIVE";
}

/* DEVICE [forked]: prints the port at first and at each event, until it is killed. */
static void watch(char **arguments)
{
	static struct side side;
	const char *who = "";
	struct ibv_async_event event;
	char occasion[32];

	side_open(&side, arguments[0]);
	if (arguments[1])
		who = fork() ? "parent " : "child ";
	snprintf(occasion, sizeof(occasion), "%sready", who);
	for (;;) {
		print_port(side.context, occasion);
		CHECK(!ibv_get_async_event(side.context, &event) && event.element.port_num == 1);
		ibv_ack_async_event(&event);
		snprintf(occasion, sizeof(occasion), "%s%s", who, event_name(event.event_type));
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char **arguments);
	} scenarios[] = {
		{ "watch", watch },
		{ "roce", roce_rules },
		{ "iwarp", iwarp_rules },
		{ "down", port_down },
		{ "keys", keys },
		{ "mix", mix },
		{ "count", count_and_wait },
		{ "echo", echo },
		{ "ask", ask },
		{ "part", part },
		{ "rest", rest },
		{ "unplug", unplug },
	};

	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run(argv + 2);
			puts("passed");
			return 0;
		}
	}
	return 2;
}
