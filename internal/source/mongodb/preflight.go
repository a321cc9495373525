package mongodb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
)

// Check implements source.Source.
func (s *Source) Check(ctx context.Context) (problems fault.Problems, err error) {
	err = s.withServer(ctx, func(server *server) (err error) {
		var found survey
		if found, problems, err = s.review(ctx, server); err != nil || len(problems) > 0 {
			return err
		}
		// Images of only some collections may be what the user wants, and no such gap stops a connector that runs.
		lacking := s.lackingImages(found)
		if images := s.settings.images; len(lacking) > 0 && (images.after && images.recorded || len(lacking) == len(found.captured)) {
			problems = problem(modeProperty, "%s", imagesRemedy(lacking))
			s.SetFindings(eventlessFindings(found))
		}
		return nil
	})
	return problems, err
}

// CheckPosition fails if the oplog does not go on from a checkpoint, and the connector would stop for that.
func (s *Source) CheckPosition(ctx context.Context, stored change.Checkpoint) error {
	at, err := parsePosition(stored)
	if err != nil || !at.stored() || s.settings.snapshot.Mode == snapshot.WhenNeeded {
		return err
	}
	return withRemedy(s.withServer(ctx, func(server *server) error {
		looking := newSession(s, server, at, nil)
		if err := looking.prepare(ctx); err != nil {
			return err
		}
		from := options.ChangeStream().SetStartAtOperationTime(at.time().timestamp()).SetBatchSize(1)
		cursor, err := s.watch(ctx, server, s.stages(server, looking.found), from)
		if err == nil {
			release(ctx, cursor.Close)
		}
		return newStream(looking).explain(ctx, err)
	}))
}

func problem(property, format string, arguments ...any) fault.Problems {
	return fault.Problems{{Property: property, Message: fmt.Sprintf(format, arguments...)}}
}

// review finds what keeps the connector from starting, and notes what only deserves a warning.
func (s *Source) review(ctx context.Context, server *server) (found survey, problems fault.Problems, err error) {
	if problems = s.reviewSetup(server); len(problems) > 0 {
		return found, problems, nil
	}
	stream, err := s.watch(ctx, server, s.stages(server, found), options.ChangeStream().SetBatchSize(0))
	switch {
	case codeOf(err) == unauthorized:
		return found, s.privilegeProblem(ctx, server), nil
	case err != nil && len(s.settings.stages) > 0 && codeOf(err) != 0 && !isOutage(err):
		return found, problem(pipelineProperty, "MongoDB does not accept %s: %v", pipelineProperty, err), nil
	case err != nil:
		return found, nil, err
	}
	release(ctx, stream.Close)
	if found, err = s.survey(ctx, server); err != nil {
		return found, nil, err
	}
	findings := eventlessFindings(found)
	if lacking := s.lackingImages(found); len(lacking) > 0 {
		findings = append(findings, imagesRemedy(lacking))
	}
	s.SetFindings(findings)
	return found, nil, nil
}

func (s *Source) reviewSetup(server *server) fault.Problems {
	switch {
	case server.Uninitiated: // A member that is starting says so too, until it has loaded its set's config.
		return fault.Problems{{Property: ConnectionProperty, Message: uninitiatedRemedy, Passing: true}}
	case server.SetName == "" && !server.sharded():
		return problem(ConnectionProperty, "the server is a standalone one, and only a replica set has a change stream. One member is enough: "+
			"restart mongod with --replSet rs0 (replication.replSetName in mongod.conf), and with --keyFile if it requires a login; "+
			"then in mongosh, run: rs.initiate()")
	case s.settings.Replica && !s.settings.images.after:
		return problem(modeProperty, "%s gives an update no whole document, so a table could not be kept right; "+
			"set %[1]s=change_streams_update_full", modeProperty)
	case s.settings.Replica && server.sharded() && !s.settings.looksUp():
		property := pipelineProperty
		if len(s.settings.stages) == 0 {
			property = oversizeProperty
		}
		return problem(property, "with %s, a table could lose a document whose shard key changes; on a sharded cluster, remove that property, "+
			"and narrow what is captured with collection.include.list or field.exclude.list", property)
	case s.settings.images.needRecording() && !server.atLeast(6):
		return problem(modeProperty, "MongoDB records pre-images and post-images only from version 6.0 on; "+
			"upgrade it, or set %s=change_streams_update_full and %s=lookup", modeProperty, updateTypeProperty)
	default:
		return nil
	}
}

func (s *Source) privilegeProblem(ctx context.Context, server *server) fault.Problems {
	account, database := server.account(ctx), s.settings.filter.scope.Database
	if account.User == "" {
		return problem("mongodb.user", "the server requires a login; put one in the connection string, or set mongodb.user and mongodb.password")
	}
	role, scope, alternative := "read", "database "+database, ""
	if database == "" {
		role, scope = "readAnyDatabase", "the whole deployment"
		alternative = fmt.Sprintf(" (to watch less, set %s=database and %s)", ScopeProperty, TargetProperty)
	}
	return problem("mongodb.user", "user %s may not watch %s%s; in mongosh, run: db.getSiblingDB(%q).grantRolesToUser(%[1]q, [{role: %[5]q, db: %q}])",
		account.User, scope, alternative, account.DB, role, cmp.Or(database, "admin"))
}

func (s *Source) lackingImages(found survey) []surveyed {
	if !s.settings.images.needRecording() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(found.captured), func(collection surveyed) bool { return !collection.unrecorded })
}

func imagesRemedy(lacking []surveyed) string {
	commands := make([]string, len(lacking))
	for i, collection := range lacking {
		commands[i] = fmt.Sprintf("db.getSiblingDB(%q).runCommand({collMod: %q, changeStreamPreAndPostImages: {enabled: true}})",
			collection.Database, collection.Collection)
	}
	return "the config asks for pre-images or post-images, which some collections do not record; in mongosh, run: " + strings.Join(commands, "; ")
}

func eventlessFindings(found survey) (findings []string) {
	for _, name := range found.eventless {
		findings = append(findings, fmt.Sprintf("%s is not captured, since a change stream tells nothing of a view or a time series; "+
			"to silence this, leave it out of the captured collections", name))
	}
	return findings
}
