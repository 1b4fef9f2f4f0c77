/*
 * Two connection managers in virtual time, on a seeded network that loses, duplicates and reorders.
 * Each pair of `ends` is one attempt, whose number travels in the private data.
 */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "common/random.h"
#include "providers/soft/roce/cm/machine.h"

#define CLIENT 0
#define SERVER 1
#define MAX_ATTEMPTS 12000
#define SEEDS 300

enum deed {
	WAIT,
	AGREE,
	REFUSE,
	ABANDON,
	DISCONNECT
};

struct end {
	struct ibcm_connection *connection;
	unsigned number, side;
	/* What it does when the peer's offer comes, and once established. */
	enum deed on_offer, on_established, next;
	struct soft_timer timer;
	unsigned offers;
	bool established, ended;
	struct ibcm_news last;
	uint16_t reason;
	uint64_t ended_at;
};

struct packet {
	struct soft_timer timer;
	unsigned to;
	uint8_t mad[ROCE_MAD_BYTES];
};

static struct {
	uint64_t now, random, delay, thinking;
	unsigned loss, duplication;
	/* Every message of this type is lost. */
	enum ibcm_type blocked;
	bool has_data;
	uint8_t server_mtu;
	struct soft_timers timers;
	struct ibcm machines[2];
	unsigned sent[2][IBCM_SIDR_REP + 1];
	unsigned attempts;
} world;
static struct end ends[MAX_ATTEMPTS][2];

static uint64_t below(uint64_t limit)
{
	return vb_mix(++world.random) % limit;
}

static struct roce_path path_of(unsigned side)
{
	return (struct roce_path){ .local.raw = { 0x20, [15] = 1 + side },
				   .remote.raw = { 0x20, [15] = 2 - side } };
}

static void arrive(struct soft_timer *timer)
{
	struct packet *packet = vb_container_of(timer, struct packet, timer);
	struct roce_path path = path_of(packet->to);
	struct ibcm_message message;

	assert_true(ibcm_decode(packet->mad, &message));
	ibcm_receive(&world.machines[packet->to], &path, &message);
	free(packet);
}

static int transmit(struct ibcm *machine, const struct roce_path *path VB_UNUSED,
		    const struct ibcm_message *message)
{
	unsigned from = machine - world.machines;

	world.sent[from][message->type]++;
	for (int copies = 1 + (below(100) < world.duplication); copies--;) {
		struct packet *packet;

		if (below(100) < world.loss || message->type == world.blocked)
			continue;
		packet = malloc(sizeof(*packet));
		assert_non_null(packet);
		packet->to = !from;
		ibcm_encode(message, packet->mad);
		soft_timer_init(&packet->timer, arrive);
		soft_timer_start(&world.timers, &packet->timer, world.now + 1 + below(world.delay));
	}
	return 0;
}

static struct ibcm_message offer_of(const struct end *end)
{
	struct ibcm_message message = { .terms = { .qp_num = 2 + 2 * end->number + end->side,
						   .first_psn = 0xffffff - end->number,
						   .ece_vendor = 0xa1b2c3,
						   .ece_options = 0x80000001 },
					.mtu = IBV_MTU_4096 };

	memcpy(message.data, &end->number, sizeof(end->number));
	return message;
}

static void intend(struct end *end, enum deed deed)
{
	end->next = deed;
	if (deed != WAIT)
		soft_timer_start(&world.timers, &end->timer, world.now + below(world.thinking));
}

static void let_go(struct end *end)
{
	end->connection = NULL;
	end->ended = true;
	end->ended_at = world.now;
	soft_timer_cancel(&end->timer);
}

static void become_established(struct end *end)
{
	assert_false(end->established);
	assert_true(end->side == CLIENT || ends[end->number][CLIENT].established);
	end->established = true;
	intend(end, end->on_established);
}

static void act(struct soft_timer *timer)
{
	struct end *end = vb_container_of(timer, struct end, timer);
	struct ibcm_connection *connection = end->connection;
	struct ibcm_message offer = offer_of(end);

	if (end->next == REFUSE || end->next == ABANDON ||
	    (end->next == AGREE && connection->datagram))
		let_go(end);
	if (end->next == REFUSE) {
		ibcm_reject(connection, VB_CM_REJECT_CONSUMER, NULL, 0);
	} else if (end->next == ABANDON) {
		ibcm_abandon(connection);
	} else if (end->next == DISCONNECT) {
		ibcm_disconnect(connection);
	} else if (end->side == SERVER) {
		ibcm_accept(connection, &offer);
	} else {
		ibcm_establish(connection);
		become_established(end);
	}
}

