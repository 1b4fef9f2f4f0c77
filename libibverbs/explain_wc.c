/*
 * Why completions failed. A struct ibv_wc has no room for a cause, so recent ones are kept here.
 *
 * Providers record under their own locks, and the process may fork at any instruction, so nobody
 * waits: a writer claims a slot or moves on to the next, and a reader discards a copy whose slot
 * changed meanwhile.
 */
#include <infiniband/verbena.h>
#include <stdatomic.h>
#include <string.h>

#include "libibverbs/core.h"
#include "libibverbs/sentence.h"

#define REMEMBERED 256
#define EMPTY 0
#define BEING_WRITTEN UINT64_MAX

struct key {
	uint64_t wr_id;
	uint32_t qp_num;
	uint32_t status;
};

struct record {
	struct key key;
	char cause[VB_SENTENCE_MAX];
};
_Static_assert(sizeof(struct record) % sizeof(uint64_t) == 0, "records are copied by the word");

struct slot {
	/* Higher is more recent. */
	_Atomic uint64_t ticket;
	_Atomic uint64_t words[sizeof(struct record) / sizeof(uint64_t)];
};

struct history {
	_Atomic uint64_t tickets;
	struct slot slots[REMEMBERED];
};

/* Apart, so that neither kind pushes the other out. */
static struct history completions, flushes;

static void write_record(struct slot *slot, const struct record *record)
{
	for (size_t i = 0; i < VB_ARRAY_SIZE(slot->words); i++) {
		uint64_t word;

		memcpy(&word, (const char *)record + i * sizeof(word), sizeof(word));
		/* Pairs with read_words(): whoever sees this word sees that the ticket changed. */
		atomic_store_explicit(&slot->words[i], word, memory_order_release);
	}
}

static void read_words(struct slot *slot, void *to, size_t size)
{
	for (size_t i = 0; i < size / sizeof(uint64_t); i++) {
		uint64_t word = atomic_load_explicit(&slot->words[i], memory_order_acquire);

		memcpy((char *)to + i * sizeof(word), &word, sizeof(word));
	}
}

static void remember(struct history *history, struct key key, const char *cause)
{
	struct record record = { .key = key };

	vb_sentence_format(record.cause, "%s", cause);
	for (int tries = 0; tries < REMEMBERED; tries++) {
		uint64_t ticket = atomic_fetch_add(&history->tickets, 1) + 1;
		struct slot *slot = &history->slots[ticket % REMEMBERED];
		uint64_t old = atomic_load(&slot->ticket);

		if (old < ticket &&
		    atomic_compare_exchange_strong(&slot->ticket, &old, BEING_WRITTEN)) {
			write_record(slot, &record);
			atomic_store(&slot->ticket, ticket);
			return;
		}
	}
}

/* Finds the most recent record with that key. */
static bool recall(struct history *history, struct key key, struct record *found)
{
	uint64_t best = EMPTY;

	for (struct slot *slot = history->slots; slot < history->slots + REMEMBERED; slot++) {
		uint64_t ticket = atomic_load(&slot->ticket);
		struct record record;

		if (ticket <= best || ticket == BEING_WRITTEN)
			continue;
		read_words(slot, &record.key, sizeof(record.key));
		if (memcmp(&record.key, &key, sizeof(key)))
			continue;
		read_words(slot, &record, sizeof(record));
		if (atomic_load(&slot->ticket) == ticket) {
			best = ticket;
			*found = record;
		}
	}
	return best != EMPTY;
}

static struct key completion_key(const struct ibv_wc *wc)
{
	return (struct key){ .wr_id = wc->wr_id, .qp_num = wc->qp_num, .status = wc->status };
}

static struct key flush_key(uint32_t qp_num)
{
	return (struct key){ .qp_num = qp_num };
}

#define STATUS(name, meaning) [name] = { #name, meaning }

