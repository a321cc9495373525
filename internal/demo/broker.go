package demo

import (
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kfake"
)

var topics = []string{"demo.public.users", "demo.public.orders", "demo.public.file_uploads"}

// retainedBytes is how much of each topic the broker keeps: many hours of the live writes.
const retainedBytes = 32 << 20

// startBroker keeps the records in a folder, so that neither hours of writes nor a user's bulk load fill the memory.
func startBroker(port int, folder string) (*kfake.Cluster, error) {
	broker, err := kfake.NewCluster(kfake.Ports(port), kfake.DataDir(folder), kfake.DefaultNumPartitions(1), kfake.SeedTopics(1, topics...),
		kfake.BrokerConfigs(map[string]string{
			"log.retention.bytes":    strconv.Itoa(retainedBytes),
			"log.segment.bytes":      strconv.Itoa(retainedBytes / 8),
			"log.cleaner.backoff.ms": "300000",
		}))
	if err != nil {
		return nil, fmt.Errorf("start the broker: %w", err)
	}
	return broker, nil
}
