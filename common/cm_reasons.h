/* Why an InfiniBand or RoCE connection manager refuses, in words. NULL for an unknown code. */
#ifndef VB_COMMON_CM_REASONS_H
#define VB_COMMON_CM_REASONS_H

#include "common/compiler.h"

/* The reason in a REJ message. */
static inline const char *vb_cm_reject_text(unsigned reason)
{
	static const char *const reject_reasons[] = {
		[1] = "no QP available: the peer has run out of QPs",
		[2] = "no EEC available: the peer has run out of end-to-end contexts",
		[3] = "no resources available: the peer has run out of something",
		[4] = "timeout: the peer gave up waiting, or went away during set-up",
		[5] = "unsupported request: the peer does not offer that",
		[6] = "invalid communication id: the peer knows no such connection",
		[7] = "invalid communication instance: the peer's connection has other QP numbers",
		[8] = "invalid service id: nobody listens at that port, in this port space",
		[9] = "invalid transport service type: the peer takes another type of QP",
		[10] = "stale connection: the peer still has a connection to this QP number",
		[11] = "RDC does not exist: the peer has no such datagram channel",
		[12] = "invalid GID: the peer's port lacks the path's GID, in this RoCE version",
		[13] = "invalid LID: the peer refuses the path's LID",
		[14] = "invalid SL: the peer refuses the path's service level",
		[15] = "invalid traffic class: the peer refuses the path's",
		[16] = "invalid hop limit: the peer refuses the path's",
		[17] = "invalid packet rate: the peer refuses the path's",
		[18] = "invalid alternate GID",
		[19] = "invalid alternate LID",
		[20] = "invalid alternate SL",
		[21] = "invalid alternate traffic class",
		[22] = "invalid alternate hop limit",
		[23] = "invalid alternate packet rate",
		[24] = "port and CM redirection: the peer's manager is at another port",
		[25] = "port redirection: the service is at another port",
		[26] = "invalid path MTU: the peer's port has a smaller one",
		[27] = "insufficient responder resources: the peer serves fewer reads at once",
		[28] = ("consumer reject: the peer process rejected it, went away, or has a full "
			"backlog"),
		[29] = "RNR retry count reject: the peer refuses that count",
		[30] = "duplicate local communication id: the peer has seen this one before",
		[31] = "unsupported class version: the peer's manager speaks another",
		[32] = "invalid flow label: the peer refuses the path's",
		[33] = "invalid alternate flow label",
		[35] = "vendor option not supported: the peer process rejected the ECE options",
	};

	return reason < VB_ARRAY_SIZE(reject_reasons) ? reject_reasons[reason] : NULL;
}

/* The status in a SIDR_REP message. */
static inline const char *vb_cm_lookup_text(unsigned status)
{
	static const char *const lookup_statuses[] = {
		[1] = "service id not supported: nobody listens at that port, in this port space",
		[2] = "refused: the peer process rejected it, went away, or has a full backlog",
		[3] = "no QP available: the peer has none for that service",
		[4] = "redirected: the service is at another port",
		[5] = "unsupported class version: the peer's manager speaks another",
	};

	return status < VB_ARRAY_SIZE(lookup_statuses) ? lookup_statuses[status] : NULL;
}

#endif
