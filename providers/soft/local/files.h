/* The files of a fabric's directory. `verbena status` reads them too, without joining. */
#ifndef VB_SOFT_LOCAL_FILES_H
#define VB_SOFT_LOCAL_FILES_H

#include <fcntl.h>

#include "common/soft_identity.h"
#include "providers/soft/local/layout.h"
#include "providers/soft/traffic.h"

/* By effective user id, unless VERBENA_FABRIC names another. */
#define LOCAL_USUAL_FABRIC VB_FABRIC_STEM "%u"

/* The low bits of a process's id number its socket. */
#define LOCAL_SOCKETS (1U << 16)

/*
 * The registry is an id for each block, locked by its owner. Block 0 has the special QPs, so its
 * place holds where the search for a block starts. The sockets' locks lie past the end.
 */
#define LOCAL_REGISTRY "registry"
#define LOCAL_BLOCK_AT(block) ((off_t)(block) * (off_t)sizeof(uint64_t))
#define LOCAL_SOCKET_AT(number) (LOCAL_BLOCK_AT(LOCAL_BLOCKS) + (off_t)(number))
/* A socket is claimed by a write lock, which becomes this once the owner has its account. */
#define LOCAL_COUNTED_LOCK F_RDLCK

/*
 * The counters are an account for each socket number. Only the number's owner writes it, and adds
 * to what earlier owners left. An account that was never used is all zeros.
 */
#define LOCAL_COUNTERS "counters"
/* Those are soft0's. A network device has a file of its own, named by kind and interface. */
#define LOCAL_NETWORK_COUNTERS LOCAL_COUNTERS "-%s-%s"
#define LOCAL_NETWORK_COUNTERS_MAX 48
#define LOCAL_ACCOUNT_MAGIC 0x746e6376U
/* Raised when a field moves. */
#define LOCAL_ACCOUNT_VERSION 1U
#define LOCAL_ACCOUNT_AT(number) ((off_t)(number) * (off_t)sizeof(struct local_account))

/*
 * Beside each file of counters is a sparse one with room for each socket number's ledger. Its
 * accounts pass to the number's next owner too, so no count ever moves and a sum never falls.
 */
#define LOCAL_LEDGERS "qp-%s"
#define LOCAL_LEDGER_ACCOUNTS 4096U
#define LOCAL_LEDGER_SIZE (LOCAL_LEDGER_ACCOUNTS * sizeof(struct soft_qp_account))
#define LOCAL_LEDGER_AT(number) ((off_t)(number) * (off_t)LOCAL_LEDGER_SIZE)

struct local_account {
	uint32_t magic;
	uint32_t version;
	/* The latest owner, as its own PID namespace knows it. */
	int32_t pid;
	char name[52];
	/* What `total` was when that process joined. */
	_Alignas(64) struct soft_traffic before;
	/* Its id in the fabric, and its name for the device. */
	_Alignas(128) uint64_t id;
	char device[24];
	/* How many accounts of QPs add to `total`. `before` includes them. */
	uint32_t qp_accounts;
	_Alignas(512) struct soft_traffic total;
};

static_assert(sizeof(struct local_account) == 1024, "an account lies within one page");
static_assert(sizeof(struct soft_qp_account) == 512, "raise LOCAL_ACCOUNT_VERSION");
static_assert(offsetof(struct soft_traffic, dropped) == 192, "raise LOCAL_ACCOUNT_VERSION");

static inline bool local_account_is_valid(const struct local_account *account)
{
	return account->magic == LOCAL_ACCOUNT_MAGIC && account->version == LOCAL_ACCOUNT_VERSION;
}

#endif
