package metrics

import "github.com/rowtide/rowtide/internal/retention"

var (
	logStatus     = logGauge("log_status", "1 for the verdict on the position in the source's log.", "status")
	logRetained   = logGauge("log_retained_bytes", "The source's log from the position to its end.")
	logLimit      = logGauge("log_limit_bytes", "The most log that the source keeps.")
	logUntilLimit = logGauge("log_until_limit_seconds", "Estimated time until the source discards the position.")
)

func logGauge(name, help string, labels ...string) family {
	return gauge(name, help, append([]string{"connector", "kind", "server", "slot"}, labels...)...)
}

func (s subject) putSlot(slot retention.Slot) {
	if slot.Kind != retention.KindSlot { // A binlog's name changes with each file.
		slot.Name = ""
	}
	s = s.about(slot.Connector, string(slot.Kind), slot.Server, slot.Name)
	putChoice(s, logStatus, slot.Status,
		retention.OK, retention.Unread, retention.Behind, retention.AtRisk, retention.Lost, retention.Unknown)
	if slot.RetainedBytes != nil {
		s.put(logRetained, float64(*slot.RetainedBytes))
	}
	if slot.LimitBytes != nil {
		s.put(logLimit, float64(*slot.LimitBytes))
	}
	if slot.UntilLimitMs != nil {
		s.put(logUntilLimit, float64(*slot.UntilLimitMs)/1000)
	}
}
