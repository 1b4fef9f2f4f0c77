/*
 * RoCE's connection manager: the MAD parser, and the state machine behind it. An input is a series
 * of steps: a byte that chooses one, a byte for its argument, and for a MAD its 256 bytes.
 * A sketch is a message of 4 bytes, which lets the fuzzer find long exchanges quickly.
 */
#include <errno.h>

#include "providers/soft/roce/cm/machine.h"
#include "tests/fuzz/frame/fuzz.h"

#define OWNERS 8
#define SKETCH_BYTES 4

enum step {
	MAD,
	AIMED_MAD,
	SKETCH,
	AIMED_SKETCH,
	CONNECT,
	GO_ON,
	REJECT,
	ABANDON,
	PASS_TIME,
	ICMP,
	QP_FAILS,
	STEPS
};

static struct ibcm machine;
static struct ibcm_connection *owned[OWNERS];
/* Each owner's latest connection, as its peer knows it. This outlasts the connection. */
static struct target {
	struct roce_path path;
	uint32_t own_id, peer_id, own_qp;
} targets[OWNERS];
static uint8_t argument;

static struct roce_path path_to(unsigned host)
{
	return (struct roce_path){ .local.raw = { [15] = 1 }, .remote.raw = { [15] = 1 + host } };
}

static struct ibcm_connection **vacancy(void)
{
	for (unsigned i = 0; i < OWNERS; i++) {
		if (!owned[i])
			return &owned[i];
	}
	return NULL;
}

/* Whatever is sent must read back as it was written. */
static int transmit(struct ibcm *from VB_UNUSED, const struct roce_path *path VB_UNUSED,
		    const struct ibcm_message *message)
{
	uint8_t mad[ROCE_MAD_BYTES], again[ROCE_MAD_BYTES];
	struct ibcm_message read;

	ibcm_encode(message, mad);
	fuzz_check(ibcm_decode(mad, &read) && read.type == message->type);
	ibcm_encode(&read, again);
	fuzz_check(!memcmp(mad, again, sizeof(mad)));
	return argument & 0x80 ? EPERM : 0;
}

static struct ibcm_refusal screen(struct ibcm *own VB_UNUSED, const struct roce_path *path,
				  const struct ibcm_message *request)
{
	uint16_t port;
	bool welcome = ibcm_get_ip_header(request->data, &path->local, &port);

	return (struct ibcm_refusal){ .reason = welcome ? 0 : VB_CM_REJECT_NO_LISTENER };
}

static void admit(struct ibcm_connection *connection, const struct ibcm_message *request VB_UNUSED)
{
	struct ibcm_connection **owner = vacancy();

	connection->owner = owner;
	if (owner)
		*owner = connection;
	else
		ibcm_reject(connection, VB_CM_REJECT_NO_RESOURCES, NULL, 0);
}

static void report(struct ibcm_connection *connection, const struct ibcm_news *news)
{
	struct ibcm_connection **owner = connection->owner;

	fuzz_check(*owner == connection);
	if (news->kind == IBCM_NEWS_REPLY)
		fuzz_check(!connection->datagram && news->message->type == IBCM_REP);
	else if (news->kind != IBCM_NEWS_ESTABLISHED)
		*owner = NULL;
}

static bool has_data(const struct ibcm_connection *connection VB_UNUSED)
{
	return argument & 1;
}

static const struct ibcm_ops ops = { transmit, screen, admit, report, has_data };

/* An aimed one gets the ids of a connection, which the fuzzer would seldom guess. */
static void receive(struct ibcm_message message, const struct target *aim)
{
	struct roce_path path = aim ? aim->path : path_to(argument & 1);

	if (aim) {
		message.receiver_id = aim->own_id;
		message.sender_id = aim->peer_id ?: message.sender_id;
		if (message.type == IBCM_DREQ)
			message.terms.qp_num ^= aim->own_qp;
	}
	ibcm_knows_request(&machine, &path, &message);
	ibcm_receive(&machine, &path, &message);
}

