/*
 * The notation in which calls are described.
 *
 * The build gives each traced export's own definition the linker name vb_untraced_NAME (see
 * verbena_traced() in cmake/Verbena.cmake), and the wrapper made here takes the exported one. So
 * in C, NAME is always the untraced function, and a library's calls to itself are never traced.
 *
 * A description has the return type, the name, the parameters, the arguments, and two statements:
 * one shows the arguments before the call, and the other `result` and the outputs after it.
 */
#ifndef VB_LIBIBVERBS_TRACE_WRAP_H
#define VB_LIBIBVERBS_TRACE_WRAP_H

#include <inttypes.h>

#include "libibverbs/trace/trace.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, lists and statements. */

#define TRACE_STEPS(label, invocation, before, after)                                              \
	struct vb_trace line, *call = &line;                                                       \
	vb_trace_begin(call, label);                                                               \
	before;                                                                                    \
	vb_trace_enter(call);                                                                      \
	invocation;                                                                                \
	vb_trace_returned(call);                                                                   \
	after;                                                                                     \
	vb_trace_end(call)

#define TRACE_FUNCTION(type, function, label, target, parameters, arguments, before, after)        \
	static VB_NOINLINE type function parameters                                                \
	{                                                                                          \
		type result;                                                                       \
		TRACE_STEPS(label, result = target arguments, before, after);                      \
		return result;                                                                     \
	}

/* Some exports begin with an underscore that programs never write. */
#define TRACE_LABEL(name) (&#name[#name[0] == '_'])

#define TRACE_EXPORT(type, name, parameters, arguments, before, after)                             \
	TRACE_FUNCTION(type, traced_##name, TRACE_LABEL(name), (name), parameters, arguments,      \
		       before, after)                                                              \
	type exported_##name parameters __asm__(#name);                                            \
	type exported_##name parameters                                                            \
	{                                                                                          \
		return vb_trace_on() ? traced_##name arguments : (name)arguments;                  \
	}

#define TRACE_VOID_EXPORT(name, parameters, arguments, before)                                     \
	static VB_NOINLINE void traced_##name parameters                                           \
	{                                                                                          \
		TRACE_STEPS(#name, (name)arguments, before, );                                     \
	}                                                                                          \
	void exported_##name parameters __asm__(#name);                                            \
	void exported_##name parameters                                                            \
	{                                                                                          \
		if (vb_trace_on())                                                                 \
			traced_##name arguments;                                                   \
		else                                                                               \
			(name) arguments;                                                          \
	}

/* NOLINTEND(bugprone-macro-parentheses) */

/* Items, labelled with the name of the variable or the field. */
#define OBJECT(kind, object) vb_trace_object(call, NULL, VB_TRACE_##kind, object)
#define OBJECT_AS(label, kind, object) vb_trace_object(call, label, VB_TRACE_##kind, object)
#define INT_AS(label, value) vb_trace_item(call, label, "%" PRId64, (int64_t)(value))
#define SIZE_AS(label, value) vb_trace_item(call, label, "%" PRIu64, (uint64_t)(value))
#define HEX_AS(label, value) vb_trace_item(call, label, "%#" PRIx64, (uint64_t)(value))
#define INT(value) INT_AS(#value, value)
#define SIZE(value) SIZE_AS(#value, value)
#define HEX(value) HEX_AS(#value, value)
#define POINTER(value) HEX_AS(#value, (uintptr_t)(value))
#define INT_OF(structure, field) INT_AS(#field, (structure)->field)
#define SIZE_OF(structure, field) SIZE_AS(#field, (structure)->field)
#define HEX_OF(structure, field) HEX_AS(#field, (structure)->field)
#define ENUM(label, symbols, value) vb_trace_enum(call, label, symbols, (unsigned int)(value))
#define FLAGS(label, symbols, value) vb_trace_flags(call, label, symbols, value)

/* The fields in braces, or NULL. */
#define STRUCTURE(label, pointer, fields)                                                          \
	do {                                                                                       \
		if (pointer) {                                                                     \
			vb_trace_open(call, label, "{");                                           \
			fields;                                                                    \
			vb_trace_close(call, "}");                                                 \
		} else {                                                                           \
			vb_trace_item(call, label, "NULL");                                        \
		}                                                                                  \
	} while (0)

/* Results, one for each convention. Each is true if the call succeeded and its line is printed. */
#define ERRNO() vb_trace_result(call, result, "%s", result ? "" : "0")
#define MINUS_ONE()                                                                                \
	vb_trace_result(call, result < 0 ? call->saved_errno : 0, "%" PRId64, (int64_t)result)
#define MADE(kind) vb_trace_made(call, VB_TRACE_##kind, result)
#define ADDRESS()                                                                                  \
	(result ? vb_trace_result(call, 0, "%p", (void *)result)                                   \
		: vb_trace_result(call, call->saved_errno, "NULL"))

#define THEN(result_shown, outputs)                                                                \
	do {                                                                                       \
		if (result_shown) {                                                                \
			outputs;                                                                   \
		}                                                                                  \
	} while (0)

/* The result of taking an event from `object`, which may have had none. */
#define EVENT(kind, object, outputs)                                                               \
	do {                                                                                       \
		if (result && call->saved_errno == EAGAIN)                                         \
			vb_trace_idle(call, VB_TRACE_##kind, object, "-1 EAGAIN");                 \
		else                                                                               \
			THEN(MINUS_ONE(), outputs);                                                \
	} while (0)

/* A row of a table of symbols. */
#define SYMBOL(prefix, name)                                                                       \
	{                                                                                          \
		prefix##name, #name                                                                \
	}

#endif
