/* Each planted fault is reported, in so many words, and nothing else is. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/fabric/simulation/rig.h"

/* Hosts n0 to n3, spines n4 and n5, leaves n6 and n7. */
static struct rig *small_tree(uint64_t seed)
{
	struct rig *rig = rig_reset(seed);

	rig_fat_tree(rig, 2, 2, 2);
	return rig;
}

#define N(id) (&rig->model.nodes[id])

static void set_active(struct model_port *port, uint32_t widths, uint32_t speeds)
{
	port->active = port->peer->active = (struct model_rates){ widths, speeds };
}

TEST(every_width_and_speed)
{
	static const struct {
		uint32_t width, speeds;
		const char *text;
	} cases[] = {
		{ X1, SDR, "1x SDR (2.5 Gb/s)" },	{ X8, DDR, "8x DDR (40 Gb/s)" },
		{ X12, QDR, "12x QDR (120 Gb/s)" },	{ X4, QDR | FDR10, "4x FDR10 (40 Gb/s)" },
		{ X4, QDR | FDR, "4x FDR (56 Gb/s)" },	{ X4, SDR | EDR, "4x EDR (100 Gb/s)" },
		{ X2, HDR, "2x HDR (100 Gb/s)" },	{ X4, NDR, "4x NDR (400 Gb/s)" },
		{ X4, NDR | XDR, "4x XDR (800 Gb/s)" }, { X12, XDR, "12x XDR (2400 Gb/s)" },
		{ 0x40, QDR, "an unknown rate" },
	};

	for (size_t i = 0; i < VB_ARRAY_SIZE(cases); i++) {
		struct rig *rig = small_tree(i);

		for (int id = 0; id < rig->model.count; id++) {
			N(id)->vendor = 0x2c9;
			N(id)->capabilities |= 1 << 15;
			N(id)->capabilities_2 = 1 << 11;
		}
		set_active(&N(6)->ports[2], cases[i].width, cases[i].speeds);
		rig_run(rig);
		assert_string_equal(rate_full(port_rate(&rig_found(rig, N(6))->ports[2])).text,
				    cases[i].text);
		assert_string_equal(rate_full(port_rate(&rig_found(rig, N(1))->ports[1])).text,
				    cases[i].text);
	}
}

TEST(extended_speeds_need_their_capability)
{
	struct rig *rig = small_tree(1);

	set_active(&N(6)->ports[2], X4, QDR | HDR | XDR);
	N(1)->capabilities = 0;
	N(6)->capabilities_2 = 1 << 11;
	rig_run(rig);
	assert_int_equal(port_rate(&rig_found(rig, N(1))->ports[1]).speed, SPEED_QDR);
	assert_int_equal(port_rate(&rig_found(rig, N(6))->ports[2]).speed, SPEED_HDR);
}

TEST(slow_links)
{
	struct rig *rig = small_tree(1);

	set_active(&N(6)->ports[3], X1, HDR);
	set_active(&N(7)->ports[1], X4, EDR);
	N(2)->ports[1].enabled.speeds &= ~HDR;
	/* An older adapter, a split port, and ports that could be ganged: all at their best. */
	set_active(&N(7)->ports[2], X4, FDR);
	N(3)->ports[1].supported.speeds = SDR | DDR | QDR | FDR;
	set_active(&N(6)->ports[2], X2, HDR);
	N(6)->ports[2].supported.widths = X1 | X2;
	N(7)->ports[4].supported.widths = N(5)->ports[2].supported.widths = X1 | X4 | X8 | X12;
	rig_run(rig);
	expect_problems(
		rig, "slow: n4[1] - n6[3] runs at 1x HDR (50 Gb/s) of a possible 4x HDR (200 Gb/s)",
		"slow: n7[1] - n2[1] runs at 4x EDR (100 Gb/s) of a possible 4x HDR (200 Gb/s), "
		"which n2[1] has not enabled");

	N(7)->ports[4].enabled.widths = N(5)->ports[2].enabled.widths = X4 | X12;
	rig->problems.tolerance.fast_enough = 100;
	rig_run(rig);
	assert_int_equal(rig->problems.count, 1);
	rig->problems.tolerance.fast_enough = 201;
	rig_run(rig);
	assert_non_null(strstr(rig->problems.list[2].text, "of a possible 12x HDR"));

	set_active(&N(7)->ports[2], X1, SDR);
	rig_run(rig);
	assert_non_null(strstr(rig->problems.list[0].text, "n7[2] - n3[1] runs at 1x SDR"));
}

