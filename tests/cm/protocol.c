/*
 * soft0's connection manager alone, over a mock of the mail service. The test plays the other
 * processes, and says what no working peer would.
 */
#include <fcntl.h>
#include <unistd.h>

#include "providers/soft/local/cm/message.h"
#include "providers/soft/local/mail.h"
#include "support.h"

#define SELF 1
#define PEER 2
#define STRANGER 3
#define EPHEMERAL_PORTS 28232
#define RANDOM_MESSAGES 100000
#define RANDOM_SERIALS 8

/* What librdmacm would know of an endpoint. */
struct id {
	struct vb_cm_endpoint *endpoint;
	int events, endings;
	struct vb_cm_event last;
	struct vb_cm_text cause;
};

static struct cm_message last_sent;
static int sent, send_error;
static uint64_t broken_off;
static struct id *requests[RANDOM_MESSAGES];
static int request_count;
static struct vb_list timers = VB_LIST_INIT(timers);
static struct vb_cm_text why;
static union vb_cm_address place;

void local_mail_lock(void)
{
}

void local_mail_unlock(void)
{
}

int local_mail_join(const char *call VB_UNUSED)
{
	return 0;
}

uint64_t local_mail_self(void)
{
	return SELF;
}

int local_mail_directory(void)
{
	static int directory;

	if (!directory)
		directory = open(getenv("VERBENA_FABRIC") ?: "", O_DIRECTORY);
	return directory;
}

int local_mail_send(uint64_t node VB_UNUSED, const void *message, size_t length)
{
	assert_int_equal(length, sizeof(last_sent));
	memcpy(&last_sent, message, length);
	assert_null(cm_message_fault(&last_sent));
	sent += !send_error;
	return send_error;
}

void local_mail_break_off(uint64_t node)
{
	broken_off = node;
}

void local_mail_timer_start(struct soft_timer *timer, uint64_t deadline VB_UNUSED)
{
	vb_list_append(&timers, &timer->node);
}

static void run_next_timer(void)
{
	struct soft_timer *timer = vb_list_first(&timers, struct soft_timer, node);

	assert_false(vb_list_empty(&timers));
	soft_timer_cancel(timer);
	timer->expire(timer);
}

static int deliver(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *event);

static struct id *own(struct vb_cm_endpoint *endpoint)
{
	struct id *id = calloc(1, sizeof(*id));

	id->endpoint = endpoint;
	endpoint->owner = id;
	endpoint->deliver = deliver;
	return id;
}

static int deliver(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *event)
{
	struct id *id = endpoint->owner;

	assert_int_equal(id->endings, 0);
	id->endings +=
		event->type == RDMA_CM_EVENT_REJECTED || event->type == RDMA_CM_EVENT_DISCONNECTED;
	id->events++;
	id->last = *event;
	snprintf(id->cause.text, sizeof(id->cause.text), "%s", event->cause ?: "");
	if (event->request)
		requests[request_count++] = own(event->request);
	return 0;
}

static struct id *create(void)
{
	struct vb_cm_endpoint *endpoint;

	memcpy(&place, address(host, 7), sizeof(place));
	assert_ok(local_cm_ops.create(NULL, RDMA_PS_TCP, IBV_QPT_RC, &endpoint, &why));
	return own(endpoint);
}

static struct id *start_listening(unsigned backlog)
{
	struct id *id = create();

	assert_ok(local_cm_ops.bind(id->endpoint, &place, &why));
	assert_ok(local_cm_ops.listen(id->endpoint, backlog, &why));
	return id;
}

static struct cm_message from_client(enum cm_message_type type)
{
	return (struct cm_message){ .serial = 5,
				    .type = type,
				    .from_active = 1,
				    .reason = VB_CM_REJECT_CONSUMER,
				    .source = place,
				    .destination = place };
}

static void post(uint64_t node, struct cm_message message)
{
	local_cm_receive(node, &message, sizeof(message));
}

static struct id *accept_one(void)
{
	post(PEER, from_client(CM_REQUEST));
	assert_int_equal(request_count, 1);
	assert_ok(local_cm_ops.accept(requests[0]->endpoint, &(struct vb_cm_offer){ 0 }, &why));
	assert_int_equal(last_sent.type, CM_REPLY);
	return requests[0];
}

static struct id *accepted(void)
{
	start_listening(1);
	return accept_one();
}

