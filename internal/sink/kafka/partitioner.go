package kafka

import "github.com/twmb/franz-go/pkg/kgo"

// anyPartition, as a record's Partition, leaves the choice to the partitioner.
const anyPartition = -1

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
