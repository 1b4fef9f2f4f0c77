/*
 * A device's accounts of single QPs, where another process can read them. A QP counts in its
 * account instead of the device's, so that costs nothing; the reader adds them up. All of this
 * needs the lock.
 */
#ifndef VB_SOFT_LEDGER_H
#define VB_SOFT_LEDGER_H

#include "providers/soft/traffic.h"

struct soft_device;
struct soft_engine;
struct soft_qp;

struct soft_ledger {
	struct soft_qp_account *accounts;
	uint32_t count;
	/* None before this one is free. */
	uint32_t first_free;
	/* Raises `count` if it can, and moves no account. NULL if the device has no ledger. */
	void (*grow)(struct soft_device *device);
	/* For `grow`: the inode that is mapped. */
	uint64_t file;
};

/* Once the QP has its number. If no account is to be had, it counts in the device's. */
void soft_ledger_add(struct soft_qp *qp);
/* For a QP that is no program's. */
void soft_ledger_add_unlisted(struct soft_qp *qp);
void soft_ledger_remove(struct soft_qp *qp);

/* After a change of state. */
void soft_ledger_update(const struct soft_qp *qp);

/* A forked child has none of the accounts mapped. */
void soft_ledger_forked(struct soft_engine *engine);

#endif
