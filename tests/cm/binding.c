/* Addresses and ports. Conflicts are tried within one process and between two. */
#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <unistd.h>

#include "support.h"

#define EPHEMERAL_PORTS 300

static int bind_to(struct rdma_cm_id *id, const char *numeric, uint16_t port)
{
	return rdma_bind_addr(id, address(numeric, port));
}

/* With one process, both parts of a test run in it. */
static bool plays(int rank)
{
	return peer_count() == 1 || peer_rank() == rank;
}

static uint16_t servers_port(struct rdma_cm_id *id)
{
	uint16_t mine = port_of(id);
	uint16_t theirs = peer_count() == 1 ? mine : peer_swap_value(mine);

	return is_server() ? mine : theirs;
}

PEER_TEST(an_address_gives_a_device, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);
	union ibv_gid gid = { 0 };

	assert_null(id->verbs);
	assert_int_equal(port_of(id), 0);
	assert_ok(bind_to(id, host, 0));
	assert_non_null(id->verbs);
	assert_ptr_equal(id->pd->context, id->verbs);
	assert_int_not_equal(id->port_num, 0);
	assert_int_not_equal(port_of(id), 0);
	assert_address(rdma_get_local_addr(id), host, port_of(id));
	assert_memory_not_equal(&id->route.addr.addr.ibaddr.sgid, &gid, sizeof(gid));
	assert_fails(bind_to(id, host, 0), EINVAL, "is bound");
	destroy(id);
}

PEER_TEST(the_wildcard_gives_no_device, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);
	struct ibv_qp_init_attr attr = qp_attr(IBV_QPT_RC);

	assert_ok(bind_to(id, wildcard(), 0));
	assert_null(id->verbs);
	assert_int_not_equal(port_of(id), 0);
	assert_fails(rdma_create_qp(id, NULL, &attr), EINVAL, "no device");
	destroy(id);
}

PEER_TEST(a_remote_address_cannot_be_bound, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);

	assert_fails(bind_to(id, remote_host(), 0), EADDRNOTAVAIL, remote_host());
	assert_fails(rdma_resolve_addr(id, address(remote_host(), 0), address(host, 1), TIMEOUT_MS),
		     EADDRNOTAVAIL, remote_host());
	assert_ok(bind_to(id, host, 0));
	destroy(id);
}

static void a_remote_address_does_not_resolve(bool bound)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);

	only_on_soft0("goes by the routing table");
	if (bound)
		assert_ok(bind_to(id, wildcard(), 0));
	assert_ok(rdma_resolve_addr(id, NULL, address(remote_host(), 1), TIMEOUT_MS));
	expect_status(id, RDMA_CM_EVENT_ADDR_ERROR, -EHOSTUNREACH);
	assert_explained(remote_host());
	assert_null(id->verbs);
	assert_ok(rdma_resolve_addr(id, NULL, address(host, 1), TIMEOUT_MS));
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_non_null(id->verbs);
	destroy(id);
}
PEER_CASE(a_remote_address_does_not_resolve, when_new, 1, false);
PEER_CASE(a_remote_address_does_not_resolve, when_bound, 1, true);

PEER_TEST(resolving_fills_in_the_route, 1)
{
	struct rdma_cm_id *id = route_to(new_channel(), RDMA_PS_TCP, host, 4321);
	struct ibv_port_attr port;

	assert_address(rdma_get_peer_addr(id), host, 4321);
	assert_int_equal(ntohs(rdma_get_dst_port(id)), 4321);
	assert_int_not_equal(port_of(id), 0);
	assert_address(rdma_get_local_addr(id), host, port_of(id));
	assert_ok(ibv_query_port(id->verbs, id->port_num, &port));
	assert_int_equal(id->route.num_paths, !on_softiwarp());
	if (on_softiwarp())
		return;
	if (port.link_layer == IBV_LINK_LAYER_INFINIBAND)
		assert_int_equal(ntohs(id->route.path_rec->dlid), port.lid);
	assert_int_equal(id->route.path_rec->mtu, port.active_mtu);
	assert_memory_equal(&id->route.path_rec->dgid, &id->route.addr.addr.ibaddr.dgid,
			    sizeof(union ibv_gid));
	destroy(id);
}

