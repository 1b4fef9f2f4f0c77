/* Connections' lives: ids, states, repetition and time-wait. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/random.h"
#include "providers/soft/roce/cm/internal.h"

#define FIRST_INTERVAL (100 * VB_MILLISECOND)
#define LONGEST_INTERVAL (2 * VB_SECOND)
/* Longer than the 4.3 s after which Linux repeats a request whose answer was lost. */
#define TIME_WAIT (6 * VB_SECOND)
/* Timers that fall due together cost one pass over the list. */
#define TICK (4 * VB_MILLISECOND)

void ibcm_init(struct ibcm *machine, const struct ibcm_ops *ops, uint16_t prefix, uint64_t guid,
	       uint64_t secret)
{
	*machine = (struct ibcm){ .ops = ops,
				  .guid = guid,
				  .prefix = prefix,
				  .serial = (uint16_t)vb_mix(secret),
				  .secret = secret };
	soft_timers_init(&machine->timers);
	vb_list_init(&machine->open);
	vb_list_init(&machine->waiting);
}

uint64_t ibcm_deadline(const struct ibcm *machine)
{
	return atomic_load_explicit(&machine->timers.earliest, memory_order_relaxed);
}

void ibcm_run_timers(struct ibcm *machine)
{
	soft_timers_run(&machine->timers, machine->now);
}

struct cm_key ibcm_key(const struct ibcm *machine, const struct roce_path *path, uint64_t number)
{
	const union ibv_gid *ends[] = { &path->local, &path->remote };
	uint64_t hash = machine->secret;

	for (size_t i = 0; i < VB_ARRAY_SIZE(ends); i++)
		hash = vb_mix(vb_mix(hash ^ be64toh(ends[i]->global.subnet_prefix)) ^
			      be64toh(ends[i]->global.interface_id));
	return (struct cm_key){ hash, number };
}

static void start_timer(struct ibcm_connection *connection, uint64_t deadline)
{
	soft_timer_start(&connection->machine->timers, &connection->timer,
			 (deadline + TICK - 1) / TICK * TICK);
}

static bool is_half_open(enum ibcm_state state)
{
	return state == IBCM_REQ_RECEIVED || state == IBCM_REP_SENT;
}

static void release(struct ibcm_connection *connection)
{
	struct ibcm *machine = connection->machine;

	soft_timer_cancel(&connection->timer);
	cm_index_remove(&machine->by_own_id, &connection->by_own_id);
	cm_index_remove(&machine->by_request, &connection->by_request);
	vb_list_remove(&connection->node);
	machine->waiting_count--;
	free(connection);
}

static struct ibcm_connection *first_of(struct vb_list *list)
{
	return vb_list_first(list, struct ibcm_connection, node);
}

void ibcm_clear(struct ibcm *machine)
{
	struct ibcm_connection *connection, *spare;

	vb_list_for_each_safe(connection, spare, &machine->open, node)
		ibcm_enter(connection, IBCM_TIME_WAIT);
	vb_list_for_each_safe(connection, spare, &machine->waiting, node)
		release(connection);
}

static void enter_time_wait(struct ibcm_connection *connection)
{
	struct ibcm *machine = connection->machine;

	connection->owner = NULL;
	cm_index_remove(&machine->by_own_qp, &connection->by_own_qp);
	cm_index_remove(&machine->by_peer_qp, &connection->by_peer_qp);
	vb_list_remove(&connection->node);
	vb_list_append(&machine->waiting, &connection->node);
	start_timer(connection, machine->now + TIME_WAIT);
	if (++machine->waiting_count > IBCM_MAX_TIME_WAIT)
		release(first_of(&machine->waiting));
}

void ibcm_enter(struct ibcm_connection *connection, enum ibcm_state state)
{
	struct ibcm *machine = connection->machine;

	machine->half_open += is_half_open(state) - is_half_open(connection->state);
	soft_timer_cancel(&connection->timer);
	ibcm_probe_remove(connection);
	connection->state = state;
	if (state == IBCM_ESTABLISHED) {
		cm_index_add(&machine->by_own_qp, &connection->by_own_qp,
			     ibcm_own_key(connection->own_qp));
		ibcm_probe_add(connection);
	} else if (state == IBCM_REP_RECEIVED) {
		ibcm_probe_add(connection);
	} else if (state == IBCM_DREQ_SENT) {
		/* The program may reuse either QP at once. */
		cm_index_remove(&machine->by_own_qp, &connection->by_own_qp);
		cm_index_remove(&machine->by_peer_qp, &connection->by_peer_qp);
	} else if (state == IBCM_TIME_WAIT) {
		enter_time_wait(connection);
	}
}

