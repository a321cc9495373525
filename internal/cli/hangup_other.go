//go:build !unix

package cli

import (
	"context"
	"io"
)

// awaitHangUp has no way to tell here, so a closed pipe is noticed at the next write.
func awaitHangUp(context.Context, io.Writer, func()) {}