PEER_TEST(a_chosen_source_is_kept, 1)
{
	struct rdma_cm_id *first = new_id(NULL, RDMA_PS_TCP), *second = new_id(NULL, RDMA_PS_TCP);
	uint16_t port;

	assert_ok(bind_to(first, wildcard(), 0));
	port = port_of(first);
	assert_ok(rdma_resolve_addr(first, NULL, address(host, 1), TIMEOUT_MS));
	assert_address(rdma_get_local_addr(first), host, port);
	assert_fails(rdma_resolve_addr(second, address(host, port), address(host, 1), TIMEOUT_MS),
		     EADDRINUSE, on_softiwarp() ? "is taken" : "holds");
	destroy(first);
	assert_ok(rdma_resolve_addr(second, address(host, port), address(host, 1), TIMEOUT_MS));
	assert_address(rdma_get_local_addr(second), host, port);
	destroy(second);
}

PEER_TEST(listening_binds_a_new_id, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);

	assert_ok(rdma_listen(id, 1));
	assert_int_not_equal(port_of(id), 0);
	assert_address(rdma_get_local_addr(id), "0.0.0.0", port_of(id));
	assert_fails(rdma_listen(id, 1), EINVAL, "is listening");
	destroy(id);
}

PEER_TEST(ephemeral_ports_differ, 2)
{
	struct rdma_event_channel *channel = new_channel();
	uint16_t mine[EPHEMERAL_PORTS], theirs[EPHEMERAL_PORTS];
	static bool seen[UINT16_MAX + 1];

	for (int i = 0; i < EPHEMERAL_PORTS; i++) {
		struct rdma_cm_id *id = new_id(channel, RDMA_PS_TCP);

		set_flag(id, RDMA_OPTION_ID_REUSEADDR, i % 2);
		assert_ok(bind_to(id, host, 0));
		mine[i] = port_of(id);
	}
	peer_swap(mine, theirs, sizeof(mine));
	for (int i = 0; i < 2 * EPHEMERAL_PORTS; i++) {
		uint16_t port = i % 2 ? mine[i / 2] : theirs[i / 2];

		assert_true(port >= 1024 && !seen[port]);
		seen[port] = true;
	}
}

struct claim {
	const char *numeric;
	bool reuse, ipv6_only;
};

static int claim(struct rdma_cm_id *id, struct claim what, uint16_t port)
{
	set_flag(id, RDMA_OPTION_ID_REUSEADDR, what.reuse);
	if (what.ipv6_only)
		set_flag(id, RDMA_OPTION_ID_AFONLY, 1);
	return bind_to(id, what.numeric, port);
}

/* The kernel has another answer where a wildcard is involved. */
static int conflict_error(const char *one, const char *other)
{
	bool wild = !strcmp(one, wildcard()) || !strcmp(other, wildcard());

	return wild && !in_software() ? EADDRNOTAVAIL : EADDRINUSE;
}

static void try_both(struct claim first, struct claim second, bool conflict)
{
	struct rdma_cm_id *holder = new_id(NULL, RDMA_PS_TCP), *rival = new_id(NULL, RDMA_PS_TCP);
	int error = conflict_error(first.numeric, second.numeric);
	uint16_t port;

	peer_note("%s, then %s", first.numeric, second.numeric);
	if (plays(SERVER))
		assert_ok(claim(holder, first, 0));
	port = servers_port(holder);
	if (plays(CLIENT) && conflict)
		assert_fails(claim(rival, second, port), error, second.numeric);
	else if (plays(CLIENT))
		assert_ok(claim(rival, second, port));
	peer_barrier();
	destroy(holder);
	peer_barrier();
	if (plays(CLIENT) && conflict)
		assert_ok(claim(rival, second, port));
	destroy(rival);
	peer_barrier();
}

static void try_each_way(struct claim one, struct claim other, bool conflict)
{
	try_both(one, other, conflict);
	try_both(other, one, conflict);
}

static void conflicts(bool with_reuse)
{
	const struct claim own = { host, with_reuse, false },
			   any = { wildcard(), with_reuse, false };
	const struct claim exclusive = { host, false, false };

	try_both(own, own, !with_reuse);
	try_both(any, any, !with_reuse);
	try_each_way(own, any, !with_reuse);
	try_each_way(any, exclusive, true);
	try_each_way(own, exclusive, true);
}
PEER_CASE(conflicts, in_one_process, 1, false);
PEER_CASE(conflicts, between_processes, 2, false);
PEER_CASE(conflicts, with_reuse_in_one_process, 1, true);
PEER_CASE(conflicts, with_reuse_between_processes, 2, true);

