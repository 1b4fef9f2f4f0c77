/* An open file of ours is anonymous memory, marked so that fstat() can agree with stat(). */
#ifndef VB_UTILS_PRELOAD_OPEN_H
#define VB_UTILS_PRELOAD_OPEN_H

#include <sys/stat.h>

#define OPEN_MARK_MODE (S_IFREG | S_ISVTX | 0444)
/* Its time of modification. The nanoseconds are its place in the table. */
#define OPEN_MARK_SECONDS 0x7662

#endif
