add_executable(subnet_sim faults.c main.c model.c rig.c shapes.c)
target_link_libraries(subnet_sim PRIVATE discovery cmocka)