static void loopback_conflicts(void)
{
	const struct claim one = { .numeric = "127.0.0.1" }, two = { .numeric = "127.0.0.2" };
	const struct claim ipv4 = { .numeric = "0.0.0.0" }, both = { .numeric = "::" };
	const struct claim ipv6 = { .numeric = "::", .ipv6_only = true },
			   six = { .numeric = "::1" };

	try_both(one, two, false);
	try_each_way(one, six, false);
	try_each_way(one, (struct claim){ .numeric = "::ffff:127.0.0.1" }, true);
	try_each_way(ipv4, six, false);
	try_each_way(ipv4, ipv6, false);
	try_each_way(ipv4, both, true);
	try_each_way(one, both, true);
	try_each_way(one, ipv6, false);
	try_each_way(six, ipv6, true);
}
PEER_CASE(loopback_conflicts, in_one_process, 1);
PEER_CASE(loopback_conflicts, between_processes, 2);

static void a_listener_shares_with_nobody(void)
{
	const struct claim shared = { host, true, false };
	struct rdma_cm_id *server = new_id(NULL, RDMA_PS_TCP), *other = new_id(NULL, RDMA_PS_TCP);
	uint16_t port;

	if (plays(SERVER))
		assert_ok(claim(server, shared, 0));
	port = servers_port(server);
	if (plays(CLIENT))
		assert_ok(claim(other, shared, port));
	peer_barrier();
	if (plays(SERVER))
		assert_fails(rdma_listen(server, 0), EADDRINUSE, "rdma_listen");
	peer_barrier();
	destroy(other);
	peer_barrier();
	if (plays(SERVER))
		assert_ok(rdma_listen(server, 0));
	peer_barrier();
	if (plays(CLIENT))
		assert_fails(claim(new_id(NULL, RDMA_PS_TCP), shared, port), EADDRINUSE, "holds");
}
PEER_CASE(a_listener_shares_with_nobody, in_one_process, 1);
PEER_CASE(a_listener_shares_with_nobody, between_processes, 2);

static void a_shared_port_outlasts_one_holder(bool wildcard_leaves)
{
	struct rdma_cm_id *own = new_id(NULL, RDMA_PS_TCP), *any = new_id(NULL, RDMA_PS_TCP);
	int error = conflict_error(host, wildcard_leaves ? host : wildcard());
	uint16_t port;

	if (is_server()) {
		assert_ok(claim(any, (struct claim){ wildcard(), true, false }, 0));
		assert_ok(claim(own, (struct claim){ host, true, false }, port_of(any)));
	}
	port = servers_port(any);
	if (is_server())
		destroy(wildcard_leaves ? any : own);
	peer_barrier();
	if (!is_server())
		assert_fails(bind_to(own, host, port), error, "holds");
	peer_barrier();
	if (is_server())
		destroy(wildcard_leaves ? own : any);
	peer_barrier();
	if (!is_server())
		assert_ok(bind_to(any, wildcard(), port));
}
PEER_CASE(a_shared_port_outlasts_one_holder, the_wildcard, 2, true);
PEER_CASE(a_shared_port_outlasts_one_holder, the_address, 2, false);

PEER_TEST(port_spaces_are_separate, 2)
{
	struct rdma_cm_id *id = new_id(new_channel(), is_server() ? RDMA_PS_TCP : RDMA_PS_UDP);
	uint16_t port;

	if (is_server())
		assert_ok(bind_to(id, host, 0));
	port = servers_port(id);
	if (!is_server())
		assert_ok(bind_to(id, host, port));
}

/* The listener's process rejects whatever reaches it, so the status tells whether anything did. */
static void reach(struct claim listening, const char *destination, bool reaches)
{
	struct rdma_event_channel *channel = new_channel();
	struct rdma_cm_id *listener = new_id(channel, RDMA_PS_TCP), *caller = NULL;
	uint16_t port;

	peer_note("%s called at %s", listening.numeric, destination);
	if (plays(SERVER)) {
		assert_ok(claim(listener, listening, 0));
		assert_ok(rdma_listen(listener, 0));
	}
	port = servers_port(listener);
	if (plays(CLIENT)) {
		caller = route_to(channel, RDMA_PS_TCP, destination, port);
		assert_ok(rdma_connect(caller, without_qp()));
	}
	if (plays(SERVER) && reaches) {
		struct rdma_cm_id *request = take_request(channel);

		assert_non_null(request->verbs);
		assert_int_equal(rdma_get_local_addr(request)->sa_family,
				 address(destination, 0)->sa_family);
		destroy(request);
	}
	if (caller) {
		expect_status(caller, RDMA_CM_EVENT_REJECTED,
			      reaches ? REJECT_CONSUMER : REJECT_NO_LISTENER);
		destroy(caller);
	}
	peer_barrier();
	destroy(listener);
	rdma_destroy_event_channel(channel);
}

