add_executable(fault_test faults.c)
target_link_libraries(fault_test PRIVATE behaviour_support rdmacm)
