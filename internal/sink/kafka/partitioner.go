package kafka

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
)

// anyPartition, as a record's Partition, leaves the choice to the partitioner.
const anyPartition = -1

// compilePartition prepares a shape's Partition.
func compilePartition(expr plan.Expr) func(*plan.Env, *topic) (int32, error) {
	evaluate := plan.Compile(expr)
	return func(env *plan.Env, to *topic) (int32, error) {
		chosen := evaluate(env)
		if chosen.State != change.Present {
			return anyPartition, nil
		}
		if chosen.Number < 0 {
			env.Fail(fault.BadRecord.Errorf("a transform gives its record the partition %d, which is negative", chosen.Number))
		} else if chosen.Number >= int64(to.partitions) && env.Err() == nil {
			return 0, fault.Operator.Errorf("a transform sends its record to partition %d, but topic %s has only %d; "+
				"add partitions, or change the transform", chosen.Number, to.name, to.partitions)
		}
		return int32(chosen.Number), env.Err()
	}
}

// stickyBytes is how much goes to one partition before records with no key move on to another.
const stickyBytes = 256 << 10

// partitioner is Java's default, murmur2 of the key or else sticky, for records that do not name their partition.
type partitioner struct{}

func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	const adaptive, byKey = false, true
	java, _ := kgo.UniformBytesPartitioner(stickyBytes, adaptive, byKey, nil).ForTopic(topic).(kgo.TopicBackupPartitioner)
	return topicPartitioner{java}
}

type topicPartitioner struct{ java kgo.TopicBackupPartitioner }

func (p topicPartitioner) RequiresConsistency(record *kgo.Record) bool {
	return record.Partition != anyPartition || record.Key != nil
}

func (p topicPartitioner) Partition(record *kgo.Record, partitions int) int {
	if record.Partition != anyPartition {
		return int(record.Partition)
	}
	return p.java.PartitionByBackup(record, partitions, nil) // Only an adaptive one looks at the backlog.
}
