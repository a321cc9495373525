package connector

import (
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink"
)

func sinkClass(class sink.Class) Class {
	return Class{Name: class.Name, Type: Sink, schemes: class.Mirror.Schemes, store: class}
}

// SinkClasses lists the classes of type Sink, as their packages describe them.
func SinkClasses() (found []sink.Class) {
	for _, class := range classes {
		if class.Type == Sink {
			found = append(found, class.store)
		}
	}
	return found
}

// classSink is the end of a sink class.
type classSink struct {
	config  sink.Config
	product string
	// urlProperty is the one that named the server.
	urlProperty string
}

func (c Class) newStore() sinkEnd { return classSink{c.store.New(), c.store.Product, sink.URLProperty} }

func (c Class) newMirror(url string, transformed bool) (sinkEnd, error) {
	mirror, err := c.store.Mirror.Parse(url, transformed)
	return classSink{mirror, c.store.Product, urlProperty}, err
}

func (s classSink) properties() config.Declarations { return s.config.Properties() }

func (s classSink) traits() sink.Traits { return s.config.Traits() }

func (s classSink) place() place {
	at := placeAt(s.config.Destination(), s.urlProperty)
	at.product = s.product
	return at
}

func (s classSink) open(r run, from feed) sink.Store {
	return s.config.Build(sink.Run{
		Name: r.name, Share: from.share, Log: r.Log, Planner: from.planner, Direct: from.transactional, DeadLetters: from.deadLetters,
	})
}
