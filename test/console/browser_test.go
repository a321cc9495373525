//go:build integration

package console

import (
	"context"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rowtide/rowtide/test/servers"
)

var chromium browser

func TestMain(m *testing.M) { servers.Main(m, &chromium) }

// A browser is the Chromium that all tests share. It starts when it is first needed.
type browser struct {
	once    sync.Once
	context context.Context
	stop    context.CancelFunc
	err     error
}

func (b *browser) start() {
	installed, err := servers.InstallChromium(context.Background())
	if err != nil {
		b.err = err
		return
	}
	// The defaults turn background networking off, and the sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(installed.Program), chromedp.Env(installed.Environment...), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(servers.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE "+servers.Host))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	b.context, _ = chromedp.NewContext(allocator)
	b.stop = stop
	b.err = chromedp.Do(b.context)
}

// newWindow opens a window that shares nothing with the others, until the end of the test.
func (b *browser) newWindow(t *testing.T) context.Context {
	t.Helper()
	b.once.Do(b.start)
	servers.Must(t, b.err)
	window, closeWindow := chromedp.NewContext(b.context, chromedp.WithNewBrowserContext())
	t.Cleanup(closeWindow)
	servers.Must(t, chromedp.Do(window))
	return window
}

func (b *browser) Close() error {
	if b.stop != nil {
		b.stop()
	}
	return nil
}