TEST(every_counter)
{
	static const uint8_t counters[24] = { [4] = 1, 2, 3, 4,	 0, 5,	  0,	6,    0,    7,
					      0,       8, 9, 10, 0, 0xbf, 0xee, 0xee, 0xff, 0xff };
	struct rig *rig = small_tree(1);

	memcpy(N(3)->ports[1].counters, counters, sizeof(counters));
	N(4)->ports[3].counters[7] = 9;
	rig_run(rig);
	expect_problems(
		rig,
		"errors: n3[1] (to n7[2]): SymbolErrorCounter 258, LinkErrorRecoveryCounter 3, "
		"LinkDownedCounter 4, PortRcvErrors 5, PortRcvRemotePhysicalErrors 6, "
		"PortRcvSwitchRelayErrors 7, PortXmitDiscards 8, PortXmitConstraintErrors 9, "
		"PortRcvConstraintErrors 10, LocalLinkIntegrityErrors 11, "
		"ExcessiveBufferOverrunErrors 15+, VL15Dropped 65535+",
		"errors: n4[3] (down): LinkDownedCounter 9");

	rig->problems.tolerance.errors = 258;
	rig_run(rig);
	expect_problems(rig, "errors: n3[1] (to n7[2]): SymbolErrorCounter 258, "
			     "ExcessiveBufferOverrunErrors 15+, VL15Dropped 65535+");
}

TEST(a_sum_spares_questions_and_hides_nothing)
{
	struct rig *rig = small_tree(1);
	uint64_t clean;

	rig_run(rig);
	clean = rig->discovery->queries.sent;
	assert_int_equal(rig_found(rig, N(7))->ports[5].counters_outcome, ANSWERED);
	N(7)->ports[4].counters[23] = 1;
	rig_run(rig);
	expect_problems(rig, "errors: n7[4] (to n5[2]): VL15Dropped 1");
	assert_int_equal(rig->discovery->queries.sent, clean + N(7)->port_count);
	N(7)->refuses = 0x01;
	rig_run(rig);
	expect_problems(rig, "errors: n7[4] (to n5[2]): VL15Dropped 1");
}

TEST(managers)
{
	struct rig *rig = small_tree(1);

	N(4)->ports[0].has_manager = true;
	N(4)->ports[0].manager_state = 2;
	N(4)->ports[0].manager_priority = 14;
	rig_run(rig);
	expect_no_problems(rig);
	assert_string_equal(port_manager_state(rig_found(rig, N(4))->ports), "standby");
	assert_int_equal(rig_found(rig, N(4))->ports[0].manager.priority, 14);

	N(4)->ports[0].manager_state = 3;
	rig_run(rig);
	expect_problems(rig, "manager: n0[1] and n4[0] are both master");

	N(4)->ports[0].manager_state = 2;
	N(0)->drops = 0x20;
	rig_run(rig);
	expect_problems(rig, "manager: the subnet manager on n0[1] does not tell its state",
			"manager: no subnet manager is known to be master");
}

TEST(a_link_that_the_manager_left_out)
{
	struct rig *rig = small_tree(1);

	N(3)->ports[1].state = N(7)->ports[2].state = 2;
	N(3)->ports[1].lid = 0;
	rig_run(rig);
	expect_problems(rig, "inactive: n7[2] - n3[1] carries no data: its state is init");
}