void ibcm_report_end(struct ibcm_connection *connection, struct ibcm_news news)
{
	news.was = connection->state;
	if (connection->owner)
		connection->machine->ops->report(connection, &news);
	connection->owner = NULL;
}

void ibcm_end(struct ibcm_connection *connection, struct ibcm_news news)
{
	ibcm_report_end(connection, news);
	ibcm_enter(connection, IBCM_TIME_WAIT);
}

void ibcm_confirm(struct ibcm_connection *connection)
{
	const struct ibcm_news news = { .kind = IBCM_NEWS_ESTABLISHED, .was = IBCM_REP_SENT };

	ibcm_enter(connection, IBCM_ESTABLISHED);
	connection->machine->ops->report(connection, &news);
}

struct ibcm_message ibcm_compose(const struct ibcm_connection *connection, enum ibcm_type type)
{
	return (struct ibcm_message){ .type = type,
				      .transaction = connection->transaction,
				      .sender_id = connection->own_id,
				      .receiver_id = connection->peer_id,
				      .guid = connection->machine->guid,
				      .service = connection->service };
}

void ibcm_send(struct ibcm_connection *connection, const struct ibcm_message *message)
{
	struct ibcm *machine = connection->machine;

	connection->send_error = machine->ops->send(machine, &connection->path, message);
}

void ibcm_repeat_after(struct ibcm_connection *connection, uint64_t wait)
{
	uint64_t now = connection->machine->now;
	/* A burst that overflowed a socket buffer must not come again as one. */
	uint64_t jitter = vb_mix(now ^ connection->own_id) % (wait / 2 + 1);

	connection->interval = wait;
	start_timer(connection, vb_min(now + wait + jitter, connection->give_up));
}

void ibcm_repeat(struct ibcm_connection *connection, uint64_t patience)
{
	connection->give_up = connection->machine->now + patience;
	ibcm_send(connection, &connection->last);
	ibcm_repeat_after(connection, FIRST_INTERVAL);
}

void ibcm_keep_request(struct ibcm_connection *connection)
{
	connection->give_up = connection->machine->now + IBCM_REQUEST_LIFE;
	start_timer(connection, connection->give_up);
}

static void time_out(struct ibcm_connection *connection)
{
	ibcm_report_end(connection, (struct ibcm_news){ .kind = IBCM_NEWS_TIMED_OUT,
							.error = connection->send_error });
	if (connection->state == IBCM_DREQ_SENT)
		ibcm_enter(connection, IBCM_TIME_WAIT);
	else
		ibcm_reject(connection, VB_CM_REJECT_TIMEOUT, NULL, 0);
}

static void expire(struct soft_timer *timer)
{
	struct ibcm_connection *connection = vb_container_of(timer, struct ibcm_connection, timer);
	struct ibcm *machine = connection->machine;

	if (connection->state == IBCM_TIME_WAIT) {
		release(connection);
	} else if (connection->state == IBCM_REP_SENT && machine->ops->has_data(connection)) {
		ibcm_confirm(connection);
	} else if (machine->now >= connection->give_up) {
		time_out(connection);
	} else {
		ibcm_send(connection, &connection->last);
		ibcm_repeat_after(connection, vb_min(2 * connection->interval, LONGEST_INTERVAL));
	}
}

static uint32_t free_id(struct ibcm *machine)
{
	uint32_t id;

	do
		id = (uint32_t)machine->prefix << IBCM_SERIAL_BITS | ++machine->serial;
	while (cm_index_find(&machine->by_own_id, ibcm_own_key(id)));
	return id;
}

int ibcm_open(struct ibcm *machine, const struct roce_path *path, enum ibcm_state state,
	      struct ibcm_connection **connection)
{
	struct ibcm_connection *made;

	if (machine->by_own_id.count >= IBCM_MAX_CONNECTIONS) {
		if (!machine->waiting_count)
			return EUSERS;
		release(first_of(&machine->waiting));
	}
	made = calloc(1, sizeof(*made));
	if (!made)
		return ENOMEM;
	made->machine = machine;
	made->state = state;
	made->path = *path;
	made->own_id = free_id(machine);
	made->started = machine->now;
	soft_timer_init(&made->timer, expire);
	cm_index_add(&machine->by_own_id, &made->by_own_id, ibcm_own_key(made->own_id));
	vb_list_append(&machine->open, &made->node);
	machine->half_open += is_half_open(state);
	*connection = made;
	return 0;
}
