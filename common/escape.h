/* Names are anyone's. These keep one as text in each kind of output, whatever its bytes. */
#ifndef VB_COMMON_ESCAPE_H
#define VB_COMMON_ESCAPE_H

#include <stddef.h>
#include <stdio.h>

/* A JSON string, with its quotes. A byte that is not part of valid UTF-8 becomes U+FFFD. */
void vb_escape_json(FILE *stream, const char *text);

/*
 * A Prometheus label's value, with its quotes. Bad UTF-8 and controls other than newline read back
 * as the text \xNN, so that two such names stay two series.
 */
void vb_escape_prometheus(FILE *stream, const char *text);

/*
 * Whatever would not take up columns of its own in the locale's LC_CTYPE becomes \xNN, byte by
 * byte. Escaping twice changes nothing more. Fills `line`, stopping between characters at its size
 * or at `columns`, and returns the columns taken.
 */
size_t vb_escape_line(char *line, size_t size, const char *text, size_t columns);
/* The same, whole. */
void vb_escape_terminal(FILE *stream, const char *text);

#endif