static void check_offer(struct end *end, const struct ibcm_message *message)
{
	struct ibcm_message sent = offer_of(&ends[end->number][!end->side]);

	assert_int_equal(++end->offers, 1);
	assert_memory_equal(message->data, sent.data, sizeof(end->number));
	if (message->type == IBCM_REQ || message->type == IBCM_REP)
		assert_memory_equal(&message->terms, &sent.terms, offsetof(struct cm_terms, srq));
}

static struct ibcm_refusal screen(struct ibcm *machine VB_UNUSED,
				  const struct roce_path *path VB_UNUSED,
				  const struct ibcm_message *request)
{
	if (request->mtu > world.server_mtu)
		return (struct ibcm_refusal){ IBCM_REJECT_MTU, world.server_mtu << 4 };
	return (struct ibcm_refusal){ 0 };
}

static void admit(struct ibcm_connection *connection, const struct ibcm_message *request)
{
	unsigned number;
	struct end *end;

	memcpy(&number, request->data, sizeof(number));
	assert_true(number < world.attempts);
	end = &ends[number][SERVER];
	check_offer(end, request);
	end->connection = connection;
	connection->owner = end;
	intend(end, end->on_offer);
}

static void report(struct ibcm_connection *connection, const struct ibcm_news *news)
{
	struct end *end = connection->owner;

	assert_ptr_equal(end->connection, connection);
	if (news->kind == IBCM_NEWS_REPLY || news->kind == IBCM_NEWS_RESOLVED)
		check_offer(end, news->message);
	if (news->kind == IBCM_NEWS_REPLY) {
		intend(end, end->on_offer);
	} else if (news->kind == IBCM_NEWS_ESTABLISHED) {
		become_established(end);
	} else {
		end->last = *news;
		end->reason = news->message ? news->message->reason : 0;
		let_go(end);
	}
}

static bool has_data(const struct ibcm_connection *connection VB_UNUSED)
{
	return world.has_data;
}

static const struct ibcm_ops ops = { transmit, screen, admit, report, has_data };

static void boot(unsigned side)
{
	ibcm_init(&world.machines[side], &ops, 1 + below(0xffff), side, below(UINT64_MAX));
	world.machines[side].now = world.now;
}

static void run_for(uint64_t duration)
{
	uint64_t until = world.now + duration;

	while (world.now < until) {
		uint64_t next = vb_min(until, (uint64_t)world.timers.earliest);

		for (unsigned side = 0; side < 2; side++)
			next = vb_min(next, ibcm_deadline(&world.machines[side]));
		world.now = vb_max(world.now + 1, next);
		world.machines[CLIENT].now = world.machines[SERVER].now = world.now;
		soft_timers_run(&world.timers, world.now);
		for (unsigned side = 0; side < 2; side++) {
			ibcm_run_timers(&world.machines[side]);
			assert_true(world.machines[side].half_open <= IBCM_MAX_HALF_OPEN);
			assert_true(world.machines[side].waiting_count <= IBCM_MAX_TIME_WAIT);
		}
	}
}

static void begin(uint64_t seed)
{
	memset(&world, 0, sizeof(world));
	world.random = seed << 32;
	world.delay = world.thinking = 1;
	world.server_mtu = IBV_MTU_4096;
	soft_timers_init(&world.timers);
	boot(CLIENT);
	boot(SERVER);
}

/* Once every owner has let go, nothing may remain. */
static void finish(void)
{
	for (unsigned i = 0; i < 2 * world.attempts; i++) {
		struct end *end = &ends[i / 2][i % 2];
		struct ibcm_connection *connection = end->connection;

		let_go(end);
		if (connection)
			ibcm_abandon(connection);
	}
	run_for(30 * VB_SECOND);
	for (unsigned side = 0; side < 2; side++) {
		const struct ibcm *machine = &world.machines[side];

		assert_int_equal(machine->by_own_id.count + machine->by_request.count +
					 machine->by_own_qp.count + machine->by_peer_qp.count +
					 machine->processes.count + machine->half_open,
				 0);
		assert_true(ibcm_deadline(machine) == VB_NEVER);
	}
}

