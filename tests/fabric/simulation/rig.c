#include "tests/fabric/simulation/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/random.h"

#define MOST_EVENTS 4096
#define MOST_MADS 2000000

struct event {
	uint64_t time;
	bool returned;
	size_t length;
	const struct model_node *holder;
	uint8_t mad[MAD_SIZE];
};

static struct event events[MOST_EVENTS];
static size_t event_count;

static void forget_run(struct rig *rig)
{
	if (rig->discovery)
		discovery_free(rig->discovery);
	problems_free(&rig->problems);
	rig->problems = (struct problems){ .tolerance = rig->problems.tolerance };
	rig->discovery = NULL;
	rig->elapsed = rig->most_in_flight = event_count = 0;
}

struct rig *rig_reset(uint64_t seed)
{
	static struct rig rig;

	forget_run(&rig);
	rig.model.count = 0;
	rig.model.lenient = false;
	rig.meddle = NULL;
	rig.weather = (struct weather){ 0 };
	rig.settings = (struct query_settings){ 16, 3, 200 * VB_MILLISECOND, 0 };
	rig.problems.tolerance = (struct tolerance){ .errors = 1 };
	rig.random = vb_mix(seed);
	return &rig;
}

unsigned int rig_random(struct rig *rig, unsigned int below)
{
	return vb_mix(++rig->random) % below;
}

static bool chance(struct rig *rig, int percent)
{
	return (int)rig_random(rig, 100) < percent;
}

static struct event *schedule(const void *mad, uint64_t time)
{
	assert_true(event_count < MOST_EVENTS);
	events[event_count] = (struct event){ .time = time, .length = MAD_SIZE };
	memcpy(events[event_count].mad, mad, MAD_SIZE);
	return &events[event_count++];
}

static void spoil(struct rig *rig, struct event *event)
{
	/* The version, class, method, transaction, attribute and modifier. */
	static const int header[] = { 0, 1, 3, 12, 15, 16, 17, 20, 23 };

	for (int i = 64; i < MAD_SIZE; i++)
		event->mad[i] = rig_random(rig, 4);
	if (chance(rig, 20))
		event->length = rig_random(rig, MAD_SIZE);
	else
		event->mad[header[rig_random(rig, VB_ARRAY_SIZE(header))]] ^=
			1 + rig_random(rig, 255);
}

static bool is_full(const struct rig *rig, const struct model_node *node)
{
	int held = 0;

	for (size_t i = 0; rig->weather.buffers && i < event_count; i++)
		held += events[i].holder == node;
	return held && held >= rig->weather.buffers;
}

static void carry(struct rig *rig, const struct mad *request)
{
	const struct weather *weather = &rig->weather;
	uint64_t now = rig->elapsed, time = now + (10 + rig_random(rig, 90)) * VB_MICROSECOND;
	const struct model_node *node;
	uint8_t mad[MAD_SIZE];

	if (rig->meddle)
		rig->meddle(rig);
	memcpy(mad, &request->body, MAD_SIZE);
	node = model_answer(&rig->model, request->lid, mad);
	if (!node || is_full(rig, node) || chance(rig, weather->lost)) {
		if (chance(rig, 50)) {
			struct event *event = schedule(&request->body, now + rig->settings.timeout);

			event->returned = true;
			event->length = 24;
		}
		return;
	}
	if (chance(rig, weather->junk))
		spoil(rig, schedule(mad, now));
	if (chance(rig, weather->busy)) {
		mad[5] = 1;
		memset(mad + 64, 1, 64);
	}
	for (int lies = chance(rig, weather->lies) ? 1 + rig_random(rig, 6) : 0; lies--;)
		mad[64 + rig_random(rig, 64)] = rig_random(rig, chance(rig, 50) ? 256 : 5);
	if (chance(rig, weather->late))
		time += rig_random(rig, 3 * rig->settings.timeout);
	schedule(mad, time)->holder = node;
	if (chance(rig, weather->doubled))
		schedule(mad, time + rig_random(rig, 200) * VB_MICROSECOND);
}

/* Moves the clock to the next arrival or deadline. */
static void pass_time(struct rig *rig)
{
	struct queries *queries = &rig->discovery->queries;
	uint64_t deadline = queries_deadline(queries);
	struct event *first = NULL, event;

	assert_true(deadline > rig->elapsed && deadline != VB_NEVER);
	for (struct event *next = events; next < events + event_count; next++)
		first = !first || next->time < first->time ? next : first;
	if (!first || first->time > deadline) {
		rig->elapsed = deadline;
		return;
	}
	event = *first;
	*first = events[--event_count];
	rig->elapsed = event.time;
	(event.returned ? queries_returned : queries_receive)(queries, event.mad, event.length);
}

