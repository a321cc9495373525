// Package draft helps to put a pipeline together before it is stored: it describes the forms to fill, turns a choice of
// tables into properties, and shows what the config would find and deliver. It changes nothing on any server.
package draft
