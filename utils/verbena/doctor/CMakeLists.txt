target_sources(verbena PRIVATE
  check_access.c check_host.c check_peer.c check_port.c check_soft.c check_system.c check_tuning.c
  doctor.c findings.c fixes.c loopback.c loopback_connect.c machine.c ports.c print_json.c
  print_text.c shell.c)
