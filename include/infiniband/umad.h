/* Management datagrams (MADs): finding a port, opening it, and exchanging MADs through it. */
#ifndef INFINIBAND_UMAD_H
#define INFINIBAND_UMAD_H

#include <arpa/inet.h>
#include <endian.h>
#include <linux/types.h>
#include <stdint.h>
#include <stdlib.h>

#include <infiniband/arch.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Adapters and their ports. A null name, or UMAD_ANY_PORT, lets the library choose. */

#define UMAD_ANY_PORT 0
#define UMAD_CA_NAME_LEN 20
#define UMAD_CA_MAX_PORTS 10
#define UMAD_CA_MAX_AGENTS 32
#define UMAD_MAX_DEVICES 128
#define UMAD_MAX_PORTS 192

typedef struct umad_port {
	char ca_name[UMAD_CA_NAME_LEN];
	int portnum;
	unsigned int base_lid;
	unsigned int lmc;
	unsigned int sm_lid;
	unsigned int sm_sl;
	unsigned int state;
	unsigned int phys_state;
	unsigned int rate; /* whole Gb/s */
	__be32 capmask;
	__be64 gid_prefix;
	__be64 port_guid;
	unsigned int pkeys_size;
	uint16_t *pkeys;
	char link_layer[UMAD_CA_NAME_LEN];
} umad_port_t;

typedef struct umad_ca {
	char ca_name[UMAD_CA_NAME_LEN];
	unsigned int node_type;
	int numports;
	char fw_ver[20];
	char ca_type[40];
	char hw_ver[20];
	__be64 node_guid;
	__be64 system_guid;
	umad_port_t *ports[UMAD_CA_MAX_PORTS]; /* by number; only a switch has port 0 */
} umad_ca_t;

struct umad_device_node {
	struct umad_device_node *next;
	const char *ca_name;
};

/* A multi-plane adapter has one device for subnet management, and one for general services. */
struct umad_ca_pair {
	char smi_name[UMAD_CA_NAME_LEN];
	uint32_t smi_preferred_port;
	char gsi_name[UMAD_CA_NAME_LEN];
	uint32_t gsi_preferred_port;
};

int umad_init(void);
int umad_done(void);

struct umad_device_node *umad_get_ca_device_list(void);
int umad_sort_ca_device_list(struct umad_device_node **head, size_t size);
void umad_free_ca_device_list(struct umad_device_node *head);
int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max);

int umad_get_ca(const char *ca_name, umad_ca_t *ca);
int umad_release_ca(umad_ca_t *ca);
int umad_get_ca_portguids(const char *ca_name, __be64 *portguids, int max);
int umad_get_port(const char *ca_name, int portnum, umad_port_t *port);
int umad_release_port(umad_port_t *port);

int umad_get_smi_gsi_pairs(struct umad_ca_pair cas[], size_t max);
int umad_get_smi_gsi_pair_by_ca_name(const char *devname, uint8_t portnum,
				     struct umad_ca_pair *ca_pair, unsigned int enforce_smi);

/* Open ports, and the agents on them. */

enum {
	UMAD_USER_RMPP = 1 << 0
};

struct umad_reg_attr {
	uint8_t mgmt_class;
	uint8_t mgmt_class_version;
	uint32_t flags;
	uint64_t method_mask[2];
	uint32_t oui;
	uint8_t rmpp_version;
};

int umad_open_port(const char *ca_name, int portnum);
int umad_open_smi_port(const char *ca_name, int portnum);
int umad_close_port(int portid);
int umad_get_fd(int portid);
int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max);

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)]);
int umad_register_oui(int portid, int mgmt_class, uint8_t rmpp_version, uint8_t oui[3],
		      long method_mask[16 / sizeof(long)]);
int umad_register2(int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id);
int umad_unregister(int portid, int agentid);

/* Buffers. Each is umad_size() bytes of header, and then the MAD. */

/* Unlike union ibv_gid, it may lie at any multiple of 4 bytes, as it does in a MAD. */
union umad_gid {
	uint8_t raw[16];
	__be16 raw_be16[8];
	struct {
		__be64 subnet_prefix;
		__be64 interface_id;
	} global;
} __attribute__((packed, aligned(4)));

