add_library(mlx_common STATIC buffer.c failure.c records.c table.c)
set_target_properties(mlx_common PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(mlx_common PUBLIC common mapped PRIVATE ibverbs)
