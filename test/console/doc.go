// Package console drives the web console in headless Chromium, against the built
// binary and a real PostgreSQL.
//
// Tests find a control as a screen reader does, by its role and name, and work it
// with the keyboard. Any script error, breach of the content security policy or
// request to another origin fails the test. If ROWTIDE_TEST_SCREENSHOTS names a
// folder, each screen is saved there: light, dark and narrow.
package console
