//go:build soak

package servers

func init() { soaking = true }
