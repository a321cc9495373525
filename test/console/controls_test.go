//go:build integration

package console

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// find returns the first element that has a role and, unless name is empty, that name.
func find(ctx context.Context, role, name string) (runtime.RemoteObjectID, error) {
	document, err := chromedp.Call(ctx, runtime.Evaluate, runtime.EvaluateParams{Expression: "document"})
	if err != nil {
		return "", err
	}
	query := accessibility.QueryAXTreeParams{ObjectID: document.Result.ObjectID, Role: role, AccessibleName: name}
	found, err := chromedp.Call(ctx, accessibility.QueryAXTree, query)
	if err != nil {
		return "", err
	}
	first := slices.IndexFunc(found.Nodes, func(node *accessibility.Node) bool { return !node.Ignored })
	if first < 0 {
		return "", fmt.Errorf("the page has no %s named %q", role, name)
	}
	element, err := chromedp.Call(ctx, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: found.Nodes[first].BackendDOMNodeID})
	if err != nil {
		return "", err
	}
	return element.Object.ObjectID, nil
}

// inspect runs the body of a function with an element as this.
func inspect[T any](ctx context.Context, role, name, body string) (value T, err error) {
	element, err := find(ctx, role, name)
	if err != nil {
		return value, err
	}
	reply, err := chromedp.Call(ctx, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		ObjectID: element, FunctionDeclaration: "function() {" + body + "}", ReturnByValue: new(true),
	})
	if err != nil {
		return value, err
	}
	if reply.ExceptionDetails != nil {
		return value, &chromedp.ExceptionError{ExceptionDetails: reply.ExceptionDetails}
	}
	return value, json.Unmarshal(reply.Result.Value, &value)
}

// focus waits for a control that the Tab key can reach, and goes there.
func (p *page) focus(role, name string) {
	p.t.Helper()
	const script = `this.focus(); this.select?.();
		return this === document.activeElement && this.tabIndex >= 0 && this.ariaDisabled !== "true"`
	p.await(func(ctx context.Context) error {
		focused, err := inspect[bool](ctx, role, name, script)
		if err == nil && !focused {
			return fmt.Errorf("the keyboard cannot use the %s %q", role, name)
		}
		return err
	})
}

// press works a button, a link, a checkbox or a radio button.
func (p *page) press(role, name string) {
	p.t.Helper()
	p.focus(role, name)
	if role == "checkbox" || role == "radio" {
		p.do(chromedp.KeyEvent(" "))
		return
	}
	p.do(chromedp.KeyEvent(kb.Enter))
}

// fill replaces the text of a field.
func (p *page) fill(role, name, text string) {
	p.t.Helper()
	p.focus(role, name)
	call(p, input.InsertText, input.InsertTextParams{Text: text})
}

const elementText = `return this.matches("input, textarea, select") ? this.value : this.innerText`

// read waits until an element shows all the parts, and returns its text.
func (p *page) read(role, name string, parts ...string) (text string) {
	p.t.Helper()
	p.await(func(ctx context.Context) (err error) {
		if text, err = inspect[string](ctx, role, name, elementText); err != nil {
			return err
		}
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return fmt.Errorf("the %s %q does not show %q: %.1000s", role, name, part, text)
			}
		}
		return nil
	})
	return text
}

// see waits until the page shows all the parts.
func (p *page) see(parts ...string) {
	p.t.Helper()
	p.read("main", "", parts...)
}

// awaitTrue waits until an expression holds.
func (p *page) awaitTrue(expression string) {
	p.t.Helper()
	p.await(func(ctx context.Context) error {
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool](expression))
		if err == nil && !holds {
			return fmt.Errorf("still false: %s", expression)
		}
		return err
	})
}

// miss waits until the page no longer shows a text.
func (p *page) miss(text string) {
	p.t.Helper()
	p.awaitTrue(fmt.Sprintf("!document.body.innerText.includes(%q)", text))
}

// tick makes sure that a checkbox is ticked.
func (p *page) tick(name string) {
	p.t.Helper()
	p.focus("checkbox", name)
	if !evaluate[bool](p, "document.activeElement.checked") {
		p.press("checkbox", name)
	}
}
