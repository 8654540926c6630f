// Package text shapes messages for conditions, Events and terminals: bounded in length, and with other
// people's words made harmless.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Plain returns s with every control, formatting and invalid character spelled out as an escape, so
// that it stays one line of text wherever it is shown.
func Plain(s string) string {
	// A dry run words a blocker for thousands of pods, and nearly all text is plain already.
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
	}
	return out.String()
}

// Clip returns Plain(s), cut to at most limit bytes.
func Clip(s string, limit int) string {
	const ellipsis = "..."
	s = Plain(s)
	if len(s) <= limit {
		return s
	}
	end := max(limit-len(ellipsis), 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis[:min(len(ellipsis), limit)]
}

// List joins the first limit items with commas, and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// WithDetail returns "message: detail", or the message alone if there is no detail.
func WithDetail(message, detail string) string {
	if detail == "" {
		return message
	}
	return message + ": " + detail
}

// Count returns "1 node" or "3 nodes".
func Count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Split returns the items of a comma-separated annotation, without space around them or empty ones.
func Split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// Time returns t as messages show it.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }
