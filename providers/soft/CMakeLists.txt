file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
verbena_provider(soft ${sources} COMPONENT soft)
target_link_libraries(soft_provider PRIVATE common)
