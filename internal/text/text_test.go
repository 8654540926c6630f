package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

func TestPlain(t *testing.T) {
	for in, want := range map[string]string{
		"Zürich 東京 'a' \\b": "Zürich 東京 'a' \\b",
		"a\r\nb\x1b[2J":     `a\r\nb\x1b[2J`,
		"\u009b\u202e":      `\u009b\u202e`,
		"\xff":              "\ufffd",
	} {
		NewWithT(t).Expect(Plain(in)).To(Equal(want))
	}
}

func TestLists(t *testing.T) {
	g := NewWithT(t)
	g.Expect(List([]string{"a", "b"}, 2)).To(Equal("a, b"))
	g.Expect(List([]string{"a", "b", "c"}, 2)).To(Equal("a, b and 1 more"))
	g.Expect(Split(" a,, b/c\n")).To(Equal([]string{"a", "b/c"}))
}

func FuzzClip(f *testing.F) {
	f.Add("東京東京", uint8(8))
	f.Add("\x00\xff", uint8(2))
	f.Fuzz(func(t *testing.T, s string, limit uint8) {
		got := Clip(s, int(limit))
		if len(got) > int(limit) || !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || Clip(got, int(limit)) != got {
			t.Errorf("Clip(%q, %d) = %q", s, limit, got)
		}
	})
}
