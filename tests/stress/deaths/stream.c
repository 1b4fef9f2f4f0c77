#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <rdma/rsocket.h>
#include <string.h>

#include "tests/behaviour/support/random.h"

#define LAST_SENDS 4

struct stream {
	const struct party *party;
	int socket;
	struct random random;
	uint8_t *buffer;
	uint64_t received;
	unsigned last_sends;
	bool at_end;
};

/* A side's bytes are one stretch of the pattern, again and again. Shortens `*length` to fit. */
static const uint8_t *bytes_at(const struct plan *plan, int rank, uint64_t position, size_t *length)
{
	size_t offset = position % PLAN_LARGEST;

	if (*length > PLAN_LARGEST - offset)
		*length = PLAN_LARGEST - offset;
	return pattern_at(plan->seed + rank) + offset;
}

static int take_caller(const struct party *party, int listener)
{
	struct sockaddr_in own = party_address(party->rank, 0);
	struct pollfd callers = { listener, POLLIN, 0 };
	socklen_t size = sizeof(own);
	int socket = -1;

	MUST(party, !rbind(listener, (struct sockaddr *)&own, size));
	MUST(party, !rlisten(listener, 1));
	party_must(party, !rgetsockname(listener, (struct sockaddr *)&own, &size) &&
				  !rfcntl(listener, F_SETFL, O_NONBLOCK));
	party->me->port = own.sin_port;
	party->me->addressed = true;
	party_enter(party, CONNECTING);
	while (socket < 0 && !party_is_alone(party)) {
		MUST(party, rpoll(&callers, 1, 1) >= 0);
		TRY(party, (socket = raccept(listener, NULL, NULL)) >= 0 || errno == EAGAIN);
	}
	return socket;
}

static bool call(const struct party *party, int socket)
{
	struct sockaddr_in server;
	bool connected;

	if (!party_await(party, &party->other->addressed))
		return false;
	server = party_address(!party->rank, party->other->port);
	party_enter(party, CONNECTING);
	/* Nearly all of connecting is in the one call, so every step must come before it. */
	for (unsigned i = 0; i < party->plan->step; i++)
		party_step(party, "rconnect");
	party->me->may_wait = true;
	connected = TRY(party, !rconnect(socket, (struct sockaddr *)&server, sizeof(server)));
	party->me->may_wait = false;
	return connected;
}

/* These two return false once the stream has failed. */
static bool send_some(struct stream *stream)
{
	const struct party *party = stream->party;
	size_t length = 1 + random_below(&stream->random, party->plan->largest);
	const uint8_t *bytes = bytes_at(party->plan, party->rank, party->me->delivered, &length);
	ssize_t sent;

	if (!party->habits->requests || stream->last_sends == LAST_SENDS) {
		party->me->sent_all = true;
		return TRY(party, !rshutdown(stream->socket, SHUT_WR));
	}
	if (!TRY(party,
		 (sent = rsend(stream->socket, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL)) > 0 ||
			 errno == EAGAIN))
		return false;
	party->me->delivered += sent > 0 ? sent : 0;
	stream->last_sends += party_winds_down(party);
	return true;
}

static bool receive_some(struct stream *stream)
{
	const struct party *party = stream->party;
	size_t length = 1 + random_below(&stream->random, party->plan->largest);
	const uint8_t *model = bytes_at(party->plan, !party->rank, stream->received, &length);
	ssize_t got;

	if (!TRY(party, (got = rrecv(stream->socket, stream->buffer, length, MSG_DONTWAIT)) >= 0 ||
				errno == EAGAIN))
		return false;
	stream->at_end = !got;
	if (!got && (!party->other->sent_all || stream->received != party->other->delivered))
		party_fail(party, "end-of-file after %ju bytes of %ju, from a peer that has %s",
			   stream->received, party->other->delivered,
			   party->other->sent_all ? "shut down" : "not shut down");
	if (got > 0) {
		party_expect_same(party, stream->buffer, model, got, "the stream");
		stream->received += got;
		party->me->checked++;
	}
	return true;
}

static void exchange(const struct party *party, int socket)
{
	struct stream stream = { .party = party,
				 .socket = socket,
				 .random = { party->plan->seed + party->rank },
				 .buffer = party->round->arenas[party->rank] };
	bool sound = true;

	party_enter(party, TRAFFIC);
	while (sound && !(stream.at_end && party->me->sent_all)) {
		struct pollfd ready = { socket,
					(stream.at_end ? 0 : POLLIN) |
						(party->me->sent_all ? 0 : POLLOUT),
					0 };

		party->me->may_wait = party->habits->sleeps;
		MUST(party, rpoll(&ready, 1, party->habits->sleeps ? -1 : 1) >= 0);
		party->me->may_wait = false;
		sound = (stream.at_end || receive_some(&stream)) &&
			(party->me->sent_all || send_some(&stream));
	}
}

void round_by_rsocket(const struct party *party)
{
	bool serves = party->plan->server == party->rank;
	int first, socket;

	MUST(party, (first = rsocket(AF_INET, SOCK_STREAM, 0)) >= 0);
	socket = serves ? take_caller(party, first) : call(party, first) ? first : -1;
	if (socket >= 0)
		exchange(party, socket);
	party->me->ending = true;
	party_enter(party, PARTING);
	if (serves && socket >= 0)
		MUST(party, !rclose(socket));
	MUST(party, !rclose(first));
	party->me->ended = true;
}
