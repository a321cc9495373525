package postgres

import (
	"slices"
	"sync"
	"time"
)

// rememberedEvents bounds the list of events, for a database in which tables come and go.
const rememberedEvents = 20

// warnings holds what the status shows beside the state. Each is also logged, once.
type warnings struct {
	mutex sync.Mutex
	// findings last as long as their causes, and events until the connector stops.
	findings, events []string
	// delay explains a wait that is going on, and is shown from delayedFrom.
	delay       string
	delayedFrom time.Time
}

// Warnings implements source.Source.
func (s *Source) Warnings() []string {
	s.warnings.mutex.Lock()
	defer s.warnings.mutex.Unlock()
	all := slices.Concat(s.warnings.findings, s.warnings.events)
	if s.warnings.delay != "" && time.Now().After(s.warnings.delayedFrom) {
		all = append(all, s.warnings.delay)
	}
	return all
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

// warnIfSlow shows a warning from a moment from now until the function that it returns is called.
func (s *Source) warnIfSlow(warning string) (done func()) {
	s.warnings.mutex.Lock()
	defer s.warnings.mutex.Unlock()
	s.warnings.delay, s.warnings.delayedFrom = warning, time.Now().Add(watchInterval)
	logging := time.AfterFunc(watchInterval, func() { s.log.Warn(warning) })
	return func() {
		logging.Stop()
		s.warnings.mutex.Lock()
		defer s.warnings.mutex.Unlock()
		s.warnings.delay = ""
	}
}

func (s *Source) noteEvent(event string) {
	s.log.Warn(event)
	s.warnings.mutex.Lock()
	defer s.warnings.mutex.Unlock()
	surplus := max(len(s.warnings.events)+1-rememberedEvents, 0)
	s.warnings.events = append(slices.Delete(s.warnings.events, 0, surplus), event)
}
