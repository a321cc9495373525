package postgres

import (
	"slices"
	"sync"
)

// rememberedEvents bounds the list of events, for a database in which tables come and go.
const rememberedEvents = 20

// warnings holds what the status shows beside the state. Each is also logged, once.
type warnings struct {
	mutex sync.Mutex
	// findings last as long as their causes, and events until the connector stops.
	findings, events []string
}

// Warnings implements source.Source.
func (s *Source) Warnings() []string {
	s.warnings.mutex.Lock()
	defer s.warnings.mutex.Unlock()
	return slices.Concat(s.warnings.findings, s.warnings.events)
}

func (s *Source) setFindings(findings []string) {
	s.warnings.mutex.Lock()
	defer s.warnings.mutex.Unlock()
	for _, finding := range findings {
		if !slices.Contains(s.warnings.findings, finding) {
			s.log.Warn(finding)
		}
	}
	s.warnings.findings = findings
}

func (s *Source) noteEvent(event string) {
	s.log.Warn(event)
	s.warnings.mutex.Lock()
	defer s.warnings.mutex.Unlock()
	surplus := max(len(s.warnings.events)+1-rememberedEvents, 0)
	s.warnings.events = append(slices.Delete(s.warnings.events, 0, surplus), event)
}
