package view

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"sigs.k8s.io/yaml"
)

// Format is a value of --output. The empty one is text for people.
type Format string

// The Formats for programs.
const (
	JSON Format = "json"
	YAML Format = "yaml"
)

// Encode writes a value for a program to read. Every string keeps its value, and is still safe to look at:
// both encoders would leave some control characters raw.
func (t *Terminal) Encode(format Format, value any) error {
	encoded, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		return err
	}
	document := escape(format, string(encoded)) + "\n"
	if format == YAML {
		block, err := yaml.JSONToYAML([]byte(document))
		if err != nil {
			return err
		}
		// Escapes mean something only in double quotes. The JSON has those, and is YAML too.
		if !strings.ContainsFunc(string(block), unprintable) {
			document = string(block)
		}
	}
	t.write(document)
	return t.err
}

func unprintable(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }

// escape spells out the unprintable characters of JSON, all of which are inside strings.
func escape(format Format, document string) string {
	var out strings.Builder
	for _, r := range document {
		switch {
		case !unprintable(r):
			out.WriteRune(r)
		case format == YAML:
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	return out.String()
}