static struct ibcm_message from_sketch(const uint8_t *sketch)
{
	struct ibcm_message message = {
		.type = IBCM_REQ + sketch[0] % (IBCM_SIDR_REP - IBCM_REQ + 1),
		.sender_id = (sketch[1] & 1) << IBCM_SERIAL_BITS | (sketch[1] >> 1 & 7),
		.terms.qp_num = sketch[1] >> 4 & 3,
		.subject = sketch[1] >> 6,
		.reason = sketch[2] & 31,
		.service_timeout = sketch[2] & 31,
		.detail = sketch[3]
	};
	struct roce_path path = path_to(0);

	ibcm_put_ip_header(message.data, &path, 1);
	return message;
}

static void start_connecting(void)
{
	const struct ibcm_message request = { .type = argument & 2 ? IBCM_SIDR_REQ : IBCM_REQ,
					      .terms.qp_num = argument >> 6,
					      .mtu = IBV_MTU_4096 };
	struct ibcm_connection **owner = vacancy();
	struct roce_path path = path_to(argument & 1);

	if (owner)
		fuzz_check(!ibcm_connect(&machine, &path, &request, owner, owner));
}

static void go_on(struct ibcm_connection **owner)
{
	struct ibcm_connection *connection = *owner;

	if (connection->state == IBCM_REQ_RECEIVED) {
		if (connection->datagram)
			*owner = NULL;
		ibcm_accept(connection, &(struct ibcm_message){ .terms.qp_num = argument >> 6 });
	} else if (connection->state == IBCM_REP_RECEIVED || connection->state == IBCM_REP_SENT) {
		ibcm_establish(connection);
	} else if (connection->state == IBCM_ESTABLISHED) {
		ibcm_disconnect(connection);
	}
}

static void take_step(enum step step, const uint8_t *bytes)
{
	struct ibcm_connection **owner = &owned[argument % OWNERS], *connection = *owner;
	const struct target *aim = &targets[argument % OWNERS];
	struct roce_path path = path_to(argument & 1);
	struct ibcm_message message;

	if (step == MAD || step == AIMED_MAD) {
		if (ibcm_decode(bytes, &message))
			receive(message, step == MAD ? NULL : aim);
	} else if (step == SKETCH || step == AIMED_SKETCH) {
		receive(from_sketch(bytes), step == SKETCH ? NULL : aim);
	} else if (step == CONNECT) {
		start_connecting();
	} else if (step == PASS_TIME) {
		machine.now += 100 * VB_MILLISECOND * argument;
		ibcm_run_timers(&machine);
	} else if (step == ICMP) {
		ibcm_probe_neighbours(&machine);
		ibcm_unreachable(&machine, &path.remote,
				 argument & 2 ? ECONNREFUSED : EHOSTUNREACH);
	} else if (step == QP_FAILS) {
		ibcm_qp_failed(&machine, argument >> 6);
	} else if (connection && step == GO_ON) {
		go_on(owner);
	} else if (connection) {
		*owner = NULL;
		if (step == REJECT && connection->state < IBCM_ESTABLISHED)
			ibcm_reject(connection, VB_CM_REJECT_CONSUMER, "no", 2);
		else
			ibcm_abandon(connection);
	}
}

static void check_ownership(void)
{
	struct ibcm_connection *connection;
	unsigned half_open = 0;

	vb_list_for_each(connection, &machine.open, node) {
		half_open += connection->state == IBCM_REQ_RECEIVED ||
			     connection->state == IBCM_REP_SENT;
		fuzz_check(connection->owner || connection->state == IBCM_DREQ_SENT);
	}
	fuzz_check(half_open == machine.half_open);
	for (unsigned i = 0; i < OWNERS; i++)
		fuzz_check(!owned[i] || owned[i]->owner == &owned[i]);
}

static void note_targets(void)
{
	for (unsigned i = 0; i < OWNERS; i++) {
		const struct ibcm_connection *connection = owned[i];

		if (connection)
			targets[i] = (struct target){ connection->path, connection->own_id,
						      connection->peer_id, connection->own_qp };
	}
}

