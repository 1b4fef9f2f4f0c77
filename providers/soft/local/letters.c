#include "providers/soft/local/letters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "providers/soft/local/mail.h"

#define SPARES 64

struct letter {
	struct vb_list node;
	struct local_request request;
	char data[];
};

/* For when there is no memory, since a peer that misses a letter may wait for ever. */
static struct spare {
	char room[sizeof(struct letter) + LOCAL_MAIL_MAX] VB_ALIGNED(8);
	bool taken;
} spares[SPARES];

static struct letter *take(uint32_t length)
{
	struct letter *letter = malloc(sizeof(*letter) + length);

	for (size_t i = 0; !letter && length <= LOCAL_MAIL_MAX && i < SPARES; i++) {
		if (!spares[i].taken) {
			spares[i].taken = true;
			letter = (struct letter *)spares[i].room;
		}
	}
	return letter;
}

static void discard(struct letter *letter)
{
	size_t index = ((uintptr_t)letter - (uintptr_t)spares) / sizeof(*spares);

	if (index < SPARES)
		spares[index].taken = false;
	else
		free(letter);
}

static bool put(struct local_peer *peer, struct local_request request, const void *data)
{
	struct local_slot *slot;

	if (!peer->segment)
		return false;
	local_peer_reclaim(peer);
	slot = local_outbox_claim(&peer->out, request.length, &request.data_at);
	if (!slot)
		return false;
	if (request.length)
		memcpy(&peer->out.ring->arena[request.data_at], data, request.length);
	slot->request = request;
	local_outbox_commit(&peer->out, slot, 0);

	/* A program that has been polling may now be waiting for a connection event instead. */
	if (request.kind == LOCAL_MAIL)
		local_ring_bell(peer->bell);
	else
		local_peer_wake(peer);
	return true;
}

int local_letters_send(struct local_peer *peer, enum local_kind kind, uint32_t target,
		       const void *data, uint32_t length)
{
	const struct local_request request = { .kind = kind, .target = target, .length = length };
	struct letter *letter;

	if (vb_list_empty(&peer->letters) && put(peer, request, data))
		return 0;
	letter = take(length);
	if (!letter)
		return ENOMEM;
	letter->request = request;
	if (length)
		memcpy(letter->data, data, length);
	vb_list_append(&peer->letters, &letter->node);
	peer->letter_count++;
	return 0;
}

bool local_letters_flush(struct local_peer *peer)
{
	struct letter *letter, *next;
	bool sent = false;

	vb_list_for_each_safe(letter, next, &peer->letters, node) {
		if (!put(peer, letter->request, letter->data))
			break;
		vb_list_remove(&letter->node);
		discard(letter);
		peer->letter_count--;
		sent = true;
	}
	return sent;
}

void local_letters_drop(struct local_peer *peer)
{
	struct letter *letter, *next;

	vb_list_for_each_safe(letter, next, &peer->letters, node)
		discard(letter);
	vb_list_init(&peer->letters);
	peer->letter_count = 0;
}