static struct end *prepare(void)
{
	struct end *pair = ends[world.attempts];

	for (unsigned side = 0; side < 2; side++) {
		pair[side] =
			(struct end){ .number = world.attempts, .side = side, .on_offer = AGREE };
		soft_timer_init(&pair[side].timer, act);
	}
	world.attempts++;
	return pair;
}

static void send_request(struct end *pair, struct ibcm_message request, enum ibcm_type type)
{
	struct roce_path path = path_of(CLIENT);

	request.type = type;
	assert_int_equal(ibcm_connect(&world.machines[CLIENT], &path, &request, &pair[CLIENT],
				      &pair[CLIENT].connection),
			 0);
}

static struct end *attempt(enum ibcm_type type)
{
	struct end *pair = prepare();

	send_request(pair, offer_of(pair), type);
	return pair;
}

static void roughen(unsigned loss)
{
	world.loss = loss;
	world.duplication = below(30);
	world.delay = 1 + below(400 * VB_MILLISECOND);
	world.thinking = 1 + below(500 * VB_MILLISECOND);
}

static void willing_ends_always_connect_and_part(void **state VB_UNUSED)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		begin(seed);
		roughen(seed % 11);
		for (unsigned i = 0; i < 20; i++) {
			struct end *pair = attempt(i % 4 ? IBCM_REQ : IBCM_SIDR_REQ);

			pair[below(2)].on_established = DISCONNECT;
			pair[below(2)].on_established = below(2) ? DISCONNECT : ABANDON;
		}
		run_for(40 * VB_SECOND);
		for (unsigned i = 0; i < 20; i++) {
			const struct end *pair = ends[i];
			bool met = i % 4 ? pair[CLIENT].established && pair[SERVER].established
					 : pair[CLIENT].last.kind == IBCM_NEWS_RESOLVED;

			if (!met || !pair[CLIENT].ended || !pair[SERVER].ended)
				fail_msg("seed %u, attempt %u", seed, i);
		}
		finish();
	}
}

static void the_ends_agree_whatever_they_do(void **state VB_UNUSED)
{
	static const enum deed answers[] = { AGREE, AGREE, AGREE, REFUSE, ABANDON };
	static const enum deed partings[] = { WAIT, WAIT, DISCONNECT, ABANDON };

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		begin(seed);
		roughen(seed % 60);
		for (unsigned i = 0; i < 20; i++) {
			struct end *pair = attempt(i % 4 ? IBCM_REQ : IBCM_SIDR_REQ);

			for (unsigned side = 0; side < 2; side++) {
				pair[side].on_offer = answers[below(VB_ARRAY_SIZE(answers))];
				pair[side].on_established =
					partings[below(VB_ARRAY_SIZE(partings))];
			}
			if (!below(5))
				intend(&pair[CLIENT], ABANDON);
		}
		/* Heavy loss may outlast time-wait, after which a duplicate is a new request. */
		run_for(3 * VB_SECOND);
		world.loss = 0;
		run_for(60 * VB_SECOND);
		for (unsigned i = 0; i < 20; i++) {
			const struct end *pair = ends[i];

			if (!pair[CLIENT].connection != !pair[SERVER].connection ||
			    (pair[CLIENT].connection && !pair[SERVER].established))
				fail_msg("seed %u, attempt %u", seed, i);
		}
		finish();
	}
}

static void silence_ends_a_request_on_time(void **state VB_UNUSED)
{
	struct end *pair;

	begin(0);
	world.loss = 100;
	pair = attempt(IBCM_REQ);
	run_for(60 * VB_SECOND);
	assert_int_equal(pair[CLIENT].last.kind, IBCM_NEWS_TIMED_OUT);
	assert_in_range(pair[CLIENT].ended_at / VB_MILLISECOND, 15000, 15010);
	assert_in_range(world.sent[CLIENT][IBCM_REQ], 8, 16);
	finish();
}

