package metrics

import "github.com/hookwell/hookwell/runtime/executor/fleet"

// WatchFleet reports on the workers as a whole. Their names are for the operator alone.
func (m *Metrics) WatchFleet(workers *fleet.Fleet) {
	m.Gauge("fleet_nats_up", "1 while NATS can carry runs.", nil, func() int {
		if workers.Status().Trouble != "" {
			return 0
		}
		return 1
	})
	m.Gauge("fleet_workers", "Workers that have joined.", nil, func() int { return len(workers.Status().Workers) })
	m.Gauge("fleet_slots", "Slots of the workers that are not draining.", nil, func() int { return workers.Capacity().Slots })
	m.Gauge("fleet_running_runs", "Runs that a worker has.", nil, func() int { return workers.Status().Running })
	m.Gauge("fleet_waiting_runs", "Runs that are next in line for a slot.", nil, func() int { return workers.Status().Waiting })
	m.Counter("fleet_restarted_runs_total", "Runs that began again because their worker was lost.", nil, func() uint64 { return workers.Status().Restarts })
}
