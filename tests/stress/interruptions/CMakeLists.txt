add_executable(interruptions_test
  blocking.c cancellation.c domains.c errand.c forks.c moments.c process_ids.c side.c storm.c
  waits.c)
target_link_libraries(interruptions_test PRIVATE behaviour_support rdmacm)