typedef struct ib_mad_addr {
	__be32 qpn;
	__be32 qkey;
	__be16 lid;
	uint8_t sl;
	uint8_t path_bits;
	uint8_t grh_present;
	uint8_t gid_index;
	uint8_t hop_limit;
	uint8_t traffic_class;
	__extension__ union {
		uint8_t gid[16];
		union umad_gid ib_gid;
	};
	__be32 flow_label;
	uint16_t pkey_index;
	uint8_t reserved[6];
} ib_mad_addr_t;

typedef struct ib_user_mad {
	uint32_t agent_id;
	uint32_t status;
	uint32_t timeout_ms;
	uint32_t retries;
	uint32_t length;
	ib_mad_addr_t addr;
	__extension__ uint8_t data[0];
} ib_user_mad_t;

static inline void *umad_alloc(int num, size_t size)
{
	return calloc((size_t)num, size);
}

static inline void umad_free(void *umad)
{
	free(umad);
}

size_t umad_size(void);
void *umad_get_mad(void *umad);
int umad_status(void *umad);

ib_mad_addr_t *umad_get_mad_addr(void *umad);
int umad_set_addr(void *umad, int dlid, int dqp, int sl, int qkey);
int umad_set_addr_net(void *umad, __be16 dlid, __be32 dqp, int sl, __be32 qkey);
int umad_set_grh(void *umad, void *mad_addr);
int umad_set_pkey(void *umad, int pkey_index);
int umad_get_pkey(void *umad);

/* rdma-core declares this call and does not export it, so it is defined here. */
static inline int umad_set_grh_net(void *umad, void *mad_addr)
{
	int result = umad_set_grh(umad, mad_addr);

	if (mad_addr)
		umad_get_mad_addr(umad)->flow_label = ((ib_mad_addr_t *)mad_addr)->flow_label;
	return result;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries);
int umad_recv(int portid, void *umad, int *length, int timeout_ms);
int umad_poll(int portid, int timeout_ms);

int umad_debug(int level);
void umad_addr_dump(ib_mad_addr_t *addr);
void umad_dump(void *umad);

/* The kernel's side. The requests' structures are in <rdma/ib_user_mad.h>. */

#define IB_UMAD_ABI_VERSION 5
#define IB_UMAD_ABI_DIR "/sys/class/infiniband_mad"
#define IB_UMAD_ABI_FILE "abi_version"

#define IB_IOCTL_MAGIC 0x1b
#define IB_USER_MAD_REGISTER_AGENT _IOWR(IB_IOCTL_MAGIC, 1, struct ib_user_mad_reg_req)
#define IB_USER_MAD_UNREGISTER_AGENT _IOW(IB_IOCTL_MAGIC, 2, uint32_t)
#define IB_USER_MAD_ENABLE_PKEY _IO(IB_IOCTL_MAGIC, 3)
#define IB_USER_MAD_REGISTER_AGENT2 _IOWR(IB_IOCTL_MAGIC, 4, struct ib_user_mad_reg_req2)

#define SYS_INFINIBAND_MAD "/sys/class/infiniband_mad"
#define SYS_IB_MAD_DEV "ibdev"
#define SYS_IB_MAD_PORT "port"

#define SYS_INFINIBAND "/sys/class/infiniband"
#define SYS_CA_FW_VERS "fw_ver"
#define SYS_CA_HW_VERS "hw_rev"
#define SYS_CA_NODE_GUID "node_guid"
#define SYS_CA_PORTS_DIR "ports"
#define SYS_CA_SYS_GUID "sys_image_guid"
#define SYS_CA_TYPE "hca_type"
#define SYS_NODE_TYPE "node_type"

#define SYS_PORT_CAPMASK "cap_mask"
#define SYS_PORT_GID "gids/0"
#define SYS_PORT_GUID "port_guid"
#define SYS_PORT_LID "lid"
#define SYS_PORT_LINK_LAYER "link_layer"
#define SYS_PORT_LMC "lid_mask_count"
#define SYS_PORT_PHY_STATE "phys_state"
#define SYS_PORT_RATE "rate"
#define SYS_PORT_SMLID "sm_lid"
#define SYS_PORT_SMSL "sm_sl"
#define SYS_PORT_STATE "state"

/* Old names, for what <linux/types.h> now has. */

typedef __be16 __attribute__((deprecated)) be16_t;
typedef __be32 __attribute__((deprecated)) be32_t;
typedef __be64 __attribute__((deprecated)) be64_t;

#ifdef __cplusplus
}
#endif

#endif
