package connector

// Share is the part of a connector that one worker runs. The zero share is the whole, as is any with an Of of one.
type Share struct {
	// Index counts from zero.
	Index, Of int
}

// MostShares returns how many workers can run the connector together. It is the same on every worker.
func (c *Connector) MostShares() int {
	source, fromKafka := c.source.(*topicSource)
	if !fromKafka || !c.sink.traits().Divisible || c.transforms.Reroutes() || c.sinkTransforms.Reroutes() {
		return 1
	}
	return min(source.settings.MostShares(), mostTasks)
}