TEST(nodes_that_fail_to_answer)
{
	struct rig *rig = small_tree(1);

	N(1)->silent = true;
	N(2)->garbles = N(5)->refuses = 0x11;
	N(3)->drops = 0x10;
	N(7)->drops = 0x12;
	rig_run(rig);
	expect_problems(
		rig, "silent: 0xf452140300000300 does not answer when asked for its description",
		"silent: n6[2] is up, but the node beyond it does not answer",
		"silent: n6[4] is up, but the node beyond it refuses to answer",
		"silent: n7 does not answer when asked for the counters of port 1 and 4 more",
		"silent: n7[1] is up, but the node beyond it gives a malformed answer",
		"silent: n7[4] is up, but the node beyond it refuses to answer");
}

TEST(a_switch_that_hides_its_ports)
{
	struct rig *rig = small_tree(1);

	N(5)->garbles = 0x15;
	rig_run(rig);
	assert_ptr_equal(rig_found(rig, N(7))->ports[4].peer, &rig_found(rig, N(5))->ports[2]);
	expect_problems(rig,
			"silent: n5 gives a malformed answer when asked for the state of port 0 "
			"and 3 more");
}

TEST(a_protected_subnet)
{
	struct rig *rig = small_tree(1);

	for (int id = 0; id < rig->model.count; id++)
		N(id)->m_key = 0xfedcba9876543210;
	rig_run(rig);
	assert_null(rig->subnet->origin);
	assert_int_equal(rig->discovery->queries.sent, 4);
	assert_int_equal(rig->elapsed, 800 * VB_MILLISECOND);

	rig->settings.m_key = 0xfedcba9876543210;
	rig_run(rig);
	rig_expect_whole(rig);
}

static void make_twin(struct model_node *node, const struct model_node *of)
{
	node->guid = of->guid;
	for (int number = 0; number <= node->port_count; number++)
		node->ports[number].guid = of->guid + number;
}

TEST(duplicate_guids)
{
	for (int seed = 0; seed < 20; seed++) {
		struct rig *rig = small_tree(seed);

		make_twin(N(3), N(0));
		make_twin(N(5), N(4));
		N(2)->ports[1].guid = N(1)->ports[1].guid;
		rig_run(rig);
		rig_expect_whole(rig);
		expect_problems(rig,
				"duplicate: n0 (on n6[1]) and n3 (on n7[2]) both have the GUID "
				"0xf452140300000000",
				"duplicate: n1 (on n6[2]) and n2 (on n7[1]) both have the GUID "
				"0xf452140300000101",
				"duplicate: n4 (on n6[3]) and n5 (on n6[4]) both have the GUID "
				"0xf452140300000400");
	}
}

TEST(a_duplicate_lid)
{
	struct rig *rig = small_tree(1);

	N(3)->ports[1].lid = N(2)->ports[1].lid = N(6)->ports[0].lid;
	N(2)->ports[1].state = 2;
	N(6)->ports[1].counters[5] = 1;
	rig_run(rig);
	expect_problems(rig,
			"duplicate: n3[1] and n6[0] both have the LID 247, so their counters are "
			"not read",
			"inactive: n7[1] - n2[1] carries no data: its state is init");
}

static uint64_t moment;

static void toggle_cable(struct rig *rig)
{
	struct model_port *near = &N(5)->ports[2], *far = &N(7)->ports[4];

	if (rig->discovery->queries.sent != moment)
		return;
	if (near->peer) {
		near->peer = far->peer = NULL;
		near->state = far->state = 1;
	} else {
		model_join(N(5), 2, N(7), 4);
	}
}

TEST(a_cable_that_comes_or_goes_makes_no_twins)
{
	for (moment = 1; moment < 80; moment++) {
		struct rig *rig = small_tree(moment);

		rig->model.lenient = true;
		rig->meddle = toggle_cable;
		/* It is pulled during the first run, and plugged in during the second. */
		for (int run = 0; run < 2; run++) {
			rig_run(rig);
			assert_int_equal(rig->discovery->twins, 0);
			assert_in_range(rig->subnet->count, 6, 8);
		}
	}
}

/* A drop would show as VL15Dropped, in this report and in every later one. */
TEST(a_switch_is_not_flooded)
{
	struct rig *rig = rig_reset(1);

	rig_fat_tree(rig, 1, 0, 36);
	rig->weather.buffers = 4;
	rig_run(rig);
	rig_expect_whole(rig);
	assert_int_equal(rig->discovery->queries.resent, 0);
}

