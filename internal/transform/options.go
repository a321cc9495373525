package transform

import (
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/javadate"
	"github.com/rowtide/rowtide/internal/pattern"
)

var datePattern = config.NewParser(config.TypeString, "a pattern for Java's SimpleDateFormat", javadate.Compile)

var someNames = config.NewParser(config.TypeList, "one or more names, separated by commas", func(text string) ([]string, error) {
	names := config.Split(text, ",")
	if len(names) == 0 {
		return nil, config.ErrInvalid
	}
	return names, nil
})

// optionalText is nil if the property is not set, which tells that from an empty one.
func optionalText(text **string) config.Value {
	return config.Text.OrEmpty().Then(func(value string) { *text = &value })
}

// Rewriter joins an expression to its replacement, or rejects the property that holds the replacement.
func Rewriter(matches pattern.List, replacement, property string, report *config.Report) *pattern.Rewriter {
	rewriter, err := pattern.NewRewriter(matches, replacement)
	if err != nil {
		report.Reject(property, "%s is not usable: %v", property, err)
	}
	return rewriter
}
