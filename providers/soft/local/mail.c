#include "providers/soft/local/mail.h"

#include <errno.h>

#include "providers/soft/local/letters.h"

/* Enough for a burst to a peer that has yet to answer the first hello. */
#define CONGESTED_LETTERS 1024

void local_mail_lock(void)
{
	soft_enter(&local_node.engine);
}

void local_mail_unlock(void)
{
	soft_leave(&local_node.engine);
}

int local_mail_join(const char *call)
{
	return local_node_join(call);
}

uint64_t local_mail_self(void)
{
	return local_node.id;
}

int local_mail_directory(void)
{
	return local_node.fabric.directory;
}

int local_mail_send(uint64_t node, const void *message, size_t length)
{
	struct local_peer *peer;

	if (length > LOCAL_MAIL_MAX)
		return EMSGSIZE;
	if (!local_node.segment)
		return ENOTCONN;
	peer = local_peer_get(node, true);
	if (!peer)
		return errno;
	return local_letters_send(peer, LOCAL_MAIL, 0, message, (uint32_t)length);
}

void local_mail_break_off(uint64_t node)
{
	struct local_peer *peer = local_node.segment ? local_peer_find(node) : NULL;

	if (peer)
		local_peer_break_off(peer);
}

bool local_mail_congested(uint64_t node)
{
	const struct local_peer *peer = local_node.segment ? local_peer_find(node) : NULL;

	return peer && peer->letter_count >= CONGESTED_LETTERS;
}

void local_mail_timer_start(struct soft_timer *timer, uint64_t deadline)
{
	local_timer_start(timer, deadline);
}
