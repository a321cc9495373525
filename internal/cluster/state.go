package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Target is the state that a connector is meant to be in.
type Target string

// The targets, spelled as in Connect's REST API.
const (
	Running Target = "RUNNING"
	Paused  Target = "PAUSED"
	Stopped Target = "STOPPED"
)

// ParseTarget reads an initial_state, in any letter case. None means Running.
func ParseTarget(text string) (Target, error) {
	target := cmp.Or(Target(strings.ToUpper(strings.TrimSpace(text))), Running)
	if !target.valid() {
		return "", fmt.Errorf("initial_state cannot be %q; it must be %s, %s or %s", text, Running, Paused, Stopped)
	}
	return target, nil
}

func (t Target) valid() bool { return t == Running || t == Paused || t == Stopped }

// Connector is what an operator has asked for, and where the leader has put it.
type Connector struct {
	Name string
	// Config is as submitted: references to secrets are unresolved.
	Config map[string]string
	Target Target
	Placement
}

// Placement says who runs a connector. Each change, restart or move of the connector makes a new one.
type Placement struct {
	// Revision is that of the cluster when the placement was made.
	Revision int64 `json:"revision"`
	// Owners holds the run that has each share. A connector that is not to run has one owner, who answers for it.
	Owners []string `json:"owners,omitempty"`
	// Leaving holds the runs that may still have had an earlier placement when this one was made.
	Leaving []string `json:"leaving,omitempty"`
	// Host is set if the connector writes to that machine's disk. It has no owner while no worker is there.
	Host string `json:"host,omitempty"`
}

// Member is one run of one worker.
type Member struct {
	// Run is unique. Joining sets it.
	Run string `json:"run"`
	// ID is the worker's name in statuses, and URL is the root of its API.
	ID  string `json:"worker"`
	URL string `json:"url,omitempty"`
	// Host names the machine, and Socket is an address on it where the worker listens for as long as it lives.
	Host   string `json:"host,omitempty"`
	Socket string `json:"socket,omitempty"`
}

// Report is what a worker says of itself.
type Report struct {
	// Seen is a revision of the cluster. The worker will start no placement that had been replaced by then.
	Seen int64
	// Holdings has an entry for each connector that the worker has started and not yet ended.
	Holdings map[string]Holding
}

// Holding is the status of a worker's share of a connector.
type Holding struct {
	Revision int64 `json:"revision"`
	// State is spelled as in Connect's REST API.
	State    string   `json:"state"`
	Trace    string   `json:"trace,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Loaded is set once the config has become a pipeline.
	Loaded bool `json:"loaded,omitempty"`
	// Copying is set while there are rows to copy.
	Copying bool `json:"copying,omitempty"`
}

// State is a cluster at one moment, as one worker sees it. Nothing in it is ever modified.
type State struct {
	Stored
	Self Member

	own        Report
	view       *view // Nil while the group is forming.
	silence    error // Set once Kafka has been silent for a session.
	position   int64 // The offset up to which the topic has been read.
	superseded chan struct{}
}

// Superseded is closed once there is a later state.
func (s *State) Superseded() <-chan struct{} { return s.superseded }

// Leads reports whether this worker is the leader.
func (s *State) Leads() bool { return s.Leader.Run == s.Self.Run }

// Alone reports whether the cluster has no other worker.
func (s *State) Alone() bool {
	return !slices.ContainsFunc(s.Members, func(member Member) bool { return member.Run != s.Self.Run })
}

// Adrift returns an error if the other workers may have gone on without this one, which must then run nothing.
func (s *State) Adrift() error {
	if s.Alone() {
		return nil
	}
	return s.silence
}

// Member finds a member by its run.
func (s *State) Member(run string) (Member, bool) { return find(s.Members, run) }

func find(members []Member, run string) (Member, bool) {
	if i := slices.IndexFunc(members, func(member Member) bool { return member.Run == run }); i >= 0 {
		return members[i], true
	}
	return Member{}, false
}

// Report returns the last report of a run.
func (s *State) Report(run string) Report {
	if run == s.Self.Run {
		return s.own
	}
	return s.reports[run]
}

// Lingering returns the members that may still run an earlier placement of a connector.
func (s *State) Lingering(connector Connector) []string {
	return slices.DeleteFunc(slices.Clone(connector.Leaving), func(run string) bool {
		_, isMember := s.Member(run)
		report := s.Report(run)
		holding, holds := report.Holdings[connector.Name]
		return !isMember || report.Seen >= connector.Revision && (!holds || holding.Revision >= connector.Revision)
	})
}

// Successor returns a connector with the placement that would follow its present one, were nobody to own it.
func (s *State) Successor(connector Connector, revision int64) Connector {
	leaving := slices.Concat(s.Lingering(connector), connector.Owners)
	slices.Sort(leaving)
	connector.Placement = Placement{Revision: revision, Leaving: slices.Compact(leaving), Host: connector.Host}
	return connector
}

// Settled reports whether a connector's placement has taken effect on every worker, and any that syncs will see that.
func (s *State) Settled(connector Connector) bool {
	seen := *s
	if !s.Alone() {
		seen.own = s.reports[s.Self.Run]
	}
	return seen.settled(connector)
}

func (s *State) settled(connector Connector) bool {
	return len(s.Lingering(connector)) == 0 && !slices.ContainsFunc(connector.Owners, func(run string) bool {
		return s.Report(run).Holdings[connector.Name].Revision != connector.Revision
	})
}
