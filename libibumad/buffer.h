#ifndef VB_LIBIBUMAD_BUFFER_H
#define VB_LIBIBUMAD_BUFFER_H

#include <stdbool.h>

/*
 * Whether a header ends with the P_Key index. The kernel settles that for each open port, but no
 * call that reads a buffer is told the port, so the latest to be opened decides for the process.
 */
void mad_use_pkey_header(bool use);

#endif
