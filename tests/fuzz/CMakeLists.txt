# `run` builds the targets, with clang. This only tells the linters how they compile.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
