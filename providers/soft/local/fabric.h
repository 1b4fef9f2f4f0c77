/*
 * The directory through which processes meet. It holds a socket for each, and a registry of who has
 * which socket and which QP numbers. A claim is a lock on the registry, so it ends with its
 * process, and nothing is ever left to clean up.
 */
#ifndef VB_SOFT_LOCAL_FABRIC_H
#define VB_SOFT_LOCAL_FABRIC_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/un.h>

struct local_fabric {
	/* Open only between joining and leaving. */
	int directory;
	int registry;
	/* The same for all who share the directory on this boot of this host, and no others. */
	uint64_t identity;
	/* A hash of the directory's device and inode numbers. */
	uint64_t inode;
	char path[PATH_MAX];
};

/* These three explain a failure in the name of `call`. */
int local_fabric_find(struct local_fabric *fabric, const char *call);
/* Claims a new id, and the name of its socket. */
int local_fabric_join(struct local_fabric *fabric, uint64_t *id, const char *call);
/*
 * Claims the block of QP numbers that has been unused for longest, that `owned` lacks, and whose
 * index modulo `stride` is `residue`. The stride is 1, or a power of two above a residue that is
 * not 0.
 */
int local_fabric_claim_block(struct local_fabric *fabric, uint64_t id, bool (*owned)(uint32_t),
			     uint32_t stride, uint32_t residue, uint32_t *block, const char *call);

/* Tells `verbena status` that the account of this id's socket is now this process's. */
void local_fabric_mark_counted(struct local_fabric *fabric, uint64_t id);

/* In a forked child, this leaves the parent's claims alone. */
void local_fabric_leave(struct local_fabric *fabric);

void local_fabric_release_block(struct local_fabric *fabric, uint32_t block);
/* The id of the other process that holds the block; or 0, with ESRCH or a shortage in errno. */
uint64_t local_fabric_block_owner(struct local_fabric *fabric, uint32_t block);

void local_fabric_address(const struct local_fabric *fabric, uint64_t id,
			  struct sockaddr_un *address);
void local_fabric_unlink(const struct local_fabric *fabric, uint64_t id);

#endif