void rig_run(struct rig *rig)
{
	struct mad mad;

	forget_run(rig);
	rig->discovery = discovery_start(&rig->settings, true);
	rig->subnet = &rig->discovery->subnet;
	for (;;) {
		while (discovery_next(rig->discovery, rig->elapsed, &mad))
			carry(rig, &mad);
		if (rig->discovery->stage == DISCOVERY_DONE)
			break;
		assert_true(rig->discovery->queries.sent < MOST_MADS);
		rig->most_in_flight = vb_max(rig->most_in_flight, rig->discovery->queries.busy);
		pass_time(rig);
	}
	if (rig->subnet->origin)
		problems_find(&rig->problems, rig->subnet);
}

struct node *rig_found(const struct rig *rig, const struct model_node *node)
{
	struct node *found = NULL;

	for (struct node *next = NULL; (next = subnet_find(rig->subnet, node->guid, next));) {
		if (!strncmp(next->description, node->description, sizeof(node->description))) {
			assert_null(found);
			found = next;
		}
	}
	if (!found)
		fail_msg("%s was not found", node->description);
	return found;
}

void rig_expect_whole(const struct rig *rig)
{
	for (int id = 0; id < rig->model.count; id++) {
		const struct model_node *node = &rig->model.nodes[id];
		const struct node *found = rig_found(rig, node);

		assert_int_equal(node_is_switch(found), node->is_switch);
		assert_int_equal(found->info.ports, node->port_count);
		for (int number = 1; number <= node->port_count; number++) {
			const struct model_port *port = &node->ports[number], *peer = port->peer;

			assert_ptr_equal(found->ports[number].peer,
					 peer ? &rig_found(rig, peer->node)->ports[peer->number]
					      : NULL);
			if (peer)
				assert_int_equal(found->ports[number].info.lid, port->lid);
		}
	}
	assert_int_equal(rig->subnet->count, rig->model.count);
}

void rig_expect_problems(const struct rig *rig, const char *const *lines)
{
	char line[1024];

	for (size_t i = 0; i < rig->problems.count; i++, lines++) {
		snprintf(line, sizeof(line), "%s: %s",
			 problem_kind_name(rig->problems.list[i].kind), rig->problems.list[i].text);
		assert_string_equal(line, *lines ?: "no more problems");
	}
	if (*lines)
		fail_msg("missed %s", *lines);
}

void rig_fat_tree(struct rig *rig, int leaves, int spines, int hosts_per_leaf)
{
	struct model_node *hosts = rig->model.nodes, *tops = hosts + leaves * hosts_per_leaf;

	for (int i = 0; i < leaves * hosts_per_leaf; i++)
		model_add(&rig->model, false, 1);
	for (int i = 0; i < spines; i++)
		model_add(&rig->model, true, leaves + 1);
	for (int i = 0; i < leaves; i++) {
		struct model_node *leaf = model_add(&rig->model, true, hosts_per_leaf + spines + 1);

		for (int host = 0; host < hosts_per_leaf; host++)
			model_join_any(leaf, hosts++);
		for (int spine = 0; spine < spines; spine++)
			model_join_any(leaf, tops + spine);
	}
}

struct model_node *rig_chain(struct rig *rig, int switches)
{
	struct model_node *last = model_add(&rig->model, false, 1);

	while (switches--) {
		struct model_node *next = model_add(&rig->model, true, 4);

		model_join(last, last->is_switch ? 2 : 1, next, 1);
		last = next;
	}
	return last;
}

void rig_tangle(struct rig *rig)
{
	struct model *model = &rig->model;
	int first = rig_random(rig, 2), switches = 1 + rig_random(rig, 20);
	struct model_node *all = model->nodes + first;

	if (first)
		model_add(model, false, 2);
	/* A tree first, so that all is connected. */
	for (int i = 0; i < switches; i++) {
		struct model_node *node = model_add(model, true, 4 + rig_random(rig, 12));

		while (i && !model_join_any(node, all + rig_random(rig, i)))
			;
	}
	for (int port = 0; port < 2 * first; port++) {
		while (!model_join_any(model->nodes, all + rig_random(rig, switches)))
			;
	}
	for (int i = rig_random(rig, 2 * switches); i--;)
		model_join_any(all + rig_random(rig, switches), all + rig_random(rig, switches));
	if (!all->ports[all->port_count].peer)
		model_join(all, all->port_count, all, all->port_count);
	for (int i = rig_random(rig, 40); i--;) {
		struct model_node *host = model_add(model, false, 1 + rig_random(rig, 4));

		host->is_router = chance(rig, 10);
		for (int cables = 1 + rig_random(rig, 3); cables--;)
			model_join_any(host, all + rig_random(rig, switches));
		model->count -= !host->ports[1].peer;
	}
}
