//go:build !unix

package server

// mayWrite leaves the question to the first write.
func mayWrite(string) error { return nil }
