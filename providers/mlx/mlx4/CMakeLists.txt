verbena_provider(mlx4 ah.c context.c cq.c pd.c plan.c poll.c provider.c qp.c receive.c send.c srq.c)
target_link_libraries(mlx4_provider PRIVATE mapped mlx_common)