static void slow_programs_keep_their_peers_waiting(void **state VB_UNUSED)
{
	struct end *pair;

	begin(0);
	pair = attempt(IBCM_REQ);
	for (unsigned side = 0; side < 2; side++)
		pair[side].on_offer = WAIT;
	run_for(200 * VB_SECOND);
	intend(&pair[SERVER], AGREE);
	run_for(200 * VB_SECOND);
	intend(&pair[CLIENT], AGREE);
	run_for(VB_SECOND);
	assert_true(pair[SERVER].established && !pair[SERVER].ended);
	finish();
}

static void data_stands_in_for_a_lost_rtu(void **state VB_UNUSED)
{
	struct end *pair;

	begin(0);
	world.blocked = IBCM_RTU;
	pair = attempt(IBCM_REQ);
	run_for(VB_SECOND);
	assert_true(pair[CLIENT].established && !pair[SERVER].established);
	world.has_data = true;
	run_for(3 * VB_SECOND);
	assert_true(pair[SERVER].established);
	finish();
}

static void one_probe_a_second_finds_a_killed_process(void **state VB_UNUSED)
{
	const unsigned count = 500;

	begin(0);
	for (unsigned i = 0; i < count; i++)
		attempt(IBCM_REQ);
	run_for(10 * VB_SECOND + VB_MILLISECOND);
	assert_int_equal(world.sent[CLIENT][IBCM_MRA], 10);
	world.loss = 100;
	run_for(100 * VB_SECOND);
	world.loss = 0;
	ibcm_clear(&world.machines[SERVER]);
	boot(SERVER);
	for (unsigned i = 0; i < count; i++) {
		assert_false(ends[i][CLIENT].ended);
		let_go(&ends[i][SERVER]);
	}
	run_for(IBCM_PROBE_INTERVAL + VB_MILLISECOND);
	for (unsigned i = 0; i < count; i++)
		assert_int_equal(ends[i][CLIENT].last.kind, IBCM_NEWS_FORGOTTEN);
	finish();
}

static void only_a_closed_port_or_a_failed_qp_ends_a_connection(void **state VB_UNUSED)
{
	struct ibcm *client = &world.machines[CLIENT];
	struct roce_path path = path_of(CLIENT);
	struct end *first, *second;

	begin(0);
	first = attempt(IBCM_REQ);
	second = attempt(IBCM_REQ);
	run_for(VB_MILLISECOND);
	ibcm_unreachable(client, &path.remote, ECONNREFUSED);
	run_for(VB_SECOND / 2);
	ibcm_unreachable(client, &path.remote, EHOSTUNREACH);
	ibcm_unreachable(client, &path.local, ECONNREFUSED);
	ibcm_qp_failed(client, offer_of(first).terms.qp_num);
	run_for(VB_SECOND);
	assert_int_equal(first[CLIENT].last.kind, IBCM_NEWS_QP_FAILED);
	assert_int_equal(first[SERVER].last.kind, IBCM_NEWS_DISCONNECTED);
	assert_false(second[CLIENT].ended);
	ibcm_unreachable(client, &path.remote, ECONNREFUSED);
	assert_int_equal(second[CLIENT].last.kind, IBCM_NEWS_PORT_CLOSED);
	finish();
}

static void a_qp_offered_twice_is_stale(void **state VB_UNUSED)
{
	struct end *old, *again;
	struct ibcm_message request;

	begin(0);
	old = attempt(IBCM_REQ);
	run_for(VB_SECOND);
	again = prepare();
	request = offer_of(again);
	request.terms.qp_num = offer_of(old).terms.qp_num;
	send_request(again, request, IBCM_REQ);
	run_for(VB_SECOND);
	assert_int_equal(again[CLIENT].reason, IBCM_REJECT_STALE);
	assert_int_equal(again[SERVER].offers, 0);
	assert_int_equal(old[SERVER].last.kind, IBCM_NEWS_STALE);
	assert_int_equal(old[CLIENT].last.kind, IBCM_NEWS_DISCONNECTED);
	finish();
}

static void the_smaller_mtu_wins(void **state VB_UNUSED)
{
	struct end *pair;

	begin(0);
	world.duplication = 100;
	world.server_mtu = IBV_MTU_1024;
	pair = attempt(IBCM_REQ);
	pair[CLIENT].on_offer = WAIT;
	run_for(VB_SECOND);
	assert_int_equal(pair[CLIENT].offers, 1);
	assert_int_equal(pair[CLIENT].connection->last.mtu, IBV_MTU_1024);
	finish();
}