static bool are_neighbours(const struct model_node *a, const struct model_node *b)
{
	for (int number = 1; number <= a->port_count; number++) {
		if (a->ports[number].peer && a->ports[number].peer->node == b)
			return true;
	}
	return false;
}

/* A cable between twins can look just like one from a switch to itself. */
TEST(twin_switches_in_tangles)
{
	int tried = 0;

	for (int seed = 0; tried < 100; seed++) {
		struct rig *rig = rig_reset(seed);
		struct model_node *a, *b;

		rig_tangle(rig);
		a = N(rig_random(rig, rig->model.count));
		b = N(rig_random(rig, rig->model.count));
		if (a == b || !a->is_switch || !b->is_switch || are_neighbours(a, b))
			continue;
		tried++;
		a->port_count = b->port_count = vb_max(a->port_count, b->port_count);
		for (int number = 1; number <= a->port_count; number++) {
			if (!a->ports[number].peer)
				a->ports[number] = (struct model_port){ a, number, .state = 1 };
			if (!b->ports[number].peer)
				b->ports[number] = (struct model_port){ b, number, .state = 1 };
		}
		make_twin(a, b);
		rig_run(rig);
		rig_expect_whole(rig);
		assert_int_equal(rig->problems.count, 1);
		assert_int_equal(rig->problems.list[0].kind, PROBLEM_DUPLICATE);
	}
}

TEST(a_subnet_of_clones_ends)
{
	struct rig *rig = rig_reset(1);

	rig_fat_tree(rig, 8, 4, 2);
	for (int id = 16; id < rig->model.count; id++)
		make_twin(N(id), N(16));
	rig_run(rig);
	assert_in_range(rig->discovery->twins, 11, DISCOVERY_MOST_TWINS);
	assert_int_equal(rig->problems.list[0].kind, PROBLEM_DUPLICATE);
}

TEST(lies_leave_a_consistent_subnet_that_prints)
{
	int out = dup(STDOUT_FILENO), null = open("/dev/null", O_WRONLY);

	for (int seed = 0; seed < 150; seed++) {
		struct rig *rig = rig_reset(seed);
		struct fabric_report report = { .device = "model",
						.nodes = seed % 2,
						.links = true };

		rig_tangle(rig);
		rig->weather.lies = 3;
		rig->model.lenient = true;
		rig_run(rig);
		subnet_each_port(rig->subnet, port) {
			assert_true(!port->peer || (port->number && port->peer->peer == port));
			assert_in_range(port->node->hops, 0, SUBNET_MOST_HOPS);
		}
		if (!rig->subnet->origin)
			continue;
		report.discovery = rig->discovery;
		report.subnet = rig->subnet;
		report.problems = &rig->problems;
		fflush(stdout);
		dup2(null, STDOUT_FILENO);
		fabric_print_text(&report);
		fabric_print_json(&report);
		fabric_print_dot(&report);
		fflush(stdout);
		dup2(out, STDOUT_FILENO);
	}
	close(null);
	close(out);
}

int run_faults(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_width_and_speed),
		cmocka_unit_test(extended_speeds_need_their_capability),
		cmocka_unit_test(slow_links),
		cmocka_unit_test(every_counter),
		cmocka_unit_test(a_sum_spares_questions_and_hides_nothing),
		cmocka_unit_test(managers),
		cmocka_unit_test(a_link_that_the_manager_left_out),
		cmocka_unit_test(nodes_that_fail_to_answer),
		cmocka_unit_test(a_switch_that_hides_its_ports),
		cmocka_unit_test(a_protected_subnet),
		cmocka_unit_test(duplicate_guids),
		cmocka_unit_test(a_duplicate_lid),
		cmocka_unit_test(a_cable_that_comes_or_goes_makes_no_twins),
		cmocka_unit_test(a_switch_is_not_flooded),
		cmocka_unit_test(twin_switches_in_tangles),
		cmocka_unit_test(a_subnet_of_clones_ends),
		cmocka_unit_test(lies_leave_a_consistent_subnet_that_prints),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
