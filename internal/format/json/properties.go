package json

import "github.com/rowtide/rowtide/internal/config"

// Properties declares the converter's options under a prefix, such as "value.converter.".
func (f *Format) Properties(prefix string) []config.Property {
	return []config.Property{{
		Name: prefix + "schemas.enable", Default: "true", Importance: config.Medium,
		Value: config.Bool.Into(&f.Schemas),
		Help:  "Wraps the JSON in `{\"schema\": ..., \"payload\": ...}`.",
	}, {
		Name: prefix + "decimal.format", Default: "BASE64",
		Value: config.Named(config.As("BASE64", false), config.As("NUMERIC", true)).Into(&f.NumericDecimals),
		Help:  "Writes a precise decimal as the base64 of its unscaled value, or as a JSON number.",
	}, {
		Name: prefix + "replace.null.with.default", Default: "false",
		Value: config.Bool.Into(&f.ReplaceNull),
		Help:  "Writes a column's default in place of NULL. Kafka Connect's default is `true`.",
	},
		config.NoEffect(prefix+"schemas.cache.size", config.AtLeast(0), "Each schema is compiled once."),
	}
}
