/* Discovery finds exactly what is there, whatever its shape and however MADs fare. */
#include "tests/fabric/simulation/rig.h"

TEST(a_fat_tree_with_many_in_flight)
{
	struct rig *rig = rig_reset(1);
	uint64_t one_by_one;

	rig_fat_tree(rig, 24, 12, 22);
	rig->settings.window = 1;
	rig_run(rig);
	one_by_one = rig->elapsed;
	assert_int_equal(rig->most_in_flight, 1);

	rig->settings.window = 16;
	rig_run(rig);
	rig_expect_whole(rig);
	expect_no_problems(rig);
	assert_int_equal(rig->most_in_flight, 16);
	assert_int_equal(rig->discovery->queries.resent, 0);
	assert_true(rig->elapsed * 14 < one_by_one);
}

static void run_tangles(struct weather weather)
{
	uint64_t resent = 0;

	for (int seed = 0; seed < 150; seed++) {
		struct rig *rig = rig_reset(seed);

		rig_tangle(rig);
		rig->weather = weather;
		rig->settings.retries = QUERIES_MOST_RETRIES;
		rig->settings.window = seed % 25 ? 1 + rig_random(rig, 32) : QUERIES_MOST_WINDOW;
		rig_run(rig);
		rig_expect_whole(rig);
		expect_no_problems(rig);
		resent += rig->discovery->queries.resent;
	}
	assert_int_equal(resent > 0, weather.lost || weather.late || weather.busy);
}

TEST(tangles_with_reordering)
{
	run_tangles((struct weather){ 0 });
}

TEST(tangles_with_junk_and_doubled_answers)
{
	run_tangles((struct weather){ .junk = 50, .doubled = 30 });
}

TEST(tangles_with_loss_lateness_and_busy_nodes)
{
	run_tangles(
		(struct weather){ .lost = 15, .late = 10, .busy = 5, .junk = 10, .doubled = 10 });
}

TEST(switches_with_one_buffer)
{
	struct rig *rig = rig_reset(1);

	rig_fat_tree(rig, 6, 4, 20);
	rig->weather.buffers = 1;
	rig_run(rig);
	rig_expect_whole(rig);
	expect_no_problems(rig);
	assert_true(rig->discovery->queries.resent > 0);
}

/* Less is found, but nothing that is not there; and the gap is never passed over in silence. */
TEST(loss_without_retries_is_reported)
{
	int incomplete = 0;

	for (int seed = 0; seed < 150; seed++) {
		struct rig *rig = rig_reset(seed);
		int missing = 0;

		rig_tangle(rig);
		rig->weather.lost = 5;
		rig->settings.retries = 0;
		rig_run(rig);
		for (int id = 0; id < rig->model.count; id++) {
			const struct model_node *truth = &rig->model.nodes[id];
			struct node *node = subnet_find(rig->subnet, truth->guid, NULL);

			missing += !node;
			if (!node)
				continue;
			assert_null(subnet_find(rig->subnet, truth->guid, node));
			node_each_port(node, port) {
				const struct model_port *peer = truth->ports[port->number].peer;

				missing += peer && !port->peer;
				assert_true(!port->peer ||
					    (peer &&
					     port->peer->node->info.guid == peer->node->guid &&
					     port->peer->number == peer->number));
			}
		}
		assert_true(!missing || !rig->subnet->origin || rig->problems.count);
		incomplete += !!missing;
	}
	assert_true(incomplete > 50);
}

TEST(adapters_back_to_back)
{
	struct rig *rig = rig_reset(1);
	struct model_node *here = model_add(&rig->model, false, 2);

	model_join(here, 1, model_add(&rig->model, false, 2), 2);
	rig_run(rig);
	rig_expect_whole(rig);
	expect_no_problems(rig);
}

TEST(an_adapter_cabled_to_itself)
{
	for (int port = 1; port <= 2; port++) {
		struct rig *rig = rig_reset(1);
		struct model_node *here = model_add(&rig->model, false, 2);

		model_join(here, 1, here, port);
		rig_run(rig);
		rig_expect_whole(rig);
		expect_no_problems(rig);
	}
}

TEST(an_adapter_is_no_way_into_its_other_subnet)
{
	struct rig *rig = rig_reset(1);
	struct model_node *last = rig_chain(rig, 1), *both = model_add(&rig->model, false, 2);

	model_join(last, 2, both, 2);
	model_join(both, 1, model_add(&rig->model, true, 4), 1);
	rig_run(rig);
	assert_int_equal(rig->subnet->count, 3);
	assert_null(rig_found(rig, both)->ports[1].peer);
	expect_no_problems(rig);
}

TEST(an_adapter_at_63_hops)
{
	struct rig *rig = rig_reset(1);
	struct model_node *last = rig_chain(rig, 62), *host = model_add(&rig->model, false, 1);

	model_join_any(last, host);
	rig_run(rig);
	rig_expect_whole(rig);
	expect_no_problems(rig);
	assert_int_equal(rig_found(rig, host)->hops, 63);
}

TEST(nothing_past_63_hops)
{
	struct rig *rig = rig_reset(1);

	rig_chain(rig, 70);
	rig_run(rig);
	assert_int_equal(rig->subnet->count, 64);
	expect_problems(rig, "unreached: n63[2] leads past the 63 hops of a directed route");
}

/* The ring's far side is at the limit. Under loss, one way round gets well ahead of the other. */
TEST(a_long_route_gives_way_to_a_short_one)
{
	for (int seed = 0; seed < 20; seed++) {
		struct rig *rig = rig_reset(seed);
		struct model_node *last = rig_chain(rig, 100), *far = &rig->model.nodes[51];

		model_join(last, 2, &rig->model.nodes[1], 3);
		for (int i = 0; i < 12; i++) {
			struct model_node *next = model_add(&rig->model, i < 11, 4);

			model_join_any(far, next);
			far = next;
		}
		/* A branch that is out of reach by the other way round. */
		for (int i = 0; i < 20; i++) {
			struct model_node *next = model_add(&rig->model, true, 4);

			model_join_any(i ? next - 1 : &rig->model.nodes[40], next);
		}
		rig->weather.lost = 20;
		rig->settings.retries = QUERIES_MOST_RETRIES;
		rig_run(rig);
		rig_expect_whole(rig);
		expect_no_problems(rig);
		assert_int_equal(rig_found(rig, far)->hops, 63);
	}
}

int run_shapes(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fat_tree_with_many_in_flight),
		cmocka_unit_test(tangles_with_reordering),
		cmocka_unit_test(tangles_with_junk_and_doubled_answers),
		cmocka_unit_test(tangles_with_loss_lateness_and_busy_nodes),
		cmocka_unit_test(switches_with_one_buffer),
		cmocka_unit_test(loss_without_retries_is_reported),
		cmocka_unit_test(adapters_back_to_back),
		cmocka_unit_test(an_adapter_cabled_to_itself),
		cmocka_unit_test(an_adapter_is_no_way_into_its_other_subnet),
		cmocka_unit_test(an_adapter_at_63_hops),
		cmocka_unit_test(nothing_past_63_hops),
		cmocka_unit_test(a_long_route_gives_way_to_a_short_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
