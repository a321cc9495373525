//go:build integration

package console

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/rowtide/rowtide/test/servers"
)

// A page is one worker's console in a window. Every method fails the test if it cannot do its job.
type page struct {
	t      *testing.T
	window context.Context
	origin string
	// plantsFaults is set by the test of this harness.
	plantsFaults bool

	mutex  sync.Mutex
	faults []string
}

// open goes to the worker's root, as a person would, and from there to a route.
func open(t *testing.T, worker *servers.Worker, route ...string) *page {
	t.Helper()
	p := newPage(t, worker.URL())
	p.load(route...)
	return p
}

// newPage opens a window that has loaded nothing yet.
func newPage(t *testing.T, origin string) *page {
	t.Helper()
	p := &page{t: t, window: chromium.newWindow(t), origin: origin}
	servers.Must(t, chromedp.Listen(p.window, p.watch))
	t.Cleanup(p.report)
	call(p, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	p.look(light)
	return p
}

func (p *page) load(route ...string) {
	p.t.Helper()
	p.do(chromedp.Navigate(p.origin + "/" + fragment(route)))
}

// visit follows a route without loading the console again.
func (p *page) visit(route ...string) {
	p.t.Helper()
	evaluate[string](p, fmt.Sprintf("location.hash = %q", fragment(route)))
}

func fragment(route []string) string {
	escaped := make([]string, len(route))
	for i, part := range route {
		escaped[i] = url.PathEscape(part)
	}
	return "#/" + strings.Join(escaped, "/")
}

// watch notes whatever no page may do. A refused or failed call is for the console to show.
func (p *page) watch(event any) {
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		p.note("a script failed: %v", &chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails})
	case *runtime.EventConsoleAPICalled:
		p.note("a script logged at the level %s", event.Type)
	case *log.EventEntryAdded:
		failedCall := event.Entry.Source == "network" && !strings.HasPrefix(event.Entry.URL, p.origin+"/console/")
		// The browser fetches the icon when it likes, which may be while a test has the worker down.
		missedIcon := strings.HasSuffix(event.Entry.URL, "/logo.svg") && strings.Contains(event.Entry.Text, "net::ERR_")
		if event.Entry.Level == "error" && !failedCall && !missedIcon {
			p.note("the browser reported: %s (%s)", event.Entry.Text, event.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		if address := event.Request.URL; !strings.HasPrefix(address, p.origin+"/") && !strings.HasPrefix(address, "data:") {
			p.note("the page asked for %s", address)
		}
	}
}

func (p *page) note(format string, arguments ...any) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults = append(p.faults, fmt.Sprintf(format, arguments...))
}

func (p *page) fault() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.faults) == 0 {
		return nil
	}
	return fmt.Errorf("the page is at fault:\n%s", strings.Join(p.faults, "\n"))
}

func (p *page) report() {
	if p.t.Failed() {
		p.t.Logf("the page reads:\n%.4000s", evaluate[string](p, "document.body.innerText"))
		p.save("failed-" + url.PathEscape(p.t.Name()))
		return
	}
	if !p.plantsFaults {
		servers.Must(p.t, p.fault())
	}
}

// await waits for check to succeed, but not on a page that is at fault.
func (p *page) await(check func(context.Context) error) {
	p.t.Helper()
	servers.Must(p.t, servers.Poll(p.window, servers.Patience, func(ctx context.Context) error {
		if err := p.fault(); err != nil {
			return servers.Final(err)
		}
		return check(ctx)
	}))
}

func run[T any](p *page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.window, servers.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	servers.Must(p.t, err)
	return result
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, chromedp.Steps(steps...))
}

func call[P, R any](p *page, command cdp.Command[P, R], parameters P) R {
	p.t.Helper()
	return run(p, func(ctx context.Context, _ *chromedp.Target) (R, error) {
		return chromedp.Call(ctx, command, parameters)
	})
}

func evaluate[T any](p *page, expression string) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func TestPlantedFaultsOfAPageAreNoticed(t *testing.T) {
	t.Parallel()
	worker := servers.NewWorker(t, nil, servers.WorkerOptions{})
	elsewhere := fmt.Sprintf("http://localhost:%d/", worker.Port())
	p := open(t, worker)
	p.read("link", "Create a pipeline")
	servers.Must(t, p.fault())

	evaluate[int](p, fmt.Sprintf(`setTimeout(() => {
		document.body.setAttribute("style", "color: red");
		new Image().src = %q;
		document.body.innerHTML = "<b>markup</b>";
	})`, elsewhere))
	servers.Eventually(t, func(context.Context) error {
		noticed := fmt.Sprint(p.fault())
		for _, want := range []string{"inline style", elsewhere, "a script failed", "TrustedHTML"} {
			if !strings.Contains(noticed, want) {
				return fmt.Errorf("%q is not among what was noticed: %s", want, noticed)
			}
		}
		return nil
	})
	p.plantsFaults = true
}