static void requests_beyond_the_limit_wait_their_turn(void **state VB_UNUSED)
{
	unsigned seen = 0;

	begin(0);
	for (unsigned i = 0; i < IBCM_MAX_HALF_OPEN + 100; i++)
		attempt(IBCM_REQ)[SERVER].on_offer = WAIT;
	run_for(IBCM_PATIENCE + VB_SECOND);
	for (unsigned i = 0; i < world.attempts; i++) {
		struct end *end = &ends[i][SERVER];

		seen += end->offers;
		end->on_offer = AGREE;
		if (end->offers)
			intend(end, AGREE);
	}
	assert_int_equal(seen, IBCM_MAX_HALF_OPEN);
	run_for(4 * VB_SECOND);
	for (unsigned i = 0; i < world.attempts; i++)
		assert_true(ends[i][SERVER].established);
	finish();
}

static void a_vanished_client_frees_its_place(void **state VB_UNUSED)
{
	struct end *pairs[2];

	begin(0);
	pairs[0] = attempt(IBCM_REQ);
	pairs[1] = attempt(IBCM_SIDR_REQ);
	pairs[0][SERVER].on_offer = pairs[1][SERVER].on_offer = WAIT;
	run_for(VB_MILLISECOND);
	world.loss = 100;
	run_for(IBCM_REQUEST_LIFE - VB_SECOND);
	assert_int_equal(world.machines[SERVER].half_open, 2);
	run_for(2 * VB_SECOND);
	assert_int_equal(world.machines[SERVER].half_open, 0);
	for (unsigned i = 0; i < 2; i++)
		assert_int_equal(pairs[i][SERVER].last.kind, IBCM_NEWS_TIMED_OUT);
	finish();
}

static void time_wait_is_bounded(void **state VB_UNUSED)
{
	begin(0);
	while (world.attempts < MAX_ATTEMPTS) {
		for (unsigned i = 0; i < 1000; i++)
			attempt(IBCM_REQ)[SERVER].on_offer = REFUSE;
		run_for(VB_MILLISECOND);
	}
	assert_int_equal(world.machines[SERVER].by_own_id.count, IBCM_MAX_TIME_WAIT);
	finish();
}

static void connections_are_bounded(void **state VB_UNUSED)
{
	const struct ibcm_message request = { .type = IBCM_REQ };
	struct ibcm *server = &world.machines[SERVER];
	struct roce_path path = path_of(SERVER);
	struct ibcm_connection *connection;
	struct end *pair;

	begin(0);
	world.loss = 100;
	for (unsigned i = 0; i < IBCM_MAX_CONNECTIONS; i++)
		assert_int_equal(ibcm_connect(server, &path, &request, NULL, &connection), 0);
	assert_int_equal(ibcm_connect(server, &path, &request, NULL, &connection), EUSERS);
	world.loss = 0;
	pair = attempt(IBCM_REQ);
	run_for(VB_MILLISECOND);
	assert_int_equal(pair[CLIENT].reason, VB_CM_REJECT_NO_RESOURCES);
	/* One that has ended gives way at once. */
	ibcm_abandon(connection);
	pair = attempt(IBCM_REQ);
	run_for(VB_MILLISECOND);
	assert_true(pair[SERVER].established);
	ibcm_abandon(pair[SERVER].connection);
	let_go(&pair[SERVER]);
	ibcm_clear(server);
	finish();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(willing_ends_always_connect_and_part),
		cmocka_unit_test(the_ends_agree_whatever_they_do),
		cmocka_unit_test(silence_ends_a_request_on_time),
		cmocka_unit_test(slow_programs_keep_their_peers_waiting),
		cmocka_unit_test(data_stands_in_for_a_lost_rtu),
		cmocka_unit_test(one_probe_a_second_finds_a_killed_process),
		cmocka_unit_test(only_a_closed_port_or_a_failed_qp_ends_a_connection),
		cmocka_unit_test(a_qp_offered_twice_is_stale),
		cmocka_unit_test(the_smaller_mtu_wins),
		cmocka_unit_test(requests_beyond_the_limit_wait_their_turn),
		cmocka_unit_test(a_vanished_client_frees_its_place),
		cmocka_unit_test(time_wait_is_bounded),
		cmocka_unit_test(connections_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