static const struct status {
	const char *name;
	const char *meaning;
} statuses[] = {
	STATUS(IBV_WC_LOC_LEN_ERR, "the message is longer than the receive or the port allows"),
	STATUS(IBV_WC_LOC_QP_OP_ERR, "the request does not suit this QP"),
	STATUS(IBV_WC_LOC_EEC_OP_ERR, "the request does not suit this end-to-end context"),
	STATUS(IBV_WC_LOC_PROT_ERR,
	       "a local buffer is not in an MR of this PD with that lkey and the rights needed"),
	STATUS(IBV_WC_WR_FLUSH_ERR,
	       "the QP was in an error state; an earlier completion or event tells why"),
	STATUS(IBV_WC_MW_BIND_ERR, "a memory window could not be bound or invalidated"),
	STATUS(IBV_WC_BAD_RESP_ERR, "the peer's response does not match the request"),
	STATUS(IBV_WC_LOC_ACCESS_ERR, "an incoming write with immediate data failed its key check"),
	STATUS(IBV_WC_REM_INV_REQ_ERR,
	       "the peer's QP does not allow the operation, or its receive is too short"),
	STATUS(IBV_WC_REM_ACCESS_ERR,
	       "the remote range is not in an MR with that rkey and the rights needed"),
	STATUS(IBV_WC_REM_OP_ERR, "the peer could not carry out the request, as when its receive "
				  "names bad memory"),
	STATUS(IBV_WC_RETRY_EXC_ERR,
	       "the peer did not answer: it is gone, not yet in RTR, or wrongly addressed"),
	STATUS(IBV_WC_RNR_RETRY_EXC_ERR, "the peer posted no receive before rnr_retry ran out; "
					 "post receives first, or set rnr_retry to 7 to wait"),
	STATUS(IBV_WC_LOC_RDD_VIOL_ERR, "the QP and the end-to-end context differ in domain"),
	STATUS(IBV_WC_REM_INV_RD_REQ_ERR, "the peer refused a reliable datagram"),
	STATUS(IBV_WC_REM_ABORT_ERR, "the peer abandoned the operation"),
	STATUS(IBV_WC_INV_EECN_ERR, "no end-to-end context has that number"),
	STATUS(IBV_WC_INV_EEC_STATE_ERR, "the end-to-end context is in the wrong state"),
	STATUS(IBV_WC_FATAL_ERR, "the device failed"),
	STATUS(IBV_WC_RESP_TIMEOUT_ERR, "no response came in time"),
	STATUS(IBV_WC_GENERAL_ERR, "the device reported an error that has no status of its own"),
	STATUS(IBV_WC_TM_ERR, "a tag-matching operation failed"),
	STATUS(IBV_WC_TM_RNDV_INCOMPLETE, "software must finish this rendezvous"),
};

const char *vb_wc_meaning(enum ibv_wc_status status)
{
	const char *meaning = status < VB_ARRAY_SIZE(statuses) ? statuses[status].meaning : NULL;

	return meaning ?: "no such status is defined";
}

/* Without a `cause`, gives the general meaning of the status. */
static void describe(char *sentence, const struct ibv_wc *wc, const char *cause)
{
	const struct status *status =
		wc->status < VB_ARRAY_SIZE(statuses) ? &statuses[wc->status] : NULL;

	cause = cause ?: vb_wc_meaning(wc->status);
	if (status && status->name)
		vb_sentence_format(sentence, "QP 0x%x, wr_id 0x%" PRIx64 ", %s: %s", wc->qp_num,
				   wc->wr_id, status->name, cause);
	else
		vb_sentence_format(sentence, "QP 0x%x, wr_id 0x%" PRIx64 ", status %u: %s",
				   wc->qp_num, wc->wr_id, wc->status, cause);
}

void vb_explain_wc(const struct ibv_wc *wc, const char *cause)
{
	char sentence[VB_SENTENCE_MAX];

	if (cause)
		remember(&completions, completion_key(wc), cause);
	describe(sentence, wc, cause);
	vb_log(VB_LOG_WARN, "%s", sentence);
}

void vb_explain_flush(uint32_t qp_num, const char *cause)
{
	remember(&flushes, flush_key(qp_num), cause);
}

void vb_wc_error(const struct ibv_wc *wc, char *sentence)
{
	struct record record;
	bool known = wc->status == IBV_WC_WR_FLUSH_ERR &&
		     recall(&flushes, flush_key(wc->qp_num), &record);

	known = known || recall(&completions, completion_key(wc), &record);
	describe(sentence, wc, known ? record.cause : NULL);
}

const char *verbena_wc_error(const struct ibv_wc *wc)
{
	static _Thread_local char sentence[VB_SENTENCE_MAX];

	if (!wc)
		return "verbena_wc_error: wc is NULL";
	if (wc->status == IBV_WC_SUCCESS)
		return "";
	vb_wc_error(wc, sentence);
	return sentence;
}
