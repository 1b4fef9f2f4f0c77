#ifndef VB_TESTS_SCARCITY_SCENARIOS_H
#define VB_TESTS_SCARCITY_SCENARIOS_H

void scenario_spares(void);
void scenario_devices(void);
void scenario_objects(void);
void scenario_by_hand(void);
void scenario_shared(void);
void scenario_large(void);
void scenario_xrc(void);
void scenario_fork(void);
void scenario_unreliable(void);
void scenario_multicast(void);
void scenario_cm(void);
void scenario_cm_datagrams(void);
void scenario_joined(void);
void scenario_stream(void);
void scenario_rsocket_datagrams(void);
void scenario_sockets(void);
void scenario_umad(void);
void scenario_adapter(void);
void scenario_direct(void);
void scenario_ethernet(void);

#endif