/* Whatever a peer has sent, its silence leaves only what an owner holds with the peer's consent. */
static void check_silence(void)
{
	struct ibcm_connection *connection;

	argument = 0;
	for (unsigned i = 0; i < 2; i++) {
		machine.now += 100 * VB_SECOND;
		ibcm_run_timers(&machine);
	}
	fuzz_check(!machine.half_open && !machine.waiting_count);
	vb_list_for_each(connection, &machine.open, node)
		fuzz_check(connection->state == IBCM_REP_RECEIVED ||
			   connection->state == IBCM_ESTABLISHED);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	memset(owned, 0, sizeof(owned));
	memset(targets, 0, sizeof(targets));
	ibcm_init(&machine, &ops, 1, 0, 0);
	while (size >= 2) {
		enum step step = data[0] % STEPS;
		size_t length = 2;

		if (step <= AIMED_SKETCH)
			length += step <= AIMED_MAD ? ROCE_MAD_BYTES : SKETCH_BYTES;
		if (size < length)
			break;
		argument = data[1];
		take_step(step, data + 2);
		check_ownership();
		note_targets();
		data += length;
		size -= length;
	}
	check_silence();
	ibcm_clear(&machine);
	fuzz_check(!machine.by_own_id.count && !machine.by_peer_qp.count &&
		   !machine.processes.count);
	return 0;
}

static uint8_t *put_mad(uint8_t *at, enum step step, enum ibcm_type type)
{
	struct ibcm_message message = { .type = type,
					.sender_id = 9,
					.terms.qp_num = type != IBCM_DREQ };
	struct roce_path path = path_to(0);

	ibcm_put_ip_header(message.data, &path, 1);
	*at++ = step;
	*at++ = 0;
	ibcm_encode(&message, at);
	return at + ROCE_MAD_BYTES;
}

#define SEED(...) fuzz_seed((uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))
#define TELL(owner, type, id, qp, reason, detail)                                                  \
	AIMED_SKETCH, owner, (type)-IBCM_REQ, (id) << 1 | (qp) << 4, reason, detail
#define CONNECTED(owner, qp) CONNECT, 0, TELL(owner, IBCM_REP, 1 + (owner), qp, 0, 0), GO_ON, owner

/* Refusals that are tried again, a stale reply, and a process that forgets its connections. */
static void seed_exchanges(void)
{
	SEED(CONNECT, 0, TELL(0, IBCM_REJ, 0, 0, IBCM_REJECT_MTU, IBV_MTU_1024 << 4));
	SEED(CONNECT, 0, TELL(0, IBCM_REJ, 0, 0, VB_CM_REJECT_NO_LISTENER, IBCM_DETAIL_BOUND));
	SEED(CONNECTED(0, 1), CONNECTED(1, 1));
	SEED(CONNECTED(0, 1), CONNECTED(1, 2), TELL(0, IBCM_REJ, 0, 0, IBCM_REJECT_UNKNOWN_ID, 0));
}

/* Each message, to each side, before and after that side has agreed. */
void fuzz_seeds(void)
{
	seed_exchanges();
	for (enum ibcm_type type = IBCM_REQ; type <= IBCM_SIDR_REP; type++) {
		for (unsigned variant = 0; variant < 4; variant++) {
			uint8_t input[4 * (2 + ROCE_MAD_BYTES)] = { CONNECT }, *at = input;

			if (variant & 1)
				at = put_mad(at, MAD, IBCM_REQ);
			else
				at = put_mad(at + 2, AIMED_MAD, variant & 2 ? IBCM_REP : IBCM_MRA);
			if (variant & 2) {
				*at = GO_ON;
				at += 2;
			}
			at = put_mad(at, AIMED_MAD, type);
			*at++ = PASS_TIME;
			*at++ = 200;
			fuzz_seed(input, at - input);
		}
	}
}
