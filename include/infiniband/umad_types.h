/* What all management classes share (IBA volume 1, chapter 13). MADs are big-endian. */
#ifndef INFINIBAND_UMAD_TYPES_H
#define INFINIBAND_UMAD_TYPES_H

#include <infiniband/umad.h>

#define UMAD_BASE_VERSION 1
#define UMAD_RMPP_VERSION 1
/* Of QP 1, on every port. */
#define UMAD_QKEY 0x80010000

struct umad_hdr {
	uint8_t base_version;
	uint8_t mgmt_class;
	uint8_t class_version;
	uint8_t method;
	__be16 status;
	__be16 class_specific;
	__be64 tid; /* the kernel owns the upper half in a request */
	__be16 attr_id;
	__be16 resv;
	__be32 attr_mod;
};

enum {
	UMAD_CLASS_SUBN_LID_ROUTED = 0x01,
	UMAD_CLASS_SUBN_ADM = 0x03,
	UMAD_CLASS_PERF_MGMT = 0x04,
	UMAD_CLASS_BM = 0x05,
	UMAD_CLASS_DEVICE_MGMT = 0x06,
	UMAD_CLASS_CM = 0x07,
	UMAD_CLASS_SNMP = 0x08,
	UMAD_CLASS_VENDOR_RANGE1_START = 0x09,
	UMAD_CLASS_VENDOR_RANGE1_END = 0x0f,
	UMAD_CLASS_APPLICATION_START = 0x10,
	UMAD_CLASS_DEVICE_ADM = 0x10,
	UMAD_CLASS_BOOT_MGMT = 0x11,
	UMAD_CLASS_BIS = 0x12,
	UMAD_CLASS_CONG_MGMT = 0x21,
	UMAD_CLASS_APPLICATION_END = 0x2f,
	UMAD_CLASS_VENDOR_RANGE2_START = 0x30,
	UMAD_CLASS_VENDOR_RANGE2_END = 0x4f,
	UMAD_CLASS_SUBN_DIRECTED_ROUTE = 0x81
};

enum {
	UMAD_METHOD_GET = 0x01,
	UMAD_METHOD_SET = 0x02,
	UMAD_METHOD_SEND = 0x03,
	UMAD_METHOD_TRAP = 0x05,
	UMAD_METHOD_REPORT = 0x06,
	UMAD_METHOD_TRAP_REPRESS = 0x07,
	UMAD_METHOD_RESP_MASK = 0x80,
	UMAD_METHOD_GET_RESP = 0x81,
	UMAD_METHOD_REPORT_RESP = 0x86
};

/* BUSY and REDIRECT are flags. The next four are values under INVALID_FIELD_MASK. */
enum {
	UMAD_STATUS_SUCCESS = 0x0000,
	UMAD_STATUS_BUSY = 0x0001,
	UMAD_STATUS_REDIRECT = 0x0002,
	UMAD_STATUS_BAD_VERSION = 0x0004,
	UMAD_STATUS_METHOD_NOT_SUPPORTED = 0x0008,
	UMAD_STATUS_ATTR_NOT_SUPPORTED = 0x000c,
	UMAD_STATUS_INVALID_ATTR_VALUE = 0x001c,
	UMAD_STATUS_INVALID_FIELD_MASK = 0x001c,
	UMAD_STATUS_CLASS_MASK = 0xff00
};

enum {
	UMAD_ATTR_CLASS_PORT_INFO = 0x0001,
	UMAD_ATTR_NOTICE = 0x0002,
	UMAD_ATTR_INFORM_INFO = 0x0003
};

/* What each kind of header leaves of a MAD's 256 bytes. */
enum {
	UMAD_LEN_DATA = 232,
	UMAD_LEN_RMPP_DATA = 220,
	UMAD_LEN_VENDOR_DATA = 216,
	UMAD_LEN_DM_DATA = 192
};

struct umad_packet {
	struct umad_hdr mad_hdr;
	uint8_t data[UMAD_LEN_DATA];
};

/* Device management. */
struct umad_dm_packet {
	struct umad_hdr mad_hdr;
	uint8_t reserved[40];
	uint8_t data[UMAD_LEN_DM_DATA];
};

/* The reliable multi-packet protocol carries what one MAD cannot. */
struct umad_rmpp_hdr {
	uint8_t rmpp_version;
	uint8_t rmpp_type;
	uint8_t rmpp_rtime_flags;
	uint8_t rmpp_status;
	__be32 seg_num;
	__be32 paylen_newwin;
};

enum {
	UMAD_RMPP_FLAG_ACTIVE = 1
};

struct umad_rmpp_packet {
	struct umad_hdr mad_hdr;
	struct umad_rmpp_hdr rmpp_hdr;
	uint8_t data[UMAD_LEN_RMPP_DATA];
};

/* For the second range of vendors' classes. */
struct umad_vendor_packet {
	struct umad_hdr mad_hdr;
	struct umad_rmpp_hdr rmpp_hdr;
	uint8_t reserved;
	uint8_t oui[3];
	uint8_t data[UMAD_LEN_VENDOR_DATA];
};

enum {
	UMAD_OPENIB_OUI = 0x001405
};

struct umad_class_port_info {
	uint8_t base_ver;
	uint8_t class_ver;
	__be16 cap_mask;
	__be32 cap_mask2_resp_time;
	__extension__ union {
		uint8_t redir_gid[16] __attribute__((deprecated));
		union umad_gid redirgid;
	};
	__be32 redir_tc_sl_fl;
	__be16 redir_lid;
	__be16 redir_pkey;
	__be32 redir_qp;
	__be32 redir_qkey;
	__extension__ union {
		uint8_t trap_gid[16] __attribute__((deprecated));
		union umad_gid trapgid;
	};
	__be32 trap_tc_sl_fl;
	__be16 trap_lid;
	__be16 trap_pkey;
	__be32 trap_hl_qp;
	__be32 trap_qkey;
};

enum {
	UMAD_CLASS_RESP_TIME_MASK = 0x1f
};

static inline uint32_t umad_class_cap_mask2(struct umad_class_port_info *info)
{
	return ntohl(info->cap_mask2_resp_time) >> 5;
}

/* A response may take 4.096 us times 2 to this power. */
static inline uint8_t umad_class_resp_time(struct umad_class_port_info *info)
{
	return (uint8_t)(ntohl(info->cap_mask2_resp_time) & UMAD_CLASS_RESP_TIME_MASK);
}

#endif
