/* How `verbena fabric` exits, besides EXIT_USAGE. */
#ifndef VB_UTILS_VERBENA_FABRIC_STATUS_H
#define VB_UTILS_VERBENA_FABRIC_STATUS_H

enum fabric_status {
	FABRIC_SOUND = 0,
	FABRIC_FAULTY = 1,
	FABRIC_UNSEEN = 3
};

#endif