PEER_TEST(a_faulty_request_is_refused, 1)
{
	struct id *listener = start_listening(1);
	struct cm_message faulty[9];

	for (size_t i = 0; i < VB_ARRAY_SIZE(faulty); i++)
		faulty[i] = from_client(CM_REQUEST);
	faulty[0].type = 200;
	faulty[1].from_active = 0;
	faulty[2].space = 4;
	faulty[3].datagram = 1;
	faulty[4].source.any.sa_family = AF_UNIX;
	memcpy(&faulty[5].source, address(wildcard(), 1), sizeof(place));
	faulty[6].terms.qp_num = 1 << 24;
	faulty[7].terms.rnr_retry_count = 8;
	vb_cm_set_port(&faulty[8].destination, 8);
	for (size_t i = 0; i < VB_ARRAY_SIZE(faulty); i++) {
		peer_note("fault %zu", i);
		post(PEER, faulty[i]);
		assert_int_equal(listener->events, 0);
		assert_int_equal(sent, i + 1);
		assert_int_equal(last_sent.type, CM_CLOSE);
	}
	post(PEER, from_client(CM_REQUEST));
	assert_int_equal(listener->events, 1);
}

PEER_TEST(a_message_of_another_size_is_dropped, 1)
{
	struct id *listener = start_listening(1);
	struct cm_message request = from_client(CM_REQUEST);

	for (size_t size = 1; size < sizeof(request); size++) {
		void *exact = memcpy(malloc(size), &request, size);

		local_cm_receive(PEER, exact, size);
		free(exact);
	}
	assert_int_equal(listener->events + sent, 0);
}

static void a_message_out_of_turn_ends_both_sides(enum cm_message_type type)
{
	struct id *id = accepted();

	post(PEER, from_client(type));
	assert_int_equal(id->last.type, RDMA_CM_EVENT_REJECTED);
	assert_int_equal(last_sent.type, CM_CLOSE);
}
PEER_CASE(a_message_out_of_turn_ends_both_sides, request, 1, CM_REQUEST);
PEER_CASE(a_message_out_of_turn_ends_both_sides, reply, 1, CM_REPLY);

PEER_TEST(only_the_peer_speaks_for_a_connection, 1)
{
	struct id *id = accepted();

	post(STRANGER, from_client(CM_READY));
	post(STRANGER, from_client(CM_CLOSE));
	local_cm_peer_lost(STRANGER, "has ended");
	assert_int_equal(id->events, 0);
	post(PEER, from_client(CM_READY));
	assert_int_equal(id->last.type, RDMA_CM_EVENT_ESTABLISHED);
}

PEER_TEST(the_loss_of_a_peer_has_the_links_reason, 1)
{
	struct id *id = accepted();

	local_cm_peer_lost(PEER, "runs another version");
	assert_int_equal(id->last.type, RDMA_CM_EVENT_REJECTED);
	assert_string_equal(id->cause.text, "the peer process runs another version");
}

PEER_TEST(a_peer_that_cannot_be_told_of_an_end_is_dropped, 1)
{
	struct id *id = accepted();

	send_error = ENOMEM;
	local_cm_ops.destroy(id->endpoint);
	free(id);
	assert_int_equal(broken_off, PEER);
}

PEER_TEST(a_connect_that_cannot_be_sent_can_be_repeated, 1)
{
	struct id *id = create();
	union vb_cm_address source = { .any.sa_family = place.any.sa_family };

	start_listening(1);
	assert_ok(local_cm_ops.resolve_address(id->endpoint, &source, &place, 0, &why));
	send_error = EMFILE;
	assert_int_equal(local_cm_ops.connect(id->endpoint, &(struct vb_cm_offer){ 0 }, &why),
			 EMFILE);
	assert_non_null(strstr(why.text, strerror(EMFILE)));
	local_cm_peer_lost(SELF, "has ended");
	assert_int_equal(id->endings, 0);
	send_error = 0;
	assert_ok(local_cm_ops.connect(id->endpoint, &(struct vb_cm_offer){ 0 }, &why));
	assert_int_equal(last_sent.type, CM_REQUEST);
}

static struct id *call_a_bound_port(struct id *server)
{
	struct vb_cm_offer offer = { .conn = { .private_data = pattern(), .private_data_len = 9 } };
	union vb_cm_address source = { .any.sa_family = place.any.sa_family };
	struct id *id = create();

