// Package view turns what the plugin has read into text. Everything it prints passes through a Terminal,
// which spells out control characters, so nobody's reason or message can move the cursor or forge a line.
package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/capi-drydock/drydock/internal/text"
)

// Tone is the ANSI graphic rendition of a piece of text.
type Tone string

// The Tones.
const (
	Normal  Tone = ""
	Strong  Tone = "1"
	Bad     Tone = "31"
	Good    Tone = "32"
	Warning Tone = "33"
	Command Tone = "36"
)

// Terminal writes lines of plain text, in colour only where the writer is a terminal that wants it.
type Terminal struct {
	Layout
	out   io.Writer
	color bool
	// bars is whether progress is drawn as well as counted.
	bars bool
	err  error
}

// Layout is how tables are written.
type Layout struct{ Wide, NoHeaders bool }

// NewTerminal returns a Terminal that writes to out.
func NewTerminal(out io.Writer) *Terminal {
	return &Terminal{out: out, color: printers.AllowsColorOutput(out)}
}

// Err returns the first error in writing.
func (t *Terminal) Err() error { return t.err }

// Linef writes one line.
func (t *Terminal) Linef(tone Tone, format string, args ...any) {
	t.spans(span{tone, fmt.Sprintf(format, args...)})
}

// Prompt writes a question, and leaves the cursor after it.
func (t *Terminal) Prompt(question string) { t.write(text.Plain(question) + " ") }

// Suggest writes a command to run next, and what for.
func (t *Terminal) Suggest(purpose, command string) {
	t.spans(span{Normal, purpose + ": "}, span{Command, command})
}

type span struct {
	tone Tone
	text string
}

func (t *Terminal) spans(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		if t.color && s.tone != Normal {
			line.WriteString("\x1b[" + string(s.tone) + "m" + text.Plain(s.text) + "\x1b[0m")
		} else {
			line.WriteString(text.Plain(s.text))
		}
	}
	t.write(line.String() + "\n")
}

func (t *Terminal) write(s string) {
	_, err := io.WriteString(t.out, s)
	t.err = cmp.Or(t.err, err)
}

// table is rows under a header. Whole rows are coloured, after the layout, which counts every byte.
type table struct {
	tones []Tone
	rows  [][]string
	// wide is how many of the last columns are left out without -o wide.
	wide int
}

func newTable(header ...any) *table {
	t := &table{}
	t.add(Strong, header...)
	return t
}

func (t *table) add(tone Tone, cells ...any) {
	words := make([]string, len(cells))
	for i, cell := range cells {
		words[i] = cmp.Or(text.Plain(fmt.Sprint(cell)), "-")
	}
	t.tones, t.rows = append(t.tones, tone), append(t.rows, words)
}

func (t *Terminal) table(rows *table) {
	var lines []string
	var tones []Tone
	for i, row := range rows.rows {
		if !t.Wide {
			row = row[:len(row)-rows.wide]
		}
		if i > 0 || !t.NoHeaders {
			lines, tones = append(lines, strings.Join(row, "\t")), append(tones, rows.tones[i])
		}
	}
	if len(lines) == 0 {
		return
	}
	var laidOut strings.Builder
	w := tabwriter.NewWriter(&laidOut, 0, 0, 3, ' ', 0)
	// A strings.Builder does not fail.
	_, _ = io.WriteString(w, strings.Join(lines, "\n"))
	_ = w.Flush()
	for i, line := range strings.Split(laidOut.String(), "\n") {
		t.spans(span{tones[i], line})
	}
}

// section writes a table after an empty line, unless it has no rows.
func (t *Terminal) section(rows *table) {
	if len(rows.rows) > 1 {
		t.spans()
		t.table(rows)
	}
}
