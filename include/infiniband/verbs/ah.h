/* Paths to a destination, and the address handles that datagrams are sent to. */
#ifndef INFINIBAND_VERBS_AH_H
#define INFINIBAND_VERBS_AH_H

#include <infiniband/verbs/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* InfiniBand's rate codes, which are not in order of speed. */
enum ibv_rate {
	IBV_RATE_MAX = 0, /* as fast as the port goes */
	IBV_RATE_2_5_GBPS = 2,
	IBV_RATE_5_GBPS = 5,
	IBV_RATE_10_GBPS = 3,
	IBV_RATE_20_GBPS = 6,
	IBV_RATE_30_GBPS = 4,
	IBV_RATE_40_GBPS = 7,
	IBV_RATE_60_GBPS = 8,
	IBV_RATE_80_GBPS = 9,
	IBV_RATE_120_GBPS = 10,
	IBV_RATE_14_GBPS = 11,
	IBV_RATE_56_GBPS = 12,
	IBV_RATE_112_GBPS = 13,
	IBV_RATE_168_GBPS = 14,
	IBV_RATE_25_GBPS = 15,
	IBV_RATE_100_GBPS = 16,
	IBV_RATE_200_GBPS = 17,
	IBV_RATE_300_GBPS = 18,
	IBV_RATE_28_GBPS = 19,
	IBV_RATE_50_GBPS = 20,
	IBV_RATE_400_GBPS = 21,
	IBV_RATE_600_GBPS = 22,
	IBV_RATE_800_GBPS = 23,
	IBV_RATE_1200_GBPS = 24,
};

/* To and from multiples of 2.5 Gbit/s, and Mbit/s. No match gives -1 or IBV_RATE_MAX. */
int ibv_rate_to_mult(enum ibv_rate rate) __attribute__((__const__));
enum ibv_rate mult_to_ibv_rate(int mult) __attribute__((__const__));
int ibv_rate_to_mbps(enum ibv_rate rate) __attribute__((__const__));
enum ibv_rate mbps_to_ibv_rate(int mbps) __attribute__((__const__));

/* The global route header. Every datagram receive leaves its first 40 bytes for one. */
struct ibv_grh {
	__be32 version_tclass_flow;
	__be16 paylen;
	uint8_t next_hdr;
	uint8_t hop_limit;
	union ibv_gid sgid;
	union ibv_gid dgid;
};

struct ibv_global_route {
	union ibv_gid dgid;
	uint32_t flow_label;
	uint8_t sgid_index;
	uint8_t hop_limit;
	uint8_t traffic_class;
};

struct ibv_ah_attr {
	struct ibv_global_route grh; /* used if is_global */
	uint16_t dlid;
	uint8_t sl;
	uint8_t src_path_bits;
	uint8_t static_rate; /* enum ibv_rate */
	uint8_t is_global;
	uint8_t port_num;
};

struct ibv_ah {
	struct ibv_context *context;
	struct ibv_pd *pd;
	uint32_t handle;
};

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int ibv_destroy_ah(struct ibv_ah *ah);

/* The way back to the sender of a datagram. The first returns 0 or -1. */
int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
			struct ibv_grh *grh, struct ibv_ah_attr *ah_attr);
struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
				     uint8_t port_num);

/* The MAC address and VLAN behind a RoCE destination. Returns 0 or a negated errno value. */
int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
				uint8_t eth_mac[ETHERNET_LL_SIZE], uint16_t *vid);

#define IB_ROCE_UDP_ENCAP_VALID_PORT_MIN 0xC000
#define IB_ROCE_UDP_ENCAP_VALID_PORT_MAX 0xFFFF
#define IB_GRH_FLOWLABEL_MASK 0xFFFFF

/* RoCEv2's UDP source port for a flow: the label's 20 bits, folded into the 14 that may vary. */
static inline uint16_t ibv_flow_label_to_udp_sport(uint32_t flow_label)
{
	uint32_t label = flow_label & IB_GRH_FLOWLABEL_MASK;

	return (uint16_t)(IB_ROCE_UDP_ENCAP_VALID_PORT_MIN | ((label ^ (label >> 14)) & 0x3fff));
}

#ifdef __cplusplus
}
#endif

#endif
