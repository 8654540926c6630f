package view

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/kubectl/pkg/util/term"
	"k8s.io/utils/ptr"
)

// Picture writes what was read at one time, as it looks at another.
type Picture func(t *Terminal, now time.Time) error

// Screen keeps a changing Picture current. On a terminal it draws each over the last. Elsewhere it adds the
// lines that have changed or, in a Format for programs, the whole of a changed document.
type Screen struct {
	terminal *Terminal
	format   Format
	// height returns how many lines the terminal has, or 0 if it does not say. It is nil where lines can only be added.
	height func() int

	last  Picture
	drawn int
}

// Screen returns a Screen that has shown nothing yet.
func (t *Terminal) Screen(format Format) *Screen {
	s := &Screen{terminal: t, format: format}
	if format == "" && printers.IsTerminal(t.out) && os.Getenv("TERM") != "dumb" {
		s.height = func() int { return int(ptr.Deref(term.TTY{Out: t.out}.GetSize(), term.TerminalSize{}).Height) }
	}
	return s
}

// Redraws reports whether Show draws over the last picture, so that nothing else may write to the terminal.
func (s *Screen) Redraws() bool { return s.height != nil }

// Show shows a picture. If it Redraws, it puts the warning, if any, above it.
func (s *Screen) Show(picture Picture, warning string, now time.Time) error {
	lines, err := s.render(picture, warning, now)
	if err != nil {
		return err
	}
	if s.Redraws() {
		s.redraw(lines)
		return s.terminal.err
	}
	// The last picture is rendered anew, so that the passing of time alone is no change.
	var before []string
	if s.last != nil {
		if before, err = s.render(s.last, "", now); err != nil {
			return err
		}
	}
	switch {
	case s.last == nil:
	case s.format == "":
		lines = slices.DeleteFunc(lines, func(line string) bool {
			// One long cell moves the columns of every row.
			return slices.ContainsFunc(before, func(old string) bool { return slices.Equal(strings.Fields(old), strings.Fields(line)) })
		})
	case slices.Equal(before, lines):
		lines = nil
	case s.format == YAML:
		s.terminal.write("---\n")
	}
	s.terminal.write(strings.Join(lines, ""))
	s.last = picture
	return s.terminal.err
}

func (s *Screen) render(picture Picture, warning string, now time.Time) ([]string, error) {
	var out strings.Builder
	t := &Terminal{Layout: s.terminal.Layout, out: &out, color: s.terminal.color, bars: s.Redraws()}
	if warning != "" && s.Redraws() {
		t.Linef(Bad, "warning: %s", warning)
	}
	err := picture(t, now)
	return slices.Collect(strings.Lines(out.String())), err
}

// redraw keeps each line on one row and all on the screen, because the cursor cannot go back past its top.
func (s *Screen) redraw(lines []string) {
	const noWrap, wrap, up, eraseBelow = "\x1b[?7l", "\x1b[?7h", "\x1b[%dA", "\r\x1b[J"
	if room := s.height() - 1; room > 1 && len(lines) > room {
		lines = append(lines[:room-1:room-1], fmt.Sprintf("and %d more lines; narrow it down with -l or -n\n", len(lines)-room+1))
	}
	back := ""
	if s.drawn > 0 {
		back = fmt.Sprintf(up, s.drawn) + eraseBelow
	}
	s.terminal.write(back + noWrap + strings.Join(lines, "") + wrap)
	s.drawn = len(lines)
}
