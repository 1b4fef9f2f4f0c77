#include "providers/soft/local/letters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct letter {
	struct vb_list node;
	struct local_request request;
	char data[];
};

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
	letter = malloc(sizeof(*letter) + length);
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
		free(letter);
		peer->letter_count--;
		sent = true;
	}
	return sent;
}

void local_letters_drop(struct local_peer *peer)
{
	struct letter *letter, *next;

	vb_list_for_each_safe(letter, next, &peer->letters, node)
		free(letter);
	vb_list_init(&peer->letters);
	peer->letter_count = 0;
}
