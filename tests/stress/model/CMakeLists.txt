add_executable(stress_model_test
  control.c crew.c delays.c end.c flow.c queue_pairs.c receives.c requests.c script.c
  shared_queue.c target.c trouble.c zone.c)
target_link_libraries(stress_model_test PRIVATE behaviour_support)
set_target_properties(stress_model_test PROPERTIES ENABLE_EXPORTS ON)
