/* The header that the kernel puts before each MAD. */
#include "libibumad/buffer.h"

#include <assert.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <infiniband/umad.h>

#include "libibumad/report.h"

#define SHORT_HEADER offsetof(ib_user_mad_t, addr.pkey_index)

static_assert(sizeof(ib_user_mad_t) == 64 && SHORT_HEADER == 56, "the kernel's two layouts");

static atomic_bool has_pkey;

void mad_use_pkey_header(bool use)
{
	has_pkey = use;
}

size_t umad_size(void)
{
	return has_pkey ? sizeof(ib_user_mad_t) : SHORT_HEADER;
}

void *umad_get_mad(void *umad)
{
	return (char *)umad + umad_size();
}

int umad_status(void *umad)
{
	return (int)((ib_user_mad_t *)umad)->status;
}

ib_mad_addr_t *umad_get_mad_addr(void *umad)
{
	return &((ib_user_mad_t *)umad)->addr;
}

int umad_set_addr_net(void *umad, __be16 dlid, __be32 dqp, int sl, __be32 qkey)
{
	ib_mad_addr_t *address = umad_get_mad_addr(umad);

	address->lid = dlid;
	address->qpn = dqp;
	address->sl = (uint8_t)sl;
	address->qkey = qkey;
	return 0;
}

int umad_set_addr(void *umad, int dlid, int dqp, int sl, int qkey)
{
	return umad_set_addr_net(umad, htobe16((uint16_t)dlid), htobe32(dqp), sl, htobe32(qkey));
}

static uint32_t raw_flow_label(const ib_mad_addr_t *address)
{
	uint32_t label;

	memcpy(&label, &address->flow_label, sizeof(label));
	return label;
}

int umad_set_grh(void *umad, void *mad_addr)
{
	ib_mad_addr_t *address = umad_get_mad_addr(umad);
	const ib_mad_addr_t *route = mad_addr;

	address->grh_present = route != NULL;
	if (!route)
		return 0;
	memmove(address->gid, route->gid, sizeof(address->gid));
	address->hop_limit = route->hop_limit;
	address->traffic_class = route->traffic_class;
	/* Despite its type, the caller's is in host order. */
	address->flow_label = htobe32(raw_flow_label(route));
	return 0;
}

int umad_set_pkey(void *umad, int pkey_index)
{
	if (has_pkey)
		umad_get_mad_addr(umad)->pkey_index = (uint16_t)pkey_index;
	return 0;
}

int umad_get_pkey(void *umad)
{
	return has_pkey ? umad_get_mad_addr(umad)->pkey_index : 0;
}

void umad_addr_dump(ib_mad_addr_t *addr)
{
	char gid[2 * sizeof(addr->gid) + 1];

	for (size_t i = 0; i < sizeof(addr->gid); i++)
		snprintf(&gid[2 * i], 3, "%02x", addr->gid[i]);
	mad_print(__func__,
		  "qpn %d qkey 0x%x lid %u sl %d\ngrh_present %d gid_index %d hop_limit %d "
		  "traffic_class %d flow_label 0x%x pkey_index 0x%x\nGid 0x%s",
		  (int)be32toh(addr->qpn), be32toh(addr->qkey), be16toh(addr->lid), addr->sl,
		  addr->grh_present, addr->gid_index, addr->hop_limit, addr->traffic_class,
		  raw_flow_label(addr), addr->pkey_index, gid);
}

void umad_dump(void *umad)
{
	ib_user_mad_t *header = umad;

	mad_print(__func__, "agent id %d status %x timeout %d", (int)header->agent_id,
		  header->status, (int)header->timeout_ms);
	umad_addr_dump(&header->addr);
}
