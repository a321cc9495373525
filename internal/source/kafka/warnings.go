package kafka

import (
	"log/slog"
	"slices"
	"sync"
)

// concern is something that there can be one warning about.
type concern int

const (
	missingTopics concern = iota
	openTransaction
	failedCommit
	skippedRecords
	replayedPartition
	numberOfConcerns
)

// warnings holds what the status shows beside the state.
type warnings struct {
	log      *slog.Logger
	mutex    sync.Mutex
	messages [numberOfConcerns]string
}

// Warnings implements source.Source.
func (s *Source) Warnings() []string {
	s.warnings.mutex.Lock()
	messages := s.warnings.messages
	s.warnings.mutex.Unlock()
	return slices.DeleteFunc(messages[:], func(message string) bool { return message == "" })
}

// show replaces a warning, or with "" withdraws it. It reports whether that changed anything.
func (w *warnings) show(about concern, message string) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	changed := w.messages[about] != message
	w.messages[about] = message
	return changed
}

func (w *warnings) shows(about concern) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.messages[about] != ""
}

// showFirst shows and logs a warning, unless there already is one about the same concern.
func (w *warnings) showFirst(about concern, message string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.messages[about] == "" {
		w.messages[about] = message
		w.log.Warn(message)
	}
}

// announce also logs a warning that is new.
func (w *warnings) announce(about concern, message string) {
	if w.show(about, message) && message != "" {
		w.log.Warn(message)
	}
}