PEER_TEST(the_wildcard_takes_the_address, 2)
{
	reach((struct claim){ .numeric = wildcard() }, host, true);
}

static void loopback_listeners(void)
{
	const struct claim one = { .numeric = "127.0.0.1" }, ipv4 = { .numeric = "0.0.0.0" };
	const struct claim both = { .numeric = "::" },
			   ipv6 = { .numeric = "::", .ipv6_only = true };

	reach(one, "127.0.0.2", false);
	reach(one, "::1", false);
	reach(one, "0.0.0.0", true);
	reach(one, "::ffff:127.0.0.1", true);
	reach(ipv4, "127.0.0.2", true);
	reach(ipv4, "::1", false);
	reach(both, "127.0.0.1", true);
	reach(both, "::1", true);
	reach(ipv6, "127.0.0.1", false);
	reach(ipv6, "::", true);
}
PEER_CASE(loopback_listeners, in_one_process, 1);
PEER_CASE(loopback_listeners, between_processes, 2);

PEER_TEST(loopback_listeners_share_a_port, 3)
{
	static const char *const hosts[] = { "127.0.0.1", "127.0.0.2" };
	struct rdma_event_channel *channel = new_channel();
	uint16_t port = 0;

	if (peer_rank() > 0)
		peer_receive(peer_rank() - 1, &port, sizeof(port));
	if (peer_rank() < 2) {
		struct rdma_cm_id *request;

		port = port_of(listen_at(channel, RDMA_PS_TCP, hosts[peer_rank()], port));
		peer_send(peer_rank() + 1, &port, sizeof(port));
		request = take_request(channel);
		assert_address(rdma_get_local_addr(request), hosts[peer_rank()], port);
		destroy(request);
		return;
	}
	for (int i = 0; i < 2; i++) {
		struct rdma_cm_id *id = route_to(channel, RDMA_PS_TCP, hosts[i], port);

		assert_ok(rdma_connect(id, without_qp()));
		expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
	}
}

PEER_TEST(every_address_of_this_host_connects, 1)
{
	int family = address(host, 0)->sa_family, tried = 0;
	struct ifaddrs *interfaces;

	only_on_soft0("has only the addresses of its devices");
	assert_ok(getifaddrs(&interfaces));
	for (struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
		const union address *own = (void *)each->ifa_addr;
		struct rdma_cm_id *listener, *active;
		char text[INET6_ADDRSTRLEN];

		if (!own || own->any.sa_family != family || !(each->ifa_flags & IFF_UP))
			continue;
		inet_ntop(family,
			  family == AF_INET ? (void *)&own->ipv4.sin_addr
					    : (void *)&own->ipv6.sin6_addr,
			  text, sizeof(text));
		peer_note("%s", text);
		listener = listen_at(new_channel(), RDMA_PS_TCP, text, 0);
		assert_non_null(listener->verbs);
		active = route_to(new_channel(), RDMA_PS_TCP, text, port_of(listener));
		destroy(connect_here(active, listener));
		destroy(active);
		destroy(listener);
		tried++;
	}
	freeifaddrs(interfaces);
	if (!tried)
		peer_skip("no interface has an address of this family");
}

/* As a program does that copies or scans a directory tree. */
PEER_TEST(closing_another_descriptor_of_the_ports_file_frees_nothing, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	const char *fabric = getenv("VERBENA_FABRIC");
	char path[PATH_MAX];

	only_on_soft0("has no file `ports`");
	if (fabric && *fabric)
		snprintf(path, sizeof(path), "%s/ports", fabric);
	else
		snprintf(path, sizeof(path), "/tmp/verbena-%u/ports", geteuid());
	if (is_server())
		assert_ok(close(open(path, O_RDONLY)));
	peer_barrier();
	if (is_server()) {
		take_request(id->channel);
		return;
	}
	assert_fails(rdma_bind_addr(new_id(NULL, RDMA_PS_TCP), rdma_get_peer_addr(id)), EADDRINUSE,
		     "holds");
	assert_ok(rdma_connect(id, without_qp()));
}
