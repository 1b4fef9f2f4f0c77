/* The subnet administrator's MCMemberRecord, with which a port joins a multicast group. */
#ifndef INFINIBAND_UMAD_SA_MCM_H
#define INFINIBAND_UMAD_SA_MCM_H

#include <infiniband/umad_sa.h>

struct umad_sa_mcmember_record {
	uint8_t mgid[16];
	uint8_t portgid[16];
	__be32 qkey;
	__be16 mlid;
	uint8_t mtu; /* this, rate and pkt_life have selectors */
	uint8_t tclass;
	__be16 pkey;
	uint8_t rate;
	uint8_t pkt_life;
	__be32 sl_flow_hop;  /* 4, 20 and 8 bits */
	uint8_t scope_state; /* 4 bits each */
	uint8_t proxy_join;  /* the top bit */
	uint8_t reserved[2];
	uint8_t pad[4];
};

/* Which fields a request has filled in. */
enum {
	UMAD_SA_MCM_COMP_MASK_MGID = 1 << 0,
	UMAD_SA_MCM_COMP_MASK_PORT_GID = 1 << 1,
	UMAD_SA_MCM_COMP_MASK_QKEY = 1 << 2,
	UMAD_SA_MCM_COMP_MASK_MLID = 1 << 3,
	UMAD_SA_MCM_COMP_MASK_MTU_SEL = 1 << 4,
	UMAD_SA_MCM_COMP_MASK_MTU = 1 << 5,
	UMAD_SA_MCM_COMP_MASK_TCLASS = 1 << 6,
	UMAD_SA_MCM_COMP_MASK_PKEY = 1 << 7,
	UMAD_SA_MCM_COMP_MASK_RATE_SEL = 1 << 8,
	UMAD_SA_MCM_COMP_MASK_RATE = 1 << 9,
	UMAD_SA_MCM_COMP_MASK_LIFE_TIME_SEL = 1 << 10,
	UMAD_SA_MCM_COMP_MASK_LIFE_TIME = 1 << 11,
	UMAD_SA_MCM_COMP_MASK_SL = 1 << 12,
	UMAD_SA_MCM_COMP_MASK_FLOW_LABEL = 1 << 13,
	UMAD_SA_MCM_COMP_MASK_HOP_LIMIT = 1 << 14,
	UMAD_SA_MCM_COMP_MASK_SCOPE = 1 << 15,
	UMAD_SA_MCM_COMP_MASK_JOIN_STATE = 1 << 16,
	UMAD_SA_MCM_COMP_MASK_PROXY_JOIN = 1 << 17
};

enum {
	UMAD_SA_MCM_ADDR_SCOPE_LINK_LOCAL = 0x2,
	UMAD_SA_MCM_ADDR_SCOPE_SITE_LOCAL = 0x5,
	UMAD_SA_MCM_ADDR_SCOPE_ORG_LOCAL = 0x8,
	UMAD_SA_MCM_ADDR_SCOPE_GLOBAL = 0xe
};

enum {
	UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER = 1 << 0,
	UMAD_SA_MCM_JOIN_STATE_NON_MEMBER = 1 << 1,
	UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_NON_MEMBER = 1 << 2,
	UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER = 1 << 3
};

/* The setters that return a field do not store it. The getters skip a null pointer. */

static inline __be32 umad_sa_mcm_set_sl_flow_hop(uint8_t sl, uint32_t flow_label, uint8_t hop_limit)
{
	return htonl((uint32_t)sl << 28 | (flow_label & 0xfffff) << 8 | hop_limit);
}

static inline void umad_sa_mcm_get_sl_flow_hop(__be32 field, uint8_t *sl, uint32_t *flow_label,
					       uint8_t *hop_limit)
{
	if (sl)
		*sl = (uint8_t)(ntohl(field) >> 28);
	if (flow_label)
		*flow_label = ntohl(field) >> 8 & 0xfffff;
	if (hop_limit)
		*hop_limit = (uint8_t)ntohl(field);
}

static inline uint8_t umad_sa_mcm_set_scope_state(uint8_t scope, uint8_t state)
{
	return (uint8_t)(scope << 4 | state);
}

static inline void umad_sa_mcm_get_scope_state(uint8_t field, uint8_t *scope, uint8_t *state)
{
	if (scope)
		*scope = field >> 4;
	if (state)
		*state = field & 0xf;
}

static inline void umad_sa_mcm_set_join_state(struct umad_sa_mcmember_record *record, uint8_t state)
{
	record->scope_state = umad_sa_mcm_set_scope_state(record->scope_state >> 4, state & 0xf);
}

static inline int umad_sa_mcm_get_proxy_join(struct umad_sa_mcmember_record *record)
{
	return record->proxy_join >> 7;
}

#endif
