verbena_provider(mlx5 ah.c buffer.c builders.c clock.c context.c cq.c dc.c direct_builders.c domain.c
                 frame.c mr.c plan.c poll.c provider.c qp.c receive.c send.c send_any.c srq.c
                 table.c uar.c window.c)
target_link_libraries(mlx5_provider PRIVATE mapped mlx_common)
