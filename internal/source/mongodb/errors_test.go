package mongodb

import (
	"fmt"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"

	"github.com/rowtide/rowtide/internal/fault"
)

func TestReplyWithNoTimeIsAnOutageAndNotTheStartOfTime(t *testing.T) {
	reply, err := bson.Marshal(bson.M{"ok": 1})
	if err != nil {
		t.Fatal(err)
	}
	if at, err := timeIn(reply, "operationTime"); err == nil || fault.ClassOf(err) != fault.Transient {
		t.Errorf("got %s with error %v", at, err)
	}
}

func TestLoginIsRetriedOnlyWhileTheServerStarts(t *testing.T) {
	for code, want := range map[int32]fault.Class{keyNotFound: fault.Transient, authenticationFailed: fault.Operator} {
		if got := fault.ClassOf(classify(fmt.Errorf("auth error: %w", driver.Error{Code: code}))); got != want {
			t.Errorf("code %d has class %v, want %v", code, got, want)
		}
	}
}

func TestMemberWithNoConfigIsWaitedForAndAStandaloneServerIsNot(t *testing.T) {
	for want, found := range map[fault.Class]*server{fault.Transient: {Uninitiated: true}, fault.Operator: {}} {
		if err := new(Source).reviewSetup(found).Err(); err == nil || fault.ClassOf(err) != want {
			t.Errorf("got %v of class %s, want %s", err, fault.ClassOf(err), want)
		}
	}
}
