#include "party.h"

#include <arpa/inet.h>
#include <infiniband/verbena.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "fuse.h"
#include "tests/behaviour/support/hosts.h"
#include "tests/behaviour/support/random.h"

#define PATTERN_PLACES 65521

static uint8_t pattern[PATTERN_PLACES + PLAN_LARGEST];

void pattern_make(void)
{
	for (size_t at = 0; at < sizeof(pattern); at++)
		pattern[at] = scramble(at) % (SPENT < BLANK ? SPENT : BLANK);
}

const uint8_t *pattern_at(uint64_t name)
{
	return pattern + scramble(name) % PATTERN_PLACES;
}

struct sockaddr_in party_address(int rank, uint16_t port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = port,
				     .sin_addr.s_addr =
					     inet_addr(host_address(rank) ?: "127.0.0.1") };
}

struct party party_join(struct round *round, int rank)
{
	round->sides[rank].pid = getpid();
	return (struct party){
		.round = round,
		.plan = &round->plan,
		.habits = &round->plan.habits[rank],
		.rank = rank,
		.me = &round->sides[rank],
		.other = &round->sides[!rank],
	};
}

void party_fail(const struct party *party, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s: ", party->rank == SURVIVOR ? "survivor" : "its peer");
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	_exit(1);
}

void party_expect_same(const struct party *party, const uint8_t *bytes, const uint8_t *model,
		       size_t length, const char *what)
{
	size_t at = 0;

	if (!memcmp(bytes, model, length))
		return;
	while (at + 1 < length && bytes[at] == model[at])
		at++;
	party_fail(party, "%s: byte %zu of %zu is 0x%02x, not 0x%02x", what, at, length, bytes[at],
		   model[at]);
}

static bool is_victim(const struct party *party)
{
	return party->plan->signal && party->plan->victim == party->rank;
}

void party_enter(const struct party *party, enum stage stage)
{
	party->me->stage = stage;
	if (is_victim(party))
		fuse_enter(party);
}

void party_step(const struct party *party, const char *call)
{
	party->me->call = call;
	party->me->beats++;
	if (is_victim(party))
		fuse_step(party);
}

bool party_peer_is_dead(const struct party *party)
{
	return party->plan->signal == SIGKILL && party->round->struck;
}

bool party_is_alone(const struct party *party)
{
	return party_peer_is_dead(party) || party->other->ending;
}

bool party_has_excuse(const struct party *party)
{
	/* On RoCE only a time-out shows a death, and a busy machine can outlast a short one. */
	return party->other->ending ||
	       (party->plan->signal == SIGKILL &&
		(run.link == ROCE || (party->round->lit && !is_victim(party))));
}

bool party_winds_down(const struct party *party)
{
	return party->round->resumed || party->plan->stage > TRAFFIC;
}

void party_fail_call(const struct party *party)
{
	party_fail(party, "not so: %s: %m; %s", party->me->call, verbena_last_error());
}

bool party_await(const struct party *party, _Atomic bool *flag)
{
	party->me->call = "a wait for the peer";
	while (!*flag && !party_peer_is_dead(party) && !party->other->ended) {
		party->me->beats++;
		usleep(100);
	}
	return *flag;
}