	assert_ok(local_cm_ops.bind(server->endpoint, &place, &why));
	assert_ok(local_cm_ops.resolve_address(id->endpoint, &source, &place, 0, &why));
	assert_ok(local_cm_ops.connect(id->endpoint, &offer, &why));
	assert_int_equal(id->endings + sent, 0);
	return id;
}

PEER_TEST(a_bound_port_may_listen_late, 1)
{
	struct id *server = create();

	call_a_bound_port(server);
	assert_ok(local_cm_ops.listen(server->endpoint, 1, &why));
	run_next_timer();
	assert_int_equal(last_sent.type, CM_REQUEST);
	assert_memory_equal(last_sent.data, pattern(), 9);
	assert_true(vb_list_empty(&timers));
}

PEER_TEST(a_late_request_that_cannot_be_sent_is_an_event, 1)
{
	struct id *server = create(), *id = call_a_bound_port(server);

	assert_ok(local_cm_ops.listen(server->endpoint, 1, &why));
	send_error = EMFILE;
	run_next_timer();
	assert_int_equal(id->last.type, RDMA_CM_EVENT_UNREACHABLE);
	assert_int_equal(id->last.status, -EMFILE);
}

PEER_TEST(a_waiting_caller_may_give_up, 1)
{
	struct id *id = call_a_bound_port(create());

	local_cm_ops.destroy(id->endpoint);
	free(id);
	assert_true(vb_list_empty(&timers));
	assert_int_equal(sent, 0);
}

PEER_TEST(forgetting_sends_nothing, 1)
{
	struct id *listener = start_listening(1), *id = accept_one();
	struct cm_message held = from_client(CM_REQUEST);
	int before = sent;

	held.serial++;
	post(PEER, held);
	local_cm_forget();
	assert_int_equal(local_cm_ops.disconnect(id->endpoint, &why), ENODEV);
	local_cm_ops.destroy(id->endpoint);
	assert_int_equal(sent, before);
	start_listening(1);
	local_cm_ops.destroy(listener->endpoint);
	free(listener);
}

PEER_TEST(ephemeral_ports_run_out_and_come_back, 1)
{
	struct id *id = create(), *middle = NULL;
	union vb_cm_address source = { .any.sa_family = place.any.sa_family };

	for (int i = 0; i < EPHEMERAL_PORTS; i++) {
		assert_ok(local_cm_ops.resolve_address(id->endpoint, &source, &place, 0, &why));
		if (i == EPHEMERAL_PORTS / 2)
			middle = id;
		id = create();
	}
	assert_int_equal(local_cm_ops.bind(id->endpoint, &source, &why), EADDRNOTAVAIL);
	assert_non_null(strstr(why.text, "32768 to 60999"));
	local_cm_ops.destroy(middle->endpoint);
	free(middle);
	assert_ok(local_cm_ops.bind(id->endpoint, &source, &why));
}

/* deliver() and local_mail_send() check each step. */
PEER_TEST(random_messages_end_every_connection_once, 1)
{
	struct id *listener = start_listening(3);
	unsigned short seed[3] = { 1, 2, 3 };
	int taken = 0, established = 0;

	for (int i = 0; i < RANDOM_MESSAGES; i++) {
		struct cm_message message = from_client(CM_REQUEST + nrand48(seed) % 4);

		message.serial = nrand48(seed) % RANDOM_SERIALS;
		while (nrand48(seed) % 4 == 0)
			((uint8_t *)&message)[nrand48(seed) % offsetof(struct cm_message, data)] =
				nrand48(seed);
		post(PEER + nrand48(seed) % 2, message);
		if (taken < request_count && nrand48(seed) % 8 == 0) {
			struct id *id = requests[taken++];

			assert_int_equal(id->events, 0);
			if (local_cm_ops.accept(id->endpoint, &(struct vb_cm_offer){ 0 }, &why))
				id->endings++;
			local_cm_ops.request_taken(listener->endpoint);
		}
		assert_true(request_count - taken <= 3);
	}
	local_cm_peer_lost(PEER, "has ended");
	local_cm_peer_lost(STRANGER, "has ended");
	for (int i = 0; i < taken; i++) {
		assert_int_equal(requests[i]->endings, 1);
		established += requests[i]->last.type == RDMA_CM_EVENT_DISCONNECTED;
	}
	assert_true(established > 100 && established < taken);
}
